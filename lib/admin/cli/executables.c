#include "admin/cli/executables.h"

#include "admin/cli/say.h"
#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wpcron/queue.h>

enum {
    PRIORITY = 10,
    DEFAULT_TIME_LIMIT = 3600
};

struct executable {
    struct executable *next;
    struct child_rules *rules;
    const char *hook; /* the end of `path` */
    bool has_policy;
    char path[];
};

const struct flag executables_flags[] = {
    {"hooks-dir", "DIR", NULL, "Each executable here is the callback of the hook that it is named after"},
    {"time-limit", "DURATION", NULL, "Kill such an executable after so long; default 1 hour"},
    {"retries", "N", NULL, "Further attempts after one fails; default 0"},
    {0},
};

static int execute(wpcron *cron, const wpcron_event *event, void *data)
{
    const struct executable *executable = data;

    return child_run(cron, event, executable->path, executable->rules);
}

static bool is_usable(struct cli *cli, const struct executable *executable)
{
    struct stat facts;
    const char *problem = NULL;

    if (stat(executable->path, &facts) != 0)
        problem = strerror(errno);
    else if (!S_ISREG(facts.st_mode))
        return false;
    else if (access(executable->path, X_OK) != 0)
        problem = "it is not executable";
    else if (!text_is_utf8(text_of(executable->hook)))
        problem = "its name is not UTF-8";
    if (problem)
        say_warning(cli, "Ignoring %s: %s.", executable->path, problem);
    return !problem;
}

/* A hook for which the host has a callback too keeps the host's policy. */
static int add_one(struct cli *cli, struct executables *executables, const char *directory, const char *name)
{
    const wpcron_policy policy = {.retries = executables->retries,
                                  .time_limit_ms = executables->rules.time_limit * 1000};
    size_t size = strlen(directory) + strlen(name) + 2;
    struct executable *executable = calloc(1, sizeof *executable + size);

    if (!executable)
        return fail_memory();
    snprintf(executable->path, size, "%s/%s", directory, name);
    executable->hook = executable->path + strlen(directory) + 1;
    executable->rules = &executables->rules;
    if (!is_usable(cli, executable)) {
        free(executable);
        return 0;
    }
    if (!executables->first)
        signals_hold(&executables->before);
    executable->next = executables->first;
    executables->first = executable;
    executable->has_policy = wpcron_has_action(cli->cron, name, NULL) == 0;
    int result = executable->has_policy ? wpcron_set_policy(cli->cron, name, &policy) : 0;

    return result < 0 ? result : wpcron_add_action(cli->cron, name, execute, executable, PRIORITY);
}

static int add_all(struct cli *cli, struct executables *executables, const char *directory)
{
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, alphasort);
    int result = 0;

    if (count < 0)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "cannot read the hooks directory %s: %s", directory,
                           strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;

        if (result >= 0 && name[0] != '.' && name[strlen(name) - 1] != '~')
            result = add_one(cli, executables, directory, name);
        free(entries[i]);
    }
    free((void *)entries);
    return result;
}

int executables_add(struct cli *cli, struct executables *executables)
{
    const char *directory = cli_flag(cli, "hooks-dir");
    int64_t retries = cli_number(cli, "retries", 0, 0, 1000);
    int64_t time_limit = retries < 0 ? retries : cli_seconds(cli, "time-limit", DEFAULT_TIME_LIMIT);

    if (time_limit < 0)
        return (int)time_limit;
    if (!directory && (cli_flag(cli, "retries") || cli_flag(cli, "time-limit")))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "--time-limit and --retries go with --hooks-dir");
    executables->retries = (int)retries;
    executables->rules.time_limit = min_i64(time_limit, 365 * SECONDS_PER_DAY);
    return directory ? add_all(cli, executables, directory) : 0;
}

/* The sentence of an error that has yet to be shown outlives the calls made here. */
void executables_remove(struct cli *cli, struct executables *executables)
{
    char sentence[ERROR_SIZE];

    if (!executables->first)
        return;
    error_copy(sentence);
    while (executables->first) {
        struct executable *executable = executables->first;

        wpcron_remove_action(cli->cron, executable->hook, execute, executable, PRIORITY);
        if (executable->has_policy)
            wpcron_set_policy(cli->cron, executable->hook, NULL);
        executables->first = executable->next;
        free(executable);
    }
    wpcron_fail(0, "%s", sentence);
    fflush(stdout);
    signals_release(&executables->before);
}
