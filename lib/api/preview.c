/* The next runs of a cron expression. It is not in calendar/, of which other libraries link a private copy. */
#include "base/clock.h"
#include "base/error.h"
#include "calendar/calendar.h"

#include <wpcron/queue.h>

int64_t wpcron_preview(const char *expression, const char *zone, int64_t after, int64_t *times, size_t count)
{
    struct calendar *calendar = NULL;
    size_t found = 0;

    if (!times && count > 0)
        return fail_null("times");
    if (after < 0 || after > LAST_TIMESTAMP)
        return wpcron_fail(WPCRON_INVALID_TIMESTAMP, "the time to start after is not from 1970 to 9999");

    int error = calendar_open(&calendar, expression, zone);
    if (error)
        return error;
    while (found < count && (after = calendar_next(calendar, after)) != 0)
        times[found++] = after;
    calendar_close(calendar);
    return (int64_t)found;
}
