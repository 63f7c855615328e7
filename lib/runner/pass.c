#include "runner/pass.h"

#include <stdlib.h>

#define WORKER_PASS_NS NS_PER_SECOND /* after which it asks the filters for the schedules again */

enum {
    FLOOD = 32 /* runs a commit, from which they could pile up in memory faster than they are sealed */
};

static thread_local struct pass *current;

struct pass *pass_current(const struct runner *runner)
{
    struct pass *pass = current;

    while (pass && (pass->runner != runner || pass->generation != runner->generation))
        pass = pass->outer;
    return pass;
}

bool pass_is_shutting_down(const struct pass *pass)
{
    return pass->runner->closing || (pass->kind == PASS_WORKER && pass->runner->stopping);
}

bool pass_must_stop(const struct pass *pass, int64_t now_ns)
{
    return now_ns >= pass->deadline_ns || (pass->limits->count && pass->ran >= pass->limits->count) ||
           pass_is_shutting_down(pass);
}

static void settle_orphans(const struct runner *runner, struct state *state, struct changes *changes)
{
    for (const struct batch *batch = runner->batches; batch; batch = batch->next) {
        if (batch->orphan)
            batch_settle(state, changes, batch);
    }
}

static int64_t decide_round(struct state *state, struct changes *changes, void *request)
{
    struct pass *pass = request;
    struct runner *runner = pass->runner;
    int error = 0;

    if (pass->next)
        pass->next->count = pass->next->limit = 0;
    pass->due = min_i64(pass->due, changes->now); /* the clock may have been put back since */
    if (pass->next && !pass->fixed) {
        pass->due = runner->last_pass = changes->now;
        pass->last_id = state->last_id;
        error = ledger_check_clock(runner->ledger, changes->now);
        if (!error)
            error = recover(runner, state, changes);
    }

    bool recovered = changes->count > 0;
    if (pass->ended)
        batch_settle(state, changes, pass->ended);
    settle_orphans(runner, state, changes);
    /* What was recovered or handed back has its place in the order, so claiming waits for the next commit. */
    if (!error && pass->next && !recovered && !changes->wake)
        error = claim_batch(pass, state, changes);
    pass->again = changes->count > 0;
    pass->interrupted = changes->interrupted;
    return error;
}

/* Frees a batch, unless the store may still have its lease: then a later commit must settle it. */
static void let_go(struct runner *runner, struct batch *batch, bool unsettled)
{
    if (batch && unsettled) {
        batch->orphan = true;
        batch->limit = 0;
        runner->ledger->owed++;
    } else {
        batch_free(runner, batch);
    }
}

/* Stores the batch in `pass->ended`, and puts the next in its place: NULL if there is none. */
static int exchange(struct pass *pass, bool claim)
{
    struct runner *runner = pass->runner;
    struct ledger *ledger = pass->ledger;
    struct batch *next = pass->next = claim ? calloc(1, sizeof *next) : NULL;
    int error = 0;

    if (next || pass->ended) {
        error = (int)ledger_write(ledger, decide_round, pass);
        if (pass->generation != runner->generation) { /* the observer forked, and both batches are the parent's */
            pass->again = false;
            return 0;
        }

        bool claimed = next && next->count;
        ledger_lock(ledger);
        let_go(runner, pass->ended, error != 0);
        pass->ended = claimed && !error ? next : NULL;
        if (!pass->ended)
            let_go(runner, next, claimed && error == WPCRON_OUTCOME_UNKNOWN);
        if (!error) {
            batches_prune(runner);
            ledger->polled = pass->due;
        }
        if (!pass->ended)
            ledger_reconsider(ledger); /* a lease may have been spared */
        ledger_leave(ledger, 0);
    }
    return error || next || !claim ? error : fail_memory();
}

static bool takes_in_more(const struct pass *pass)
{
    return pass->kind == PASS_WORKER || (pass->kind == PASS_THREAD && atomic_exchange(&pass->runner->requested, false));
}

static int run_rounds(struct pass *pass)
{
    struct runner *runner = pass->runner;
    int64_t renew_ns = clock_monotonic_ns() + WORKER_PASS_NS;
    bool wrote = false;
    bool claim = true;
    int error = 0;

    while (!(error = exchange(pass, claim)) && claim && pass->again) {
        if (pass->interrupted) {
            wpcron_fail(0, "a runner died or hung: %zu runs were interrupted", pass->interrupted);
            ledger_log(runner->ledger, WPCRON_LOG_WARNING);
        }
        wrote = true;
        pass->fixed = true;
        if (pass->leads)
            runner_resign(runner);
        pass->leads = false;
        if (pass->ended)
            batch_run(pass, pass->ended);
        if (pass->generation != runner->generation)
            return 0;
        history_maintain(runner->history, true);
        while (pass->ended && pass->ended->count > FLOOD && history_is_behind(runner->history))
            clock_sleep_ns(NS_PER_MS);

        int64_t now_ns = clock_monotonic_ns();
        claim = !pass_must_stop(pass, now_ns) && (pass->kind != PASS_WORKER || now_ns < renew_ns);
        pass->fixed = !claim || !takes_in_more(pass);
    }
    if (wrote && !error)
        history_maintain(runner->history, false);
    return error;
}

static void count_pass(struct runner *runner, int change)
{
    pthread_mutex_lock(&runner->mutex);
    runner->passes += change;
    if (runner->passes == 0 && runner->closing)
        runner_notify(runner);
    pthread_mutex_unlock(&runner->mutex);
}

int64_t runner_pass(struct runner *runner, const wpcron_limits *limits, enum pass_kind kind)
{
    struct pass pass = {
        .runner = runner,
        .ledger = runner->ledger,
        .outer = current,
        .limits = limits,
        .kind = kind,
        .generation = runner->generation,
        .deadline_ns = NEVER,
        .leads = kind == PASS_WORKER,
    };

    if (limits->time_ms)
        pass.deadline_ns = clock_monotonic_ns() + min_i64(limits->time_ms, INT32_MAX) * NS_PER_MS;
    count_pass(runner, 1);
    runner->unanswered = 0;
    if (schedules_in_code(runner->hooks, &pass.schedules) != 0) {
        fail_within(0, "series keep their stored intervals");
        ledger_log(runner->ledger, WPCRON_LOG_WARNING);
    }
    current = &pass;
    int error = pass_is_shutting_down(&pass) ? 0 : run_rounds(&pass);
    current = pass.outer;

    json_decref(pass.schedules);
    buffer_free(&pass.log);
    sorted_free(&pass.served);
    copy_free(&pass.copy);
    if (pass.leads)
        runner_resign(runner);
    if (pass.generation == runner->generation)
        count_pass(runner, -1);
    return error ? error : pass.ran;
}

struct tidying {
    struct runner *runner;
    bool recover;
};

static int64_t decide_tidying(struct state *state, struct changes *changes, void *request)
{
    const struct tidying *tidying = request;
    int error = tidying->recover ? recover(tidying->runner, state, changes) : 0;

    settle_orphans(tidying->runner, state, changes);
    return error;
}

int runner_tidy(struct runner *runner, bool recover)
{
    int error = (int)ledger_write(runner->ledger, decide_tidying, &(struct tidying){runner, recover});

    ledger_lock(runner->ledger);
    if (!error)
        batches_prune(runner);
    ledger_leave(runner->ledger, 0);
    return error;
}
