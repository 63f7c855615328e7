/* Import and export, in libwpcron-admin. See wpcron_import(3). */
#ifndef WPCRON_TRANSFER_H
#define WPCRON_TRANSFER_H

#include <stdio.h>
#include <wpcron.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Kinds of notice. */
enum {
    WPCRON_NOTICE_CHANGED = 1, /* an entry is carried over, but repaired or with something lost */
    WPCRON_NOTICE_SKIPPED = 2  /* an entry is left out */
};

/* Flags of a transfer. */
enum {
    WPCRON_DRY_RUN = 1,     /* import: count and give notices, but store nothing */
    WPCRON_AS_WORDPRESS = 2 /* export: JSON for `wp option update cron --format=json`, in place of a backup */
};

typedef struct wpcron_transfer {
    unsigned flags;
    /* One sentence of UTF-8 that names the entry. It quotes the input, control characters included. */
    void (*notice)(int kind, const char *message, void *data);
    /* Called now and then, last with `done` equal to `total`. The unit is bytes to import, events to export. */
    void (*progress)(int64_t done, int64_t total, void *data);
    void *data;
    int64_t reserved[4];
} wpcron_transfer;

/* Reads `input` to its end: WordPress's cron option, PHP-serialized or as JSON, or a backup by wpcron_export().
 * Adds the events that `cron` lacks in one commit; how many. `found` gets how many the input holds, less those
 * skipped. `options` and `found` may be NULL. */
WPCRON_API int64_t wpcron_import(wpcron *cron, FILE *input, const wpcron_transfer *options, int64_t *found);
/* Writes the schedule as it is at one revision, and flushes `output`; how many events. `options` may be NULL. */
WPCRON_API int64_t wpcron_export(wpcron *cron, FILE *output, const wpcron_transfer *options);

#ifdef __cplusplus
}
#endif

#endif
