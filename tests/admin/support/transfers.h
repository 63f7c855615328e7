/* Imports from memory and exports to it, with what their callbacks were told. */
#ifndef ADMIN_SUPPORT_TRANSFERS_H
#define ADMIN_SUPPORT_TRANSFERS_H

#include "support/actions.h"

#include <wpcron/transfer.h>

/* md5(serialize([])) */
#define NO_ARGS_KEY "40cd750bba9870f18aada2478b24840a"

struct transfer_report {
    int64_t result;
    int64_t found;
    int changed;
    int skipped;
    char notices[8192]; /* a line each */
    int steps;          /* calls of the progress callback */
    int64_t done;
    int64_t total;
    char *output; /* kept */
};

/* Each gives a kept report. */
struct transfer_report *import_bytes(wpcron *cron, const char *bytes, size_t size, unsigned flags);
/* In this text ' stands for ". */
struct transfer_report *import_text(wpcron *cron, const char *text);
struct transfer_report *export_text(wpcron *cron, unsigned flags);

#endif
