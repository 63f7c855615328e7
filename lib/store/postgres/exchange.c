/* One round trip: a batch goes out as a pipeline with binary parameters, and its answers come back in time. */
#include "store/postgres/server.h"

#include "base/clock.h"
#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>

enum {
    PARAMETERS = 7,
    MOST_STEPS = 2 * (BATCH_SIZE + 3),
    GRACE_MS = 2000,  /* of silence, on top of the wait for a lock */
    SLOW_MS = 120000, /* for the server's work on a slow statement */
    OUTAGE_MS = 2000, /* a round trip this long may have kept runners from renewing their leases */
    LONGEST_BUSY_MS = 1000000000,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_TEXT = 25
};

static const Oid types[PARAMETERS] = {OID_TEXT, OID_INT8, OID_INT8, OID_INT8, OID_BYTEA, OID_INT8, OID_INT8};
static const int binary[PARAMETERS] = {1, 1, 1, 1, 1, 1, 1};

struct exchange {
    const struct session *session;
    struct connection *connection;
    struct batch *batch;
    int steps[MOST_STEPS]; /* what each answer is for; SQL_NONE for a preparation */
    int step_count;
    int silence_ms;
    int result;
};

void postgres_one_line(const char *message, char *line, size_t size)
{
    size_t used = 0;

    for (; *message && used + 1 < size; message++) {
        if (!isspace((unsigned char)*message))
            line[used++] = *message;
        else if (message[1] && !isspace((unsigned char)message[1]))
            line[used++] = ' ';
    }
    line[used] = '\0';
}

static int64_t busy_ms(const struct session *session)
{
    return min_i64(max_i64(session->busy_ms, 1), LONGEST_BUSY_MS); /* to the server, 0 is no limit */
}

/* The first failure is the one to report. */
static bool fail(struct exchange *exchange, int code, const char *message)
{
    char line[ERROR_SIZE];

    if (exchange->result == 0) {
        postgres_one_line(message, line, sizeof line);
        exchange->result = wpcron_fail(code, "PostgreSQL: %s", line);
    }
    return false;
}

static bool fail_in_doubt(struct exchange *exchange, const char *message)
{
    return fail(exchange, exchange->batch->commits ? WPCRON_OUTCOME_UNKNOWN : WPCRON_STORE_FAILED, message);
}

static bool fail_connection(struct exchange *exchange)
{
    return fail_in_doubt(exchange, PQerrorMessage(exchange->connection->libpq));
}

/* Only a plain ERROR from the server proves a rollback. FATAL can follow a commit, and class 08 and 40003 are the
 * words of something in between that has lost track. */
