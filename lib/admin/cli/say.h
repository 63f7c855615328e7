/* Lines for the user. Whatever is formatted into one is made printable, so stored text can be passed as it is. */
#ifndef ADMIN_CLI_SAY_H
#define ADMIN_CLI_SAY_H

#include "admin/cli/cli.h"

#include <inttypes.h>
#include <stdio.h>

#define COLOUR_BOLD "\033[1m"
#define COLOUR_RED "\033[31;1m"
#define COLOUR_GREEN "\033[32;1m"
#define COLOUR_YELLOW "\033[33;1m"
#define COLOUR_OFF "\033[0m"

enum {
    DATE_SIZE = 32
};

bool say_is_terminal(FILE *stream);
bool say_has_colour(const struct cli *cli, FILE *stream);
/* The terminal's columns. */
size_t say_width(FILE *stream);

/* To standard output: a result; a result after a coloured label; a remark, which --quiet drops; and "Success: ". */
void say_result(struct cli *cli, const char *format, ...) WPCRON_PRINTF(2, 3);
void say_labelled(struct cli *cli, const char *colour, const char *label, const char *format, ...) WPCRON_PRINTF(4, 5);
void say_remark(struct cli *cli, const char *format, ...) WPCRON_PRINTF(2, 3);
int say_success(struct cli *cli, const char *format, ...) WPCRON_PRINTF(2, 3);

/* To standard error. The errors return the exit status 1. */
void say_warning(struct cli *cli, const char *format, ...) WPCRON_PRINTF(2, 3);
void say_debug(struct cli *cli, const char *format, ...) WPCRON_PRINTF(2, 3);
void say_hint(struct cli *cli, const char *format, ...) WPCRON_PRINTF(2, 3);
int say_error(struct cli *cli, const char *format, ...) WPCRON_PRINTF(2, 3);
/* The library's last error as a sentence: after "Error: ", or as a hint below another error. */
int say_last_error(struct cli *cli);
int say_cause(struct cli *cli);

/* Draws a bar on a terminal, once the command has lasted half a second. The next line takes it away. */
void say_progress(struct cli *cli, const char *label, int64_t done, int64_t total);
void say_end_progress(struct cli *cli);

/* "2027-03-04 08:00:00", in UTC or else in the process's zone. Returns `date`. */
const char *say_date(int64_t time, bool local, char date[DATE_SIZE]);

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
