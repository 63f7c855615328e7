/* The state and the store that keeps it: load, catch up, commit, fold. Nothing else calls a store.
 * One mutex guards both; it is never held across an action, a filter, the observer or the log. */
#ifndef LEDGER_LEDGER_H
#define LEDGER_LEDGER_H

#include "base/os.h"
#include "state/changes.h"
#include "state/document.h"

#include <stdatomic.h>
#include <wpcron/store.h>

enum {
    LONGEST_OPTION = 128,
    LEASE_COUNTER_BITS = 20
};

/* What a tick needs to know of the state. In the store's hint, it spares a new handle the reading. */
struct outlook {
    union {
        struct {
            int64_t due;       /* the earliest event that this handle can run */
            int64_t due_any;   /* and that any can */
            int64_t lease_due; /* when a lease may have run out */
            int64_t from;      /* before this the clock has gone back, and there is something to put right */
            int64_t last_pass;
            int32_t claims;
            int32_t leases;
            uint64_t fingerprint; /* of the callbacks for which `due` holds */
            uint64_t checksum;
        };
        uint64_t words[WPCRON_HINT_WORDS];
    };
};

/* Here and in the other large structs, the fields most used come first, where shorter instructions reach them. */
struct ledger {
    pthread_mutex_t mutex;
    bool loaded;
    bool wrote;
    bool outage;       /* the store's last answer was a failure */
    uint8_t contended; /* for so many more writes, take the store's lock first */
    bool has_journal;  /* these four are the store's */
    bool has_word;
    bool exclusive;
    bool concurrent;
    const char *name;
    void *data; /* of the store's session */
    struct state state;

    /* All that an idle tick reads, well away from what others write. */
    char name_room[LONGEST_OPTION + 1];
    const uint64_t *word;
    _Atomic uint64_t seen;
    _Atomic int64_t quiet_from;
    _Atomic int64_t quiet_until;
    wpcron_options options; /* with the defaults filled in */

    wpcron_store store;
    uint64_t *hint;
    uint64_t no_word;
    void (*notify)(void *context, struct text lines); /* gets the notices of state_apply() */
    void *context;
    _Atomic int64_t synced;

    uint64_t option_revision; /* without a journal: the blob that the state stands for */
    uint64_t option_hash;
    uint64_t token;
    int64_t nonce; /* the high bits of this handle's lease ids */
    int64_t read_ns;
    int64_t read_cost_ns;
    int64_t doubt; /* the revision of a commit whose outcome is being looked for */
    uint64_t doubt_token;
    struct buffer *doubt_notices;

    int64_t answered_ms;     /* when the store last did */
    int64_t failed_after_ms; /* when it last did before the latest outage */
    int64_t recovered_ns;    /* and when that ended */
    int64_t recovered_ms;
    int64_t clock_read_ns; /* of the store's clock */
    int64_t clock_ms;
    int64_t clock_offset_ms; /* how far it is ahead of the handle's */
    int64_t up_since_ms;

    struct outlook outlook;
    int64_t published; /* the revision of that outlook; -1 if it needs working out */
    int64_t polled;
    int owed;         /* batches whose outcomes a failure left in memory, so that a pass is due to store them */
    struct bell bell; /* if open, rung when something becomes due earlier */
};

/* ledger.c */

/* `options` has its defaults filled in, and `store` set. */
int ledger_open(struct ledger *ledger, const wpcron_options *options);
/* The last write, and then the end. */
void ledger_finish(struct ledger *ledger);
void ledger_close(struct ledger *ledger);
/* In a child, with the lock that was taken for the fork. */
void ledger_forked(struct ledger *ledger);

void ledger_lock(struct ledger *ledger);
/* Locks and catches up. The lock is held whatever the result. */
int ledger_enter(struct ledger *ledger);
/* Unlocks, logs `result` if the store is at fault, and returns it. */
int64_t ledger_leave(struct ledger *ledger, int64_t result);
/* Before a search by hook and args; takes the lock the first time. */
int ledger_use_keys(struct ledger *ledger);
/* Lets those who wait for the lock have it, and takes it again. */
void ledger_pause(void *ledger);
/* Logs the thread's error sentence, and keeps it. Not under the lock. */
void ledger_log(const struct ledger *ledger, int level);

int64_t ledger_now_ms(const struct ledger *ledger);
int64_t ledger_now(const struct ledger *ledger);
int ledger_check_clock(const struct ledger *ledger, int64_t now);

