#include "queue.h"

#include "bench/harness/harness.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define INSERT "INSERT INTO jobs (due, hook, args) VALUES ($1, $2, $3)"
#define NEXT_JOBS                                                                                                      \
    "ctid = ANY (ARRAY(SELECT ctid FROM jobs WHERE due <= $1 AND leased_until < $1 "                                   \
    "ORDER BY priority, due, id LIMIT 1000 FOR UPDATE SKIP LOCKED)) RETURNING hook, args"

enum {
    BATCH = 1000,
    LINE_SIZE = 256
};

static PGresult *checked(PGresult *result)
{
    if (PQresultStatus(result) == PGRES_FATAL_ERROR)
        bench_fail("the peer: %s", PQresultErrorMessage(result));
    return result;
}

/* Half-empty pages let a claim update a row without touching the index. */
void queue_create(const struct cluster *cluster, bool leases)
{
    cluster_sql(
        cluster,
        "DROP TABLE IF EXISTS jobs; CREATE TABLE jobs (id bigint GENERATED ALWAYS AS IDENTITY (CACHE 1000), "
        "due bigint NOT NULL, leased_until bigint NOT NULL DEFAULT 0, attempts int NOT NULL DEFAULT 0, "
        "priority int NOT NULL DEFAULT 10, hook text NOT NULL, args text NOT NULL, PRIMARY KEY (priority, due, id))");
    if (leases)
        cluster_sql(cluster, "ALTER TABLE jobs SET (fillfactor = 50)");
}

PGconn *queue_connect(const struct cluster *cluster)
{
    PGconn *connection = cluster_connect(cluster);

    cluster_ask(connection, "SET jit = off; SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan");
    PQclear(checked(PQprepare(connection, "insert", INSERT, 0, NULL)));
    PQclear(checked(PQprepare(connection, "notify", INSERT " RETURNING pg_notify('jobs', '')", 0, NULL)));
    PQclear(checked(PQprepare(connection, "take", "DELETE FROM jobs WHERE " NEXT_JOBS, 0, NULL)));
    PQclear(checked(PQprepare(
        connection, "lease",
        "UPDATE jobs SET leased_until = $1 + 60, attempts = attempts + 1 WHERE " NEXT_JOBS ", ctid", 0, NULL)));
    return connection;
}

/* The benchmark's hooks and args hold nothing that COPY would need escaped. */
static void copy_in(PGconn *connection, const wpcron_event *events, size_t count)
{
    PQclear(checked(PQexec(connection, "COPY jobs (due, hook, args) FROM STDIN")));
    for (size_t i = 0; i < count; i++) {
        char line[LINE_SIZE];
        size_t size = (size_t)snprintf(line, sizeof line, "%lld\t%s\t", (long long)events[i].timestamp, events[i].hook);

        size += json_dumpb(events[i].args, line + size, sizeof line - size, JSON_COMPACT);
        BENCH_TRUE(size < sizeof line);
        line[size++] = '\n';
        BENCH_EQUAL(PQputCopyData(connection, line, (int)size), 1);
    }
    BENCH_EQUAL(PQputCopyEnd(connection, NULL), 1);
    for (PGresult *result; (result = PQgetResult(connection));)
        PQclear(checked(result));
}

void queue_add(PGconn *connection, const wpcron_event *events, size_t count, bool notify)
{
    if (count > 1) {
        copy_in(connection, events, count);
        return;
    }
    char args[LINE_SIZE] = "";
    struct bench_text due = bench_format("%lld", (long long)events->timestamp);
    const char *const values[] = {due.text, events->hook, args};

    BENCH_TRUE(json_dumpb(events->args, args, sizeof args - 1, JSON_COMPACT) < sizeof args);
    PQclear(checked(PQexecPrepared(connection, notify ? "notify" : "insert", 3, values, NULL, NULL, 0)));
}

/* Ends the batch before by `ending`, and takes the next by the prepared `statement`, in one round trip. */
static PGresult *claim(PGconn *connection, const char *ending, const char *statement)
{
    struct bench_text now = bench_format("%lld", (long long)time(NULL));
    const char *const values[] = {now.text};
    PGresult *jobs = NULL;

    BENCH_TRUE(PQenterPipelineMode(connection));
    BENCH_TRUE(PQsendQueryParams(connection, ending, 0, NULL, NULL, NULL, NULL, 0));
    BENCH_TRUE(PQsendQueryPrepared(connection, statement, 1, values, NULL, NULL, 0) && PQpipelineSync(connection));
    for (int i = 0; i < 2; i++) {
        PQclear(jobs);
        jobs = checked(PQgetResult(connection));
        BENCH_TRUE(!PQgetResult(connection));
    }
    PQclear(checked(PQgetResult(connection)));
    BENCH_TRUE(PQexitPipelineMode(connection));
    return jobs;
}

static void run_all(const PGresult *jobs, wpcron_action *action, void *data)
{
    for (int i = 0; i < PQntuples(jobs); i++) {
        wpcron_event event = {.hook = PQgetvalue(jobs, i, 0), .args = json_loads(PQgetvalue(jobs, i, 1), 0, NULL)};

        BENCH_EQUAL(action(NULL, &event, data), 0);
        json_decref(event.args);
    }
}

/* The statement that deletes these leased jobs; it lasts until the next call. */
static const char *deletion_of(const PGresult *jobs)
{
    static char text[BATCH * 32];
    char *end = stpcpy(text, "DELETE FROM jobs WHERE ctid = ANY ('{");

    for (int i = 0; i < PQntuples(jobs); i++)
        end = stpcpy(stpcpy(stpcpy(end, i ? ",\"" : "\""), PQgetvalue(jobs, i, 2)), "\"");
    stpcpy(end, "}')");
    return text;
}

void queue_drain(PGconn *connection, bool leases, wpcron_action *action, void *data)
{
    const char *ending = leases ? deletion_of(NULL) : "BEGIN";

    for (int count = BATCH; count == BATCH;) {
        PGresult *jobs = claim(connection, ending, leases ? "lease" : "take");

        count = PQntuples(jobs);
        run_all(jobs, action, data);
        ending = leases ? deletion_of(jobs) : "COMMIT AND CHAIN";
        PQclear(jobs);
    }
    cluster_ask(connection, leases ? ending : "COMMIT");
}

void queue_work(PGconn *connection, wpcron_action *action, void *data)
{
    cluster_ask(connection, "LISTEN jobs");
    for (;;) {
        bool notified = false;

        queue_drain(connection, false, action, data);
        while (!notified) {
            for (PGnotify *notification; (notification = PQnotifies(connection)); notified = true)
                PQfreemem(notification);
            if (!notified && poll(&(struct pollfd){.fd = PQsocket(connection), .events = POLLIN}, 1, -1) > 0)
                BENCH_TRUE(PQconsumeInput(connection));
        }
    }
}
