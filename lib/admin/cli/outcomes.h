/* Tells how this process's runs ended. They are read from the history, which a host's handle offers as well. */
#ifndef ADMIN_CLI_OUTCOMES_H
#define ADMIN_CLI_OUTCOMES_H

#include "admin/cli/cli.h"

struct outcomes {
    struct cli *cli;
    bool only_failures;
    int64_t last_run; /* the number up to which the history has been seen */
    int64_t told;
    int64_t failed;
};

/* Begins after what the history has now. */
int outcomes_begin(struct outcomes *outcomes, struct cli *cli, bool only_failures);
/* Tells of the runs since the last call. */
int outcomes_tell(struct outcomes *outcomes);
/* WP-CLI's line for an event that has run. */
void outcomes_tell_executed(struct cli *cli, const char *hook, int64_t duration_us);
/* The number of the history's last run, 0 if it has none, or an error code. */
int64_t outcomes_last_run(struct cli *cli);

#endif
