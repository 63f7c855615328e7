/* The PostgreSQL store: its statements, its clock and its table of callbacks. */
#include <wpcron/postgres.h>

#include "base/clock.h"
#include "base/error.h"
#include "store/postgres/server.h"

#include <stdlib.h>

/* Advisory locks are granted in the order asked for, which row locks are not. */
#define LOCK(table) "pg_advisory_xact_lock('@" table "'::regclass::oid::int, hashtext($1))"

/* The function makes an append one statement, so that it holds the lock only once all its bytes have arrived, and
 * looks at the head with a snapshot taken after the wait. The default compression is slower than writing. */
static const char create[] =
    "DO $create$ BEGIN\n"
    "PERFORM pg_advisory_xact_lock(hashtext('@journal'), 0);\n"
    "CREATE TABLE IF NOT EXISTS @options (name text COLLATE \"C\", part bigint, revision bigint NOT NULL,\n"
    "    bytes bytea NOT NULL, PRIMARY KEY (name, part));\n"
    "IF to_regclass('@journal') IS NOT NULL AND to_regproc('@append') IS NOT NULL THEN RETURN; END IF;\n"
    "CREATE TABLE IF NOT EXISTS @journal (name text COLLATE \"C\", revision bigint, part bigint,\n"
    "    stamp bigint NOT NULL, bytes bytea, PRIMARY KEY (name, revision, part));\n"
    "BEGIN\n"
    "    EXECUTE 'ALTER TABLE @options ALTER bytes SET COMPRESSION lz4';\n"
    "    EXECUTE 'ALTER TABLE @journal ALTER bytes SET COMPRESSION lz4';\n"
    "EXCEPTION WHEN feature_not_supported OR syntax_error THEN\n"
    "    ALTER TABLE @options ALTER bytes SET STORAGE EXTERNAL;\n"
    "    ALTER TABLE @journal ALTER bytes SET STORAGE EXTERNAL;\n"
    "END;\n"
    "CREATE OR REPLACE FUNCTION @append(text, bigint, bigint, bigint, bytea, bigint, bigint) RETURNS bigint\n"
    "LANGUAGE plpgsql AS $append$ DECLARE ignored text; BEGIN\n"
    "    ignored := " LOCK("journal") ";\n"
                                      "    " SQL_APPEND_TEXT ";\n"
                                      "    IF NOT FOUND THEN RETURN 0; END IF;\n"
                                      "    IF $7 <> 0 THEN ignored := pg_notify('@journal', $1); END IF;\n"
                                      "    RETURN 1;\n"
                                      "END $append$;\n"
                                      "END $create$";

/* $2 and $3 are time-outs, $4 is non-zero for relaxed commits, $7 for settings that end with the transaction. The idle
 * time-out frees the lock of a frozen host before the default wait for it runs out. Every statement is served best by
 * its primary key, whatever the statistics of a table that has just begun to grow. */
static const char settings[] =
    "SELECT set_config(name, value, $7 <> 0) FROM (VALUES ('lock_timeout', $2::text), "
    "('statement_timeout', $3::text), ('idle_in_transaction_session_timeout', '5000'), "
    "('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'), "
    "('default_transaction_isolation', 'read committed'), ('plan_cache_mode', 'force_generic_plan'), "
    "('enable_seqscan', 'off'), ('enable_bitmapscan', 'off'), ('enable_sort', 'off'), ('jit', 'off'), "
    "('synchronous_commit', CASE WHEN $4 <> 0 THEN 'off' "
    "ELSE replace(set_config('synchronous_commit', NULL, $7 <> 0), 'off', 'on') END)) AS settings (name, value)";

static void reset(struct database *database)
{
    struct server *server = (struct server *)database;

    pthread_mutex_init(&server->mutex, NULL);
    postgres_listener_reset(&server->listener);
}

