/* What events share: hooks, lanes and rules. Each is made on first use and freed after the last. */
#include "state/state.h"

#include "base/error.h"
#include "calendar/calendar.h"

#include <stdlib.h>

/* Into zeroed room, leaving a NUL after it. */
static struct text keep_name(char **room, struct text name)
{
    struct text kept = {*room, name.size};

    if (name.size)
        memcpy(*room, name.bytes, name.size);
    *room += name.size + 1;
    return kept;
}

/* A new zeroed item that the table holds; NULL for want of memory. */
static void *add_item(struct table *table, uint64_t hash, size_t size)
{
    void *item = calloc(1, size);

    if (item && table_add(table, hash, item) == 0)
        return item;
    free(item);
    return NULL;
}

struct hook *state_hook(const struct state *state, struct text name)
{
    uint64_t hash = text_hash(name, state->seed);

    for (struct slot *slot = NULL; (slot = table_find(&state->hooks, hash, slot));) {
        struct hook *hook = slot->item;
        if (text_equal(hook->name, name))
            return hook;
    }
    return NULL;
}

static struct hook *hook_take(struct state *state, struct text name)
{
    struct hook *hook = state_hook(state, name);

    if (hook)
        return hook;

    uint64_t hash = text_hash(name, state->seed);
    hook = add_item(&state->hooks, hash, sizeof *hook + name.size + 1);
    if (hook) {
        hook->name = keep_name(&(char *){hook->bytes}, name);
        hook->hash = hash;
        hook->bit = archive_hook_bit(name);
    }
    return hook;
}

static void hook_release(struct state *state, struct hook *hook)
{
    if (hook->lanes || hook->has_callback || hook->has_policy)
        return;
    table_remove(&state->hooks, hook->hash, hook);
    free(hook);
}

int state_set_local(struct state *state, struct text name, bool has_callback, const wpcron_policy *policy)
{
    struct hook *hook = hook_take(state, name);

    if (!hook)
        return fail_memory();
    if (policy) {
        hook->policy = *policy;
        hook->has_policy = true;
    } else {
        if (hook->has_callback != has_callback)
            state->fingerprint ^= text_hash(name, 0);
        hook->has_callback = has_callback;
        hook->proof = 0;
    }
    lanes_touch(state, hook);
    hook_release(state, hook);
    return 0;
}

static uint64_t lane_hash(const struct hook *hook, struct text group)
{
    return group.size ? text_hash(group, hook->hash) : hook->hash;
}

static uint64_t place_of(uint64_t hash, int64_t priority)
{
    return hash + (uint64_t)priority * 0x1E3779B1;
}

struct lane *state_lane(const struct state *state, const struct hook *hook, struct text group, int64_t priority)
{
    uint64_t place = place_of(lane_hash(hook, group), priority);

    for (struct slot *slot = NULL; (slot = table_find(&state->lanes, place, slot));) {
        struct lane *lane = slot->item;
        if (lane->hook == hook && lane->priority == priority && text_equal(lane->group, group))
            return lane;
    }
    return NULL;
}

static int64_t priority_of(const struct draft *draft)
{
    return draft->priority ? draft->priority : DEFAULT_PRIORITY;
}

struct lane *lane_find(const struct state *state, const struct draft *draft)
{
    const struct hook *hook = state_hook(state, draft->hook);

    return hook ? state_lane(state, hook, draft->group, priority_of(draft)) : NULL;
}

static int lane_add(struct state *state, const struct draft *draft, struct lane **added)
{
    int error = draft_check_names(draft);

    if (error)
        return error;

    struct hook *hook = hook_take(state, draft->hook);
    if (!hook)
        return fail_memory();
    uint64_t hash = lane_hash(hook, draft->group);
    struct lane *lane =
        add_item(&state->lanes, place_of(hash, priority_of(draft)), sizeof *lane + draft->group.size + 1);
    if (!lane) {
        hook_release(state, hook);
        return fail_memory();
    }
    lane->hook = hook;
    lane->group = keep_name(&(char *){lane->bytes}, draft->group);
    lane->priority = priority_of(draft);
    lane->hash = hash;
    hook->last_priority = max_i64(hook->last_priority, lane->priority);
    lane->next = hook->lanes;
    lane->link = &hook->lanes;
    if (lane->next)
        lane->next->link = &lane->next;
    hook->lanes = lane;
    lane_touch(state, lane);
    *added = lane;
    return 0;
}

int lane_take(struct state *state, const struct draft *draft, struct lane **lane)
{
    *lane = lane_find(state, draft);
    int error = *lane ? 0 : lane_add(state, draft, lane);

    if (*lane)
        (*lane)->references++;
    return error;
}

static void lane_free(struct state *state, struct lane *lane)
{
    *lane->link = lane->next;
    if (lane->next)
        lane->next->link = lane->link;
    hook_release(state, lane->hook);
    sorted_free(&lane->events);
    free(lane);
}

