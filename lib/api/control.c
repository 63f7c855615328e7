/* What an operator does to pending events. Each call selects and changes in one decision. */
#include "api/handle.h"

#include "state/args.h"

enum {
    EDIT_FIELDS = 2 * WPCRON_EDIT_PRIORITY - 1
};

struct control {
    const struct matcher *matcher;
    /* 1 if it changed the event, 0 if not, or an error. */
    int (*change)(struct control *control, const struct event *event);
    struct state *state;
    struct changes *changes;
    const struct draft *values; /* of an edit */
    unsigned fields;
    unsigned status;      /* under which the event was picked */
    struct sorted places; /* the keys and timestamps that this commit has given to events of WordPress's kind */
};

int check_clock(const wpcron *cron)
{
    return ledger_check_clock(&cron->ledger, ledger_now(&cron->ledger));
}

static int64_t decide_control(struct state *state, struct changes *changes, void *request)
{
    struct control *control = request;
    struct selection selection = {.matcher = control->matcher};
    const struct pick *page = NULL;
    int64_t changed = 0;

    control->state = state;
    control->changes = changes;
    select_collect(&selection, state);
    int64_t count = select_page(&selection, &page);
    for (int64_t i = 0; i < count; i++) {
        control->status = page[i].status;
        int result = control->change(control, state_event(state, page[i].id));
        changed += result;
        count = result < 0 ? result : count;
    }
    buffer_free(&selection.picks);
    sorted_free(&control->places);
    return count < 0 ? count : changed;
}

static int cancel(struct control *control, const struct event *event)
{
    if (event->canceled || (control->status != WPCRON_STATUS_PENDING &&
                            match_event(control->matcher, control->state, event, WPCRON_STATUS_PENDING)))
        return 0;
    changes_cancel(control->changes, event->id);
    return 1;
}

static int cancel_single(struct control *control, const struct event *event)
{
    return event->rule ? 0 : cancel(control, event);
}

/* Only its runner knows whether a claimed single event has begun. So that none begins after it was unscheduled,
 * it is marked too; but it is not counted, as it may have run. */
static int64_t decide_cancel(struct state *state, struct changes *changes, void *request)
{
    struct matcher *matcher = request;
    struct control control = {.matcher = matcher, .change = cancel};
    unsigned status = matcher->query.status;
    int64_t count = decide_control(state, changes, &control);

    if (count < 0 || status != WPCRON_STATUS_PENDING || matcher->query.limit || matcher->query.offset || !state->leases)
        return count;
    matcher->query.status = WPCRON_STATUS_IN_PROGRESS;
    control.change = cancel_single;
    int64_t marked = decide_control(state, changes, &control);
    matcher->query.status = status;
    return marked < 0 ? marked : count;
}

int64_t cancel_matches(wpcron *cron, struct matcher *matcher, void *)
{
    int64_t count = ledger_write(&cron->ledger, decide_cancel, matcher);

    if (count > 0)
        history_maintain(&cron->history, false);
    return count;
}

int64_t wpcron_cancel(wpcron *cron, const wpcron_query *query)
{
    return with_matcher(cron, query, NULL, WPCRON_STATUS_PENDING, TO_CHANGE, cancel_matches);
}

static int64_t control_pending(wpcron *cron, struct matcher *matcher, void *request)
{
    struct control *control = request;
    int error = check_clock(cron);

    matcher->query.status &= WPCRON_STATUS_PENDING;
    control->matcher = matcher;
    return error ? error : ledger_write(&cron->ledger, decide_control, control);
}

/* A change must not make one event swallow another, so one that would becomes of the kind that never does. */
static int put_changed(struct control *control, const struct event *event, struct draft *draft)
{
    if (draft->wordpress && !draft->resume) {
        struct key key;
        int error = 0;

        key_make(control->state, draft->hook, draft->args, &key);
        int64_t place = (int64_t)(key.hash >> 1);
        const struct entry *taken = sorted_seek(&control->places, place, draft->timestamp, NULL);
        if (keys_like(control->state, &key, draft->timestamp, event) ||
            (taken && taken->major == place && taken->minor == draft->timestamp))
            draft->wordpress = 0;
        else if ((error = sorted_add(&control->places, place, draft->timestamp, NULL)))
            return error;
    }
    changes_put(control->changes, control->state, draft);
    return 1;
}

/* A series runs then too, beside its own times. */
static void draft_run_at(struct draft *draft, int64_t now)
{
    if (draft_recurs(draft) && !draft->resume && draft->timestamp > now)
        draft->resume = draft->timestamp;
    else if (draft->resume && draft->timestamp <= now && draft->requested < UINT8_MAX)
        draft->requested++;
    draft->timestamp = min_i64(draft->timestamp, now);
}

