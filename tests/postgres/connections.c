/* Connections that are cut, refused, silent, shared and forked. */
#include "postgres/support/proxy.h"
#include "store/postgres/server.h"
#include "support/actions.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define BACKENDS "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'wpcron'"

enum {
    PATIENT_MS = 20000
};

static bool is_readable(int descriptor)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) > 0;
}

static int listen_as(const struct user *user)
{
    return user->store->listen(user->session.data, user->session.name);
}

static int schedule(wpcron *cron, int number)
{
    return wpcron_schedule_single_event(cron, T + HOUR, "job", json("[%d]", number));
}

static void a_write_is_one_round_trip_and_under_the_lock_two(struct site *site)
{
    struct proxy *proxy = go_through_proxy(site);
    struct user rival = open_user(&site->store, "raw", 10000);
    struct user user = open_user(&site->store, "raw", 10000);

    assert_ok(schedule(site->cron, 0));
    proxy->requests = 0;
    for (int i = 1; i <= 20; i++)
        assert_ok(schedule(site->cron, i));
    assert_int_equal(proxy->requests, 20);

    assert_ok(append_as(&user, 1, "a"));
    assert_ok(append_as(&rival, 2, "b"));
    proxy->requests = 0;
    assert_ok(lock_as(&user));
    assert_string_equal(read_as(&user, 1), "2:b ");
    assert_ok(append_as(&user, 3, "c"));
    unlock_as(&user);
    assert_int_equal(proxy->requests, 2);
    close_user(&user);
    close_user(&rival);
}

static void a_commit_whose_connection_is_cut_is_stored_once(struct site *site)
{
    struct proxy *proxy = go_through_proxy(site);
    const wpcron_event event = {.hook = "job", .timestamp = T + HOUR};

    assert_result(wpcron_enqueue(site->cron, &event, 1, NULL), 1);
    proxy->delaying = true;
    for (int cut = CUT_BEFORE; cut < CUT_KINDS; cut++) {
        proxy->next_cut = cut;
        assert_result(wpcron_enqueue(site->cron, &event, 1, NULL), 1);
        assert_int_equal(proxy->cuts[cut], 1);
        assert_result(wpcron_verify(site->cron), 1 + cut);
    }
    proxy->delaying = false;
    WAIT_UNTIL(proxy->answered_late == 1);
    assert_result(wpcron_verify(site->cron), CUT_KINDS);
}

static void a_silent_server_is_given_up_on(struct site *site)
{
    struct proxy *proxy = go_through_proxy(site);
    struct user user = open_user(&site->store, "raw", 100);

    assert_ok(append_as(&user, 1, "a"));
    proxy->silent = true;
    assert_error(append_as(&user, 2, "b"), WPCRON_OUTCOME_UNKNOWN, "did not answer");
    proxy->silent = false;
    assert_ok(append_as(&user, 2, "b"));
    close_user(&user);
}

/* Were it to wait for the database, it would do so for longer than the test does. */
static void a_silent_server_holds_up_no_tick_that_spawns_to_a_thread(struct site *site)
{
    struct proxy *proxy = go_through_proxy(site);
    pid_t child = start_child();

    if (child == 0) {
        wpcron *cron =
            open_real_time(site, (wpcron_options){.spawn = WPCRON_SPAWN_THREAD, .poll_ms = 1, .busy_ms = 100000});

        assert_ok(wpcron_add_action(cron, "job", counted, site, 10));
        assert_ok(schedule(cron, 0));
        proxy->silent = true;
        int requests = proxy->requests;
        WAIT_UNTIL(wpcron_tick(cron) >= 0 && proxy->requests > requests);
        for (int i = 0; i < 100; i++) {
            wpcron_tick(cron);
            sleep_ms(1);
        }
        _exit(0);
    }
    assert_int_equal(wait_for_child(child), 0);
}

static void a_server_that_is_down_is_retried_with_backoff(struct site *site)
{
    struct proxy *proxy = go_through_proxy(site);
    struct user user = open_user(&site->store, "raw", PATIENT_MS);
    int64_t now = 0;
    int64_t up_since = 0;

    assert_ok(append_as(&user, 1, "a"));
    cluster_crash(&cluster);
    WAIT_UNTIL(strcmp(read_as(&user, 0), "store_failed") == 0);
    proxy->connections = 0;
    int64_t start = monotonic_ms();
    for (int i = 0; i < 300; i++) {
        assert_error(append_as(&user, 2, "b"), WPCRON_STORE_FAILED, "cannot connect to PostgreSQL");
        sleep_ms(1);
    }
    assert_in_range(proxy->connections, 1, 8 + (monotonic_ms() - start) / 500);
    close_handle(site, open_handle(site, (wpcron_options){0}));

    cluster_start(&cluster);
    int64_t restarted = run_sql(site, "SELECT floor(date_part('epoch', now()) * 1000)");
    WAIT_UNTIL(append_as(&user, 2, "b") == 0);
    assert_ok(site->store.clock(user.session.data, &now, &up_since));
    assert_in_range(up_since, restarted - 1000, now);
    close_user(&user);
}

