/* Appending and reading records. */
#include "store/sql/database.h"

#include "base/clock.h"
#include "base/error.h"

/* A read begins with the rows of revision `after` itself, if they are still there. They show that it is not past
 * the head, and that it is the record that the session knows. */
struct reading {
    struct session *session;
    int64_t after;
    int64_t known_stamp; /* of `after`, or 0 */
    int64_t last;        /* the revision reached */
    bool found;          /* any row */
    bool salvaging;
    struct buffer parts; /* of record `parts_of`, so far */
    int64_t parts_of;
    wpcron_record_visitor *visit;
    void *context;
    int result;
};

int64_t sql_stamp(struct text bytes)
{
    return (int64_t)(text_hash(bytes, 0) | 1);
}

/* The stamp of that revision, if it is the last that the session has seen; else 0. */
static int64_t sql_known_stamp(const struct session *session, int64_t revision)
{
    pthread_mutex_lock(&session->database->mutex);
    int64_t stamp = session->seen_revision == revision ? session->seen_stamp : 0;
    pthread_mutex_unlock(&session->database->mutex);
    return stamp;
}

void sql_see(struct session *session, int64_t revision, int64_t stamp)
{
    pthread_mutex_lock(&session->database->mutex);
    session->seen_revision = revision;
    session->seen_stamp = stamp;
    pthread_mutex_unlock(&session->database->mutex);
}

/* One round trip, and without a lock one statement. */
static int append_whole(const struct session *session, struct slot *slot, bool begun, struct values values)
{
    struct batch batch = {{SQL_APPEND, begun ? SQL_COMMIT : SQL_NONE}, .values = values, .commits = true};
    int result = sql_give(session, slot, sql_run(session, slot, &batch));

    return result == 0 && !batch.appended ? WPCRON_STORE_CONFLICT : result;
}

static int append_in_parts(const struct session *session, struct slot *slot, bool begun, struct values values)
{
    struct batch begin = {.statements = {SQL_BEGIN}};
    struct batch first = {{SQL_APPEND}, .values = values};
    int result = begun ? 0 : sql_run(session, slot, &begin);

    first.values.bytes = sql_part(values.bytes, values.part++);
    if (result == 0)
        result = sql_run(session, slot, &first);
    if (result == 0)
        result = first.appended ? sql_write_parts(session, slot, SQL_APPEND_PART, values) : WPCRON_STORE_CONFLICT;
    return sql_finish(session, slot, result);
}

int sql_append(void *data, const char *name, uint64_t revision, const char *bytes, size_t size, unsigned flags)
{
    struct session *session = data;
    struct values values = {
        .name = name,
        .revision = (int64_t)revision,
        .part = sql_first_part(size),
        .stamp = sql_stamp((struct text){bytes, size}),
        .bytes = {bytes ? bytes : "", size},
        .head_stamp = sql_known_stamp(session, (int64_t)(revision - 1)),
        .wake = flags & WPCRON_APPEND_WAKE,
    };
    struct slot *slot = NULL;
    bool begun = false;
    int result = sql_take_to_write(session, &slot, &begun);

    if (result == 0)
        result = (values.part == 0 ? append_whole : append_in_parts)(session, slot, begun, values);
    if (result == 0)
        sql_see(session, values.revision, values.stamp);
    return result;
}

static int fail_missing(const struct reading *reading)
{
    return wpcron_fail(WPCRON_CORRUPT, "the journal table lacks record %lld of option '%s', or a part of it",
                       (long long)reading->last + 1, reading->session->name);
}

static int check_sequence(const struct reading *reading, const struct row *row)
{
    if (!reading->found && reading->known_stamp &&
        (row->revision != reading->after || row->stamp != reading->known_stamp))
        return WPCRON_STORE_GAP;
    if (row->revision == reading->after || (row->revision == reading->last + 1 && row->bytes.bytes))
        return 0;
    return reading->found ? fail_missing(reading) : WPCRON_STORE_GAP;
}

static int add_to_record(struct reading *reading, const struct row *row)
{
    struct text record = row->bytes;

    if (reading->parts_of != row->revision)
        buffer_reset(&reading->parts);
    reading->parts_of = row->revision;
    if (row->part < 0 || reading->parts.size) {
        buffer_add(&reading->parts, row->bytes.bytes, row->bytes.size);
        record = buffer_text(&reading->parts);
    }
    if (row->part < 0 || reading->parts.failed)
        return buffer_check(&reading->parts);

    int result = reading->visit(reading->context, (uint64_t)row->revision, record.bytes, record.size);
    reading->last = row->revision;
    if (result == 0)
        sql_see(reading->session, row->revision, row->stamp);
    return result;
}

static void take_row(void *context, const struct row *row)
{
    struct reading *reading = context;

    if (reading->result == 0 && !reading->salvaging)
        reading->result = check_sequence(reading, row);
    reading->found = true;
    if (reading->result != 0)
        return;
    if (row->revision == reading->after)
        sql_see(reading->session, row->revision, row->stamp);
    else if (row->bytes.bytes)
        reading->result = add_to_record(reading, row);
}

/* Answers from the rows that came with the lock. */
static void take_peeked(struct reading *reading, struct buffer peeked)
{
    struct row row;

    for (size_t at = 0; at < peeked.size; at += sizeof row + row.bytes.size) {
        memcpy(&row, peeked.bytes + at, sizeof row);
        row.bytes.bytes = peeked.bytes + at + sizeof row;
        take_row(reading, &row);
    }
}

/* Copies the rows under the name NAME.damaged.TIME. */
static int keep_journal(struct session *session, const char *name)
{
    struct batch batch = {{SQL_KEEP_JOURNAL}, .values = {.name = name, .stamp = clock_wall_ms()}, .slow = true};

    return sql_query(session, &batch);
}

static int conclude(const struct reading *reading)
{
    if (reading->result != 0 || reading->salvaging)
        return reading->result;
    if (!reading->found && reading->after != 0)
        return WPCRON_STORE_GAP;
    return reading->parts_of > reading->last ? fail_missing(reading) : 0;
}

int sql_read(void *data, const char *name, uint64_t after, unsigned flags, wpcron_record_visitor *visit, void *context)
{
    struct session *session = data;
    struct reading reading = {
        .session = session,
        .after = (int64_t)after,
        .known_stamp = sql_known_stamp(session, (int64_t)after),
        .last = (int64_t)after,
        .salvaging = flags & WPCRON_READ_SALVAGE,
        .visit = visit,
        .context = context,
    };
    struct batch batch = {
        {SQL_READ}, .values = {.name = name, .revision = reading.after}, .take = take_row, .context = &reading};
    int result = reading.salvaging ? keep_journal(session, name) : 0;

    if (result == 0 && session->peeked.size && reading.known_stamp)
        take_peeked(&reading, session->peeked);
    else if (result == 0)
        result = sql_query(session, &batch);
    buffer_free(&session->peeked);
    buffer_free(&reading.parts);
    return result == 0 ? conclude(&reading) : result;
}
