/* The table of callbacks, its statements and its sessions. */
#include "store/sql/database.h"

#include "base/error.h"

#include <stdlib.h>

/* The same in both dialects. */
static const char *const common_statements[SQL_COUNT] = {
    [SQL_COMMIT] = "COMMIT",
    [SQL_ROLLBACK] = "ROLLBACK",
    [SQL_LOAD] = "SELECT revision, part, NULL, bytes FROM @options WHERE name = $1 ORDER BY part",
    [SQL_REVISION] = "SELECT revision FROM @options WHERE name = $1 ORDER BY part DESC LIMIT 1",
    [SQL_REMOVE] = "DELETE FROM @options WHERE name = $1",
    [SQL_SAVE_PART] = "INSERT INTO @options (name, part, revision, bytes) VALUES ($1, $3, $2, $5)",
    [SQL_HEAD] = "SELECT revision FROM @journal WHERE name = $1 ORDER BY revision DESC LIMIT 1",
    [SQL_STAMP] = "SELECT revision, part, stamp FROM @journal WHERE name = $1 AND revision = $2 AND part = 0",
    [SQL_READ] = ("SELECT revision, part, stamp, CASE WHEN revision > $2 THEN bytes END FROM @journal "
                  "WHERE name = $1 AND revision >= $2 ORDER BY revision, part"),
    [SQL_APPEND_PART] = "INSERT INTO @journal (name, revision, part, stamp, bytes) VALUES ($1, $2, $3, $4, $5)",
    [SQL_TRIM] = "DELETE FROM @journal WHERE name = $1 AND revision < $2",
    [SQL_KEEP_JOURNAL] = ("INSERT INTO @journal (name, revision, part, stamp, bytes) "
                          "SELECT name || '.damaged.' || $4, revision, part, stamp, bytes FROM @journal "
                          "WHERE name = $1 ON CONFLICT DO NOTHING"),
};

/* The prefix is the one piece of a statement that cannot be a parameter. */
static int check_prefix(const char *prefix)
{
    size_t size = strspn(prefix, "abcdefghijklmnopqrstuvwxyz0123456789_");

    if (prefix[size] || size > LONGEST_PREFIX || (*prefix >= '0' && *prefix <= '9'))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT,
                           "the table prefix must be up to %d of a-z 0-9 _, and must not begin with a digit",
                           LONGEST_PREFIX);
    return 0;
}

static int spell(const char *text, const char *prefix, char placeholder, char **spelled)
{
    struct buffer buffer = {0};

    for (; *text; text++) {
        if (*text == '@')
            buffer_add(&buffer, prefix, strlen(prefix));
        else
            buffer_add(&buffer, *text == '$' ? &placeholder : text, 1);
    }
    buffer_byte(&buffer, '\0');
    *spelled = buffer.bytes;
    return buffer_check(&buffer);
}

static void free_statements(struct database *database)
{
    for (int i = 0; i < SQL_COUNT; i++)
        free(database->statements[i]);
}

int sql_init(struct database *database, const struct driver *driver, const char *prefix, wpcron_store *store)
{
    int result = prefix ? check_prefix(prefix) : 0;

    database->driver = driver;
    for (int i = 0; i < SQL_COUNT && result == 0; i++) {
        const char *text = driver->statements[i] ? driver->statements[i] : common_statements[i];
        if (text)
            result = spell(text, prefix ? prefix : "wpcron_", driver->placeholder, &database->statements[i]);
    }
    if (result == 0)
        result = sql_pool_init(database);
    if (result != 0) {
        free_statements(database);
        return result;
    }
    *store = (wpcron_store){
        .version = WPCRON_STORE_VERSION,
        .flags = WPCRON_STORE_THREADS,
        .data = database,
        .get_option = sql_get_option,
        .update_option = sql_update_option,
        .append = sql_append,
        .read = sql_read,
        .fold = sql_fold,
        .lock = sql_lock,
        .unlock = sql_unlock,
        .close = sql_close,
        .forked = sql_forked,
    };
    return 0;
}

void sql_release(struct database *database)
{
    sql_pool_release(database);
    free_statements(database);
}

int sql_open(struct database *database, wpcron_session *given, bool connect)
{
    struct session *session = calloc(1, database->driver->session_size);

    if (!session)
        return fail_memory();
    session->database = database;
    session->name = given->name;
    session->flags = given->flags;
    session->busy_ms = given->busy_ms;

    struct slot *slot = NULL;
    int result = connect ? sql_take(session, true, &slot) : 0;
    if (result != 0) {
        free(session);
        return result;
    }
    if (slot)
        sql_give(session, slot, 0);
    given->data = session;
    return 0;
}

void sql_close(void *data)
{
    struct session *session = data;

    sql_unlock(session, session->name);
    free(session);
}

/* The pool has seen to the connections. */
void sql_forked(void *data)
{
    struct session *session = data;

    session->held = NULL;
    session->holder = NULL;
    buffer_free(&session->peeked);
}