static void a_connection_that_ended_while_idle_costs_no_error(struct site *site)
{
    struct user user = open_user(&site->store, "raw", PATIENT_MS);

    assert_ok(append_as(&user, 1, "a"));
    run_sql(site, "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity WHERE application_name = 'wpcron'");
    assert_ok(append_as(&user, 2, "b"));
    close_user(&user);
}

static void a_frozen_host_loses_the_lock_and_then_overwrites_nothing(struct site *site)
{
    struct user user = open_user(&site->store, "raw", PATIENT_MS);
    pid_t child = start_child();

    if (child == 0) {
        assert_ok(lock_as(&user));
        site->inside++;
        WAIT_UNTIL(site->released);
        assert_result(append_as(&user, 1, "stale"), WPCRON_STORE_CONFLICT);
        _exit(0);
    }
    WAIT_UNTIL(site->inside == 1);
    assert_int_equal(kill(child, SIGSTOP), 0);
    assert_ok(append_as(&user, 1, "a"));
    site->released = true;
    assert_int_equal(kill(child, SIGCONT), 0);
    assert_int_equal(wait_for_child(child), 0);
    assert_string_equal(read_as(&user, 0), "1:a ");
    close_user(&user);
}

static void a_locked_table_ends_a_read_in_busy(struct site *site)
{
    wpcron *cron = open_handle(site, (wpcron_options){.busy_ms = 50});
    PGconn *host = cluster_connect(&cluster);

    assert_ok(schedule(cron, 0));
    cluster_ask(host, "BEGIN; LOCK wpcron_journal");
    assert_error(wpcron_next_scheduled(cron, "job", NULL), WPCRON_BUSY, "lock");
    PQfinish(host);
}

static void a_servers_lax_defaults_lose_no_commit(struct site *site)
{
    wpcron_store store;

    assert_ok(
        wpcron_postgres_store(&store, formatted("%s options='-c synchronous_commit=off'", cluster.conninfo), NULL));
    wpcron *relaxed = open_handle(site, (wpcron_options){.store = &store, .flags = WPCRON_RELAXED});
    wpcron *durable = open_handle(site, (wpcron_options){.store = &store});
    for (int i = 0; i < 50; i++)
        assert_ok(schedule(i % 2 ? durable : relaxed, i));
    cluster_crash(&cluster);
    cluster_start(&cluster);
    assert_result(wpcron_verify(site->cron), 50);
    close_handle(site, relaxed);
    close_handle(site, durable);
    wpcron_free_store(&store);
}

static void hundreds_of_options_share_two_connections_and_wake_apart(struct site *site)
{
    struct user users[200];
    int bells[COUNT_OF(users)];

    for (size_t i = 0; i < COUNT_OF(users); i++) {
        users[i] = open_user(&site->store, formatted("site_%zu", i), PATIENT_MS);
        assert_string_equal(read_as(&users[i], 0), "");
        assert_true(listen_as(&users[i]) >= 0);
    }
    assert_ok(append_as(&users[0], 1, "a"));
    bells[0] = listen_as(&users[0]);
    assert_ok(append_as(&users[0], 2, "b"));
    WAIT_UNTIL(is_readable(bells[0])); /* so the listener has begun */
    WAIT_UNTIL(run_sql(site, BACKENDS) == 2);

    for (size_t i = 1; i < COUNT_OF(users); i++)
        bells[i] = listen_as(&users[i]);
    assert_ok(site->store.append(users[5].session.data, "site_5", 1, "quiet", strlen("quiet"), 0));
    assert_ok(append_as(&users[7], 1, "a"));
    WAIT_UNTIL(is_readable(bells[7]));
    for (size_t i = 1; i < COUNT_OF(users); i++)
        assert_int_equal(is_readable(bells[i]), i == 7);
    for (size_t i = 0; i < COUNT_OF(users); i++)
        close_user(&users[i]);
}

static void listening_goes_on_after_a_restart(struct site *site)
{
    struct user user = open_user(&site->store, "raw", PATIENT_MS);

    assert_true(listen_as(&user) >= 0);
    cluster_crash(&cluster);
    int bell = listen_as(&user);
    cluster_start(&cluster);
    WAIT_UNTIL(is_readable(bell)); /* for what it may have missed */
    assert_false(is_readable(listen_as(&user)));
    WAIT_UNTIL(append_as(&user, 1, "a") == 0);
    WAIT_UNTIL(is_readable(bell));
    close_user(&user);
}

