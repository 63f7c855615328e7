/* An executable run as an event's callback. */
#ifndef ADMIN_CLI_CHILD_H
#define ADMIN_CLI_CHILD_H

#include <stdatomic.h>
#include <wpcron.h>

struct child_rules {
    int64_t time_limit;    /* seconds */
    atomic_bool impatient; /* a pending SIGTERM or SIGINT ends the child too */
};

/* Inside an action: runs `path` without a shell, with the args on its standard input, and logs its output.
 * 0 if it exits with 0; otherwise an error that says how it ended. */
int child_run(wpcron *cron, const wpcron_event *event, const char *path, const struct child_rules *rules);

#endif
