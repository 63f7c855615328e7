/* Queries, writes and the lock. The lock is an open transaction, which the holder's write commits. It only makes
 * writers take turns: an append checks the head in any case, so a lock that the database has ended does no harm. */
#include "store/sql/database.h"

enum {
    PEEKED_ROWS = 48
};

static thread_local char this_thread;

int sql_run(const struct session *session, struct slot *slot, struct batch *batch)
{
    return session->database->driver->run(session, slot->connection, batch);
}

void sql_take_row(void *kept, const struct row *row)
{
    *(struct row *)kept = (struct row){row->revision, row->part, row->stamp, {NULL, 0}};
}

/* A fold on another thread has no part in the lock. */
static struct slot *own_lock(const struct session *session)
{
    return session->holder == &this_thread ? session->held : NULL;
}

static struct slot *leave_lock(struct session *session)
{
    struct slot *slot = own_lock(session);

    if (slot) {
        session->held = NULL;
        session->holder = NULL;
        buffer_free(&session->peeked);
    }
    return slot;
}

/* NULL also if the database has ended the transaction. */
static struct slot *leave_live_lock(struct session *session)
{
    struct slot *slot = leave_lock(session);

    if (!slot || session->database->driver->usable(slot->connection))
        return slot;
    sql_give(session, slot, WPCRON_STORE_FAILED);
    return NULL;
}

int sql_query(struct session *session, struct batch *batch)
{
    struct slot *slot = own_lock(session);

    if (slot && !slot->reads_apart) {
        int result = sql_run(session, slot, batch);
        return result == 0 ? 0 : sql_give(session, leave_lock(session), result);
    }
    int result = sql_take(session, true, &slot);
    return result == 0 ? sql_give(session, slot, sql_run(session, slot, batch)) : result;
}

int sql_take_to_write(struct session *session, struct slot **slot, bool *begun)
{
    *slot = leave_live_lock(session);
    *begun = *slot != NULL;
    return *begun ? 0 : sql_take(session, false, slot);
}

int sql_finish(const struct session *session, struct slot *slot, int result)
{
    if (result < 0)
        return sql_give(session, slot, result);

    struct batch end = {{result == 0 ? SQL_COMMIT : SQL_ROLLBACK}, .commits = result == 0};
    int ended = sql_give(session, slot, sql_run(session, slot, &end));
    return result == 0 ? ended : result;
}

int64_t sql_first_part(size_t size)
{
    return size ? -(int64_t)((size - 1) / PART_SIZE) : 0;
}

struct text sql_part(struct text bytes, int64_t part)
{
    size_t start = (size_t)(part - sql_first_part(bytes.size)) * PART_SIZE;

    return (struct text){bytes.bytes + start, part < 0 ? PART_SIZE : bytes.size - start};
}

/* One at a time, so that the server's idle time-out ends the transaction of a client that stops half way. */
int sql_write_parts(const struct session *session, struct slot *slot, int statement, struct values values)
{
    struct batch batch = {{statement}, .values = values};
    int result = 0;

    for (; batch.values.part <= 0 && result == 0; batch.values.part++) {
        batch.values.bytes = sql_part(values.bytes, batch.values.part);
        result = sql_run(session, slot, &batch);
    }
    return result;
}

/* Keeps each row with its bytes after it. Unless they are the whole answer to a read, the buffer fails. */
static void keep_peeked(void *context, const struct row *row)
{
    struct session *session = context;
    bool withheld = !row->bytes.bytes && row->revision > session->seen_revision;

    if (withheld || row->part != 0 || row->revision >= session->seen_revision + PEEKED_ROWS - 1)
        session->peeked.failed = true;
    buffer_add(&session->peeked, row, sizeof *row);
    buffer_add(&session->peeked, row->bytes.bytes, row->bytes.size);
}

int sql_lock(void *data, const char *name)
{
    struct session *session = data;
    struct slot *slot = NULL;
    struct batch batch = {
        {SQL_BEGIN, SQL_LOCK_JOURNAL, session->seen_stamp ? SQL_PEEK : SQL_NONE},
        .values = {.name = name, .revision = session->seen_revision, .part = PEEKED_ROWS},
        .take = keep_peeked,
        .context = session,
    };
    int result = sql_take(session, false, &slot);

    if (result != 0)
        return result;
    result = sql_run(session, slot, &batch);
    if (result != 0 || session->peeked.failed)
        buffer_free(&session->peeked);
    if (result != 0)
        return sql_give(session, slot, result);
    session->held = slot;
    session->holder = &this_thread;
    return 0;
}

void sql_unlock(void *data, const char *)
{
    struct slot *slot = leave_live_lock(data);

    if (slot)
        sql_finish(data, slot, WPCRON_STORE_CONFLICT); /* rolls back */
}
