#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char sentence[ERROR_SIZE];

const char *wpcron_error_name(int64_t code)
{
    const char *name =
        "ok\0failed\0invalid_argument\0invalid_timestamp\0invalid_schedule\0duplicate_event\0not_found\0"
        "limit_exceeded\0filtered\0clock_not_set\0busy\0outcome_unknown\0store_failed\0corrupt\0too_new\0"
        "no_memory\0system_failed";

    if (code < WPCRON_SYSTEM_FAILED)
        return "unknown_error";
    for (; code < 0; code++)
        name += strlen(name) + 1;
    return name;
}

/* Finding a thread's own variable takes more code than a call, so these two stay calls. */
__attribute__((noinline)) const char *wpcron_error_message(void)
{
    return sentence;
}

__attribute__((noinline)) void error_clear(void)
{
    sentence[0] = '\0';
}

int wpcron_fail(int code, const char *format, ...)
{
    char composed[ERROR_SIZE] = ""; /* aside, since an argument may be the sentence itself */
    int saved = errno;
    va_list arguments;

    va_start(arguments, format);
    if (format)
        vsnprintf(composed, sizeof composed, format, arguments);
    va_end(arguments);
    memcpy(sentence, composed, sizeof composed);
    errno = saved;
    return code;
}
