/* Timing one call. */
#include "sweep.h"

enum {
    LEAST_TRIALS = 3,
    MOST_TRIALS = 101,
    ENOUGH_MS = 40,
    TOO_LONG_MS = 500 /* to repeat at all */
};

static double time_trial(struct site *site, const struct call *call)
{
    static uint64_t serial;
    struct trial trial = {.call = call, .site = site, .cron = site->cron};

    serial++;
    site->shape->make(&trial.found, (int64_t)(bench_scramble(serial) % (uint64_t)site->size), site->start);
    site->shape->make(&trial.fresh, site->size + (int64_t)serial, bench_future());
    if (call->prepare != NULL)
        call->prepare(&trial);
    double start = bench_now();
    call->run(&trial);
    double elapsed = bench_now() - start;
    if (call->undo != NULL)
        call->undo(&trial);
    bench_close(trial.other);
    json_decref(trial.found.event.args);
    json_decref(trial.fresh.event.args);
    return elapsed;
}

static bool is_enough(size_t trials, double elapsed)
{
    return trials >= MOST_TRIALS || elapsed * 1000 > (trials >= LEAST_TRIALS ? ENOUGH_MS : TOO_LONG_MS);
}

double time_call(struct site *site, const struct call *call)
{
    struct bench_samples samples = {0};
    double start = bench_now();

    /* A first call may do work once for all later ones, so its time does not cut their number short. */
    bench_add(&samples, time_trial(site, call));
    if (!is_enough(samples.count, bench_now() - start)) {
        start = bench_now();
        do
            bench_add(&samples, time_trial(site, call));
        while (!is_enough(samples.count, bench_now() - start));
    }
    BENCH_EQUAL(wpcron_count(site->cron, &(wpcron_query){0}), site->size);
    double median = bench_percentile(&samples, 50);
    bench_free_samples(&samples);
    return median;
}
