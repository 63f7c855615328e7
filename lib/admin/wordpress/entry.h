/* One entry of WordPress's cron option, which years of plugins may have bent, made into an event. */
#ifndef ADMIN_WORDPRESS_ENTRY_H
#define ADMIN_WORDPRESS_ENTRY_H

#include "base/text.h"

#include <wpcron/transfer.h>

enum {
    PLACE_TIME,
    PLACE_HOOK,
    PLACE_KEY,
    PLACE_DEPTH
};

/* The keys that lead to an entry, as far as they are known. */
struct place {
    struct text keys[PLACE_DEPTH];
    int depth;
};

struct destination {
    wpcron *scratch;
    const json_t *schedules;
    const wpcron_transfer *options;
    int64_t added;
    int64_t skipped;
};

/* Gives notice that all at this place is left out. */
void entry_skip(struct destination *destination, const struct place *place, const char *reason);
/* Adds it, repaired if need be, or skips it. An error is one that must end the import. */
int entry_add(struct destination *destination, const struct place *place, const json_t *entry);

#endif
