/* event schedule, event edit */
#include "admin/cli/commands.h"
#include "admin/cli/say.h"
#include "admin/cli/suggest.h"

/* Turns the time as typed into the request's. 0, the exit status 1, or an error code. */
static int ask_time(struct cli *cli, const char *typed)
{
    json_t *request = json_object();
    json_t *row = NULL;

    if (typed && *typed && strcmp(typed, "0") != 0)
        member_put(&request, "time", json_string_nocheck(typed));
    if (cli_flag(cli, "timezone"))
        member_put(&request, "zone", json_string_nocheck(cli_flag(cli, "timezone")));
    int result = cli_row(cli, "time.parse", request, &row);

    if (result >= 0)
        member_put(&cli->request, "time", json_incref(json_object_get(row, "time")));
    json_decref(request);
    json_decref(row);
    if (result != WPCRON_INVALID_TIMESTAMP)
        return result;
    const char *cause = strstr(wpcron_error_message(), "valid datetime: ");

    if (cause)
        wpcron_fail(result, "%s", strchr(cause, ':') + 2);
    say_error(cli, "'%s' is not a valid datetime.", typed);
    return say_cause(cli);
}

/* As ask_time(), for the schedule's name. */
static int ask_recurrence(struct cli *cli, const char *name)
{
    struct buffer known = {0};
    json_t *schedules = NULL;
    int result = wpcron_get_schedules(cli->cron, &schedules);

    cli_ask(cli, "schedule", name);
    if (result >= 0 && !json_object_get(schedules, name) && !cli_flag(cli, "interval")) {
        for (void *each = json_object_iter(schedules); each; each = json_object_iter_next(schedules, each)) {
            buffer_add(&known, ", ", known.size ? 2 : 0);
            buffer_add(&known, json_object_iter_key(each), strlen(json_object_iter_key(each)));
        }
        result = say_error(cli, "'%s' is not a valid schedule name for recurrence.", name);
        if (known.size)
            say_hint(cli, "The schedules are: %.*s.", (int)known.size, known.bytes);
    }
    buffer_free(&known);
    json_decref(schedules);
    return result;
}

/* New: the flags --0 to --N as a list; or, if there are any others, all of them as they are. */
static json_t *args_from_flags(json_t *flags)
{
    json_t *list = json_array();

    for (size_t i = 0; list && i < json_object_size(flags); i++) {
        char key[24];

        snprintf(key, sizeof key, "%zu", i);
        json_t *value = json_object_get(flags, key);

        if (!value || json_array_append(list, value) != 0) {
            json_decref(list);
            return value ? NULL : json_incref(flags);
        }
    }
    return list;
}

static int ask_args(struct cli *cli)
{
    const char *named = NULL;

    for (void *each = json_object_iter(cli->others); each; each = json_object_iter_next(cli->others, each)) {
        const char *key = json_object_iter_key(each);

        if (cli_flag(cli, "args"))
            return say_error(cli, "Give the arguments either with --args or as flags such as --%s, not both.", key);
        if (key[strspn(key, "0123456789")])
            named = key;
    }
    if (named) {
        say_warning(cli, "Numeric keys should be used for the hook arguments.");
        suggest_flag(cli, named);
    }
    if (json_object_size(cli->others))
        member_put(&cli->request, "args", args_from_flags(cli->others));
    return 0;
}

/* The zone always says how to read a typed time, but is stored only with an expression. */
static void ask_zone(struct cli *cli)
{
    if (cli_flag(cli, "cron"))
        cli_ask(cli, "timezone", cli_flag(cli, "timezone"));
}

static int schedule(struct cli *cli)
{
    const char *recurrence = cli_operand(cli, 2);
    char date[DATE_SIZE];
    json_t *event = NULL;
    int result = ask_time(cli, cli_operand(cli, 1));

    if (result == 0 && recurrence && *recurrence)
        result = ask_recurrence(cli, recurrence);
    if (result == 0)
        result = ask_args(cli);
    if (result != 0)
        return result;
    cli_ask(cli, "hook", cli->operands[0]);
    cli_ask(cli, "wordpress", "true");
    ask_zone(cli);
    result = cli_row(cli, "event.add", cli->request, &event);
    if (result == WPCRON_OUTCOME_UNKNOWN)
        return result;
    if (result < 0) {
        say_error(cli, "Event not scheduled.");
        return say_cause(cli);
    }
    if (cli_switch(cli, "porcelain"))
        say_result(cli, "%" PRId64, member_integer(event, "id"));
    else
        say_success(cli, "Scheduled event with hook '%s' for %s GMT.", member_string(event, "hook"),
                    say_date(member_integer(event, "time"), false, date));
    json_decref(event);
    return 0;
}

