/* Reads a command line as WP-CLI does: flags go anywhere, "--no-" negates a switch, and a word with one dash, such
 * as "-1 hour", is an operand. A flag's value may also be the next word, and "--" ends the flags. */
#ifndef ADMIN_CLI_ARGUMENTS_H
#define ADMIN_CLI_ARGUMENTS_H

#include "admin/cli/cli.h"

/* The words that name a command. */
struct naming {
    const struct command *command; /* NULL unless they name one in full */
    const char *group;             /* "event" or "schedule", if they get so far */
    const char *unknown;           /* the word that fits nowhere, or NULL */
    int words;                     /* how many, with a leading "cron" or "help" */
    bool help;
};

struct naming arguments_name(int count, char **words);
/* Says that `naming->unknown` is no command, and what may have been meant; returns the exit status 1. */
int arguments_refuse_name(struct cli *cli, const struct naming *naming);
/* Fills in the flags, operands and request. 0, the exit status 1 once it has said what is wrong, or an error code. */
int arguments_read(struct cli *cli, const struct naming *naming, int count, char **words);
/* Takes in the global flags alone, and overlooks mistakes. */
void arguments_read_globals(struct cli *cli, int count, char **words);

#endif
