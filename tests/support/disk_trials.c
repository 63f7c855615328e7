#include "disk.h"

#include "file_user.h"

#include <string.h>

static const char *situation;
static const char *place;

void disk_expect(bool holds, const char *condition, const char *file, int line)
{
    if (holds)
        return;
    print_error("%s: %s (last error: %s)\n", situation, condition, wpcron_error_message());
    disk_end();
    _fail(file, line);
}

bool disk_succeeded(int64_t result)
{
    if (result >= 0)
        return true;
    EXPECT(disk_troubled());
    EXPECT(result == WPCRON_STORE_FAILED || result == WPCRON_OUTCOME_UNKNOWN);
    EXPECT(strstr(wpcron_error_message(), place));
    return false;
}

void disk_try_everywhere(const char *parent, disk_trial *trial, enum disk_trouble trouble, int seeds, int least)
{
    int descriptors = count_descriptors();

    for (int seed = 0; seed < seeds; seed++) {
        int operation = 0;
        for (bool troubled = true; troubled; release_kept()) {
            place = formatted("%s/store", parent);
            situation = formatted("trouble at operation %d, seed %d", ++operation, seed);
            disk_begin(place, (unsigned)(seed * 7919 + operation));
            disk_plan(trouble, operation);
            troubled = trial(place, trouble, (unsigned)(seed + operation));
            disk_end();
            EXPECT(count_descriptors() == descriptors);
            EXPECT(!strstr(list_directory(place), ".tmp"));
            remove_directory(strdup(place));
        }
        assert_true(operation > least);
    }
}
