/* Clocks, samples and interleaved rounds. */
#include "harness.h"

#include <stdlib.h>
#include <time.h>

constexpr int LONG_ROUND = 2; /* seconds */

static double read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double bench_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double bench_cpu_time(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

void bench_sleep(double seconds)
{
    struct timespec span = {.tv_sec = (time_t)seconds};

    span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
    nanosleep(&span, NULL);
}

void bench_add(struct bench_samples *samples, double value)
{
    if (samples->count == samples->capacity) {
        samples->capacity = samples->capacity * 2 + 64;
        double *grown = realloc(samples->values, samples->capacity * sizeof *grown);
        BENCH_TRUE(grown != NULL);
        samples->values = grown;
    }
    samples->values[samples->count++] = value;
}

static int compare_values(const void *left, const void *right)
{
    double first = *(const double *)left;
    double second = *(const double *)right;

    return (first > second) - (first < second);
}

double bench_percentile(struct bench_samples *samples, double percent)
{
    double exact = percent * (double)samples->count / 100;
    size_t rank = (size_t)exact;

    BENCH_TRUE(samples->count > 0);
    if ((double)rank < exact || rank == 0)
        rank++;
    qsort(samples->values, samples->count, sizeof *samples->values, compare_values);
    return samples->values[rank - 1];
}

void bench_free_samples(struct bench_samples *samples)
{
    free(samples->values);
    *samples = (struct bench_samples){0};
}

/* Runs every side once, beginning with a different one each time. */
static void run_round(const struct bench_staged_side *sides, size_t count, size_t round, struct bench_costs *costs)
{
    for (size_t turn = 0; turn < count; turn++) {
        size_t side = (round + turn) % count;

        costs[side] = sides[side].round(sides[side].data);
    }
}

static struct bench_costs median_costs(const struct bench_costs *costs, size_t rounds, size_t stride)
{
    struct bench_costs medians;

    for (size_t stage = 0; stage < BENCH_STAGES; stage++) {
        struct bench_samples samples = {0};

        for (size_t round = 0; round < rounds; round++)
            bench_add(&samples, costs[round * stride].of[stage]);
        medians.of[stage] = bench_percentile(&samples, 50);
        bench_free_samples(&samples);
    }
    return medians;
}

void bench_interleave_stages(const struct bench_staged_side *sides, size_t count, struct bench_costs *medians)
{
    size_t active = bench_settings.ours_only ? 1 : count;
    size_t rounds = (size_t)bench_settings.rounds;
    struct bench_costs *costs = bench_allocate(rounds * count, sizeof *costs);
    double start = bench_now();

    run_round(sides, active, 0, costs);
    bool is_long = bench_now() - start > LONG_ROUND;
    if (is_long)
        rounds = (rounds + 1) / 2;
    for (size_t round = is_long ? 1 : 0; round < rounds; round++)
        run_round(sides, active, round, &costs[round * count]);
    for (size_t side = 0; side < count; side++)
        medians[side] = median_costs(&costs[side], rounds, count);
    free(costs);
}

static struct bench_costs run_single_stage(void *data)
{
    const struct bench_side *side = data;

    return (struct bench_costs){{side->round(side->data)}};
}

void bench_interleave(const struct bench_side *sides, size_t count, double *medians)
{
    struct bench_staged_side *staged = bench_allocate(count, sizeof *staged);
    struct bench_costs *costs = bench_allocate(count, sizeof *costs);

    for (size_t side = 0; side < count; side++)
        staged[side] = (struct bench_staged_side){run_single_stage, (void *)&sides[side]};
    bench_interleave_stages(staged, count, costs);
    for (size_t side = 0; side < count; side++)
        medians[side] = costs[side].of[0];
    free(costs);
    free(staged);
}
