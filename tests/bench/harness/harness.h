/* What the benchmarks share. Each .c file in tests/bench is a program: a table of rows, given to bench_main().
 *
 * A row measures one kind of work at one size, checks that the work was really done, and prints Markdown table
 * lines. It runs in a process of its own, so no row inherits another's heap. Nothing here returns an error:
 * a failed step ends the row with a message, and the program's exit status is then 1. Times are in seconds. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stdio.h>
#include <sys/types.h>
#include <wpcron.h>

#define BENCH_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define BENCH_SIZES {20, 10000, 1000000}

/* Rows (rows.c) */

struct bench_row {
    const char *name; /* what selects it on the command line */
    void (*run)(int64_t size);
    int64_t sizes[4]; /* its usual sizes; with none it runs once, at size 0 */
};

struct bench_settings {
    int rounds;        /* -r: timed rounds a side; default 5 */
    bool ours_only;    /* -o: leave the peers out, for a profile */
    const char *match; /* -m: the words by which a row narrows itself further, or NULL */
};

extern struct bench_settings bench_settings;

/* PROGRAM [-l] [-o] [-r ROUNDS] [-s SIZE]... [-m WORDS] [ROW]...; returns the exit status. */
int bench_main(int argc, char **argv, const struct bench_row *rows, size_t count);

/* Whether -m leaves in a part of this name: it must hold each of the words. */
bool bench_is_wanted(const char *part);

/* Checks (checks.c) */

[[noreturn]] void bench_fail(const char *format, ...) WPCRON_PRINTF(1, 2);
/* Passes on a library call's result, unless it is an error. */
#define BENCH_OK(call) bench_ok((call), #call)
#define BENCH_EQUAL(actual, expected) bench_equal((int64_t)(actual), (int64_t)(expected), #actual)
#define BENCH_TRUE(condition) ((condition) ? (void)0 : bench_fail("%s:%d: not so: %s", __FILE__, __LINE__, #condition))
int64_t bench_ok(int64_t result, const char *call);
void bench_equal(int64_t actual, int64_t expected, const char *what);
/* Zeroed. */
void *bench_allocate(size_t count, size_t size);

/* Scratch space (scratch.c) */

struct bench_path {
    char text[512];
};

/* A path that does not exist yet, under $WPCRON_BENCH_DIR (default /var/tmp; a file system in memory is
 * refused). Whatever is made there is removed when the row ends. */
struct bench_path bench_new_path(void);
const char *bench_scratch_parent(void);
/* A file within a directory. */
struct bench_path bench_join_path(const char *directory, const char *name);
/* Removes a file or a whole directory now. */
void bench_remove(const char *path);
/* bench_main() calls these around each row. */
void bench_begin_scratch(void);
void bench_end_scratch(void);

/* Measuring (measure.c) */

double bench_now(void);      /* monotonic, and the same in every process */
double bench_cpu_time(void); /* of this process, all its threads together */
void bench_sleep(double seconds);

/* Starts as {0}. */
struct bench_samples {
    double *values;
    size_t count;
    size_t capacity;
};

void bench_add(struct bench_samples *samples, double value);
/* By nearest rank: 50 is the median and 100 the worst. Sorts the samples. */
double bench_percentile(struct bench_samples *samples, double percent);
void bench_free_samples(struct bench_samples *samples);

struct bench_side {
    const char *name;            /* a peer's, for the table */
    double (*round)(void *data); /* does a round of work, and returns the time that one operation took */
    void *data;
};

/* One round of each side to warm up, then the timed rounds, interleaved and taking turns to go first, so that
 * drift and noise fall on all alike. Gives each side's median. The first is ours; with -o the others give 0.
 * Rounds that last seconds need no warming up, and half as many of them are run. */
void bench_interleave(const struct bench_side *sides, size_t count, double *medians);

#define BENCH_STAGES 8

/* The costs of a round that has several stages. */
struct bench_costs {
    double of[BENCH_STAGES];
};

struct bench_staged_side {
    struct bench_costs (*round)(void *data);
    void *data;
};

void bench_interleave_stages(const struct bench_staged_side *sides, size_t count, struct bench_costs *medians);

/* Processes (process.c) */

