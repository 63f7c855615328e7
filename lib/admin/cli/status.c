/* status, health, test, check */
#include "admin/cli/commands.h"
#include "admin/cli/listing.h"
#include "admin/cli/say.h"
#include "admin/duration.h"
#include "admin/prometheus.h"
#include "admin/ranking.h"

#include <stdlib.h>
#include <wpcron/queue.h>

static bool wants(const struct cli *cli, const char *format)
{
    return member_equals(cli->flags, "format", format);
}

static void tell_paused(struct cli *cli, const json_t *names, const char *kind)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        say_labelled(cli, COLOUR_YELLOW, "Paused:   ", "the %s '%s'", kind,
                     json_string_value(json_array_get(names, i)));
}

static void tell_summary(struct cli *cli, const json_t *status)
{
    const json_t *counts = json_object_get(status, "counts");
    const json_t *paused = json_object_get(status, "paused");
    int64_t last_pass = member_integer(status, "last_pass");
    char date[DATE_SIZE];
    char words[DURATION_SIZE];

    say_labelled(cli, COLOUR_BOLD, "Events:   ",
                 "%" PRId64 " pending (%" PRId64 " due, %" PRId64 " paused, %" PRId64 " without a callback), %" PRId64
                 " in progress",
                 member_integer(counts, "pending"), member_integer(counts, "due"), member_integer(counts, "paused"),
                 member_integer(counts, "unhandled"), member_integer(counts, "in-progress"));
    say_labelled(cli, COLOUR_BOLD,
                 "History:  ", "%" PRId64 " complete, %" PRId64 " failed, %" PRId64 " retried, %" PRId64 " canceled",
                 member_integer(counts, "complete"), member_integer(counts, "failed"),
                 member_integer(counts, "retried"), member_integer(counts, "canceled"));
    if (last_pass)
        say_labelled(cli, COLOUR_BOLD, "Last pass:", "%s GMT (%s%s)", say_date(last_pass, false, date),
                     duration_words(cli->now - last_pass, words), cli->now > last_pass ? " ago" : "");
    else
        say_labelled(cli, COLOUR_BOLD, "Last pass:", "never");
    if (member_is_true(paused, "all"))
        say_labelled(cli, COLOUR_YELLOW, "Paused:   ", "the whole schedule");
    tell_paused(cli, json_object_get(paused, "hooks"), "hook");
    tell_paused(cli, json_object_get(paused, "groups"), "group");
}

static json_t *next_run_gmt(struct cli *, const json_t *hook)
{
    char date[DATE_SIZE];

    return json_string(member_integer(hook, "next") ? say_date(member_integer(hook, "next"), false, date) : "");
}

static const struct column hook_columns[] = {
    {"hook", NULL},     {"pending", NULL},
    {"due", NULL},      {"in-progress", NULL},
    {"failures", NULL}, {"next_run_gmt", next_run_gmt},
    {"callback", NULL}, {0},
};

static int list_hooks(struct cli *cli, json_t *hooks)
{
    struct listing listing = {.cli = cli};
    struct ranked *ranking = ranking_by(hooks, "next");
    int result =
        ranking ? listing_open(&listing, "hook,pending,due,in-progress,failures,next_run_gmt,callback") : fail_memory();

    putchar('\n');
    for (const struct ranked *hook = ranking; result >= 0 && hook->name; hook++) {
        result = json_object_set_new(hook->facts, "hook", json_string(hook->name)) == 0
                     ? listing_add(hook->facts, &listing)
                     : fail_memory();
    }
    free(ranking);
    return listing_close(&listing, result);
}

static int status(struct cli *cli)
{
    json_t *hooks = NULL;
    int result = cli_hooks(cli, &hooks);

    if (result < 0)
        return result;
    if (wants(cli, "json"))
        return listing_print_json(cli->status);
    tell_summary(cli, cli->status);
    return json_object_size(hooks) ? list_hooks(cli, hooks) : 0;
}

static const struct flag status_flags[] = {
    {"format", "table|json", NULL, "Default: table"},
    {0},
};

const struct command command_status = {
    .name = "status",
    .run = status,
    .flags = {status_flags},
    .columns = hook_columns,
    .summary = "Count events and runs, in all and by hook",
    .examples = "wpcron status\n"
                "wpcron status --format=json\n",
};

/* A monitor shows the first line alone. */
static void tell_health(struct cli *cli, const json_t *findings, int level)
{
    static const char *const labels[] = {"OK:", "WARNING:", "CRITICAL:"};
    static const char *const colours[] = {COLOUR_GREEN, COLOUR_YELLOW, COLOUR_RED};
    int64_t count = (int64_t)json_array_size(findings);

    if (count == 0)
        say_labelled(cli, colours[level], labels[level], "Scheduled work is healthy.");
    else
        say_labelled(cli, colours[level], labels[level], "%" PRId64 " finding%s.", count, plural(count));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        bool critical = member_equals(finding, "severity", "critical");

        putchar('\n');
        say_labelled(cli, colours[1 + critical], critical ? "critical" : "warning ", "%s",
                     member_string(finding, "message"));
        say_result(cli, "         %s", member_string(finding, "remedy"));
    }
}

