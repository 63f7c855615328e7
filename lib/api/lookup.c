/* WordPress's calls that find one event by its hook and args. */
#include "api/handle.h"

#include <stdio.h>
#include <stdlib.h>

int fail_not_scheduled(const char *hook, int64_t timestamp)
{
    return wpcron_fail(WPCRON_NOT_FOUND, "\"%s\" is not scheduled with these args%s", hook,
                       timestamp ? " at that time" : "");
}

/* The timestamp of the event at `at` (0: the next one) or 0, and a copy of it if one is wanted. */
static int64_t look_up(wpcron *cron, const char *hook, const json_t *args, int64_t at, struct copy *copy)
{
    struct subject subject;
    int64_t result = subject_open(&subject, cron, hook, args);

    if (result == 0 && (result = ledger_use_keys(&cron->ledger)) == 0) {
        const struct state *state = &cron->ledger.state;
        result = ledger_enter(&cron->ledger);
        const struct event *event = result ? NULL : keys_earliest(state, &subject.key, at, at ? at : LAST_TIMESTAMP);
        if (event && (!copy || (result = match_copy(state, event, WPCRON_STATUS_PENDING, copy)) == 0))
            result = event->timestamp;
        ledger_leave(&cron->ledger, result);
    }
    subject_close(&subject);
    return result;
}

/* A look-up whose answer goes through a filter. */
struct asking {
    json_t *answer; /* NULL unless it did */
    struct copy copy;
};

static int64_t ask(struct asking *asking, wpcron *cron, const char *hook, const json_t *args, enum filter filter)
{
    const wpcron_event *event = &asking->copy.event;

    *asking = (struct asking){0};
    int64_t result = look_up(cron, hook, args, 0, &asking->copy);
    /* As in WordPress, there is no timestamp to filter without an event. */
    if (result < 0 || (result == 0 && filter == NEXT_SCHEDULED) || !hooks_filters(&cron->hooks, filter))
        return result;
    asking->answer = filter == NEXT_SCHEDULED ? json_integer(result) : string_or_false(event->schedule);
    return hooks_filter(&cron->hooks, filter, &asking->answer,
                        filter_context(hook, args, event->timestamp, event->schedule, event->interval));
}

static int64_t end_asking(struct asking *asking, int64_t result)
{
    json_decref(asking->answer);
    copy_free(&asking->copy);
    return result;
}

int64_t wpcron_next_scheduled(wpcron *cron, const char *hook, const json_t *args)
{
    struct asking asking;

    if (!cron || !hooks_filters(&cron->hooks, NEXT_SCHEDULED))
        return look_up(cron, hook, args, 0, NULL);

    int64_t result = ask(&asking, cron, hook, args, NEXT_SCHEDULED);
    return end_asking(&asking, result ? result : max_i64(json_integer_value(asking.answer), 0));
}

int wpcron_get_schedule(wpcron *cron, const char *hook, const json_t *args, char *name, size_t size)
{
    struct asking asking;

    if (size && !name)
        return fail_no_place(cron, "name");

    int64_t result = ask(&asking, cron, hook, args, GET_SCHEDULE);
    const char *schedule = result < 0      ? NULL
                           : asking.answer ? json_string_value(asking.answer)
                                           : asking.copy.event.schedule;
    int length = snprintf(name, size, "%s", schedule ? schedule : "");
    return (int)end_asking(&asking, result < 0 ? result : length);
}

int wpcron_get_scheduled_event(wpcron *cron, const char *hook, const json_t *args, int64_t timestamp,
                               wpcron_event **event)
{
    if (!event)
        return fail_no_place(cron, "event");
    *event = NULL;
    if (timestamp && check_timestamp(timestamp) != 0)
        return WPCRON_INVALID_TIMESTAMP;

    struct copy *copy = calloc(1, sizeof *copy);
    if (!copy)
        return fail_memory();
    int64_t result = look_up(cron, hook, args, timestamp, copy);
    if (result == 0)
        result = fail_not_scheduled(hook, timestamp);
    else if (result > 0)
        result = copy_parse(copy);
    if (result)
        wpcron_free_event(&copy->event);
    else
        *event = &copy->event;
    return (int)result;
}

void wpcron_free_event(wpcron_event *event)
{
    if (event)
        copy_free((struct copy *)event);
    free(event);
}
