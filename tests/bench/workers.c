/* A started handle: how its workers scale, how promptly they start, and what they cost when idle. */
#include "harness/harness.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>
#include <wpcron/queue.h>

constexpr int BYSTANDERS = 10000; /* future events in the store meanwhile */
constexpr int SLEEPING_JOBS = 240;
constexpr int PICK_UPS = 500;
constexpr int IDLE_SECONDS = 3;
constexpr int PATIENCE = 30; /* seconds to wait for one job */

static void await(sem_t *done)
{
    struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE};

    while (sem_timedwait(done, &deadline) != 0)
        if (errno != EINTR)
            bench_fail("a job did not run within %d seconds", PATIENCE);
}

static int sleep_briefly(wpcron *, const wpcron_event *, void *data)
{
    bench_sleep(0.010);
    return sem_post(data);
}

/* From the start of the workers until they have stopped, with every run recorded. */
static double run_sleepers(void *data)
{
    wpcron *cron = bench_open(bench_new_path().text);
    wpcron_event *jobs = bench_allocate(SLEEPING_JOBS, sizeof *jobs);
    sem_t done;

    BENCH_EQUAL(sem_init(&done, 0, 0), 0);
    BENCH_OK(wpcron_add_action(cron, "sleep", sleep_briefly, &done, 10));
    for (int i = 0; i < SLEEPING_JOBS; i++)
        jobs[i].hook = "sleep";
    BENCH_EQUAL(wpcron_enqueue(cron, jobs, SLEEPING_JOBS, NULL), SLEEPING_JOBS);
    double start = bench_now();
    BENCH_OK(wpcron_start(cron, *(const int *)data));
    for (int i = 0; i < SLEEPING_JOBS; i++)
        await(&done);
    BENCH_OK(wpcron_stop(cron, -1));
    double elapsed = bench_now() - start;
    BENCH_EQUAL(wpcron_count(cron, &(wpcron_query){.status = WPCRON_STATUS_COMPLETE}), SLEEPING_JOBS);
    bench_close(cron);
    sem_destroy(&done);
    free(jobs);
    return elapsed / SLEEPING_JOBS;
}

static void scaling(int64_t size)
{
    bench_compare("8 workers on 10 ms jobs, a job", size, (struct bench_side){"", run_sleepers, &(int){8}},
                  (struct bench_side){"one worker", run_sleepers, &(int){1}}, 7.5);
}

static void report_percentile(const char *work, struct bench_samples *samples, double percent, double limit)
{
    bench_report(&(struct bench_result){.work = work, .ours = bench_percentile(samples, percent), .limit = limit});
}

struct lateness {
    struct bench_samples samples;
    sem_t done;
};

static int note_lateness(wpcron *, const wpcron_event *event, void *data)
{
    struct lateness *lateness = data;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    BENCH_TRUE(now.tv_sec >= event->timestamp);
    bench_add(&lateness->samples, (double)(now.tv_sec - event->timestamp) + (double)now.tv_nsec * 1e-9);
    return sem_post(&lateness->done);
}

/* One event a second, so the size is both the number of samples and the row's length. */
static void punctuality(int64_t seconds)
{
    wpcron *cron = bench_open(bench_filled_store(BYSTANDERS).text);
    struct lateness lateness = {.samples = {0}};
    int64_t first = time(NULL) + 2;

    BENCH_EQUAL(sem_init(&lateness.done, 0, 0), 0);
    BENCH_OK(wpcron_add_action(cron, "timed", note_lateness, &lateness, 10));
    for (int64_t i = 0; i < seconds; i++)
        BENCH_EQUAL(wpcron_enqueue(cron, &(wpcron_event){.hook = "timed", .timestamp = first + i}, 1, NULL), 1);
    BENCH_OK(wpcron_start(cron, 1));
    for (int64_t i = 0; i < seconds; i++)
        await(&lateness.done);
    bench_close(cron);
    report_percentile("Start after the due second, median", &lateness.samples, 50, 0);
    report_percentile(bench_format("Start after the due second, p99 of %lld", (long long)seconds).text,
                      &lateness.samples, 99, 0.005);
    bench_free_samples(&lateness.samples);
}

