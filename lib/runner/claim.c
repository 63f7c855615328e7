/* Choosing the next batch: what is due, by priority, timestamp and id, for as long as it should take 10 ms. */
#include "runner/pass.h"

#include "base/object.h"

#include <stdio.h>
#include <unistd.h>

enum {
    FIRST_STRIDE = 64, /* how many runs one fast run vouches for */
    MOST_RUNNERS = 8,
    ANNOUNCE_EVERY = 3600,
    FORGET_AFTER = 8 * 86400
};

struct chooser {
    struct pass *pass;
    struct state *state;
    struct changes *changes;
    struct batch *batch;
    struct buffer steps;
    int64_t last_id;
    int64_t room; /* in events */
    int64_t budget_ns;
    bool once;
    int error;

    /* A merge of the ready lanes: those begun are a heap by their next events, the others still in order. */
    struct cursor cursor;
    const struct entry *waiting;
    struct buffer begun;
};

static bool lists(const char *const *names, const char *name)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static bool is_allowed(const wpcron_limits *limits, const struct lane *lane)
{
    return (!limits->hooks || lists(limits->hooks, lane->hook->name.bytes)) &&
           (!limits->groups || lists(limits->groups, lane->group.bytes)) &&
           !(limits->exclude_groups && lists(limits->exclude_groups, lane->group.bytes));
}

static bool is_covered(const struct pass *pass, int64_t id)
{
    return id <= pass->last_id && !(pass->served.count && sorted_count(&pass->served, id, id));
}

/* False if the batch is complete, with the event or without. */
static bool add(struct chooser *chooser, struct event *event)
{
    const struct hook *hook = event->lane->hook;
    struct batch *batch = chooser->batch;
    bool alone = event->alone || !hook->proof || hook->policy.at_most_once || hook->policy.concurrency;
    int64_t cost_ns = alone ? BATCH_NS : max_i64(hook->cost_ns, BATCH_NS / (FIRST_STRIDE * hook->proof));
    struct item item;
    int64_t next = 0;

    if (batch->count && cost_ns > chooser->budget_ns)
        return false;
    memset(&item, 0, sizeof item);
    item.id = event->id;
    if (event->rule)
        chooser->error = series_advance(chooser->pass, chooser->state, chooser->changes, event, &item, &next);
    buffer_add(&batch->items, &item, sizeof item);
    buffer_item(&chooser->steps, event->id - chooser->last_id);
    buffer_item(&chooser->steps, next);
    chooser->last_id = event->id;
    batch->count++;
    chooser->once = hook->policy.at_most_once;
    chooser->budget_ns -= cost_ns;
    return !alone && --chooser->room > 0 && !chooser->error;
}

/* From `entry` on, the first ready lane that the pass may take something from. */
static void find_waiting(struct chooser *chooser, const struct entry *entry)
{
    const struct sorted *ready = &chooser->state->ready;

    while (entry) {
        const struct lane *lane = entry->item;
        if (entry->major > lane_order(lane->priority, chooser->pass->due))
            entry = sorted_seek(ready, lane_order(lane->priority + 1, 0), 0, &chooser->cursor);
        else if (!is_allowed(chooser->pass->limits, lane))
            entry = sorted_next(ready, &chooser->cursor);
        else
            break;
    }
    chooser->waiting = entry;
}