static bool fail_statement(struct exchange *exchange, const PGresult *answer)
{
    const char *severity = PQresultErrorField(answer, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *state = PQresultErrorField(answer, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(answer, PG_DIAG_MESSAGE_PRIMARY);

    if (!severity || !state || !message)
        return fail_in_doubt(exchange, PQresultErrorMessage(answer));
    if (strcmp(severity, "ERROR") != 0 || strncmp(state, "08", 2) == 0 || strcmp(state, "40003") == 0)
        return fail_in_doubt(exchange, message);
    if (strcmp(state, "55P03") == 0)
        return fail(exchange, WPCRON_BUSY, "another connection held a lock for too long");
    return fail(exchange, strcmp(state, "XX001") == 0 ? WPCRON_CORRUPT : WPCRON_STORE_FAILED, message);
}

static bool send_statement(struct exchange *exchange, int which, const struct values *values)
{
    struct connection *connection = exchange->connection;
    const char *text = exchange->session->database->statements[which];
    const int64_t numbers[PARAMETERS] = {0, values->revision,   values->part, values->stamp,
                                         0, values->head_stamp, values->wake};
    unsigned char encoded[PARAMETERS][8];
    const char *bytes[PARAMETERS];
    int sizes[PARAMETERS];
    int count = strchr(text, '$') ? PARAMETERS : 0; /* with any, BEGIN would take a snapshot too early */
    char name[] = {'w', (char)('a' + which), '\0'};

    for (int i = 0; i < PARAMETERS; i++) {
        for (int j = 0; j < 8; j++)
            encoded[i][j] = (unsigned char)((uint64_t)numbers[i] >> (56 - 8 * j));
        struct text value = {(const char *)encoded[i], 8};
        if (types[i] != OID_INT8)
            value = types[i] == OID_TEXT ? text_of(values->name) : values->bytes;
        bytes[i] = value.bytes;
        sizes[i] = (int)value.size;
    }
    if (!connection->pooled && !(connection->prepared & 1U << which)) {
        connection->prepared |= 1U << which;
        exchange->steps[exchange->step_count++] = SQL_NONE;
        if (!PQsendPrepare(connection->libpq, name, text, count, types))
            return false;
    }
    exchange->steps[exchange->step_count++] = which;
    if (connection->pooled)
        return PQsendQueryParams(connection->libpq, text, count, types, bytes, sizes, binary, 1);
    return PQsendQueryPrepared(connection->libpq, name, count, bytes, sizes, binary, 1);
}

static struct values settings_of(const struct session *session, bool local)
{
    return (struct values){
        .revision = busy_ms(session),
        .part = busy_ms(session) + SLOW_MS,
        .stamp = (session->flags & WPCRON_RELAXED) != 0,
        .wake = local,
    };
}

/* Behind a pooler, every transaction is explicit and brings its own settings. */
static bool send_batch(struct exchange *exchange)
{
    const struct values settings = settings_of(exchange->session, true);
    const int *which = exchange->batch->statements;
    bool opens = exchange->connection->pooled && PQtransactionStatus(exchange->connection->libpq) == PQTRANS_IDLE;
    bool closes = opens && *which != SQL_BEGIN;
    bool sent = true;

    if (opens) {
        sent = send_statement(exchange, SQL_BEGIN, &settings) && send_statement(exchange, SQL_SETTINGS, &settings);
        which += !closes;
    }
    for (; *which && sent; which++)
        sent = send_statement(exchange, *which, &exchange->batch->values);
    if (sent && closes)
        sent = send_statement(exchange, SQL_COMMIT, &settings);
    return (sent && PQpipelineSync(exchange->connection->libpq)) || fail_connection(exchange);
}

/* Moves bytes both ways until an answer is whole. A slow transfer is no failure, but silence is. */
static bool await_answer(struct exchange *exchange)
{
    PGconn *libpq = exchange->connection->libpq;
    int64_t deadline = 0;

    while (PQisBusy(libpq)) {
        int unsent = PQflush(libpq);
        if (unsent < 0 || PQstatus(libpq) != CONNECTION_OK)
            return fail_connection(exchange);
        if (!PQisBusy(libpq)) /* flushing also reads */
            break;

        struct pollfd socket = {.fd = PQsocket(libpq), .events = unsent ? POLLIN | POLLOUT : POLLIN};
        int64_t now = clock_monotonic_ns() / NS_PER_MS;
        deadline = deadline ? deadline : now + exchange->silence_ms;
        int ready = poll(&socket, 1, (int)max_i64(deadline - now, 0));
        if (ready < 0 && errno == EINTR)
            continue;
        if (ready <= 0)
            return fail_in_doubt(exchange, "the server did not answer in time");
        deadline = 0;
        if (!PQconsumeInput(libpq) && PQisBusy(libpq))
            return fail_connection(exchange);
    }
    return true;
}

static int64_t number_at(const PGresult *answer, int row, int column)
{
    uint64_t number = 0;

    if (column >= PQnfields(answer) || PQgetlength(answer, row, column) != 8)
        return 0;
    const unsigned char *bytes = (const unsigned char *)PQgetvalue(answer, row, column);
    for (int i = 0; i < 8; i++)
        number = number << 8 | bytes[i];
    return (int64_t)number;
}

static void give_rows(struct batch *batch, int which, const PGresult *answer)
{
    if (which == SQL_APPEND)
        batch->appended = number_at(answer, 0, 0) != 0;
    if (!batch->take || which == SQL_LOCK_JOURNAL || which == SQL_LOCK_OPTION || which == SQL_SETTINGS)
        return;
    for (int i = 0; i < PQntuples(answer); i++) {
        struct row row = {number_at(answer, i, 0), number_at(answer, i, 1), number_at(answer, i, 2), {NULL, 0}};
        if (PQnfields(answer) > 3 && !PQgetisnull(answer, i, 3))
            row.bytes = (struct text){PQgetvalue(answer, i, 3), (size_t)PQgetlength(answer, i, 3)};
        batch->take(batch->context, &row);
    }
}

/* A transaction without BEGIN commits only at the pipeline's end, and can still fail there. */
static void receive(struct exchange *exchange)
{
    PGconn *libpq = exchange->connection->libpq;
    bool ended = false;

    for (int step = 0; !ended && exchange->result == 0 && await_answer(exchange);) {
        PGresult *answer = PQgetResult(libpq);
        ExecStatusType status = PQresultStatus(answer);

        if (!answer && ++step > exchange->step_count)
            fail_connection(exchange);
        else if (status == PGRES_PIPELINE_SYNC)
            ended = true;
        else if (status == PGRES_TUPLES_OK && step < exchange->step_count)
            give_rows(exchange->batch, exchange->steps[step], answer);
        else if (answer && status != PGRES_COMMAND_OK)
            fail_statement(exchange, answer);
        PQclear(answer);
    }
}

static int round_trip(const struct session *session, struct connection *connection, struct batch *batch)
{
    struct exchange exchange = {
        .session = session,
        .connection = connection,
        .batch = batch,
        .silence_ms = (int)busy_ms(session) + GRACE_MS + (batch->slow ? SLOW_MS : 0),
    };
    int64_t start = clock_monotonic_ns();

    if (send_batch(&exchange))
        receive(&exchange);
    if (clock_monotonic_ns() - start >= OUTAGE_MS * NS_PER_MS)
        postgres_note_outage(server_of(session));
    return exchange.result;
}

/* A direct connection keeps its settings until a session with others takes it. */
static int adopt_settings(const struct session *session, struct connection *connection)
{
    bool relaxed = session->flags & WPCRON_RELAXED;

    if (connection->pooled || (connection->busy_ms == busy_ms(session) && connection->relaxed == relaxed))
        return 0;
    struct batch batch = {{SQL_SETTINGS}, .values = settings_of(session, false)};
    connection->busy_ms = busy_ms(session);
    connection->relaxed = relaxed;
    return round_trip(session, connection, &batch);
}

int postgres_run(const struct session *session, void *data, struct batch *batch)
{
    struct connection *connection = data;

    connection->working = true;
    int result = adopt_settings(session, connection);
    if (result == 0)
        result = round_trip(session, connection, batch);
    /* A pooler can pass on those of a backend that once listened for someone else. */
    for (PGnotify *stray;
         connection->pooled && *batch->statements != SQL_LISTEN && (stray = PQnotifies(connection->libpq));)
        PQfreemem(stray);
    connection->working = result != 0;
    return result;
}
