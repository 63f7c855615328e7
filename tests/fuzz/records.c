/* Each line of the input is a record, in a store that keeps no checksums. */
#include "fuzz/support/exercise.h"

#include "state/archive.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (is_at_the_end_of_counting(data, size))
        return 0;

    wpcron_store store =
        store_with_blob(TEXT("{\"format\":\"wpcron\",\"version\":1,\"revision\":1,\"events\":[]}"), 1, true);
    struct text lines = {(const char *)data, size};
    struct text line;

    for (uint64_t revision = 2; lines_take(&lines, false, &line); revision++) {
        if (store.append(store.data, "cron", revision, line.bytes, line.size - (line.bytes[line.size - 1] == '\n'), 0))
            abort();
    }
    exercise(&store, false);
    return 0;
}
