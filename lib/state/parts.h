/* The parts of a document, for its two readers: the strict one and salvage. */
#ifndef STATE_PARTS_H
#define STATE_PARTS_H

#include "state/document.h"

/* In the order read, whatever the order written. */
#define PARTS "format version revision last_id last_pass claims identity tokens settings history events leases checksum"

enum part {
    FORMAT,
    VERSION,
    REVISION,
    LAST_GIVEN,
    LAST_PASS,
    CLAIMS,
    IDENTITY,
    TOKENS,
    SETTINGS,
    HISTORY,
    EVENTS,
    LEASES,
    CHECKSUM,
    PART_COUNT
};

/* What is read apart from the state, or put there last. */
struct heading {
    int64_t version;
    int64_t last_id;
    struct draft_room room;
};

void document_read_part(struct scan *scan, struct state *state, enum part part, struct heading *heading);
/* Adds it to the state; NULL on failure. */
struct event *document_read_event(struct scan *scan, struct state *state, struct draft_room *room);
/* Ends the reading of `size` bytes, whose result so far is `error`. */
int document_conclude(struct state *state, struct heading *heading, size_t size, int error);

#endif
