/* The word that the user may have meant. */
#ifndef ADMIN_CLI_SUGGEST_H
#define ADMIN_CLI_SUGGEST_H

#include "admin/cli/cli.h"

/* Begin with `typed` alone. */
struct suggestion {
    const char *typed;
    struct text best;
    size_t distance;
};

void suggest_consider(struct suggestion *suggestion, struct text candidate);
/* Says "Did you mean", if anything came close; returns the exit status 1. */
int suggest_say(struct cli *cli, const struct suggestion *suggestion, const char *prefix);
/* The same, among the command's flags. */
int suggest_flag(struct cli *cli, const char *name);

#endif
