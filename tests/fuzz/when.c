/* Any typed time is refused or gives a valid timestamp. */
#include "admin/when.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <wpcron.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *typed = strndup((const char *)data, size);
    int64_t time = 0;
    int error = when_parse(typed, 1801391400, size % 2 ? "America/New_York" : NULL, &time);

    if (error ? error != WPCRON_INVALID_TIMESTAMP : time < 1 || time > LAST_TIMESTAMP)
        abort();
    free(typed);
    return 0;
}
