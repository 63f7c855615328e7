/* Checks a store against the contract of wpcron/store.h. pkg-config wpcron-conformance; see wpcron_check_store(3). */
#ifndef WPCRON_CONFORMANCE_H
#define WPCRON_CONFORMANCE_H

#include <wpcron/store.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Called once for each check that applies to the store. `problem` is NULL if it passed. */
typedef void wpcron_check_report(const char *check, const char *problem, void *data);

/* How many checks failed. They write options named "conformance-...", and may leave them behind, so give it a
 * store made for the purpose. It starts threads only if the store has WPCRON_STORE_THREADS, and a child process only
 * if it has `forked`. `report` may be NULL; wpcron_error_message() then has the first problem. */
WPCRON_API int wpcron_check_store(const wpcron_store *store, wpcron_check_report *report, void *data);

#ifdef __cplusplus
}
#endif

#endif
