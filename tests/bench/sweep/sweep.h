/* The sweep: every public call, command and endpoint, on every store, on schedules of several sizes and shapes. */
#ifndef BENCH_SWEEP_H
#define BENCH_SWEEP_H

#include "../harness/harness.h"

#include <wpcron/queue.h>
#include <wpcron/store.h>

/* Stores and shapes (sites.c) */

enum store_kind {
    STORE_MEMORY,
    STORE_FILE,
    STORE_OPTION,
    STORE_SQLITE,
    STORE_POSTGRES,
    STORE_KINDS
};

extern const char *const store_names[STORE_KINDS];
bool store_is_available(enum store_kind kind);

struct shape {
    const char *name;
    bench_shape *make;
    bool overdue;
};

#define SHAPES 8
/* The plain shape comes first, and the overdue backlog last. */
extern const struct shape shapes[SHAPES];

/* A filled store, and a handle on it. */
struct site {
    enum store_kind kind;
    const struct shape *shape;
    int64_t size;
    int64_t start;
    struct bench_path path;
    struct bench_text name;
    wpcron_store store;
    wpcron *cron;
    double fill_time;
};

/* The site must stay where it is until it is closed. PostgreSQL is the server whose connection string is in
 * $WPCRON_BENCH_POSTGRES, or else one of the site's own. */
void site_open(struct site *site, enum store_kind kind, const struct shape *shape, int64_t size,
               wpcron_spawn_mode spawn);
void site_close(struct site *site);
/* One more handle. */
wpcron *site_handle(const struct site *site, wpcron_spawn_mode spawn);
/* How often this process has folded a journal. */
int64_t site_folds(void);

/* Calls (trial.c, reading.c, writing.c, running.c, admin.c) */

/* What one timed call works on. */
struct trial {
    const struct call *call;
    struct site *site;
    wpcron *cron;
    wpcron *other;            /* a second handle, closed afterwards */
    struct bench_event found; /* one of the schedule's events, at random */
    struct bench_event fresh; /* a future event of the same shape that is not in it */
    int64_t id;               /* of `fresh` or of a live job, once added */
    int64_t count;
};

/* What a call is expected to cost. */
enum {
    CALL_WRITES = 1, /* a commit, which on the two-callback store saves every event */
    CALL_SCANS = 2   /* a look at every event */
};

struct call {
    const char *name;
    unsigned flags;
    void (*prepare)(struct trial *trial); /* untimed, as is `undo`; either may be NULL */
    void (*run)(struct trial *trial);
    void (*undo)(struct trial *trial);
};

/* Of the schedule named "stored". */
void save_schedule(struct trial *trial);
void delete_schedule(struct trial *trial);

/* Each ends in an entry without a name. */
extern const struct call reading_calls[];
extern const struct call writing_calls[];
extern const struct call running_calls[];
extern const struct call admin_calls[];

/* The median of as many trials as fit in a short time. The schedule must be its old size afterwards. */
double time_call(struct site *site, const struct call *call);

/* Results (results.c) */

/* Before any row runs, since rows are other processes. */
void results_begin(void);
/* Times every call there, unless that has been done. False if a call failed. */
bool results_measure(enum store_kind kind, const struct shape *shape, int64_t size);
/* A table of calls by stores for each size and shape, and then the worst gaps. */
void results_print(void);

/* The worst latencies while something long happens (stalls.c) */

void measure_stalls(enum store_kind kind, int64_t size);

#endif
