/* What the targets for stored data share: a store to put the input in, and the use to which it is then put. */
#ifndef FUZZ_SUPPORT_EXERCISE_H
#define FUZZ_SUPPORT_EXERCISE_H

#include "base/buffer.h"

#include <wpcron/store.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Whether the input has a number near 2^53, where the format's counters end. No store lives to get there. */
bool is_at_the_end_of_counting(const uint8_t *data, size_t size);
/* A store in memory whose option "cron" is this blob; with `journal`, as folded at `revision`. */
wpcron_store store_with_blob(struct text blob, uint64_t revision, bool journal);
/* The input, with its checksum made right if it ends in '!': such text is trusted, and is checked less. */
struct buffer maybe_sealed(const uint8_t *data, size_t size);
/* Reads the store, salvages it if need be, runs what is due and rewrites it; then it must load again, and a store
 * that was sound must still be. Frees it. Of what is `forged` past checking, only safety is asked. */
void exercise(wpcron_store *store, bool forged);

#endif
