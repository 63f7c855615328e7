#include "queue.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum {
    BATCH = 1000,
    LEASE = 60
};

enum statement {
    BEGIN,
    COMMIT,
    INSERT,
    NEXT_SCHEDULED,
    NEXT_DUE,
    SELECT_DUE,
    CLAIM,
    FINISH,
    FINISH_THROUGH,
    REMOVE_AT,
    STATEMENTS
};

static const char *const texts[STATEMENTS] = {
    [BEGIN] = "BEGIN IMMEDIATE",
    [COMMIT] = "COMMIT",
    [INSERT] = "INSERT INTO jobs (hook, args, due, id) VALUES (?1, ?2, ?3, ?4)",
    [NEXT_SCHEDULED] = "SELECT due FROM jobs WHERE hook = ?1 AND args = ?2 ORDER BY due LIMIT 1",
    [NEXT_DUE] = "SELECT due FROM jobs ORDER BY due LIMIT 1",
    [SELECT_DUE] = "SELECT id, hook, args, due FROM jobs WHERE due <= ?1 AND lease < ?1 ORDER BY due, id LIMIT ?2",
    [CLAIM] = "UPDATE jobs SET lease = ?2 WHERE id = ?1",
    [FINISH] = "DELETE FROM jobs WHERE id = ?1",
    [FINISH_THROUGH] = "DELETE FROM jobs WHERE (due, id) <= (?1, ?2)",
    [REMOVE_AT] = "DELETE FROM jobs WHERE due = ?1",
};

#define TABLE "CREATE TABLE IF NOT EXISTS jobs (id INTEGER, hook TEXT, args TEXT, due INTEGER, lease INTEGER DEFAULT 0,"

static const char *const schemas[] = {
    [PEER_BY_TIME] = TABLE "PRIMARY KEY (id)); CREATE INDEX IF NOT EXISTS by_time ON jobs (due)",
    [PEER_BY_KEY] = TABLE "PRIMARY KEY (id)); CREATE INDEX IF NOT EXISTS by_key ON jobs (hook, args, due)",
    [PEER_BARE] = TABLE "PRIMARY KEY (due, id)) WITHOUT ROWID",
};

struct peer {
    sqlite3 *database;
    sqlite3_stmt *statements[STATEMENTS];
    enum peer_layout layout;
    int64_t added;
};

struct batch {
    struct peer_job jobs[BATCH];
    int64_t ids[BATCH];
    size_t count;
};

struct peer_job peer_job_of(const wpcron_event *event)
{
    struct peer_job job = {.due = event->timestamp};

    BENCH_TRUE(memccpy(job.hook, event->hook, '\0', sizeof job.hook) != NULL);
    BENCH_TRUE(json_dumpb(event->args, job.args, sizeof job.args, JSON_COMPACT) < sizeof job.args);
    return job;
}

struct peer_job peer_plain_job(int64_t index, int64_t start)
{
    struct bench_event made;

    bench_plain(&made, index, start);
    struct peer_job job = peer_job_of(&made.event);
    json_decref(made.event.args);
    return job;
}

static void expect(const struct peer *peer, int result, int expected)
{
    if (result != expected)
        bench_fail("SQLite: %s", sqlite3_errmsg(peer->database));
}

/* Prepared on first use, so that opening pays only for what it needs. */
static sqlite3_stmt *prepare(struct peer *peer, enum statement which)
{
    sqlite3_stmt **statement = &peer->statements[which];

    if (*statement == NULL)
        expect(peer, sqlite3_prepare_v3(peer->database, texts[which], -1, SQLITE_PREPARE_PERSISTENT, statement, NULL),
               SQLITE_OK);
    return *statement;
}

/* The first column of the first row, or 0. */
static int64_t execute(const struct peer *peer, sqlite3_stmt *statement)
{
    int64_t value = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;

    expect(peer, sqlite3_reset(statement), SQLITE_OK);
    return value;
}

static sqlite3_stmt *with_number(sqlite3_stmt *statement, int place, int64_t value)
{
    sqlite3_bind_int64(statement, place, value);
    return statement;
}

static sqlite3_stmt *with_key(sqlite3_stmt *statement, const struct peer_job *job)
{
    sqlite3_bind_text(statement, 1, job->hook, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, job->args, -1, SQLITE_STATIC);
    return statement;
}

struct peer *peer_open(const char *path, enum peer_layout layout)
{
    static const char settings[] = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
                                   "PRAGMA cache_size = -524288; PRAGMA secure_delete = OFF";
    struct peer *peer = bench_allocate(1, sizeof *peer);
    struct bench_path file = bench_join_path(path, "queue.db");
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;

