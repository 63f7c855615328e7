/* The file store's parts. An option NAME is NAME.json, NAME.journal and NAME.control; wpcron(5) has the formats.
 *
 * The first two are the truth. The control file only caches what they imply, for all who have it mapped. It is
 * never synced, and is rebuilt from them whenever it is in doubt. */
#ifndef STORE_FILE_SESSION_H
#define STORE_FILE_SESSION_H

#include <wpcron/store.h>

#include "base/buffer.h"
#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

enum {
    FILE_NAME_SIZE = 200,
    MOST_TRACKED = 24,
    ABSENT = 1,              /* a result: there is no such file, or the name to create is taken */
    SYNC_FAILED = 0x6c696166 /* no likely garbage */
};

struct control {
    /* Changed under the lock, with the seal broken meanwhile: so a writer that dies leaves it broken. */
    _Atomic uint64_t head;       /* the revision word */
    _Atomic uint64_t folded;     /* the blob's revision */
    _Atomic uint64_t generation; /* stands for one journal file; 0 while it is being replaced */
    _Atomic uint64_t end;        /* of the journal's records */
    _Atomic uint64_t allocated;  /* the journal's size */
    _Atomic uint64_t stamp;      /* of the boot and the files that all this was true for */
    _Atomic uint64_t seal;       /* a checksum of the above */

    /* Changed without the lock. */
    alignas(64) _Atomic uint64_t synced; /* the records up to this one are durable */
    _Atomic uint64_t failed;             /* SYNC_FAILED from a failed sync until a fold */
    _Atomic uint64_t unnamed;            /* a generation whose directory entry may not be durable */
    _Atomic uint64_t eldest;             /* when the lock's longest waiter began to wait, or 0 */
    _Atomic uint64_t gathered;           /* when the wait for `expected` ends, by the monotonic clock */
    _Atomic uint32_t joined;             /* prompt writes that need a sync, since the last one began */
    _Atomic uint32_t expected;           /* their number, once all who shared that one have written again */
    _Atomic uint32_t unlocks;            /* three turn words */
    _Atomic uint32_t syncs;
    _Atomic uint32_t early; /* moves just before `syncs` */

    alignas(64) _Atomic uint64_t hint[WPCRON_HINT_WORDS];
};

/* A file of the store's directory. */
struct file {
    int descriptor; /* -1 while closed */
    struct session *session;
    const char *name;
    uint64_t size; /* when it was opened */
    uint64_t inode;
};

/* The descriptors of one line of work. Calls that may overlap use different channels, and so compete for the lock
 * just as processes do. */
struct channel {
    struct file journal; /* closed if its generation has no file */
    struct file lock;    /* the control file; never as mapped, since a child's mapping would keep the lock alive */
    bool locked;
    struct control *control;
    uint64_t generation; /* of `journal` */
    uint64_t revision;   /* no record after this one comes before `offset` */
    uint64_t offset;
};

struct session {
    struct control *control;
    const char *path;
    const char *name;
    int64_t busy_ms;
    uint64_t boot; /* 0 if unknown, and then every open rebuilds */
    uint64_t control_inode;
    _Atomic(void *) holder; /* the thread that is between lock and unlock, by the address of its errno */
    bool relaxed;
    struct file directory;
    struct channel main; /* for the calls that a handle makes one at a time */
    struct file watch;
    pthread_mutex_t sync_mutex;
    struct channel sync;
    _Atomic int tracked[MOST_TRACKED]; /* open descriptors plus one, for a forked child to close */
    char blob_name[FILE_NAME_SIZE];
    char journal_name[FILE_NAME_SIZE];
    char control_name[FILE_NAME_SIZE];
};

/* files.c: the directory's files. */

/* Writes OPTION.SUFFIX into FILE_NAME_SIZE bytes. */
int file_name(char *room, const char *option, const char *suffix);
/* Makes it a closed file of that name. */
void file_init(struct file *file, struct session *session, const char *name);
/* WPCRON_STORE_FAILED: "cannot VERB PATH/NAME", and errno. */
int file_fail(const struct file *file, const char *verb);
/* `code`: "PATH/NAME PROBLEM". */
int file_blame(const struct file *file, int code, const char *problem);
/* Each of these four gives 0, ABSENT or an error. Only regular files are opened. */
int file_open(struct file *file, int flags);
int file_remove(const struct session *session, const char *name);
int file_examine(const struct session *session, const char *name, struct stat *status);
int file_find(const struct session *session, const char *name);
void file_close(struct file *file);
int file_write(const struct file *file, struct text text, uint64_t offset);
int file_sync(const struct file *file);
/* Adds up to `size` bytes to the buffer; none only at the end of the file. */
int file_read(const struct file *file, struct buffer *buffer, uint64_t offset, size_t size);
/* Fills an empty buffer with up to `most` bytes from `start`; 0, ABSENT or an error. */
int file_load(struct session *session, const char *name, struct buffer *buffer, uint64_t start, size_t most);

