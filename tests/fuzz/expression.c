/* Any cron expression is refused or gives rising runs, each of which is also found from just before it. */
#include <stdlib.h>
#include <string.h>
#include <wpcron/queue.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const zones[] = {NULL, "America/New_York", "Australia/Lord_Howe"};
    const char *zone = zones[size % 3];
    char *expression = strndup((const char *)data, size);
    int64_t after = 1804939200;
    int64_t times[4];
    int64_t count = wpcron_preview(expression, zone, after, times, 4);

    if (count < 0 && count != WPCRON_INVALID_SCHEDULE)
        abort();
    for (int64_t i = 0; i < count; after = times[i++]) {
        int64_t again = 0;
        if (times[i] <= after || wpcron_preview(expression, zone, times[i] - 1, &again, 1) != 1 || again != times[i])
            abort();
    }
    free(expression);
    return 0;
}
