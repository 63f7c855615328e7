/* Lengths of time in words. A month is 30 days and a year 365, as in WordPress. */
#ifndef ADMIN_DURATION_H
#define ADMIN_DURATION_H

#include <stdint.h>

enum {
    DURATION_SIZE = 48
};

/* As WP-CLI words it: the largest unit that fits and then only the next smaller one; "now" for none. Returns `words`.
 */
const char *duration_words(int64_t seconds, char words[DURATION_SIZE]);
/* Reads "90", "90s", "5 minutes" or "1 hour 30 min" as a positive number of seconds; or WPCRON_INVALID_ARGUMENT. */
int64_t duration_parse(const char *typed);

#endif
