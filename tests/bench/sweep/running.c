/* The calls that run events. Each runs one live job, beside a schedule that must stay as it is. */
#include "sweep.h"

static int live_action(wpcron *cron, const wpcron_event *, void *)
{
    return wpcron_should_stop(cron) != 0 ? WPCRON_FAILED : wpcron_log(cron, "a line for the history");
}

/* The schedule's own hooks get callbacks too where `crowded`, so that only the pass's limits keep them back. */
static void change_actions(struct trial *trial, bool crowded,
                           int (*change)(wpcron *, const char *, wpcron_action *, void *, int))
{
    BENCH_OK(change(trial->cron, "live", live_action, NULL, 10));
    for (int i = 0; crowded && i < BENCH_HOOKS; i++)
        BENCH_OK(change(trial->cron, bench_format("hook_%d", i).text, bench_count_event, &trial->count, 10));
}

static void enqueue_live(struct trial *trial, int priority)
{
    wpcron_event event = {.hook = "live", .args = trial->fresh.event.args, .group = "live", .priority = priority};

    BENCH_EQUAL(wpcron_enqueue(trial->cron, &event, 1, &trial->id), 1);
}

static void add_action(struct trial *trial)
{
    change_actions(trial, false, wpcron_add_action);
}

static void remove_action(struct trial *trial)
{
    change_actions(trial, false, wpcron_remove_action);
}

/* A first tick takes note of the new callback. */
static void settle(struct trial *trial)
{
    add_action(trial);
    BENCH_EQUAL(wpcron_tick(trial->cron), 0);
}

static void add_job(struct trial *trial)
{
    add_action(trial);
    enqueue_live(trial, 0);
}

static void add_job_to_crowd(struct trial *trial)
{
    change_actions(trial, true, wpcron_add_action);
    enqueue_live(trial, 0);
}

static void add_urgent_job(struct trial *trial)
{
    change_actions(trial, true, wpcron_add_action);
    enqueue_live(trial, 1);
}

static void leave_crowd(struct trial *trial)
{
    BENCH_EQUAL(trial->count, 0);
    change_actions(trial, true, wpcron_remove_action);
}

static void pause_crowd(struct trial *trial)
{
    BENCH_EQUAL(wpcron_pause(trial->cron, NULL, "bulk"), 1);
    add_job_to_crowd(trial);
}

static void resume_crowd(struct trial *trial)
{
    leave_crowd(trial);
    BENCH_EQUAL(wpcron_resume(trial->cron, NULL, "bulk"), 1);
}

static void tick_idle(struct trial *trial)
{
    BENCH_EQUAL(wpcron_tick(trial->cron), 0);
}

static void spawn_idle(struct trial *trial)
{
    BENCH_EQUAL(wpcron_spawn(trial->cron), 0);
}

static void run_nothing(struct trial *trial)
{
    BENCH_EQUAL(wpcron_run_due(trial->cron, NULL), 0);
}

static void timeout(struct trial *trial)
{
    BENCH_TRUE(wpcron_timeout(trial->cron) >= 0);
}

static void descriptor(struct trial *trial)
{
    BENCH_OK(wpcron_descriptor(trial->cron));
}

static void start_and_stop(struct trial *trial)
{
    BENCH_OK(wpcron_start(trial->cron, 4));
    BENCH_OK(wpcron_stop(trial->cron, -1));
}

static void tick(struct trial *trial)
{
    BENCH_EQUAL(wpcron_tick(trial->cron), 1);
}

static void run_within(const struct trial *trial, wpcron_limits limits)
{
    BENCH_EQUAL(wpcron_run_due(trial->cron, &limits), 1);
}

static void run_all(struct trial *trial)
{
    run_within(trial, (wpcron_limits){0});
}

static void run_first(struct trial *trial)
{
    run_within(trial, (wpcron_limits){.count = 1});
}

static void run_id(struct trial *trial)
{
    run_within(trial, (wpcron_limits){.id = trial->id});
}

static void run_hook(struct trial *trial)
{
    run_within(trial, (wpcron_limits){.hooks = (const char *[]){"live", NULL}});
}

static void run_group(struct trial *trial)
{
    run_within(trial, (wpcron_limits){.groups = (const char *[]){"live", NULL}});
}

static void run_other_groups(struct trial *trial)
{
    run_within(trial, (wpcron_limits){.exclude_groups = (const char *[]){"bulk", NULL}});
}

static void run_a_job(struct trial *trial)
{
    add_job(trial);
    run_all(trial);
    remove_action(trial);
}

static void newest_runs(struct trial *trial)
{
    wpcron_query query = {.flags = WPCRON_DESCENDING, .limit = 50};

    BENCH_TRUE(wpcron_each_run(trial->cron, &query, bench_count_run, &trial->count) > 0);
}

const struct call running_calls[] = {
    {"tick, idle", 0, settle, tick_idle, remove_action},
    {"spawn, idle", 0, settle, spawn_idle, remove_action},
    {"run_due, idle", 0, settle, run_nothing, remove_action},
    {"tick, one job", CALL_WRITES, add_job, tick, remove_action},
    {"tick, one job beside a paused group", CALL_WRITES, pause_crowd, tick, resume_crowd},
    {"run_due, one job", CALL_WRITES, add_job, run_all, remove_action},
    {"run_due, the most urgent job", CALL_WRITES, add_urgent_job, run_first, leave_crowd},
    {"run_due, one id", CALL_WRITES, add_job_to_crowd, run_id, leave_crowd},
    {"run_due, one hook", CALL_WRITES, add_job_to_crowd, run_hook, leave_crowd},
    {"run_due, one group", CALL_WRITES, add_job_to_crowd, run_group, leave_crowd},
    {"run_due, a group excluded", CALL_WRITES, add_job_to_crowd, run_other_groups, leave_crowd},
    {"each_run, the newest page", 0, run_a_job, newest_runs, NULL},
    {"start and stop, 4 workers", 0, settle, start_and_stop, remove_action},
    {"descriptor", 0, settle, descriptor, remove_action},
    {"timeout", 0, settle, timeout, remove_action},
    {0},
};
