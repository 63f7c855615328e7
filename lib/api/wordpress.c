/* WordPress's calls that change the schedule. Each runs its filters once, and then decides under the lock. */
#include "api/handle.h"

enum {
    DUPLICATE_WINDOW = 600
};

enum manner {
    SINGLE,
    SERIES,
    ENSURE,
    RESCHEDULE
};

struct call {
    wpcron *cron;
    int64_t timestamp;
    const char *recurrence; /* NULL for a single event */
    int64_t interval;
    const char *hook;
    const json_t *args;
    bool ensures;
    int64_t result;
    json_t *filtered; /* owns the values above, once a schedule_event filter has been at them */
    struct subject subject;
};

json_t *filter_context(const char *hook, const json_t *args, int64_t timestamp, const char *recurrence,
                       int64_t interval)
{
    return json_pack("{sssIsososI}", "hook", hook, "timestamp", (json_int_t)timestamp, "schedule",
                     string_or_false(recurrence), "args", args ? json_deep_copy(args) : json_array(), "interval",
                     (json_int_t)interval);
}

static json_t *context_of(const struct call *call)
{
    return filter_context(call->hook, call->args, call->timestamp, call->recurrence, call->interval);
}

static int refused_by(enum filter filter)
{
    return fail_filtered(filter, "refused the change");
}

/* Whether the call is over, with its result: that is so after an error, or if a filter answers in its place. */
static bool preempted(struct call *call, enum filter filter)
{
    if (call->result < 0)
        return true;

    struct hooks *hooks = &call->cron->hooks;
    if (!hooks_filters(hooks, filter))
        return false;

    json_t *answer = json_null();
    call->result = hooks_filter(hooks, filter, &answer, context_of(call));
    int64_t count = json_integer_value(answer);
    bool over = !json_is_null(answer);
    if (json_is_false(answer) || count < 0)
        call->result = refused_by(filter);
    else if (answer && filter >= PRE_CLEAR_SCHEDULED_HOOK)
        call->result = count;
    json_decref(answer);
    return over;
}

static int check_call(struct call *call, bool timed)
{
    int error = subject_open(&call->subject, call->cron, call->hook, call->args);

    return error || !timed ? error : check_timestamp(call->timestamp);
}

/* The subject's room is left as it is, since clearing it would cost a look-up as much again. */
OUT_OF_LINE static void open_call(struct call *call, wpcron *cron, int64_t timestamp, const char *hook,
                                  const json_t *args, bool timed)
{
    call->cron = cron;
    call->timestamp = timestamp;
    call->recurrence = NULL;
    call->interval = 0;
    call->hook = hook;
    call->args = args;
    call->filtered = NULL;
    call->result = check_call(call, timed);
}

static int64_t close_call(struct call *call)
{
    subject_close(&call->subject);
    json_decref(call->filtered);
    return call->result;
}

static int resolve(struct call *call)
{
    call->interval = schedules_resolve(call->cron, call->recurrence);
    return (int)min_i64(call->interval, 0);
}

/* NULL for what is no string, or would be cut short at a NUL. */
static const char *name_in(const json_t *event, const char *key)
{
    const json_t *name = json_object_get(event, key);
    const char *string = json_string_value(name);

    return text_of(string).size == json_string_length(name) ? string : NULL;
}

static int filter_event(struct call *call)
{
    const char *recurrence = call->recurrence;

    call->filtered = context_of(call);
    int error = hooks_filter(&call->cron->hooks, SCHEDULE_EVENT, &call->filtered, context_of(call));
    if (error || !json_is_object(call->filtered))
        return error ? error : refused_by(SCHEDULE_EVENT);

    call->hook = name_in(call->filtered, "hook");
    call->args = json_object_get(call->filtered, "args");
    call->timestamp = object_integer(call->filtered, "timestamp");
    call->recurrence = object_string(call->filtered, "schedule");
    call->interval = call->recurrence ? schedule_interval(call->filtered) : 0;
    subject_close(&call->subject);
    error = check_call(call, true);
    if (!error && call->recurrence)
        error = recurrence && strcmp(recurrence, call->recurrence) == 0 ? check_interval(call->interval, recurrence)
                                                                        : resolve(call);
    return error ? fail_within(error, "after the schedule_event filters") : 0;
}