/* temporary.c: a new file, under a temporary name until it is whole. */

struct temporary {
    struct file file; /* bears the target's name, for messages */
    char name[FILE_NAME_SIZE];
};

/* Writes and syncs it, unless `text.bytes` is NULL. temporary_close() follows whatever these two return. */
int temporary_write(struct temporary *temporary, struct session *session, const char *target, struct text text);
/* WPCRON_STORE_CONFLICT if the target exists and is not to be replaced. */
int temporary_publish(struct temporary *temporary, bool replace);
void temporary_close(struct temporary *temporary);
/* The three in one. */
int temporary_save(struct session *session, const char *target, struct text text, bool replace);
/* Saves a copy of the journal from `start` on; 0, ABSENT or an error. */
int temporary_copy_journal(struct session *session, const char *target, uint64_t start);
/* Removes the temporary files of writers that died. */
void temporary_sweep(struct session *session);

/* control.c: the control file and the lock. */

enum {
    TURN_AWAITED = 1, /* bits of a turn word, below its count */
    TURN_TAKEN = 2,
    TURN_STEP = 4
};

/* Waits for the word to move on from `seen`; false if it has not. */
bool turn_wait(_Atomic uint32_t *word, uint32_t seen, int64_t duration_ns);
void turn_end(_Atomic uint32_t *word);

int control_map(struct session *session);
bool control_is_sealed(const struct control *control);
void control_seal(struct control *control);
/* Moves the head to where the library's hint knows nothing of it. */
void control_jump(struct control *control, uint64_t head);
/* Begins a generation, whose journal is `size` bytes of records. */
void control_renew(struct control *control, uint64_t size);
/* Takes the lock, unless this thread holds it, and rebuilds what is in doubt. If the seal is still broken then,
 * the files are damaged, and the error sentence says where. control_unlock() follows whatever this returns. */
int control_lock(struct channel *channel);
void control_unlock(struct channel *channel);

/* journal.c: records. */

struct walk {
    uint64_t revision;            /* the one to go on from; moves with each record taken */
    uint64_t last;                /* the one to stop at */
    wpcron_record_visitor *visit; /* may be NULL */
    void *context;
    bool past_gaps;
    bool torn;       /* out: something that it could not take follows `end` */
    uint64_t end;    /* out: of the last record taken */
    uint64_t synced; /* out: the highest revision that those taken say was synced */
};

/* Takes the records that the channel's journal has, up to the first that is missing or illegible. */
int journal_walk(struct channel *channel, struct walk *walk);
/* WPCRON_CORRUPT, for the record that the walk should have found next, at this offset. */
int journal_fail(const struct file *journal, const struct walk *walk, uint64_t offset);
/* Adds a record's line. */
int journal_format(struct buffer *lines, uint64_t revision, struct text text, uint64_t synced);

/* read.c */

void channel_init(struct channel *channel, struct session *session);
/* Gives the channel the present journal. */
int channel_follow(struct channel *channel);
void channel_close(struct channel *channel);
int read_records(void *data, const char *name, uint64_t after, unsigned flags, wpcron_record_visitor *visit,
                 void *context);

/* append.c */

int append_record(void *data, const char *name, uint64_t revision, const char *bytes, size_t size, unsigned flags);
int sync_records(void *data, const char *name, uint64_t revision);

/* options.c */

/* A document's top-level "revision"; false if it is not legible that far. */
bool blob_revision(struct text blob, uint64_t *revision);
int option_get(void *data, const char *name, wpcron_option *option);
int option_update(void *data, const char *name, const char *bytes, size_t size, uint64_t expected, uint64_t revision);
int option_fold(void *data, const char *name, uint64_t revision, const char *bytes, size_t size);

/* rebuild.c */

uint64_t rebuild_stamp(const struct session *session);
/* Syncs a file or directory that is not open, where the system lets us. */
int rebuild_sync(struct session *session, const char *name);
/* Under the lock. */
int rebuild(const struct channel *holder);
/* Rebuilds if a reboot or an operator has come between the control file and the others. */
int rebuild_if_stale(struct session *session);

#endif
