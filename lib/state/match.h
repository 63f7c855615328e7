/* The one matcher, for events and finished runs alike, and the walk that brings it its candidates. */
#ifndef STATE_MATCH_H
#define STATE_MATCH_H

#include "state/state.h"

enum {
    LIVE = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS,
    FINISHED = WPCRON_STATUS_COMPLETE | WPCRON_STATUS_FAILED | WPCRON_STATUS_CANCELED | WPCRON_STATUS_RETRIED
};

/* A query, checked and made ready. It borrows the query's strings, and must not be moved. The fields most used come
 * first, where shorter instructions reach them. */
struct matcher {
    bool by_id;
    struct key key;     /* the hook and the args, with NULL bytes unless they are given */
    wpcron_query query; /* with its status and both bounds filled in */
    struct text group;
    struct text text;
    struct text escaped; /* the text as JSON spells it */
    struct sorted ids;
    struct buffer strings;
    char room[256];
};

/* `query` may be NULL; `status` is its default. Close the matcher whatever the result. */
int matcher_open(struct matcher *matcher, const struct state *state, const wpcron_query *query, unsigned status);
/* For the live events of a key and, unless that is NULL, a group. It needs no closing. */
void matcher_for_key(struct matcher *matcher, const struct key *key, const char *group);
void matcher_close(struct matcher *matcher);
/* Whether it asks for more than a status and a time. */
bool matcher_reads_fields(const struct matcher *matcher);
bool match_status(const struct matcher *matcher, unsigned status, int64_t time);
/* False if JSON that holds all of an event's fields cannot match the text. */
bool match_might_contain(const struct matcher *matcher, struct text json);
/* `note` is further JSON in which the text may be found. */
bool match_fields(const struct matcher *matcher, const struct state *state, const struct draft *draft,
                  struct text note);

enum step {
    STEP_ON,
    STEP_PAST_LANE, /* what follows in the same lane is not wanted */
    STEP_STOP
};

/* A match: a series that is running can be one under each status. Reading `event` may miss the cache. */
struct match {
    struct event *event;
    const struct lane *lane;
    int64_t id;
    int64_t timestamp;
    unsigned status;
};

struct walk {
    enum step (*visit)(struct walk *walk, const struct match *match);
    /* If given, it may be offered a lane whose events within the bounds all match, in place of each of them. */
    void (*visit_lane)(struct walk *walk, const struct lane *lane);
    bool backwards; /* within each lane, and in a scan */
    bool takes_all; /* the visitor needs every match: it has no limit, or not the order within a lane */
    bool in_parts;  /* a long scan may return early, for the caller to let others in and then call again */
    int64_t after;  /* where it goes on */
    int64_t last;   /* and where it ends, so that writers cannot outrun it */
};

/* Visits the matches in no particular order; false if it returned early. */
bool match_walk(const struct matcher *matcher, const struct state *state, struct walk *walk);
bool match_event(const struct matcher *matcher, const struct state *state, const struct event *event, unsigned status);
/* The event as it is shown under a status. */
int match_copy(const struct state *state, const struct event *event, unsigned status, struct copy *copy);

#endif
