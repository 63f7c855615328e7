/* Puts a query's matches in its order, and keeps the page that it asks for. */
#ifndef STATE_SELECT_H
#define STATE_SELECT_H

#include "state/match.h"

struct pick {
    int64_t order;
    int64_t id;
    unsigned status;
};

/* Start it as {.matcher = ...}, with `walk.in_parts` if the caller can let go of the state. Free `picks`. */
struct selection {
    struct walk walk;
    const struct matcher *matcher;
    struct buffer picks;
    bool bounded; /* nothing after `worst` can be on the page */
    struct pick worst;
};

/* False if it is to be called again. */
bool select_collect(struct selection *selection, struct state *state);
/* Needs no state. How many picks the page has, or an error. */
int64_t select_page(struct selection *selection, const struct pick **page);

#endif
