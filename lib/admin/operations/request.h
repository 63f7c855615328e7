/* Checks a request and gives each field one form, so that operations read it without further care. */
#ifndef ADMIN_OPERATIONS_REQUEST_H
#define ADMIN_OPERATIONS_REQUEST_H

#include <wpcron.h>

/* New: `request` without its nulls; with numbers, times, lengths of time and statuses as integers, a choice among
 * words as its index, ids as an array and args parsed. `allowed` names the fields, each followed by a space. */
int request_read(const json_t *request, const char *allowed, int64_t now, json_t **fields);

/* What "view" is an index into. */
enum view {
    VIEW_ALL,
    VIEW_DUE,
    VIEW_RUNNING,
    VIEW_PAUSED,
    VIEW_UNHANDLED,
    VIEW_RECURRING,
    VIEW_DUPLICATES
};

/* The word for one WPCRON_STATUS_ bit. */
const char *request_status_name(unsigned status);

#endif
