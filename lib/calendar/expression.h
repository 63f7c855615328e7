/* A cron expression as sets of bits, and the search through them. It knows wall clock time only. */
#ifndef CALENDAR_EXPRESSION_H
#define CALENDAR_EXPRESSION_H

#include <stdint.h>

enum {
    MOST_YEAR_RANGES = 16
};

/* Bit 0 of each of the five weeks in `weekdays`. */
#define EVERY_WEEK UINT64_C(0x10204081)

enum field {
    MINUTE,
    HOUR,
    DAY,
    MONTH,
    WEEKDAY,
    YEAR,
    FIELD_COUNT
};

struct range {
    int first;
    int last;
    int step;
};

struct expression {
    uint64_t values[WEEKDAY]; /* of the fields before that one: bit n for the value n */
    uint64_t days_from_end;   /* "L-n" is bit 31 - n */
    uint64_t near_days;       /* "nW" is bit n, and "LW" bit 0 */
    uint64_t weekdays;        /* "d#n" is bit 7 * (n - 1) + d */
    uint64_t last_weekdays;   /* "dL" is bit d */
    bool either_day;          /* a day need match only one of the two day fields */
    bool follows_clock;       /* it is no fixed time of day, so it follows the wall clock through a change of offset */
    int last_year;
    int year_count; /* 0: any year */
    struct range years[MOST_YEAR_RANGES];
};

/* WPCRON_INVALID_SCHEDULE names the field at fault. */
int expression_parse(struct expression *expression, const char *text);
/* The first match at or after `from`, both in wall clock seconds from 1970; NEVER if there is none. */
int64_t expression_match(const struct expression *expression, int64_t from);

#endif
