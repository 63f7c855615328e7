/* Counts, health, and coming and recent runs by period. */
#include "admin/operations/call.h"

#include "admin/ranking.h"
#include "base/clock.h"
#include "base/error.h"

#include <stdlib.h>

enum {
    MOST_PERIODS = 1000,    /* as request.c allows */
    MOST_PROJECTED = 200,   /* a hook with more events shows only the next run of each */
    CALENDAR_BATCH = 64,    /* matches asked for at once */
    CALENDAR_BUDGET = 30000 /* matches in one overview */
};

struct periods {
    int64_t since;
    int64_t step;
    int64_t size;
    int64_t now;
    int64_t budget;
    int64_t counts[MOST_PERIODS];
};

static int64_t end_of(const struct periods *periods)
{
    return periods->since + periods->step * periods->size;
}

static void divide(struct periods *periods, const struct call *call, const char *span)
{
    periods->now = call->now;
    periods->size = call_integer(call, "periods", 48);
    periods->step = (call_integer(call, span, SECONDS_PER_DAY) + periods->size - 1) / periods->size;
}

static int64_t fill(wpcron *cron, struct periods *periods, wpcron_query query)
{
    query.since = periods->since;
    return wpcron_histogram(cron, &query, periods->step, periods->counts, (size_t)periods->size);
}

/* New, or NULL for want of memory. */
static json_t *counts_of(const struct periods *periods)
{
    json_t *counts = json_array();

    for (int64_t i = 0; i < periods->size; i++) {
        if (json_array_append_new(counts, json_integer(periods->counts[i])) != 0) {
            json_decref(counts);
            return NULL;
        }
    }
    return counts;
}

/* Adds the runs that follow the event's next one and the present: missed ones collapse into that one. */
static void project_interval(struct periods *periods, const wpcron_event *event)
{
    int64_t before = max_i64(periods->now - event->timestamp, 0) / event->interval;

    for (int64_t i = 0; i < periods->size; i++) {
        int64_t last = periods->since + (i + 1) * periods->step - 1;
        int64_t through = max_i64((last - event->timestamp) / event->interval, before);

        periods->counts[i] += through - before;
        before = through;
    }
}

static void project_calendar(struct periods *periods, const wpcron_event *event)
{
    int64_t times[CALENDAR_BATCH];
    int64_t after = max_i64(event->timestamp, periods->now);

    for (size_t wanted = 2; after < end_of(periods) && periods->budget > 0; wanted = CALENDAR_BATCH) {
        int64_t count = wpcron_preview(event->cron, event->timezone, after, times, wanted);

        if (count <= 0)
            return;
        for (int64_t i = 0; i < count && times[i] < end_of(periods); i++)
            periods->counts[(times[i] - periods->since) / periods->step]++;
        periods->budget -= count;
        after = times[count - 1];
    }
}

static int project(wpcron *, const wpcron_event *event, void *periods)
{
    if (event->cron)
        project_calendar(periods, event);
    else if (event->interval > 0)
        project_interval(periods, event);
    return 0;
}

static int add_lane(wpcron *cron, struct periods *periods, const struct ranked *hook, json_t *lanes)
{
    const wpcron_query overdue = {.hook = hook->name, .until = periods->since - 1};
    const wpcron_query series = {.hook = hook->name, .flags = WPCRON_ONLY_RECURRING};
    json_int_t pending = member_integer(hook->facts, "pending");
    int64_t result = fill(cron, periods, (wpcron_query){.hook = hook->name, .status = WPCRON_STATUS_PENDING});

    if (result >= 0 && hook->rank < periods->since) {
        result = wpcron_count(cron, &overdue);
        periods->counts[0] += result;
    }
    if (result >= 0 && pending <= MOST_PROJECTED)
        result = wpcron_each(cron, &series, project, periods);
    if (result < 0)
        return (int)result;
    json_t *lane = json_pack("{ss sI sI so}", "hook", hook->name, "next", (json_int_t)hook->rank, "pending", pending,
                             "counts", counts_of(periods));

    return json_array_append_new(lanes, lane) == 0 ? 0 : fail_memory();
}

/* Takes over `value`. */
static int put(json_t *object, const char *name, json_t *value)
{
    return json_object_set_new(object, name, value) == 0 ? 0 : fail_memory();
}

static int add_timeline(struct call *call, struct periods *periods, json_t *overview)
{
    struct ranked *hooks = ranking_by(json_object_get(json_object_get(overview, "status"), "hooks"), "next");
    json_t *lanes = json_array();
    json_int_t more = 0;
    int result = hooks && lanes ? 0 : fail_memory();

    divide(periods, call, "ahead");
    periods->since = call->now;
    periods->budget = CALENDAR_BUDGET;
    for (const struct ranked *hook = hooks; result >= 0 && hook->name; hook++) {
        if (hook->rank && (int64_t)json_array_size(lanes) < call_integer(call, "hooks", 12))
            result = add_lane(call->cron, periods, hook, lanes);
        else if (hook->rank)
            more++;
    }
    if (result >= 0)
        result = put(overview, "timeline",
                     json_pack("{sI sI sI sO}", "since", (json_int_t)periods->since, "step", (json_int_t)periods->step,
                               "more", more, "hooks", lanes));
    json_decref(lanes);
    free(hooks);
    return result;
}

static int add_series(wpcron *cron, struct periods *periods, json_t *chart, const char *name, unsigned status)
{
    int64_t result = fill(cron, periods, (wpcron_query){.status = status});

    return result < 0 ? (int)result : put(chart, name, counts_of(periods));
}

/* Periods begin at multiples of the step, so that bars keep their heights from one look to the next. */
static int add_chart(struct call *call, struct periods *periods, json_t *overview)
{
    divide(periods, call, "behind");
    periods->since = max_i64((call->now / periods->step + 1 - periods->size) * periods->step, 1);
    json_t *chart = json_pack("{sI sI}", "since", (json_int_t)periods->since, "step", (json_int_t)periods->step);
    int result = put(overview, "chart", chart);

    if (result >= 0)
        result = add_series(call->cron, periods, chart, "complete", WPCRON_STATUS_COMPLETE);
    if (result >= 0)
        result = add_series(call->cron, periods, chart, "failed", WPCRON_STATUS_FAILED | WPCRON_STATUS_RETRIED);
    return result;
}

static int add_report(wpcron *cron, json_t *overview, const char *name, int (*make)(wpcron *, json_t **))
{
    json_t *report = NULL;
    int result = make(cron, &report);

    return result < 0 ? result : put(overview, name, report);
}

int64_t overview_whole(struct call *call)
{
    struct periods *periods = calloc(1, sizeof *periods);
    json_t *overview = json_pack("{sI}", "now", (json_int_t)call->now);
    int result = periods && overview ? 0 : fail_memory();

    if (result >= 0)
        result = add_report(call->cron, overview, "status", wpcron_status);
    if (result >= 0)
        result = add_report(call->cron, overview, "health", wpcron_health);
    if (result >= 0)
        result = add_timeline(call, periods, overview);
    if (result >= 0)
        result = add_chart(call, periods, overview);
    if (result >= 0)
        call_emit(call, json_incref(overview));
    json_decref(overview);
    free(periods);
    return result;
}

static int emit_report(struct call *call, int (*make)(wpcron *, json_t **))
{
    json_t *report = NULL;
    int result = make(call->cron, &report);

    return result < 0 ? result : call_emit(call, report);
}

int64_t overview_status(struct call *call)
{
    return emit_report(call, wpcron_status);
}

int64_t overview_health(struct call *call)
{
    return emit_report(call, wpcron_health);
}