/* Makes the waiting lane the top of the heap, since it comes before all that are there. */
static bool begin_waiting(struct chooser *chooser)
{
    size_t place = chooser->begun.size / sizeof(struct entry);

    if (!buffer_reserve(&chooser->begun, sizeof(struct entry)))
        return false;
    chooser->begun.size += sizeof(struct entry);

    struct entry *heap = (struct entry *)chooser->begun.bytes;
    for (; place; place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    *heap = *chooser->waiting;
    ((struct lane *)heap->item)->peek = (struct cursor){0};
    find_waiting(chooser, sorted_next(&chooser->state->ready, &chooser->cursor));
    return true;
}

/* Moves the top lane on to its next event, or drops it. */
static void step_top(struct chooser *chooser)
{
    struct entry *heap = (struct entry *)chooser->begun.bytes;
    struct lane *lane = heap->item;
    const struct entry *next = sorted_next(&lane->events, &lane->peek);
    size_t count = chooser->begun.size / sizeof *heap;
    size_t place = 0;
    struct entry moved;

    if (next && next->major <= chooser->pass->due) {
        moved = (struct entry){lane_order(lane->priority, next->major), next->minor, lane};
        __builtin_prefetch(next->item);
    } else {
        moved = heap[--count];
        chooser->begun.size -= sizeof *heap;
    }
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && entry_precedes(&heap[child + 1], heap[child].major, heap[child].minor);
        if (!entry_precedes(&heap[child], moved.major, moved.minor))
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = moved;
}

static void merge_lanes(struct chooser *chooser)
{
    find_waiting(chooser, sorted_first(&chooser->state->ready));
    for (;;) {
        const struct entry *top = chooser->begun.size ? (struct entry *)chooser->begun.bytes : NULL;

        if (chooser->waiting && (!top || entry_precedes(chooser->waiting, top->major, top->minor))) {
            if (begin_waiting(chooser))
                continue;
            chooser->error = fail_memory();
            return;
        }
        if (!top)
            return;

        const struct lane *lane = top->item;
        if (is_covered(chooser->pass, top->minor) && !add(chooser, sorted_at(&lane->events, lane->peek)->item))
            return;
        step_top(chooser);
    }
}

static void choose(struct chooser *chooser)
{
    const struct pass *pass = chooser->pass;
    struct state *state = chooser->state;

    if (pass->limits->id) {
        struct event *event = state_event(state, pass->limits->id);
        if (event && !event->claim && event->timestamp <= pass->due && event->lane->list == &state->ready &&
            is_allowed(pass->limits, event->lane) && is_covered(pass, event->id))
            add(chooser, event);
        return;
    }
    merge_lanes(chooser);
    buffer_free(&chooser->begun);
}

/* Tells operators' tools, which have no callbacks of their own, what this kind of runner has in code. */
static void announce(const struct pass *pass, const struct state *state, struct changes *changes)
{
    char name[24];
    size_t place = 0;

    snprintf(name, sizeof name, "%016llx", (unsigned long long)state->fingerprint);
    const json_t *known = setting(state, RUNNERS, name);
    if (known && (uint64_t)(changes->now - object_integer(known, "seen") + WELL_AHEAD) < ANNOUNCE_EVERY + WELL_AHEAD)
        return;

    json_t *hooks = json_object();
    json_t *schedules = json_object();
    bool failed = schedules_merge(schedules, pass->schedules, "code") != 0;
    for (const struct hook *hook = NULL; (hook = table_next(&state->hooks, &place));)
        failed |= hook->has_callback && object_set(hooks, hook->name.bytes, json_pack("b", 1)) != 0;
    json_t *runner = json_pack("{sIsoso}", "seen", (json_int_t)changes->now, "hooks", hooks, "schedules", schedules);

    const char *other_name = NULL;
    const json_t *all = state->settings[RUNNERS]; /* the least recent first */
    size_t others = json_object_size(all) - (known != NULL);
    for (const json_t *other = NULL; (other = object_next(all, &other_name));) {
        if (other != known && (others >= MOST_RUNNERS || changes->now - object_integer(other, "seen") > FORGET_AFTER)) {
            changes_set(changes, RUNNERS, other_name, json_null());
            others--;
        }
    }
    changes_set(changes, RUNNERS, name, failed ? NULL : runner);
    json_decref(runner);
}

static void identify(struct runner *runner)
{
    char host[64] = "";

    gethostname(host, sizeof host - 1);
    runner->pid = getpid();
    runner->machine = (int64_t)(os_machine() >> 11);
    snprintf(runner->name, sizeof runner->name, "%s:%lld", host, (long long)runner->pid);
    text_repair(runner->name);
}

static void enlist(struct runner *runner, struct batch *batch)
{
    struct ledger *ledger = runner->ledger;

    if (!runner->pid)
        identify(runner);
    while (!batch->lease || state_lease(&ledger->state, batch->lease))
        batch->lease = ledger->nonce << LEASE_COUNTER_BITS | ++runner->leases % (1 << LEASE_COUNTER_BITS);
    if (!batch->claimed_ns) {
        batch->next = runner->batches;
        runner->batches = batch;
    }
    batch->claimed_ns = clock_monotonic_ns();
    batch->limit = batch->count;
}

static int write_claim(struct chooser *chooser)
{
    struct runner *runner = chooser->pass->runner;
    struct batch *batch = chooser->batch;

    enlist(runner, batch);
    bool kept = keeper_watch(runner);
    struct terms terms = {
        .id = batch->lease,
        .started = chooser->changes->now,
        .length_ms = lease_length_ms(runner, kept),
        .alone = batch->count == 1,
        .once = chooser->once,
        .runner = text_of(runner->name),
        .trigger = text_of(chooser->pass->limits->trigger),
    };
    batch->renew_ns = NEVER;
    if (kept) {
        terms.beat_ms = batch->claimed_ns / NS_PER_MS;
        terms.machine = runner->machine;
        terms.pid = runner->pid;
        batch->renew_ns = batch->claimed_ns + terms.length_ms * NS_PER_MS / 3;
    }
    announce(chooser->pass, chooser->state, chooser->changes);
    chooser->changes->bulk = true;

    int error = ledger_lease_clock(runner->ledger, false, &terms.renewed_ms);
    changes_claim(chooser->changes, &terms, buffer_text(&chooser->steps));
    return error;
}

int claim_batch(struct pass *pass, struct state *state, struct changes *changes)
{
    struct chooser chooser = {
        .pass = pass,
        .state = state,
        .changes = changes,
        .batch = pass->next,
        .room = min_i64(LARGEST_BATCH, pass->limits->count ? pass->limits->count - pass->ran : LARGEST_BATCH),
        .budget_ns = min_i64(BATCH_NS, pass->deadline_ns - clock_monotonic_ns()),
    };
    struct batch *batch = pass->next;

    batch->items.size = batch->notes.size = 0;
    choose(&chooser);
    if (chooser.steps.failed || batch->items.failed || batch->notes.failed)
        chooser.error = fail_memory();
    if (chooser.error)
        batch->count = 0;
    int error = batch->count ? write_claim(&chooser) : chooser.error;
    buffer_free(&chooser.steps);
    return error;
}
