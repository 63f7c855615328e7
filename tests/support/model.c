#include "model.h"

#include <stdio.h>
#include <string.h>

void model_expect(const struct model *model, bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    print_error("WPCRON_SEED=%d, step %d: %s does not hold (last error: %s)\n", model->seed, model->step, condition,
                wpcron_error_message());
    _fail(file, line);
}

bool model_is_due(const struct model *model, const struct job *job)
{
    return job->stage == JOB_WAITING && job->due <= model->now && !(model->paused && strcmp(job->hook, "b") == 0);
}

static bool runs_at_most_once(const struct job *job)
{
    return strcmp(job->hook, "once") == 0;
}

/* Its runner's lease may be over, so that what became of the run is lost. */
static bool may_repeat(const struct model *model, const struct job *job)
{
    return job->claimed && model->travelled - job->ran_at >= LEASE - 1 && !runs_at_most_once(job);
}

static bool may_be_given_up(const struct job *job)
{
    return job->mishaps >= (runs_at_most_once(job) ? 1 : 3);
}

static size_t place_of(const wpcron_event *event)
{
    return (size_t)json_integer_value(json_array_get(event->args, 0));
}

/* A series may have a new time after a run, or if it moved on by a clock that has since gone back. */
static void move_on(const struct model *model, struct job *job, int64_t timestamp)
{
    bool ended = job->stage == JOB_RAN || may_be_given_up(job);
    /* Or a run that was handed back or interrupted is due at once, out of step. */
    bool owed =
        job->set_back && timestamp <= model->now && (job->stage == JOB_WAITING ? timestamp < job->due : job->claimed);

    EXPECT(model, job->interval && (owed || (timestamp - job->asked) % job->interval == 0));
    EXPECT(model, timestamp <= job->latest + job->interval);
    if (job->set_back < 20 * MINUTE && !owed)
        EXPECT(model, ended && timestamp > job->due && (job->stage != JOB_RAN || timestamp > job->ran_clock));
    job->stage = JOB_WAITING;
    job->due = timestamp;
}

struct job *model_run(struct model *model, const wpcron_event *event)
{
    struct job *job = &model->jobs[place_of(event)];

    EXPECT(model, event->id == job->id && (job->stage == JOB_WAITING || job->stage == JOB_RAN));
    if (strcmp(job->key, event->idempotency_key) == 0) {
        EXPECT(model, may_repeat(model, job) || (job->stage == JOB_WAITING && event->attempt > 1));
        job->stage = JOB_WAITING;
    } else {
        EXPECT(model, job->interval || !job->occurrences);
        job->occurrences++;
        if (job->stage == JOB_RAN)
            move_on(model, job, event->timestamp);
    }
    if (event->timestamp != job->due && event->attempt == 1)
        move_on(model, job, event->timestamp);
    if (event->attempt > 1) /* an interrupted run is due at once, whatever the clock has done */
        job->due = event->timestamp;
    EXPECT(model, model_is_due(model, job));
    snprintf(job->key, sizeof(job->key), "%s", event->idempotency_key);
    job->stage = JOB_RAN;
    job->ran_at = model->travelled;
    job->ran_clock = model->now;
    return job;
}

struct sighting {
    int64_t id;
    int64_t timestamp;
    unsigned statuses;
    int attempts;
};

static int sight(wpcron *, const wpcron_event *event, void *data)
{
    struct sighting *sighting = (struct sighting *)data + place_of(event);

    *sighting = (struct sighting){event->id, event->timestamp, sighting->statuses | event->status, event->attempt};
    return 0;
}

static void compare_job(const struct model *model, struct job *job, const struct sighting *seen, bool faulty)
{
    if (seen->statuses & WPCRON_STATUS_IN_PROGRESS) {
        EXPECT(model, job->stage != JOB_OVER && seen->id == job->id && (faulty || job->claimed));
        job->claimed = true;
        job->mishaps += faulty;
        return;
    }
    if (!seen->statuses) {
        EXPECT(model, job->stage != JOB_WAITING || may_be_given_up(job));
        EXPECT(model, job->stage == JOB_OVER || job->stage == JOB_CANCELED || !job->interval);
        job->stage = JOB_OVER;
    } else if (seen->attempts) { /* it was interrupted */
        EXPECT(model, job->mishaps && (job->stage == JOB_WAITING || (job->stage == JOB_RAN && may_repeat(model, job))));
        job->stage = JOB_WAITING;
        job->due = seen->timestamp;
    } else {
        EXPECT(model, seen->id == job->id && (job->stage == JOB_WAITING || job->stage == JOB_RAN));
        if (job->stage == JOB_RAN || seen->timestamp != job->due)
            move_on(model, job, seen->timestamp);
    }
    job->claimed = false;
}

void model_compare(struct model *model, wpcron *cron, bool faulty)
{
    struct sighting seen[MOST_JOBS] = {0};
    int64_t running = wpcron_each(cron, QUERY(.status = WPCRON_STATUS_IN_PROGRESS), sight, seen);
    int64_t pending = wpcron_each(cron, NULL, sight, seen);

    EXPECT(model, running >= 0 && pending >= 0);
    for (int i = 0; i < model->count; i++) {
        struct job *job = &model->jobs[i];

        job->latest = job->latest > model->now ? job->latest : model->now;
        job->set_back = job->set_back > job->latest - model->now ? job->set_back : job->latest - model->now;
        compare_job(model, job, &seen[i], faulty);
        pending -= (seen[i].statuses & WPCRON_STATUS_PENDING) != 0;
    }
    EXPECT(model, pending == 0); /* or an event is there twice */
}

struct tally {
    int64_t number;
    int complete[MOST_JOBS];
};

static int count_run(wpcron *, const wpcron_run *run, void *data)
{
    struct tally *tally = data;

    tally->complete[place_of(&run->event)] += run->event.status == WPCRON_STATUS_COMPLETE;
    return run->number != ++tally->number;
}

void model_compare_history(const struct model *model, wpcron *cron)
{
    const unsigned finished =
        WPCRON_STATUS_COMPLETE | WPCRON_STATUS_FAILED | WPCRON_STATUS_CANCELED | WPCRON_STATUS_RETRIED;
    struct tally tally = {0};

    EXPECT(model, wpcron_each_run(cron, NULL, count_run, &tally) == wpcron_count(cron, QUERY(.status = finished)));
    for (int i = 0; i < model->count; i++) {
        const struct job *job = &model->jobs[i];

        EXPECT(model, tally.complete[i] <= job->occurrences && tally.complete[i] >= job->occurrences - job->mishaps);
    }
}
