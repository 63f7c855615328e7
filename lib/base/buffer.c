#include "base/buffer.h"

#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    KEPT_CAPACITY = 256 * 1024,
    NUMBER_ROOM = 32
};

struct buffer buffer_on(void *room, size_t size)
{
    struct buffer buffer;

    buffer.bytes = room;
    buffer.size = 0;
    buffer.capacity = size;
    buffer.borrowed = true;
    buffer.failed = false;
    return buffer;
}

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

INLINE char *reserve(struct buffer *buffer, size_t size)
{
    return buffer->capacity - buffer->size > size ? buffer->bytes + buffer->size : grow(buffer, size);
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    return reserve(buffer, size);
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    char *room = buffer_reserve(buffer, size);

    if (room && size) {
        memmove(room, bytes, size); /* for size, gcc would make memcpy() an instruction that is slow to start */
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

/* The eight digits of a number below 10^8, a byte each, the first in the lowest. Each step splits all the parts
 * at once, dividing by multiplication: 4 + 4 digits, then 2 + 2, then 1 + 1. */
INLINE uint64_t eight_digits(uint64_t number)
{
    uint64_t high = number * 109951163 >> 40;

    number = high | (number - high * 10000) << 32;
    high = number * 10486 >> 20 & 0x0000007F0000007F;
    number = high | (number - high * 100) << 16;
    high = number * 103 >> 10 & 0x000F000F000F000F;
    return high | (number - high * 10) << 8;
}

/* Writes up to eight bytes past the end that it returns. NOLINTNEXTLINE(misc-no-recursion): three deep at most */
FOR_SPEED static char *put_digits(char *room, uint64_t number)
{
    enum {
        EIGHT_DIGITS = 100000000
    };
    bool leads = number < EIGHT_DIGITS;

    if (!leads) {
        room = put_digits(room, number / EIGHT_DIGITS);
        number %= EIGHT_DIGITS;
    }

    uint64_t digits = eight_digits(number);
    int zeros = leads ? __builtin_ctzll(digits | UINT64_C(1) << 56) / 8 : 0;
    digits = (digits | 0x3030303030303030) >> 8 * zeros;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    digits = __builtin_bswap64(digits);
#endif
    memcpy(room, &digits, sizeof digits);
    return room + 8 - zeros;
}

INLINE char *put_number(char *room, int64_t number)
{
    *room = '-';
    return put_digits(room + (number < 0), number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

static char *put_hex(char *room, uint64_t number)
{
    room[0] = room[17] = '"';
    for (int place = 16; place > 0; place--, number >>= 4)
        room[place] = (char)((number & 15) + ((number & 15) < 10 ? '0' : 'a' - 10));
    return room + 18;
}

void buffer_number(struct buffer *buffer, int64_t number)
{
    buffer_item(buffer, number);
    buffer->size -= !buffer->failed;
}

void buffer_item(struct buffer *buffer, int64_t number)
{
    char *room = reserve(buffer, NUMBER_ROOM);

    if (!room)
        return;
    *room = (char)('0' + (unsigned char)number);
    room = (uint64_t)number < 10 ? room + 1 : put_number(room, number);
    *room++ = ',';
    buffer->size = (size_t)(room - buffer->bytes);
}

void buffer_close(struct buffer *buffer)
{
    if (!buffer->failed)
        buffer->bytes[buffer->size - 1] = ']';
}

static int take_dumped(const char *bytes, size_t size, void *buffer)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

void buffer_json(struct buffer *buffer, const json_t *value, size_t flags)
{
    errno = 0; /* short of memory, jansson can leave out a key and report success */
    if (json_dump_callback(value, take_dumped, buffer, flags | JSON_ENCODE_ANY) != 0 || errno == ENOMEM)
        buffer->failed = true;
}

void buffer_string(struct buffer *buffer, struct text text)
{
    char *room = buffer_reserve(buffer, text.size + 2);

    if (!room)
        return;
    *room++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)(room[i] = text.bytes[i]);
        if (byte <= '\\' && (byte < ' ' || byte == '"' || byte == '\\')) {
            json_t *string = json_stringn(text.bytes, text.size);
            buffer_json(buffer, string, 0);
            json_decref(string);
            return;
        }
    }
    room[text.size] = '"';
    buffer->size += text.size + 2;
}

#define MARK(byte) (UINT64_C(1) << ((byte) - '#'))

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    const uint64_t marks = MARK('#') | MARK('$') | MARK('&') | MARK('@') | MARK('^');
    size_t most = strlen(format) + NUMBER_ROOM; /* that one turn adds here */
    va_list arguments;
    char mark = *format;

    va_start(arguments, format);
    for (char *room = NULL; mark && (room = reserve(buffer, most));) {
        while ((mark = *format++) > '^' || (mark < '#' ? mark : !(marks >> (mark - '#') & 1)))
            *room++ = mark;
        if (mark == '#' || mark == '^') {
            int64_t number = va_arg(arguments, int64_t);
            room = mark == '#' ? put_number(room, number) : put_hex(room, (uint64_t)number);
        }
        buffer->size = (size_t)(room - buffer->bytes);
        if (mark == '&') {
            buffer_json(buffer, va_arg(arguments, const json_t *), JSON_COMPACT);
        } else if (mark == '$' || mark == '@') {
            struct text text = va_arg(arguments, struct text);
            if (mark == '$')
                buffer_string(buffer, text);
            else
                buffer_add(buffer, text.bytes, text.size);
        }
    }
    va_end(arguments);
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
