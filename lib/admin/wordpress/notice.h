/* What a transfer tells its caller along the way. */
#ifndef ADMIN_WORDPRESS_NOTICE_H
#define ADMIN_WORDPRESS_NOTICE_H

#include <wpcron/transfer.h>

/* The message may quote bytes that are not UTF-8. */
void notice_give(const wpcron_transfer *options, int kind, const char *format, ...) WPCRON_PRINTF(3, 4);
void notice_progress(const wpcron_transfer *options, int64_t done, int64_t total);

#endif
