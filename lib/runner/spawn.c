/* Where the pass of a tick runs, and how often one is begun. */
#include "runner/pass.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    INLINE_MS = 50,
    FAILURES_A_SECOND = 3,
    ENOUGH_RUNNERS = 4, /* no more are spawned while so many are at work */
    LONGEST_DOUBLING = 6
};

int64_t runner_pass_for(struct runner *runner, const char *trigger, int time_ms, enum pass_kind kind)
{
    return runner_pass(runner, &(wpcron_limits){.time_ms = time_ms, .trigger = trigger}, kind);
}

static void *serve_ticks(void *argument)
{
    struct runner *runner = argument;
    struct outlook outlook;

    while (!runner->closing) {
        if (sem_wait(&runner->request) != 0 || !atomic_exchange(&runner->requested, false))
            continue;

        int64_t result = ledger_glance(runner->ledger, ledger_now(runner->ledger), true, &outlook);
        if (result == GLANCE_DUE)
            result = runner_pass_for(runner, "thread", 0, PASS_THREAD);
        if (result < 0)
            runner_rest(runner, &runner->closing);
    }
    return NULL;
}

/* 1 if this call woke the thread. */
OUT_OF_LINE static int spawn_thread(struct runner *runner)
{
    int error = 0;

    if (!runner->has_spawn_thread) {
        pthread_mutex_lock(&runner->mutex);
        if (!runner->has_spawn_thread && !runner->closing) {
            error = runner_start_thread(runner, &runner->spawn_thread, serve_ticks);
            runner->has_spawn_thread = !error;
        }
        pthread_mutex_unlock(&runner->mutex);
    }
    if (error || atomic_exchange(&runner->requested, true))
        return error;
    sem_post(&runner->request);
    return 1;
}

/* A web server waits for the end of a CGI program's output, and a client for its connection to close. Neither
 * must wait for the pass, nor a restarted server for its port. */
static void detach(void)
{
    int nothing = openat(AT_FDCWD, "/dev/null", O_RDWR);
    DIR *descriptors = opendir("/dev/fd"); /* these two last as long as the child, which ends with its pass */

    setsid();
    if (nothing < 0) /* closing them instead would let a file of the store become the standard output */
        return;
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        dup2(nothing, descriptor);
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): the child has one thread */
    for (const struct dirent *entry = NULL; descriptors && (entry = readdir(descriptors));) {
        int descriptor = text_read_number(&(const char *){entry->d_name}, 0, INT32_MAX / 16);
        if (os_is_connection(descriptor))
            dup2(nothing, descriptor);
    }
}

/* The runner is a grandchild, which the host need not reap. */
OUT_OF_LINE static int spawn_process(struct runner *runner)
{
    int status = 0;

    fflush(NULL); /* or both processes would write what is buffered */
    pid_t child = fork();
    if (child < 0)
        return fail_errno(WPCRON_SYSTEM_FAILED, "cannot fork a runner");
    if (child == 0) {
        detach();
        pid_t grandchild = fork();
        if (grandchild == 0) {
            runner_pass_for(runner, "process", 0, PASS_PLAIN);
            fflush(NULL);
        }
        _exit(grandchild < 0);
    }
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return status ? wpcron_fail(WPCRON_SYSTEM_FAILED, "cannot fork a runner") : 0;
}

/* Nothing tells when a runner elsewhere has started but its claim, so until one shows, the waits double. */
static bool may_spawn(struct runner *runner, const struct outlook *outlook, int64_t now)
{
    if (outlook->claims != runner->claims_at_spawn)
        runner->unanswered = 0;

    int unanswered = runner->unanswered;
    if (unanswered && now >= runner->spawned &&
        now < runner->spawned + (1 << min_i64(unanswered - 1, LONGEST_DOUBLING)))
        return false;
    return outlook->lease_due <= now || now < outlook->from ||
           (outlook->leases < ENOUGH_RUNNERS && (!outlook->leases || now != outlook->last_pass));
}

static int spawn_elsewhere(struct runner *runner, wpcron_spawn_mode mode, const struct outlook *outlook, int64_t now)
{
    const wpcron_options *options = &runner->ledger->options;

    if (!may_spawn(runner, outlook, now))
        return 0;
    runner->spawned = now;
    runner->claims_at_spawn = outlook->claims;
    runner->unanswered++;

    error_clear();
    int error =
        mode == WPCRON_SPAWN_PROCESS ? spawn_process(runner) : options->spawner(runner->cron, options->spawner_data);
    if (!error)
        return 1;
    fail_within(0, "no pass was spawned");
    ledger_log(runner->ledger, WPCRON_LOG_ERROR);
    return WPCRON_SYSTEM_FAILED;
}

static int tick_here(struct runner *runner, wpcron_spawn_mode mode, int64_t now)
{
    struct outlook outlook;

    if (runner->failures >= FAILURES_A_SECOND && runner->failed == now)
        return 0;

    int64_t result = ledger_glance(runner->ledger, now, true, &outlook);
    if (result == GLANCE_DUE && mode != WPCRON_SPAWN_INLINE) {
        result = spawn_elsewhere(runner, mode, &outlook, now);
    } else if (result == GLANCE_DUE) {
        result = runner_pass_for(runner, "tick", INLINE_MS, PASS_PLAIN);
        result = result < 0 ? result : 1;
    }
    runner->failures = result < 0 ? runner->failures + (runner->failures < FAILURES_A_SECOND) : 0;
    runner->failed = now;
    return (int)result;
}

OUT_OF_LINE int runner_tick(struct runner *runner, wpcron_spawn_mode mode)
{
    struct outlook outlook;

    if (runner->live_workers || runner->closing || runner->requested || runner->ticking || pass_current(runner))
        return 0;

    int64_t now = ledger_now(runner->ledger);
    int result = ledger_check_clock(runner->ledger, now);
    if (result)
        return result;
    if (mode == WPCRON_SPAWN_THREAD) {
        int glance = ledger_glance(runner->ledger, now, false, &outlook);
        result = glance == GLANCE_IDLE ? 0 : spawn_thread(runner);
        return result > 0 && glance != GLANCE_DUE ? 0 : result;
    }
    if (!atomic_compare_exchange_strong(&runner->ticking, &(int *){NULL}, &errno))
        return 0;
    result = tick_here(runner, mode, now);
    runner->ticking = NULL;
    return result;
}
