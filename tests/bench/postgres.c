/* The PostgreSQL store beside a row-per-job queue, on one server with its default settings. */
#include "bench/harness/harness.h"
#include "bench/jobs_table/queue.h"
#include "postgres/support/cluster.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wpcron/postgres.h>
#include <wpcron/queue.h>

#define PEER "SKIP LOCKED, no leases"
#define WRITING_SECONDS 0.25

constexpr int BATCH = 1000;
constexpr int WRITES = 400;
constexpr int PICK_UPS = 60;
constexpr int MOST_WRITERS = 8;

/* Shared with the other processes of a row. */
static struct board {
    _Atomic int64_t runs;
    _Atomic double last_run;
    _Atomic int ready;
    _Atomic double deadline;
    struct {
        int64_t writes;
        double longest;
    } writers[MOST_WRITERS];
} *board;

static struct cluster cluster;
static wpcron_store store;

/* Either queue, as one client sees it. */
struct client {
    bool ours;
    bool leases; /* the peer's way */
    int64_t size;
    int64_t start; /* of the events that it writes */
    wpcron *cron;
    PGconn *peer;
};

static void open_client(struct client *client, const char *option)
{
    if (client->ours)
        BENCH_OK(wpcron_open(&client->cron, &(wpcron_options){.store = &store, .name = option}));
    else
        client->peer = queue_connect(&cluster);
}

static void close_client(struct client *client)
{
    BENCH_OK(wpcron_close(client->cron));
    PQfinish(client->peer);
    client->cron = NULL;
    client->peer = NULL;
}

static void clear_tables(const struct client *client)
{
    cluster_sql(&cluster,
                "DO $$ BEGIN TRUNCATE wpcron_options, wpcron_journal; EXCEPTION WHEN undefined_table THEN END $$");
    queue_create(&cluster, client->leases);
}

static void write_events(const struct client *client, int64_t first, size_t count)
{
    static struct bench_event made[BATCH];
    static wpcron_event events[BATCH];

    for (size_t i = 0; i < count; i++) {
        bench_plain(&made[i], first + (int64_t)i, client->start);
        events[i] = made[i].event;
    }
    if (client->ours)
        BENCH_EQUAL(BENCH_OK(wpcron_enqueue(client->cron, events, count, NULL)), count);
    else
        queue_add(client->peer, events, count, client->start < bench_future() - BENCH_SPREAD);
    for (size_t i = 0; i < count; i++)
        json_decref(events[i].args);
}

static int64_t count_pending(const struct client *client)
{
    return client->ours ? wpcron_count(client->cron, &(wpcron_query){0})
                        : cluster_ask(client->peer, "SELECT count(*) FROM jobs");
}

static int note_run(wpcron *, const wpcron_event *event, void *data)
{
    BENCH_TRUE(json_is_integer(json_array_get(event->args, 0)));
    if (data)
        board->last_run = bench_now();
    board->runs++;
    return 0;
}

static void add_actions(wpcron *cron, bool timed)
{
    for (int i = 0; i < BENCH_HOOKS; i++)
        BENCH_OK(wpcron_add_action(cron, bench_format("hook_%d", i).text, note_run, timed ? board : NULL, 10));
}

/* Starts afresh with `size` events, and returns the time that each took. */
static double fill(struct client *client)
{
    clear_tables(client);
    open_client(client, NULL);
    BENCH_EQUAL(count_pending(client), 0);
    double start = bench_now();
    for (int64_t first = 0; first < client->size; first += BATCH)
        write_events(client, first, (size_t)(client->size - first < BATCH ? client->size - first : BATCH));
    return (bench_now() - start) / (double)client->size;
}

static double enqueue_round(void *data)
{
    struct client *client = data;
    double each = fill(client);

    BENCH_EQUAL(count_pending(client), client->size);
    close_client(client);
    return each;
}

/* A new runner does it, so ours first has to load the schedule. */
static double drain_round(void *data)
{
    struct client *client = data;

    fill(client);
    close_client(client);
    cluster_sql(&cluster, "VACUUM ANALYZE jobs");
    open_client(client, NULL);
    board->runs = 0;
    double start = bench_now();
    if (client->ours) {
        add_actions(client->cron, false);
        BENCH_OK(wpcron_run_due(client->cron, NULL));
    } else {
        queue_drain(client->peer, client->leases, note_run, NULL);
    }
    double each = (bench_now() - start) / (double)client->size;
    BENCH_EQUAL(board->runs, client->size);
    BENCH_EQUAL(count_pending(client), 0);
    close_client(client);
    return each;
}

