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

const char *wpcron_error_message(void)
{
    return sentence;
}

void error_clear(void)
{
    sentence[0] = '\0';
}

/* Composed aside, since the cause or an argument may be the sentence itself. */
WPCRON_PRINTF(2, 0) static void compose(const char *cause, const char *format, va_list arguments)
{
    char composed[ERROR_SIZE] = "";
    int saved = errno;

    if (format)
        vsnprintf(composed, sizeof composed, format, arguments);
    size_t size = strlen(composed);
    if (cause && *cause)
        snprintf(composed + size, sizeof composed - size, ": %s", cause);
    memcpy(sentence, composed, sizeof composed);
    errno = saved;
}

int wpcron_fail(int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(NULL, format, arguments);
    va_end(arguments);
    return code;
}

int fail_errno(int code, const char *format, ...)
{
    char cause[128] = "unknown error";
    va_list arguments;

    strerror_r(errno, cause, sizeof cause);
    va_start(arguments, format);
    compose(cause, format, arguments);
    va_end(arguments);
    return code;
}

int fail_within(int code, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    compose(sentence, format, arguments);
    va_end(arguments);
    return code;
}
