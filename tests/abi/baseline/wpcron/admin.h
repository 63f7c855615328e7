/* All of libwpcron-admin: the command line, the admin page, import and export. See wpcron_cli(3). */
#ifndef WPCRON_ADMIN_H
#define WPCRON_ADMIN_H

#include <wpcron.h>
#include <wpcron/transfer.h>
#include <wpcron/web.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs one command of wpcron(1) on this handle, with its callbacks and schedules, and returns the exit status.
 * `argc` and `argv` are as main() gets them. This is the one call of the library that prints. */
WPCRON_API int wpcron_cli(wpcron *cron, int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif
