/* Allocations that fail on demand and are checked for leaks, in a program that has the linker wrap the allocator.
 * Only the thread that asks is affected. jansson's allocations are watched too, but never fail. */
#ifndef SUPPORT_ALLOCATOR_H
#define SUPPORT_ALLOCATOR_H

#include <stddef.h>

/* After so many allocations (negative: never) the next one fails, or with `for_ever` all do. */
void watch_allocations(int after, bool for_ever);
/* Whether any failed. */
bool stop_watching_allocations(void);
/* How many that were made under watch have not been freed. */
size_t count_watched_allocations(void);

#endif
