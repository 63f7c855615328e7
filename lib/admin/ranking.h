/* The members of an object of objects, in order. */
#ifndef ADMIN_RANKING_H
#define ADMIN_RANKING_H

#include <jansson.h>
#include <stdint.h>

struct ranked {
    const char *name; /* NULL ends the list */
    json_t *facts;
    int64_t rank;
};

/* New, for free(), or NULL for want of memory: sorted by each one's integer `member` (if not NULL), then by name. */
struct ranked *ranking_by(json_t *object, const char *member);

#endif
