/* A store with many finished runs, beside one with none. */
#include "harness/harness.h"

#include <wpcron/queue.h>

enum {
    PAGE = 50,
    FEW_PENDING = 20,
    MANY_PENDING = 10000
};

struct history {
    struct bench_path path;
    int64_t runs;
    int64_t pending;
    wpcron_query query;
    int64_t matches;
};

static void make_history(void *data)
{
    const struct history *history = data;
    wpcron *cron = bench_open(history->path.text);
    int64_t runs = 0;

    bench_add_counters(cron, &runs);
    bench_fill(cron, bench_plain, history->runs, bench_past());
    BENCH_EQUAL(wpcron_run_due(cron, NULL), history->runs);
    BENCH_EQUAL(wpcron_count(cron, &(wpcron_query){.status = WPCRON_STATUS_COMPLETE}), history->runs);
    bench_close(cron);
}

static void add_pending(void *data)
{
    const struct history *history = data;
    wpcron *cron = bench_open(history->path.text);

    bench_fill(cron, bench_plain, history->pending - BENCH_OK(wpcron_count(cron, &(wpcron_query){0})), bench_future());
    bench_close(cron);
}

/* Both stores have had a runner, and differ in the history alone. */
static void compare_loads(struct history *history, int64_t pending)
{
    struct bench_path none = bench_filled_store(pending);
    const struct bench_staged_side sides[] = {{bench_load, history->path.text}, {bench_load, none.text}};
    struct bench_costs medians[2];

    history->pending = pending;
    bench_run_unrecorded(none.text);
    bench_join(bench_fork(add_pending, history));
    bench_interleave_stages(sides, 2, medians);
    for (int stage = BENCH_LOAD_TIME; stage <= BENCH_LOAD_BYTES; stage++) {
        bool is_time = stage == BENCH_LOAD_TIME;
        struct bench_text work =
            bench_format("Finished runs: %s, %s pending", is_time ? "open and first query" : "memory",
                         bench_format_count(pending).text);

        bench_report(&(struct bench_result){.work = work.text,
                                            .size = history->runs,
                                            .unit = is_time ? BENCH_SECONDS : BENCH_BYTES,
                                            .ours = medians[0].of[stage],
                                            .peer_name = "ours with none",
                                            .peer = medians[1].of[stage],
                                            .ratio_goal = 0.8});
    }
}

static void compare_ticks(struct history *history)
{
    struct bench_path none = bench_filled_store(history->pending);
    wpcron *cron = bench_open(history->path.text);
    int64_t runs = 0;

    bench_compare("Finished runs: open, idle tick, close", history->runs,
                  (struct bench_side){"", bench_visits, history->path.text},
                  (struct bench_side){"ours with none", bench_visits, none.text}, 0.8);
    bench_add_counters(cron, &runs);
    bench_compare("Finished runs: idle tick", history->runs, (struct bench_side){"", bench_idle_ticks, cron},
                  (struct bench_side){"time() and a load", bench_tick_floor, NULL}, 0.5);
    bench_close(cron);
}

/* On a new handle each time, so that no earlier answer helps. Loading its schedule is not counted. */
static double time_query(void *data)
{
    const struct history *history = data;
    wpcron *cron = bench_open(history->path.text);

    BENCH_EQUAL(wpcron_count(cron, &(wpcron_query){0}), history->pending);
    double start = bench_now();
    BENCH_EQUAL(wpcron_each_run(cron, &history->query, bench_count_run, &(int64_t){0}), history->matches);
    double elapsed = bench_now() - start;
    bench_close(cron);
    return elapsed;
}

static void report_query(struct history *history, const char *work, wpcron_query query, int64_t matches, double limit)
{
    double median = 0;

    history->query = query;
    history->matches = matches;
    bench_interleave(&(struct bench_side){"", time_query, history}, 1, &median);
    bench_report(&(struct bench_result){.work = work, .size = history->runs, .ours = median, .limit = limit});
}

static void finished_runs(int64_t size)
{
    struct history history = {.path = bench_new_path(), .runs = size};
    struct bench_text needle = bench_format("[%lld]", (long long)(size / 2));

    bench_join(bench_fork(make_history, &history));
    /* Loads come first, while this process's heap has no free space to lend them. */
    compare_loads(&history, FEW_PENDING);
    compare_loads(&history, MANY_PENDING);
    compare_ticks(&history);
    report_query(&history, "Finished runs: the newest 50", (wpcron_query){.flags = WPCRON_DESCENDING, .limit = PAGE},
                 size < PAGE ? size : PAGE, 0.005);
    report_query(&history, "Finished runs: search all for text", (wpcron_query){.text = needle.text}, 1, 1);
    report_query(&history, "Finished runs: those of one id", (wpcron_query){.id = (size + 1) / 2}, 1, 1);
    report_query(&history, "Finished runs: search all for a hook", (wpcron_query){.hook = "hook_0"},
                 (size + BENCH_HOOKS - 1) / BENCH_HOOKS, 1);
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"finished", finished_runs, {1000000}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
