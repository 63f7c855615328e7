#include "base/buffer.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>

enum {
    KEPT_CAPACITY = 256 * 1024
};

static char *grow(struct buffer *buffer, size_t size)
{
    size_t capacity = buffer->size + size + buffer->size / 2 + 256;
    char *bytes = NULL;

    if (!buffer->failed && size < SIZE_MAX / 4)
        bytes = realloc(buffer->borrowed ? NULL : buffer->bytes, capacity);
    if (!bytes) {
        buffer->failed = true;
        return NULL;
    }
    if (buffer->borrowed)
        memcpy(bytes, buffer->bytes, buffer->size);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    buffer->borrowed = false;
    return bytes + buffer->size;
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    return buffer->capacity - buffer->size > size ? buffer->bytes + buffer->size : grow(buffer, size);
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    char *room = buffer_reserve(buffer, size);

    if (room && size) {
        memcpy(room, bytes, size);
        buffer->size += size;
    }
}

void buffer_byte(struct buffer *buffer, char byte)
{
    char *room = buffer_reserve(buffer, 1);

    if (room) {
        *room = byte;
        buffer->size++;
    }
}

/* Adds `before`, which is a few bytes of punctuation, and returns room for `size` more. */
static char *begin(struct buffer *buffer, const char *before, size_t size)
{
    enum {
        LONGEST_BEFORE = 64
    };
    char *room = buffer_reserve(buffer, LONGEST_BEFORE + size);

    for (int i = 0; room && before[i] && i < LONGEST_BEFORE; i++)
        *room++ = before[i];
    return room;
}

void buffer_integer(struct buffer *buffer, const char *before, int64_t value)
{
    enum {
        DIGITS = 24
    };
    char digits[DIGITS];
    char *first = digits + DIGITS;
    char *room = begin(buffer, before, DIGITS);
    uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;

    if (!room)
        return;
    for (; rest >= 100; rest /= 100) {
        unsigned pair = (unsigned)(rest % 100);
        *--first = (char)('0' + pair % 10);
        *--first = (char)('0' + pair / 10);
    }
    *--first = (char)('0' + (unsigned)rest % 10);
    if (rest >= 10)
        *--first = (char)('0' + (unsigned)rest / 10);
    if (value < 0)
        *--first = '-';
    while (first < digits + DIGITS)
        *room++ = *first++;
    buffer->size = (size_t)(room - buffer->bytes);
}

void buffer_hex(struct buffer *buffer, const char *before, uint64_t value)
{
    char *room = begin(buffer, before, 18);

    if (!room)
        return;
    *room++ = '"';
    for (int shift = 60; shift >= 0; shift -= 4)
        *room++ = "0123456789abcdef"[value >> shift & 15];
    *room++ = '"';
    buffer->size = (size_t)(room - buffer->bytes);
}

void buffer_string(struct buffer *buffer, const char *before, struct text text)
{
    char *room = begin(buffer, before, text.size + 2);

    if (!room)
        return;
    *room++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.bytes[i];
        if ((unsigned char)byte < ' ' || byte == '"' || byte == '\\') {
            json_t *string = json_stringn_nocheck(text.bytes, text.size);
            buffer_json(buffer, before, string);
            json_decref(string);
            return;
        }
        *room++ = byte;
    }
    *room++ = '"';
    buffer->size = (size_t)(room - buffer->bytes);
}

static int take_dumped(const char *bytes, size_t size, void *buffer)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

void buffer_json(struct buffer *buffer, const char *before, const json_t *value)
{
    buffer_add(buffer, before, strlen(before));
    errno = 0; /* short of memory, jansson can leave out a key and report success */
    if (json_dump_callback(value, take_dumped, buffer, JSON_COMPACT | JSON_ENCODE_ANY) != 0 || errno == ENOMEM)
        buffer->failed = true;
}

int buffer_check(const struct buffer *buffer)
{
    return buffer->failed ? fail_memory() : 0;
}

void buffer_reset(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_CAPACITY)
        buffer_free(buffer);
    buffer->size = 0;
    buffer->failed = false;
}

void buffer_free(struct buffer *buffer)
{
    if (!buffer->borrowed)
        free(buffer->bytes);
    *buffer = (struct buffer){0};
}
