/* A figure is worth nothing unless the work was done, so every step is checked. */
#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void bench_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    (void)fflush(NULL);
    /* Not exit(): a row's process must not run the handlers that it inherited. */
    _exit(EXIT_FAILURE);
}

int64_t bench_ok(int64_t result, const char *call)
{
    if (result < 0)
        bench_fail("%s: %s: %s", call, wpcron_error_name(result), wpcron_error_message());
    return result;
}

void bench_equal(int64_t actual, int64_t expected, const char *what)
{
    if (actual != expected)
        bench_fail("%s is %lld, not %lld%s%s", what, (long long)actual, (long long)expected, actual < 0 ? ": " : "",
                   actual < 0 ? wpcron_error_message() : "");
}

void *bench_allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);

    if (memory == NULL)
        bench_fail("out of memory");
    return memory;
}
