/* The SQLite store: the shared tables in a file that the host may use too, on connections of the store's own. */
#include <wpcron/sqlite.h>

#include "base/clock.h"
#include "base/error.h"
#include "store/sql/database.h"

#include <dirent.h>
#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int64_t SHORTEST_PAUSE_NS = 100 * NS_PER_US;
constexpr int64_t LONGEST_PAUSE_NS = 2 * NS_PER_MS;

enum {
    SQL_FIND_TABLES = SQL_OWN_FIRST,
    SQL_CREATE_OPTIONS,
    SQL_CREATE_JOURNAL,
    SQL_JOURNAL_MODE
};

struct file {
    struct database database;
    char *path;        /* absolute */
    atomic_bool wal;   /* as last seen */
    bool carried_over; /* by a fork, in a connection of the host's */
};

struct connection {
    sqlite3 *sqlite;
    sqlite3_stmt *prepared[SQL_COUNT];
    int64_t busy_ms;
    int64_t give_up_ns;
    bool relaxed;
    atomic_bool working;
};

static struct file *file_of(const struct session *session)
{
    return (struct file *)session->database;
}

/* SQLite has no queue for its lock. Its own handler sleeps for longer and longer, so that busy writers starve a
 * patient one; short pauses of uneven length give each waiter the same chance. */
static int wait_while_busy(void *context, int attempts)
{
    struct connection *connection = context;
    int64_t now = clock_monotonic_ns();

    if (attempts == 0)
        connection->give_up_ns = now + connection->busy_ms * NS_PER_MS;
    if (now >= connection->give_up_ns)
        return 0;
    clock_sleep_ns(SHORTEST_PAUSE_NS + now % min_i64(SHORTEST_PAUSE_NS * (attempts + 1), LONGEST_PAUSE_NS));
    return 1;
}

/* A commit that fails for a lock or for space has not happened. After an I/O error it may have. */
static int fail_sqlite(const struct session *session, const struct connection *connection, int code, bool commits)
{
    int primary = code & 0xff;
    int error = WPCRON_STORE_FAILED;
    char cause[100] = "";

    if (primary == SQLITE_BUSY || primary == SQLITE_LOCKED)
        error = WPCRON_BUSY;
    else if (primary == SQLITE_CORRUPT || primary == SQLITE_NOTADB)
        error = WPCRON_CORRUPT;
    else if (primary == SQLITE_NOMEM)
        error = WPCRON_NO_MEMORY;
    else if (primary == SQLITE_IOERR && commits)
        error = WPCRON_OUTCOME_UNKNOWN;
    if ((primary == SQLITE_IOERR || primary == SQLITE_CANTOPEN) && sqlite3_system_errno(connection->sqlite))
        strerror_r(sqlite3_system_errno(connection->sqlite), cause, sizeof cause);
    return wpcron_fail(error, "SQLite database %s: %s%s%s", file_of(session)->path, sqlite3_errmsg(connection->sqlite),
                       *cause ? ": " : "", cause);
}

/* Binding to a number that the statement lacks does nothing, and no binding here allocates. */
static void bind(sqlite3_stmt *statement, const struct values *values)
{
    sqlite3_bind_text(statement, 1, values->name, -1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 2, values->revision);
    if (sqlite3_bind_parameter_count(statement) <= 2)
        return;
    sqlite3_bind_int64(statement, 3, values->part);
    sqlite3_bind_int64(statement, 4, values->stamp);
    sqlite3_bind_blob64(statement, 5, values->bytes.bytes, values->bytes.size, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 6, values->head_stamp);
}

static int give_row(sqlite3_stmt *statement, const struct batch *batch)
{
    struct row row = {.revision = sqlite3_column_int64(statement, 0)};

    if (sqlite3_column_count(statement) > 1) {
        row.part = sqlite3_column_int64(statement, 1);
        row.stamp = sqlite3_column_int64(statement, 2);
    }
    if (sqlite3_column_count(statement) > 3 && sqlite3_column_type(statement, 3) != SQLITE_NULL) {
        const char *bytes = sqlite3_column_blob(statement, 3);
        if (!bytes && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM)
            return SQLITE_NOMEM;
        row.bytes = (struct text){bytes ? bytes : "", (size_t)sqlite3_column_bytes(statement, 3)};
    }
    batch->take(batch->context, &row);
    return SQLITE_OK;
}