/* Zeroed memory that children share; it lasts as long as the row. */
void *bench_share(size_t size);
/* Calls `work` in a child, which ends with its parent at the latest. */
pid_t bench_fork(void (*work)(void *data), void *data);
/* Waits for the child, which must have succeeded. */
void bench_join(pid_t child);
/* Waits for the child; false, with a message, if it failed. */
bool bench_wait(pid_t child);
/* The same kind of child, running a program found on PATH. `output` gets its standard output, for fclose(). */
pid_t bench_spawn(const char *const *arguments, FILE **output);
/* A file of the build folder, which $WPCRON_BUILD names (default "build"). */
struct bench_path bench_built(const char *name);
/* A round in a child, whose heap starts as small as the caller's and leaves no trace in it. */
struct bench_costs bench_in_child(struct bench_costs (*round)(void *data), void *data);
double bench_resident_bytes(void);
double bench_peak_bytes(void); /* since the process began */

/* Reporting (report.c) */

enum bench_unit {
    BENCH_SECONDS,
    BENCH_BYTES,
    BENCH_SHARE /* 1 prints as 100% */
};

/* Costs, so less is better. The ratio is the peer's over ours: above 1, we are faster. */
struct bench_result {
    const char *work;
    int64_t size; /* 0: none applies */
    enum bench_unit unit;
    double ours;
    const char *peer_name; /* or NULL */
    double peer;
    double ratio_goal; /* the least ratio that meets the goal, or 0 */
    double limit;      /* or the greatest cost that does, or 0 */
};

struct bench_text {
    char text[128];
};

void bench_print_heading(void);
void bench_report(const struct bench_result *result);
/* Interleaves two sides and reports them. */
void bench_compare(const char *work, int64_t size, struct bench_side ours, struct bench_side peer, double ratio_goal);
struct bench_text bench_format(const char *format, ...) WPCRON_PRINTF(1, 2);
struct bench_text bench_format_cost(double cost, enum bench_unit unit); /* "1.25 us" */
struct bench_text bench_format_count(int64_t count);                    /* "10,000" */

/* Schedules (schedule.c) */

/* An event with the storage for its names. */
struct bench_event {
    wpcron_event event;
    char hook[32];
    char group[32];
};

/* Makes event number `index` of a schedule, due no earlier than `start` and within BENCH_SPREAD of it. The
 * same index gives the same hook and args, and no other index does. The args are new. */
typedef void bench_shape(struct bench_event *made, int64_t index, int64_t start);

enum {
    BENCH_HOOKS = 20,
    BENCH_SPREAD = 86400
};

/* Single events on "hook_0" to "hook_19", with the args [index], a hundred to the second. */
bench_shape bench_plain;
/* The same, as hourly series of the wp_schedule_* kind. */
bench_shape bench_hourly;
/* The plain shape, at random times. */
bench_shape bench_scattered;

int64_t bench_future(void); /* a start from which nothing comes due during a benchmark */
int64_t bench_past(void);   /* a start from which everything is due */
/* Well mixed, and the same in every run. */
uint64_t bench_scramble(uint64_t value);

/* The file store, with every default. */
wpcron *bench_open(const char *path);
void bench_close(wpcron *cron);
/* Enqueues events 0 to `count` - 1. */
void bench_fill(wpcron *cron, bench_shape *shape, int64_t count, int64_t start);
/* The same in one commit, for a store that rewrites everything on each. */
void bench_fill_at_once(wpcron *cron, bench_shape *shape, int64_t count, int64_t start);
/* A new file store of plain future events, made by a child. */
struct bench_path bench_filled_store(int64_t count);
/* An action or a visitor that only counts, in the int64_t at `data`; for one thread at a time. */
wpcron_action bench_count_event;
/* The same for finished runs. */
int bench_count_run(wpcron *cron, const wpcron_run *run, void *data);
/* Adds an action, or bench_count_event(), to each of the plain shape's hooks. */
void bench_add_actions(wpcron *cron, wpcron_action *action, void *data);
void bench_add_counters(wpcron *cron, int64_t *count);

/* Rounds that several programs run (rounds.c) */

#define BENCH_TICKS 5000000 /* in a round */

/* wpcron_tick() on the handle at `data`, on which nothing may be due. */
double bench_idle_ticks(void *data);
/* The least that a tick can do: time() and one load. */
double bench_tick_floor(void *data);
/* Open, add a callback, tick and close, on the file store whose path is at `data`. */
double bench_visits(void *data);

enum {
    BENCH_LOAD_TIME,
    BENCH_LOAD_BYTES, /* resident afterwards */
    BENCH_LOAD_PEAK
};

/* Has a runner, with its history off, run one more event in a file store. */
void bench_run_unrecorded(const char *path);
/* Open and a first query in a new process, on the file store of plain events whose path is at `data`. */
struct bench_costs bench_load(void *data);

#endif
