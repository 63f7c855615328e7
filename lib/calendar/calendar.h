/* A cron expression in a time zone. */
#ifndef CALENDAR_CALENDAR_H
#define CALENDAR_CALENDAR_H

#include <stdint.h>

struct calendar;

/* New. `zone` is an IANA name, or NULL for UTC. WPCRON_INVALID_SCHEDULE names the field or the zone at fault,
 * also for an expression that can never match. Thread-safe, and quick for a zone that has been used before. */
int calendar_open(struct calendar **calendar, const char *expression, const char *zone);
void calendar_close(struct calendar *calendar);
/* The first run after `after`; 0 if there is none by the end of the year 9999. */
int64_t calendar_next(const struct calendar *calendar, int64_t after);

#endif
