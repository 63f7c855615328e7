/* The schedule in memory. Only a document or a record changes it, so every handle at one revision holds the
 * same; the fields marked "local" are the exception, and are never stored.
 *
 * A function that returns an error may leave the state half changed. Its owner then clears and reloads it. */
#ifndef STATE_STATE_H
#define STATE_STATE_H

#include "base/clock.h"
#include "base/sorted.h"
#include "base/table.h"
#include "state/archive.h"

#include <stdatomic.h>
#include <wpcron/queue.h>

enum {
    FORMAT_VERSION = 1,
    KEPT_TOKENS = 16,
    WELL_AHEAD = 1800 /* seconds; more than hosts' clocks differ by, and less than an hour set wrong */
};

/* Hooks, lanes and rules begin as a struct named does. */
struct hook {
    struct text name;
    uint64_t hash;
    struct lane *lanes;
    int64_t last_priority; /* that any of them has had */
    int64_t running;

    /* Local, and kept through a reload. */
    bool has_callback;
    bool has_policy;
    int64_t cost_ns; /* what a run takes of late */
    int64_t proof;   /* how many runs in a row were fast */
    wpcron_policy policy;
};

/* The events of one hook, group and priority. Whatever holds back one of them holds back all, so that pausing
 * a group, or lacking a callback, costs one step however many events wait. */
struct lane {
    struct text group;
    uint64_t hash;
    struct hook *hook;
    int64_t priority;
    struct sorted events; /* those that are not claimed, by timestamp and id */
    size_t references;    /* all of them */
    int64_t bits;         /* archive_name_bits() */

    struct lane *next; /* within the hook */
    struct lane **link;
    bool paused;
    bool dirty; /* state_settle() has yet to put it in its place */
    struct lane *next_dirty;
    struct sorted *list; /* that place: the state's ready or parked lanes, and its key there */
    int64_t listed_order;
    int64_t listed_id;
    struct cursor peek; /* local scratch, for one walk */
    int64_t rank;
};

/* A recurrence, shared by the series that have it. */
struct rule {
    struct text names; /* the three below, each with a NUL after it */
    uint64_t hash;
    size_t references;
    int64_t interval;
    struct text schedule;
    struct text cron;
    struct text timezone;
    struct calendar *calendar; /* local: `cron` compiled, once a runner needs it */
};

/* The fields are those of a draft, packed. A claimed event stays in the indexes by id and by key; if it is a
 * series, its timestamp is already the next one. */
struct event {
    int64_t id;
    uint64_t key;
    int64_t advanced;
    int64_t resume;
    struct claim *claim; /* from here on, what a look-up reads */
    struct rule *rule;   /* NULL unless it recurs */
    struct lane *lane;
    int64_t timestamp;
    uint32_t occurrence;
    uint32_t args_size;
    uint16_t attempts;
    uint16_t failures;
    uint8_t interruptions;
    uint8_t requested;
    bool wordpress : 1;
    bool alone : 1;
    bool canceled : 1; /* only while claimed: it ends with that run */
    bool written : 1;  /* local: the document under way has it already, or is not to have it */
    char args[];
};

struct claim {
    struct event *event; /* NULL once the claim has ended */
    struct lease *lease;
    int64_t id;
    int64_t timestamp; /* of the occurrence */
    bool waiting;      /* local: this handle holds it, and has not begun it */
};

/* What a claim says of its runner. wpcron(5) describes the fields. */
struct terms {
    int64_t id;
    int64_t started;
    int64_t renewed_ms;
    int64_t length_ms;
    int64_t beat_ms;
    int64_t machine;
    int64_t pid;
    int64_t alone;
    int64_t once;
    struct text runner;
    struct text trigger;
};

/* One batch of claims. It ends with the last of them. */
struct lease {
    struct lease *next;
    struct claim *claims;
    size_t count;
    size_t open;
    struct claim *finger; /* local: the claim last looked up, since the next is usually wanted next */
    bool marked;          /* local: `waiting` has been set */
    int64_t seen_ns;      /* local: when this handle first saw the latest renewal */
    int64_t spared_until; /* local: it has run out, but is given until then */
    struct terms terms;
    char names[2][LONGEST_NAME + 1];
};

enum section {
    PAUSED,
    PAUSED_HOOKS,
    PAUSED_GROUPS,
    SCHEDULES,
    RUNNERS,
    FAILURES,
    SECTIONS
};

struct state {
    int64_t revision;
    struct lease *leases;
    int64_t last_id;
    struct sorted events; /* by id */
    size_t weight;        /* about what the events take in a document */
    size_t stored;        /* about what the document and the journal take now */
    struct table keys;
    struct lane *dirty;
    struct writing *writing; /* local: the document that is under way while the state changes */
    int64_t latest_advance;
    struct table lanes;
    struct table rules;
    size_t crowded;      /* how many keys have several series */
    struct sorted ready; /* lanes that this handle may run, by priority and first event */
    struct sorted parked;
    json_t *settings[SECTIONS]; /* objects, or NULL */
    struct archive archive;
    int64_t last_pass;
    int64_t claims;
    uint64_t identity;
    uint64_t tokens[KEPT_TOKENS]; /* of the latest commits, by revision */

    /* Local, and kept by state_clear(). */
    uint64_t seed;        /* of the hashes */
    uint64_t fingerprint; /* of the hooks with callbacks; 0 if there are none */
    struct table hooks;
    atomic_bool all_keyed; /* see keys_add_all() */
};

/* A hook and args, by which WordPress's calls find events. */
struct key {
    struct text hook;
    struct text args;
    uint64_t hash;
};

/* state.c: events */

