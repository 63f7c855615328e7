/* pause, resume */
#include "admin/cli/commands.h"
#include "admin/cli/say.h"

struct wording {
    const char *operation;
    const char *done;
    const char *needless;
};

static int switch_one(struct cli *cli, const struct wording *wording, const char *kind, const char *name)
{
    json_t *request = json_object();

    member_put(&request, kind, name ? json_string_nocheck(name) : json_true());
    int64_t changed = cli_count(cli, wording->operation, request);

    json_decref(request);
    if (changed < 0)
        return (int)changed;
    if (!name && changed)
        return say_success(cli, "%s the whole schedule.", wording->done);
    if (!name)
        return say_success(cli, "The schedule as a whole %s.", wording->needless);
    if (changed)
        return say_success(cli, "%s the %s '%s'.", wording->done, kind, name);
    return say_success(cli, "The %s '%s' %s.", kind, name, wording->needless);
}

static int switch_all(struct cli *cli, const struct wording *wording)
{
    bool named = cli->operand_count || cli_flag(cli, "hook") || cli_flag(cli, "group");
    int result = 0;

    if (named == cli_switch(cli, "all"))
        return say_error(cli, "Please either specify hooks or --group, or use --all.");
    for (int i = 0; result == 0 && i < cli->operand_count; i++)
        result = switch_one(cli, wording, "hook", cli->operands[i]);
    if (result == 0 && cli_flag(cli, "hook"))
        result = switch_one(cli, wording, "hook", cli_flag(cli, "hook"));
    if (result == 0 && cli_flag(cli, "group"))
        result = switch_one(cli, wording, "group", cli_flag(cli, "group"));
    return named ? result : switch_one(cli, wording, "everything", NULL);
}

static int hold(struct cli *cli)
{
    return switch_all(cli, &(struct wording){"pause", "Paused", "was paused already"});
}

static int release(struct cli *cli)
{
    json_t *hooks = NULL;
    int result = switch_all(cli, &(struct wording){"resume", "Resumed", "was not paused"});

    if (result != 0 || cli_hooks(cli, &hooks) < 0)
        return result;
    int64_t left = member_integer(json_object_get(cli->status, "counts"), "paused");

    if (left)
        say_remark(cli, "Other pauses still hold back %" PRId64 " event%s; see '%s status'.", left, plural(left),
                   cli->name);
    return 0;
}

static const struct flag flags[] = {
    {"hook", "HOOK", NULL, "This hook, as if it were an operand"},
    {"group", "GROUP", NULL, "This group"},
    {"all", NULL, NULL, "The schedule as a whole"},
    {0},
};

const struct command command_pause = {
    .name = "pause",
    .operands = "[<hook>...]",
    .most = COMMAND_MANY,
    .traits = COMMAND_CREATES | COMMAND_ON_HOOKS,
    .run = hold,
    .flags = {flags},
    .summary = "Hold back hooks, a group or everything",
    .details = "Their events wait, in every process, until the same is resumed. Runs in progress go on.",
    .examples = "wpcron pause sync_orders\n"
                "wpcron pause --group=mail\n"
                "wpcron pause --all\n",
};

const struct command command_resume = {
    .name = "resume",
    .operands = "[<hook>...]",
    .most = COMMAND_MANY,
    .traits = COMMAND_ON_HOOKS,
    .run = release,
    .flags = {flags},
    .summary = "Undo a pause",
    .examples = "wpcron resume sync_orders\n"
                "wpcron resume --all\n",
};
