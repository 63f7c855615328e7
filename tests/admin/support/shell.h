/* The built programs, used as from a shell: in a new directory, with `wpcron` and examples/service.c (as `myapp`) on
 * PATH, and with WPCRON_STORE and STATE_DIRECTORY naming "store" there. */
#ifndef ADMIN_SUPPORT_SHELL_H
#define ADMIN_SUPPORT_SHELL_H

#include "support/system.h"

/* The texts last until the case ends. */
struct ran {
    int status;
    char *out;
    char *err;
};

int shell_setup(void **state);
int shell_teardown(void **state);
#define SHELL_CASE(function) cmocka_unit_test_setup_teardown(function, shell_setup, shell_teardown)

/* A path of the repository, which is no longer the working directory. */
char *repository_path(const char *path);

struct ran shell(const char *command);
/* With a terminal of so many columns for all its output, which `out` gets, without carriage returns before line feeds.
 */
struct ran shell_on_terminal(const char *command, int columns);
/* One program in the background, its output going to the files "NAME.out" and "NAME.err". */
pid_t shell_start(const char *command, const char *name);
/* What a command that must succeed prints. */
#define output_of(command) printed_by(check_ran((command), 0, NULL, NULL, __FILE__, __LINE__))

static inline char *printed_by(struct ran ran)
{
    return ran.out;
}

/* It exits with this status, whatever it prints. */
#define assert_exits(command, status) check_ran((command), (status), NULL, NULL, __FILE__, __LINE__)

/* It succeeds, prints exactly this and gives no warning. */
#define assert_prints(command, expected) check_ran((command), 0, (expected), "", __FILE__, __LINE__)
/* It exits with 1, prints nothing, and has exactly this for standard error. */
#define assert_refused(command, expected) check_ran((command), 1, "", (expected), __FILE__, __LINE__)
/* It exits with 1, prints nothing, and its error holds this. */
#define assert_refused_for(command, cause)                                                                             \
    assert_contains(check_ran((command), 1, "", NULL, __FILE__, __LINE__).err, cause)

/* NULL expects anything. */
struct ran check_ran(const char *command, int status, const char *out, const char *err, const char *file, int line);

/* Makes "hooks/NAME" a shell script with this body. */
void write_hook(const char *name, const char *body);
bool file_exists(const char *path);
bool file_holds(const char *path, const char *part);
/* Kept. */
json_t *parsed(const char *text);

#endif
