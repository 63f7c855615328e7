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
    struct buffer pairs;
    int64_t room; /* in events */
    int64_t budget_ns;
    bool once;
    int error;

    /* A merge of the ready lanes: those begun are in `begun` by their next events, the others still in order. */
    struct cursor cursor;
    const struct entry *waiting;
    struct sorted begun;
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
    struct item item = {.id = event->id};
    int64_t pair[] = {event->id, 0};

    if (batch->count && cost_ns > chooser->budget_ns)
        return false;
    if (event->rule)
        chooser->error = series_advance(chooser->pass, chooser->state, chooser->changes, event, &item, &pair[1]);
    buffer_add(&batch->items, &item, sizeof item);
    buffer_add(&chooser->pairs, pair, sizeof pair);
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

static bool comes_before(int64_t order, int64_t id, const struct entry *other)
{
    return !other || order < other->major || (order == other->major && id < other->minor);
}

static struct lane *next_lane(struct chooser *chooser)
{
    const struct entry *begun = sorted_first(&chooser->begun);
    struct lane *lane = NULL;

    if (begun && comes_before(begun->major, begun->minor, chooser->waiting)) {
        lane = begun->item;
        sorted_remove(&chooser->begun, begun->major, begun->minor);
    } else if (chooser->waiting) {
        lane = chooser->waiting->item;
        lane->peek = (struct cursor){0};
        find_waiting(chooser, sorted_next(&chooser->state->ready, &chooser->cursor));
    }
    return lane;
}

/* Takes from a lane until another's turn comes; false if the batch is complete. */
static bool take_from(struct chooser *chooser, struct lane *lane)
{
    const struct pass *pass = chooser->pass;

    for (const struct entry *entry = sorted_at(&lane->events, lane->peek); entry && entry->major <= pass->due;
         entry = sorted_next(&lane->events, &lane->peek)) {
        int64_t order = lane_order(lane->priority, entry->major);
        if (!is_covered(pass, entry->minor))
            continue;
        if (!comes_before(order, entry->minor, chooser->waiting) ||
            !comes_before(order, entry->minor, sorted_first(&chooser->begun)))
            return (chooser->error = sorted_add(&chooser->begun, order, entry->minor, lane)) == 0;
        sorted_prefetch(&lane->events, lane->peek);
        if (!add(chooser, entry->item))
            return false;
    }
    return true;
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
    find_waiting(chooser, sorted_first(&state->ready));
    for (struct lane *lane = NULL; (lane = next_lane(chooser)) && take_from(chooser, lane);) {
    }
    sorted_free(&chooser->begun);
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
        failed |= hook->has_callback && object_set(hooks, hook->name.bytes, json_true()) != 0;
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
    changes_claim(chooser->changes, &terms, (const int64_t *)chooser->pairs.bytes, batch->count);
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
    if (chooser.pairs.failed || batch->items.failed || batch->notes.failed)
        chooser.error = fail_memory();
    if (chooser.error)
        batch->count = 0;
    int error = batch->count ? write_claim(&chooser) : chooser.error;
    buffer_free(&chooser.pairs);
    return error;
}
