/* The smallest kind of store: get_option and update_option over the host's own options table, as in WordPress.
 *
 *     options-table DATABASE               serves one "request", and prints the option
 *     options-table DATABASE --check       runs the conformance suite on the store */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wpcron/conformance.h>

static const char SCHEMA[] = "CREATE TABLE IF NOT EXISTS options (name TEXT PRIMARY KEY, value BLOB, revision INTEGER)";

/* If preparing fails, this gives NULL, on which every later SQLite call fails harmlessly. */
static sqlite3_stmt *begin(sqlite3 *db, const char *sql, const char *name)
{
    sqlite3_stmt *statement = NULL;

    sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    sqlite3_bind_text(statement, 1, name, -1, SQLITE_STATIC);
    return statement;
}

static int finish(sqlite3 *db, sqlite3_stmt *statement, int result)
{
    if (!statement || sqlite3_finalize(statement) != SQLITE_OK)
        return wpcron_fail(WPCRON_STORE_FAILED, "options table: %s", sqlite3_errmsg(db));
    return result;
}

static int get_option(void *db, const char *name, wpcron_option *option)
{
    sqlite3_stmt *query = begin(db, "SELECT value, revision FROM options WHERE name = ?1", name);

    if (sqlite3_step(query) != SQLITE_ROW)
        return finish(db, query, 0);
    option->size = (size_t)sqlite3_column_bytes(query, 0);
    option->revision = (uint64_t)sqlite3_column_int64(query, 1);
    option->bytes = malloc(option->size + 1);
    if (option->bytes && option->size)
        memcpy(option->bytes, sqlite3_column_blob(query, 0), option->size);
    return finish(db, query, option->bytes ? 0 : wpcron_fail(WPCRON_NO_MEMORY, "out of memory"));
}

/* Each statement gives a row only if the revision was the expected one, which is what keeps writers from losing
 * each other's events. */
static int update_option(void *db, const char *name, const char *bytes, size_t size, uint64_t expected,
                         uint64_t revision)
{
    static const char *const SQL[2][2] = {
        {"SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM options WHERE name = ?1)",
         "DELETE FROM options WHERE name = ?1 AND revision = ?2 RETURNING 1"},
        {"INSERT OR IGNORE INTO options VALUES (?1, ?3, ?4) RETURNING 1",
         "UPDATE options SET value = ?3, revision = ?4 WHERE name = ?1 AND revision = ?2 RETURNING 1"}};
    sqlite3_stmt *change = begin(db, SQL[bytes != NULL][expected != 0], name);

    sqlite3_bind_int64(change, 2, (sqlite3_int64)expected);
    sqlite3_bind_int64(change, 4, (sqlite3_int64)revision);
    if (sqlite3_bind_blob64(change, 3, bytes, size, SQLITE_STATIC) == SQLITE_TOOBIG)
        return finish(db, change, wpcron_fail(WPCRON_STORE_FAILED, "options table: the value is too big"));
    return finish(db, change, sqlite3_step(change) == SQLITE_ROW ? 0 : WPCRON_STORE_CONFLICT);
}

static int check_for_updates(wpcron *, const wpcron_event *event, void *)
{
    printf("Checking for updates, as is done %s\n", event->schedule);
    return 0;
}

static int serve_request(const wpcron_store *store)
{
    wpcron *cron = NULL;
    wpcron_option option = {0};
    int failed = wpcron_open(&cron, &(wpcron_options){.store = store}) < 0 ||
                 wpcron_ensure_event(cron, wpcron_now(cron), "twicedaily", "check_for_updates", NULL) < 0 ||
                 wpcron_add_action(cron, "check_for_updates", check_for_updates, NULL, 10) < 0 ||
                 wpcron_tick(cron) < 0 || get_option(store->data, "cron", &option) < 0;

    if (failed)
        fprintf(stderr, "%s\n", wpcron_error_message());
    else
        printf("%.*s", (int)option.size, option.bytes);
    free(option.bytes);
    return wpcron_close(cron) < 0 || failed;
}

static void report(const char *check, const char *problem, void *)
{
    printf("%s: %s %s\n", problem ? "FAILED" : "passed", check, problem ? problem : "");
}

int main(int argc, char **argv)
{
    sqlite3 *db = NULL;

    if (argc < 2 || argc > 3 || (argc == 3 && strcmp(argv[2], "--check") != 0)) {
        fputs("usage: options-table DATABASE [--check]\n", stderr);
        return 2;
    }
    int failed = sqlite3_open(argv[1], &db) != SQLITE_OK || sqlite3_busy_timeout(db, 10000) != SQLITE_OK ||
                 sqlite3_exec(db, SCHEMA, NULL, NULL, NULL) != SQLITE_OK;
    /* Without WPCRON_STORE_THREADS, the library uses the connection only on the thread that calls it. */
    wpcron_store store = {
        .version = WPCRON_STORE_VERSION, .data = db, .get_option = get_option, .update_option = update_option};
    if (failed)
        fprintf(stderr, "%s: %s\n", argv[1], sqlite3_errmsg(db));
    else
        failed = argc == 3 ? wpcron_check_store(&store, report, NULL) != 0 : serve_request(&store);
    sqlite3_close(db);
    return failed;
}
