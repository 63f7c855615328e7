/* One command being carried out: what the files of this folder share. */
#ifndef ADMIN_CLI_CLI_H
#define ADMIN_CLI_CLI_H

#include "admin/operations/operations.h"
#include "admin/value.h"
#include "base/error.h"

#include <stdatomic.h>
#include <wpcron/store.h>

struct cli;
struct serve_options;

/* A list of these ends in one without a name. */
struct flag {
    const char *name;
    const char *value; /* as the help shows it, choices parted by '|'; NULL for a switch */
    const char *field; /* the field of the request that it fills, or NULL */
    const char *help;
};

/* A list of these ends in one without a name. The first is what the format "ids" prints. */
struct column {
    const char *name;
    /* New, or NULL after an error. Without this function, the value is the row's member of that name. */
    json_t *(*value)(struct cli *cli, const json_t *row);
};

enum {
    COMMAND_CREATES = 1,   /* makes the store if there is none, unless with --dry-run */
    COMMAND_NO_STORE = 2,  /* works without one */
    COMMAND_ANY_FLAGS = 4, /* flags that it does not declare are its data */
    COMMAND_FILES = 8,     /* its operands are paths, and so need not be UTF-8 */
    COMMAND_MONITORS = 16, /* a failure exits with 2 */
    COMMAND_SERVES = 32,   /* passes run on a thread */
    COMMAND_ON_HOOKS = 64  /* its operands are hooks of the schedule */
};

enum {
    COMMAND_FLAG_LISTS = 3, /* how many lists of flags it may join */
    COMMAND_MANY = 1 << 30  /* operands */
};

struct command {
    const char *name; /* one word, or a group and a word */
    const char *operands;
    int fewest;
    int most;
    unsigned traits;
    /* An exit status, or an error code whose sentence has yet to be shown. */
    int (*run)(struct cli *cli);
    const struct flag *flags[COMMAND_FLAG_LISTS];
    const struct column *columns; /* what --fields may name, or NULL */
    const char *summary;
    const char *details;  /* or NULL */
    const char *examples; /* a line each; "wpcron" stands for the program's name */
};

/* What the wpcron program has and a host lacks. */
struct cli_program {
    int (*make_store)(wpcron_store *store, const char *location);
    int (*serve)(wpcron *cron, const struct serve_options *options);
};

struct cli {
    const char *name;                  /* the program's */
    const struct cli_program *program; /* NULL in a host */
    wpcron *cron;
    wpcron_store store; /* has a version if the handle is ours */
    int64_t now;

    const struct command *command;
    bool begun; /* its command line was in order, and it has been called */
    const char **operands;
    int operand_count;
    json_t *flags;   /* declared ones: a string, or for a switch true or false */
    json_t *others;  /* undeclared ones, likewise */
    json_t *request; /* the flags' fields; NULL for want of memory */
    json_t *status;  /* cli_hooks() keeps it */

    int64_t began_ns;
    int64_t progress_ns; /* when the bar was last drawn */
    atomic_bool progress_shown;
};

/* wpcron_cli() for the wpcron program, which opens the store that --store names. */
int cli_main(const struct cli_program *program, int argc, char **argv);
/* Opens that store, once; in a host there is nothing to do. */
int cli_open(struct cli *cli);
/* The option's name, as the user chose it. */
const char *cli_option_name(const struct cli *cli);

/* NULL if it was not given. */
static inline const char *cli_flag(const struct cli *cli, const char *name)
{
    return member_string(cli->flags, name);
}

static inline bool cli_switch(const struct cli *cli, const char *name)
{
    return member_is_true(cli->flags, name);
}

/* Adds a string to the request, unless it is NULL. */
static inline void cli_ask(struct cli *cli, const char *field, const char *value)
{
    if (value)
        member_put(&cli->request, field, json_string_nocheck(value));
}

/* The operand, or NULL if there are not so many. */
static inline const char *cli_operand(const struct cli *cli, int index)
{
    return index < cli->operand_count ? cli->operands[index] : NULL;
}

/* New: the operands as an array; NULL for want of memory. */
json_t *cli_operand_list(const struct cli *cli);
/* A flag's whole number within the bounds, or `fallback`; or an error code. */
int64_t cli_number(const struct cli *cli, const char *name, int64_t fallback, int64_t lowest, int64_t highest);
/* A flag's length of time in seconds, or `fallback`; or an error code. */
int64_t cli_seconds(const struct cli *cli, const char *name, int64_t fallback);

/* These are the operations layer's calls, for which a NULL request means want of memory. */
int64_t cli_each(struct cli *cli, const char *operation, const json_t *request, operation_sink *sink, void *data);
int cli_row(struct cli *cli, const char *operation, const json_t *request, json_t **row);
/* The count that the operation gives. */
int64_t cli_count(struct cli *cli, const char *operation, const json_t *request);
/* Borrowed: the status's facts about each hook, as they were when first asked for. */
int cli_hooks(struct cli *cli, json_t **hooks);

#endif
