/* Clocks, samples and interleaved rounds. */
#include "harness.h"

#include <stdlib.h>
#include <time.h>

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

void bench_interleave(const struct bench_side *sides, size_t count, double *medians)
{
    size_t active = bench_settings.ours_only ? 1 : count;
    struct bench_samples *samples = bench_allocate(count, sizeof *samples);

    for (size_t round = 0; round <= (size_t)bench_settings.rounds; round++) {
        for (size_t turn = 0; turn < active; turn++) {
            size_t side = (round + turn) % active;
            double cost = sides[side].round(sides[side].data);

            if (round > 0)
                bench_add(&samples[side], cost);
        }
    }
    for (size_t side = 0; side < count; side++) {
        medians[side] = side < active ? bench_percentile(&samples[side], 50) : 0;
        bench_free_samples(&samples[side]);
    }
    free(samples);
}
