/* A store in PostgreSQL, for many machines. Link with wpcron-postgres. See wpcron_postgres_store(3). */
#ifndef WPCRON_POSTGRES_H
#define WPCRON_POSTGRES_H

#include <wpcron/store.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fills in a table that any number of handles can use, for wpcron_free_store(); they share its connections.
 * `conninfo` is libpq's: a postgresql:// URI or key=value pairs. Connects only on first need. The names of its
 * SQL tables begin with `prefix`: up to 40 of a-z 0-9 _; NULL is "wpcron_". */
WPCRON_API int wpcron_postgres_store(wpcron_store *store, const char *conninfo, const char *prefix);

#ifdef __cplusplus
}
#endif

#endif
