#include "admin/csv.h"

#include "admin/value.h"

/* Spreadsheets may trim a cell before they look for a formula. */
static bool begins_as_formula(struct text text)
{
    size_t first = 0;

    while (first < text.size && byte_is_among(text.bytes[first], " \n"))
        first++;
    return first < text.size && byte_is_among(text.bytes[first], "=+-@\t\r");
}

/* Where a semicolon or a tab is taken for the separator, an unquoted one would begin a cell of the text's choosing.
 * Spaces are quoted as WP-CLI quotes them. */
static bool needs_quotes(struct text text)
{
    for (size_t i = 0; i < text.size; i++)
        if (byte_is_among(text.bytes[i], ",\"\n\r;\t "))
            return true;
    return false;
}

static void csv_text(struct buffer *output, struct text text)
{
    bool quoted = needs_quotes(text);

    if (quoted)
        buffer_byte(output, '"');
    if (begins_as_formula(text))
        buffer_byte(output, '\'');
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] == '"')
            buffer_byte(output, '"');
        buffer_byte(output, text.bytes[i]);
    }
    if (quoted)
        buffer_byte(output, '"');
}

void csv_value(struct buffer *output, const json_t *value)
{
    char room[256];
    struct buffer text = BUFFER_ON(room);

    if (json_is_number(value)) {
        value_add(output, value);
        return;
    }
    value_add(&text, value);
    csv_text(output, buffer_text(&text));
    output->failed |= text.failed;
    buffer_free(&text);
}

void csv_header(struct buffer *output, const char *const *fields)
{
    for (size_t i = 0; fields[i]; i++) {
        if (i)
            buffer_byte(output, ',');
        csv_text(output, text_of(fields[i]));
    }
    buffer_byte(output, '\n');
}

void csv_row(struct buffer *output, const char *const *fields, const json_t *row)
{
    for (size_t i = 0; fields[i]; i++) {
        if (i)
            buffer_byte(output, ',');
        csv_value(output, json_object_get(row, fields[i]));
    }
    buffer_byte(output, '\n');
}
