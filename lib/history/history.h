/* Finished runs beyond the state's tail: sealing them into segments, dropping old ones, and searching all.
 * Every call takes the ledger's lock as it needs it. */
#ifndef HISTORY_HISTORY_H
#define HISTORY_HISTORY_H

#include "ledger/ledger.h"
#include "state/match.h"

struct history {
    struct ledger *ledger;
    atomic_int rounds;     /* of sealing and dropping, by the one thread that is at it; else 0 */
    _Atomic int64_t swept; /* the segment change whose discards this handle has removed */
};

/* segment.c */

/* A segment's lines, and what owns them. */
struct lines {
    struct text text;
    char *owner;
};

/* A missing option is damage while its segment is listed, and WPCRON_NOT_FOUND once it is not. */
int segment_load(struct ledger *ledger, const struct segment *segment, struct lines *lines);

/* Saves the lines as the next segment, and lists it in place of the runs from `first` to `last`. The caller gives
 * the number, the age and the hooks, and those two unless they are the lines' own. 1 if it did; 0 if another's segment
 * took the number. */
int segment_publish(struct history *history, struct segment *segment, struct text lines);

/* history.c */

/* Seals and drops what is ready for it; failures are logged, and lose nothing. With `more_follows` it waits for
 * a full segment. */
void history_maintain(struct history *history, bool more_follows);

/* Whether another thread is some segments into a backlog of runs to seal. */
static inline bool history_is_behind(const struct history *history)
{
    return history->rounds > 4;
}

int64_t history_clean(struct history *history, const struct matcher *matcher);
/* Reads every segment. With `dropped`, unlists those that are damaged, says so there, and returns how many. */
int history_verify(struct history *history, json_t *dropped);

/* search.c */

struct search {
    const struct matcher *matcher;
    /* For each match within the query's offset and limit; non-zero ends the search, and an error is its result. */
    int (*visit)(struct search *search, const struct finished *run);
    /* Without `visit`, matches are only counted: also into these periods from the query's start, if given. */
    int64_t *counts;
    int64_t step;
    int64_t found;
    int64_t latest; /* out: the number of the newest run at the time */
};

/* Adds those that it visits or counts to `found`, and returns that. */
int64_t history_search(struct history *history, struct search *search);
/* Adds matches to `found`, and to the period in which `time` lies. */
void search_count(struct search *search, int64_t time, int64_t matches);
/* The last second of that period, within the query's bounds. */
int64_t search_period_end(const struct search *search, int64_t time);
/* Whether a segment can hold a match. */
bool segment_may_match(const struct segment *segment, const struct matcher *matcher);
bool run_matches(const struct history *history, const struct matcher *matcher, const struct finished *run);

/* view.c */

/* A public run, which lasts as long as what it was filled from. All zero is empty. */
struct view {
    wpcron_run run;
    struct copy copy;
    json_t *message;
};

int view_fill(struct view *view, const struct finished *finished);
/* Shows each run that can be read to the observer, if `options` are given; the result is the first error. */
int view_each(struct text lines, wpcron *cron, const wpcron_options *options);
void view_free(struct view *view);

#endif
