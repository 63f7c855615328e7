/* How each format writes a listing. */
#ifndef ADMIN_CLI_FORMATS_H
#define ADMIN_CLI_FORMATS_H

#include "admin/cli/listing.h"

/* Prints a record, whose members are the shown fields, after the header if it is the first. */
int format_record(struct listing *listing, const json_t *record);
int format_end(struct listing *listing);

#endif
