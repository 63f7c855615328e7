/* event run */
#include "admin/cli/commands.h"
#include "admin/cli/executables.h"
#include "admin/cli/outcomes.h"
#include "admin/cli/say.h"
#include "admin/cli/selection.h"
#include "admin/cli/signals.h"
#include "base/clock.h"

#include <stdlib.h>
#include <wpcron/queue.h>

struct tally {
    struct outcomes outcomes;
    int64_t ran;
    int64_t left;
};

static bool has_callback(struct cli *cli, const struct selected *event)
{
    return wpcron_has_action(cli->cron, event->hook, NULL) > 0;
}

static bool waits_for_host(struct cli *cli, const struct selected *event)
{
    return !event->paused && event->time > cli->now && !has_callback(cli, event);
}

static int show_args(json_t *event, void *cli)
{
    const json_t *args = json_object_get(event, "args");
    char *text = json_array_size(args) || json_object_size(args) ? json_dumps(args, JSON_COMPACT) : NULL;

    if (text)
        say_debug(cli, "Arguments: %s", text);
    free(text);
    return 0;
}

/* How many ran: 0 if another runner was quicker. */
static int64_t run_here(struct cli *cli, const struct selected *event, struct tally *tally)
{
    const wpcron_limits limits = {.id = event->id, .count = 1, .trigger = "cli"};
    json_t *request = json_pack("{sI}", "id", (json_int_t)event->id);
    int64_t told = tally->outcomes.told;

    say_debug(cli, "Beginning execution of cron event '%s'.", event->hook);
    if (cli_switch(cli, "debug"))
        cli_each(cli, "event.list", request, show_args, cli);
    int64_t ran = event->time > cli->now ? cli_count(cli, "event.run", request) : 0;
    int64_t began_ns = clock_monotonic_ns();

    json_decref(request);
    if (ran >= 0)
        ran = wpcron_run_due(cli->cron, &limits);
    int64_t duration_us = (clock_monotonic_ns() - began_ns) / NS_PER_US;
    int result = ran > 0 ? outcomes_tell(&tally->outcomes) : 0;

    if (ran > 0 && result == 0 && tally->outcomes.told == told) /* the handle keeps no history */
        outcomes_tell_executed(cli, event->hook, duration_us);
    return result < 0 ? result : ran;
}

static int take(struct cli *cli, const struct selected *event, struct tally *tally)
{
    if (event->paused) {
        say_warning(cli, "Skipped the cron event '%s': it is paused.", event->hook);
        return 0;
    }
    if (!has_callback(cli, event)) {
        say_remark(cli, "The cron event '%s' is now due for the host to run: %s has no callback for it.", event->hook,
                   cli->name);
        tally->left++;
        return 0;
    }
    int64_t ran = run_here(cli, event, tally);

    if (ran == 0)
        say_warning(cli, "Skipped the cron event '%s': another runner has it, or it must wait its turn.", event->hook);
    tally->ran += max_i64(ran, 0);
    return (int)min_i64(ran, 0);
}

static int run_selected(struct cli *cli, const struct selection *selection)
{
    struct tally tally = {0};
    int64_t result = selection_apply(cli, selection, "event.run", waits_for_host);

    if (result >= 0)
        result = outcomes_begin(&tally.outcomes, cli, false);
    for (size_t i = 0; result >= 0 && i < selection->count && !signals_pending(); i++) {
        say_progress(cli, "Running", (int64_t)i, (int64_t)selection->count);
        result = take(cli, &selection->events[i], &tally);
    }
    if (result < 0)
        return (int)result;
    if (tally.outcomes.failed)
        return say_error(cli, "Executed a total of %" PRId64 " cron event%s, of which %" PRId64 " failed.", tally.ran,
                         plural(tally.ran), tally.outcomes.failed);
    if (tally.left)
        return say_success(cli, "Executed a total of %" PRId64 " cron event%s. Left %" PRId64 " due for the host.",
                           tally.ran, plural(tally.ran), tally.left);
    return say_success(cli, "Executed a total of %" PRId64 " cron event%s.", tally.ran, plural(tally.ran));
}

static int run(struct cli *cli)
{
    struct selection selection = {0};
    struct executables executables = {.rules.impatient = true};

    if (cli_switch(cli, "network"))
        return say_error(cli, "This is not a multisite installation.");
    int result = selection_make(cli, NULL, &selection);

    if (result == 0)
        result = executables_add(cli, &executables);
    if (result == 0)
        result = run_selected(cli, &selection);
    executables_remove(cli, &executables);
    selection_free(&selection);
    return result;
}

static const struct flag run_flags[] = {
    {"network", NULL, NULL, NULL},
    {0},
};

const struct command command_event_run = {
    .name = "event run",
    .operands = "[<hook>...]",
    .most = COMMAND_MANY,
    .traits = COMMAND_ON_HOOKS,
    .run = run,
    .flags = {selection_flags, executables_flags, run_flags},
    .summary = "Run events now, whether or not they are due",
    .details = "A hook stands for all of its events. A recurring event keeps its own times as well. An event for which "
               "this program has no callback is never used up: it is made due, for a host that has one.",
    .examples = "wpcron event run sync_orders\n"
                "wpcron event run --id=42\n"
                "wpcron event run --due-now --hooks-dir=/etc/myapp/hooks\n",
};
