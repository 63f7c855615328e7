/* run: one pass, or a service */
#include "admin/cli/commands.h"
#include "admin/cli/executables.h"
#include "admin/cli/outcomes.h"
#include "admin/cli/say.h"
#include "admin/ranking.h"
#include "base/clock.h"

#include <stdlib.h>
#include <wpcron/queue.h>

enum {
    SLICE_MS = 250, /* a pass pauses so often to tell of its progress and to look for a signal */
    LOOK_MS = 1000, /* a service tells of its runs so often */
    STOP_MS = 100   /* and, while it stops, looks for a second signal */
};

/* A flag's items. `items` ends in NULL, and is NULL if the flag was not given. */
struct names {
    char *text;
    const char **items;
};

static int names_read(struct names *names, const char *list)
{
    size_t count = 0;

    if (!list)
        return 0;
    names->text = strdup(list);
    names->items = calloc(strlen(list) + 2, sizeof *names->items);
    if (!names->text || !names->items)
        return fail_memory();
    for (char *item = names->text; item;) {
        names->items[count++] = item + strspn(item, " ");
        item = strchr(item, ',');
        if (item)
            *item++ = '\0';
    }
    return 0;
}

static bool names_allow(const char *const *items, const char *name)
{
    for (const char *const *item = items; item && *item; item++)
        if (strcmp(*item, name) == 0)
            return true;
    return !items;
}

/* Names the due hooks for which there is no callback here, and returns how many events are due for the others. */
static int64_t survey(struct cli *cli, const char *const *wanted)
{
    json_t *hooks = NULL;
    int64_t runnable = cli_hooks(cli, &hooks);
    struct ranked *ranking = runnable < 0 ? NULL : ranking_by(hooks, "next");

    if (!ranking)
        return runnable < 0 ? runnable : fail_memory();
    for (const struct ranked *hook = ranking; hook->name; hook++) {
        int64_t due = names_allow(wanted, hook->name) ? member_integer(hook->facts, "due") : 0;

        if (wpcron_has_action(cli->cron, hook->name, NULL) > 0)
            runnable += due;
        else if (due)
            say_warning(cli, "Left %" PRId64 " due event%s of the hook '%s': %s has no callback for it.", due,
                        plural(due), hook->name, cli->name);
    }
    free(ranking);
    return runnable;
}

/* How many ran. Each slice is a pass to the core; they end once as many have run as were due, so that new work cannot
 * keep this one going. */
static int64_t run_slices(struct cli *cli, wpcron_limits limits, int64_t due, struct outcomes *outcomes)
{
    int64_t most = limits.count;
    int64_t allowed_ms = limits.time_ms;
    int64_t ran = 0;
    int64_t elapsed_ms = 0;
    int64_t began_ns = clock_monotonic_ns();
    bool cut_short = false;

    do {
        int64_t slice_began_ns = clock_monotonic_ns();

        limits.count = most - ran;
        limits.time_ms = min_i64(allowed_ms - elapsed_ms, SLICE_MS);
        int64_t count = wpcron_run_due(cli->cron, &limits);

        cut_short = count > 0 && clock_monotonic_ns() - slice_began_ns >= limits.time_ms * NS_PER_MS;
        int result = count < 0 ? (int)count : outcomes_tell(outcomes);

        if (result < 0)
            return result;
        ran += count;
        elapsed_ms = (clock_monotonic_ns() - began_ns) / NS_PER_MS;
        say_progress(cli, "Running", ran, min_i64(due, most));
    } while (cut_short && ran < min_i64(due, most) && elapsed_ms < allowed_ms && !signals_pending());
    return ran;
}

static int pass_within(struct cli *cli, wpcron_limits limits)
{
    struct outcomes outcomes;
    int64_t seconds = cli_seconds(cli, "max-time", LAST_TIMESTAMP);

    limits.count = seconds < 0 ? seconds : cli_number(cli, "limit", INT32_MAX, 1, INT32_MAX);
    limits.time_ms = seconds * 1000;
    int64_t due = limits.count < 0 ? limits.count : survey(cli, limits.hooks);
    int64_t ran = due < 0 ? due : outcomes_begin(&outcomes, cli, !cli_switch(cli, "debug"));

    if (ran >= 0)
        ran = run_slices(cli, limits, due, &outcomes);
    if (ran < 0)
        return (int)ran;
    if (outcomes.failed)
        return say_success(cli, "Executed a total of %" PRId64 " cron event%s, of which %" PRId64 " failed.", ran,
                           plural(ran), outcomes.failed);
    return say_success(cli, "Executed a total of %" PRId64 " cron event%s.", ran, plural(ran));
}

