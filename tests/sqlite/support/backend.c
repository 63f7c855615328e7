#include "backend.h"

#include <stdio.h>

#define DATABASE "%s/site.db"

const char *database_in(const char *directory)
{
    return formatted(DATABASE, directory);
}

sqlite3 *open_as_host(const char *path)
{
    sqlite3 *host = NULL;

    assert_int_equal(sqlite3_open(path, &host), SQLITE_OK);
    assert_int_equal(sqlite3_busy_timeout(host, 20000), SQLITE_OK);
    return host;
}

int64_t ask_as_host(sqlite3 *host, const char *sql)
{
    sqlite3_stmt *statement = NULL;

    if (sqlite3_prepare_v2(host, sql, -1, &statement, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(host));
    int64_t number = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    return number;
}

int64_t run_sql(const struct site *site, const char *sql)
{
    sqlite3 *host = open_as_host(database_in(site->directory));
    int64_t number = ask_as_host(host, sql);

    assert_int_equal(sqlite3_close(host), SQLITE_OK);
    return number;
}

int make_store(const struct site *site, wpcron_store *store, const char *prefix)
{
    char path[4096]; /* not allocated, since one test makes allocations fail */

    snprintf(path, sizeof path, DATABASE, site->directory);
    return wpcron_sqlite_store(store, path, prefix);
}

static int create(wpcron_store *store, const char *directory)
{
    return wpcron_sqlite_store(store, database_in(directory), NULL);
}

const struct backend *list_backends(void)
{
    static const struct backend backends[] = {
        {.name = "sqlite", .traits = HANDLES | PROCESSES | JOURNAL, .create = create},
        {0},
    };

    return backends;
}
