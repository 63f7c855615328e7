#include "admin/cli/listing.h"

#include "admin/cli/commands.h"
#include "admin/cli/formats.h"
#include "admin/cli/say.h"
#include "admin/printable.h"

const struct flag listing_flags[] = {
    {"fields", "FIELDS", NULL, "The fields to show, with commas between"},
    {"field", "FIELD", NULL, "Show only the values of this field"},
    {"format", "table|csv|json|yaml|ids|count", NULL, "Default: table"},
    {0},
};

const struct flag record_flags[] = {
    {"fields", "FIELDS", NULL, "The fields to show, with commas between"},
    {"field", "FIELD", NULL, "Show only the value of this field"},
    {"format", "table|csv|json|yaml", NULL, "Default: table"},
    {0},
};

static enum format format_of(const char *name)
{
    static const char *const names[] = {"table", "csv", "json", "yaml", "ids", "count"};

    for (size_t i = 0; name && i < COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return (enum format)i;
    return FORMAT_TABLE;
}

/* No command has more columns than a table holds, and each is shown once. */
static int show_column(struct listing *listing, struct text name)
{
    const struct column *column = command_find_column(listing->cli->command, name);

    if (!column)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "Invalid field: %.*s.", (int)name.size, name.bytes);
    for (size_t i = 0; i < listing->width; i++)
        if (listing->shown[i] == column)
            return 0;
    listing->names[listing->width] = column->name;
    listing->shown[listing->width++] = column;
    return 0;
}

static int show_columns(struct listing *listing, const char *names)
{
    int result = 0;

    do {
        names += strspn(names, ", ");
        size_t size = strcspn(names, ", ");

        result = show_column(listing, (struct text){names, size});
        names += size;
    } while (result == 0 && names[strspn(names, ", ")]);
    return result;
}

int listing_open(struct listing *listing, const char *defaults)
{
    struct cli *cli = listing->cli;
    const char *field = cli_flag(cli, "field");
    const char *fields = cli_flag(cli, "fields") ? cli_flag(cli, "fields") : defaults;

    listing->format = format_of(cli_flag(cli, "format"));
    if (!field && listing->format == FORMAT_IDS)
        field = cli->command->columns[0].name;
    int result = field ? show_column(listing, text_of(field)) : show_columns(listing, fields);

    listing->bare = field != NULL;
    listing->boxed = listing->format == FORMAT_TABLE && !field && !listing->endless && say_is_terminal(stdout);
    listing->box = (struct box){
        .columns = listing->single ? 2 : listing->width,
        .room = say_width(stdout),
        .colour = say_has_colour(cli, stdout),
    };
    return result;
}

static json_t *value_of(struct cli *cli, const struct column *column, const json_t *row)
{
    json_t *member = json_object_get(row, column->name);

    if (column->value)
        return column->value(cli, row);
    return member ? json_incref(member) : json_null();
}

/* 1 if the row's fields read as the filters do, 0 if not, or an error code. */
static int passes_filters(struct listing *listing, const json_t *row)
{
    const char *name = NULL;
    json_t *wanted = NULL;

    json_object_foreach(listing->cli->others, name, wanted)
    {
        json_t *value = value_of(listing->cli, command_find_column(listing->cli->command, text_of(name)), row);

        buffer_reset(&listing->raw);
        value_add(&listing->raw, value);
        json_decref(value);
        if (!value || listing->raw.failed)
            return fail_memory();
        if (!text_equal(buffer_text(&listing->raw), text_of(json_is_true(wanted) ? "true" : json_string_value(wanted))))
            return 0;
    }
    return 1;
}

int listing_add(json_t *row, void *data)
{
    struct listing *listing = data;
    int result = passes_filters(listing, row);

    if (result <= 0 || listing->skip-- > 0)
        return result < 0 ? result : 0;
    json_t *record = json_object();

    for (size_t i = 0; i < listing->width && listing->format != FORMAT_COUNT; i++)
        member_put(&record, listing->names[i], value_of(listing->cli, listing->shown[i], row));
    result = record ? format_record(listing, record) : fail_memory();
    json_decref(record);
    listing->rows++;
    return result < 0 ? result : listing->rows == listing->limit;
}

int listing_close(struct listing *listing, int64_t result)
{
    if (result >= 0)
        result = format_end(listing);
    int drawn = listing->boxed ? box_finish(&listing->box) : 0;

    buffer_free(&listing->raw);
    buffer_free(&listing->line);
    return result < 0 ? (int)result : drawn;
}

static int take_paging(struct listing *listing)
{
    struct cli *cli = listing->cli;

    listing->skip = cli_number(cli, "offset", 0, 0, INT32_MAX);
    listing->limit = cli_number(cli, "limit", 0, 0, INT32_MAX);
    json_object_del(cli->request, "offset");
    json_object_del(cli->request, "limit");
    return (int)min_i64(min_i64(listing->skip, listing->limit), 0);
}

int listing_run(struct listing *listing, const char *operation, const char *counter)
{
    struct cli *cli = listing->cli;
    bool filtered = json_object_size(cli->others) > 0;
    bool paged = cli_flag(cli, "offset") || cli_flag(cli, "limit");
    int64_t result = filtered ? take_paging(listing) : 0;

    if (result >= 0 && counter && listing->format == FORMAT_COUNT && !filtered && !paged)
        result = listing->rows = cli_count(cli, counter, cli->request);
    else if (result >= 0)
        result = cli_each(cli, operation, cli->request, listing_add, listing);
    return listing_close(listing, result);
}

int listing_print_json(const json_t *value)
{
    struct buffer raw = {0};
    struct buffer line = {0};

    buffer_format(&raw, "&", value);
    printable_add(&line, buffer_text(&raw), "");
    buffer_byte(&line, '\n');
    int result = raw.failed || line.failed ? fail_memory() : 0;

    if (result == 0)
        fwrite(line.bytes, 1, line.size, stdout);
    buffer_free(&raw);
    buffer_free(&line);
    return result;
}
