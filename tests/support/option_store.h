/* Stores of two callbacks, as a host would write them, which keep each option in a file of `directory`.
 * The path must outlive the table, which needs no release. */
#ifndef SUPPORT_OPTION_STORE_H
#define SUPPORT_OPTION_STORE_H

#include <wpcron/store.h>

/* Serves any number of handles, threads and processes. */
int option_store(wpcron_store *store, const char *directory);
/* Serves one handle at a time, and knows nothing of revisions. */
int exclusive_store(wpcron_store *store, const char *directory);

#endif
