/* event list, event get */
#include "admin/cli/commands.h"
#include "admin/cli/listing.h"
#include "admin/cli/say.h"
#include "admin/duration.h"
#include "admin/wordpress/php.h"

static json_t *next_run_gmt(struct cli *, const json_t *row)
{
    char date[DATE_SIZE];

    return json_string(say_date(member_integer(row, "time"), false, date));
}

static json_t *next_run(struct cli *, const json_t *row)
{
    char date[DATE_SIZE];

    return json_string(say_date(member_integer(row, "time"), true, date));
}

static json_t *next_run_relative(struct cli *cli, const json_t *row)
{
    char words[DURATION_SIZE];

    return json_string(duration_words(member_integer(row, "time") - cli->now, words));
}

static json_t *recurrence(struct cli *, const json_t *row)
{
    const char *expression = member_string(row, "cron");
    const char *zone = member_string(row, "timezone");
    int64_t interval = member_integer(row, "interval");
    char words[DURATION_SIZE];

    if (expression)
        return zone ? json_sprintf("%s (%s)", expression, zone) : json_string(expression);
    return json_string(interval ? duration_words(interval, words) : "Non-repeating");
}

static json_t *schedule(struct cli *, const json_t *row)
{
    return member_string(row, "schedule") ? json_incref(json_object_get(row, "schedule")) : json_false();
}

static json_t *signature(struct cli *, const json_t *row)
{
    char digits[PHP_KEY_SIZE];

    return php_event_key(json_object_get(row, "args"), digits) < 0 ? NULL : json_string(digits);
}

/* A C callback has no name to show, so this says who has one. */
static json_t *actions(struct cli *cli, const json_t *row)
{
    json_t *hooks = NULL;

    if (cli_hooks(cli, &hooks) < 0)
        return NULL;
    const json_t *hook = json_object_get(hooks, member_string(row, "hook"));

    if (member_equals(hook, "callback", "here"))
        return json_string("This program");
    if (member_equals(hook, "callback", "elsewhere"))
        return json_string("Another process");
    return json_string(member_equals(hook, "callback", "none") ? "None" : "Unknown");
}

static const struct column columns[] = {
    {"hook", NULL},
    {"next_run_gmt", next_run_gmt},
    {"next_run_relative", next_run_relative},
    {"recurrence", recurrence},
    {"id", NULL},
    {"time", NULL},
    {"next_run", next_run},
    {"args", NULL},
    {"sig", signature},
    {"schedule", schedule},
    {"interval", NULL},
    {"cron", NULL},
    {"timezone", NULL},
    {"group", NULL},
    {"priority", NULL},
    {"status", NULL},
    {"attempt", NULL},
    {"paused", NULL},
    {"actions", actions},
    {0},
};

static int list(struct cli *cli)
{
    struct listing listing = {.cli = cli};
    int result = listing_open(&listing, "hook,next_run_gmt,next_run_relative,recurrence");

    if (!cli_flag(cli, "view") && member_equals(cli->others, "status", "in-progress"))
        cli_ask(cli, "view", "running");
    return result < 0 ? result : listing_run(&listing, "event.list", "event.count");
}

static const struct flag list_flags[] = {
    {"view", "all|due|running|paused|unhandled|recurring|duplicates", "view", "Default: all that are pending"},
    {"hook", "HOOK", "hook", "Only this hook"},
    {"id", "IDS", "ids", "Only these events"},
    {"group", "GROUP", "group", "Only this group"},
    {"args", "JSON", "args", "Only exactly these args"},
    {"search", "TEXT", "search", "Only with this in the hook, group or args"},
    {"since", "TIME", "since", "Only those due from then on"},
    {"until", "TIME", "until", "Only those due by then"},
    {"sort", "time|id|hook|group|priority|interval", "sort", "Default: time"},
    {"order", "asc|desc", "order", "Default: asc"},
    {"offset", "N", "offset", "Skip the first N"},
    {"limit", "N", "limit", "Show at most N"},
    {0},
};

const struct command command_event_list = {
    .name = "event list",
    .traits = COMMAND_ANY_FLAGS,
    .run = list,
    .flags = {listing_flags, list_flags},
    .columns = columns,
    .summary = "List scheduled events",
    .details = "Any field is also a filter, as --FIELD=VALUE. The first four are shown by default. As in WP-CLI, "
               "--format=ids prints hooks; --field=id prints the numbers by which other commands take an event.",
    .examples = "wpcron event list\n"
                "wpcron event list --view=due --fields=id,hook,args --format=json\n"
                "wpcron event list --recurrence='1 hour' --field=hook\n",
};

static int get(struct cli *cli)
{
    struct listing listing = {.cli = cli, .single = true};
    int result = listing_open(&listing, "id,hook,args,status,next_run_gmt,next_run_relative,recurrence,schedule,"
                                        "group,priority,attempt,paused,actions");

    cli_ask(cli, "id", cli->operands[0]);
    if (result >= 0)
        result = listing_run(&listing, "event.get", NULL);
    if (result != WPCRON_NOT_FOUND)
        return result;
    say_last_error(cli);
    say_hint(cli, "For its finished runs, see '%s history --id=%s'.", cli->name, cli->operands[0]);
    return 1;
}

const struct command command_event_get = {
    .name = "event get",
    .operands = "<id>",
    .fewest = 1,
    .most = 1,
    .run = get,
    .flags = {record_flags},
    .columns = columns,
    .summary = "Show one event",
    .examples = "wpcron event get 42\n"
                "wpcron event get 42 --field=args\n",
};
