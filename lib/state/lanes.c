/* What events share: hooks, lanes and rules. Each is made on first use and freed after the last. */
#include "state/state.h"

#include "base/error.h"
#include "calendar/calendar.h"

#include <stdlib.h>

struct hook *state_hook(const struct state *state, struct text name)
{
    return table_named(&state->hooks, state->seed, name);
}

static struct hook *hook_take(struct state *state, struct text name)
{
    struct hook *hook = state_hook(state, name);

    return hook ? hook : table_add_named(&state->hooks, state->seed, name, sizeof *hook);
}

static void hook_release(struct state *state, struct hook *hook)
{
    if (!hook->lanes && !hook->has_callback && !hook->has_policy)
        table_free_named(&state->hooks, hook);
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

struct lane *state_lane(const struct state *state, const struct hook *hook, struct text group, int64_t priority)
{
    struct lane *newest = hook->lanes; /* and mostly the only one */

    if (newest && newest->priority == priority && text_equal(newest->group, group))
        return newest;
    return table_named(&state->lanes, hook->hash + (uint64_t)priority, group);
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

static struct lane *lane_add(struct state *state, const struct draft *draft)
{
    struct hook *hook = hook_take(state, draft->hook);
    int64_t priority = priority_of(draft);

    if (!hook)
        return NULL;

    struct lane *lane = table_add_named(&state->lanes, hook->hash + (uint64_t)priority, draft->group, sizeof *lane);
    if (!lane) {
        hook_release(state, hook);
        return NULL;
    }
    lane->hook = hook;
    lane->priority = priority;
    lane->bits = archive_name_bits(draft->hook, draft->group);
    lane->next = hook->lanes;
    lane->link = &hook->lanes;
    if (lane->next)
        lane->next->link = &lane->next;
    hook->lanes = lane;
    hook->last_priority = max_i64(hook->last_priority, priority);
    lane_touch(state, lane);
    return lane;
}

int lane_take(struct state *state, const struct draft *draft, struct lane **lane)
{
    int error = 0;

    if (!(*lane = lane_find(state, draft)) && (error = draft_check_names(draft)))
        return error;
    if (!*lane && !(*lane = lane_add(state, draft)))
        return fail_memory();
    (*lane)->references++;
    return 0;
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
    if (lane->list)
        sorted_remove(lane->list, lane->listed_order, lane->listed_id);
    lane->list = NULL;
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

static int list(struct state *state, struct lane *lane)
{
    const struct hook *hook = lane->hook;
    const struct entry *first = sorted_first(&lane->events);

    lane->paused = setting(state, PAUSED, "all") || setting(state, PAUSED_HOOKS, hook->name.bytes) ||
                   setting(state, PAUSED_GROUPS, lane->group.bytes);
    if (!first || lane->paused)
        return 0;
    lane->list = hook->has_callback && !hook_is_full(hook) ? &state->ready : &state->parked;
    lane->listed_order = lane_order(lane->priority, first->major);
    lane->listed_id = first->minor;
    return sorted_add(lane->list, lane->listed_order, lane->listed_id, lane);
}

int state_settle(struct state *state)
{
    int error = 0;

    while (state->dirty && !error) {
        struct lane *lane = state->dirty;
        state->dirty = lane->next_dirty;
        lane->dirty = false;
        if (lane->references) {
            error = list(state, lane);
        } else {
            table_remove(&state->lanes, lane->hash, lane);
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

static struct text next_name(const struct text *before)
{
    return text_of(before->bytes + before->size + 1);
}

int rule_take(struct state *state, const struct draft *draft, struct rule **taken)
{
    char room[4 * LONGEST_NAME];
    struct buffer names = BUFFER_ON(room);
    uint64_t seed = state->seed + (uint64_t)draft->interval;

    buffer_format(&names, "@@@@@", draft->schedule, TEXT("\0"), draft->cron, TEXT("\0"), draft->timezone);
    struct rule *rule = table_named(&state->rules, seed, buffer_text(&names));
    if (!rule) {
        int error = draft_check_names(draft);
        if (error || !(rule = table_add_named(&state->rules, seed, buffer_text(&names), sizeof *rule)))
            return error ? error : fail_memory();
        rule->interval = draft->interval;
        rule->schedule = text_of(rule->names.bytes);
        rule->cron = next_name(&rule->schedule);
        rule->timezone = next_name(&rule->cron);
    }
    rule->references++;
    *taken = rule;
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
