/* A key's slot holds its one event or, marked by the pointer's lowest bit, a sorted crowd of them. The lowest
 * bit of the hash parts series from single events, so that a series is found at once among any number. */
#include "state/state.h"

#include "base/error.h"
#include "state/args.h"

#include <stdlib.h>

static bool is_crowd(const void *item)
{
    return (uintptr_t)item & 1;
}

static struct sorted *crowd_of(void *item)
{
    return is_crowd(item) ? (struct sorted *)((char *)item - 1) : NULL;
}

static uint64_t slot_hash(uint64_t key, bool series)
{
    return (key & ~UINT64_C(1)) | series;
}

static struct slot *slot_of(const struct state *state, uint64_t key, bool series)
{
    return table_find(&state->keys, slot_hash(key, series), NULL);
}

static int64_t minor_of(const struct event *event)
{
    return event->wordpress ? event->id - 2 * LAST_ID : event->id;
}

void key_make(const struct state *state, struct text hook, struct text args, struct key *key)
{
    key->hook = hook;
    key->args = args;
    key->hash = args_hash(args, text_hash(hook, state->seed));
}

struct key event_key(const struct event *event)
{
    return (struct key){event->lane->hook->name, event_args(event), event->key};
}

static int join(struct sorted *crowd, struct event *event)
{
    return sorted_add(crowd, event->timestamp, minor_of(event), event);
}

INLINE bool is_always_keyed(const struct event *event)
{
    return event->rule || event->wordpress;
}

int keys_add(struct state *state, struct event *event)
{
    if (!state->all_keyed && !is_always_keyed(event))
        return 0;

    struct slot *slot = slot_of(state, event->key, event->rule);

    if (!slot)
        return table_add(&state->keys, slot_hash(event->key, event->rule), event);

    if (is_crowd(slot->item))
        return join(crowd_of(slot->item), event);

    struct event *first = slot->item;
    struct sorted *crowd = calloc(1, sizeof *crowd);
    if (!crowd)
        return fail_memory();
    slot->item = (char *)crowd + 1;
    state->crowded += event->rule != NULL;
    int error = join(crowd, first);
    return error ? error : join(crowd, event);
}

/* Each slot is a cache miss, so it is asked for a few events before it is filled. */
int keys_add_all(struct state *state)
{
    enum {
        AHEAD = 16
    };
    struct event *waiting[AHEAD] = {0};
    struct cursor cursor = {0};

    if (atomic_exchange(&state->all_keyed, true))
        return 0;

    const struct entry *entry = sorted_first(&state->events);
    int error = entry ? table_reserve(&state->keys, state->events.count) : 0;
    for (size_t i = 0; i < state->events.count + AHEAD && !error; i++) {
        struct event **event = &waiting[i % AHEAD];

        if (*event && !is_always_keyed(*event))
            error = keys_add(state, *event);
        *event = entry ? entry->item : NULL;
        if (entry) {
            sorted_prefetch(&state->events, cursor);
            table_prefetch(&state->keys, (*event)->key);
            entry = sorted_next(&state->events, &cursor);
        }
    }
    return error;
}

static void free_crowd(struct sorted *crowd)
{
    if (crowd)
        sorted_free(crowd);
    free(crowd);
}

void keys_remove(struct state *state, struct event *event)
{
    if (!state->all_keyed && !is_always_keyed(event))
        return;

    struct slot *slot = slot_of(state, event->key, event->rule);
    struct sorted *crowd = crowd_of(slot->item);

    if (!crowd) {
        table_vacate(&state->keys, slot);
        return;
    }
    sorted_remove(crowd, event->timestamp, minor_of(event));
    if (crowd->count == 1) {
        slot->item = sorted_first(crowd)->item;
        state->crowded -= event->rule != NULL;
        free_crowd(crowd);
    }
}

void keys_free(struct state *state)
{
    size_t place = 0;

    for (void *item = NULL; (item = table_next(&state->keys, &place));)
        free_crowd(crowd_of(item));
    table_free(&state->keys);
}

size_t keys_count(const struct state *state, const struct key *key)
{
    size_t count = 0;

    for (int series = 0; series < 2; series++) {
        const struct slot *slot = slot_of(state, key->hash, series);
        if (slot)
            count += crowd_of(slot->item) ? crowd_of(slot->item)->count : 1;
    }
    return count;
}

static bool has_key(const struct event *event, const struct key *key)
{
    return text_equal(event->lane->hook->name, key->hook) && args_equal(event_args(event), key->args);
}

struct event *keys_next(const struct state *state, const struct key *key, bool series, int64_t since,
                        const struct event *previous)
{
    const struct slot *slot = slot_of(state, key->hash, series);

    if (!slot)
        return NULL;

    if (!is_crowd(slot->item)) {
        struct event *only = slot->item;
        return !previous && only->timestamp >= since && has_key(only, key) ? only : NULL;
    }

    const struct sorted *crowd = crowd_of(slot->item);
    struct cursor cursor;
    const struct entry *entry = previous ? sorted_seek(crowd, previous->timestamp, minor_of(previous) + 1, &cursor)
                                         : sorted_seek(crowd, since, INT64_MIN, &cursor);
    while (entry && !has_key(entry->item, key))
        entry = sorted_next(crowd, &cursor);
    return entry ? entry->item : NULL;
}

struct event *keys_earliest(const struct state *state, const struct key *key, int64_t since, int64_t until)
{
    struct event *earliest = NULL;

    for (int series = 0; series < 2; series++) {
        struct event *event = keys_next(state, key, series, since, NULL);
        while (event && !event_is_pending(event))
            event = keys_next(state, key, series, since, event);
        if (event && event->timestamp <= until) {
            earliest = event;
            until = event->timestamp;
        }
    }
    return earliest;
}

struct event *keys_like(const struct state *state, const struct key *key, int64_t timestamp, const struct event *except)
{
    for (int series = 0; series < 2; series++) {
        struct event *event = NULL;
        while ((event = keys_next(state, key, series, timestamp, event)) && event->timestamp == timestamp &&
               event->wordpress) {
            /* What is out of turn, or claimed and single, is a run that is owed, and nothing replaces it. */
            if (event != except && !event->canceled && !event->resume && (event->rule || !event->claim))
                return event;
        }
    }
    return NULL;
}

bool keys_repeats(const struct state *state, const struct event *event)
{
    enum {
        LOOK_BACK = 64
    }; /* keeps a crowd of series in different groups linear */
    const struct sorted *crowd =
        event->rule && state->crowded ? crowd_of(slot_of(state, event->key, true)->item) : NULL;
    struct key key = event_key(event);
    struct cursor cursor;

    if (!crowd)
        return false;
    sorted_seek(crowd, event->timestamp, minor_of(event), &cursor);
    for (int step = 0; step < LOOK_BACK; step++) {
        const struct entry *entry = sorted_previous(crowd, &cursor);
        if (!entry)
            break;
        const struct event *earlier = entry->item;
        if (earlier->lane == event->lane && earlier->rule == event->rule && !earlier->canceled &&
            has_key(earlier, &key))
            return true;
    }
    return false;
}
