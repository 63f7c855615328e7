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

enum {
    OURS,
    SQLITE,
    SQLITE_WITH_JSON, /* takes and gives args as jansson values, as the library does */
    SQLITE_BARE,
    SIDES
};

struct queue {
    int side;
    bool keyed; /* the library also keeps its index by hook and args, which the peer lacks */
    wpcron *cron;
    struct peer *peer;
    bench_shape *shape;
    int64_t size;
    int64_t start;
    int64_t sum; /* of the runs' args, to show that each event ran once */
};

/* The time taken. Writing the args as text is part of it only for a side that takes jansson values. */
static double add_batch(const struct queue *queue, const wpcron_event *events, size_t count)
{
    struct peer_job jobs[BATCH];
    double start = bench_now();

    if (queue->side == OURS) {
        BENCH_EQUAL(wpcron_enqueue(queue->cron, events, count, NULL), count);
        return bench_now() - start;
    }
    for (size_t i = 0; i < count; i++)
        jobs[i] = peer_job_of(&events[i]);
    if (queue->side != SQLITE_WITH_JSON)
        start = bench_now();
    peer_add(queue->peer, jobs, count);
    return bench_now() - start;
}

static double fill(const struct queue *queue)
{
    double elapsed = 0;

    for (int64_t index = 0; index < queue->size;) {
        struct bench_event made[BATCH];
        wpcron_event events[BATCH];
        size_t count = 0;

        for (; count < BATCH && index < queue->size; count++) {
            queue->shape(&made[count], index++, queue->start);
            events[count] = made[count].event;
        }
        elapsed += add_batch(queue, events, count);
        for (size_t i = 0; i < count; i++)
            json_decref(events[i].args);
    }
    return elapsed;
}

static int our_action(wpcron *, const wpcron_event *event, void *data)
{
    struct queue *queue = data;

    queue->sum += json_integer_value(json_array_get(event->args, 0));
    return 0;
}

static void peer_action(const struct peer_job *job, void *data)
{
    struct queue *queue = data;

    if (queue->side != SQLITE_WITH_JSON) {
        queue->sum += strtoll(job->args + 1, NULL, 10);
        return;
    }
    json_t *args = json_loads(job->args, 0, NULL);
    queue->sum += json_integer_value(json_array_get(args, 0));
    json_decref(args);
}

static double drain(struct queue *queue)
{
    double start = bench_now();

    queue->sum = 0;
    int64_t ran = queue->side == OURS ? wpcron_run_due(queue->cron, NULL) : peer_drain(queue->peer, peer_action, queue);
    double elapsed = bench_now() - start;
    BENCH_EQUAL(ran, queue->size);
    BENCH_EQUAL(queue->sum, queue->size * (queue->size - 1) / 2);
    return elapsed;
}

static struct bench_costs fill_and_drain(void *data)
{
    struct queue *queue = data;
    struct bench_costs costs = {{0}};
    int64_t events = 0;

    for (int cycle = 0; cycle < MOST_CYCLES && events < ROUND_EVENTS; cycle++) {
        costs.of[ENQUEUE] += fill(queue);
        costs.of[DRAIN] += drain(queue);
        events += queue->size;
    }
    costs.of[ENQUEUE] /= (double)events;
    costs.of[DRAIN] /= (double)events;
    return costs;
}

static void open_queue(struct queue *queue)
{
    if (queue->side == OURS) {
        queue->cron = bench_open(bench_new_path().text);
        bench_add_actions(queue->cron, our_action, queue);
        if (queue->keyed)
            BENCH_EQUAL(wpcron_next_scheduled(queue->cron, "absent", NULL), 0);
    } else {
        queue->peer = peer_open(bench_new_path().text, queue->side == SQLITE_BARE ? PEER_BARE : PEER_BY_TIME);
    }
}

static void close_queue(const struct queue *queue)
{
    if (queue->side != OURS) {
        peer_close(queue->peer);
        return;
    }
    /* Nothing is left, and the history was on. */
    BENCH_EQUAL(wpcron_count(queue->cron, &(wpcron_query){.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS}),
                0);
    BENCH_EQUAL(wpcron_each_run(queue->cron, &(wpcron_query){.limit = 1}, bench_count_run, &(int64_t){0}), 1);
    bench_close(queue->cron);
}

static void report(const char *work, int64_t size, const struct bench_costs *medians, int sides, int stage)
{
    static const char *const names[SIDES] = {"", "SQLite", "SQLite and jansson", "bare SQLite"};

    for (int side = SQLITE; side < sides; side++)
        bench_report(&(struct bench_result){.work = work,
                                            .size = size,
                                            .ours = medians[OURS].of[stage],
                                            .peer_name = names[side],
                                            .peer = medians[side].of[stage],
                                            .ratio_goal = side == SQLITE && size >= LEAST_FOR_GOALS ? 2 : 0});
}

static void compare(bench_shape *shape, bool keyed, const char *times, int64_t size)
{
    int count = size < LEAST_FOR_GOALS || bench_settings.ours_only ? SQLITE + 1 : SIDES;
    struct queue queues[SIDES];
    struct bench_staged_side sides[SIDES];
    struct bench_costs medians[SIDES];

    for (int side = 0; side < count; side++) {
        queues[side] =
            (struct queue){.side = side, .shape = shape, .keyed = keyed, .size = size, .start = bench_past()};
        sides[side] = (struct bench_staged_side){fill_and_drain, &queues[side]};
        open_queue(&queues[side]);
    }
    bench_interleave_stages(sides, (size_t)count, medians);
    for (int side = 0; side < count; side++)
        close_queue(&queues[side]);
    report(bench_format("Enqueue in batches of 100, %s", times).text, size, medians, count, ENQUEUE);
    report(bench_format("Drain with history on, %s", times).text, size, medians, count, DRAIN);
}

static void rising(int64_t size)
{
    compare(bench_plain, false, "rising times", size);
}

static void keyed(int64_t size)
{
    compare(bench_plain, true, "rising times, look-ups in use", size);
}

static void scattered(int64_t size)
{
    compare(bench_scattered, false, "random times", size);
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {
        {"rising", rising, BENCH_SIZES}, {"random", scattered, {10000, 100000}}, {"keyed", keyed, {10000, 100000}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
