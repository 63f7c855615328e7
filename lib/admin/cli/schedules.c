/* schedule list, schedule add, schedule delete, schedule preview */
#include "admin/cli/commands.h"
#include "admin/cli/listing.h"
#include "admin/cli/say.h"
#include "admin/duration.h"
#include "calendar/zone.h"

static int list(struct cli *cli)
{
    struct listing listing = {.cli = cli};
    int result = listing_open(&listing, "name,display,interval");

    return result < 0 ? result : listing_run(&listing, "schedule.list", NULL);
}

static const struct column list_columns[] = {
    {"name", NULL}, {"display", NULL}, {"interval", NULL}, {"source", NULL}, {"events", NULL}, {0},
};

const struct command command_schedule_list = {
    .name = "schedule list",
    .run = list,
    .flags = {listing_flags},
    .columns = list_columns,
    .summary = "List the named recurrences",
    .examples = "wpcron schedule list\n"
                "wpcron schedule list --fields=name,source,events\n",
};

static int add(struct cli *cli)
{
    char words[DURATION_SIZE];
    int64_t interval = duration_parse(cli->operands[1]);

    cli_ask(cli, "name", cli->operands[0]);
    cli_ask(cli, "display", cli_operand(cli, 2));
    member_put(&cli->request, "interval", json_integer(interval));
    int64_t result = interval < 0 ? interval : cli_count(cli, "schedule.add", cli->request);

    if (result < 0)
        return (int)result;
    return say_success(cli, "Added the schedule '%s', every %s.", cli->operands[0], duration_words(interval, words));
}

const struct command command_schedule_add = {
    .name = "schedule add",
    .operands = "<name> <interval> [<display>]",
    .fewest = 2,
    .most = 3,
    .traits = COMMAND_CREATES,
    .run = add,
    .summary = "Store a named recurrence, for every process",
    .examples = "wpcron schedule add five_minutes '5 minutes' 'Every five minutes'\n"
                "wpcron schedule add often 90\n",
};

static int delete_named(struct cli *cli)
{
    cli_ask(cli, "name", cli->operands[0]);
    int64_t result = cli_count(cli, "schedule.delete", cli->request);

    return result < 0 ? (int)result : say_success(cli, "Deleted the schedule '%s'.", cli->operands[0]);
}

const struct command command_schedule_delete = {
    .name = "schedule delete",
    .operands = "<name>",
    .fewest = 1,
    .most = 1,
    .run = delete_named,
    .summary = "Delete a stored recurrence that no event uses",
    .examples = "wpcron schedule delete five_minutes\n",
};

static json_t *gmt(struct cli *, const json_t *row)
{
    char date[DATE_SIZE];

    return json_string(say_date(member_integer(row, "time"), false, date));
}

/* In the expression's zone, with the weekday and offset, which are what a preview is there to check. */
static json_t *local(struct cli *cli, const json_t *row)
{
    static const char *const weekdays[] = {"Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"};
    const char *name = cli_flag(cli, "timezone");
    int64_t time = member_integer(row, "time");
    char date[DATE_SIZE];
    struct zone *zone = NULL;

    if (zone_find(&zone, name) < 0)
        return NULL;
    int64_t offset = tzif_span(zone_offsets(zone, clock_monotonic_ns()), time).offset;
    int minutes = (int)(offset < 0 ? -offset : offset) / 60;

    return json_sprintf("%s %s %c%02d:%02d", weekdays[(time + offset + 7 * SECONDS_PER_DAY) / SECONDS_PER_DAY % 7],
                        say_date(time + offset, false, date), offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

static json_t *relative(struct cli *cli, const json_t *row)
{
    int64_t ahead = member_integer(row, "time") - cli->now;
    char words[DURATION_SIZE];

    return json_sprintf("%s%s", duration_words(ahead < 0 ? -ahead : ahead, words), ahead < 0 ? " ago" : "");
}

static int preview(struct cli *cli)
{
    const char *format = cli_flag(cli, "format");
    struct listing listing = {.cli = cli};

    if (format && strcmp(format, "json") == 0 && !cli_flag(cli, "fields") && !cli_flag(cli, "field"))
        member_put(&cli->flags, "field", json_string("time"));
    int result = cli->flags ? listing_open(&listing, "local,gmt,relative") : fail_memory();

    cli_ask(cli, "cron", cli->operands[0]);
    cli_ask(cli, "zone", cli_flag(cli, "timezone"));
    return result < 0 ? result : listing_run(&listing, "schedule.preview", NULL);
}

static const struct column preview_columns[] = {
    {"time", NULL}, {"local", local}, {"gmt", gmt}, {"relative", relative}, {0},
};

static const struct flag preview_flags[] = {
    {"timezone", "ZONE", "timezone", "An IANA zone, for --after too; default UTC"},
    {"after", "TIME", "after", "Default: now"},
    {"count", "N", "count", "Default: 5"},
    {0},
};

const struct command command_schedule_preview = {
    .name = "schedule preview",
    .operands = "<expression>",
    .fewest = 1,
    .most = 1,
    .traits = COMMAND_NO_STORE,
    .run = preview,
    .flags = {preview_flags, listing_flags},
    .columns = preview_columns,
    .summary = "Show when a cron expression will next match",
    .details = "Put the expression in quotes. With --format=json it prints an array of Unix times.",
    .examples = "wpcron schedule preview '30 8 * * mon-fri' --timezone=Europe/Paris\n"
                "wpcron schedule preview '0 0 L * *' --after=2030-01-01 --count=12 --format=json\n",
};
