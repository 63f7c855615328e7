/* The helper thread. While callbacks run it renews their leases, frees the rest of a batch from one that turns
 * out slow, and goes on trying to store outcomes that the store refused. */
#include "runner/pass.h"

enum {
    KEPT_LEASE_MS = 60000,
    FIXED_LEASE_MS = 3600000,
    ROUND_MS = 50,
    AFTER_FAILURE_MS = 500
};

#define SLOW_NS (5 * BATCH_NS)

int64_t lease_length_ms(const struct runner *runner, bool kept)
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
        if (is_slow(batch, round->now_ns) && batch->limit > batch->begun)
            batch->limit = batch->begun;
        if (is_slow(batch, round->now_ns) || batch->orphan)
            batch_settle(state, changes, batch);
    }
    return error;
}

static int keep(struct runner *runner)
{
    struct round round = {runner, clock_monotonic_ns()};
    bool needed = false;
    int error = 0;

    ledger_lock(runner->ledger);
    for (const struct batch *batch = runner->batches; batch; batch = batch->next)
        needed |= round.now_ns >= batch->renew_ns || is_slow(batch, round.now_ns) || batch->orphan;
    if (needed) {
        ledger_leave(runner->ledger, 0);
        error = (int)ledger_write(runner->ledger, decide_keeping, &round);
        ledger_lock(runner->ledger);
    }
    for (struct batch *batch = runner->batches; batch && needed && !error; batch = batch->next) {
        batch->split |= is_slow(batch, round.now_ns) && batch->limit <= batch->begun;
        if (round.now_ns >= batch->renew_ns)
            batch->renew_ns = round.now_ns + lease_length_ms(runner, true) * NS_PER_MS / 3;
    }
    if (needed && !error)
        batches_prune(runner);

    /* Parked under the ledger's lock, under which batches are added, so that none is missed. */
    bool idle = !runner->batches;
    pthread_mutex_lock(&runner->mutex);
    if (idle && runner->keeper_state == KEEPER_WATCHING)
        runner->keeper_state = KEEPER_PARKED;
    pthread_mutex_unlock(&runner->mutex);
    ledger_leave(runner->ledger, 0);
    return error;
}

static void *keeper(void *argument)
{
    struct runner *runner = argument;
    int64_t longest_ms = lease_length_ms(runner, true) / 6 + 1;
    int error = 0;

    pthread_mutex_lock(&runner->mutex);
    for (;;) {
        while (runner->keeper_state == KEEPER_PARKED)
            runner_wait(runner, NEVER);

        int64_t deadline_ns =
            clock_monotonic_ns() + min_i64(error ? AFTER_FAILURE_MS : ROUND_MS, longest_ms) * NS_PER_MS;
        while (runner->keeper_state != KEEPER_ENDING && runner_wait(runner, deadline_ns)) {
        }
        if (runner->keeper_state == KEEPER_ENDING)
            break;
        pthread_mutex_unlock(&runner->mutex);
        error = keep(runner);
        pthread_mutex_lock(&runner->mutex);
    }
    pthread_mutex_unlock(&runner->mutex);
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
