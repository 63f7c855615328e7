/* Rows in WP-CLI's formats, by --format, --fields and --field, and filtered by --FIELD=VALUE. They are printed as
 * they come, so memory does not grow with their number. */
#ifndef ADMIN_CLI_LISTING_H
#define ADMIN_CLI_LISTING_H

#include "admin/cli/box.h"
#include "admin/cli/cli.h"

enum format {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_YAML,
    FORMAT_IDS,
    FORMAT_COUNT
};

struct listing {
    struct cli *cli;
    enum format format;
    bool single;  /* one record, shown a field to a line */
    bool endless; /* JSON comes a row to a line, and nothing is boxed */
    bool bare;    /* values without their names */
    bool boxed;
    const struct column *shown[BOX_MOST_COLUMNS];
    const char *names[BOX_MOST_COLUMNS + 1];
    size_t width;
    int64_t skip; /* paging, where it must come after the filters */
    int64_t limit;
    int64_t rows;
    struct box box;
    struct buffer raw;
    struct buffer line;
};

/* --fields, --field and --format; for a single record, without the formats "ids" and "count". */
extern const struct flag listing_flags[];
extern const struct flag record_flags[];

/* Takes the columns from the command. `listing` is zero but for `cli`, `single` and `endless`; `defaults` has commas.
 * It prints nothing, and after a failure needs no closing. */
int listing_open(struct listing *listing, const char *defaults);
/* An operation_sink, whose data is the listing. */
int listing_add(json_t *row, void *data);
/* Ends the output unless `result` is an error, and releases the listing; 0 or an error code. */
int listing_close(struct listing *listing, int64_t result);
/* Lists an operation's rows for the command's request, and closes the listing. `counter` is the operation that
 * counts the same rows, or NULL. */
int listing_run(struct listing *listing, const char *operation, const char *counter);

/* Prints any value as a line of JSON. */
int listing_print_json(const json_t *value);

#endif