/* Identical single events within ten minutes of each other count as one. */
static bool is_duplicate(const struct state *state, const struct call *call, int64_t now)
{
    int64_t earliest = call->timestamp < now + DUPLICATE_WINDOW ? 0 : call->timestamp - DUPLICATE_WINDOW;
    int64_t latest = max_i64(call->timestamp, now) + DUPLICATE_WINDOW;

    return keys_earliest(state, &call->subject.key, earliest, latest) != NULL;
}

static bool has_recurrence(const struct event *event, const struct call *call)
{
    return event->rule && call->recurrence && event->rule->interval == call->interval &&
           strcmp(event->rule->schedule.bytes, call->recurrence) == 0;
}

static struct event *next_series(const struct state *state, const struct call *call, struct event *series)
{
    do {
        series = keys_next(state, &call->subject.key, true, 0, series);
    } while (series && series->canceled);
    return series;
}

/* An enqueued series is never replaced, so it does as well as one of the right recurrence. */
static bool is_ensured(const struct state *state, const struct call *call)
{
    struct event *series = next_series(state, call, NULL);

    while (series && series->wordpress && !has_recurrence(series, call))
        series = next_series(state, call, series);
    return series != NULL;
}

/* 1, or 0 for a duplicate. */
static int64_t decide_schedule(struct state *state, struct changes *changes, void *request)
{
    const struct call *call = request;
    struct draft draft = {.hook = call->subject.key.hook, .wordpress = 1};
    struct event *replaced = NULL;
    int error = ledger_check_clock(&call->cron->ledger, changes->now);

    if (error)
        return error;
    if (!call->recurrence && is_duplicate(state, call, changes->now))
        return call->ensures;
    if (call->ensures && call->recurrence) {
        if (is_ensured(state, call))
            return 1;
        replaced = next_series(state, call, NULL);
        for (struct event *other = replaced; other && (other = next_series(state, call, other));)
            changes_cancel(changes, other->id);
    }
    if (!replaced && (replaced = keys_like(state, &call->subject.key, call->timestamp, NULL)) &&
        has_recurrence(replaced, call))
        return 1;
    if (replaced) {
        event_draft(replaced, &draft);
        draft_clear_recurrence(&draft);
        draft.advanced = 0;
    } else {
        if ((error = check_room(call->cron, 1)))
            return error;
        draft.id = ++changes->last_id;
    }
    draft.timestamp = call->timestamp;
    draft.args = call->subject.key.args;
    draft.schedule = text_of(call->recurrence);
    draft.interval = call->interval;
    changes_put(changes, state, &draft);
    return 1;
}

/* Whether the series is in place, which takes no more than a look-up; the result says if that is durable. */
static bool is_in_place(struct call *call)
{
    struct ledger *ledger = &call->cron->ledger;
    int error = ledger_enter(ledger);
    bool ensured = !error && is_ensured(&ledger->state, call);
    int64_t revision = ledger->state.revision;

    ledger_leave(ledger, error);
    call->result = ensured ? ledger_make_durable(ledger, revision, false) : error;
    return ensured;
}

/* Moves the call on to the next occurrence, unless it is over. */
static bool advance(struct call *call)
{
    if (preempted(call, PRE_RESCHEDULE_EVENT))
        return false;

    int64_t now = ledger_now(&call->cron->ledger);
    call->timestamp = now + call->interval - max_i64(now - call->timestamp, 0) % call->interval;
    call->result = check_timestamp(call->timestamp);
    return true;
}