static int print_metrics(struct cli *cli)
{
    struct buffer metrics = {0};
    int level = prometheus_render(cli->cron, &metrics);

    if (level >= 0)
        fwrite(metrics.bytes, 1, metrics.size, stdout);
    buffer_free(&metrics);
    return level;
}

static int health(struct cli *cli)
{
    json_t *report = NULL;

    if (wants(cli, "prometheus"))
        return print_metrics(cli);
    int result = cli_row(cli, "health", cli->request, &report);
    int level = member_equals(report, "status", "critical") ? 2 : member_equals(report, "status", "warning");

    if (result >= 0 && wants(cli, "json"))
        result = listing_print_json(report);
    else if (result >= 0)
        tell_health(cli, json_object_get(report, "findings"), level);
    json_decref(report);
    return result < 0 ? result : level;
}

static const struct flag lateness_flags[] = {
    {"system-cron", NULL, NULL, "Passes come from a crontab: late is 15 minutes overdue, and missed an hour"},
    {0},
};

static const struct flag health_flags[] = {
    {"format", "text|json|prometheus", NULL, "Default: text"},
    {0},
};

const struct command command_health = {
    .name = "health",
    .traits = COMMAND_MONITORS,
    .run = health,
    .flags = {health_flags, lateness_flags},
    .summary = "Report what is wrong with scheduled work, and the remedies",
    .details =
        "Exits with 0 if all is well, 1 for warnings, and 2 if something is critical or the store cannot be read.",
    .examples = "wpcron health\n"
                "wpcron health --format=prometheus >/var/lib/node_exporter/cron.prom\n",
};

/* The first finding that shows that passes are not being made, or NULL. */
static const json_t *find_stall(const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        if (member_equals(finding, "kind", "spawn_unanswered") || member_equals(finding, "kind", "no_recent_pass"))
            return finding;
    }
    return NULL;
}

/* The wpcron program cannot spawn for a host, and so goes by what the host's runners have left in the store. */
static int try_spawning(struct cli *cli)
{
    json_t *hooks = NULL;
    int result = cli_hooks(cli, &hooks);

    if (result < 0 || cli->program)
        return result;
    if (member_equals(cli->status, "spawn", "disabled"))
        return say_error(cli, "The spawn mode is WPCRON_SPAWN_DISABLED. WP-Cron spawning is disabled.");
    if (member_equals(cli->status, "spawn", "inline"))
        say_warning(cli, "The spawn mode is WPCRON_SPAWN_INLINE. WP-Cron spawning is not asynchronous.");
    return (int)min_i64(wpcron_spawn(cli->cron), 0);
}

static int test(struct cli *cli)
{
    json_t *report = NULL;
    int result = try_spawning(cli);

    if (result == 0)
        result = cli_row(cli, "health", cli->request, &report);
    const json_t *stall = find_stall(report);

    if (result < 0 || stall)
        result = say_error(cli, "WP-Cron spawn failed with error: %s",
                           stall ? member_string(stall, "message") : wpcron_error_message());
    if (stall)
        say_hint(cli, "%s", member_string(stall, "remedy"));
    json_decref(report);
    return result ? result : say_success(cli, "WP-Cron spawning is working as expected.");
}

const struct command command_test = {
    .name = "test",
    .run = test,
    .flags = {lateness_flags},
    .summary = "Test that due events get run",
    .details = "A host's own binary spawns a pass. Either way, it fails if events are overdue and no runner has made a "
               "pass lately.",
    .examples = "wpcron test\n",
};

static int repair(struct cli *cli)
{
    json_t *report = NULL;
    int result = wpcron_salvage(cli->cron, &report);
    const json_t *dropped = json_object_get(report, "dropped");
    int64_t events = member_integer(report, "events");

    for (size_t i = 0; i < json_array_size(dropped); i++)
        say_warning(cli, "Dropped: %s", json_string_value(json_array_get(dropped, i)));
    if (member_string(report, "original"))
        say_result(cli, "The damaged original is kept in the store as '%s'.", member_string(report, "original"));
    if (result >= 0)
        say_success(cli, "The store %s, and holds %" PRId64 " event%s.", result ? "is repaired" : "needed no repair",
                    events, plural(events));
    json_decref(report);
    return (int)min_i64(result, 0);
}

static int check(struct cli *cli)
{
    if (cli_switch(cli, "repair"))
        return repair(cli);
    int64_t events = wpcron_verify(cli->cron);

    if (events >= 0)
        return say_success(cli, "The store is sound, and holds %" PRId64 " event%s.", events, plural(events));
    say_last_error(cli);
    if (events == WPCRON_CORRUPT)
        say_hint(cli, "'%s check --repair' salvages what it can, and keeps the damaged original.", cli->name);
    return 1;
}

static const struct flag check_flags[] = {
    {"repair", NULL, NULL, "Salvage what can be read, keep the damaged original, and say what was dropped"},
    {0},
};

const struct command command_check = {
    .name = "check",
    .run = check,
    .flags = {check_flags},
    .summary = "Verify the store, or repair it",
    .examples = "wpcron check\n"
                "wpcron check --repair\n",
};
