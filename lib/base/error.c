#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *string_at(const char *strings, int index)
{
    for (; index > 0; strings++)
        index -= *strings == '\0';
    return strings;
}

const char *wpcron_error_name(int64_t code)
{
    const char *names =
        "ok\0failed\0invalid_argument\0invalid_timestamp\0invalid_schedule\0duplicate_event\0not_found\0"
        "limit_exceeded\0filtered\0clock_not_set\0busy\0outcome_unknown\0store_failed\0corrupt\0too_new\0"
        "no_memory\0system_failed";

    return code < WPCRON_SYSTEM_FAILED ? "unknown_error" : string_at(names, code < 0 ? (int)-code : 0);
}

/* Finding a thread's own variable takes more code than a call, so this stays a call. */
[[gnu::noinline]] static char *sentence(void)
{
    static thread_local char room[ERROR_SIZE];

    return room;
}

const char *wpcron_error_message(void)
{
    return sentence();
}

void error_clear(void)
{
    *sentence() = '\0';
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
    memcpy(sentence(), composed, sizeof composed);
    errno = saved;
    return code;
}
