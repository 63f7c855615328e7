/* --hooks-dir: each executable in a directory as the callback of the hook that it is named after. The paths are
 * fixed here, from the directory's listing, so that nothing stored has a say in what is executed. */
#ifndef ADMIN_CLI_EXECUTABLES_H
#define ADMIN_CLI_EXECUTABLES_H

#include "admin/cli/child.h"
#include "admin/cli/cli.h"
#include "admin/cli/signals.h"

struct executable;

/* All zero has none. */
struct executables {
    struct executable *first;
    struct child_rules rules;
    int retries;
    sigset_t before;
};

extern const struct flag executables_flags[];

/* Adds their actions, if the flag is given. Remove them afterwards, whatever this returns. While there are any, the
 * stopping signals are held, so that no child outlives this process. */
int executables_add(struct cli *cli, struct executables *executables);
void executables_remove(struct cli *cli, struct executables *executables);

#endif
