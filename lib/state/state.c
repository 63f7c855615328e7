#include "state/state.h"

#include "base/error.h"
#include "state/args.h"
#include "state/document.h"

#include <stdlib.h>

void state_clear(struct state *state)
{
    struct cursor cursor = {0};

    keys_free(state);
    for (struct entry *entry = sorted_first(&state->events); entry; entry = sorted_next(&state->events, &cursor))
        free(entry->item);
    sorted_free(&state->events);
    while (state->leases) {
        struct lease *lease = state->leases;
        state->leases = lease->next;
        lease_free(lease);
    }
    lanes_free(state);
    for (int section = 0; section < SECTIONS; section++)
        json_decref(state->settings[section]);
    archive_free(&state->archive);
    memset(state, 0, offsetof(struct state, seed));
}

void state_free(struct state *state)
{
    size_t place = 0;

    state_clear(state);
    for (struct hook *hook = NULL; (hook = table_next(&state->hooks, &place));)
        free(hook);
    table_free(&state->hooks);
}

struct event *state_event(const struct state *state, int64_t id)
{
    const struct entry *entry = sorted_find(&state->events, id);

    return entry ? entry->item : NULL;
}

void event_draft(const struct event *event, struct draft *draft)
{
    const struct lane *lane = event->lane;
    const struct rule *rule = event->rule;

    draft->id = event->id;
    draft->timestamp = event->timestamp;
    draft->hook = lane->hook->name;
    draft->args = event_args(event);
    draft->wordpress = event->wordpress;
    draft->group = (struct text){lane->group.size ? lane->group.bytes : NULL, lane->group.size};
    draft->priority = lane->priority == DEFAULT_PRIORITY ? 0 : lane->priority;
    if (rule) {
        draft->schedule = rule->schedule;
        draft->interval = rule->interval;
        draft->cron = rule->cron;
        draft->timezone = rule->timezone;
    } else {
        draft_clear_recurrence(draft);
    }
    draft->occurrence = event->occurrence;
    draft->advanced = event->advanced;
    draft->resume = event->resume;
    draft->requested = event->requested;
    draft->attempts = event->attempts;
    draft->failures = event->failures;
    draft->interruptions = event->interruptions;
    draft->alone = event->alone;
    draft->canceled = event->canceled;
}

/* All but its lane and its key. */
static struct event *event_new(const struct draft *draft)
{
    struct event *event = malloc(offsetof(struct event, args) + draft->args.size + 1);

    if (!event)
        return NULL;
    event->id = draft->id;
    event->timestamp = draft->timestamp;
    event->rule = NULL;
    event->claim = NULL;
    event->advanced = draft->advanced;
    event->resume = draft->resume;
    event->occurrence = (uint32_t)draft->occurrence;
    event->args_size = (uint32_t)draft->args.size;
    event->attempts = (uint16_t)draft->attempts;
    event->failures = (uint16_t)draft->failures;
    event->interruptions = (uint8_t)draft->interruptions;
    event->requested = (uint8_t)draft->requested;
    event->wordpress = draft->wordpress != 0;
    event->alone = draft->alone != 0;
    event->canceled = draft->canceled != 0;
    text_keep(event->args, draft->args);
    return event;
}

static size_t weight_of(const struct event *event)
{
    enum {
        KEYS_AND_NUMBERS = 56
    };

    return KEYS_AND_NUMBERS + event->lane->hook->name.size + event->lane->group.size + event->args_size +
           (event->rule ? KEYS_AND_NUMBERS : 0);
}

static void count_running(struct state *state, struct hook *hook, int change)
{
    bool was_full = hook_is_full(hook);

    hook->running += change;
    if (hook_is_full(hook) != was_full)
        lanes_touch(state, hook);
}

int state_queue(struct state *state, struct event *event)
{
    lane_touch(state, event->lane);
    return sorted_add(&event->lane->events, event->timestamp, event->id, event);
}

static void dequeue(struct state *state, struct event *event)
{
    document_keep(state, event);
    lane_touch(state, event->lane);
    sorted_remove(&event->lane->events, event->timestamp, event->id);
}

static void attach(struct state *state, struct event *event, struct claim *claim)
{
    event->claim = claim;
    claim->event = event;
    claim->lease->open++;
    count_running(state, event->lane->hook, 1);
}

void state_claim(struct state *state, struct event *event, struct claim *claim)
{
    dequeue(state, event);
    attach(state, event, claim);
}

void state_unclaim(struct state *state, struct event *event)
{
    struct lease *lease = event->claim->lease;

    if (event->claim->event == event)
        event->claim->event = NULL;
    event->claim = NULL;
    count_running(state, event->lane->hook, -1);
    if (--lease->open > 0)
        return;

    struct lease **link = &state->leases;
    while (*link != lease)
        link = &(*link)->next;
    *link = lease->next;
    lease_free(lease);
}

void state_delete(struct state *state, struct event *event)
{
    state->weight -= weight_of(event);
    if (event->claim)
        state_unclaim(state, event);
    else
        dequeue(state, event);
    keys_remove(state, event);
    sorted_remove(&state->events, event->id, 0);
    lane_touch(state, event->lane);
    event->lane->references--;
    rule_release(state, event->rule);
    free(event);
}

int state_put(struct state *state, const struct draft *draft, struct event **event)
{
    struct event *old = draft->id <= state->last_id ? state_event(state, draft->id) : NULL;
    struct event *added = event_new(draft);
    int error = added ? lane_take(state, draft, &added->lane) : fail_memory();

    if (!error) {
        added->key = args_hash(draft->args, added->lane->hook->hash);
        table_prefetch(&state->keys, added->key);
        error = draft_recurs(draft) ? rule_take(state, draft, &added->rule) : 0;
    }
    if (!error && old) {
        /* A series goes on running through a change. A single event is changed only before it begins. */
        if (old->claim && old->rule && added->rule)
            attach(state, added, old->claim);
        state_delete(state, old);
    }
    if (!error)
        error = sorted_add(&state->events, added->id, 0, added);
    if (error) {
        free(added);
        return error;
    }

    *event = added;
    added->written = state->writing && added->id > state->writing->after;
    state->last_id = max_i64(state->last_id, added->id);
    state->latest_advance = max_i64(state->latest_advance, added->advanced);
    state->weight += weight_of(added);
    error = added->claim ? 0 : state_queue(state, added);
    return error ? error : keys_add(state, added);
}

int state_move(struct state *state, struct event *event, int64_t timestamp)
{
    keys_remove(state, event);
    if (timestamp) {
        event->timestamp = timestamp;
    } else {
        state->weight -= weight_of(event);
        rule_release(state, event->rule);
        event->rule = NULL;
        event->resume = 0;
        event->requested = 0;
        state->weight += weight_of(event);
    }
    return keys_add(state, event);
}
