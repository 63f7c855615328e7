#include "admin/cli/selection.h"

#include "admin/cli/say.h"
#include "admin/cli/suggest.h"

#include <stdlib.h>

const struct flag selection_flags[] = {
    {"due-now", NULL, NULL, "The events that are due"},
    {"all", NULL, NULL, "Every event"},
    {"id", "IDS", "ids", "The events with these ids"},
    {"group", "GROUP", "group", "The events of this group"},
    {"exclude", "HOOKS", NULL, "Leave out these hooks, given with commas between"},
    {0},
};

struct gathering {
    struct selection *selection;
    const char *excluded;
};

static bool is_listed(const char *list, const char *hook)
{
    while (list && *list) {
        list += strspn(list, ", ");
        struct text item = {list, strcspn(list, ",")};

        list += item.size;
        while (item.size && item.bytes[item.size - 1] == ' ')
            item.size--;
        if (text_equal(item, text_of(hook)))
            return true;
    }
    return false;
}

static int gather(json_t *row, void *data)
{
    struct gathering *gathering = data;
    struct selection *selection = gathering->selection;
    const char *hook = member_string(row, "hook");

    if (is_listed(gathering->excluded, hook))
        return 0;
    if (!json_object_get(selection->hooks, hook) && json_object_set_new(selection->hooks, hook, json_null()) != 0)
        return fail_memory();
    struct selected event = {
        .id = member_integer(row, "id"),
        .time = member_integer(row, "time"),
        .priority = (int)member_integer(row, "priority"),
        .paused = member_is_true(row, "paused"),
        .hook = json_object_iter_key(json_object_iter_at(selection->hooks, hook)),
    };

    buffer_add(&selection->room, &event, sizeof event);
    return buffer_check(&selection->room);
}

static int compare(const void *left, const void *right)
{
    const struct selected *one = left;
    const struct selected *other = right;

    if (one->priority != other->priority)
        return one->priority - other->priority;
    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return (one->id > other->id) - (one->id < other->id);
}

static int check_flags(struct cli *cli)
{
    bool named = cli->operand_count || cli_flag(cli, "id") || cli_flag(cli, "group");

    if (!named && !cli_switch(cli, "due-now") && !cli_switch(cli, "all"))
        return say_error(cli, "Please specify one or more cron events, or use --due-now/--all.");
    if ((cli->operand_count || cli_flag(cli, "id")) && cli_switch(cli, "all"))
        return say_error(cli, "Please either specify cron events, or use --all.");
    if (cli_switch(cli, "due-now") && cli_switch(cli, "all"))
        return say_error(cli, "Please use either --due-now or --all.");
    if (cli_switch(cli, "due-now"))
        return 0;
    json_t *everything = json_object();
    int64_t count = cli_count(cli, "event.count", everything);

    json_decref(everything);
    return count == 0 ? say_error(cli, "You currently have no scheduled cron events.") : (int)min_i64(count, 0);
}

static int refuse_hook(struct cli *cli, const char *hook)
{
    struct suggestion suggestion = {.typed = hook};
    json_t *hooks = NULL;

    say_error(cli, "Invalid cron event '%s'", hook);
    cli_hooks(cli, &hooks);
    if (json_object_get(hooks, hook))
        return 1;
    if (!hook[strspn(hook, "0123456789")] && *hook)
        say_hint(cli, "To choose an event by its id, use --id=%s.", hook);
    for (void *each = json_object_iter(hooks); each; each = json_object_iter_next(hooks, each))
        suggest_consider(&suggestion, text_of(json_object_iter_key(each)));
    return suggest_say(cli, &suggestion, "");
}

/* Whatever is named must exist, although its args need not match. */
static int gather_named(struct cli *cli, const char *hook, json_t *args, struct gathering *gathering)
{
    cli_ask(cli, "hook", hook);
    json_object_del(cli->request, "args");
    int64_t count = hook || cli_flag(cli, "id") ? cli_count(cli, "event.count", cli->request) : 1;

    if (count == 0)
        return hook ? refuse_hook(cli, hook) : say_error(cli, "Invalid cron event id '%s'", cli_flag(cli, "id"));
    if (args)
        member_put(&cli->request, "args", json_incref(args));
    if (count > 0)
        count = cli_each(cli, "event.list", cli->request, gather, gathering);
    return (int)min_i64(count, 0);
}

int selection_make(struct cli *cli, json_t *args, struct selection *selection)
{
    struct gathering gathering = {selection, cli_flag(cli, "exclude")};
    int result = check_flags(cli);

    selection->hooks = json_object();
    if (!selection->hooks)
        return fail_memory();
    if (cli_switch(cli, "due-now"))
        cli_ask(cli, "view", "due");
    for (int i = 0; result == 0 && (i == 0 || i < cli->operand_count); i++) {
        const char *hook = cli_operand(cli, i);

        if (!hook || !json_object_get(selection->hooks, hook))
            result = gather_named(cli, hook, args, &gathering);
    }
    selection->events = (struct selected *)selection->room.bytes;
    selection->count = selection->room.size / sizeof *selection->events;
    if (selection->count)
        qsort(selection->events, selection->count, sizeof *selection->events, compare);
    return result;
}

int64_t selection_apply(struct cli *cli, const struct selection *selection, const char *operation,
                        bool (*wanted)(struct cli *cli, const struct selected *event))
{
    json_t *request = json_pack("{s[]}", "ids");
    json_t *ids = json_object_get(request, "ids");
    int64_t result = request ? 0 : fail_memory();

    for (size_t i = 0; result == 0 && i < selection->count; i++) {
        const struct selected *event = &selection->events[i];

        if ((!wanted || wanted(cli, event)) && json_array_append_new(ids, json_integer(event->id)) != 0)
            result = fail_memory();
    }
    if (result == 0 && json_array_size(ids))
        result = cli_count(cli, operation, request);
    json_decref(request);
    return result;
}

void selection_free(struct selection *selection)
{
    buffer_free(&selection->room);
    json_decref(selection->hooks);
}
