/* Growing bytes. A failed allocation sticks, so that callers check once, at the end. All zero is empty. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/text.h"

#include <jansson.h>

struct buffer {
    char *bytes;
    size_t size;
    size_t capacity;
    bool borrowed; /* `bytes` is the caller's array, until it is outgrown */
    bool failed;
};

#define BUFFER_ON(array) buffer_on((array), sizeof(array))
#define buffer_literal(buffer, literal) buffer_add((buffer), (literal), sizeof(literal) - 1)

static inline struct text buffer_text(const struct buffer *buffer)
{
    return (struct text){buffer->bytes, buffer->size};
}

/* Empty, in the caller's own room for a start. */
struct buffer buffer_on(void *room, size_t size);
/* Room for `size` more bytes, which the caller then adds to `buffer->size`; NULL on failure. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_byte(struct buffer *buffer, char byte);
void buffer_number(struct buffer *buffer, int64_t number);
/* UTF-8, as a JSON string. */
void buffer_string(struct buffer *buffer, struct text text);
/* As jansson dumps it with these flags. */
void buffer_json(struct buffer *buffer, const json_t *value, size_t flags);
/* A number and a comma. */
void buffer_item(struct buffer *buffer, int64_t number);
/* Turns the comma after an array's last item into the closing bracket. */
void buffer_close(struct buffer *buffer);
/* Adds `format`, with the next argument in place of each of these:
 *   #  an int64_t                              ^  a uint64_t, as a string of sixteen hexadecimal digits
 *   $  a struct text of UTF-8, as a string     @  a struct text as it is
 *   &  a json_t *, as jansson dumps it compactly */
void buffer_format(struct buffer *buffer, const char *format, ...);
/* 0, or WPCRON_NO_MEMORY if anything was dropped. */
int buffer_check(const struct buffer *buffer);
/* Empties it and forgets a failure, but keeps a modest allocation. */
void buffer_reset(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
