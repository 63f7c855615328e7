/* serve */
#include "admin/web/serve.h"

#include "admin/cli/commands.h"
#include "admin/cli/executables.h"
#include "admin/cli/say.h"

#include <stdlib.h>

static const char *token_from(const char *variable)
{
    const char *token = getenv(variable);

    return token && *token ? token : NULL;
}

static int listening(const char *link, void *cli)
{
    say_result(cli, "Serving the admin page at %s", link);
    say_remark(cli, "Stop it with Ctrl-C.");
    fflush(stdout);
    while (!signals_wait(60000))
        continue;
    return 0;
}

static int serve(struct cli *cli)
{
    struct executables executables = {0};
    sigset_t before;
    const struct serve_options options = {
        .address = cli_flag(cli, "address"),
        .port = (int)cli_number(cli, "port", 8077, 0, 65535),
        .host = cli_flag(cli, "host"),
        .title = cli_option_name(cli),
        .token = token_from("WPCRON_TOKEN"),
        .read_token = token_from("WPCRON_READ_TOKEN"),
        .trigger_token = token_from("WPCRON_TRIGGER_TOKEN"),
        .listening = listening,
        .data = cli,
    };

    if (!cli->program)
        return say_error(cli, "Only the wpcron program has a server. A host mounts the page; see wpcron_web_open(3).");
    int result = options.port < 0 ? options.port : executables_add(cli, &executables);

    signals_hold(&before);
    if (result >= 0)
        result = cli->program->serve(cli->cron, &options);
    executables.rules.impatient = true;
    signals_release(&before);
    executables_remove(cli, &executables);
    return result;
}

static const struct flag flags[] = {
    {"address", "ADDRESS", NULL, "Where to listen; default 127.0.0.1"},
    {"port", "N", NULL, "Default 8077; with 0, any that is free"},
    {"host", "NAME", NULL, "Another name by which browsers may reach it"},
    {0},
};

const struct command command_serve = {
    .name = "serve",
    .traits = COMMAND_SERVES,
    .run = serve,
    .flags = {flags, executables_flags},
    .summary = "Serve the admin page",
    .details = "It prints a link that holds a random token, unless $WPCRON_TOKEN gives one. $WPCRON_READ_TOKEN allows "
               "only reading, and $WPCRON_TRIGGER_TOKEN only wp-cron.php.",
    .examples = "wpcron serve\n"
                "wpcron serve --port=9000 --hooks-dir=/etc/myapp/hooks\n",
};
