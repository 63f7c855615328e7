/* The POSIX TZ string that ends a TZif file, such as "EST5EDT,M3.2.0,M11.1.0": the rule after the last transition. */
#ifndef CALENDAR_FOOTER_H
#define CALENDAR_FOOTER_H

#include "calendar/tzif.h"

/* A yearly change of offset. It holds only ints, so that it has no padding and can be compared as bytes. */
struct footer_change {
    int month; /* 1 to 12 */
    int week;  /* 1 to 5, the last; or 0 where `day` is a date */
    int day;   /* a weekday, or a date that may lie past the month's end */
    int time;  /* seconds from midnight, by the clock before the change */
    int offset;
};

/* changes[0] begins daylight time and changes[1] standard time. Without daylight time their month is 0. */
struct footer {
    struct footer_change changes[2];
};

/* `text` must end in a newline, which ends the rule. False if it is malformed. */
bool footer_parse(struct footer *footer, const char *text);
struct span footer_span(const struct footer *footer, int64_t time);

#endif