INLINE uint64_t ledger_word(const struct ledger *ledger)
{
    return __atomic_load_n(ledger->word, __ATOMIC_ACQUIRE);
}

/* Of the state, as the store counts. */
uint64_t ledger_revision(const struct ledger *ledger);

/* store.c: calls to the store, with its errors put in context. Under the lock unless said otherwise. */

/* Turns a callback's result into 0, a WPCRON_STORE_ result up to `highest`, or an error. */
int ledger_result(int result, int highest, const char *verb, const char *name);
/* The same for a call about the handle's own option, which also tells of outages. */
int ledger_own_result(struct ledger *ledger, int result, int highest, const char *verb);
int ledger_get(struct ledger *ledger, wpcron_option *option);
/* The clock by which leases run: the store's if it has one, and then read anew if `fresh`. */
int ledger_lease_clock(struct ledger *ledger, bool fresh, int64_t *now_ms);
/* Without the lock: the option "NAME.kind.number". Saving gives WPCRON_STORE_CONFLICT if it exists, and with NULL
 * bytes removes it. */
int ledger_get_part(struct ledger *ledger, const char *kind, int64_t number, wpcron_option *option);
int ledger_put_part(struct ledger *ledger, const char *kind, int64_t number, struct text bytes);
/* Without the lock. */
int ledger_sync(struct ledger *ledger, int64_t revision);
/* These two let go of the lock now and then. */
int ledger_document(struct ledger *ledger, struct writing *writing);
int ledger_fold(struct ledger *ledger);

/* load.c, under the lock */

/* Reads everything into a clear state. */
int ledger_load(struct ledger *ledger, struct state *state, bool verify);
int ledger_catch_up(struct ledger *ledger);
/* Where a look costs a call to the store, looks only so often that it takes a small share of the time. */
int ledger_keep_up(struct ledger *ledger, int64_t now_ns);
/* After a failure that leaves the state in doubt. */
void ledger_unload(struct ledger *ledger);

/* commit.c */

/* Writes changes, and returns the call's result. It may be called again, with a newer state and no changes. */
typedef int64_t ledger_decide(struct state *state, struct changes *changes, void *request);

/* The one path of every write; takes the lock. Nothing is stored if the result is an error; any other
 * result is durable, with all that it was decided on. */
int64_t ledger_write(struct ledger *ledger, ledger_decide *decide, void *request);

/* Without the lock. `stored` says that the caller made the revision, and did not only rely on it. */
int ledger_make_durable(struct ledger *ledger, int64_t revision, bool stored);

/* outlook.c */

enum glance {
    GLANCE_IDLE,
    GLANCE_DUE,
    GLANCE_UNSURE
};

INLINE bool ledger_is_quiet(struct ledger *ledger, int64_t now)
{
    return ledger_word(ledger) == atomic_load_explicit(&ledger->seen, memory_order_acquire) &&
           now < atomic_load_explicit(&ledger->quiet_until, memory_order_relaxed) &&
           now >= atomic_load_explicit(&ledger->quiet_from, memory_order_relaxed);
}

static inline bool ledger_owns(const struct ledger *ledger, const struct lease *lease)
{
    return lease->terms.id >> LEASE_COUNTER_BITS == ledger->nonce;
}

/* Under the lock: brings what ticks read into line with the state. */
void ledger_publish(struct ledger *ledger);
/* Under the lock: something local has changed what is due. */
void ledger_reconsider(struct ledger *ledger);
/* For a tick that is not quiet: an enum glance, or an error. Unless it `may_wait`, it calls no store. */
int ledger_glance(struct ledger *ledger, int64_t now, bool may_wait, struct outlook *outlook);
/* The bell's descriptor, opened if need be. */
int ledger_descriptor(struct ledger *ledger);
/* How many milliseconds to wait on the bell, as it is now in `bell`, before asking again; 0 if something is due. */
int64_t ledger_timeout(struct ledger *ledger, struct bell *bell);

/* repair.c; both take the lock */

int64_t ledger_verify(struct ledger *ledger);
/* 1 if the store was damaged. `*original` becomes the number of the option that keeps a damaged blob. */
int ledger_salvage(struct ledger *ledger, json_t *dropped, int64_t *original);
/* Saves damaged bytes under a free number, which it returns. Without the lock. */
int64_t ledger_keep_damaged(struct ledger *ledger, struct text bytes);

#endif