/* Shared between the process that adds and the one that runs. */
struct relay {
    struct bench_path path;
    int workers;
    sem_t done;
    sem_t finished;
    double started;
};

static int note_start(wpcron *, const wpcron_event *, void *data)
{
    struct relay *relay = data;

    relay->started = bench_now();
    return sem_post(&relay->done);
}

static void serve_relay(void *data)
{
    struct relay *relay = data;
    wpcron *cron = bench_open(relay->path.text);

    BENCH_OK(wpcron_add_action(cron, "relayed", note_start, relay, 10));
    BENCH_OK(wpcron_start(cron, relay->workers));
    BENCH_EQUAL(sem_wait(&relay->finished), 0);
    bench_close(cron);
}

static void time_pick_ups(struct relay *relay, struct bench_samples *after_return, struct bench_samples *after_call)
{
    wpcron *cron = bench_open(relay->path.text);

    /* The first, untimed, also waits for the other process to be ready. */
    for (uint64_t i = 0; i <= PICK_UPS; i++) {
        /* Long enough for the workers to fall asleep, and uneven, so as not to keep step with any timer. */
        bench_sleep(0.003 + (double)(bench_scramble(i) % 2000) * 1e-6);
        double called = bench_now();
        BENCH_EQUAL(wpcron_enqueue(cron, &(wpcron_event){.hook = "relayed"}, 1, NULL), 1);
        double returned = bench_now();
        await(&relay->done);
        if (i > 0) {
            bench_add(after_return, relay->started > returned ? relay->started - returned : 0);
            bench_add(after_call, relay->started - called);
        }
    }
    bench_close(cron);
}

static void pick_up(int64_t workers)
{
    struct relay *relay = bench_share(sizeof *relay);
    struct bench_samples after_return = {0};
    struct bench_samples after_call = {0};
    struct bench_text work = bench_format("Pick-up from another process, %d started", (int)workers);

    relay->path = bench_filled_store(BYSTANDERS);
    relay->workers = (int)workers;
    BENCH_EQUAL(sem_init(&relay->done, 1, 0), 0);
    BENCH_EQUAL(sem_init(&relay->finished, 1, 0), 0);
    pid_t runner = bench_fork(serve_relay, relay);
    time_pick_ups(relay, &after_return, &after_call);
    BENCH_EQUAL(sem_post(&relay->finished), 0);
    bench_join(runner);
    report_percentile(bench_format("%s: after the acknowledgement, median", work.text).text, &after_return, 50, 0.0003);
    report_percentile(bench_format("%s: after the acknowledgement, p99", work.text).text, &after_return, 99, 0);
    report_percentile(bench_format("%s: after the call, median", work.text).text, &after_call, 50, 0);
    bench_free_samples(&after_return);
    bench_free_samples(&after_call);
}

static void idle(int64_t size)
{
    wpcron *cron = bench_open(bench_filled_store(size).text);
    int64_t runs = 0;

    bench_add_counters(cron, &runs);
    BENCH_OK(wpcron_start(cron, 8));
    /* One job first, so that whatever running starts is there too. */
    BENCH_EQUAL(wpcron_enqueue(cron, &(wpcron_event){.hook = "hook_0"}, 1, NULL), 1);
    bench_sleep(1);
    double start = bench_cpu_time();
    bench_sleep(IDLE_SECONDS);
    double share = (bench_cpu_time() - start) / IDLE_SECONDS;
    bench_close(cron);
    BENCH_EQUAL(runs, 1);
    bench_report(&(struct bench_result){.work = "8 idle workers, share of a processor",
                                        .size = size,
                                        .unit = BENCH_SHARE,
                                        .ours = share,
                                        .limit = 0.001});
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"scaling", scaling, {0}},
                                            {"punctuality", punctuality, {15}},
                                            {"pick-up", pick_up, {1, 8}},
                                            {"idle", idle, {BYSTANDERS}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
