/* RFC 4180 records that a spreadsheet cannot mistake for formulas. Records end in a line feed. */
#ifndef ADMIN_CSV_H
#define ADMIN_CSV_H

#include "base/buffer.h"

/* One cell: a number or boolean bare, null or NULL empty, an array or object as JSON. Text is quoted if need be, and
 * follows an apostrophe if it begins as a formula would. */
void csv_value(struct buffer *output, const json_t *value);
/* A record of the names in `fields`, which end in NULL. */
void csv_header(struct buffer *output, const char *const *fields);
/* A record of those members of `row`. */
void csv_row(struct buffer *output, const char *const *fields, const json_t *row);

#endif
