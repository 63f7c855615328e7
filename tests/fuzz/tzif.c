/* Any file is refused or gives, for any time, a span that holds it and a sane offset. */
#include "calendar/tzif.h"

#include "base/clock.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int64_t starts[] = {-OFFSET_BOUND, 1800000000, LAST_TIMESTAMP - 100000000};
    struct tzif *tzif;

    if (tzif_parse(&tzif, (struct text){(const char *)data, size}) != 0)
        return 0;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        int64_t time = starts[i];
        for (int step = 0; step < 8 && time <= LAST_TIMESTAMP; step++) {
            struct span span = tzif_span(tzif, time);
            if (span.start > time || span.end <= time || llabs(span.offset) >= OFFSET_BOUND)
                abort();
            time = span.end;
        }
    }
    free(tzif);
    return 0;
}
