/* Any text is refused or gives a value, which is serialized and read back as the same. */
#include "admin/wordpress/php.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct scan skipped = scan_of((struct text){(const char *)data, size});
    struct scan decoded = skipped;
    json_t *value = php_decode(&decoded);
    struct buffer written = {0};

    php_value(&skipped);
    if (!value != (decoded.problem != NULL) || (value && (skipped.problem || skipped.at != decoded.at)))
        abort();
    if (!value)
        return 0;

    php_serialize(&written, value);
    struct scan again = scan_of(buffer_text(&written));
    json_t *same = php_decode(&again);
    if (!json_equal(value, same))
        abort();
    json_decref(same);
    json_decref(value);
    buffer_free(&written);
    return 0;
}