static void compare(const char *work, struct client ours, double (*round)(void *), const char *peer_name, double goal)
{
    struct client peer = ours;

    ours.ours = true;
    bench_compare(work, ours.size, (struct bench_side){NULL, round, &ours},
                  (struct bench_side){peer_name, round, &peer}, goal);
}

static void enqueue(int64_t size)
{
    compare("PostgreSQL: enqueue, 1,000 a commit", (struct client){.size = size, .start = bench_future()},
            enqueue_round, "COPY", 3);
}

static void drain(int64_t size)
{
    compare("PostgreSQL: drain", (struct client){.leases = true, .size = size, .start = bench_past()}, drain_round,
            "SKIP LOCKED, leases", 3);
    compare("PostgreSQL: drain", (struct client){.size = size, .start = bench_past()}, drain_round, PEER, 3);
}

static void await_runs(int64_t count)
{
    for (double deadline = bench_now() + 30; board->runs < count; bench_sleep(0.002))
        BENCH_TRUE(bench_now() < deadline);
}

/* Starts afresh, with a runner in another process that has shown itself to be listening. */
static pid_t start_runner(struct client *client)
{
    clear_tables(client);
    board->runs = 0;
    pid_t runner = fork();
    BENCH_TRUE(runner >= 0);
    open_client(client, NULL);
    if (runner == 0) {
        alarm(120);
        if (!client->ours)
            queue_work(client->peer, note_run, board);
        add_actions(client->cron, true);
        BENCH_OK(wpcron_start(client->cron, 1));
        for (;;)
            pause();
    }
    struct client due = *client;
    due.start = bench_past();
    for (int i = 1; i <= 2; i++) {
        write_events(&due, 0, 1);
        await_runs(i);
    }
    bench_sleep(0.01);
    board->runs = 0;
    return runner;
}

static void stop_runner(struct client *client, pid_t runner)
{
    kill(runner, SIGKILL);
    waitpid(runner, NULL, 0);
    close_client(client);
}

static double write_round(void *data)
{
    struct client *client = data;
    pid_t runner = start_runner(client);
    double start = bench_now();

    for (int i = 0; i < WRITES; i++)
        write_events(client, i, 1);
    double each = (bench_now() - start) / WRITES;
    if (client->start < bench_future() - BENCH_SPREAD)
        await_runs(WRITES);
    else
        BENCH_EQUAL(count_pending(client), WRITES);
    stop_runner(client, runner);
    return each;
}

static void single_writes(int64_t)
{
    compare("PostgreSQL: one write, a runner listening", (struct client){.start = bench_future()}, write_round,
            "plain INSERT", 0.75);
    compare("PostgreSQL: one write, a runner running each", (struct client){.start = bench_past()}, write_round,
            "INSERT and NOTIFY", 0);
}

/* From before the write to the start of the callback. */
static double pick_up_round(void *data)
{
    struct client *client = data;
    struct bench_samples samples = {0};
    pid_t runner = start_runner(client);

    for (int i = 0; i < PICK_UPS; i++) {
        double start = bench_now();
        write_events(client, i, 1);
        await_runs(i + 1);
        bench_add(&samples, board->last_run - start);
        bench_sleep(0.003);
    }
    stop_runner(client, runner);
    double median = bench_percentile(&samples, 50);
    bench_free_samples(&samples);
    return median;
}

static void pick_up(int64_t)
{
    struct client ours = {.ours = true, .start = bench_past()};
    struct client peer = {.start = bench_past()};
    const struct bench_side sides[] = {{NULL, pick_up_round, &ours}, {PEER, pick_up_round, &peer}};
    double medians[2];

    bench_interleave(sides, 2, medians);
    bench_report(&(struct bench_result){.work = "PostgreSQL: pick-up in another process",
                                        .ours = medians[0],
                                        .peer_name = PEER,
                                        .peer = medians[1],
                                        .limit = 0.0015});
}

struct crowd {
    struct client client;
    bool apart;                   /* each has an option of its own */
    struct bench_samples longest; /* write of a round */
    struct bench_samples lag;     /* how far the slowest writer fell short of the mean */
};

