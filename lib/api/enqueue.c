#include "api/handle.h"

#include "state/args.h"

#include <stdlib.h>

/* What is worked out for an event before the lock is taken. */
struct prepared {
    int64_t timestamp;
    int64_t interval;
    size_t args_end;
    int64_t id;
};

struct enqueuing {
    wpcron *cron;
    const wpcron_event *events;
    size_t count;
    struct prepared *prepared;
    struct buffer args;
    bool unique; /* some event is */
};

static bool is_same_string(const char *left, const char *right)
{
    return left == right || (left && right && strcmp(left, right) == 0);
}

static int prepare(struct enqueuing *enqueuing, size_t index, int64_t now)
{
    const wpcron_event *event = &enqueuing->events[index];
    struct prepared *prepared = &enqueuing->prepared[index];
    wpcron *cron = enqueuing->cron;
    struct draft draft;
    int error = draft_from(&draft, event);

    /* Filters are asked once for a run of events on one schedule. */
    if (index && event->schedule && !event->interval && !event[-1].interval &&
        is_same_string(event->schedule, event[-1].schedule))
        draft.interval = prepared[-1].interval;
    if (!error)
        error = draft_resolve(cron, &draft, now);
    if (!error)
        error = args_write(&enqueuing->args, event->args, (size_t)cron->ledger.options.max_args);
    *prepared = (struct prepared){draft.timestamp, draft.interval, enqueuing->args.size, 0};
    enqueuing->unique |= event->flags & WPCRON_UNIQUE;
    return error && enqueuing->count > 1 ? fail_within(error, "event %zu", index) : error;
}

struct probe {
    struct walk walk;
    bool found;
};

static enum step find_live(struct walk *walk, const struct match *match)
{
    if (match->event->canceled)
        return STEP_ON;
    ((struct probe *)walk)->found = true;
    return STEP_STOP;
}

/* 1 if the event is to be skipped. `added` holds the hashes of this call's events so far. */
OUT_OF_LINE static int is_repeated(const struct state *state, const wpcron_event *event, const struct draft *draft,
                                   struct table *added)
{
    struct probe probe = {.walk.visit = find_live};
    struct matcher matcher;
    struct key key;
    bool unique = event->flags & WPCRON_UNIQUE;

    key_make(state, draft->hook, draft->args, &key);
    uint64_t hash = text_hash(draft->group, key.hash);
    if (table_find(added, hash, NULL))
        return unique;
    if (unique) {
        matcher_for_key(&matcher, &key, event->group ? event->group : "");
        match_walk(&matcher, state, &probe.walk);
    }
    return probe.found ? 1 : table_add(added, hash, added);
}

static int64_t decide_enqueue(struct state *state, struct changes *changes, void *request)
{
    struct enqueuing *enqueuing = request;
    struct table added = {0};
    size_t args_start = 0;
    int result = 0;

    buffer_reserve(&changes->text, enqueuing->args.size + enqueuing->count * 80);
    for (size_t i = 0; i < enqueuing->count && result >= 0; i++) {
        struct prepared *prepared = &enqueuing->prepared[i];
        struct draft draft;

        draft_from(&draft, &enqueuing->events[i]);
        draft.timestamp = prepared->timestamp;
        draft.interval = prepared->interval;
        draft.args = (struct text){enqueuing->args.bytes + args_start, prepared->args_end - args_start};
        args_start = prepared->args_end;
        result = enqueuing->unique ? is_repeated(state, &enqueuing->events[i], &draft, &added) : 0;
        prepared->id = draft.id = result ? 0 : ++changes->last_id;
        if (draft.id)
            changes_put(changes, state, &draft);
    }
    table_free(&added);

    int64_t count = changes->last_id - state->last_id;
    if (result >= 0)
        result = check_room(enqueuing->cron, count);
    return result < 0 ? result : count;
}

int64_t wpcron_enqueue(wpcron *cron, const wpcron_event *events, size_t count, int64_t *ids)
{
    if (!cron || (!events && count))
        return fail_missing(cron, "the list of events");
    if (count > (size_t)cron->ledger.options.max_events)
        return fail_no_room(cron);

    struct enqueuing enqueuing = {.cron = cron, .events = events, .count = count};
    int64_t now = ledger_now(&cron->ledger);
    int64_t result = ledger_check_clock(&cron->ledger, now);
    if (result || count == 0)
        return result;
    enqueuing.prepared = malloc(count * sizeof *enqueuing.prepared);
    if (!enqueuing.prepared)
        return fail_memory();

    for (size_t i = 0; i < count && result == 0; i++)
        result = prepare(&enqueuing, i, now);
    if (result == 0 && enqueuing.unique)
        result = ledger_use_keys(&cron->ledger);
    if (result == 0)
        result = ledger_write(&cron->ledger, decide_enqueue, &enqueuing);
    for (size_t i = 0; ids && i < count; i++)
        ids[i] = result < 0 ? 0 : enqueuing.prepared[i].id;
    free(enqueuing.prepared);
    buffer_free(&enqueuing.args);
    return result;
}
