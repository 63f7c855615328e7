/* The wpcron program, the multi-site example and PostgreSQL's own backup tools, on a postgresql:// URI. */
#include "postgres/support/backend.h"
#include "support/actions.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const char *built(const char *name)
{
    const char *build = getenv("WPCRON_BUILD");
    const char *path = formatted("%s/%s", build ? build : "build", name);

    if (access(path, X_OK) != 0) {
        print_message("%s is not built.\n", path);
        skip();
    }
    return path;
}

/* In the script, $1 is the URI, $2 the site's directory and $3 the program. */
static pid_t start_script(const struct site *site, const char *program, const char *script)
{
    const char *uri = formatted("postgresql://wpcron@:5432/postgres?host=%s", cluster.directory);
    pid_t child = start_child();

    if (child == 0) {
        execlp("sh", "sh", "-ec", script, "sh", uri, site->directory, program, (char *)NULL);
        _exit(127);
    }
    return child;
}

static void run_script(const struct site *site, const char *program, const char *script)
{
    assert_int_equal(wait_for_child(start_script(site, program, script)), 0);
}

static void a_schedule_moves_out_and_back_under_another_name(struct site *site)
{
    assert_ok(wpcron_schedule_event(site->cron, T, "daily", "report", json("['sales']")));
    run_script(site, built("wpcron"),
               "\"$3\" --store=\"$1\" export | \"$3\" --store=\"$2/files\" import - >\"$2/out\"\n"
               "\"$3\" --store=\"$2/files\" export | \"$3\" --store=\"$1\" --name=copy import - >\"$2/out\"");
    assert_json(events(open_handle(site, OPTIONS(.name = "copy")), NULL, "hook args schedule due"),
                "[['report', ['sales'], 'daily', 0]]");
}

static void a_dump_of_the_two_tables_restores_under_an_open_handle(struct site *site)
{
    add(site->cron, .hook = "dumped");
    run_script(site, "pg_dump", "\"$3\" --table='wpcron_*' --file=\"$2/dump\" \"$1\"");
    add(site->cron, .hook = "later");
    run_sql(site, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    run_script(site, "psql", "\"$3\" -Xq -v ON_ERROR_STOP=1 -f \"$2/dump\" \"$1\" >\"$2/out\"");
    run_sql(site, "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity WHERE application_name = 'wpcron'");
    add(site->cron, .hook = "restored");
    assert_json(events(site->cron, NULL, "hook"), "['dumped', 'restored']");
}

static void one_runner_serves_many_sites_on_two_connections(struct site *site)
{
    pid_t runner =
        start_script(site, built("examples/multisite"), "exec \"$3\" \"$1\" $(seq -f site%g 100) >\"$2/out\"");
    wpcron *cron = open_real_time(site, OPTIONS(.name = "site100"));

    WAIT_UNTIL(wpcron_count(cron, QUERY(.status = WPCRON_STATUS_COMPLETE)) == 1);
    add(cron, .hook = "publish");
    WAIT_UNTIL(wpcron_count(cron, QUERY(.status = WPCRON_STATUS_COMPLETE)) == 2);
    WAIT_UNTIL(run_sql(site, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'wpcron'") == 2 + 1);
    assert_int_equal(kill(runner, SIGTERM), 0);
    assert_int_equal(wait_for_child(runner), 0);
    assert_contains(read_file(formatted("%s/out", site->directory), NULL), "site100: publish []");
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_schedule_moves_out_and_back_under_another_name, 0),
        CASE(a_dump_of_the_two_tables_restores_under_an_open_handle, 0),
        CASE(one_runner_serves_many_sites_on_two_connections, 0),
    };

    return run_on_every_store(cases);
}
