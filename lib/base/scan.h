/* Finds where JSON values begin and end, so that a large document needs no tree. It reads the whole numbers and
 * unescaped strings that stand for themselves; every other value is jansson's to parse.
 *
 * A failure sticks, leaves `at` on the place and makes every later call yield nothing, so check once. */
#ifndef BASE_SCAN_H
#define BASE_SCAN_H

#include "base/buffer.h"

constexpr int64_t LAST_ID = INT64_C(1) << 53; /* the greatest number that every JSON tool keeps exactly */

struct scan {
    const char *at;
    const char *end;
    const char *problem; /* NULL until something is wrong */
    bool expected;       /* the problem names what should have come */
    bool first;          /* no comma comes before the next item */
};

static inline struct scan scan_of(struct text text)
{
    const char *bytes = text.bytes ? text.bytes : "";

    return (struct scan){.at = bytes, .end = bytes + text.size};
}

void scan_fail(struct scan *scan, const char *problem);
/* Enters an object ('{') or an array ('['). */
void scan_open(struct scan *scan, char bracket);
/* Moves to the next value and returns true, or leaves the array or object and returns false. */
bool scan_element(struct scan *scan);
bool scan_member(struct scan *scan, struct text *key);
/* As scan_member(), for a key that must be among `words` (see word_index()): its place, or -1 at the end. */
int scan_key(struct scan *scan, const char *words);
/* Moves to the next member's value if exactly this text comes first: the comma if one is due, a key and the colon. */
bool scan_skip(struct scan *scan, struct text key);
/* Moves to a value that the array must still have; returns `scan`. */
struct scan *scan_next(struct scan *scan);
/* Leaves an array that must have no more values. */
void scan_close(struct scan *scan);
/* Nothing but white space may remain. */
void scan_finish(struct scan *scan);

/* The first byte of the next value, or 0 at the end. */
char scan_peek(struct scan *scan);
/* The next value's text, whatever it is. */
struct text scan_value(struct scan *scan);
int64_t scan_integer(struct scan *scan, int64_t lowest, int64_t highest);
/* The array's next value, from 0 to `highest`. */
int64_t scan_next_integer(struct scan *scan, int64_t highest);
/* And from 0 to LAST_ID. */
int64_t scan_next_number(struct scan *scan);
/* The same of the value that has been moved to. */
int64_t scan_number(struct scan *scan);
/* A number from 1 to `highest`, which is written as its distance from `origin`. */
int64_t scan_step(struct scan *scan, int64_t origin, int64_t highest);
/* A string that must be among `words`: its place, or -1. */
int scan_word(struct scan *scan, const char *words);
/* A string of sixteen hexadecimal digits. */
uint64_t scan_hex(struct scan *scan);
/* A string without NUL. One with escapes is decoded into `room`, and must fit its `size`. */
struct text scan_string(struct scan *scan, char *room, size_t size);
/* New: the next value, parsed by jansson; NULL on failure. */
json_t *scan_json(struct scan *scan);
/* New: the same of a value that has been passed already. */
json_t *scan_parse(struct scan *scan, struct text value);

/* 0, WPCRON_NO_MEMORY, or WPCRON_CORRUPT with the problem and its line and byte within `whole`. */
int scan_check(const struct scan *scan, struct text whole);
/* scan_fail() for want of memory. */
void scan_fail_memory(struct scan *scan);
/* Nothing for an `error` of 0; otherwise one of those two. */
void scan_fail_with(struct scan *scan, int error, const char *problem);
bool scan_out_of_memory(const struct scan *scan);

#endif
