/* The calling thread's error sentence. wpcron_fail() sets it; each layer above may add context. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <wpcron.h>

enum {
    ERROR_SIZE = 512
};

/* As wpcron_fail(), followed by ": " and the text for errno. */
#define fail_errno(...) error_add_errno(wpcron_fail(__VA_ARGS__))
int error_add_errno(int code);
/* Puts context and ": " before the present sentence. */
int fail_within(int code, const char *format, ...) WPCRON_PRINTF(2, 3);
/* WPCRON_INVALID_ARGUMENT, with a fixed sentence. */
int fail_argument(const char *sentence);
/* Copies the present sentence; returns `room`. */
char *error_copy(char room[ERROR_SIZE]);
void error_clear(void);

/* Of strings that follow one another, each with its NUL: the one at a place. */
const char *string_at(const char *strings, int index);

/* These two are inline so that checkers see that they never give 0. */
static inline int fail_memory(void)
{
    wpcron_fail(WPCRON_NO_MEMORY, "out of memory");
    return WPCRON_NO_MEMORY;
}

static inline int fail_null(const char *what)
{
    wpcron_fail(WPCRON_INVALID_ARGUMENT, "%s is NULL", what);
    return WPCRON_INVALID_ARGUMENT;
}

#endif
