/* An event as plain values, apart from any index: what is validated, stored and read back. */
#ifndef STATE_DRAFT_H
#define STATE_DRAFT_H

#include "base/scan.h"

#include <wpcron.h>

enum {
    LONGEST_NAME = 255,
    DEFAULT_PRIORITY = 10,
    LAST_PRIORITY = 255,
    TIME_BITS = 38 /* hold any timestamp */
};

/* Zero and empty mean absent. wpcron(5) says what each field is. */
struct draft {
    int64_t id;
    int64_t timestamp;
    struct text hook;
    struct text args;
    int64_t wordpress;
    struct text group;
    int64_t priority; /* 0 for the default */
    struct text schedule;
    int64_t interval;
    struct text cron;
    struct text timezone;
    int64_t occurrence;
    int64_t attempts;

    /* From here on, what a finished run leaves out. */
    int64_t advanced;
    int64_t resume;
    int64_t requested;
    int64_t failures;
    int64_t interruptions;
    int64_t alone;
    int64_t canceled;
};

/* How many of the fields are written. */
enum extent {
    OF_A_RUN = 13,
    WHOLE_EVENT = 20
};

struct origin {
    int64_t id;
    int64_t timestamp;
};

/* Where the decoded parts of one draft live. Free `args` when done. */
struct draft_room {
    bool trusted; /* the text is known to be the library's own, so its args are taken as they are */
    struct buffer args;
    char names[5][LONGEST_NAME + 1];
};

/* The field at an offset within a struct. */
static inline int64_t *number_at(const void *fields, size_t offset)
{
    return (int64_t *)((const char *)fields + offset);
}

static inline bool draft_recurs(const struct draft *draft)
{
    return draft->interval || draft->cron.size;
}

void draft_clear_recurrence(struct draft *draft);
/* As an object. */
void draft_write(struct buffer *buffer, const struct draft *draft, enum extent extent);
void draft_read(struct scan *scan, struct draft *draft, struct draft_room *room);
/* As the rest of an array, with the id and the timestamp counted from the event before. */
void draft_write_short(struct buffer *buffer, const struct draft *draft, enum extent extent, struct origin before);
/* The same; `draft` holds the event before. */
void draft_read_short(struct scan *scan, struct draft *draft, struct draft_room *room);

/* The rules for what a host gives. `what` is the noun for the error. */
int check_name(struct text name, const char *what);
int check_string(const char *name, const char *what);
int check_timestamp(int64_t timestamp);
int check_interval(int64_t interval, const char *schedule);
/* All the names of a draft. */
int draft_check_names(const struct draft *draft);

/* A public event whose strings and args are its own, so that it outlives the lock. All zero is empty. */
struct copy {
    wpcron_event event;
    struct buffer strings;
    struct text args;
};

/* Cheap, for use under the lock; `event.args` stays NULL until copy_parse(). */
int copy_fill(struct copy *copy, const struct draft *draft, unsigned status);
int copy_parse(struct copy *copy);
void copy_free(struct copy *copy);

#endif
