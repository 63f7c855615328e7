/* An executable run as an event's callback. */
#ifndef ADMIN_CLI_CHILD_H
#define ADMIN_CLI_CHILD_H

#include <stdatomic.h>
#include <wpcron.h>

struct child_rules {
    int64_t time_limit;    /* seconds */
    atomic_bool impatient; /* a pending SIGTERM or SIGINT ends the children, and then this process */
    atomic_int running;
};

/* Inside an action: runs `path` without a shell, with the args on its standard input, and logs its output.
 * 0 if it exits with 0; otherwise an error that says how it ended. */
int child_run(wpcron *cron, const wpcron_event *event, const char *path, struct child_rules *rules);
/* If such a signal is pending, waits until every child is gone and delivers it. Their runs are left unrecorded, as
 * after a crash, and so are made again: had they failed, the signal would have used their events up. */
void child_heed_signal(const struct child_rules *rules);

#endif
