/* From a command line to an exit status. */
#include "admin/cli/cli.h"

#include "admin/cli/arguments.h"
#include "admin/cli/commands.h"
#include "admin/cli/say.h"
#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <wpcron/admin.h>

static const char *flag_or_variable(const struct cli *cli, const char *flag, const char *variable)
{
    const char *value = cli_flag(cli, flag) ? cli_flag(cli, flag) : getenv(variable);

    return value && *value ? value : NULL;
}

const char *cli_option_name(const struct cli *cli)
{
    const char *name = flag_or_variable(cli, "name", "WPCRON_NAME");

    return name ? name : "cron";
}

/* A service has no caller to hand a storage failure to. */
static void log_failure(int level, const char *message, void *cli)
{
    if (level == WPCRON_LOG_ERROR)
        say_error(cli, "%s", message);
}

/* `location` is NULL for an empty schedule in memory. */
static int open_at(struct cli *cli, const char *location, wpcron_options options)
{
    int result = location ? cli->program->make_store(&cli->store, location) : wpcron_memory_store(&cli->store);

    options.store = &cli->store;
    options.name = cli_option_name(cli);
    if (result >= 0)
        result = wpcron_open(&cli->cron, &options);
    if (result < 0 && cli->store.version) {
        wpcron_free_store(&cli->store);
        cli->store.version = 0;
    }
    return result;
}

/* One that has been made for a store is an empty schedule, where any other without the option is a mistake. */
static bool is_empty_directory(const char *path)
{
    DIR *directory = opendir(path);
    int entries = 0;

    if (!directory)
        return false;
    while (entries <= 2 && readdir(directory)) /* NOLINT(concurrency-mt-unsafe): the stream is this call's own */
        entries++;
    closedir(directory);
    return entries <= 2;
}

int cli_open(struct cli *cli)
{
    unsigned traits = cli->command ? cli->command->traits : 0;
    const char *location = flag_or_variable(cli, "store", "WPCRON_STORE");
    bool dry_run = cli_switch(cli, "dry-run");
    wpcron_options options = {.flags = traits & COMMAND_CREATES && !dry_run ? 0 : WPCRON_MUST_EXIST, .log_data = cli};

    if (!cli->program)
        return 0;
    if (traits & COMMAND_NO_STORE)
        return open_at(cli, NULL, (wpcron_options){0});
    if (!location)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "name a store with --store=DIR or WPCRON_STORE");
    if (traits & COMMAND_SERVES)
        options.spawn = WPCRON_SPAWN_THREAD;
    if (cli_switch(cli, "system-cron"))
        options.spawn = WPCRON_SPAWN_DISABLED;
    if (traits & COMMAND_SERVES || cli_switch(cli, "watch"))
        options.log = log_failure;
    int result = open_at(cli, location, options);

    if (result == WPCRON_NOT_FOUND &&
        (traits & COMMAND_CREATES ? dry_run : !(traits & COMMAND_SERVES) && is_empty_directory(location)))
        return open_at(cli, NULL, (wpcron_options){0});
    return result;
}

static int carry_out(struct cli *cli, const struct naming *naming, int count, char **words)
{
    if (naming->unknown)
        return arguments_refuse_name(cli, naming);
    if (cli_switch(cli, "version")) {
        say_result(cli, "wpcron %s", WPCRON_VERSION);
        return 0;
    }
    bool help = naming->help || cli_switch(cli, "help");
    int result = help ? 0 : arguments_read(cli, naming, count, words);

    if (result != 0)
        return result;
    if (help || !naming->command) {
        help_show(cli, naming->command, naming->group);
        return 0;
    }
    if (!cli->program && (cli_flag(cli, "store") || cli_flag(cli, "name")))
        return say_error(cli, "%s opens its own store, and takes neither --store nor --name.", cli->name);
    if (!cli->program && cli_switch(cli, "system-cron"))
        return say_error(cli, "%s judges lateness by its own spawn mode, and takes no --system-cron.", cli->name);
    result = cli_open(cli);
    if (result < 0)
        return result;
    cli->now = wpcron_now(cli->cron);
    cli->begun = true;
    return naming->command->run(cli);
}

/* Output that did not arrive, and a store that did not close, are failures too. */
static int finish(struct cli *cli, int status)
{
    say_end_progress(cli);
    if (fflush(stdout) != 0 && status == 0)
        status = say_error(cli, "Cannot write the output: %s.", strerror(errno));
    else if (ferror(stdout) && status == 0)
        status = say_error(cli, "Cannot write the output.");
    if (cli->store.version) {
        if (wpcron_close(cli->cron) < 0 && status == 0)
            say_warning(cli, "The store did not close cleanly: %s.", wpcron_error_message());
        wpcron_free_store(&cli->store);
    }
    json_decref(cli->flags);
    json_decref(cli->others);
    json_decref(cli->request);
    json_decref(cli->status);
    free((void *)cli->operands);
    return status;
}

static int execute(struct cli *cli, int argc, char **argv)
{
    int count = argc > 1 ? argc - 1 : 0;
    char **words = argc > 1 ? argv + 1 : argv;
    struct naming naming = arguments_name(count, words);
    int status = 0;

    cli->name = argc > 0 && argv[0] ? argv[0] : "wpcron";
    if (strchr(cli->name, '/'))
        cli->name = strrchr(cli->name, '/') + 1;
    cli->began_ns = clock_monotonic_ns();
    cli->flags = json_object();
    cli->others = json_object();
    cli->request = json_object();
    arguments_read_globals(cli, count, words);
    if (!cli->flags)
        status = fail_memory();
    else if (count > 0 && strcmp(words[0], "--complete") == 0)
        status = complete_words(cli, count - 1, words + 1);
    else
        status = carry_out(cli, &naming, count, words);
    /* To a monitor, 1 is a mere warning. */
    bool failed = status < 0 || (status > 0 && !cli->begun);

    if (status < 0)
        status = say_last_error(cli);
    if (failed && naming.command && naming.command->traits & COMMAND_MONITORS)
        status = 2;
    return finish(cli, status);
}

int cli_main(const struct cli_program *program, int argc, char **argv)
{
    struct cli cli = {.program = program};

    return execute(&cli, argc, argv);
}

int wpcron_cli(wpcron *cron, int argc, char **argv)
{
    struct cli cli = {.cron = cron};

    if (!cron || !argv)
        return say_error(&cli, "wpcron_cli() needs a handle and the program's arguments.");
    return execute(&cli, argc, argv);
}
