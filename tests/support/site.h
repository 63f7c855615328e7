/* A case's surroundings: a new store, a clock and a handle, made for it and cleared away after it. */
#ifndef SUPPORT_SITE_H
#define SUPPORT_SITE_H

#include "backend.h"
#include "faulty_store.h"
#include "system.h"

#include <wpcron/queue.h>

#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define YEAR (365 * DAY)
/* Where the clock starts: Monday 2030-01-07, 00:00 UTC. */
#define T INT64_C(1893974400)

/* A site lies in shared memory, so children, and the callbacks that run in them, see the same clock and counts. */
struct site {
    const struct backend *backend;
    char *directory;
    wpcron_store store;
    struct faulty_store faulty; /* around `store` */
    wpcron *cron;               /* open from the start, with default options */
    wpcron *handles[32];
    _Atomic int64_t now;

    _Atomic int runs;      /* calls of the actions in actions.h */
    _Atomic int inside;    /* how many are in held() */
    _Atomic int most;      /* and the most that ever were */
    _Atomic bool released; /* ends held() */
    _Atomic int logged;    /* calls of the log callback */
    _Atomic int counts[4096];
    pthread_t threads[32];
    size_t thread_count;
};

struct site_case {
    const char *name;
    void (*run)(struct site *site);
    unsigned needs; /* traits of backend.h */
};

// clang-format off
#define CASE(function, needs) {#function, function, needs}
// clang-format on

/* For main(): runs each case on every store that has what it needs. A pattern in WPCRON_ONLY, such as "file:*",
 * chooses among them. */
#define run_on_every_store(cases) run_cases((cases), COUNT_OF(cases))
int run_cases(const struct site_case *cases, size_t count);

/* Opens another handle. Unless the options say otherwise, it has the site's store, clock and log; its leases then
 * run by that clock, even where the store has one of its own. */
wpcron *open_handle(struct site *site, wpcron_options options);
/* The same, by the system's clock and the store's. */
wpcron *open_real_time(struct site *site, wpcron_options options);
/* Leaves the closing of a handle to the caller. */
wpcron *take_handle(struct site *site, wpcron *cron);
void close_handle(struct site *site, wpcron *cron);
/* Closes `site->cron`, and gives the handle that replaces it. */
wpcron *reopen(struct site *site, wpcron_options options);
/* The same, on `site->faulty`. */
wpcron *reopen_faulty(struct site *site, wpcron_options options);

/* Runs `work` on a new thread, which join_threads() or the end of the case waits for. */
void start_thread(struct site *site, void *(*work)(void *), void *data);
void join_threads(struct site *site);

#endif
