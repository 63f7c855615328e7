/* Passes, and the threads and processes that make them. Locks are taken in the order ledger, hooks, runner. */
#ifndef RUNNER_RUNNER_H
#define RUNNER_RUNNER_H

#include "history/history.h"
#include "hooks/hooks.h"

#include <semaphore.h>

struct runner {
    pthread_mutex_t mutex;
    wpcron *cron;
    struct ledger *ledger;
    struct hooks *hooks;
    struct history *history;
    unsigned generation; /* a forked child's differs, so that it drops the pass that it was forked in */
    atomic_bool closing;
    atomic_bool has_spawn_thread;
    atomic_bool requested; /* of that thread */
    atomic_bool stopping;  /* the workers */

    /* Changed under the mutex. */
    pthread_t *workers;
    int worker_count;
    atomic_int live_workers;
    int passes;
    enum {
        KEEPER_NONE,
        KEEPER_PARKED,
        KEEPER_WATCHING,
        KEEPER_ENDING
    } keeper_state;

    /* Under the ledger's lock. */
    struct batch *batches;
    int64_t pid; /* 0 until the first claim */
    int64_t machine;
    int64_t leases;
    int64_t last_pass;
    char name[96];

    /* For whoever holds `ticking`: the bounds on spawning. */
    _Atomic(int *) ticking; /* that thread, by the address of its errno */
    int64_t spawned;
    int32_t claims_at_spawn;
    int64_t failed;
    int failures;
    atomic_int unanswered;

    pthread_t keeper;
    pthread_t spawn_thread;
    pthread_cond_t changed; /* `passes` or `live_workers` has fallen, the keeper is needed, or a pause is to end */
    sem_t lead;             /* one worker watches the clock and the store, and the others wait for their turn at it */
    sem_t request;
};

/* runner.c */

void runner_init(struct runner *runner);
/* Ends every pass and thread; the result is that of storing what was left over. */
int runner_close(struct runner *runner);
/* In a child, with the mutexes that were taken for the fork. */
void runner_forked(struct runner *runner);
/* Under the mutex: waits for runner_notify(); false once the deadline has passed. */
bool runner_wait(struct runner *runner, int64_t deadline_ns);
void runner_notify(struct runner *runner);
/* A pause after a failure, until `end` is set at the latest. */
void runner_rest(struct runner *runner, const atomic_bool *end);
/* With every signal blocked in the new thread. */
int runner_start_thread(struct runner *runner, pthread_t *thread, void *(*body)(void *));

/* pass.c */

enum pass_kind {
    PASS_PLAIN,
    PASS_THREAD, /* takes in what has become due whenever a tick asks again */
    PASS_WORKER  /* does so after every batch, and gives up the lead once it has claimed */
};

/* How many ran. */
int64_t runner_pass(struct runner *runner, const wpcron_limits *limits, enum pass_kind kind);
/* Stores the outcomes that a failure left in memory, and takes over the leases that have run out. */
int runner_tidy(struct runner *runner, bool recover);

/* spawn.c */

/* A runner_pass() that is limited, if at all, only in time. */
int64_t runner_pass_for(struct runner *runner, const char *trigger, int time_ms, enum pass_kind kind);
/* For a tick that is not quiet. */
int runner_tick(struct runner *runner, wpcron_spawn_mode mode);

/* workers.c */

int runner_start(struct runner *runner, int workers);
int runner_stop(struct runner *runner, int64_t timeout_ms);
void runner_resign(struct runner *runner);

#endif
