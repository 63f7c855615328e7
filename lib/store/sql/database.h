/* What the SQLite and PostgreSQL stores share: the tables, the callbacks over them and a pool of connections.
 * Each adds a driver, which connects and runs statements.
 *
 * PREFIXoptions (name, part, revision, bytes) and PREFIXjournal (name, revision, part, stamp, bytes) hold a value as
 * parts of up to PART_SIZE bytes, numbered upwards to 0, so that no database's limit on a value applies.
 *
 * An option's head is its last journal row, which a fold never drops. A commit therefore only inserts, and leaves no
 * dead row behind. A row's stamp is a hash of its record, by which a session notices that the database has lost
 * commits (in a restore, a failover or a relaxed crash) and has given their revisions to others. */
#ifndef STORE_SQL_DATABASE_H
#define STORE_SQL_DATABASE_H

#include "base/buffer.h"

#include <wpcron/store.h>

#include <pthread.h>
#include <stdatomic.h>

enum {
    PART_SIZE = 1024 * 1024,
    LONGEST_PREFIX = 40,
    POOL_SIZE = 9,
    BATCH_SIZE = 4
};

/* The statements. In their texts '@' stands for the prefix, and $1 to $7 for the members of struct values. Those that
 * give rows give the members of struct row. A driver leaves out those that it does not need. */
enum {
    SQL_NONE,
    SQL_BEGIN,
    SQL_COMMIT,
    SQL_ROLLBACK,
    SQL_LOCK_OPTION,
    SQL_LOAD,
    SQL_REVISION,
    SQL_REMOVE,
    SQL_SAVE_PART,
    SQL_LOCK_JOURNAL,
    SQL_HEAD,
    SQL_STAMP,
    SQL_READ,
    SQL_PEEK,   /* as SQL_READ, but at most `part` rows, and without the bytes of long ones */
    SQL_APPEND, /* changes or gives one row if the head was the expected one */
    SQL_APPEND_PART,
    SQL_TRIM,
    SQL_KEEP_JOURNAL,
    SQL_OWN_FIRST, /* a driver numbers its own from here */
    SQL_COUNT = SQL_OWN_FIRST + 6
};

#define SQL_APPEND_TEXT                                                                                                \
    "INSERT INTO @journal (name, revision, part, stamp, bytes) SELECT $1, $2, $3, $4, $5 WHERE coalesce(("             \
    "SELECT revision = $2 - 1 AND $6 IN (0, stamp) FROM @journal WHERE name = $1 "                                     \
    "ORDER BY revision DESC, part DESC LIMIT 1), $2 = 1)"

struct values {
    const char *name;
    int64_t revision;
    int64_t part;
    int64_t stamp;
    struct text bytes;  /* NULL bytes are SQL's NULL */
    int64_t head_stamp; /* 0: any */
    int64_t wake;
};

struct row {
    int64_t revision;
    int64_t part;
    int64_t stamp;
    struct text bytes;
};

/* Statements that go to the database together. */
struct batch {
    int statements[BATCH_SIZE + 1];
    struct values values;
    bool commits; /* so that a failure may leave the outcome unknown */
    bool slow;    /* the database may work for long without a word */
    void (*take)(void *context, const struct row *row);
    void *context;
    bool appended; /* out: by SQL_APPEND */
};

struct slot {
    void *_Atomic connection; /* NULL until first need */
    bool taken;
    bool reads_apart; /* while it holds a lock, long reads should use another connection */
    int64_t used_ns;
};

struct session {
    struct database *database;
    const char *name;
    unsigned flags;
    int64_t busy_ms;
    int64_t seen_revision; /* the last record read or appended */
    int64_t seen_stamp;    /* or 0 */
    struct slot *held;     /* the transaction that holds the lock */
    const void *_Atomic holder;
    struct buffer peeked; /* the rows from `seen_revision` on, as the lock found them */
};

struct driver {
    const char *statements[SQL_COUNT];
    char placeholder; /* its spelling of '$' */
    size_t session_size;
    /* Sets `slot->connection` as soon as there is one, even if it then fails. */
    int (*connect)(const struct session *session, struct slot *slot);
    /* Whether an idle connection still works, as far as can be told without asking. */
    bool (*usable)(void *connection);
    /* After a failure the connection is closed, which rolls back. */
    int (*run)(const struct session *session, void *connection, struct batch *batch);
    void (*disconnect)(void *connection);
    bool closes_before_fork;
    /* In a forked child: parts from a connection of the parent's, and returns what is left to disconnect later. */
    void *(*disown)(void *connection);
    /* Then, once every database's connections are disowned. */
    void (*forked)(struct database *database);
};

/* The data of a store's table. A driver may put it at the start of a larger struct, and likewise a session. */
struct database {
    const struct driver *driver;
    char *statements[SQL_COUNT];
    pthread_mutex_t mutex; /* over the two below and what sessions have seen; never held during a call to the driver */
    struct slot slots[POOL_SIZE];
    struct waiter *waiters;
    struct database *next;
};

/* store.c */

/* Fills in an all-zero database, and the callbacks that both stores have. */
int sql_init(struct database *database, const struct driver *driver, const char *prefix, wpcron_store *store);
void sql_release(struct database *database);
/* Makes the session; with `connect`, finds out at once whether the database can be used. */
int sql_open(struct database *database, wpcron_session *given, bool connect);
void sql_close(void *data);
void sql_forked(void *data);

/* pool.c */

int sql_pool_init(struct database *database);
void sql_pool_release(struct database *database);
/* A connected slot, first come first served. One is kept for readers, so that no read waits behind a lock. */
int sql_take(const struct session *session, bool reading, struct slot **slot);
/* Gives it back; a negative result closes its connection. Returns the result. */
int sql_give(const struct session *session, struct slot *slot, int result);

/* transaction.c */

int sql_run(const struct session *session, struct slot *slot, struct batch *batch);
/* For a batch's `take`: keeps the numbers of its one row in a struct row. */
void sql_take_row(void *kept, const struct row *row);
/* Runs a batch that needs no transaction of its own. */
int sql_query(struct session *session, struct batch *batch);
/* A slot for a write: the one that holds this thread's lock, in which case a transaction has `begun`. */
int sql_take_to_write(struct session *session, struct slot **slot, bool *begun);
/* Commits if the result is 0, else rolls back; gives the slot back. */
int sql_finish(const struct session *session, struct slot *slot, int result);
/* Runs `statement` for each part of `values.bytes`, from `values.part` up to 0. */
int sql_write_parts(const struct session *session, struct slot *slot, int statement, struct values values);
int64_t sql_first_part(size_t size);
struct text sql_part(struct text bytes, int64_t part);
int sql_lock(void *data, const char *name);
void sql_unlock(void *data, const char *name);

/* options.c */

int sql_get_option(void *data, const char *name, wpcron_option *option);
int sql_update_option(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                      uint64_t revision);
int sql_fold(void *data, const char *name, uint64_t revision, const char *bytes, size_t size);

/* journal.c */

int64_t sql_stamp(struct text bytes);
/* Under the database's mutex, since a fold asks from another thread. */
void sql_see(struct session *session, int64_t revision, int64_t stamp);
int sql_append(void *data, const char *name, uint64_t revision, const char *bytes, size_t size, unsigned flags);
int sql_read(void *data, const char *name, uint64_t after, unsigned flags, wpcron_record_visitor *visit, void *context);

#endif
