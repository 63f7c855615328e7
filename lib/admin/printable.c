#include "admin/printable.h"

#include <stdio.h>

enum {
    REPLACEMENT = 0xFFFD
};

uint32_t printable_next(struct text *text)
{
    const unsigned char *bytes = (const unsigned char *)text->bytes;
    size_t size = 1U + (bytes[0] >= 0xC0) + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    uint32_t character = size == 1 ? bytes[0] : bytes[0] & (0x7FU >> size);

    if (character != bytes[0] || character >= 0x80) {
        if (size > text->size || !text_is_utf8((struct text){text->bytes, size})) {
            size = 1;
            character = REPLACEMENT;
        }
    }
    for (size_t i = 1; i < size; i++)
        character = character << 6 | (bytes[i] & 0x3FU);
    text->bytes += size;
    text->size -= size;
    return character;
}

static bool needs_escape(uint32_t character, const char *kept)
{
    if (character < ' ')
        return character == 0 || !strchr(kept, (int)character);
    return (character >= 0x7F && character < 0xA0) || (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069) || character == REPLACEMENT;
}

static void add_escape(struct buffer *output, uint32_t character)
{
    char escape[16];

    if (character == '\n')
        buffer_literal(output, "\\n");
    else if (character == '\t')
        buffer_literal(output, "\\t");
    else
        buffer_add(output, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", (unsigned)character));
}

void printable_add(struct buffer *output, struct text text, const char *kept)
{
    struct text plain = {text.bytes, 0};

    while (text.size) {
        uint32_t character = printable_next(&text);
        if (needs_escape(character, kept)) {
            buffer_add(output, plain.bytes, plain.size);
            add_escape(output, character);
            plain.bytes = text.bytes;
        }
        plain.size = (size_t)(text.bytes - plain.bytes);
    }
    buffer_add(output, plain.bytes, plain.size);
}