static const struct driver driver = {
    .statements =
        {
            [SQL_BEGIN] = "BEGIN ISOLATION LEVEL READ COMMITTED",
            [SQL_LOCK_OPTION] = ("SELECT " LOCK("options")),
            [SQL_LOCK_JOURNAL] = ("SELECT " LOCK("journal")),
            /* It fits in the socket's buffer, and so cannot block the backend that holds the lock. */
            [SQL_PEEK] = ("SELECT revision, part, stamp, CASE WHEN revision > $2 AND length(bytes) <= 2000 THEN bytes "
                          "END FROM @journal WHERE name = $1 AND revision >= $2 ORDER BY revision, part LIMIT $3"),
            [SQL_APPEND] = "SELECT @append($1, $2, $3, $4, $5, $6, $7)",
            [SQL_SETTINGS] = settings,
            [SQL_PROBE] = ("SELECT pg_backend_pid()::bigint, (to_regclass('@options') IS NOT NULL AND "
                           "to_regclass('@journal') IS NOT NULL AND to_regproc('@append') IS NOT NULL)::int::bigint"),
            [SQL_CREATE] = create,
            [SQL_CLOCK] = ("SELECT (date_part('epoch', clock_timestamp()) * 1000)::bigint, "
                           "(date_part('epoch', pg_postmaster_start_time()) * 1000)::bigint"),
            [SQL_LISTEN] = "LISTEN @journal",
        },
    .placeholder = '$',
    .session_size = sizeof(struct subscriber),
    .connect = postgres_connect,
    .usable = postgres_usable,
    .run = postgres_run,
    .disconnect = postgres_disconnect,
    .disown = postgres_disown,
    .forked = reset,
};

static int read_clock(void *data, int64_t *now_ms, int64_t *up_since_ms)
{
    struct server *server = server_of(data);
    struct row times = {0};
    struct batch batch = {{SQL_CLOCK}, .take = sql_take_row, .context = &times};
    int result = sql_query(data, &batch);

    if (result != 0)
        return result;
    *now_ms = times.revision;
    *up_since_ms = times.part;
    pthread_mutex_lock(&server->mutex);
    if (server->recovered_ns)
        *up_since_ms = max_i64(*up_since_ms, *now_ms - (clock_monotonic_ns() - server->recovered_ns) / NS_PER_MS);
    pthread_mutex_unlock(&server->mutex);
    return 0;
}

/* A host can start while the database is down, unless it wants to know whether the store exists. */
static int open_session(void *data, wpcron_session *session)
{
    return sql_open(data, session, session->flags & WPCRON_MUST_EXIST);
}

static void close_session(void *data)
{
    postgres_unsubscribe(data);
    sql_close(data);
}

/* The core's fork handler may run before the pool's, while the listener's mutex is still as the parent had it. */
static void leave_parent(void *data)
{
    postgres_drop_bell(data);
    sql_forked(data);
}

static void free_server(struct server *server)
{
    pthread_cond_destroy(&server->listener.tried_once);
    pthread_mutex_destroy(&server->listener.mutex);
    pthread_mutex_destroy(&server->listener.direct_mutex);
    pthread_mutex_destroy(&server->mutex);
    free(server->conninfo);
    free(server);
}

static void destroy(void *data)
{
    struct server *server = data;

    postgres_listener_stop(&server->listener);
    sql_release(&server->database);
    free_server(server);
}

int wpcron_postgres_store(wpcron_store *store, const char *conninfo, const char *prefix)
{
    if (!store || !conninfo)
        return fail_null(store ? "the connection string" : "the store");
    *store = (wpcron_store){0};
    int result = postgres_check_conninfo(conninfo);
    if (result != 0)
        return result;

    struct server *server = calloc(1, sizeof *server);
    if (!server)
        return fail_memory();
    reset(&server->database);
    server->conninfo = strdup(conninfo);
    result = server->conninfo ? sql_init(&server->database, &driver, prefix, store) : fail_memory();
    if (result != 0) {
        free_server(server);
        return result;
    }
    store->flags |= WPCRON_STORE_CONCURRENT;
    store->listen = postgres_listen;
    store->clock = read_clock;
    store->open = open_session;
    store->close = close_session;
    store->forked = leave_parent;
    store->destroy = destroy;
    return 0;
}
