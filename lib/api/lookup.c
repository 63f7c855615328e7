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

    if (result == 0) {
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

/* Takes over `*value`, like hooks_filter(). */
static int filter_answer(wpcron *cron, const char *hook, const json_t *args, const wpcron_event *event,
                         enum filter filter, json_t **value)
{
    return hooks_filter(&cron->hooks, filter, value,
                        filter_context(hook, args, event->timestamp, event->schedule, event->interval));
}

int64_t wpcron_next_scheduled(wpcron *cron, const char *hook, const json_t *args)
{
    if (!cron || !hooks_filters(&cron->hooks, NEXT_SCHEDULED))
        return look_up(cron, hook, args, 0, NULL);

    struct copy copy = {0};
    int64_t result = look_up(cron, hook, args, 0, &copy);
    if (result > 0) { /* as in WordPress, there is nothing to filter without an event */
        json_t *value = json_integer(result);
        result = filter_answer(cron, hook, args, &copy.event, NEXT_SCHEDULED, &value);
        result = result ? result : max_i64(json_integer_value(value), 0);
        json_decref(value);
    }
    copy_free(&copy);
    return result;
}

int wpcron_get_schedule(wpcron *cron, const char *hook, const json_t *args, char *name, size_t size)
{
    struct copy copy = {0};
    json_t *value = NULL;
    int64_t result = size && !name ? fail_no_place(cron, "name") : look_up(cron, hook, args, 0, &copy);
    const char *schedule = copy.event.schedule;

    if (result >= 0 && hooks_filters(&cron->hooks, GET_SCHEDULE)) {
        value = string_or_false(schedule);
        result = filter_answer(cron, hook, args, &copy.event, GET_SCHEDULE, &value);
        schedule = json_string_value(value);
    }

    int length = snprintf(name, name ? size : 0, "%s", schedule ? schedule : "");
    json_decref(value);
    copy_free(&copy);
    return result < 0 ? (int)result : length;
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
