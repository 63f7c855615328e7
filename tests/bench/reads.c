/* Look-ups, and the time and memory that loading a schedule takes. */
#include "harness/harness.h"
#include "peer/queue.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <wpcron/queue.h>

constexpr int PROBES = 50000;
constexpr int FEW_KEYS = 16;
constexpr int BALLAST = 60000;
constexpr int GOAL_SIZE = 100000;
constexpr int LEAST_FOR_GOALS = 10000; /* below it, a handle's fixed costs outweigh its events' */

/* Both sides read one list of probes, so that it takes the same share of the cache from each. */
struct look_ups {
    wpcron *cron;
    struct peer *peer;
    struct peer_job jobs[PROBES];
    int64_t numbers[PROBES];
    json_t *args;
    size_t mask; /* of a probe's number, to repeat the first few */
};

static const struct peer_job *set_args(const struct look_ups *look_ups, size_t probe)
{
    json_integer_set(json_array_get(look_ups->args, 0), look_ups->numbers[probe & look_ups->mask]);
    return &look_ups->jobs[probe & look_ups->mask];
}

static double next_scheduled(void *data)
{
    const struct look_ups *look_ups = data;
    double start = bench_now();

    for (size_t i = 0; i < PROBES; i++) {
        const struct peer_job *job = set_args(look_ups, i);

        BENCH_TRUE(wpcron_next_scheduled(look_ups->cron, job->hook, look_ups->args) == job->due);
    }
    return (bench_now() - start) / PROBES;
}

static double ensure_event(void *data)
{
    const struct look_ups *look_ups = data;
    double start = bench_now();

    for (size_t i = 0; i < PROBES; i++) {
        const struct peer_job *job = set_args(look_ups, i);

        BENCH_TRUE(wpcron_ensure_event(look_ups->cron, job->due, "hourly", job->hook, look_ups->args) >= 0);
    }
    return (bench_now() - start) / PROBES;
}

static double peer_look_up(void *data)
{
    const struct look_ups *look_ups = data;
    double start = bench_now();

    for (size_t i = 0; i < PROBES; i++) {
        const struct peer_job *job = &look_ups->jobs[i & look_ups->mask];

        BENCH_TRUE(peer_next_scheduled(look_ups->peer, job) == job->due);
    }
    return (bench_now() - start) / PROBES;
}

static void compare_look_ups(struct look_ups *look_ups, int64_t size, const char *keys, size_t mask)
{
    const struct bench_side calls[] = {{"next_scheduled", next_scheduled, look_ups},
                                       {"ensure_event", ensure_event, look_ups}};

    look_ups->mask = mask;
    for (size_t i = 0; i < BENCH_COUNT(calls); i++) {
        struct bench_text work = bench_format("%s, %s", calls[i].name, keys);

        if (bench_is_wanted(work.text))
            bench_compare(work.text, size, calls[i], (struct bench_side){"SQLite", peer_look_up, look_ups},
                          size == GOAL_SIZE ? 10 : 0);
    }
}

static void look_up(int64_t size)
{
    struct look_ups *look_ups = bench_allocate(1, sizeof *look_ups);
    int64_t start = bench_future();

    look_ups->cron = bench_open(bench_new_path().text);
    look_ups->peer = peer_open(bench_new_path().text, PEER_BY_KEY);
    bench_fill(look_ups->cron, bench_hourly, size, start);
    if (!bench_settings.ours_only)
        peer_fill(look_ups->peer, size, start);
    for (size_t i = 0; i < PROBES; i++) {
        look_ups->numbers[i] = (int64_t)(bench_scramble(i) % (uint64_t)size);
        look_ups->jobs[i] = peer_plain_job(look_ups->numbers[i], start);
    }
    BENCH_TRUE((look_ups->args = json_pack("[i]", 0)) != NULL);
    compare_look_ups(look_ups, size, "random keys", SIZE_MAX);
    if (size == GOAL_SIZE)
        compare_look_ups(look_ups, size, "the same 16 keys", FEW_KEYS - 1);
    BENCH_EQUAL(wpcron_count(look_ups->cron, &(wpcron_query){0}), size);
    json_decref(look_ups->args);
    peer_close(look_ups->peer);
    bench_close(look_ups->cron);
    free(look_ups);
}

static double mean_args_size(int64_t size)
{
    size_t total = 0;

    for (int64_t i = 0; i < size; i++)
        total += strlen(peer_plain_job(i, 0).args);
    return (double)total / (double)size;
}

static void measure_load(struct bench_path path, int64_t size, const char *state)
{
    static const char *const names[] = {[BENCH_LOAD_TIME] = "First query after open",
                                        [BENCH_LOAD_BYTES] = "Memory at rest",
                                        [BENCH_LOAD_PEAK] = "Memory at the peak of loading"};
    struct bench_costs costs;

    bench_interleave_stages(&(struct bench_staged_side){bench_load, path.text}, 1, &costs);
    double allowed = 200 + mean_args_size(size);
    const double limits[] = {[BENCH_LOAD_TIME] = 3e-6, [BENCH_LOAD_BYTES] = allowed, [BENCH_LOAD_PEAK] = 2 * allowed};
    for (size_t stage = 0; stage < BENCH_COUNT(names); stage++)
        bench_report(&(struct bench_result){.work = bench_format("%s, an event, %s", names[stage], state).text,
                                            .size = size,
                                            .unit = stage == BENCH_LOAD_TIME ? BENCH_SECONDS : BENCH_BYTES,
                                            .ours = costs.of[stage] / (double)size,
                                            .limit = size >= LEAST_FOR_GOALS ? limits[stage] : 0});
}

/* A store that grew in batches, and may still be all journal. */
static void load(int64_t size)
{
    measure_load(bench_filled_store(size), size, "as it grew");
}

struct folding {
    struct bench_path path;
    int64_t size;
};

/* Adds and removes large events until the journal has been folded into the option. */
static void fill_and_fold(void *data)
{
    static char ballast[BALLAST];
    const struct folding *folding = data;
    struct bench_path file = bench_join_path(folding->path.text, "cron.json");
    struct stat option;
    wpcron *cron = NULL;

    memset(ballast, 'x', sizeof ballast);
    wpcron_event event = {.hook = "ballast", .args = json_pack("[s%]", ballast, sizeof ballast)};
    BENCH_TRUE(event.args != NULL);
    BENCH_OK(
        wpcron_open(&cron, &(wpcron_options){.path = folding->path.text, .flags = WPCRON_RELAXED | WPCRON_NO_HISTORY}));
    bench_fill(cron, bench_plain, folding->size, bench_future());
    do {
        BENCH_EQUAL(wpcron_enqueue(cron, &event, 1, NULL), 1);
        BENCH_EQUAL(wpcron_unschedule_hook(cron, event.hook), 1);
    } while (stat(file.text, &option) != 0 || option.st_size < 10 * folding->size);
    bench_close(cron);
    json_decref(event.args);
}

/* The worst case for the peak: the whole schedule is in the option, which is read in one piece. */
static void load_folded(int64_t size)
{
    struct folding folding = {bench_new_path(), size};

    bench_join(bench_fork(fill_and_fold, &folding));
    measure_load(folding.path, size, "just folded");
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"look-up", look_up, {20, 10000, GOAL_SIZE, 1000000}},
                                            {"load", load, BENCH_SIZES},
                                            {"load-folded", load_folded, {100000, 1000000}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
