/* Times as people type them. */
#ifndef ADMIN_WHEN_H
#define ADMIN_WHEN_H

#include <stdint.h>

/* Reads Unix seconds ("1800000000", "@1800000000"), ISO 8601 ("2027-03-04", "2027-03-04T08:00:00+01:00") and English
 * ("now", "+2 days", "1 hour 5 minutes", "7 days ago", "tomorrow 08:00", "next monday", "4 March 2027 8pm"). Empty
 * text and "0" are now. Dates and times that give no offset are in `zone`: an IANA name, or NULL for UTC.
 *
 * WPCRON_INVALID_TIMESTAMP quotes the text and says what is wrong with it; WPCRON_INVALID_SCHEDULE is for the zone. */
int when_parse(const char *typed, int64_t now, const char *zone, int64_t *timestamp);

#endif
