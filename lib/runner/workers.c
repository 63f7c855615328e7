/* Threads with a clock of their own. One, the leader, sleeps until something is due; it hands the lead on only
 * once it has claimed, so that work wakes as many workers as it can occupy and no more. */
#include "runner/pass.h"

#include <poll.h>
#include <stdlib.h>

enum {
    MOST_WORKERS = 1024
};

constexpr int64_t FUTILE_PASS_NS = 200 * NS_PER_US;

static thread_local const struct runner *employer; /* of this thread, if it is a worker */

void runner_resign(struct runner *runner)
{
    sem_post(&runner->lead);
}

/* False if the workers are stopping; each then passes the lead on, and so wakes the next. */
static bool take_lead(struct runner *runner)
{
    while (sem_wait(&runner->lead) != 0) {
    }
    return !runner->stopping;
}

static void wait_until_due(struct runner *runner)
{
    for (;;) {
        struct bell bell;
        int64_t timeout = ledger_timeout(runner->ledger, &bell);

        /* Asking has cleared the bell, which may have been rung for the stop. */
        if (timeout == 0 || runner->stopping)
            return;
        if (timeout < 0)
            runner_rest(runner, &runner->stopping);
        else /* Linux may lengthen a wait by a thousandth, so a long one ends early and a short one follows */
            poll((struct pollfd[]){{bell.descriptor, POLLIN, 0}, {bell.other, POLLIN, 0}}, 2,
                 (int)(timeout - (timeout >> 7)));
    }
}

static void *work(void *argument)
{
    struct runner *runner = argument;
    int futile = 0;

    employer = runner;
    while (take_lead(runner)) {
        wait_until_due(runner);
        int64_t ran = runner_pass_for(runner, "worker", 0, PASS_WORKER);
        futile = ran == 0 ? futile + 1 : 0;
        if (ran < 0)
            runner_rest(runner, &runner->stopping);
        else if (futile > 2)
            clock_sleep_ns(FUTILE_PASS_NS);
    }
    runner_resign(runner);
    pthread_mutex_lock(&runner->mutex);
    runner->live_workers--;
    runner_notify(runner);
    pthread_mutex_unlock(&runner->mutex);
    return NULL;
}

/* Under the mutex, which none of them needs any more. */
static void join_ended(struct runner *runner)
{
    while (runner->worker_count)
        pthread_join(runner->workers[--runner->worker_count], NULL);
    free(runner->workers);
    runner->workers = NULL;
}

int runner_start(struct runner *runner, int workers)
{
    if (workers < 1 || workers > MOST_WORKERS)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the number of workers must be from 1 to %d", MOST_WORKERS);
    if (runner->ledger->options.flags & WPCRON_NO_THREADS)
        return fail_argument("the handle has WPCRON_NO_THREADS");

    int error = ledger_descriptor(runner->ledger);
    if (error < 0)
        return error;
    pthread_mutex_lock(&runner->mutex);
    if (runner->live_workers || runner->closing) {
        pthread_mutex_unlock(&runner->mutex);
        return wpcron_fail(WPCRON_BUSY, "workers are already running");
    }
    join_ended(runner);
    sem_destroy(&runner->lead); /* a stop leaves it with a lead too many */
    sem_init(&runner->lead, 0, 1);
    runner->stopping = false;
    runner->workers = calloc((size_t)workers, sizeof *runner->workers);
    error = runner->workers ? 0 : fail_memory();
    while (!error && runner->worker_count < workers) {
        error = runner_start_thread(runner, &runner->workers[runner->worker_count], work);
        runner->live_workers = runner->worker_count += !error;
    }
    runner->stopping = error != 0;
    pthread_mutex_unlock(&runner->mutex);
    if (error)
        runner_stop(runner, -1);
    return error;
}

int runner_stop(struct runner *runner, int64_t timeout_ms)
{
    int64_t deadline_ns = timeout_ms < 0 ? NEVER : clock_monotonic_ns() + min_i64(timeout_ms, INT32_MAX) * NS_PER_MS;

    pthread_mutex_lock(&runner->mutex);
    runner->stopping = true;
    runner_resign(runner); /* the others need not wait for a leader that the store holds up */
    runner_notify(runner);
    if (runner->live_workers)
        os_bell_ring(&runner->ledger->bell);
    if (employer == runner)
        deadline_ns = 0; /* a worker cannot wait for itself */
    while (runner->live_workers && runner->stopping && runner_wait(runner, deadline_ns)) {
    }

    int busy = runner->live_workers;
    if (!busy)
        join_ended(runner);
    pthread_mutex_unlock(&runner->mutex);
    return busy ? wpcron_fail(WPCRON_BUSY, "%d workers are still running an action", busy) : 0;
}
