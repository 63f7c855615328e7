/* The calls that change the schedule. */
#include "sweep.h"

enum {
    BATCH = 100
};

static void enqueue(struct trial *trial)
{
    BENCH_EQUAL(wpcron_enqueue(trial->cron, &trial->fresh.event, 1, &trial->id), 1);
}

static void enqueue_unique(struct trial *trial)
{
    trial->fresh.event.flags |= WPCRON_UNIQUE;
    enqueue(trial);
}

static void skip_unique(struct trial *trial)
{
    trial->found.event.flags |= WPCRON_UNIQUE;
    BENCH_EQUAL(wpcron_enqueue(trial->cron, &trial->found.event, 1, NULL), 0);
}

static void enqueue_batch(struct trial *trial)
{
    wpcron_event events[BATCH];

    for (int i = 0; i < BATCH; i++) {
        events[i] = trial->fresh.event;
        events[i].hook = "batch";
    }
    BENCH_EQUAL(wpcron_enqueue(trial->cron, events, BATCH, NULL), BATCH);
}

static void unschedule_batch(struct trial *trial)
{
    BENCH_EQUAL(wpcron_unschedule_hook(trial->cron, "batch"), BATCH);
}

static void schedule_single(struct trial *trial)
{
    const wpcron_event *event = &trial->fresh.event;

    BENCH_OK(wpcron_schedule_single_event(trial->cron, event->timestamp, event->hook, event->args));
}

static void call_recurring(const struct trial *trial,
                           int (*call)(wpcron *, int64_t, const char *, const char *, const json_t *))
{
    const wpcron_event *event = &trial->fresh.event;

    BENCH_OK(call(trial->cron, event->timestamp, "daily", event->hook, event->args));
}

static void schedule(struct trial *trial)
{
    call_recurring(trial, wpcron_schedule_event);
}

static void reschedule(struct trial *trial)
{
    call_recurring(trial, wpcron_reschedule_event);
}

static void ensure(struct trial *trial)
{
    call_recurring(trial, wpcron_ensure_event);
}

static void unschedule(struct trial *trial)
{
    const wpcron_event *event = &trial->fresh.event;

    BENCH_OK(wpcron_unschedule_event(trial->cron, event->timestamp, event->hook, event->args));
}

static void clear(struct trial *trial)
{
    BENCH_EQUAL(wpcron_clear_scheduled_hook(trial->cron, trial->fresh.hook, trial->fresh.event.args), 1);
}

static void cancel(struct trial *trial)
{
    BENCH_EQUAL(wpcron_cancel(trial->cron, &(wpcron_query){.id = trial->id}), 1);
}

static void edit(struct trial *trial)
{
    BENCH_EQUAL(wpcron_edit(trial->cron, &(wpcron_query){.id = trial->id}, &(wpcron_event){.priority = 1},
                            WPCRON_EDIT_PRIORITY),
                1);
}

static void enqueue_single(struct trial *trial)
{
    trial->fresh.event.schedule = NULL;
    trial->fresh.event.cron = NULL;
    trial->fresh.event.timezone = NULL;
    enqueue(trial);
}

static void run_now(struct trial *trial)
{
    BENCH_EQUAL(wpcron_run_now(trial->cron, &(wpcron_query){.id = trial->id}), 1);
}

static void enqueue_and_cancel(struct trial *trial)
{
    enqueue_single(trial);
    cancel(trial);
}

static void retry(struct trial *trial)
{
    BENCH_EQUAL(wpcron_retry(trial->cron, &(wpcron_query){.id = trial->id, .status = WPCRON_STATUS_CANCELED}), 1);
}

static void clean(struct trial *trial)
{
    BENCH_EQUAL(wpcron_clean(trial->cron, &(wpcron_query){.id = trial->id}), 1);
}

static void pause_hook(struct trial *trial)
{
    BENCH_EQUAL(wpcron_pause(trial->cron, trial->found.hook, NULL), 1);
}

static void resume_hook(struct trial *trial)
{
    BENCH_EQUAL(wpcron_resume(trial->cron, trial->found.hook, NULL), 1);
}

static void pause_group(struct trial *trial)
{
    BENCH_EQUAL(wpcron_pause(trial->cron, NULL, "bulk"), 1);
}

static void resume_group(struct trial *trial)
{
    BENCH_EQUAL(wpcron_resume(trial->cron, NULL, "bulk"), 1);
}

void save_schedule(struct trial *trial)
{
    BENCH_OK(wpcron_save_schedule(trial->cron, "stored", 600, NULL));
}

void delete_schedule(struct trial *trial)
{
    BENCH_OK(wpcron_delete_schedule(trial->cron, "stored"));
}

const struct call writing_calls[] = {
    /* These two read the history, so they come before the others have made it long. */
    {"retry, by id", CALL_WRITES, enqueue_and_cancel, retry, cancel},
    {"clean, by id", CALL_WRITES, enqueue_and_cancel, clean, NULL},
    {"schedule_single_event", CALL_WRITES, NULL, schedule_single, clear},
    {"schedule_event", CALL_WRITES, NULL, schedule, clear},
    {"reschedule_event", CALL_WRITES, NULL, reschedule, clear},
    {"ensure_event, new", CALL_WRITES, NULL, ensure, clear},
    {"ensure_event, in place", 0, ensure, ensure, clear},
    {"unschedule_event", CALL_WRITES, schedule_single, unschedule, NULL},
    {"clear_scheduled_hook", CALL_WRITES, schedule_single, clear, NULL},
    {"unschedule_hook, 100 events", CALL_WRITES, enqueue_batch, unschedule_batch, NULL},
    {"enqueue", CALL_WRITES, NULL, enqueue, clear},
    {"enqueue, 100 events", CALL_WRITES, NULL, enqueue_batch, unschedule_batch},
    {"enqueue, unique", CALL_WRITES, NULL, enqueue_unique, clear},
    {"enqueue, unique and skipped", 0, NULL, skip_unique, NULL},
    {"cancel, by id", CALL_WRITES, enqueue, cancel, NULL},
    {"edit, by id", CALL_WRITES, enqueue, edit, cancel},
    {"run_now, by id", CALL_WRITES, enqueue_single, run_now, cancel},
    {"pause, a hook", CALL_WRITES, NULL, pause_hook, resume_hook},
    {"resume, a hook", CALL_WRITES, pause_hook, resume_hook, NULL},
    {"pause, a group", CALL_WRITES, NULL, pause_group, resume_group},
    {"resume, a group", CALL_WRITES, pause_group, resume_group, NULL},
    {"save_schedule", CALL_WRITES, NULL, save_schedule, delete_schedule},
    {"delete_schedule", CALL_WRITES | CALL_SCANS, save_schedule, delete_schedule, NULL},
    {0},
};
