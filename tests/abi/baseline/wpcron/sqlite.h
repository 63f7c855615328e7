/* A store in an SQLite database, which the host may use too. Link with wpcron-sqlite. See wpcron_sqlite_store(3). */
#ifndef WPCRON_SQLITE_H
#define WPCRON_SQLITE_H

#include <wpcron/store.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fills in a table that any number of handles can use, for wpcron_free_store(). Touches nothing until a handle
 * opens it. The names of its SQL tables begin with `prefix`: up to 40 of a-z 0-9 _; NULL is "wpcron_". */
WPCRON_API int wpcron_sqlite_store(wpcron_store *store, const char *path, const char *prefix);

#ifdef __cplusplus
}
#endif

#endif
