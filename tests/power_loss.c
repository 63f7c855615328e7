/* The whole library on a disk that loses power, or fails, at each file operation in turn: across open, schedule,
 * run, seal, fold and close. Each job is known by its one argument. */
#include "support/disk.h"
#include "support/file_user.h"
#include "support/site.h"

#include <string.h>

enum {
    MOST_JOBS = 128,
    BATCH = 8
};

/* Where a job may be; several while a call's outcome is in doubt. */
enum {
    NOWHERE = 1,
    WAITING = 2, /* pending, or claimed by a runner that is gone */
    FINISHED = 4
};

struct job {
    unsigned allowed;
    unsigned found;
    int runs;
    int batch; /* the first job of its commit */
};

static struct {
    const char *path;
    _Atomic int64_t now;
    wpcron *cron;
    struct job jobs[MOST_JOBS];
    int count;
} world;

static struct job *job_of(const wpcron_event *event)
{
    return &world.jobs[json_integer_value(json_array_get(event->args, 0))];
}

static int work(wpcron *, const wpcron_event *event, void *)
{
    struct job *job = job_of(event);

    EXPECT(job->allowed & WAITING);
    job->allowed |= FINISHED;
    job->runs++;
    return 0;
}

static void expect_after(struct job *job, int64_t result, unsigned place)
{
    if (disk_succeeded(result))
        job->allowed = place;
    else if (result == WPCRON_OUTCOME_UNKNOWN)
        job->allowed |= place;
}

static bool open_store(void)
{
    /* So small a history is sealed every few runs, and yet keeps them all. */
    wpcron_options options = {.path = world.path,
                              .flags = WPCRON_NO_THREADS,
                              .clock = injected_clock,
                              .clock_data = &world.now,
                              .history_size = 32 * 1024};

    if (!world.cron && disk_succeeded(wpcron_open(&world.cron, &options)))
        assert_ok(wpcron_add_action(world.cron, "job", work, NULL, 10));
    return world.cron != NULL;
}

static void close_store(void)
{
    disk_succeeded(wpcron_close(world.cron));
    world.cron = NULL;
}

static void add(int count, int64_t timestamp)
{
    wpcron_event events[BATCH];
    int first = world.count;

    for (int i = 0; i < count; i++) {
        events[i] = (wpcron_event){.hook = "job", .args = json("[%d]", first + i), .timestamp = timestamp};
        world.jobs[world.count++] = (struct job){.allowed = NOWHERE, .batch = first};
    }

    int64_t result = count == 1 ? wpcron_schedule_single_event(world.cron, timestamp, "job", events[0].args)
                                : wpcron_enqueue(world.cron, events, (size_t)count, NULL);
    for (int i = first; i < world.count; i++)
        expect_after(&world.jobs[i], result, WAITING);
}

static void add_and_remove(void)
{
    add(1, world.now + DAY);
    expect_after(&world.jobs[world.count - 1],
                 wpcron_clear_scheduled_hook(world.cron, "job", json("[%d]", world.count - 1)), NOWHERE);
}

static void run(void)
{
    if (!disk_succeeded(wpcron_run_due(world.cron, NULL)) || disk_troubled())
        return;
    for (int i = 0; i < world.count; i++)
        if (world.jobs[i].runs)
            world.jobs[i].allowed = FINISHED;
}

/* Schedule one for later, enqueue a batch, add and remove one, run, close. */
static void play(const char *script)
{
    for (; *script; script++) {
        if (!open_store())
            continue;
        if (*script == 's')
            add(1, world.now + HOUR);
        else if (*script == 'e')
            add(BATCH, world.now);
        else if (*script == 'x')
            add_and_remove();
        else if (*script == 'r')
            run();
        else
            close_store();
    }
    close_store();
}

static int note_waiting(wpcron *, const wpcron_event *event, void *)
{
    EXPECT(job_of(event)->found == NOWHERE);
    job_of(event)->found = WAITING;
    return 0;
}

static int note_finished(wpcron *, const wpcron_run *finished, void *)
{
    EXPECT(job_of(&finished->event)->found == NOWHERE);
    job_of(&finished->event)->found = FINISHED;
    return 0;
}

/* Each job is in exactly one place that the answers so far allow, and each batch is whole or absent. */
static void inspect(void)
{
    const wpcron_query waiting = {.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS};
    const wpcron_query finished = {.status = WPCRON_STATUS_COMPLETE};

    EXPECT(open_store());
    for (int i = 0; i < world.count; i++)
        world.jobs[i].found = NOWHERE;
    EXPECT(wpcron_verify(world.cron) >= 0);
    EXPECT(wpcron_each(world.cron, &waiting, note_waiting, NULL) >= 0);
    EXPECT(wpcron_each_run(world.cron, &finished, note_finished, NULL) >= 0);
    for (struct job *job = world.jobs; job < world.jobs + world.count; job++) {
        EXPECT(job->found & job->allowed);
        EXPECT((job->found == NOWHERE) == (world.jobs[job->batch].found == NOWHERE));
    }
    close_store();
}

/* What a crash has left is all that there is from then on. */
static void crash(void)
{
    disk_crash();
    inspect();
    for (int i = 0; i < world.count; i++)
        world.jobs[i].allowed = world.jobs[i].found;
}

static bool trial(const char *path, enum disk_trouble trouble, unsigned variant)
{
    memset(&world, 0, sizeof world);
    world.now = T;
    world.path = path;
    play("sexrcserecxrse");

    bool troubled = disk_troubled();
    EXPECT(troubled || strstr(list_directory(world.path), "cron.history."));
    if (trouble != POWER_OFF && variant % 2) {
        disk_plan(FAIL_ONCE, 0);
        inspect();
    }
    crash();
    world.now += 2 * DAY;
    play("rr");
    for (int i = 0; i < world.count; i++)
        world.jobs[i].allowed = world.jobs[i].found == NOWHERE ? NOWHERE : FINISHED;
    crash();
    return troubled;
}

static void no_acknowledged_job_is_lost_with_the_power(void **state)
{
    disk_try_everywhere(*state, trial, POWER_OFF, soak(4, 200), 60);
}

static void a_failed_file_operation_gives_an_honest_error(void **state)
{
    disk_try_everywhere(*state, trial, FAIL_ONCE, soak(1, 20), 200);
}

static void a_disk_that_stays_broken_gives_honest_errors(void **state)
{
    disk_try_everywhere(*state, trial, FAIL_FROM_THEN_ON, soak(1, 20), 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_DIRECTORY(no_acknowledged_job_is_lost_with_the_power),
        IN_DIRECTORY(a_failed_file_operation_gives_an_honest_error),
        IN_DIRECTORY(a_disk_that_stays_broken_gives_honest_errors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
