/* The helper thread. While callbacks run it renews their leases, frees the rest of a batch from one that turns
 * out slow, and goes on trying to store outcomes that the store refused. */
#include "runner/pass.h"

enum {
    KEPT_LEASE_MS = 60000,
    FIXED_LEASE_MS = 3600000,
    ROUND_MS = 50,
    AFTER_FAILURE_MS = 500
};

constexpr int64_t SLOW_NS = 5 * BATCH_NS;

OUT_OF_LINE int64_t lease_length_ms(const struct runner *runner, bool kept)
{
    int64_t chosen = runner->ledger->options.lease_ms;

    return chosen ? chosen : kept ? KEPT_LEASE_MS : FIXED_LEASE_MS;
}

struct round {
    struct runner *runner;
    int64_t now_ns;
};

static bool is_slow(const struct batch *batch, int64_t now_ns)
{
    return !batch->split && batch->count > 1 && batch->begun && now_ns - batch->claimed_ns > SLOW_NS;
}

static int64_t decide_keeping(struct state *state, struct changes *changes, void *request)
{
    const struct round *round = request;
    int64_t now_ms = 0;
    int error = ledger_lease_clock(round->runner->ledger, false, &now_ms);

    for (struct batch *batch = round->runner->batches; batch && !error; batch = batch->next) {
        if (round->now_ns >= batch->renew_ns && state_lease(state, batch->lease))
            changes_renew(changes, batch->lease, now_ms, clock_monotonic_ns() / NS_PER_MS);

        bool slow = is_slow(batch, round->now_ns);
        if (slow && batch->limit > batch->begun)
            batch->limit = batch->begun;
        if (slow || batch->orphan)
            batch_settle(state, changes, batch);
    }
    return error;
}

static bool needs_keeping(const struct round *round)
{
    const struct batch *batch = round->runner->batches;

    while (batch && round->now_ns < batch->renew_ns && !is_slow(batch, round->now_ns) && !batch->orphan)
        batch = batch->next;
    return batch != NULL;
}

/* Once the round is stored. */
static void note_kept(const struct round *round)
{
    for (struct batch *batch = round->runner->batches; batch; batch = batch->next) {
        if (is_slow(batch, round->now_ns))
            batch->split = batch->limit <= batch->begun;
        if (round->now_ns >= batch->renew_ns)
            batch->renew_ns = round->now_ns + lease_length_ms(round->runner, true) * NS_PER_MS / 3;
    }
    batches_prune(round->runner);
}

static int keep(struct runner *runner)
{
    struct ledger *ledger = runner->ledger;
    struct round round = {runner, clock_monotonic_ns()};
    int error = 0;

    ledger_lock(ledger);
    if (needs_keeping(&round)) {
        ledger_leave(ledger, 0);
        error = (int)ledger_write(ledger, decide_keeping, &round);
        ledger_lock(ledger);
        if (!error)
            note_kept(&round);
    }

    /* Parked under the ledger's lock, under which batches are added, so that none is missed. */
    bool idle = !runner->batches;
    pthread_mutex_lock(&runner->mutex);
    if (idle && runner->keeper_state == KEEPER_WATCHING)
        runner->keeper_state = KEEPER_PARKED;
    pthread_mutex_unlock(&runner->mutex);
    ledger_leave(ledger, 0);
    return error;
}

/* Sleeps for as long as it is parked, and then for a round; false if it is to end. */
static bool await_round(struct runner *runner, int64_t round_ms)
{
    pthread_mutex_lock(&runner->mutex);
    while (runner->keeper_state == KEEPER_PARKED)
        runner_wait(runner, NEVER);

    int64_t deadline_ns = clock_monotonic_ns() + min_i64(round_ms, lease_length_ms(runner, true) / 6 + 1) * NS_PER_MS;
    while (runner->keeper_state != KEEPER_ENDING && runner_wait(runner, deadline_ns)) {
    }

    bool goes_on = runner->keeper_state != KEEPER_ENDING;
    pthread_mutex_unlock(&runner->mutex);
    return goes_on;
}

static void *keeper(void *runner)
{
    for (int64_t round_ms = ROUND_MS; await_round(runner, round_ms);)
        round_ms = keep(runner) ? AFTER_FAILURE_MS : ROUND_MS;
    return NULL;
}

static bool may_keep(const struct runner *runner)
{
    const struct ledger *ledger = runner->ledger;

    return !(ledger->options.flags & WPCRON_NO_THREADS) && !ledger->exclusive &&
           (ledger->store.flags & WPCRON_STORE_THREADS || ledger->options.spawn == WPCRON_SPAWN_THREAD ||
            runner->live_workers);
}

bool keeper_watch(struct runner *runner)
{
    if (!may_keep(runner))
        return false;

    pthread_mutex_lock(&runner->mutex);
    bool kept = runner->keeper_state != KEEPER_NONE || runner_start_thread(runner, &runner->keeper, keeper) == 0;
    if (runner->keeper_state == KEEPER_PARKED)
        runner_notify(runner);
    if (kept)
        runner->keeper_state = KEEPER_WATCHING;
    pthread_mutex_unlock(&runner->mutex);
    return kept;
}

void keeper_end(struct runner *runner)
{
    pthread_mutex_lock(&runner->mutex);
    bool started = runner->keeper_state != KEEPER_NONE;
    runner->keeper_state = KEEPER_ENDING;
    runner_notify(runner);
    pthread_mutex_unlock(&runner->mutex);
    if (started)
        pthread_join(runner->keeper, NULL);
}
