/* A commit as text. Deciding writes one and leaves the state alone; applying it is the only way to the next
 * revision, for its author as for everyone else. */
#ifndef STATE_CHANGES_H
#define STATE_CHANGES_H

#include "state/state.h"

struct changes {
    struct buffer text;
    bool bulk; /* more commits follow at once, so a fold had better wait */
    bool wake; /* sleeping runners need to hear of it */
    size_t count;
    size_t interrupted; /* runs that it takes from dead runners */
    int64_t now;
    int64_t last_id;   /* raise it to give an event its id */
    int64_t horizon;   /* polling finds in time what is due after this */
    int64_t lease;     /* the one last named */
    struct origin put; /* the event last put */
    struct {
        size_t end; /* of the text, if that ends with a list of completions */
        int count;
        int64_t id;
        int64_t started_ms;
    } completed;
};

/* How a claim ends. */
struct ending {
    int64_t id;
    int64_t started_ms;
    int64_t duration_us;
    int64_t retry_at; /* 0: the occurrence is over */
    enum outcome outcome;
    struct text note; /* as in struct finished */
};

void changes_begin(struct changes *changes, const struct state *state, uint64_t token, bool history);
int changes_end(struct changes *changes);

void changes_put(struct changes *changes, struct state *state, const struct draft *draft);
void changes_cancel(struct changes *changes, int64_t id);
/* `steps` has two buffer_item()s for each event: its id less the one before, and for a series its next timestamp (0
 * if this is its last run). */
void changes_claim(struct changes *changes, const struct terms *terms, struct text steps);
void changes_renew(struct changes *changes, int64_t lease, int64_t renewed_ms, int64_t beat_ms);
void changes_finish(struct changes *changes, int64_t lease, const struct ending *ending);
/* Hands back a claim that was not begun. */
void changes_release(struct changes *changes, int64_t lease, int64_t id);
/* JSON null removes the setting; NULL stands for a failed allocation. */
void changes_set(struct changes *changes, enum section section, const char *name, const json_t *value);
void changes_segment(struct changes *changes, const struct segment *segment);
/* No series is left that advanced in the future. */
void changes_clock(struct changes *changes);
/* The author is about to fold, so nobody else need. */
void changes_fold(struct changes *changes);

#define CHANGE_NAMES "put complete finish cancel claim renew release set segment clock fold"

/* Applies the record of the next revision. `notices`, if given, gets a line for each event stored or finished.
 * With `verify`, args are parsed too. Call state_settle() after the last. */
int state_apply(struct state *state, struct text record, struct buffer *notices, bool verify);
/* WPCRON_TOO_NEW past FORMAT_VERSION. */
int check_version(int64_t version);
/* Adds a lease from lease_read(), and takes it over. Its timestamps are those of the claims. */
void state_restore_lease(struct state *state, struct lease *lease);

#endif
