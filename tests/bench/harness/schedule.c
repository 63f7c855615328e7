/* Schedules to measure on. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    FILL_BATCH = 1000
};

void bench_plain(struct bench_event *made, int64_t index, int64_t start)
{
    (void)snprintf(made->hook, sizeof made->hook, "hook_%d", (int)(index % BENCH_HOOKS));
    made->event = (wpcron_event){.hook = made->hook,
                                 .args = json_pack("[I]", (json_int_t)index),
                                 .timestamp = start + index / 100 % BENCH_SPREAD};
    BENCH_TRUE(made->event.args != NULL);
}

void bench_hourly(struct bench_event *made, int64_t index, int64_t start)
{
    bench_plain(made, index, start);
    made->event.schedule = "hourly";
    made->event.flags = WPCRON_WORDPRESS;
}

void bench_scattered(struct bench_event *made, int64_t index, int64_t start)
{
    bench_plain(made, index, start);
    made->event.timestamp = start + (int64_t)(bench_scramble((uint64_t)index) % BENCH_SPREAD);
}

int64_t bench_future(void)
{
    return time(NULL) + BENCH_SPREAD;
}

int64_t bench_past(void)
{
    return time(NULL) - BENCH_SPREAD;
}

uint64_t bench_scramble(uint64_t value)
{
    /* The SplitMix64 mixing function. */
    value += 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

wpcron *bench_open(const char *path)
{
    wpcron *cron = NULL;

    BENCH_OK(wpcron_open(&cron, &(wpcron_options){.path = path}));
    return cron;
}

void bench_close(wpcron *cron)
{
    BENCH_OK(wpcron_close(cron));
}

static void fill(wpcron *cron, bench_shape *shape, int64_t count, int64_t start, int64_t most)
{
    struct bench_event *made = bench_allocate((size_t)most, sizeof *made);
    wpcron_event *events = bench_allocate((size_t)most, sizeof *events);

    for (int64_t first = 0; first < count; first += most) {
        int64_t batch = count - first < most ? count - first : most;

        for (int64_t i = 0; i < batch; i++) {
            shape(&made[i], first + i, start);
            events[i] = made[i].event;
        }
        BENCH_EQUAL(wpcron_enqueue(cron, events, (size_t)batch, NULL), batch);
        for (int64_t i = 0; i < batch; i++)
            json_decref(events[i].args);
    }
    free(events);
    free(made);
}

void bench_fill(wpcron *cron, bench_shape *shape, int64_t count, int64_t start)
{
    fill(cron, shape, count, start, FILL_BATCH);
}

void bench_fill_at_once(wpcron *cron, bench_shape *shape, int64_t count, int64_t start)
{
    fill(cron, shape, count, start, count);
}

struct filling {
    struct bench_path path;
    int64_t count;
};

static void fill_store(void *data)
{
    const struct filling *filling = data;
    wpcron *cron = bench_open(filling->path.text);

    bench_fill(cron, bench_plain, filling->count, bench_future());
    bench_close(cron);
}

struct bench_path bench_filled_store(int64_t count)
{
    struct filling filling = {bench_new_path(), count};

    bench_join(bench_fork(fill_store, &filling));
    return filling.path;
}

int bench_count_event(wpcron *, const wpcron_event *, void *data)
{
    ++*(int64_t *)data;
    return 0;
}

int bench_count_run(wpcron *cron, const wpcron_run *, void *data)
{
    return bench_count_event(cron, NULL, data);
}

void bench_add_actions(wpcron *cron, wpcron_action *action, void *data)
{
    for (int i = 0; i < BENCH_HOOKS; i++)
        BENCH_OK(wpcron_add_action(cron, bench_format("hook_%d", i).text, action, data, 10));
}

void bench_add_counters(wpcron *cron, int64_t *count)
{
    bench_add_actions(cron, bench_count_event, count);
}
