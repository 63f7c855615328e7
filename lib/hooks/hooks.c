#include "hooks/hooks.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

struct callback {
    struct callback *next;
    struct binding binding;
    uint64_t serial;
};

/* The callbacks of one name, in the order of calling. Filters and actions do not share names. */
struct chain {
    struct callback *first;
    enum filter filter;
    size_t size;
    char name[];
};

void hooks_init(struct hooks *hooks, uint64_t seed)
{
    pthread_mutex_init(&hooks->mutex, NULL);
    clock_init_condition(&hooks->left);
    hooks->seed = seed;
}

void hooks_free(struct hooks *hooks)
{
    size_t place = 0;

    for (struct chain *chain = NULL; (chain = table_next(&hooks->chains, &place));) {
        while (chain->first) {
            struct callback *callback = chain->first;
            chain->first = callback->next;
            free(callback);
        }
        free(chain);
    }
    table_free(&hooks->chains);
    json_decref(hooks->schedules);
    pthread_cond_destroy(&hooks->left);
    pthread_mutex_destroy(&hooks->mutex);
}

static bool is_own(const struct frame *frame)
{
    return pthread_equal(frame->thread, pthread_self());
}

void hooks_forked(struct hooks *hooks)
{
    for (struct frame **link = &hooks->frames; *link;) {
        if (is_own(*link))
            link = &(*link)->next;
        else
            *link = (*link)->next;
    }
    clock_init_condition(&hooks->left);
}

static uint64_t hash_of(const struct hooks *hooks, enum filter filter, struct text hook)
{
    return text_hash(hook, hooks->seed + filter);
}

static struct chain *find_chain(const struct hooks *hooks, enum filter filter, struct text hook)
{
    uint64_t hash = hash_of(hooks, filter, hook);

    for (struct slot *slot = NULL; (slot = table_find(&hooks->chains, hash, slot));) {
        struct chain *chain = slot->item;
        if (chain->filter == filter && text_equal(hook, (struct text){chain->name, chain->size}))
            return chain;
    }
    return NULL;
}

static bool is_same(const struct binding *left, const struct binding *right)
{
    return left->action == right->action && left->function == right->function && left->data == right->data &&
           left->priority == right->priority;
}

/* Where the binding is, or else where it belongs. */
static struct callback **place_of(struct chain *chain, const struct binding *binding)
{
    struct callback **link = &chain->first;

    while (*link && (*link)->binding.priority <= binding->priority && !is_same(&(*link)->binding, binding))
        link = &(*link)->next;
    return link;
}

static struct chain *add_chain(struct hooks *hooks, const struct binding *binding)
{
    struct chain *chain = calloc(1, sizeof *chain + binding->hook.size);

    if (!chain || table_add(&hooks->chains, hash_of(hooks, binding->filter, binding->hook), chain) != 0) {
        free(chain);
        return NULL;
    }
    chain->filter = binding->filter;
    chain->size = binding->hook.size;
    if (chain->size)
        memcpy(chain->name, binding->hook.bytes, chain->size);
    return chain;
}

int hooks_add(struct hooks *hooks, const struct binding *binding)
{
    struct callback *callback = malloc(sizeof *callback);

    if (!callback)
        return fail_memory();
    pthread_mutex_lock(&hooks->mutex);
    struct chain *chain = find_chain(hooks, binding->filter, binding->hook);
    chain = chain ? chain : add_chain(hooks, binding);
    struct callback **link = chain ? place_of(chain, binding) : NULL;
    if (link && !(*link && is_same(&(*link)->binding, binding))) {
        *callback = (struct callback){*link, *binding, ++hooks->changes};
        *link = callback;
        callback = NULL;
        if (binding->filter != ACTION)
            hooks->filters[binding->filter]++;
    }
    pthread_mutex_unlock(&hooks->mutex);
    free(callback);
    return chain ? 0 : fail_memory();
}

/* The last thread to join a cycle of waits is inside a callback that is awaited, so that one does not wait. */
static int await(struct hooks *hooks, uint64_t serial)
{
    for (bool first = true;; first = false) {
        bool occupied = false;
        bool awaited = false;

        for (const struct frame *frame = hooks->frames; frame; frame = frame->next) {
            awaited |= is_own(frame) && frame->awaited;
            occupied |= !is_own(frame) && (!serial || frame->serial == serial);
        }
        if (!occupied)
            return 0;
        if (awaited && first)
            return wpcron_fail(WPCRON_BUSY, "the callback is removed, but a thread that is waiting for this one may "
                                            "still be inside it");
        for (struct frame *frame = hooks->frames; frame; frame = frame->next)
            frame->awaited |= !is_own(frame) && (!serial || frame->serial == serial);
        pthread_cond_wait(&hooks->left, &hooks->mutex);
    }
}

