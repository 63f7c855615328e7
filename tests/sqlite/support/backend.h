/* The SQLite database of a site. */
#ifndef SQLITE_SUPPORT_BACKEND_H
#define SQLITE_SUPPORT_BACKEND_H

#include "sql/support/user.h"

#include <sqlite3.h>
#include <wpcron/sqlite.h>

/* Kept. */
const char *database_in(const char *directory);
/* A connection of the host's own. */
sqlite3 *open_as_host(const char *path);
/* The number in the first field, or 0. */
int64_t ask_as_host(sqlite3 *host, const char *sql);

#endif
