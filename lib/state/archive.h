/* What the state knows of finished runs: the latest as lines of JSON, and a summary of each sealed segment. */
#ifndef STATE_ARCHIVE_H
#define STATE_ARCHIVE_H

#include "state/draft.h"

enum {
    FINISHED_STATUSES = 4
}; /* WPCRON_STATUS_COMPLETE and the three bits after it */

enum outcome {
    COMPLETE,
    FAILED,
    CANCELED,
    INTERRUPTED,
    SKIPPED,
    STORED
};

/* `note` is the JSON that follows the event, if any does: the message, then the log. */
struct finished {
    int64_t number;
    unsigned status;
    int64_t started_ms;
    int64_t duration_us;
    struct text trigger;
    struct text runner;
    enum outcome outcome;
    struct text note;
    struct origin before; /* if it has an id: the plain success whose line, start, trigger and runner this one shares */
    struct draft event;
};

/* Reads the runs of some lines, in order. */
struct runs {
    struct text lines;
    struct scan scan;
    struct finished run;
    struct draft_room room;
    char trigger[LONGEST_NAME + 1];
    char runner[LONGEST_NAME + 1];
};

/* Stored as an array, in this order. */
struct segment {
    int64_t number; /* in the name of its option */
    int64_t first;  /* it stands for the runs of these numbers, whether or not it still holds them all */
    int64_t last;
    int64_t size;   /* 0: it holds none, and there is no option */
    int64_t oldest; /* the starts of its runs, in seconds */
    int64_t newest;
    int64_t age;   /* the archive's, when it was sealed */
    int64_t hooks; /* the archive_name_bits() of every run in it, and perhaps more */
    int64_t counts[FINISHED_STATUSES];
};

struct archive {
    int64_t runs;       /* the latest number given */
    int64_t sealed;     /* the latest segment number used */
    int64_t age;        /* seconds that are known to have passed, whatever the clock has done */
    int64_t seen;       /* the time at which `age` was last moved */
    int64_t discard[2]; /* segments whose options may still need removing */
    struct buffer segments;
    struct buffer tail;
    size_t tail_start; /* what comes before has been sealed */
    int64_t tail_hooks;
};

const char *outcome_name(enum outcome outcome);
/* With a comma first; nothing for a plain success. */
void outcome_write(struct buffer *buffer, enum outcome outcome, struct text note);
enum outcome outcome_read(struct scan *scan);
const char *status_name(unsigned status);
/* A runner, a trigger or a setting's name, into `room` and with a NUL after it. */
struct text name_read(struct scan *scan, char room[LONGEST_NAME + 1]);
/* From the values that remain in an array, which it leaves. */
struct text note_read(struct scan *scan, bool trusted);

void finished_write(struct buffer *lines, const struct finished *finished);
/* `lines` are the library's own. The first run is in `runs->run` after runs_next(). */
void runs_open(struct runs *runs, struct text lines);
/* False at the end, and on a failure. */
bool runs_next(struct runs *runs);
/* The error that ended the reading, if one did. */
int runs_check(const struct runs *runs);
/* Fills in the size, the times and the counts, and the first and last numbers where those are 0. */
int lines_summarize(struct text lines, struct segment *summary);

/* Takes the first or the last line off `lines`; false if there is none. */
bool lines_take(struct text *lines, bool last, struct text *line);
/* Whether a line's runs are successes, at a glance. */
bool line_is_complete(struct text line);
/* Lines as the elements of an array, and back. */
void lines_write(struct buffer *buffer, const char *before, struct text lines);
void lines_read(struct scan *scan, struct buffer *lines, bool trusted);

void segment_write(struct buffer *buffer, const char *before, const struct segment *segment);
void segment_read(struct scan *scan, struct segment *segment);

struct segment *archive_segments(const struct archive *archive, size_t *count);
struct text archive_tail(const struct archive *archive);
/* For a filter over runs; an empty name has none. */
int64_t archive_name_bits(struct text hook, struct text group);
/* Numbers the run, and adds it to the tail. */
int archive_add(struct archive *archive, struct finished *finished, int64_t name_bits, int64_t now);
/* Puts the segment in place of whatever stood for its runs. */
int archive_replace(struct archive *archive, const struct segment *segment);
void archive_write(struct buffer *buffer, const struct archive *archive);
void archive_read(struct scan *scan, struct archive *archive, bool trusted);
void archive_free(struct archive *archive);

#endif