static const struct flag value_flags[] = {
    {"args", "JSON", "args", "The arguments, as a JSON array or object"},
    {"interval", "DURATION", "interval", "Recur this often, without a named schedule"},
    {"cron", "EXPRESSION", "cron", "Recur by a cron expression"},
    {"timezone", "ZONE", NULL, "The IANA zone of the expression and of the time as typed; default UTC"},
    {"group", "GROUP", "group", "A label by which to run, pause or cancel events together"},
    {"priority", "N", "priority", "From 1, which runs first, to 255; default 10"},
    {0},
};

static const struct flag schedule_flags[] = {
    {"unique", NULL, "unique", "Refuse it if the same hook, args and group are pending or running"},
    {"porcelain", NULL, NULL, "Print only the event's id"},
    {0},
};

const struct command command_event_schedule = {
    .name = "event schedule",
    .operands = "<hook> [<next-run>] [<recurrence>]",
    .fewest = 1,
    .most = 3,
    .traits = COMMAND_CREATES | COMMAND_ANY_FLAGS | COMMAND_ON_HOOKS,
    .run = schedule,
    .flags = {value_flags, schedule_flags},
    .summary = "Schedule an event",
    .details = "<next-run> is a time such as now, '+2 days', 'tomorrow 08:00', 'next monday', "
               "2030-03-04T08:00+01:00 or @1900000000; by default now. <recurrence> is a name from 'schedule list'. "
               "Flags --0=VALUE, --1=VALUE and so on give arguments that are strings.",
    .examples = "wpcron event schedule sync_orders '+5 minutes' hourly\n"
                "wpcron event schedule send_receipt --args='[1042,\"en\"]' --group=mail --unique\n"
                "wpcron event schedule report --cron='30 8 * * mon-fri' --timezone=Europe/Paris\n",
};

static int edit(struct cli *cli)
{
    const char *recurrence = cli_flag(cli, "recurrence");
    char date[DATE_SIZE];
    json_t *event = NULL;
    int result = 0;

    if (cli_switch(cli, "once") && (recurrence || cli_flag(cli, "interval") || cli_flag(cli, "cron")))
        return say_error(cli, "--once cannot be combined with --recurrence, --interval or --cron.");
    if (cli_flag(cli, "timezone") && !cli_flag(cli, "cron") && !cli_flag(cli, "next-run"))
        return say_error(cli, "--timezone goes with --cron or --next-run.");
    if (cli_flag(cli, "next-run"))
        result = ask_time(cli, cli_flag(cli, "next-run"));
    if (result == 0 && recurrence)
        result = ask_recurrence(cli, recurrence);
    if (result != 0)
        return result;
    if (cli_switch(cli, "once"))
        cli_ask(cli, "schedule", "");
    cli_ask(cli, "id", cli->operands[0]);
    ask_zone(cli);
    result = cli_row(cli, "event.edit", cli->request, &event);
    if (result >= 0)
        say_success(cli, "Updated event %" PRId64 " with hook '%s', due at %s GMT.", member_integer(event, "id"),
                    member_string(event, "hook"), say_date(member_integer(event, "time"), false, date));
    json_decref(event);
    return result;
}

static const struct flag edit_flags[] = {
    {"hook", "HOOK", "hook", "Another hook"},
    {"next-run", "TIME", NULL, "When it is next due"},
    {"recurrence", "NAME", NULL, "Recur on this schedule"},
    {"once", NULL, NULL, "Recur no longer"},
    {0},
};

const struct command command_event_edit = {
    .name = "event edit",
    .operands = "<id>",
    .fewest = 1,
    .most = 1,
    .run = edit,
    .flags = {edit_flags, value_flags},
    .summary = "Change a pending event",
    .details = "Only what is given changes, all at once or not at all. The event keeps its id.",
    .examples = "wpcron event edit 42 --next-run='tomorrow 03:00' --recurrence=daily\n"
                "wpcron event edit 42 --args='[\"full\"]' --priority=1\n",
};