static int execute(const struct session *session, struct connection *connection, int which, struct batch *batch)
{
    const char *text = session->database->statements[which];
    sqlite3_stmt **statement = &connection->prepared[which];
    int code = SQLITE_OK;

    if (!text)
        return SQLITE_OK;
    if (!*statement)
        code = sqlite3_prepare_v3(connection->sqlite, text, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL);
    if (code != SQLITE_OK)
        return code;
    bind(*statement, &batch->values);
    while (code == SQLITE_OK && (code = sqlite3_step(*statement)) == SQLITE_ROW)
        code = give_row(*statement, batch);
    if (code != SQLITE_DONE)
        return code;
    if (which == SQL_APPEND)
        batch->appended = sqlite3_changes(connection->sqlite) == 1;
    return sqlite3_reset(*statement);
}

/* Only a write-ahead log can go unsynced without a risk to the host's own data. EXTRA also syncs the removal of a
 * rollback journal, which is the commit. The setting is the connection's, and cannot change within a transaction. */
static int set_durability(const struct session *session, struct connection *connection)
{
    bool relaxed = (session->flags & WPCRON_RELAXED) && file_of(session)->wal;

    if (relaxed == connection->relaxed || !sqlite3_get_autocommit(connection->sqlite))
        return SQLITE_OK;
    connection->relaxed = relaxed;
    return sqlite3_exec(connection->sqlite, relaxed ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = EXTRA",
                        NULL, NULL, NULL);
}

static int run(const struct session *session, void *data, struct batch *batch)
{
    struct connection *connection = data;

    connection->working = true;
    connection->busy_ms = session->busy_ms;
    int code = set_durability(session, connection);
    for (const int *which = batch->statements; *which && code == SQLITE_OK; which++)
        code = execute(session, connection, *which, batch);
    connection->working = code != SQLITE_OK;
    return code == SQLITE_OK ? 0 : fail_sqlite(session, connection, code, batch->commits);
}

static void disconnect(void *data)
{
    struct connection *connection = data;

    for (int i = 0; i < SQL_COUNT; i++)
        sqlite3_finalize(connection->prepared[i]);
    sqlite3_close(connection->sqlite);
    free(connection);
}

static int ask(const struct session *session, struct connection *connection, int statement, int64_t *number)
{
    struct row row = {0};
    struct batch batch = {{statement}, .take = sql_take_row, .context = &row};
    int result = run(session, connection, &batch);

    *number = row.revision;
    return result;
}

static int ensure_tables(const struct session *session, struct connection *connection)
{
    struct batch create = {.statements = {SQL_BEGIN, SQL_CREATE_OPTIONS, SQL_CREATE_JOURNAL, SQL_COMMIT}};
    int64_t tables = 0;
    int result = ask(session, connection, SQL_FIND_TABLES, &tables);

    if (result != 0 || tables == 2)
        return result;
    if (session->flags & WPCRON_MUST_EXIST)
        return wpcron_fail(WPCRON_NOT_FOUND, "SQLite database %s holds no schedule", file_of(session)->path);
    return run(session, connection, &create);
}

/* The journal mode belongs to the file, and so to the host, unless the file is the store's own making. For this
 * change SQLite may not call the busy handler. */
static int use_wal(struct connection *connection)
{
    int64_t deadline = clock_monotonic_ns() + connection->busy_ms * NS_PER_MS;
    int code = SQLITE_OK;

    while ((code = sqlite3_exec(connection->sqlite, "PRAGMA journal_mode = WAL", NULL, NULL, NULL)) == SQLITE_BUSY &&
           clock_monotonic_ns() < deadline)
        clock_sleep_ns(LONGEST_PAUSE_NS);
    return code;
}

/* Makes an empty file that only its owner can read; false if there is one already, or else SQLite will say why not.
 * No descriptor is involved, since closing one would drop the locks that this process holds on the file. */
static bool create_file(const char *path)
{
    return mknod(path, S_IFREG | S_IRUSR | S_IWUSR, 0) == 0;
}

