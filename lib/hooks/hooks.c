#include "hooks/hooks.h"

#include "base/clock.h"
#include "base/object.h"

#include <errno.h>
#include <stdlib.h>

struct callback {
    struct callback *next;
    any_function *function;
    void *data;
    uint64_t serial;
    int priority;
};

/* The callbacks of one name, in the order of calling. Filters and actions do not share names. */
struct chain {
    struct named named; /* empty for a filter */
    struct callback *first;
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
    return frame->thread == &errno;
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

static uint64_t seed_of(const struct hooks *hooks, enum filter filter)
{
    return hooks->seed + ACTION - filter;
}

static struct chain *find_chain(const struct hooks *hooks, enum filter filter, struct text hook)
{
    return table_named(&hooks->chains, seed_of(hooks, filter), hook);
}

static bool is_same(const struct callback *callback, const struct binding *binding)
{
    return callback->function == binding->function && callback->data == binding->data &&
           callback->priority == binding->priority;
}

static int insert(struct hooks *hooks, struct callback **link, const struct binding *binding)
{
    struct callback *callback = malloc(sizeof *callback);

    if (!callback)
        return fail_memory();
    *callback = (struct callback){*link, binding->function, binding->data, ++hooks->changes, binding->priority};
    *link = callback;
    if (binding->filter != ACTION)
        hooks->filters[binding->filter]++;
    return 0;
}

static void cut(struct hooks *hooks, struct callback **link, struct binding *binding)
{
    struct callback *callback = *link;

    *link = callback->next;
    hooks->changes++;
    if (binding->filter != ACTION)
        hooks->filters[binding->filter]--;
    binding->serial = callback->serial;
    free(callback);
}

static int change_chain(struct hooks *hooks, struct chain *chain, struct binding *binding, enum change change)
{
    struct callback **link = &chain->first;

    for (; *link && (*link)->priority <= binding->priority; link = &(*link)->next) {
        if (is_same(*link, binding)) {
            if (change == REMOVE)
                cut(hooks, link, binding);
            return 0;
        }
    }
    return change == ADD ? insert(hooks, link, binding) : WPCRON_NOT_FOUND;
}

int hooks_change(struct hooks *hooks, struct binding *binding, enum change change)
{
    int error = change == ADD ? WPCRON_NO_MEMORY : WPCRON_NOT_FOUND;

    pthread_mutex_lock(&hooks->mutex);
    struct chain *chain = find_chain(hooks, binding->filter, binding->hook);
    if (!chain && change == ADD)
        chain = table_add_named(&hooks->chains, seed_of(hooks, binding->filter), binding->hook, sizeof *chain);
    if (chain) {
        error = change_chain(hooks, chain, binding, change);
        if (!chain->first)
            table_free_named(&hooks->chains, chain);
    }
    pthread_mutex_unlock(&hooks->mutex);
    if (error == WPCRON_NOT_FOUND)
        return wpcron_fail(error, "no such callback has that data and priority");
    return error ? fail_memory() : 0;
}

/* Whether another thread is inside the callback, or with 0 inside any. With `mark`, its leaving is then signalled. */
static bool is_occupied(struct hooks *hooks, uint64_t serial, bool mark)
{
    bool occupied = false;

    for (struct frame *frame = hooks->frames; frame; frame = frame->next) {
        if (!is_own(frame) && (!serial || frame->serial == serial)) {
            frame->awaited |= mark;
            occupied = true;
        }
    }
    return occupied;
}

/* Whether this thread is inside the host's code: anywhere, or where another waits for it. */
static bool is_inside(const struct hooks *hooks, bool awaited)
{
    const struct frame *frame = hooks->frames;

    while (frame && !(is_own(frame) && (frame->awaited || !awaited)))
        frame = frame->next;
    return frame != NULL;
}

bool hooks_has(struct hooks *hooks, struct text hook, wpcron_action *action)
{
    pthread_mutex_lock(&hooks->mutex);
    const struct chain *chain = find_chain(hooks, ACTION, hook);
    const struct callback *callback = chain ? chain->first : NULL;
    while (callback && action && callback->function != (any_function *)action)
        callback = callback->next;
    pthread_mutex_unlock(&hooks->mutex);
    return callback != NULL;
}

static void push(struct hooks *hooks, struct frame *frame, uint64_t serial)
{
    *frame = (struct frame){hooks->frames, &errno, serial, false};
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

/* A walk along a chain that its own callbacks may change. It begins with the name, and a serial of 0. */
struct iteration {
    struct named name;
    struct callback current;
    struct frame frame;
    uint64_t changes;
    uint64_t newest; /* as in WordPress, what is added at a priority after its turn began waits for the next walk */
};

static bool is_behind(const struct iteration *walk, const struct callback *callback)
{
    const struct callback *last = &walk->current;

    if (callback->priority != last->priority)
        return callback->priority < last->priority;
    return callback->serial <= last->serial || callback->serial > walk->newest;
}

/* Leaves the last callback, and enters the next if there is one. */
static bool step(struct hooks *hooks, struct iteration *walk)
{
    const struct callback *last = &walk->current;
    const struct callback *next = NULL;

    pthread_mutex_lock(&hooks->mutex);
    if (last->serial)
        pop(hooks, &walk->frame);
    if (last->serial && walk->changes == hooks->changes) {
        next = last->next;
    } else {
        const struct chain *chain = table_hashed(&hooks->chains, walk->name.hash, walk->name.name);
        next = chain ? chain->first : NULL;
    }
    while (next && last->serial && is_behind(walk, next))
        next = next->next;
    if (next) {
        if (!last->serial || next->priority != last->priority)
            walk->newest = hooks->changes;
        memmove(&walk->current, next, sizeof *next);
        walk->changes = hooks->changes;
        push(hooks, &walk->frame, next->serial);
    }
    pthread_mutex_unlock(&hooks->mutex);
    return next != NULL;
}

int hooks_run(struct hooks *hooks, wpcron *cron, const wpcron_event *event, const struct named *hook,
              char failure[ERROR_SIZE])
{
    struct iteration walk;
    int count = 0;

    walk.name = *hook;
    walk.current.serial = 0;
    failure[0] = '\0';
    for (; step(hooks, &walk); count++) {
        error_clear();
        int result = ((wpcron_action *)walk.current.function)(cron, event, walk.current.data);
        if (result == 0 || failure[0])
            continue;
        if (!*wpcron_error_message())
            wpcron_fail(0, "the callback returned %d", result);
        error_copy(failure);
    }
    return count;
}

int fail_filtered(enum filter filter, const char *deed)
{
    struct text name = word_at(FILTER_NAMES, (int)filter);

    return wpcron_fail(WPCRON_FILTERED, "a %.*s filter %s", (int)name.size, name.bytes, deed);
}

int hooks_filter(struct hooks *hooks, enum filter filter, json_t **value, json_t *context)
{
    struct iteration walk = {.name.hash = text_hash(TEXT(""), seed_of(hooks, filter))};
    bool whole = *value && context;

    while (whole && step(hooks, &walk)) {
        if (*value)
            *value = ((wpcron_filter *)walk.current.function)(*value, context, walk.current.data);
    }
    json_decref(context);
    if (!whole)
        return object_keep(value, fail_memory());
    return *value ? 0 : fail_filtered(filter, "returned NULL");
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
    bool inside = is_inside(hooks, false);
    pthread_mutex_unlock(&hooks->mutex);
    return inside;
}

/* The last thread to join a cycle of waits is inside a callback that is awaited, so that one does not wait. */
int hooks_await(struct hooks *hooks, uint64_t serial)
{
    bool occupied = false;

    pthread_mutex_lock(&hooks->mutex);
    bool may_wait = !is_inside(hooks, true);
    while ((occupied = is_occupied(hooks, serial, may_wait)) && may_wait)
        clock_wait(&hooks->left, &hooks->mutex, NEVER);
    pthread_mutex_unlock(&hooks->mutex);
    return occupied ? wpcron_fail(WPCRON_BUSY,
                                  "the callback is removed, but a thread that waits for this one may be inside it")
                    : 0;
}
