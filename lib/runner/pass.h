/* Inside the runner. A pass is a series of commits, each of which ends one batch and claims the next. */
#ifndef RUNNER_PASS_H
#define RUNNER_PASS_H

#include "runner/runner.h"

constexpr int64_t BATCH_NS = 10 * NS_PER_MS;

enum {
    LARGEST_BATCH = 4096
};

struct item {
    int64_t id;
    int64_t started_ms;
    int64_t duration_us;
    enum {
        ITEM_CLAIMED,
        ITEM_ENDED,
        ITEM_DECLINED
    } stage; /* a declined one has its outcome without a run */
    enum outcome outcome;
    uint32_t note_start; /* in the batch's notes */
    uint32_t note_size;
};

/* This handle's side of a lease, under the ledger's lock. */
struct batch {
    struct batch *next;
    int64_t lease;
    struct buffer items;
    struct buffer notes;
    size_t count;
    size_t begun; /* the items from here on can still be handed back */
    size_t limit; /* and from here on, they are */
    int64_t claimed_ns;
    int64_t renew_ns;
    bool split;  /* the keeper has stored all but the item that is running */
    bool orphan; /* its pass has left, having failed to store it */
};

struct pass {
    struct runner *runner;
    struct ledger *ledger;
    const wpcron_limits *limits;
    enum pass_kind kind;
    unsigned generation;
    int64_t deadline_ns;
    int64_t ran;
    int64_t due; /* what it covers once `fixed`: events due by then, with an id up to `last_id` */
    int64_t last_id;
    bool fixed;
    bool leads;
    bool again; /* the last commit may have made something else claimable */
    bool in_action;
    struct batch *ended; /* for the next commit */
    struct batch *next;

    /* The run in progress. */
    struct buffer log;
    struct copy copy;
    int64_t stop_ns;

    size_t interrupted;
    json_t *schedules;
    struct pass *outer;   /* on the same thread */
    struct sorted served; /* series that have run, and were moved back to a time that it covers */
};

static inline struct item *batch_items(const struct batch *batch)
{
    return (struct item *)batch->items.bytes;
}

/* pass.c */

/* The innermost pass of this thread on the runner, or NULL. */
struct pass *pass_current(const struct runner *runner);
bool pass_is_shutting_down(const struct pass *pass);
bool pass_must_stop(const struct pass *pass, int64_t now_ns);

/* batch.c */

void batch_run(struct pass *pass, struct batch *batch);
/* Finishes the items that have ended, and releases those past the limit. */
void batch_settle(struct state *state, struct changes *changes, const struct batch *batch);
/* Both under the ledger's lock: unlists and frees one batch, or the orphans whose leases are gone. */
void batch_free(struct runner *runner, struct batch *batch);
void batches_prune(struct runner *runner);
/* Gives an item its note: a message, and the lines of its log if there are any. */
void batch_note(struct batch *batch, struct item *item, const char *message, struct text log);

/* claim.c */

/* Fills `pass->next` with what is to run, if anything is. */
int claim_batch(struct pass *pass, struct state *state, struct changes *changes);

/* series.c */

/* The first time of a series after `after`, in step with `anchor`; 0 if there is none. */
int64_t series_after(const struct rule *rule, int64_t interval, int64_t anchor, int64_t after);
int series_compile(struct rule *rule);
/* Works out how a claim moves a series on, and writes what must come before the claim. */
int series_advance(struct pass *pass, struct state *state, struct changes *changes, struct event *event,
                   struct item *item, int64_t *next);

/* recover.c */

/* Takes over the leases that have run out, and puts right what a clock that ran ahead has left. It comes first in
 * its commit, since it rewrites events as the state has them, which would undo an earlier end of their claims. */
int recover(struct runner *runner, struct state *state, struct changes *changes);

/* keeper.c */

/* Whether a keeper will look after the next batch; starts or wakes it. Under the ledger's lock. */
bool keeper_watch(struct runner *runner);
void keeper_end(struct runner *runner);
int64_t lease_length_ms(const struct runner *runner, bool kept);

#endif
