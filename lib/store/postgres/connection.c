/* Making, checking and ending connections. */
#include "store/postgres/server.h"

#include "base/clock.h"
#include "base/error.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr int64_t FIRST_BACKOFF_NS = 10 * NS_PER_MS;
#define LONGEST_BACKOFF_NS NS_PER_SECOND

/* A '@' or '/' left unescaped in a URI's password makes libpq take some of it for the host, the port or the database,
 * which its messages would then quote. */
static bool password_spills(const char *conninfo, const PQconninfoOption *options)
{
    const char *scheme_end = strncmp(conninfo, "postgres", strlen("postgres")) == 0 ? strstr(conninfo, "://") : NULL;

    if (!scheme_end)
        return false;
    const char *rest = scheme_end + strlen("://");
    rest += strcspn(rest, "@/");
    if (*rest && rest[1 + strcspn(rest + 1, "@?")] == '@')
        return true;
    for (; options->keyword; options++)
        if (strcmp(options->keyword, "port") == 0 && options->val)
            return options->val[strspn(options->val, "0123456789,")] != '\0';
    return false;
}

int postgres_check_conninfo(const char *conninfo)
{
    char *complaint = NULL;
    PQconninfoOption *options = PQconninfoParse(conninfo, &complaint);
    bool exhausted = !options && !complaint;
    bool valid = options && !password_spills(conninfo, options);

    PQfreemem(complaint);
    PQconninfoFree(options);
    if (exhausted)
        return fail_memory();
    if (!valid)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT,
                           "the PostgreSQL connection string is neither a valid postgresql:// URI (in whose password "
                           "@ / %% are written %%40 %%2F %%25) nor valid key=value pairs");
    return 0;
}

void postgres_note_outage(struct server *server)
{
    pthread_mutex_lock(&server->mutex);
    server->recovered_ns = clock_monotonic_ns();
    pthread_mutex_unlock(&server->mutex);
}

/* While the server refuses, one caller tries after each pause, and the others fail at once. */
static int await_turn(struct server *server)
{
    int64_t now = clock_monotonic_ns();
    int result = 0;

    pthread_mutex_lock(&server->mutex);
    if (server->backoff_ns && now < server->retry_ns)
        result = wpcron_fail(WPCRON_STORE_FAILED, "cannot connect to PostgreSQL: %s", server->refusal);
    else
        server->retry_ns = now + server->backoff_ns;
    pthread_mutex_unlock(&server->mutex);
    return result;
}

static int record_attempt(struct server *server, const PGconn *libpq)
{
    int64_t now = clock_monotonic_ns();
    int result = 0;

    pthread_mutex_lock(&server->mutex);
    if (server->backoff_ns)
        server->recovered_ns = now;
    if (PQstatus(libpq) == CONNECTION_OK) {
        server->backoff_ns = 0;
    } else {
        server->backoff_ns = min_i64(max_i64(2 * server->backoff_ns, FIRST_BACKOFF_NS), LONGEST_BACKOFF_NS);
        server->retry_ns = now + server->backoff_ns - now % (server->backoff_ns / 2); /* hosts drift apart */
        postgres_one_line(PQerrorMessage(libpq), server->refusal, sizeof server->refusal);
        result = wpcron_fail(WPCRON_STORE_FAILED, "cannot connect to PostgreSQL: %s", server->refusal);
    }
    pthread_mutex_unlock(&server->mutex);
    return result;
}

static void ignore_notice(void *, const PGresult *)
{
}

/* What the connection string says wins over the defaults before it. */
static int dial(struct server *server, struct connection *connection)
{
    const char *const keys[] = {"connect_timeout",
                                "keepalives_idle",
                                "keepalives_interval",
                                "keepalives_count",
                                "fallback_application_name",
                                "dbname",
                                NULL};
    const char *const values[] = {"5", "30", "10", "3", "wpcron", server->conninfo, NULL};
    PGconn *libpq = PQconnectdbParams(keys, values, 1);

    if (!libpq)
        return fail_memory();
    connection->libpq = libpq;
    PQsetNoticeReceiver(libpq, ignore_notice, NULL);
    int result = record_attempt(server, libpq);
    if (result == 0 && (PQsetnonblocking(libpq, 1) != 0 || !PQenterPipelineMode(libpq)))
        return wpcron_fail(WPCRON_STORE_FAILED, "cannot set up the connection to PostgreSQL");
    return result;
}

/* A pooler makes up the process id that it tells its clients. */
static int set_up(const struct session *session, struct connection *connection)
{
    struct row found = {0};
    struct batch probe = {{SQL_PROBE}, .take = sql_take_row, .context = &found};
    struct batch create = {.statements = {SQL_CREATE}};
    int result = postgres_run(session, connection, &probe);
    int64_t backend = found.revision;
    bool has_tables = found.part != 0;

    if (result == 0 && !has_tables && (session->flags & WPCRON_MUST_EXIST))
        return wpcron_fail(WPCRON_NOT_FOUND, "PostgreSQL database %s holds no schedule", PQdb(connection->libpq));
    if (result == 0 && !has_tables)
        result = postgres_run(session, connection, &create);
    connection->pooled = backend != PQbackendPID(connection->libpq);
    return result;
}

int postgres_connect(const struct session *session, struct slot *slot)
{
    int result = await_turn(server_of(session));

    if (result != 0)
        return result;
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return fail_memory();
    connection->pooled = true; /* until shown otherwise */
    connection->working = true;
    connection->busy_ms = -1;
    slot->connection = connection;

    result = dial(server_of(session), connection);
    if (result == 0)
        result = set_up(session, connection);
    /* A client that stops while a long answer is on its way blocks its backend, beyond the reach of any time-out,
     * so that backend must not hold the lock. A pooler, though, might have no second backend to give. */
    slot->reads_apart = !connection->pooled;
    return result;
}

/* A server that speaks unasked is ending the connection. Noticing that here spares a write an unknown outcome. */
bool postgres_usable(void *data)
{
    struct connection *connection = data;
    struct pollfd input = {.fd = PQsocket(connection->libpq), .events = POLLIN};

    return !connection->disowned && poll(&input, 1, 0) == 0;
}

void postgres_disconnect(void *data)
{
    struct connection *connection = data;

    PQfinish(atomic_exchange(&connection->libpq, NULL));
    free(connection);
}

/* PQfinish() would say goodbye on the parent's behalf, so the descriptor is first made to lead nowhere. It is called
 * later, outside fork(), and never for a connection that another thread was in the middle of using. */
void *postgres_disown(void *data)
{
    struct connection *connection = data;
    int descriptor = PQsocket(connection->libpq);
    int nowhere = descriptor < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM, 0);

    connection->disowned = true;
    if (nowhere < 0 || connection->working || dup2(nowhere, descriptor) < 0) {
        if (descriptor >= 0)
            close(descriptor);
        connection = NULL;
    } else {
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    }
    if (nowhere >= 0)
        close(nowhere);
    return connection;
}