    /* Spares every allocation a lock. It is refused, harmlessly, once SQLite has started. */
    (void)sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    BENCH_TRUE(mkdir(path, 0700) == 0 || errno == EEXIST);
    peer->layout = layout;
    expect(peer, sqlite3_open_v2(file.text, &peer->database, flags, NULL), SQLITE_OK);
    sqlite3_busy_timeout(peer->database, 60000);
    expect(peer, sqlite3_exec(peer->database, settings, NULL, NULL, NULL), SQLITE_OK);
    expect(peer, sqlite3_exec(peer->database, schemas[layout], NULL, NULL, NULL), SQLITE_OK);
    return peer;
}

void peer_close(struct peer *peer)
{
    for (int i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(peer->statements[i]);
    expect(peer, sqlite3_close(peer->database), SQLITE_OK);
    free(peer);
}

void peer_add(struct peer *peer, const struct peer_job *jobs, size_t count)
{
    sqlite3_stmt *insert = prepare(peer, INSERT);

    if (count > 1)
        execute(peer, prepare(peer, BEGIN));
    for (size_t i = 0; i < count; i++) {
        /* Left unbound, the id is NULL, and SQLite gives the next row id. */
        if (peer->layout == PEER_BARE)
            with_number(insert, 4, ++peer->added);
        execute(peer, with_number(with_key(insert, &jobs[i]), 3, jobs[i].due));
    }
    if (count > 1)
        execute(peer, prepare(peer, COMMIT));
}

void peer_fill(struct peer *peer, int64_t count, int64_t start)
{
    struct peer_job *jobs = bench_allocate((size_t)count, sizeof *jobs);

    for (int64_t i = 0; i < count; i++)
        jobs[i] = peer_plain_job(i, start);
    peer_add(peer, jobs, (size_t)count);
    free(jobs);
    /* A long log would slow every read. */
    expect(peer, sqlite3_wal_checkpoint_v2(peer->database, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL), SQLITE_OK);
}

int64_t peer_next_scheduled(struct peer *peer, const struct peer_job *job)
{
    return execute(peer, with_key(prepare(peer, NEXT_SCHEDULED), job));
}

int64_t peer_next_due(struct peer *peer)
{
    return execute(peer, prepare(peer, NEXT_DUE));
}

int64_t peer_remove_at(struct peer *peer, int64_t due)
{
    execute(peer, with_number(prepare(peer, REMOVE_AT), 1, due));
    return sqlite3_changes(peer->database);
}

static void copy_column(sqlite3_stmt *row, int column, char *text, size_t size)
{
    const unsigned char *value = sqlite3_column_text(row, column);
    size_t length = (size_t)sqlite3_column_bytes(row, column);

    BENCH_TRUE(value != NULL && length < size);
    memcpy(text, value, length + 1);
}

static void claim(struct peer *peer, struct batch *batch, int64_t now)
{
    sqlite3_stmt *due = with_number(with_number(prepare(peer, SELECT_DUE), 1, now), 2, BATCH);

    for (batch->count = 0; sqlite3_step(due) == SQLITE_ROW; batch->count++) {
        struct peer_job *job = &batch->jobs[batch->count];

        batch->ids[batch->count] = sqlite3_column_int64(due, 0);
        copy_column(due, 1, job->hook, sizeof job->hook);
        copy_column(due, 2, job->args, sizeof job->args);
        job->due = sqlite3_column_int64(due, 3);
    }
    expect(peer, sqlite3_reset(due), SQLITE_OK);
    for (size_t i = 0; i < batch->count && peer->layout != PEER_BARE; i++)
        execute(peer, with_number(with_number(prepare(peer, CLAIM), 1, batch->ids[i]), 2, now + LEASE));
}

static void finish(struct peer *peer, const struct batch *batch)
{
    if (peer->layout == PEER_BARE && batch->count > 0) {
        size_t last = batch->count - 1;
        sqlite3_stmt *through = with_number(prepare(peer, FINISH_THROUGH), 1, batch->jobs[last].due);

        execute(peer, with_number(through, 2, batch->ids[last]));
        return;
    }
    for (size_t i = 0; i < batch->count; i++)
        execute(peer, with_number(prepare(peer, FINISH), 1, batch->ids[i]));
}

int64_t peer_drain(struct peer *peer, void (*action)(const struct peer_job *job, void *data), void *data)
{
    struct batch *batch = bench_allocate(1, sizeof *batch);
    int64_t now = time(NULL);
    int64_t ran = 0;

    /* One commit finishes a batch and claims the next. No lock is held while jobs run. */
    do {
        execute(peer, prepare(peer, BEGIN));
        finish(peer, batch);
        claim(peer, batch, now);
        execute(peer, prepare(peer, COMMIT));
        for (size_t i = 0; i < batch->count; i++)
            action(&batch->jobs[i], data);
        ran += (int64_t)batch->count;
    } while (batch->count > 0);
    free(batch);
    return ran;
}
