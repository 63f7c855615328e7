/* Rounds that several programs run. */
#include "harness.h"

#include <malloc.h>
#include <stdatomic.h>
#include <time.h>
#include <wpcron/queue.h>

enum {
    VISITS = 200
};

double bench_idle_ticks(void *data)
{
    int passes = 0;
    double start = bench_cpu_time();

    for (int i = 0; i < BENCH_TICKS; i++)
        passes |= wpcron_tick(data);
    double elapsed = bench_cpu_time() - start;
    BENCH_EQUAL(passes, 0);
    return elapsed / BENCH_TICKS;
}

double bench_tick_floor(void *)
{
    static _Atomic int64_t next_due;
    int passes = 0;

    atomic_store(&next_due, bench_future());
    double start = bench_cpu_time();
    for (int i = 0; i < BENCH_TICKS; i++)
        passes |= time(NULL) >= atomic_load(&next_due);
    double elapsed = bench_cpu_time() - start;
    BENCH_EQUAL(passes, 0);
    return elapsed / BENCH_TICKS;
}

double bench_visits(void *data)
{
    int64_t runs = 0;
    int visits = 0;
    double start = bench_now();

    /* Cut short where a visit turns out to read the whole schedule. */
    for (; visits < VISITS && bench_now() - start < 1; visits++) {
        wpcron *cron = bench_open(data);

        BENCH_OK(wpcron_add_action(cron, "hook_0", bench_count_event, &runs, 10));
        BENCH_EQUAL(wpcron_tick(cron), 0);
        bench_close(cron);
    }
    return (bench_now() - start) / visits;
}

static wpcron *open_and_query(const char *path)
{
    struct bench_event first;
    wpcron *cron = bench_open(path);

    bench_plain(&first, 0, 0);
    BENCH_TRUE(BENCH_OK(wpcron_next_scheduled(cron, first.hook, first.event.args)) > 0);
    json_decref(first.event.args);
    return cron;
}

void bench_run_unrecorded(const char *path)
{
    wpcron *cron = NULL;
    int64_t runs = 0;

    BENCH_OK(wpcron_open(&cron, &(wpcron_options){.path = path, .flags = WPCRON_NO_HISTORY}));
    bench_add_counters(cron, &runs);
    bench_fill(cron, bench_plain, 1, bench_past());
    BENCH_EQUAL(wpcron_run_due(cron, NULL), 1);
    bench_close(cron);
    malloc_trim(0); /* or what it has freed would be lent to the next measurement */
}

static struct bench_costs load(void *data)
{
    struct bench_costs costs = {{0}};
    struct bench_path small = bench_filled_store(1);

    /* Pages in the code of the library and of jansson, which is no cost of the schedule's. */
    bench_run_unrecorded(small.text);
    bench_close(open_and_query(small.text));
    double before = bench_resident_bytes();
    double start = bench_now();
    wpcron *cron = open_and_query(data);
    costs.of[BENCH_LOAD_TIME] = bench_now() - start;
    costs.of[BENCH_LOAD_BYTES] = bench_resident_bytes() - before;
    costs.of[BENCH_LOAD_PEAK] = bench_peak_bytes() - before;
    bench_close(cron);
    return costs;
}

struct bench_costs bench_load(void *data)
{
    return bench_in_child(load, data);
}