static int pass(struct cli *cli)
{
    static const char *const flags[] = {"hooks", "group", "exclude-groups"};
    struct names lists[COUNT_OF(flags)] = {{0}};
    int result = 0;

    for (size_t i = 0; i < COUNT_OF(flags) && result == 0; i++)
        result = names_read(&lists[i], cli_flag(cli, flags[i]));
    const wpcron_limits limits = {
        .hooks = lists[0].items, .groups = lists[1].items, .exclude_groups = lists[2].items, .trigger = "cli"};

    if (result == 0)
        result = pass_within(cli, limits);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        free(lists[i].text);
        free((void *)lists[i].items);
    }
    return result;
}

/* Lets the runs in progress finish, unless a second signal comes. */
static void stop(struct cli *cli, struct child_rules *rules)
{
    rules->impatient = true;
    if (wpcron_stop(cli->cron, STOP_MS) != WPCRON_BUSY)
        return;
    say_remark(cli, "Waiting for the runs in progress. Another signal interrupts them.");
    fflush(stdout);
    while (wpcron_stop(cli->cron, STOP_MS) == WPCRON_BUSY)
        child_heed_signal(rules);
}

/* A store that is out of reach for a while does not end a service: the handle logs it, and the workers wait. */
static int watch(struct cli *cli, struct executables *executables)
{
    struct outcomes outcomes;
    sigset_t before;
    int64_t workers = cli_number(cli, "workers", 1, 1, 1024);
    int64_t result = workers < 0 ? workers : survey(cli, NULL);

    if (result >= 0)
        result = outcomes_begin(&outcomes, cli, cli_switch(cli, "quiet"));
    if (result < 0)
        return (int)result;
    signals_hold(&before);
    result = wpcron_start(cli->cron, (int)workers);
    if (result >= 0) {
        say_remark(cli, "Watching for due events with %" PRId64 " worker%s.", workers, plural(workers));
        fflush(stdout);
        while (!signals_wait(LOOK_MS))
            outcomes_tell(&outcomes);
        stop(cli, &executables->rules);
        outcomes_tell(&outcomes);
        signals_wait(0);
        say_success(cli, "Stopped.");
    }
    signals_release(&before);
    return (int)min_i64(result, 0);
}

static const struct flag service_flags[] = {
    {"watch", NULL, NULL, "Keep running events as they fall due, until SIGTERM or SIGINT"},
    {"workers", "N", NULL, "With --watch, how many run at a time; default 1"},
    {0},
};

static const struct flag pass_flags[] = {
    {"hooks", "HOOKS", NULL, "In one pass: only these hooks, with commas between"},
    {"group", "GROUPS", NULL, "In one pass: only these groups"},
    {"exclude-groups", "GROUPS", NULL, "In one pass: all but these groups"},
    {"limit", "N", NULL, "In one pass: at most so many events"},
    {"max-time", "DURATION", NULL, "In one pass: start none after so long"},
    {0},
};

static int run(struct cli *cli)
{
    bool watching = cli_switch(cli, "watch");
    struct executables executables = {.rules.impatient = !watching};

    if (!watching && cli_flag(cli, "workers"))
        return say_error(cli, "--workers goes with --watch.");
    for (const struct flag *flag = pass_flags; watching && flag->name; flag++)
        if (cli_flag(cli, flag->name))
            return say_error(cli, "--%s limits one pass, and cannot be combined with --watch.", flag->name);
    int result = executables_add(cli, &executables);

    if (result >= 0)
        result = watching ? watch(cli, &executables) : pass(cli);
    executables_remove(cli, &executables);
    return result;
}

const struct command command_run = {
    .name = "run",
    .traits = COMMAND_CREATES,
    .run = run,
    .flags = {service_flags, executables_flags, pass_flags},
    .summary = "Run what is due: once for a crontab, or as a service",
    .details = "Only hooks that have a callback in this program are run; the others are named, and stay due. An "
               "executable in --hooks-dir gets the event's args as JSON on standard input, and succeeds by exiting "
               "with 0. Its output goes to the run's log.",
    .examples = "wpcron run --hooks-dir=/etc/myapp/hooks --quiet\n"
                "wpcron run --watch --workers=4\n"
                "wpcron run --group=mail --max-time=50s\n",
};
