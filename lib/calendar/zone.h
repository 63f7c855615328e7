/* The zones that this process has used, each read once from $TZDIR or the system's directory.
 *
 * Nothing here takes a lock, so any thread and any forked child may call it. In return nothing is freed: a zone, and
 * each differing version of its file (a few kilobytes), lasts as long as the process. */
#ifndef CALENDAR_ZONE_H
#define CALENDAR_ZONE_H

#include "base/clock.h"
#include "calendar/tzif.h"

constexpr int64_t ZONE_RECHECK_NS = 60 * NS_PER_SECOND;

struct zone;

/* UTC, by that name or as NULL or "", needs no file and gives a NULL zone. WPCRON_INVALID_SCHEDULE if unknown. */
int zone_find(struct zone **zone, const char *name);
/* The zone's offsets; NULL for UTC. Reads the file again once ZONE_RECHECK_NS have passed, by the monotonic clock,
 * and keeps what it has if that fails. */
const struct tzif *zone_offsets(struct zone *zone, int64_t now_ns);

#endif
