/* The input is the option itself, on a store without a journal. */
#include "fuzz/support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (is_at_the_end_of_counting(data, size))
        return 0;

    struct buffer blob = maybe_sealed(data, size);
    wpcron_store store = store_with_blob(buffer_text(&blob), 1, false);

    exercise(&store, false);
    buffer_free(&blob);
    return 0;
}
