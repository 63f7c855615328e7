/* A zone's offsets from UTC, as a TZif file (RFC 8536) gives them. No I/O. */
#ifndef CALENDAR_TZIF_H
#define CALENDAR_TZIF_H

#include "base/text.h"

/* No offset is this far from UTC. */
constexpr int64_t OFFSET_BOUND = INT64_C(26) * 3600;

struct tzif;

/* Wall clock time is UTC plus `offset` from `start` until just before `end`. Neighbours may have the same offset. */
struct span {
    int64_t start;
    int64_t end;
    int64_t offset;
};

/* New, for free(). WPCRON_INVALID_SCHEDULE says what is wrong with the file. */
int tzif_parse(struct tzif **tzif, struct text file);
/* Notes the version before this one, which may be NULL; false if that says the same. */
bool tzif_supersede(struct tzif *tzif, const struct tzif *older);
/* The span around a time between the years 2 and 20000. A NULL zone is UTC. */
struct span tzif_span(const struct tzif *tzif, int64_t time);

#endif