static int run_now(struct control *control, const struct event *event)
{
    struct draft draft;

    event_draft(event, &draft);
    draft_run_at(&draft, control->changes->now);
    if (draft.timestamp == event->timestamp && draft.requested == event->requested)
        return 1;
    return put_changed(control, event, &draft);
}

static void edit_recurrence(struct draft *draft, const struct draft *values, bool timed)
{
    int64_t regular = draft->resume && !timed ? draft->resume : draft->timestamp;

    draft_clear_recurrence(draft);
    draft->schedule = values->schedule;
    draft->interval = values->interval;
    draft->cron = values->cron;
    draft->timezone = values->timezone;
    draft->timestamp = values->cron.size ? values->timestamp : regular;
}

static int edit(struct control *control, const struct event *event)
{
    const struct draft *values = control->values;
    unsigned fields = control->fields;
    struct draft draft;

    event_draft(event, &draft);
    draft.hook = fields & WPCRON_EDIT_HOOK ? values->hook : draft.hook;
    draft.args = fields & WPCRON_EDIT_ARGS ? values->args : draft.args;
    draft.group = fields & WPCRON_EDIT_GROUP ? values->group : draft.group;
    draft.priority = fields & WPCRON_EDIT_PRIORITY ? values->priority : draft.priority;
    if (fields & WPCRON_EDIT_TIMESTAMP) {
        draft.timestamp = values->timestamp;
        draft.resume = draft.requested = draft.advanced = 0;
    }
    if (fields & WPCRON_EDIT_RECURRENCE)
        edit_recurrence(&draft, values, fields & WPCRON_EDIT_TIMESTAMP);
    if (event->claim && event->rule && !draft_recurs(&draft))
        return wpcron_fail(WPCRON_BUSY, "event %lld cannot stop recurring while it runs", (long long)event->id);

    return put_changed(control, event, &draft);
}

/* Edits the matches or, without values, has them run now. */
static int64_t change_pending(wpcron *cron, const wpcron_query *query, const struct draft *values, unsigned fields)
{
    struct control control = {.change = values ? edit : run_now, .values = values, .fields = fields};

    return with_matcher(cron, query, &control, WPCRON_STATUS_PENDING, TO_CHANGE, control_pending);
}

int64_t wpcron_run_now(wpcron *cron, const wpcron_query *query)
{
    return change_pending(cron, query, NULL, 0);
}

int64_t wpcron_edit(wpcron *cron, const wpcron_query *query, const wpcron_event *values, unsigned fields)
{
    if (!cron || !values)
        return fail_missing(cron, "the new values");
    if (!fields || fields & ~(unsigned)EDIT_FIELDS)
        return fail_argument("the fields to edit are none, or unknown");

    wpcron_event given = {.hook = "the event"};
    if (fields & WPCRON_EDIT_HOOK)
        given.hook = values->hook;
    if (fields & WPCRON_EDIT_ARGS)
        given.args = values->args;
    if (fields & WPCRON_EDIT_TIMESTAMP)
        given.timestamp = values->timestamp;
    if (fields & WPCRON_EDIT_GROUP)
        given.group = values->group;
    if (fields & WPCRON_EDIT_PRIORITY)
        given.priority = values->priority;
    if (fields & WPCRON_EDIT_RECURRENCE) {
        given.schedule = values->schedule;
        given.interval = values->interval;
        given.cron = values->cron;
        given.timezone = values->timezone;
    }

    struct subject subject;
    struct draft draft;
    int error = subject_open(&subject, cron, given.hook, given.args);
    if (!error && !(error = draft_from(&draft, &given))) {
        draft.args = subject.key.args;
        error = draft_resolve(cron, &draft, ledger_now(&cron->ledger));
    }

    int64_t result = error ? error : change_pending(cron, query, &draft, fields);
    subject_close(&subject);
    return result;
}

static int set_paused(wpcron *cron, const char *hook, const char *group, bool paused)
{
    if (!cron)
        return fail_no_handle();
    if (hook && group)
        return fail_argument("pause a hook or a group, not both");

    const char *name = hook ? hook : group ? group : "all";
    enum section section = hook ? PAUSED_HOOKS : group ? PAUSED_GROUPS : PAUSED;
    int error = check_string(name, hook ? "the hook" : "the group");
    return error ? error : store_setting(cron, section, name, paused ? json_pack("b", 1) : NULL);
}

int wpcron_pause(wpcron *cron, const char *hook, const char *group)
{
    return set_paused(cron, hook, group, true);
}

int wpcron_resume(wpcron *cron, const char *hook, const char *group)
{
    return set_paused(cron, hook, group, false);
}
