/* The beginning and the end of a program's output, within what a run's log keeps. */
#ifndef ADMIN_CLI_CAPTURE_H
#define ADMIN_CLI_CAPTURE_H

#include "base/text.h"

#include <wpcron.h>

enum {
    CAPTURE_HEAD = 2048,
    CAPTURE_TAIL = 4096
};

/* All zero is empty. */
struct capture {
    char bytes[CAPTURE_HEAD + CAPTURE_TAIL];
    size_t size;
    int64_t dropped; /* bytes between the head and the tail */
};

void capture_add(struct capture *capture, struct text output);
/* Writes it to the log of the present run, and returns its last line that is not empty. */
struct text capture_log(const struct capture *capture, wpcron *cron);

#endif