[[noreturn]] static void be_writer(struct crowd *crowd, int writer)
{
    int64_t writes = 0;
    double longest = 0;

    open_client(&crowd->client, bench_format("site_%d", crowd->apart ? writer : 0).text);
    write_events(&crowd->client, 0, 1);
    board->ready++;
    while (board->deadline == 0)
        bench_sleep(0.0005);
    for (double now = bench_now(); now < board->deadline; writes++) {
        double start = now;
        write_events(&crowd->client, writes, 1);
        now = bench_now();
        longest = now - start > longest ? now - start : longest;
    }
    BENCH_TRUE(count_pending(&crowd->client) > writes);
    board->writers[writer].writes = writes;
    board->writers[writer].longest = longest;
    _exit(0);
}

static double crowd_round(void *data)
{
    struct crowd *crowd = data;
    int count = (int)crowd->client.size;
    int64_t total = 0;
    int64_t fewest = INT64_MAX;
    double longest = 0;

    clear_tables(&crowd->client);
    board->ready = 0;
    board->deadline = 0;
    for (int i = 0; i < count; i++)
        if (fork() == 0)
            be_writer(crowd, i);
    for (double deadline = bench_now() + 30; board->ready < count; bench_sleep(0.001))
        BENCH_TRUE(bench_now() < deadline);
    board->deadline = bench_now() + WRITING_SECONDS;
    for (int i = 0, status = 0; i < count; i++)
        BENCH_TRUE(wait(&status) > 0 && status == 0);
    for (int i = 0; i < count; i++) {
        total += board->writers[i].writes;
        fewest = board->writers[i].writes < fewest ? board->writers[i].writes : fewest;
        longest = board->writers[i].longest > longest ? board->writers[i].longest : longest;
    }
    bench_add(&crowd->longest, longest);
    bench_add(&crowd->lag, 1 - (double)(fewest * count) / (double)total);
    return WRITING_SECONDS / (double)total;
}

static void report_crowd(const char *what, int64_t count, enum bench_unit unit, double ours, double peer)
{
    struct bench_text work = bench_format("PostgreSQL: %d writing, %s", (int)count, what);

    bench_report(&(struct bench_result){
        .work = work.text, .unit = unit, .ours = ours, .peer_name = "plain INSERT", .peer = peer});
}

static void writers(int64_t count)
{
    struct crowd together = {.client = {.ours = true, .size = count, .start = bench_future()}};
    struct crowd apart = {.client = together.client, .apart = true};
    struct crowd peer = {.client = {.size = count, .start = bench_future()}};
    const struct bench_side sides[] = {
        {NULL, crowd_round, &together}, {NULL, crowd_round, &apart}, {NULL, crowd_round, &peer}};
    double medians[3];

    BENCH_TRUE(count >= 1 && count <= MOST_WRITERS);
    bench_interleave(sides, 3, medians);
    report_crowd("one option", count, BENCH_SECONDS, medians[0], medians[2]);
    if (count > 1 && !bench_settings.ours_only)
        report_crowd("an option each", count, BENCH_SECONDS, medians[1], medians[2]);
    if (count == MOST_WRITERS && !bench_settings.ours_only) {
        report_crowd("one option, longest write", count, BENCH_SECONDS, bench_percentile(&together.longest, 100),
                     bench_percentile(&peer.longest, 100));
        report_crowd("one option, slowest below the mean", count, BENCH_SHARE, bench_percentile(&together.lag, 100),
                     bench_percentile(&peer.lag, 100));
    }
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {
        {"enqueue", enqueue, {100000}}, {"drain", drain, {100000}},         {"write", single_writes, {0}},
        {"pick-up", pick_up, {0}},      {"writers", writers, {1, 2, 4, 8}},
    };
    const char *parent = getenv("WPCRON_BENCH_DIR");
    FILE *backing = tmpfile();

    BENCH_TRUE(backing && ftruncate(fileno(backing), sizeof *board) == 0);
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(backing), 0);
    BENCH_TRUE(fclose(backing) == 0 && board != MAP_FAILED);
    cluster_create(&cluster, parent ? parent : "/var/tmp", true);
    BENCH_OK(wpcron_postgres_store(&store, cluster.conninfo, NULL));
    int status = bench_main(argc, argv, rows, BENCH_COUNT(rows));
    wpcron_free_store(&store);
    cluster_destroy(&cluster);
    return status;
}
