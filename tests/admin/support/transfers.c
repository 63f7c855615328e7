#include "transfers.h"

#include <stdlib.h>
#include <string.h>

static void note(int kind, const char *message, void *data)
{
    struct transfer_report *report = data;
    size_t size = strlen(report->notices);

    report->changed += kind == WPCRON_NOTICE_CHANGED;
    report->skipped += kind == WPCRON_NOTICE_SKIPPED;
    snprintf(report->notices + size, sizeof report->notices - size, "%s\n", message);
}

static void step(int64_t done, int64_t total, void *data)
{
    struct transfer_report *report = data;

    assert_in_range(done, report->done, total);
    report->steps++;
    report->done = done;
    report->total = total;
}

struct transfer_report *import_bytes(wpcron *cron, const char *bytes, size_t size, unsigned flags)
{
    struct transfer_report *report = keep(calloc(1, sizeof *report));
    const wpcron_transfer options = {.flags = flags, .notice = note, .progress = step, .data = report};
    FILE *input = fmemopen((void *)bytes, size, "r");

    assert_non_null(input);
    report->result = wpcron_import(cron, input, &options, &report->found);
    fclose(input);
    return report;
}

struct transfer_report *import_text(wpcron *cron, const char *text)
{
    char *bytes = keep(strdup(text));

    for (char *quote = bytes; (quote = strchr(quote, '\''));)
        *quote = '"';
    return import_bytes(cron, bytes, strlen(bytes), 0);
}

struct transfer_report *export_text(wpcron *cron, unsigned flags)
{
    struct transfer_report *report = keep(calloc(1, sizeof *report));
    const wpcron_transfer options = {.flags = flags, .notice = note, .progress = step, .data = report};
    size_t size;
    FILE *output = open_memstream(&report->output, &size);

    assert_non_null(output);
    report->result = wpcron_export(cron, output, &options);
    fclose(output);
    keep(report->output);
    return report;
}