void lane_touch(struct state *state, struct lane *lane)
{
    if (lane->dirty)
        return;
    lane->dirty = true;
    lane->next_dirty = state->dirty;
    state->dirty = lane;
}

struct lane *lanes_next(const struct state *state, const struct hook *hook, const struct lane *lane, size_t *place)
{
    if (!hook)
        return table_next(&state->lanes, place);
    return lane ? lane->next : hook->lanes;
}

void lanes_touch(struct state *state, const struct hook *hook)
{
    size_t place = 0;

    for (struct lane *lane = NULL; (lane = lanes_next(state, hook, lane, &place));)
        lane_touch(state, lane);
}

static int relist(struct state *state, struct lane *lane)
{
    const struct hook *hook = lane->hook;
    const struct entry *first = sorted_first(&lane->events);

    struct entry key = {first ? lane_order(lane->priority, first->major) : 0, first ? first->minor : 0, lane};

    lane->paused = setting(state, PAUSED, "all") || setting(state, PAUSED_HOOKS, hook->name.bytes) ||
                   setting(state, PAUSED_GROUPS, lane->group.bytes);
    struct sorted *list = hook->has_callback && !hook_is_full(hook) ? &state->ready : &state->parked;
    if (!first || lane->paused)
        list = NULL;
    if (list == lane->list && key.major == lane->listed.major && key.minor == lane->listed.minor)
        return 0;
    if (lane->list)
        sorted_remove(lane->list, lane->listed.major, lane->listed.minor);
    lane->list = list;
    lane->listed = key;
    return list ? sorted_add(list, key.major, key.minor, lane) : 0;
}

int state_settle(struct state *state)
{
    int error = 0;

    /* An event that has changed lanes may be first in both for now, and keys must be unique: so out, then in. */
    for (struct lane *lane = state->dirty; lane; lane = lane->next_dirty) {
        const struct entry *first = sorted_first(&lane->events);
        if (lane->list && (!first || first->minor != lane->listed.minor)) {
            sorted_remove(lane->list, lane->listed.major, lane->listed.minor);
            lane->list = NULL;
        }
    }
    while (state->dirty && !error) {
        struct lane *lane = state->dirty;
        state->dirty = lane->next_dirty;
        lane->dirty = false;
        if (lane->references) {
            error = relist(state, lane);
        } else {
            table_remove(&state->lanes, place_of(lane->hash, lane->priority), lane);
            lane_free(state, lane);
        }
    }
    return error;
}

int64_t lanes_earliest(const struct sorted *lanes)
{
    int64_t earliest = NEVER;

    for (const struct entry *entry = sorted_first(lanes); entry;) {
        int64_t priority = entry->major >> TIME_BITS;
        earliest = min_i64(earliest, entry->major - lane_order(priority, 0));
        entry = sorted_seek(lanes, lane_order(priority + 1, 0), 0, NULL);
    }
    return earliest;
}

int rule_take(struct state *state, const struct draft *draft, struct rule **rule)
{
    if (!draft_recurs(draft))
        return 0;

    uint64_t hash = text_hash(draft->schedule, state->seed + (uint64_t)draft->interval);
    if (draft->cron.size)
        hash = text_hash(draft->cron, text_hash(draft->timezone, hash));
    for (struct slot *slot = NULL; (slot = table_find(&state->rules, hash, slot));) {
        struct rule *known = slot->item;
        if (known->interval == draft->interval && text_equal(known->schedule, draft->schedule) &&
            text_equal(known->cron, draft->cron) && text_equal(known->timezone, draft->timezone)) {
            known->references++;
            *rule = known;
            return 0;
        }
    }

    int error = draft_check_names(draft);
    if (error)
        return error;
    struct rule *added = add_item(&state->rules, hash,
                                  sizeof *added + draft->schedule.size + draft->cron.size + draft->timezone.size + 3);
    if (!added)
        return fail_memory();
    char *room = added->bytes;
    added->schedule = keep_name(&room, draft->schedule);
    added->cron = keep_name(&room, draft->cron);
    added->timezone = keep_name(&room, draft->timezone);
    added->interval = draft->interval;
    added->hash = hash;
    added->references = 1;
    *rule = added;
    return 0;
}

static void rule_free(struct rule *rule)
{
    if (rule->calendar)
        calendar_close(rule->calendar);
    free(rule);
}

void rule_release(struct state *state, struct rule *rule)
{
    if (!rule || --rule->references > 0)
        return;
    table_remove(&state->rules, rule->hash, rule);
    rule_free(rule);
}

void lanes_free(struct state *state)
{
    size_t place = 0;

    for (struct lane *lane = NULL; (lane = table_next(&state->lanes, &place));) {
        lane->hook->running = 0;
        lane_free(state, lane);
    }
    place = 0;
    for (struct rule *rule = NULL; (rule = table_next(&state->rules, &place));)
        rule_free(rule);
    table_free(&state->lanes);
    table_free(&state->rules);
    sorted_free(&state->ready);
    sorted_free(&state->parked);
}
