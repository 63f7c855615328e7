#include "admin/cli/formats.h"

#include "admin/cli/say.h"
#include "admin/csv.h"
#include "admin/printable.h"

#include <errno.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Stored text goes into `raw` first, and reaches the line only through here. */
static void take_raw(struct listing *listing, const char *kept)
{
    printable_add(&listing->line, buffer_text(&listing->raw), kept);
    listing->line.failed |= listing->raw.failed;
    buffer_reset(&listing->raw);
}

static void add_literal(struct listing *listing, const char *literal)
{
    buffer_add(&listing->line, literal, strlen(literal));
}

/* Makes a cell of what is in `raw`. */
static void end_cell(struct listing *listing, bool last)
{
    take_raw(listing, "");
    if (listing->boxed) {
        box_add(&listing->box, buffer_text(&listing->line));
        listing->line.size = 0;
    } else {
        add_literal(listing, last ? "\n" : "\t");
    }
}

static void add_header(struct listing *listing, const char *const *names)
{
    if (listing->format == FORMAT_CSV)
        csv_header(&listing->line, names);
    for (size_t i = 0; listing->format == FORMAT_TABLE && names[i]; i++) {
        buffer_add(&listing->raw, names[i], strlen(names[i]));
        end_cell(listing, !names[i + 1]);
    }
}

static void add_cells(struct listing *listing, const char *const *names, const json_t *record)
{
    if (listing->format == FORMAT_CSV) {
        csv_row(&listing->raw, names, record);
        take_raw(listing, "\n\t");
    }
    for (size_t i = 0; listing->format == FORMAT_TABLE && names[i]; i++) {
        value_add(&listing->raw, json_object_get(record, names[i]));
        end_cell(listing, !names[i + 1]);
    }
}

static void add_vertically(struct listing *listing, const json_t *record)
{
    static const char *const names[] = {"Field", "Value", NULL};

    add_header(listing, names);
    for (size_t i = 0; i < listing->width; i++) {
        const char *name = listing->names[i];
        json_t *pair = json_pack("{ss sO}", names[0], name, names[1], json_object_get(record, name));

        listing->line.failed |= !pair;
        add_cells(listing, names, pair);
        json_decref(pair);
    }
}

/* Whether YAML reads the string as itself without quotes. */
static bool is_plain(const json_t *value)
{
    static const char *const reserved[] = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"};
    const char *string = json_string_value(value);
    size_t size = json_string_length(value);

    if (!size || !strspn(string, LETTERS) || strspn(string, LETTERS "0123456789-./ ") < size || string[size - 1] == ' ')
        return false;
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (strcasecmp(string, reserved[i]) == 0)
            return false;
    return true;
}

/* JSON is YAML too. */
static void add_yaml(struct listing *listing, const json_t *record)
{
    if (!listing->single)
        add_literal(listing, "-\n");
    for (size_t i = 0; i < listing->width; i++) {
        const json_t *value = json_object_get(record, listing->names[i]);

        buffer_format(&listing->line, listing->single ? "@: " : "  @: ", text_of(listing->names[i]));
        if (is_plain(value))
            value_add(&listing->raw, value);
        else
            buffer_format(&listing->raw, "&", value);
        take_raw(listing, "");
        add_literal(listing, "\n");
    }
}

static void add_json(struct listing *listing, const json_t *value)
{
    bool in_array = !listing->single && !listing->endless;

    if (in_array)
        add_literal(listing, listing->rows ? "," : "[");
    buffer_format(&listing->raw, "&", value);
    take_raw(listing, "");
    if (!in_array)
        add_literal(listing, "\n");
}

static void add_bare(struct listing *listing, const json_t *value)
{
    bool spaced = listing->format == FORMAT_IDS && !listing->endless;

    if (spaced && listing->rows)
        add_literal(listing, " ");
    if (listing->format == FORMAT_CSV)
        csv_value(&listing->raw, value);
    else
        value_add(&listing->raw, value);
    take_raw(listing, "");
    if (!spaced)
        add_literal(listing, "\n");
}

static void add_beginning(struct listing *listing)
{
    if (listing->bare)
        return;
    if (listing->format == FORMAT_YAML)
        add_literal(listing, "---\n");
    else if (!listing->single)
        add_header(listing, listing->names);
}

static int print_line(struct listing *listing)
{
    struct buffer *line = &listing->line;
    int result = buffer_check(line);

    if (result == 0 && line->size && fwrite(line->bytes, 1, line->size, stdout) < line->size)
        result = wpcron_fail(WPCRON_SYSTEM_FAILED, "cannot write the output: %s", strerror(errno));
    buffer_reset(line);
    return result;
}

int format_record(struct listing *listing, const json_t *record)
{
    const json_t *first = json_object_get(record, listing->names[0]);

    if (listing->format == FORMAT_COUNT)
        return 0;
    buffer_reset(&listing->raw);
    if (listing->rows == 0)
        add_beginning(listing);
    if (listing->format == FORMAT_JSON)
        add_json(listing, listing->bare ? first : record);
    else if (listing->bare)
        add_bare(listing, first);
    else if (listing->format == FORMAT_YAML)
        add_yaml(listing, record);
    else if (listing->single)
        add_vertically(listing, record);
    else
        add_cells(listing, listing->names, record);
    return print_line(listing);
}

/* As in WP-CLI, JSON, ids and counts end without a line feed; but a prompt should not follow them on their line. */
int format_end(struct listing *listing)
{
    bool in_array = listing->format == FORMAT_JSON && !listing->single && !listing->endless;
    bool unended = in_array || listing->format == FORMAT_IDS || listing->format == FORMAT_COUNT;

    buffer_reset(&listing->raw);
    if (listing->rows == 0)
        add_beginning(listing);
    if (in_array)
        add_literal(listing, listing->rows ? "]" : "[]");
    else if (listing->format == FORMAT_YAML && !listing->bare && listing->rows == 0)
        add_literal(listing, "[]\n");
    else if (listing->format == FORMAT_COUNT)
        buffer_number(&listing->line, listing->rows);
    if (unended && say_is_terminal(stdout))
        add_literal(listing, "\n");
    return print_line(listing);
}
