/* The events that `event run` and `event delete` are asked to take, by WP-CLI's rules. */
#ifndef ADMIN_CLI_SELECTION_H
#define ADMIN_CLI_SELECTION_H

#include "admin/cli/cli.h"

struct selected {
    int64_t id;
    int64_t time;
    int priority;
    bool paused;
    const char *hook;
};

/* All zero is empty. */
struct selection {
    struct selected *events; /* in the order in which they would run */
    size_t count;
    struct buffer room; /* holds `events` */
    json_t *hooks;      /* holds their hooks, as keys */
};

extern const struct flag selection_flags[];

/* `args`, if set, narrows it. 0, the exit status 1 once it has said what is wrong, or an error code. */
int selection_make(struct cli *cli, json_t *args, struct selection *selection);
/* The count that an operation gives for those of the events that `wanted` passes (NULL: all); 0 if there are none. */
int64_t selection_apply(struct cli *cli, const struct selection *selection, const char *operation,
                        bool (*wanted)(struct cli *cli, const struct selected *event));
void selection_free(struct selection *selection);

#endif