int hooks_remove(struct hooks *hooks, struct binding *binding)
{
    pthread_mutex_lock(&hooks->mutex);
    struct chain *chain = find_chain(hooks, binding->filter, binding->hook);
    struct callback **link = chain ? place_of(chain, binding) : NULL;
    struct callback *callback = link && *link && is_same(&(*link)->binding, binding) ? *link : NULL;

    if (callback) {
        *link = callback->next;
        hooks->changes++;
        if (binding->filter != ACTION)
            hooks->filters[binding->filter]--;
        if (!chain->first) {
            table_remove(&hooks->chains, hash_of(hooks, binding->filter, binding->hook), chain);
            free(chain);
        }
        binding->serial = callback->serial;
    }
    pthread_mutex_unlock(&hooks->mutex);
    if (!callback)
        return wpcron_fail(WPCRON_NOT_FOUND, "no such callback was added with that data and priority");
    free(callback);
    return 0;
}

bool hooks_has(struct hooks *hooks, struct text hook, wpcron_action *action)
{
    pthread_mutex_lock(&hooks->mutex);
    const struct chain *chain = find_chain(hooks, ACTION, hook);
    const struct callback *callback = chain ? chain->first : NULL;
    while (callback && action && callback->binding.action != action)
        callback = callback->next;
    pthread_mutex_unlock(&hooks->mutex);
    return callback != NULL;
}

static void push(struct hooks *hooks, struct frame *frame, uint64_t serial)
{
    *frame = (struct frame){hooks->frames, pthread_self(), serial, false};
    hooks->frames = frame;
}

static void pop(struct hooks *hooks, struct frame *frame)
{
    struct frame **link = &hooks->frames;

    while (*link != frame)
        link = &(*link)->next;
    *link = frame->next;
    if (frame->awaited)
        pthread_cond_broadcast(&hooks->left);
}

/* A walk along a chain that its own callbacks may change. All but the name starts as zero. */
struct iteration {
    enum filter filter;
    struct text hook;
    struct callback current;
    struct frame frame;
    uint64_t changes;
    uint64_t newest; /* as in WordPress, what is added at a priority after its turn began waits for the next walk */
};

static bool is_behind(const struct iteration *walk, const struct callback *callback)
{
    const struct callback *last = &walk->current;

    if (callback->binding.priority != last->binding.priority)
        return callback->binding.priority < last->binding.priority;
    return callback->serial <= last->serial || callback->serial > walk->newest;
}

/* Leaves the last callback, and enters the next if there is one. */
static bool step(struct hooks *hooks, struct iteration *walk)
{
    const struct callback *last = &walk->current;
    const struct callback *next = last->next;

    pthread_mutex_lock(&hooks->mutex);
    if (last->serial)
        pop(hooks, &walk->frame);
    if (!last->serial || walk->changes != hooks->changes) {
        const struct chain *chain = find_chain(hooks, walk->filter, walk->hook);
        next = chain ? chain->first : NULL;
    }
    while (next && last->serial && is_behind(walk, next))
        next = next->next;
    if (next) {
        if (!last->serial || next->binding.priority != last->binding.priority)
            walk->newest = hooks->changes;
        walk->current = *next;
        walk->changes = hooks->changes;
        push(hooks, &walk->frame, next->serial);
    }
    pthread_mutex_unlock(&hooks->mutex);
    return next != NULL;
}

int hooks_run(struct hooks *hooks, wpcron *cron, const wpcron_event *event, char failure[ERROR_SIZE])
{
    struct iteration walk = {.filter = ACTION, .hook = text_of(event->hook)};
    int count = 0;

    failure[0] = '\0';
    for (; step(hooks, &walk); count++) {
        error_clear();
        int result = walk.current.binding.action(cron, event, walk.current.binding.data);
        if (result == 0 || failure[0])
            continue;
        if (!*wpcron_error_message())
            wpcron_fail(0, "the callback returned %d", result);
        snprintf(failure, ERROR_SIZE, "%s", wpcron_error_message());
    }
    return count;
}

int hooks_filter(struct hooks *hooks, enum filter filter, json_t **value, const json_t *context)
{
    struct iteration walk = {.filter = filter};

    if (!*value || !context) {
        json_decref(*value);
        *value = NULL;
        return fail_memory();
    }
    while (step(hooks, &walk)) {
        if (*value)
            *value = walk.current.binding.function(*value, context, walk.current.binding.data);
    }

    struct text name = word_at(FILTER_NAMES, (int)filter);
    return *value ? 0 : wpcron_fail(WPCRON_FILTERED, "a %.*s filter returned NULL", (int)name.size, name.bytes);
}

void hooks_enter(struct hooks *hooks, struct frame *frame)
{
    pthread_mutex_lock(&hooks->mutex);
    push(hooks, frame, 0);
    pthread_mutex_unlock(&hooks->mutex);
}

void hooks_leave(struct hooks *hooks, struct frame *frame)
{
    pthread_mutex_lock(&hooks->mutex);
    pop(hooks, frame);
    pthread_mutex_unlock(&hooks->mutex);
}

bool hooks_inside(struct hooks *hooks)
{
    pthread_mutex_lock(&hooks->mutex);
    const struct frame *frame = hooks->frames;
    while (frame && !is_own(frame))
        frame = frame->next;
    pthread_mutex_unlock(&hooks->mutex);
    return frame != NULL;
}

int hooks_await(struct hooks *hooks, uint64_t serial)
{
    pthread_mutex_lock(&hooks->mutex);
    int result = await(hooks, serial);
    pthread_mutex_unlock(&hooks->mutex);
    return result;
}
