/* event delete, event unschedule, event cancel, event retry, event dedupe */
#include "admin/cli/commands.h"
#include "admin/cli/say.h"
#include "admin/cli/selection.h"

/* New. As in WP-CLI: a JSON list, a JSON string, or else the text itself as the one argument. Objects count too. */
static json_t *args_to_match(const char *typed)
{
    json_t *value = NULL;

    if (*typed && strchr("[{\"", *typed) && value_parse(text_of(typed), JSON_DECODE_ANY, &value, NULL) < 0)
        return NULL;
    if (json_is_array(value) || json_is_object(value))
        return value;
    return json_pack("[o]", value ? value : json_string_nocheck(typed));
}

static int delete_selected(struct cli *cli)
{
    const char *match = cli_flag(cli, "match-args");
    struct selection selection = {0};

    if (match && cli->operand_count != 1)
        return say_error(cli, "The --match-args parameter requires exactly one hook name.");
    if (match && (cli_switch(cli, "all") || cli_switch(cli, "due-now")))
        return say_error(cli, "The --match-args parameter cannot be combined with --all or --due-now.");
    json_t *args = match ? args_to_match(match) : NULL;
    int result = match && !args ? fail_memory() : selection_make(cli, args, &selection);
    int64_t count = result == 0 ? selection_apply(cli, &selection, "event.delete", NULL) : 0;

    selection_free(&selection);
    json_decref(args);
    if (result != 0 || count < 0)
        return result ? result : (int)count;
    return say_success(cli, "Deleted a total of %" PRId64 " cron event%s.", count, plural(count));
}

static const struct flag delete_flags[] = {
    {"match-args", "ARGS", NULL, "Only with these args: JSON, or else one string"},
    {0},
};

const struct command command_event_delete = {
    .name = "event delete",
    .operands = "[<hook>...]",
    .most = COMMAND_MANY,
    .traits = COMMAND_ON_HOOKS,
    .run = delete_selected,
    .flags = {selection_flags, delete_flags},
    .summary = "Delete events by hook, or all that are due",
    .details = "A hook stands for all of its events. They are deleted together or not at all.",
    .examples = "wpcron event delete sync_orders\n"
                "wpcron event delete send_receipt --match-args='[1042,\"en\"]'\n"
                "wpcron event delete --all --exclude=nightly_backup\n",
};

static int unschedule(struct cli *cli)
{
    const char *hook = cli->operands[0];
    int64_t count = wpcron_unschedule_hook(cli->cron, hook);

    if (count < 0) {
        say_error(cli, "Failed to unschedule events for hook '%s'.", hook);
        return say_cause(cli);
    }
    if (count == 0)
        return say_error(cli, "No events found for hook '%s'.", hook);
    return say_success(cli, "Unscheduled %" PRId64 " event%s for hook '%s'.", count, plural(count), hook);
}

const struct command command_event_unschedule = {
    .name = "event unschedule",
    .operands = "<hook>",
    .fewest = 1,
    .most = 1,
    .traits = COMMAND_ON_HOOKS,
    .run = unschedule,
    .summary = "Remove every event of a hook",
    .examples = "wpcron event unschedule sync_orders\n",
};

/* For commands that take ids as operands and conditions as flags: how many the operation changed, or an error. */
static int64_t change_chosen(struct cli *cli, const char *operation)
{
    if (cli->operand_count)
        member_put(&cli->request, "ids", cli_operand_list(cli));
    if (cli->request && json_object_size(cli->request) == (json_object_get(cli->request, "status") ? 1 : 0))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "give one or more ids, a condition such as --hook, or --all");
    return cli_count(cli, operation, cli->request);
}

static const struct flag condition_flags[] = {
    {"hook", "HOOK", "hook", "Those of this hook"},
    {"group", "GROUP", "group", "Those of this group"},
    {"args", "JSON", "args", "Those with exactly these args"},
    {"search", "TEXT", "search", "Those that contain this text"},
    {"since", "TIME", "since", "Those from this time on"},
    {"until", "TIME", "until", "Those up to this time"},
    {"all", NULL, "everything", "All, if no other condition is given"},
    {0},
};

static int cancel(struct cli *cli)
{
    int64_t count = change_chosen(cli, "event.delete");

    if (count == 0 && cli->operand_count)
        return say_error(cli, "No such event is pending or running.");
    return count < 0 ? (int)count : say_success(cli, "Canceled %" PRId64 " event%s.", count, plural(count));
}

const struct command command_event_cancel = {
    .name = "event cancel",
    .operands = "[<id>...]",
    .most = COMMAND_MANY,
    .run = cancel,
    .flags = {condition_flags},
    .summary = "Cancel events by id or by condition",
    .details = "Every condition given must hold. The history keeps what was canceled, and 'event retry "
               "--status=canceled' brings it back.",
    .examples = "wpcron event cancel 42 43\n"
                "wpcron event cancel --group=mail --until='1 day ago'\n",
};

static int retry(struct cli *cli)
{
    int64_t count = change_chosen(cli, "history.retry");

    if (count == 0 && cli->operand_count)
        return say_error(cli, "Nothing to retry: the history has no %s run of such an event, or it has run since.",
                         cli_flag(cli, "status") ? cli_flag(cli, "status") : "failed");
    if (count < 0)
        return (int)count;
    if (member_equals(cli->flags, "status", "canceled"))
        return say_success(cli, "Brought back %" PRId64 " canceled event%s.", count, plural(count));
    return say_success(cli, "Made %" PRId64 " event%s due again.", count, plural(count));
}

static const struct flag retry_flags[] = {
    {"status", "failed|canceled", "status", "Which runs to retry; default failed"},
    {0},
};

const struct command command_event_retry = {
    .name = "event retry",
    .operands = "[<id>...]",
    .most = COMMAND_MANY,
    .run = retry,
    .flags = {condition_flags, retry_flags},
    .summary = "Make failed events due again",
    .details = "They keep their ids, and run with the next pass. One that has run since it failed is left alone.",
    .examples = "wpcron event retry 42\n"
                "wpcron event retry --hook=send_receipt --since=yesterday\n",
};

static int dedupe(struct cli *cli)
{
    bool dry_run = cli_switch(cli, "dry-run");

    cli_ask(cli, "hook", cli_operand(cli, 0));
    if (dry_run)
        cli_ask(cli, "view", "duplicates");
    int64_t count = cli_count(cli, dry_run ? "event.count" : "event.dedupe", cli->request);

    if (count < 0)
        return (int)count;
    return say_success(cli, "%s %" PRId64 " duplicate event%s.", dry_run ? "Would remove" : "Removed", count,
                       plural(count));
}

static const struct flag dedupe_flags[] = {
    {"dry-run", NULL, NULL, "Only count them"},
    {0},
};

const struct command command_event_dedupe = {
    .name = "event dedupe",
    .operands = "[<hook>]",
    .most = 1,
    .traits = COMMAND_ON_HOOKS,
    .run = dedupe,
    .flags = {dedupe_flags},
    .summary = "Collapse recurring events that repeat each other",
    .details = "Of the series with the same hook, args, group and recurrence, the first stays.",
    .examples = "wpcron event dedupe\n"
                "wpcron event list --view=duplicates\n",
};
