#include "runner/pass.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

static void init_waiting(struct runner *runner)
{
    clock_init_condition(&runner->changed);
    sem_init(&runner->lead, 0, 1);
    sem_init(&runner->request, 0, 0);
}

void runner_init(struct runner *runner)
{
    pthread_mutex_init(&runner->mutex, NULL);
    init_waiting(runner);
}

int runner_start_thread(struct runner *runner, pthread_t *thread, void *(*body)(void *))
{
    static const unsigned char faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL,
                                           0}; /* which a host's crash handler must still get */
    sigset_t blocked;
    sigset_t before;

    sigfillset(&blocked);
    for (const unsigned char *fault = faults; *fault; fault++)
        sigdelset(&blocked, *fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(thread, NULL, body, runner);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return error ? fail_errno(WPCRON_SYSTEM_FAILED, "cannot start a thread") : 0;
}

bool runner_wait(struct runner *runner, int64_t deadline_ns)
{
    return clock_wait(&runner->changed, &runner->mutex, deadline_ns);
}

OUT_OF_LINE void runner_notify(struct runner *runner)
{
    pthread_cond_broadcast(&runner->changed);
}

#define AFTER_FAILURE_NS NS_PER_SECOND

void runner_rest(struct runner *runner, const atomic_bool *end)
{
    int64_t deadline_ns = clock_monotonic_ns() + min_i64(AFTER_FAILURE_NS, runner->ledger->options.poll_ms * NS_PER_MS);

    pthread_mutex_lock(&runner->mutex);
    while (!*end && runner_wait(runner, deadline_ns)) {
    }
    pthread_mutex_unlock(&runner->mutex);
}

static void free_batches(struct runner *runner)
{
    while (runner->batches)
        batch_free(runner, runner->batches);
}

OUT_OF_LINE int runner_close(struct runner *runner)
{
    runner->closing = true;
    runner_stop(runner, -1);
    pthread_mutex_lock(&runner->mutex);
    while (runner->passes)
        runner_wait(runner, NEVER);
    pthread_mutex_unlock(&runner->mutex);
    while (runner->ticking) /* a tick outlasts its pass */
        clock_sleep_ns(NS_PER_MS);
    if (runner->has_spawn_thread) {
        sem_post(&runner->request);
        pthread_join(runner->spawn_thread, NULL);
    }
    keeper_end(runner);
    hooks_await(runner->hooks, 0);

    int error = runner->batches ? runner_tidy(runner, false) : 0;
    free_batches(runner);
    sem_destroy(&runner->request);
    sem_destroy(&runner->lead);
    pthread_cond_destroy(&runner->changed);
    return error;
}

OUT_OF_LINE void runner_forked(struct runner *runner)
{
    runner->generation++;
    free_batches(runner);
    free(runner->workers);
    runner->workers = NULL;
    runner->pid = runner->spawned = 0;
    runner->passes = runner->worker_count = 0;
    runner->live_workers = 0;
    runner->unanswered = 0;
    runner->ticking = NULL;
    runner->has_spawn_thread = false;
    runner->requested = false;
    runner->stopping = false;
    runner->history->rounds = 0;
    runner->keeper_state = KEEPER_NONE;
    init_waiting(runner);
}
