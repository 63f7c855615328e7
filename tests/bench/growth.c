/* Nothing may be quadratic. Each lopsided schedule goes through every stage at a size and at a tenth of it, so
 * a quadratic stage shows a ratio near 0.1. In processor time and without syncs, which would hide it. */
#include "harness/harness.h"

#include <stdio.h>
#include <wpcron/queue.h>

enum {
    ADD,
    LOAD,
    LOOK_UP,
    REMOVE,
    TICK,
    RUN,
    STAGES
};

constexpr int LIVE_JOBS = 500;
/* Primes above every size, so that their multiples shuffle the events. */
constexpr int ADDING_STRIDE = 1640531513;
constexpr int OTHER_STRIDE = 433494437;

static const char *const stage_names[STAGES] = {"add", "load", "look up", "remove", "a live job beside them", "run"};

struct trial {
    bench_shape *shape;
    int64_t hooks; /* with a callback */
    int64_t size;
    int64_t now;
    int64_t runs;
};

typedef void operation(wpcron *cron, const wpcron_event *event);

static void one_key(struct bench_event *made, int64_t index, int64_t start)
{
    bench_plain(made, 0, start + index);
}

static void one_key_recurring(struct bench_event *made, int64_t index, int64_t start)
{
    one_key(made, index, start);
    made->event.schedule = "weekly";
}

static void one_timestamp(struct bench_event *made, int64_t index, int64_t start)
{
    bench_plain(made, index, start);
    made->event.timestamp = start;
    made->event.flags = WPCRON_WORDPRESS;
}

static void own_hook(struct bench_event *made, int64_t index, int64_t start)
{
    one_timestamp(made, index, start + index);
    (void)snprintf(made->hook, sizeof made->hook, "hook_%lld", (long long)index);
}

static void own_group(struct bench_event *made, int64_t index, int64_t start)
{
    bench_plain(made, index, start);
    (void)snprintf(made->group, sizeof made->group, "customer_%lld", (long long)index);
    made->event.group = made->group;
}

static void overdue(struct bench_event *made, int64_t index, int64_t start)
{
    bench_plain(made, index, start - 3 * (int64_t)BENCH_SPREAD);
}

static void add(wpcron *cron, const wpcron_event *event)
{
    if (event->schedule != NULL)
        BENCH_OK(wpcron_schedule_event(cron, event->timestamp, event->schedule, event->hook, event->args));
    else if (event->flags == WPCRON_WORDPRESS)
        BENCH_OK(wpcron_schedule_single_event(cron, event->timestamp, event->hook, event->args));
    else
        BENCH_EQUAL(wpcron_enqueue(cron, event, 1, NULL), 1);
}

static void look_up(wpcron *cron, const wpcron_event *event)
{
    BENCH_TRUE(wpcron_next_scheduled(cron, event->hook, event->args) > 0);
}

static void unschedule(wpcron *cron, const wpcron_event *event)
{
    BENCH_OK(wpcron_unschedule_event(cron, event->timestamp, event->hook, event->args));
}

/* On the first `count` events of a shuffled order. Only adding has that order, so that no later stage finds its
 * events at the head of a list. */
static double time_each(wpcron *cron, const struct trial *trial, operation *operate, int64_t count)
{
    int64_t stride = operate == add ? ADDING_STRIDE : OTHER_STRIDE;
    double start = bench_cpu_time();

    for (int64_t i = 0; i < count; i++) {
        struct bench_event made;

        trial->shape(&made, i * stride % trial->size, trial->now + 1);
        operate(cron, &made.event);
        json_decref(made.event.args);
    }
    return (bench_cpu_time() - start) / (double)count;
}

static int64_t read_clock(void *data)
{
    return ((const struct trial *)data)->now;
}

static wpcron *open_trial(struct trial *trial, const char *path)
{
    wpcron *cron = NULL;

    BENCH_OK(wpcron_open(
        &cron, &(wpcron_options){.path = path, .flags = WPCRON_RELAXED, .clock = read_clock, .clock_data = trial}));
    for (int64_t i = 0; i < trial->hooks; i++)
        BENCH_OK(
            wpcron_add_action(cron, bench_format("hook_%lld", (long long)i).text, bench_count_event, &trial->runs, 10));
    return cron;
}