void state_clear(struct state *state);
void state_free(struct state *state);
struct event *state_event(const struct state *state, int64_t id);
/* Adds the event, or replaces the one with its id. */
int state_put(struct state *state, const struct draft *draft, struct event **event);
void state_delete(struct state *state, struct event *event);
/* Of an event that is in no lane. A timestamp of 0 keeps the present one and ends the recurrence. */
int state_move(struct state *state, struct event *event, int64_t timestamp);
void state_claim(struct state *state, struct event *event, struct claim *claim);
/* Ends the claim, and with the last one frees the lease. The event is then in no lane until state_queue(). */
void state_unclaim(struct state *state, struct event *event);
int state_queue(struct state *state, struct event *event);
void event_draft(const struct event *event, struct draft *draft);

static inline struct text event_args(const struct event *event)
{
    return (struct text){event->args, event->args_size};
}

/* A claim that this handle has not begun counts as pending here, so that a callback cannot tell a batch. */
static inline bool event_is_pending(const struct event *event)
{
    return !event->claim || (!event->canceled && (event->rule || event->claim->waiting));
}

static inline bool event_is_running(const struct event *event)
{
    return event->claim && !event->claim->waiting;
}

/* keys.c: the index by hook and args. Series and single events are kept apart. */

void key_make(const struct state *state, struct text hook, struct text args, struct key *key);
struct key event_key(const struct event *event);
int keys_add(struct state *state, struct event *event);
/* A plain queue has no use for this index, so single enqueued events are left out of it until this is called. */
int keys_add_all(struct state *state);
void keys_remove(struct state *state, struct event *event);
void keys_free(struct state *state);
size_t keys_count(const struct state *state, const struct key *key);
/* By timestamp, WordPress's kind first: the event after `previous` or, if that is NULL, the first from `since`. */
struct event *keys_next(const struct state *state, const struct key *key, bool series, int64_t since,
                        const struct event *previous);
/* The earliest pending event of either sort within the bounds. */
struct event *keys_earliest(const struct state *state, const struct key *key, int64_t since, int64_t until);
/* The event of WordPress's kind at this timestamp, other than `except`, that another of that kind replaces. */
struct event *keys_like(const struct state *state, const struct key *key, int64_t timestamp,
                        const struct event *except);
/* Whether an earlier series has the same key, lane and rule. */
bool keys_repeats(const struct state *state, const struct event *event);

/* lanes.c: hooks, lanes and rules */

struct hook *state_hook(const struct state *state, struct text name);
/* Changes what is local to a hook: its policy if one is given, or else whether it has a callback. */
int state_set_local(struct state *state, struct text name, bool has_callback, const wpcron_policy *policy);
struct lane *state_lane(const struct state *state, const struct hook *hook, struct text group, int64_t priority);
/* The lane of a draft, if it has one yet. */
struct lane *lane_find(const struct state *state, const struct draft *draft);
int lane_take(struct state *state, const struct draft *draft, struct lane **lane);
void lane_touch(struct state *state, struct lane *lane);
/* The lanes of a hook, or with NULL all. To iterate, `lane` starts as NULL and `*place` as 0. */
struct lane *lanes_next(const struct state *state, const struct hook *hook, const struct lane *lane, size_t *place);
void lanes_touch(struct state *state, const struct hook *hook);
void lanes_free(struct state *state);
int rule_take(struct state *state, const struct draft *draft, struct rule **taken);
void rule_release(struct state *state, struct rule *rule);
/* Puts the lanes that have changed in their places. Whoever changes the state calls this before anyone reads. */
int state_settle(struct state *state);
/* The earliest timestamp in a list of lanes, or NEVER. */
int64_t lanes_earliest(const struct sorted *lanes);

static inline bool hook_is_full(const struct hook *hook)
{
    return hook->policy.concurrency && hook->running >= hook->policy.concurrency;
}

static inline int64_t lane_order(int64_t priority, int64_t timestamp)
{
    return priority << TIME_BITS | timestamp;
}

/* leases.c */

struct lease *state_lease(const struct state *state, int64_t id);
/* The lease's open claim on an event, or NULL. */
struct claim *lease_claim(const struct state *state, struct lease *lease, int64_t id);
/* Up to the open `list`, "runs" or "steps", which the caller fills with pairs of numbers and closes with "]}". */
void terms_write(struct buffer *buffer, const struct terms *terms, const char *list);
/* New, and not yet in the state; each claim has its id, and the other number of its pair as its timestamp. */
struct lease *lease_read(struct scan *scan);
void lease_free(struct lease *lease);

/* settings.c */

enum callback {
    CALLBACK_HERE,
    CALLBACK_ELSEWHERE,
    CALLBACK_NONE,
    CALLBACK_UNKNOWN
};

#define SECTION_NAMES "paused paused_hooks paused_groups schedules runners failures"

json_t *setting(const struct state *state, enum section section, const char *name);
/* Takes over `value`; JSON null removes the setting. `name` has a NUL after it. */
int settings_set(struct state *state, enum section section, struct text name, json_t *value);
/* The members of an object: the sections before `end`. */
void settings_write(struct buffer *buffer, const struct state *state, enum section end);
void settings_read(struct scan *scan, struct state *state);
int settings_count_failure(struct state *state, const struct hook *hook, bool failed, int64_t now);
/* Whether this handle has callbacks, or any runner has announced its own. */
bool state_knows_runners(const struct state *state);
enum callback hook_callback(const struct state *state, const struct hook *hook);
/* WPCRON_PAUSED and WPCRON_UNHANDLED. */
unsigned lane_flags(const struct state *state, const struct lane *lane);

#endif