static int64_t store_event(struct call *call)
{
    int64_t result = hooks_filters(&call->cron->hooks, SCHEDULE_EVENT) ? filter_event(call) : 0;

    if (result == 0 && (result = ledger_write(&call->cron->ledger, decide_schedule, call)) == 0)
        return wpcron_fail(WPCRON_DUPLICATE_EVENT, "\"%s\" is already scheduled with these args within ten minutes",
                           call->hook);
    return min_i64(result, 0);
}

static int schedule(wpcron *cron, int64_t timestamp, const char *recurrence, const char *hook, const json_t *args,
                    enum manner manner)
{
    struct call call;

    open_call(&call, cron, timestamp, hook, args, true);
    call.recurrence = recurrence;
    call.ensures = manner == ENSURE;
    if (call.result == 0)
        call.result = ledger_use_keys(&cron->ledger);
    if (call.result == 0 && manner != SINGLE)
        call.result = resolve(&call);

    bool over = call.result < 0 || (manner == ENSURE && is_in_place(&call)) ||
                (manner == RESCHEDULE && !advance(&call)) || preempted(&call, PRE_SCHEDULE_EVENT);
    if (!over)
        call.result = store_event(&call);
    return (int)close_call(&call);
}

int wpcron_schedule_event(wpcron *cron, int64_t timestamp, const char *recurrence, const char *hook, const json_t *args)
{
    return schedule(cron, timestamp, recurrence, hook, args, SERIES);
}

int wpcron_schedule_single_event(wpcron *cron, int64_t timestamp, const char *hook, const json_t *args)
{
    return schedule(cron, timestamp, NULL, hook, args, SINGLE);
}

int wpcron_ensure_event(wpcron *cron, int64_t timestamp, const char *recurrence, const char *hook, const json_t *args)
{
    return schedule(cron, timestamp, recurrence, hook, args, ENSURE);
}

int wpcron_reschedule_event(wpcron *cron, int64_t timestamp, const char *recurrence, const char *hook,
                            const json_t *args)
{
    return schedule(cron, timestamp, recurrence, hook, args, RESCHEDULE);
}

static int64_t cancel_events(const struct call *call, bool any_args)
{
    struct matcher matcher;

    matcher_for_key(&matcher, &call->subject.key, NULL);
    matcher.query.status = WPCRON_STATUS_PENDING;
    if (any_args)
        matcher.key.args = (struct text){0};
    if (call->timestamp)
        matcher.query.since = matcher.query.until = call->timestamp;

    int64_t count = use_keys_for(call->cron, &matcher);
    if (count == 0)
        count = cancel_matches(call->cron, &matcher, NULL);
    if (!call->timestamp || count < 0)
        return count;
    return count ? 0 : fail_not_scheduled(call->hook, call->timestamp);
}

/* Each of the three calls is known by its filter. */
static int64_t unschedule(wpcron *cron, int64_t timestamp, const char *hook, const json_t *args, enum filter filter)
{
    struct call call;

    open_call(&call, cron, timestamp, hook, args, filter == PRE_UNSCHEDULE_EVENT);
    if (!preempted(&call, filter))
        call.result = cancel_events(&call, filter == PRE_UNSCHEDULE_HOOK);
    return close_call(&call);
}

int wpcron_unschedule_event(wpcron *cron, int64_t timestamp, const char *hook, const json_t *args)
{
    return (int)unschedule(cron, timestamp, hook, args, PRE_UNSCHEDULE_EVENT);
}

int64_t wpcron_clear_scheduled_hook(wpcron *cron, const char *hook, const json_t *args)
{
    return unschedule(cron, 0, hook, args, PRE_CLEAR_SCHEDULED_HOOK);
}

int64_t wpcron_unschedule_hook(wpcron *cron, const char *hook)
{
    return unschedule(cron, 0, hook, NULL, PRE_UNSCHEDULE_HOOK);
}
