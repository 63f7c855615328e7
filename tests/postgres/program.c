/* The wpcron program on a postgresql:// store, whose library it loads on need. */
#include "postgres/support/backend.h"
#include "support/site.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Kept: what `wpcron event COMMAND` prints, errors included. `operand` may be NULL. */
static const char *run_program(struct site *site, const char *store, const char *command, const char *operand,
                               int status)
{
    const char *build = getenv("WPCRON_BUILD");
    const char *program = formatted("%s/wpcron", build ? build : "build");
    const char *output = formatted("%s/output", site->directory);

    if (access(program, X_OK) != 0)
        skip();
    pid_t child = start_child();

    if (child == 0) {
        int file = open(output, O_WRONLY | O_CREAT | O_TRUNC, 0600);

        if (file >= 0 && dup2(file, STDOUT_FILENO) >= 0 && dup2(file, STDERR_FILENO) >= 0)
            execl(program, "wpcron", "--store", store, "event", command, operand, (char *)NULL);
        _exit(127);
    }
    assert_int_equal(wait_for_child(child), status);
    return read_file(output, NULL);
}

static void the_program_shares_a_schedule_with_a_host(struct site *site)
{
    const char *store = formatted("postgresql://wpcron@/postgres?host=%s&port=5432", cluster.directory);

    assert_ok(wpcron_schedule_single_event(site->cron, 1600000000, "from_host", NULL));
    assert_contains(run_program(site, store, "schedule", "from_program", 0), "Success: ");
    assert_string_equal(run_program(site, store, "list", "--format=ids", 0), "from_host from_program");
    assert_true(wpcron_next_scheduled(site->cron, "from_program", NULL) > 0);
}

static void a_failure_to_connect_shows_no_password(struct site *site)
{
    const char *store = formatted("postgresql://wpcron:hunter2@/postgres?host=%s", site->directory);
    const char *output = run_program(site, store, "list", NULL, 1);

    assert_contains(output, "Error: ");
    assert_null(strstr(output, "hunter2"));
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(the_program_shares_a_schedule_with_a_host, 0),
        CASE(a_failure_to_connect_shows_no_password, 0),
    };

    return run_on_every_store(cases);
}
