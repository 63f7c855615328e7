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

#define SYNC_FAILED UINT64_C(0x64656c696166) /* no likely garbage */

enum {
    FILE_NAME_SIZE = 200,
    MOST_TRACKED = 24,
    ABSENT = 1 /* a result: there is no such file to open, or the name to create is taken */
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
    _Atomic uint64_t unused;

    _Atomic uint64_t hint[WPCRON_HINT_WORDS];

    /* Changed without the lock. */
    _Atomic uint64_t synced;  /* the records up to this one are durable */
    _Atomic uint64_t failed;  /* SYNC_FAILED from a failed sync until a fold */
    _Atomic uint64_t unnamed; /* a generation whose directory entry may not be durable */
    _Atomic uint64_t eldest;  /* when the lock's longest waiter began to wait, or 0 */
    _Atomic uint32_t unlocks; /* two turn words */
    _Atomic uint32_t syncs;
};

/* The descriptors of one line of work. Calls that may overlap use different channels, and so compete for the lock
 * just as processes do. */
struct channel {
    int lock; /* on the control file; never the mapped one, since a child's mapping would keep the lock alive */
    bool locked;
    int journal;
    uint64_t generation; /* of `journal`, which is -1 if that generation has no file */
    uint64_t revision;   /* no record after this one comes before `offset` */
    uint64_t offset;
};

#define CLOSED_CHANNEL ((struct channel){.lock = -1, .journal = -1})

struct session {
    const char *path;
    const char *name;
    int64_t busy_ms;
    uint64_t boot; /* 0 if unknown, and then every open rebuilds */
    bool relaxed;
    int directory;
    int watch;
    struct control *control;
    ino_t control_inode;
    struct channel main;    /* for the calls that a handle makes one at a time */
    _Atomic(void *) holder; /* the thread that is between lock and unlock, by the address of its errno */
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
/* WPCRON_STORE_FAILED: "cannot VERB PATH/NAME", and errno. */
int file_fail(const struct session *session, const char *verb, const char *name);
/* 0, ABSENT or an error; `*file` is -1 unless 0. Opens regular files only. `status` may be NULL. */
int file_open(struct session *session, const char *name, int flags, int *file, struct stat *status);
void file_close(struct session *session, int *file);
/* All of it, or false with errno. */
bool file_write(int file, const char *bytes, size_t size, uint64_t offset);
/* Up to `most` bytes from the start, in a new allocation; left alone if the file is absent. */
int file_load(struct session *session, const char *name, size_t most, wpcron_option *option);
int file_sync_directory(const struct session *session);

/* temporary.c: a new file, under a temporary name until it is whole. */

struct temporary {
    int file;
    const char *target;
    char name[FILE_NAME_SIZE];
};

/* temporary_close() follows whatever these return. */
int temporary_open(struct session *session, struct temporary *temporary, const char *target);
int temporary_fill(struct session *session, struct temporary *temporary, const char *bytes, size_t size);
/* WPCRON_STORE_CONFLICT if the target exists and is not to be replaced. */
int temporary_publish(struct session *session, struct temporary *temporary, bool replace);
void temporary_close(struct session *session, struct temporary *temporary);
/* Publishes a synced copy of part of a file; with no part, an empty file. */
int temporary_copy(struct session *session, const char *target, int source, uint64_t start, uint64_t end);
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
/* Takes the lock, unless this thread holds it, and rebuilds what is in doubt. If the seal is still broken then,
 * the files are damaged, and the error sentence says where. control_unlock() follows whatever this returns. */
int control_lock(struct session *session, struct channel *channel);
void control_unlock(struct session *session, struct channel *channel);

/* journal.c: records. */

struct record {
    uint64_t revision;
    uint64_t synced;
    uint64_t start; /* its line's offset */
    struct text text;
};

struct reader {
    const struct session *session;
    int file;
    int error;
    bool passed_junk;
    uint64_t offset; /* of the next line */
    uint64_t passed; /* the end of record `after`, once that was skipped */
    size_t used;     /* where that is in the buffer */
    struct buffer buffer;
    char room[4096];
};

void reader_begin(struct reader *reader, const struct session *session, int file, uint64_t offset);
/* Finds the next legible record with a revision past `after`. */
bool reader_next(struct reader *reader, uint64_t after, struct record *record);
/* 0, or what stopped it early. */
int reader_end(struct reader *reader);
/* Writes a record's line at `*offset`, and moves that on; false with errno. */
bool record_write(int file, const struct record *record, uint64_t *offset);
/* WPCRON_CORRUPT, for a record that should be at this offset. */
int record_fail(const struct session *session, uint64_t revision, uint64_t offset);

/* read.c */

/* Gives the channel the present journal. */
int channel_follow(struct session *session, struct channel *channel);
/* Visits the unbroken records from `*after + 1` up to `last` that the channel's journal has; `visit` may be NULL. */
int channel_walk(struct session *session, struct channel *channel, uint64_t *after, uint64_t last,
                 wpcron_record_visitor *visit, void *context);
void channel_close(struct session *session, struct channel *channel);
int file_read(void *data, const char *name, uint64_t after, unsigned flags, wpcron_record_visitor *visit,
              void *context);

/* append.c */

int file_append(void *data, const char *name, uint64_t revision, const char *bytes, size_t size, unsigned flags);
int file_sync(void *data, const char *name, uint64_t revision);

/* options.c */

/* A document's top-level "revision"; false if it is not legible that far. */
bool blob_revision(const wpcron_option *blob, uint64_t *revision);
int file_get(void *data, const char *name, wpcron_option *option);
int file_update(void *data, const char *name, const char *bytes, size_t size, uint64_t expected, uint64_t revision);
int file_fold(void *data, const char *name, uint64_t revision, const char *bytes, size_t size);

/* rebuild.c */

uint64_t rebuild_stamp(const struct session *session);
/* Under the lock. */
int rebuild(struct session *session, struct channel *channel);
/* Rebuilds if a reboot or an operator has come between the control file and the others. */
int rebuild_if_stale(struct session *session);

#endif
