/* The input is the first segment of the history: listed or, as when its author has died, only saved. */
#include "fuzz/support/exercise.h"

#include <stdlib.h>

#define BLOB(history)                                                                                                  \
    TEXT("{\"format\":\"wpcron\",\"version\":1,\"revision\":1,\"last_id\":9,\"history\":{\"runs\":4," history          \
         "},\"events\":[{\"id\":9,\"timestamp\":1,\"hook\":\"a\"}]}")
#define LISTED "\"sealed\":1,\"segments\":[[1,1,4,600,1893974000,1893974400,0,4503599627370495,1,1,1,1]]"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (is_at_the_end_of_counting(data, size))
        return 0;

    struct buffer segment = maybe_sealed(data, size);

    for (int listed = 0; listed <= 1; listed++) {
        wpcron_store store = store_with_blob(listed ? BLOB(LISTED) : BLOB("\"sealed\":0"), 1, true);

        if (store.update_option(store.data, "cron.history.1", segment.size ? segment.bytes : "", segment.size, 0, 1))
            abort();
        exercise(&store, size && data[size - 1] == '!');
    }
    buffer_free(&segment);
    return 0;
}
