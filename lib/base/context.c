/* Errors with a cause. Written on the public calls alone, so that the other libraries can link it too. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int fail_argument(const char *sentence)
{
    return wpcron_fail(WPCRON_INVALID_ARGUMENT, "%s", sentence);
}

char *error_copy(char room[ERROR_SIZE])
{
    return memcpy(room, wpcron_error_message(), ERROR_SIZE);
}

static int join(int code, const char *context, const char *cause)
{
    return wpcron_fail(code, *cause ? "%s: %s" : "%s", context, cause);
}

int error_add_errno(int code)
{
    char cause[128];

    cause[0] = '\0';
    strerror_r(errno, cause, sizeof cause);
    return join(code, wpcron_error_message(), cause);
}

int fail_within(int code, const char *format, ...)
{
    char context[ERROR_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return join(code, context, wpcron_error_message());
}
