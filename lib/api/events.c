/* The one validator of what hosts schedule. */
#include "api/handle.h"

#include "calendar/calendar.h"
#include "state/args.h"

int subject_open(struct subject *subject, wpcron *cron, const char *hook, const json_t *args)
{
    struct text name = text_of(hook);

    subject->args = BUFFER_ON(subject->room);
    if (!cron)
        return fail_no_handle();

    int error = check_name(name, "the hook");
    if (!error)
        error = args_write(&subject->args, args, (size_t)cron->ledger.options.max_args);
    if (!error)
        key_make(&cron->ledger.state, name, buffer_text(&subject->args), &subject->key);
    return error;
}

void subject_close(struct subject *subject)
{
    if (!subject->args.borrowed)
        buffer_free(&subject->args);
}

int draft_from(struct draft *draft, const wpcron_event *event)
{
    memset(draft, 0, sizeof *draft);
    draft->timestamp = event->timestamp;
    draft->wordpress = (event->flags & WPCRON_WORDPRESS) != 0;
    draft->priority = event->priority == DEFAULT_PRIORITY ? 0 : event->priority;
    draft->interval = event->interval;
    draft->hook = text_of(event->hook);
    draft->group = text_of(event->group);
    draft->schedule = text_of(event->schedule);
    draft->cron = text_of(event->cron);
    draft->timezone = text_of(event->timezone);
    if (event->priority >= 0 && event->priority <= LAST_PRIORITY)
        return 0;
    return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the priority %d is not from 1 to %d", event->priority, LAST_PRIORITY);
}

static int first_match(struct draft *draft)
{
    struct calendar *calendar = NULL;

    if (draft->interval || draft->schedule.size)
        return wpcron_fail(WPCRON_INVALID_SCHEDULE, "give a cron expression or an interval, not both");

    int error = calendar_open(&calendar, draft->cron.bytes, draft->timezone.size ? draft->timezone.bytes : NULL);
    if (error)
        return error;
    draft->timestamp = calendar_next(calendar, draft->timestamp - 1);
    calendar_close(calendar);
    return draft->timestamp
               ? 0
               : wpcron_fail(WPCRON_INVALID_SCHEDULE, "\"%s\" never matches from then on", draft->cron.bytes);
}

int draft_resolve(wpcron *cron, struct draft *draft, int64_t now)
{
    int error = draft_check_names(draft);

    if (!draft->timestamp)
        draft->timestamp = now;
    if (error || (error = check_timestamp(draft->timestamp)))
        return error;
    if (draft->cron.size)
        return first_match(draft);
    if (draft->timezone.size)
        return wpcron_fail(WPCRON_INVALID_SCHEDULE, "a time zone needs a cron expression");
    if (draft->interval)
        return check_interval(draft->interval, draft->hook.bytes);
    if (draft->schedule.size)
        draft->interval = schedules_resolve(cron, draft->schedule.bytes);
    return (int)min_i64(draft->interval, 0);
}

int fail_no_room(const wpcron *cron)
{
    return wpcron_fail(WPCRON_LIMIT_EXCEEDED, "the schedule would pass the limit of %lld events",
                       (long long)cron->ledger.options.max_events);
}

int check_room(const wpcron *cron, int64_t added)
{
    const struct state *state = &cron->ledger.state;
    int64_t room = min_i64(cron->ledger.options.max_events - (int64_t)state->events.count, LAST_ID - state->last_id);

    return added && added > room ? fail_no_room(cron) : 0;
}
