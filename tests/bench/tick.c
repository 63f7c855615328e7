/* What a request pays when nothing is due. */
#include "harness/harness.h"
#include "peer/queue.h"

#include <pthread.h>
#include <unistd.h>

constexpr int THREADS = 8;
constexpr int PEER_VISITS = 50;

static void *run_side(void *data)
{
    const struct bench_side *side = data;

    side->round(side->data);
    return NULL;
}

/* Runs the side at `data` on every thread at once. By the wall clock, so that waiting for a lock would count. */
static double run_on_threads(void *data)
{
    pthread_t threads[THREADS];
    long processors = sysconf(_SC_NPROCESSORS_ONLN);
    double start = bench_now();

    for (int i = 0; i < THREADS; i++)
        BENCH_EQUAL(pthread_create(&threads[i], NULL, run_side, data), 0);
    for (int i = 0; i < THREADS; i++)
        BENCH_EQUAL(pthread_join(threads[i], NULL), 0);
    return (bench_now() - start) * (double)(processors < THREADS ? processors : THREADS) / THREADS / BENCH_TICKS;
}

static void compare_ticks(const char *work, wpcron *cron, int64_t size, bool on_threads)
{
    struct bench_side ours = {"", bench_idle_ticks, cron};
    struct bench_side floor = {"time() and a load", bench_tick_floor, NULL};

    if (!bench_is_wanted(work))
        return;
    if (on_threads)
        bench_compare(work, size, (struct bench_side){"", run_on_threads, &ours},
                      (struct bench_side){floor.name, run_on_threads, &floor}, 0.5);
    else
        bench_compare(work, size, ours, floor, 0.5);
}

static void idle_tick(int64_t size)
{
    struct bench_path path = bench_filled_store(size);
    wpcron *cron = NULL;
    int64_t runs = 0;

    BENCH_OK(wpcron_open(&cron, &(wpcron_options){.path = path.text, .spawn = WPCRON_SPAWN_THREAD}));
    bench_add_counters(cron, &runs);
    BENCH_EQUAL(wpcron_tick(cron), 0);
    compare_ticks("Idle tick, before any query", cron, size, false);
    BENCH_TRUE(BENCH_OK(wpcron_each(cron, &(wpcron_query){.limit = 1}, bench_count_event, &(int64_t){0})) == 1);
    compare_ticks("Idle tick, schedule loaded", cron, size, false);
    compare_ticks("Idle tick, 8 threads", cron, size, true);
    bench_close(cron);
    BENCH_EQUAL(runs, 0);
}

static double peer_visits(void *data)
{
    double start = bench_now();

    for (int i = 0; i < PEER_VISITS; i++) {
        struct peer *peer = peer_open(data, PEER_BY_TIME);

        BENCH_TRUE(peer_next_due(peer) > 0);
        peer_close(peer);
    }
    return (bench_now() - start) / PEER_VISITS;
}

static void visit(int64_t size)
{
    static const char work[] = "Open, idle tick, close";
    struct bench_path path = bench_filled_store(size);
    struct bench_path small = bench_filled_store(20);
    struct bench_path database = bench_new_path();
    struct bench_side ours = {"", bench_visits, path.text};

    if (size > 20) {
        bench_compare(work, size, ours, (struct bench_side){"ours at 20 events", bench_visits, small.text}, 0.8);
        return;
    }
    struct peer *peer = peer_open(database.text, PEER_BY_TIME);
    peer_fill(peer, size, bench_future());
    peer_close(peer);
    bench_compare(work, size, ours, (struct bench_side){"SQLite", peer_visits, database.text}, 0);
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"idle", idle_tick, BENCH_SIZES}, {"open", visit, BENCH_SIZES}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
