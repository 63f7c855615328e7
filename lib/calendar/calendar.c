/* Puts an expression's wall clock matches into a zone. */
#include "calendar/calendar.h"

#include "base/error.h"
#include "calendar/expression.h"
#include "calendar/zone.h"

#include <stdlib.h>

/* No change of offset moves the clock so far. */
constexpr int64_t CHANGE_BOUND = 2 * OFFSET_BOUND;

struct calendar {
    struct expression expression;
    struct zone *zone;
};

static int prepare(struct calendar *calendar, const char *expression, const char *zone)
{
    if (!expression)
        return fail_null("the cron expression");

    int error = expression_parse(&calendar->expression, expression);
    if (error)
        return error;
    if (expression_match(&calendar->expression, 0) == NEVER)
        return wpcron_fail(WPCRON_INVALID_SCHEDULE,
                           "the cron expression \"%.64s\" can never match: its day of month never comes", expression);
    return zone_find(&calendar->zone, zone);
}

int calendar_open(struct calendar **calendar, const char *expression, const char *zone)
{
    struct calendar *opened = malloc(sizeof *opened);
    int error = opened ? prepare(opened, expression, zone) : fail_memory();

    *calendar = error ? NULL : opened;
    if (error)
        free(opened);
    return error;
}

void calendar_close(struct calendar *calendar)
{
    free(calendar);
}

/* The earliest wall clock time that has not had its turn before `time`. For a fixed time of day, that counts from
 * where the clock stood before it changed: the times that it skips are still owed, and those it repeats are not. */
static int64_t first_owed(const struct expression *expression, const struct tzif *tzif, struct span span, int64_t time)
{
    if (expression->follows_clock || time - span.start > CHANGE_BOUND)
        return time + span.offset;

    int64_t reached = span.start + tzif_span(tzif, span.start - 1).offset;
    return time == span.start ? reached : max_i64(reached, time + span.offset);
}

int64_t calendar_next(const struct calendar *calendar, int64_t after)
{
    const struct expression *expression = &calendar->expression;
    const struct tzif *tzif = calendar->zone ? zone_offsets(calendar->zone, clock_monotonic_ns()) : NULL;
    int64_t time = max_i64(min_i64(after, LAST_TIMESTAMP), 0) + 1;

    while (time <= LAST_TIMESTAMP) {
        struct span span = tzif_span(tzif, time);
        int64_t match = expression_match(expression, first_owed(expression, tzif, span, time));
        int64_t run = max_i64(match - span.offset, time);
        if (run < span.end)
            return run <= LAST_TIMESTAMP ? run : 0;

        /* Skip the spans that end well before the match, unless the clock is about to go back over `time`. */
        time = span.end - time > CHANGE_BOUND ? max_i64(span.end, match - CHANGE_BOUND) : span.end;
    }
    return 0;
}
