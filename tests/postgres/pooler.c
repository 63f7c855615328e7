/* Behind PgBouncer in transaction mode, with fewer backends than clients and an awkward default isolation. */
#include "postgres/support/backend.h"
#include "support/actions.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POOLER_PORT = 6432, /* only names a socket in the cluster's directory */
    WRITERS = 6,
    WRITES = 40
};

static const char *find_pooler(void)
{
    const char *named = getenv("PGBOUNCER");

    return named ? named : "/usr/sbin/pgbouncer";
}

static void put_file(const char *name, const char *text)
{
    const char *path = formatted("%s/%s", cluster.directory, name);

    write_file(path, text, strlen(text));
    assert_int_equal(chmod(path, 0644), 0);
}

static pid_t start_pooler(void)
{
    put_file("users", "\"wpcron\" \"\"\n");
    put_file("pooler.ini", formatted("[databases]\npostgres = host=%s port=5432\n[pgbouncer]\nlisten_port = %d\n"
                                     "unix_socket_dir = %s\nauth_type = trust\nauth_file = users\n"
                                     "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n",
                                     cluster.directory, POOLER_PORT, cluster.directory));
    pid_t pooler = cluster_spawn(&cluster, (const char *const[]){find_pooler(), "pooler.ini", NULL});
    cluster_await(&cluster, conninfo_at(POOLER_PORT), pooler);
    return pooler;
}

[[noreturn]] static void write_some(wpcron *cron, int writer)
{
    const char *padding = repeated('x', 3000);

    for (int i = 0; i < WRITES; i++)
        assert_ok(
            wpcron_schedule_single_event(cron, 1, "job", json("[%d, %d, '%s']", writer, i, i % 4 ? "" : padding)));
    _exit(0);
}

static void all_works_and_nothing_is_left_in_a_backend(struct site *site)
{
    pid_t writers[WRITERS];
    wpcron_store store;

    if (access(find_pooler(), X_OK) != 0) {
        print_message("There is no %s; PGBOUNCER can name another.\n", find_pooler());
        skip();
    }
    run_sql(site, "ALTER DATABASE postgres SET default_transaction_isolation = 'serializable'");
    pid_t pooler = start_pooler();
    assert_ok(wpcron_postgres_store(&store, conninfo_at(POOLER_PORT), NULL));
    wpcron *cron = open_real_time(site, (wpcron_options){.store = &store, .poll_ms = 20});
    for (int i = 0; i < WRITERS; i++)
        if ((writers[i] = start_child()) == 0)
            write_some(cron, i);
    assert_ok(wpcron_add_action(cron, "job", counted, site, 10));
    assert_ok(wpcron_start(cron, 2));
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(wait_for_child(writers[i]), 0);
    WAIT_UNTIL(site->runs >= WRITERS * WRITES);
    close_handle(site, cron);
    wpcron_free_store(&store);
    assert_int_equal(site->runs, WRITERS * WRITES);
    assert_int_equal(site->logged, 0);
    assert_result(wpcron_verify(site->cron), 0);

    PGconn *next_client = PQconnectdb(conninfo_at(POOLER_PORT));
    for (int i = 0; i < 4; i++) {
        assert_int_equal(cluster_ask(next_client, "SELECT count(*) FROM pg_prepared_statements"), 0);
        assert_int_equal(cluster_ask(next_client, "SELECT count(*) FROM pg_settings WHERE setting <> reset_val AND "
                                                  "name ~ 'timeout|^enable|commit'"),
                         0);
    }
    PQfinish(next_client);
    assert_int_equal(kill(pooler, SIGTERM), 0);
    assert_int_equal(waitpid(pooler, NULL, 0), pooler);
}

int main(void)
{
    const struct site_case cases[] = {CASE(all_works_and_nothing_is_left_in_a_backend, 0)};

    return run_on_every_store(cases);
}
