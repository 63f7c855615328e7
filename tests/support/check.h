/* cmocka, with the headers that it needs, and assertions that say what the library said. */
#ifndef SUPPORT_CHECK_H
#define SUPPORT_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <wpcron.h>

/* cmocka does not declare that a failed assertion ends the case. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#define assert_true(condition) ((condition) ? (void)0 : __builtin_trap())
#define assert_non_null(pointer) assert_true(pointer)
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A call gives this count or error code. */
#define assert_result(call, expected) check_result((call), (expected), #call, __FILE__, __LINE__)
#define assert_ok(call) assert_result(call, 0)
/* A call gives this error, and the error's sentence holds `cause`. */
#define assert_error(call, expected, cause) check_error((call), (expected), (cause), #call, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)
/* A value equals what json() makes of the remaining arguments. */
#define assert_json(value, ...) check_json((value), json(__VA_ARGS__), __FILE__, __LINE__)

void check_result(int64_t result, int64_t expected, const char *call, const char *file, int line);
void check_error(int64_t result, int64_t expected, const char *cause, const char *call, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);
void check_json(const json_t *value, const json_t *expected, const char *file, int line);

/* What the next five give lasts until release_kept(), which a site calls after each case. */

/* Takes over memory from malloc(), which must not be NULL. */
void *keep(void *memory);
/* Takes over a reference, which must not be NULL. */
json_t *keep_json(json_t *value);
char *formatted(const char *format, ...) WPCRON_PRINTF(1, 2);
char *repeated(char letter, size_t count);
/* Parses formatted text in which ' stands for ". */
json_t *json(const char *format, ...) WPCRON_PRINTF(1, 2);
void release_kept(void);

/* Follows keys and indexes, as in "findings.0.kind"; NULL if there is nothing there. */
json_t *json_at(const json_t *value, const char *path);

/* `quick`, or under WPCRON_SOAK `thorough`. */
int soak(int quick, int thorough);

#endif
