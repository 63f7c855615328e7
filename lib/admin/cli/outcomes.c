#include "admin/cli/outcomes.h"

#include "admin/cli/say.h"

#include <stdlib.h>
#include <unistd.h>

int64_t outcomes_last_run(struct cli *cli)
{
    json_t *request = json_pack("{si}", "limit", 1);
    json_t *run = NULL;
    int result = cli_row(cli, "history.list", request, &run);
    int64_t number = member_integer(run, "number");

    json_decref(request);
    json_decref(run);
    return result < 0 && result != WPCRON_NOT_FOUND ? result : number;
}

int outcomes_begin(struct outcomes *outcomes, struct cli *cli, bool only_failures)
{
    *outcomes = (struct outcomes){.cli = cli, .only_failures = only_failures, .last_run = outcomes_last_run(cli)};
    return (int)min_i64(outcomes->last_run, 0);
}

/* Rounded to three places, without trailing zeros. */
static const char *seconds_of(int64_t duration_us, char digits[32])
{
    int64_t milliseconds = (duration_us + 500) / 1000;
    int size = snprintf(digits, 32, "%" PRId64 ".%03d", milliseconds / 1000, (int)(milliseconds % 1000));

    while (digits[size - 1] == '0')
        size--;
    digits[size - (digits[size - 1] == '.')] = '\0';
    return digits;
}

void outcomes_tell_executed(struct cli *cli, const char *hook, int64_t duration_us)
{
    char digits[32];

    say_remark(cli, "Executed the cron event '%s' in %ss.", hook, seconds_of(duration_us, digits));
}

/* A runner is "host:pid", where the host's name may be cut short. */
static bool is_this_process(const char *runner)
{
    const char *colon = runner ? strrchr(runner, ':') : NULL;
    char host[256] = "";

    gethostname(host, sizeof host - 1);
    return colon && strtol(colon + 1, NULL, 10) == getpid() && strncmp(runner, host, (size_t)(colon - runner)) == 0;
}

static int tell(json_t *run, void *data)
{
    struct outcomes *outcomes = data;
    struct cli *cli = outcomes->cli;
    const char *hook = member_string(run, "hook");
    char digits[32];

    outcomes->last_run = member_integer(run, "number");
    if (!is_this_process(member_string(run, "runner")))
        return 0;
    if (member_equals(run, "outcome", "complete")) {
        outcomes_tell_executed(cli, hook, member_integer(run, "duration_us"));
        outcomes->told++;
    } else if (member_equals(run, "outcome", "failed")) {
        say_warning(cli, "The cron event '%s' (id %" PRId64 ") failed after %ss%s: %s", hook, member_integer(run, "id"),
                    seconds_of(member_integer(run, "duration_us"), digits),
                    member_equals(run, "status", "retried") ? " and will be retried" : "",
                    member_string(run, "message"));
        outcomes->told++;
        outcomes->failed++;
    }
    return 0;
}

int outcomes_tell(struct outcomes *outcomes)
{
    json_t *request = json_pack("{ss sI ss?}", "order", "asc", "after_run", (json_int_t)outcomes->last_run, "status",
                                outcomes->only_failures ? "failed,retried" : NULL);
    int64_t seen = outcomes->only_failures ? outcomes_last_run(outcomes->cli) : 0;
    int64_t result = seen < 0 ? seen : cli_each(outcomes->cli, "history.list", request, tell, outcomes);

    if (result >= 0)
        outcomes->last_run = max_i64(outcomes->last_run, seen);
    json_decref(request);
    fflush(stdout);
    return (int)min_i64(result, 0);
}
