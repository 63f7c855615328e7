/* Enqueueing in batches, and draining. A round fills a store and empties it again, and both stages are timed:
 * whenever a fold, a sealing or a checkpoint comes, some figure pays for it. */
#include "peer/queue.h"
#include "harness/harness.h"

#include <stdlib.h>
#include <wpcron/queue.h>

enum {
    BATCH = 100,
    LEAST_FOR_GOALS = 10000,
    ROUND_EVENTS = 50000, /* a smaller store is filled and emptied repeatedly, */
    MOST_CYCLES = 50      /* up to so many times a round */
};

enum {
    ENQUEUE,
    DRAIN
};

struct queue {
    double (*add)(struct queue *queue, int64_t first, size_t count); /* the time, without making the events */
    int64_t (*drain)(struct queue *queue);
    wpcron *cron;
    struct peer *peer;
    int64_t size;
    int64_t start;
    int64_t sum; /* of the runs' args, to show that each event ran once */
};

static double our_add(struct queue *queue, int64_t first, size_t count)
{
    struct bench_event made[BATCH];
    wpcron_event events[BATCH];

    for (size_t i = 0; i < count; i++) {
        bench_plain(&made[i], first + (int64_t)i, queue->start);
        events[i] = made[i].event;
    }
    double start = bench_now();
    BENCH_EQUAL(wpcron_enqueue(queue->cron, events, count, NULL), count);
    double elapsed = bench_now() - start;
    for (size_t i = 0; i < count; i++)
        json_decref(events[i].args);
    return elapsed;
}

static int our_action(wpcron *cron, const wpcron_event *event, void *data)
{
    struct queue *queue = data;

    (void)cron;
    queue->sum += json_integer_value(json_array_get(event->args, 0));
    return 0;
}

static int64_t our_drain(struct queue *queue)
{
    return wpcron_run_due(queue->cron, NULL);
}

static double sqlite_add(struct queue *queue, int64_t first, size_t count)
{
    struct peer_job jobs[BATCH];

    for (size_t i = 0; i < count; i++)
        jobs[i] = peer_plain_job(first + (int64_t)i, queue->start);
    double start = bench_now();
    peer_add(queue->peer, jobs, count);
    return bench_now() - start;
}

static void sqlite_action(const struct peer_job *job, void *data)
{
    struct queue *queue = data;

    queue->sum += strtoll(job->args + 1, NULL, 10);
}

static int64_t sqlite_drain(struct queue *queue)
{
    return peer_drain(queue->peer, sqlite_action, queue);
}

static struct bench_costs fill_and_drain(void *data)
{
    struct queue *queue = data;
    struct bench_costs costs = {{0}};
    int64_t events = 0;

    for (int cycle = 0; cycle < MOST_CYCLES && events < ROUND_EVENTS; cycle++) {
        for (int64_t first = 0; first < queue->size; first += BATCH)
            costs.of[ENQUEUE] +=
                queue->add(queue, first, (size_t)(queue->size - first < BATCH ? queue->size - first : BATCH));
        queue->sum = 0;
        double start = bench_now();
        BENCH_EQUAL(queue->drain(queue), queue->size);
        costs.of[DRAIN] += bench_now() - start;
        BENCH_EQUAL(queue->sum, queue->size * (queue->size - 1) / 2);
        events += queue->size;
    }
    costs.of[ENQUEUE] /= (double)events;
    costs.of[DRAIN] /= (double)events;
    return costs;
}

static struct queue our_queue(int64_t size)
{
    return (struct queue){.add = our_add,
                          .drain = our_drain,
                          .cron = bench_open(bench_new_path().text),
                          .size = size,
                          .start = bench_past()};
}

static struct queue sqlite_queue(int64_t size, enum peer_layout layout)
{
    return (struct queue){.add = sqlite_add,
                          .drain = sqlite_drain,
                          .peer = peer_open(bench_new_path().text, layout),
                          .size = size,
                          .start = bench_past()};
}

/* The history must have been on: runs are recorded, and nothing is left. */
static void check_finished(const struct queue *queue)
{
    BENCH_TRUE(BENCH_OK(wpcron_count(queue->cron, &(wpcron_query){.status = WPCRON_STATUS_COMPLETE})) > 0);
    BENCH_EQUAL(wpcron_count(queue->cron, &(wpcron_query){.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS}),
                0);
}

static void report(int64_t size, const struct bench_costs *medians, int stage, const char *work)
{
    struct bench_result result = {.work = work,
                                  .size = size,
                                  .ours = medians[0].of[stage],
                                  .peer_name = "SQLite",
                                  .peer = medians[1].of[stage],
                                  .ratio_goal = size >= LEAST_FOR_GOALS ? 2 : 0};

    bench_report(&result);
    result.peer_name = "bare SQLite";
    result.peer = medians[2].of[stage];
    result.ratio_goal = 0;
    if (size >= LEAST_FOR_GOALS && !bench_settings.ours_only)
        bench_report(&result);
}

static void cycle(int64_t size)
{
    struct queue queues[] = {our_queue(size), sqlite_queue(size, PEER_BY_TIME), sqlite_queue(size, PEER_BARE)};
    const struct bench_staged_side sides[] = {
        {fill_and_drain, &queues[0]}, {fill_and_drain, &queues[1]}, {fill_and_drain, &queues[2]}};
    struct bench_costs medians[BENCH_COUNT(sides)];

    bench_add_actions(queues[0].cron, our_action, &queues[0]);
    bench_interleave_stages(sides, BENCH_COUNT(sides), medians);
    check_finished(&queues[0]);
    report(size, medians, ENQUEUE, "Enqueue in batches of 100, an event");
    report(size, medians, DRAIN, "Drain with history on, an event");
    bench_close(queues[0].cron);
    peer_close(queues[1].peer);
    peer_close(queues[2].peer);
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"cycle", cycle, BENCH_SIZES}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
