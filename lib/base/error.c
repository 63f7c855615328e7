#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char sentence[ERROR_SIZE];

const char *wpcron_error_name(int64_t code)
{
    static const char names[][18] = {
        "ok",
        "failed",
        "invalid_argument",
        "invalid_timestamp",
        "invalid_schedule",
        "duplicate_event",
        "not_found",
        "limit_exceeded",
        "filtered",
        "clock_not_set",
        "busy",
        "outcome_unknown",
        "store_failed",
        "corrupt",
        "too_new",
        "no_memory",
        "system_failed",
    };

    if (code < WPCRON_SYSTEM_FAILED)
        return "unknown_error";
    return names[code < 0 ? -code : 0];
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
