/* Storage callbacks. A store moves named bytes and knows nothing of events. See wpcron_store(3).
 *
 * Every callback returns 0, one of the results below, or an error made with wpcron_fail(). A write that
 * returns an error must have changed nothing; where the store cannot tell, it returns WPCRON_OUTCOME_UNKNOWN,
 * and the library sends the same write again to find out. Callbacks must not call the handle.
 *
 * A handle makes one call at a time. Handles that share a table without `open` call it concurrently. */
#ifndef WPCRON_STORE_H
#define WPCRON_STORE_H

#include <wpcron.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WPCRON_STORE_VERSION 1

/* Results that are no errors. */
enum {
    WPCRON_STORE_CONFLICT = 1, /* update_option, append: the revision is not the expected one */
    WPCRON_STORE_GAP = 2,      /* read: the journal does not go on from that revision */
    WPCRON_STORE_MUST_FOLD = 3 /* append: a sync has failed, so the journal takes nothing before a fold */
};

/* Flags of a store. */
enum {
    WPCRON_STORE_THREADS = 1,    /* may be called from the library's threads, which lets leases be renewed */
    WPCRON_STORE_EXCLUSIVE = 2,  /* one handle ever uses it at a time: it may ignore revisions */
    WPCRON_STORE_CONCURRENT = 4, /* sync, fold, and calls for other options than the handle's may overlap any call */
    WPCRON_STORE_IN_MEMORY = 8   /* a forked child gets a copy */
};

/* Flags of single calls. */
enum {
    WPCRON_APPEND_WAKE = 1, /* sleeping runners need to hear of this record; polling finds the others in time */
    WPCRON_READ_SALVAGE = 1 /* keep a copy of the journal, and give every legible record, past any damage or gap */
};

/* An option's value. Left as it comes, all zero, it means that there is none. */
typedef struct wpcron_option {
    char *bytes; /* from malloc(), also when empty; the library frees it */
    size_t size;
    uint64_t revision;
} wpcron_option;

#define WPCRON_HINT_WORDS 8

/* One handle's use of a store. */
typedef struct wpcron_session {
    const char *name; /* in: the handle's option; lasts until close */
    unsigned flags;   /* in: the handle's, for WPCRON_MUST_EXIST and WPCRON_RELAXED */
    int64_t busy_ms;  /* in: how long to wait for a lock */
    void *data;       /* out: replaces the table's data in this handle's calls */
    /* Out, optional, at addresses that last until close, in a forked child too. The revision word is shared by
     * all who use the option, and is stored atomically with the head revision before any write returns. The
     * hint is WPCRON_HINT_WORDS shared words for the library, zeroed whenever the store rebuilds that word. */
    const uint64_t *revision;
    uint64_t *hint;
    int64_t reserved[4];
} wpcron_session;

/* Takes one record; a non-zero result ends the read, which returns it. */
typedef int wpcron_record_visitor(void *context, uint64_t revision, const char *bytes, size_t size);

struct wpcron_store {
    int version; /* WPCRON_STORE_VERSION */
    unsigned flags;
    void *data;

    /* The option tier: all that a store needs. Names are up to 160 of A-Z a-z 0-9 _ - and '.'. Beside the
     * handle's own, they are "NAME.history.N" and "NAME.damaged.N", which are saved once, at revision 1, and may
     * be removed. Only the latter may hold anything but UTF-8 text. */

    int (*get_option)(void *data, const char *name, wpcron_option *option);
    /* If the option's revision is `expected` (0: it is absent), replaces it atomically and durably and gives it
     * `revision`; with NULL bytes, removes it. Otherwise WPCRON_STORE_CONFLICT. */
    int (*update_option)(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                         uint64_t revision);

    /* The journal tier: append, read and fold together, for the handle's own option, which the library then
     * changes by fold alone. Its head is the revision of its last record or else of its last fold, at first 0.
     * A record is one line of JSON of any length, without the line's end. */

    /* Adds record `revision` if the head is `revision - 1`; otherwise WPCRON_STORE_CONFLICT. */
    int (*append)(void *data, const char *name, uint64_t revision, const char *bytes, size_t size, unsigned flags);
    /* Visits the records from `after + 1` to the head. WPCRON_STORE_GAP if the next one has been dropped, or if
     * `after` is past the head. */
    int (*read)(void *data, const char *name, uint64_t after, unsigned flags, wpcron_record_visitor *visit,
                void *context);
    /* Makes these bytes the option's durable value at `revision`, and then may drop the records up to it. Later
     * records stay. Does nothing if a later revision is already folded. A revision past the head, as salvage
     * gives, becomes the head, and works on a damaged journal too. */
    int (*fold)(void *data, const char *name, uint64_t revision, const char *bytes, size_t size);
    /* Makes the records up to `revision` durable, whoever appended them. NULL if append does that itself. */
    int (*sync)(void *data, const char *name, uint64_t revision);

    /* Extras, each optional. */

    /* Keeps other writers out, or gives WPCRON_BUSY after `busy_ms`. Taken where writers compete, around some
     * reads and at most one write that succeeds. That write is final when it returns, and may end the lock
     * early; unlock follows in every case, on the same thread. */
    int (*lock)(void *data, const char *name);
    void (*unlock)(void *data, const char *name);
    /* Discards the signals so far, and returns a descriptor that becomes readable when any handle appends with
     * WPCRON_APPEND_WAKE. It may differ from the last one. Negative: none for now, and the library polls. */
    int (*listen)(void *data, const char *name);
    /* The store's own Unix milliseconds, by which leases then run; and since when it has been up, or 0. */
    int (*clock)(void *data, int64_t *now_ms, int64_t *up_since_ms);

    /* Called by wpcron_open() and wpcron_close(). */
    int (*open)(void *data, wpcron_session *session);
    void (*close)(void *data);
    /* Called in a forked child, inside fork(), for each handle: let go of the parent's locks and connections
     * without disturbing them. Only a WPCRON_STORE_CONCURRENT call can have been under way. */
    void (*forked)(void *data);
    /* Called by wpcron_free_store(), with the table's data. */
    void (*destroy)(void *data);

    void (*reserved[6])(void);
};

/* Each fills in a table that any number of handles can use. Release it after the last of them has closed. */

WPCRON_API int wpcron_memory_store(wpcron_store *store);
/* What `path` and `mode` of wpcron_options make. Touches nothing until a handle opens it. */
WPCRON_API int wpcron_file_store(wpcron_store *store, const char *path, unsigned mode);
WPCRON_API void wpcron_free_store(wpcron_store *store);

#ifdef __cplusplus
}
#endif

#endif
