/* What a typed time says, before the clock and the zone are applied. */
#ifndef ADMIN_PHRASE_H
#define ADMIN_PHRASE_H

#include "calendar/date.h"

#define DIGITS "0123456789"

enum {
    GIVEN_DATE = 1,
    GIVEN_NAMED_DAY = 2, /* "today", "tomorrow" or "yesterday", which count in `distance` */
    GIVEN_WEEKDAY = 4,
    GIVEN_TIME = 8,
    GIVEN_OFFSET = 16
};

enum scale {
    SECONDS,
    DAYS,
    MONTHS,
    SCALES
};

struct phrase {
    unsigned given;
    struct date date; /* unchecked; its year is 0 if left out */
    int weekday;
    int direction; /* to that weekday: 1 for "next", -1 for "last", else 0 */
    int time;      /* seconds from midnight */
    int offset;    /* seconds east of UTC */
    int64_t distance[SCALES];
};

/* `text` is a few hundred bytes at most. WPCRON_INVALID_TIMESTAMP says what is wrong with it. */
int phrase_parse(struct phrase *phrase, const char *text);

#endif