static int open_file(const struct session *session, struct connection *connection)
{
    const char *path = file_of(session)->path;
    bool may_create = !(session->flags & WPCRON_MUST_EXIST);
    bool created = may_create && create_file(path);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE;

    if (!may_create && access(path, F_OK) != 0 && errno == ENOENT)
        return wpcron_fail(WPCRON_NOT_FOUND, "there is no SQLite database %s", path);
    int code = sqlite3_open_v2(path, &connection->sqlite, may_create ? flags | SQLITE_OPEN_CREATE : flags, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_busy_handler(connection->sqlite, wait_while_busy, connection);
    if (code == SQLITE_OK)
        code = sqlite3_exec(connection->sqlite,
                            "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY", NULL, NULL,
                            NULL);
    if (code == SQLITE_OK && created)
        code = use_wal(connection);
    return code == SQLITE_OK ? 0 : fail_sqlite(session, connection, code, false);
}

static int connect(const struct session *session, struct slot *slot)
{
    struct file *file = file_of(session);

    if (file->carried_over)
        return wpcron_fail(WPCRON_STORE_FAILED,
                           "SQLite cannot lock %s in this process, which was forked while its parent had the file open "
                           "on another connection: close that before fork(), or spawn to a thread",
                           file->path);
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return fail_memory();
    connection->working = true;
    connection->busy_ms = session->busy_ms;
    slot->connection = connection;

    int64_t wal = 0;
    int result = open_file(session, connection);
    if (result == 0)
        result = ensure_tables(session, connection);
    if (result == 0)
        result = ask(session, connection, SQL_JOURNAL_MODE, &wal);
    if (result == 0)
        file->wal = wal;
    return result;
}

static bool usable(void *)
{
    return true;
}

/* SQLite keeps one account per process of its locks on a file. A child inherits the account but not the locks, so
 * while an inherited connection is open, new ones lock nothing. The pool therefore closes before a fork. One that was
 * in use just then is closed here, without the checkpoint and the removal of the log that could harm the parent. */
static void *disown(void *data)
{
    struct connection *connection = data;

    if (!connection->working) {
        sqlite3_db_config(connection->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        disconnect(connection);
    }
    return NULL;
}

static bool is_open_here(const char *path)
{
    struct stat wanted;
    struct stat status;
    DIR *descriptors = stat(path, &wanted) == 0 ? opendir("/dev/fd") : NULL;
    bool found = false;

    if (!descriptors)
        return false;
    for (struct dirent *entry; !found && (entry = readdir(descriptors));)
        found = entry->d_name[0] != '.' && fstat((int)strtol(entry->d_name, NULL, 10), &status) == 0 &&
                status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino;
    closedir(descriptors);
    return found;
}

/* With a write-ahead log even an idle connection holds locks. If the host has carried one over, the parent would
 * take itself for the last user, and remove the log that this process is writing to. */
static void forked(struct database *database)
{
    struct file *file = (struct file *)database;

    file->carried_over = file->wal && is_open_here(file->path);
}

static const struct driver driver = {
    .statements =
        {
            [SQL_BEGIN] = "BEGIN IMMEDIATE",
            [SQL_APPEND] = (SQL_APPEND_TEXT),
            [SQL_FIND_TABLES] = "SELECT count(*) FROM sqlite_master WHERE name IN ('@options', '@journal')",
            [SQL_CREATE_OPTIONS] = ("CREATE TABLE IF NOT EXISTS @options (name TEXT NOT NULL, part INTEGER NOT NULL, "
                                    "revision INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (name, part))"),
            [SQL_CREATE_JOURNAL] = ("CREATE TABLE IF NOT EXISTS @journal (name TEXT NOT NULL, "
                                    "revision INTEGER NOT NULL, part INTEGER NOT NULL, stamp INTEGER NOT NULL, "
                                    "bytes BLOB, PRIMARY KEY (name, revision, part))"),
            [SQL_JOURNAL_MODE] = "SELECT journal_mode = 'wal' FROM pragma_journal_mode",
        },
    .placeholder = '?',
    .session_size = sizeof(struct session),
    .connect = connect,
    .usable = usable,
    .run = run,
    .disconnect = disconnect,
    .closes_before_fork = true,
    .disown = disown,
    .forked = forked,
};

static int open_session(void *data, wpcron_session *session)
{
    return sql_open(data, session, true);
}

static void destroy(void *data)
{
    struct file *file = data;

    sql_release(&file->database);
    free(file->path);
    free(file);
}

/* Connections come and go, and must find the same file after the host has changed its directory. */
static int make_absolute(const char *path, char **absolute)
{
    char directory[4096] = "";

    if (*path != '/' && !getcwd(directory, sizeof directory))
        return wpcron_fail(WPCRON_STORE_FAILED, "cannot find the working directory, to which %s is relative", path);
    size_t size = strlen(directory) + strlen(path) + 2;
    *absolute = malloc(size);
    if (!*absolute)
        return fail_memory();
    snprintf(*absolute, size, "%s%s%s", directory, *directory ? "/" : "", path);
    return 0;
}

int wpcron_sqlite_store(wpcron_store *store, const char *path, const char *prefix)
{
    if (!store || !path)
        return fail_null(store ? "the path" : "the store");
    *store = (wpcron_store){0};
    if (!*path || strcmp(path, ":memory:") == 0 || strncmp(path, "file:", strlen("file:")) == 0)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the SQLite store needs the path of a file, not '%s'", path);

    struct file *file = calloc(1, sizeof *file);
    if (!file)
        return fail_memory();
    int result = make_absolute(path, &file->path);
    if (result == 0)
        result = sql_init(&file->database, &driver, prefix, store);
    if (result != 0) {
        free(file->path);
        free(file);
        return result;
    }
    store->open = open_session;
    store->destroy = destroy;
    return 0;
}
