/* WordPress's cron option: {timestamp: {hook: {md5(serialize(args)): {schedule, args, interval}}}, "version": 2}. */
#ifndef ADMIN_WORDPRESS_WORDPRESS_H
#define ADMIN_WORDPRESS_WORDPRESS_H

#include "base/scan.h"

#include <wpcron/transfer.h>

struct wordpress_option {
    struct text file; /* all that was read, within which a fault is placed */
    struct text text; /* the option itself */
    bool serialized;  /* by PHP; otherwise it is JSON */
};

/* Adds the option's events to `scratch`. `schedules`, as from wpcron_get_schedules(), supplies missing intervals. */
int wordpress_import(wpcron *scratch, const struct wordpress_option *option, const json_t *schedules,
                     const wpcron_transfer *options);
/* Writes the pending events of a handle that nobody is changing, of which there are `total`; how many it could. */
int64_t wordpress_export(wpcron *cron, int64_t total, FILE *output, const wpcron_transfer *options);

#endif