/* Enqueue a job, tick to run it, and tick again to find nothing. */
static double time_live_jobs(wpcron *cron)
{
    int64_t runs = 0;

    BENCH_OK(wpcron_add_action(cron, "live", bench_count_event, &runs, 10));
    double start = bench_cpu_time();
    for (int i = 0; i < LIVE_JOBS; i++) {
        BENCH_EQUAL(wpcron_enqueue(cron, &(wpcron_event){.hook = "live"}, 1, NULL), 1);
        BENCH_EQUAL(wpcron_tick(cron), 1);
        BENCH_EQUAL(wpcron_tick(cron), 0);
    }
    double elapsed = bench_cpu_time() - start;
    BENCH_EQUAL(runs, LIVE_JOBS);
    BENCH_OK(wpcron_remove_action(cron, "live", bench_count_event, &runs, 10));
    return elapsed / LIVE_JOBS;
}

static double time_running(wpcron *cron, struct trial *trial, int64_t left)
{
    trial->now += trial->size;
    if (trial->hooks == 0)
        bench_add_counters(cron, &trial->runs);
    double start = bench_cpu_time();
    BENCH_EQUAL(wpcron_run_due(cron, NULL), left);
    BENCH_EQUAL(trial->runs, left);
    return (bench_cpu_time() - start) / (double)left;
}

static struct bench_costs run_stages(void *data)
{
    struct trial *trial = data;
    struct bench_costs costs = {{0}};
    struct bench_path path = bench_new_path();
    wpcron *cron = open_trial(trial, path.text);

    costs.of[ADD] = time_each(cron, trial, add, trial->size);
    bench_close(cron);
    double start = bench_cpu_time();
    cron = open_trial(trial, path.text);
    BENCH_EQUAL(wpcron_count(cron, &(wpcron_query){0}), trial->size);
    costs.of[LOAD] = (bench_cpu_time() - start) / (double)trial->size;
    costs.of[LOOK_UP] = time_each(cron, trial, look_up, trial->size);
    costs.of[TICK] = time_live_jobs(cron);
    costs.of[REMOVE] = time_each(cron, trial, unschedule, trial->size / 2);
    costs.of[RUN] = time_running(cron, trial, trial->size - trial->size / 2);
    bench_close(cron);
    bench_remove(path.text);
    return costs;
}

static struct bench_costs run_trial(void *data)
{
    return bench_in_child(run_stages, data);
}

static void compare_sizes(const char *name, bench_shape *shape, int64_t size, int64_t hooks)
{
    int64_t now = bench_past() + BENCH_SPREAD;
    struct trial large = {shape, hooks, size, now, 0};
    struct trial small = {shape, hooks == size ? size / 10 : hooks, size / 10, now, 0};
    struct bench_costs medians[2];
    struct bench_text peer = bench_format("ours at %s", bench_format_count(small.size).text);

    BENCH_TRUE(size >= 20 && size < OTHER_STRIDE);
    bench_interleave_stages((struct bench_staged_side[]){{run_trial, &large}, {run_trial, &small}}, 2, medians);
    for (int stage = 0; stage < STAGES; stage++)
        bench_report(&(struct bench_result){.work = bench_format("%s: %s", name, stage_names[stage]).text,
                                            .size = size,
                                            .ours = medians[0].of[stage],
                                            .peer_name = peer.text,
                                            .peer = medians[1].of[stage],
                                            .ratio_goal = 0.3});
}

static void same_key(int64_t size)
{
    compare_sizes("One hook and args", one_key, size, 1);
}

static void same_series(int64_t size)
{
    compare_sizes("One hook and args, recurring", one_key_recurring, size, 1);
}

static void same_timestamp(int64_t size)
{
    compare_sizes("One timestamp", one_timestamp, size, BENCH_HOOKS);
}

static void many_hooks(int64_t size)
{
    compare_sizes("A hook each", own_hook, size, size);
}

static void many_groups(int64_t size)
{
    compare_sizes("A group each", own_group, size, BENCH_HOOKS);
}

static void no_callback(int64_t size)
{
    compare_sizes("Overdue without a callback", overdue, size, 0);
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {
        {"key", same_key, {100000}},    {"series", same_series, {100000}}, {"timestamp", same_timestamp, {100000}},
        {"hooks", many_hooks, {10000}}, {"groups", many_groups, {20000}},  {"unhandled", no_callback, {100000}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
