/* Errors with a cause. Written on the public calls alone, so that the other libraries can link it too. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

WPCRON_PRINTF(2, 0) static void compose(const char *cause, const char *format, va_list arguments)
{
    char context[ERROR_SIZE];

    vsnprintf(context, sizeof context, format, arguments);
    wpcron_fail(0, "%s%s%s", context, *cause ? ": " : "", cause);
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
    compose(wpcron_error_message(), format, arguments);
    va_end(arguments);
    return code;
}