static void a_child_has_its_own_connections_and_leaves_the_parents_alone(struct site *site)
{
    const char *backends = "SELECT sum(pid) FROM pg_stat_activity WHERE application_name = 'wpcron'";
    struct user user = open_user(&site->store, "raw", PATIENT_MS);

    assert_ok(append_as(&user, 1, "a"));
    int bell = listen_as(&user);
    WAIT_UNTIL(run_sql(site, BACKENDS) == 2);
    int64_t before = run_sql(site, backends);
    pid_t child = start_child();
    if (child == 0) {
        /* The core's fork handler may run first, and find the listener's mutex as the parent held it. */
        pthread_mutex_t *mutex = &server_of(user.session.data)->listener.mutex;
        pthread_mutex_lock(mutex);
        site->store.forked(user.session.data);
        pthread_mutex_unlock(mutex);
        assert_ok(append_as(&user, 2, "b"));
        assert_int_equal(run_sql(site, BACKENDS), 3);
        close_user(&user);
        close_handle(site, site->cron);
        wpcron_store store = site->store;
        wpcron_free_store(&store);
        _exit(0);
    }
    assert_int_equal(wait_for_child(child), 0);
    WAIT_UNTIL(is_readable(bell));
    assert_string_equal(read_as(&user, 1), "2:b ");
    WAIT_UNTIL(run_sql(site, backends) == before);
    close_user(&user);
}

static void no_message_holds_a_password(struct site *site)
{
    const char *const invalid[] = {
        "password=top secret",
        "password='secret",
        "postgresql://me:top@secret@/db",
        "postgresql://me:secret/top@/db",
        "postgresql://me:secret/top?x=y@/db",
        "postgresql://me:secret%zz@/db",
        "postgresql://me:secret@[/db",
        "postgresql:///db?password=top&secret",
        "postgres:/me:secret@/db",
    };
    const char *const refused[] = {
        formatted("%s user=nobody password=secret", cluster.conninfo),
        formatted("postgresql://me:secret%%40@/db?host=%s", site->directory),
    };
    wpcron_store store;

    for (size_t i = 0; i < COUNT_OF(invalid); i++) {
        assert_error(wpcron_postgres_store(&store, invalid[i], NULL), WPCRON_INVALID_ARGUMENT, "connection string");
        assert_null(strstr(wpcron_error_message(), "secret"));
    }
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_ok(wpcron_postgres_store(&store, refused[i], NULL));
        struct user user = open_user(&store, "raw", PATIENT_MS);
        assert_error(append_as(&user, 1, "a"), WPCRON_STORE_FAILED, "cannot connect");
        assert_null(strstr(wpcron_error_message(), "secret"));
        assert_null(strchr(wpcron_error_message(), '\n'));
        close_user(&user);
        wpcron_free_store(&store);
    }
}

static void a_role_that_cannot_create_uses_tables_made_for_it(struct site *site)
{
    wpcron_store store;

    run_sql(site, "CREATE ROLE app LOGIN; GRANT USAGE ON SCHEMA public TO app");
    assert_ok(wpcron_postgres_store(&store, formatted("%s user=app", cluster.conninfo), NULL));
    struct user user = open_user(&store, "raw", PATIENT_MS);
    assert_error(append_as(&user, 1, "a"), WPCRON_STORE_FAILED, "permission denied");
    assert_ok(schedule(site->cron, 0));
    run_sql(site, "GRANT SELECT, INSERT, DELETE ON wpcron_options, wpcron_journal TO app");
    assert_ok(append_as(&user, 1, "a"));
    assert_ok(fold_as(&user, 1, "folded"));
    close_user(&user);
    wpcron_free_store(&store);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_write_is_one_round_trip_and_under_the_lock_two, 0),
        CASE(a_commit_whose_connection_is_cut_is_stored_once, 0),
        CASE(a_silent_server_is_given_up_on, 0),
        CASE(a_silent_server_holds_up_no_tick_that_spawns_to_a_thread, 0),
        CASE(a_server_that_is_down_is_retried_with_backoff, 0),
        CASE(a_connection_that_ended_while_idle_costs_no_error, 0),
        CASE(a_frozen_host_loses_the_lock_and_then_overwrites_nothing, 0),
        CASE(a_locked_table_ends_a_read_in_busy, 0),
        CASE(a_servers_lax_defaults_lose_no_commit, 0),
        CASE(hundreds_of_options_share_two_connections_and_wake_apart, 0),
        CASE(listening_goes_on_after_a_restart, 0),
        CASE(a_child_has_its_own_connections_and_leaves_the_parents_alone, 0),
        CASE(no_message_holds_a_password, 0),
        CASE(a_role_that_cannot_create_uses_tables_made_for_it, 0),
    };

    return run_on_every_store(cases);
}
