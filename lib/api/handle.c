/* Opening, closing and forking. */
#include "api/handle.h"

#include <errno.h>
#include <stdlib.h>

enum {
    KNOWN_FLAGS = WPCRON_MUST_EXIST | WPCRON_NO_THREADS | WPCRON_NO_HISTORY | WPCRON_RELAXED
};

/* Every handle is locked around a fork, so that the child's copy is whole. */
static pthread_mutex_t handles_mutex = PTHREAD_MUTEX_INITIALIZER;
static wpcron *handles;

static void before_fork(void)
{
    pthread_mutex_lock(&handles_mutex);
    for (wpcron *cron = handles; cron; cron = cron->next) {
        pthread_mutex_lock(&cron->ledger.mutex);
        pthread_mutex_lock(&cron->hooks.mutex);
        pthread_mutex_lock(&cron->runner.mutex);
    }
}

static void after_fork(void)
{
    for (wpcron *cron = handles; cron; cron = cron->next) {
        pthread_mutex_unlock(&cron->runner.mutex);
        pthread_mutex_unlock(&cron->hooks.mutex);
        pthread_mutex_unlock(&cron->ledger.mutex);
    }
    pthread_mutex_unlock(&handles_mutex);
}

static void after_fork_in_child(void)
{
    for (wpcron *cron = handles; cron; cron = cron->next) {
        ledger_forked(&cron->ledger);
        hooks_forked(&cron->hooks);
        runner_forked(&cron->runner);
    }
    after_fork();
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

static void enlist(wpcron *cron)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&handles_mutex);
    cron->next = handles;
    cron->link = &handles;
    if (handles)
        handles->link = &cron->next;
    handles = cron;
    pthread_mutex_unlock(&handles_mutex);
}

static void unlist(wpcron *cron)
{
    pthread_mutex_lock(&handles_mutex);
    *cron->link = cron->next;
    if (cron->next)
        cron->next->link = cron->link;
    pthread_mutex_unlock(&handles_mutex);
}

static void notify(void *context, struct text lines)
{
    wpcron *cron = context;
    struct frame frame;

    hooks_enter(&cron->hooks, &frame);
    view_each(lines, cron, &cron->ledger.options);
    hooks_leave(&cron->hooks, &frame);
}

static const char *fault_in(const wpcron_options *options)
{
    unsigned store_flags = options->store ? options->store->flags : 0;

    if (!options->path == !options->store)
        return "the options need either a path or a store, such as wpcron_memory_store()'s";
    if (options->flags & ~(unsigned)KNOWN_FLAGS || options->spawn > WPCRON_SPAWN_DISABLED)
        return "the options have an unknown flag or spawn mode";
    if ((options->spawn == WPCRON_SPAWN_CALLBACK) != (options->spawner != NULL))
        return "WPCRON_SPAWN_CALLBACK and a spawner go together";
    if (options->spawn == WPCRON_SPAWN_THREAD && options->flags & WPCRON_NO_THREADS)
        return "WPCRON_SPAWN_THREAD contradicts WPCRON_NO_THREADS";
    if (options->spawn == WPCRON_SPAWN_PROCESS && store_flags & (WPCRON_STORE_EXCLUSIVE | WPCRON_STORE_IN_MEMORY))
        return "WPCRON_SPAWN_PROCESS needs a store that processes share";
    return NULL;
}

/* Fills in a time or a limit; false if it is negative. */
static bool complete_number(int64_t *number, int32_t usual)
{
    *number = *number ? min_i64(*number, INT32_MAX) : usual;
    return *number >= 0;
}

static int complete(wpcron_options *options)
{
    const wpcron_store *store = options->store;
    bool roomy = !store || (store->append && !(store->flags & WPCRON_STORE_IN_MEMORY));

    if (options->spawner && options->spawn == WPCRON_SPAWN_INLINE)
        options->spawn = WPCRON_SPAWN_CALLBACK;
    if (!options->name)
        options->name = "cron";
    if (!options->history_size)
        options->history_size = (roomy ? 256 : 16) << 20;

    bool valid = complete_number(&options->lease_ms, 0) && complete_number(&options->poll_ms, 1000) &&
                 complete_number(&options->busy_ms, 10000) && complete_number(&options->max_args, 64 << 10) &&
                 complete_number(&options->max_events, 10000000) && complete_number(&options->history_days, 31) &&
                 complete_number(&options->failure_days, 93) && options->history_size > 0;
    const char *fault = valid ? fault_in(options) : "in the options, a time or a limit is negative";
    return fault ? fail_argument(fault) : 0;
}

static void assemble(wpcron *cron)
{
    if (cron->ledger.options.observer)
        cron->ledger.notify = notify;
    cron->ledger.context = cron;
    cron->history.ledger = &cron->ledger;
    cron->runner.cron = cron;
    cron->runner.ledger = &cron->ledger;
    cron->runner.hooks = &cron->hooks;
    cron->runner.history = &cron->history;
    hooks_init(&cron->hooks, cron->ledger.state.seed);
    runner_init(&cron->runner);
    enlist(cron);
}

int wpcron_open(wpcron **cron, const wpcron_options *options)
{
    if (!cron)
        return fail_null("the place for the handle");
    *cron = NULL;
    if (!options)
        return fail_null("the options");

    wpcron_options completed = *options;
    int error = complete(&completed);
    if (error)
        return error;
    wpcron *opened = calloc(1, sizeof *opened);
    if (!opened)
        return fail_memory();
    if (options->path) {
        error = wpcron_file_store(&opened->own_store, options->path, options->mode);
        completed.store = &opened->own_store;
    }
    if (!error)
        error = ledger_open(&opened->ledger, &completed);
    if (error) {
        wpcron_free_store(&opened->own_store);
        free(opened);
        return error;
    }

    assemble(opened);
    *cron = opened;
    /* Whatever an exclusive store shows as running was interrupted. After a failure, the first pass sees to it. */
    if (opened->ledger.exclusive && check_clock(opened) == 0)
        runner_tidy(&opened->runner, true);
    return 0;
}

int wpcron_close(wpcron *cron)
{
    if (!cron)
        return 0;
    if (hooks_inside(&cron->hooks) || wpcron_doing_cron(cron) || cron->runner.ticking == &errno)
        return fail_argument("a handle cannot be closed inside its callbacks");

    char cause[ERROR_SIZE];
    int error = runner_close(&cron->runner);
    error_copy(cause);
    ledger_finish(&cron->ledger);
    unlist(cron);
    ledger_close(&cron->ledger);
    hooks_free(&cron->hooks);
    pthread_mutex_destroy(&cron->runner.mutex);
    wpcron_free_store(&cron->own_store);
    free(cron);
    return error ? wpcron_fail(error, "%s", cause) : 0;
}

int64_t wpcron_now(wpcron *cron)
{
    return cron ? ledger_now(&cron->ledger) : fail_no_handle();
}
