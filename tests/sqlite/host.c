/* Living in the host's own database file. */
#include "sqlite/support/backend.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define IS_WAL "SELECT journal_mode = 'wal' FROM pragma_journal_mode"

static const char *other_file(const struct site *site)
{
    return formatted("%s/other.db", site->directory);
}

static int open_file(const char *path, unsigned flags)
{
    wpcron_store store;
    wpcron *cron = NULL;

    assert_ok(wpcron_sqlite_store(&store, path, NULL));
    int result = wpcron_open(&cron, &(wpcron_options){.store = &store, .flags = flags});
    if (result == 0)
        assert_ok(wpcron_close(cron));
    wpcron_free_store(&store);
    return result;
}

static void the_hosts_settings_and_tables_are_left_alone(struct site *site)
{
    sqlite3 *host = open_as_host(other_file(site));
    wpcron_store store;

    ask_as_host(host, "PRAGMA page_size = 1024");
    ask_as_host(host, "PRAGMA user_version = 7");
    ask_as_host(host, "CREATE TABLE options AS SELECT 42 AS answer");
    assert_ok(wpcron_sqlite_store(&store, other_file(site), NULL));
    wpcron *cron = open_handle(site, (wpcron_options){.store = &store, .flags = WPCRON_RELAXED});
    assert_ok(wpcron_schedule_event(cron, T, "hourly", "job", NULL));
    ask_as_host(host, "BEGIN EXCLUSIVE"); /* an idle handle holds nothing */
    ask_as_host(host, "COMMIT");
    close_handle(site, cron);
    wpcron_free_store(&store);

    assert_int_equal(ask_as_host(host, "SELECT answer FROM options"), 42);
    assert_int_equal(ask_as_host(host, IS_WAL), 0);
    assert_int_equal(ask_as_host(host, "PRAGMA page_size"), 1024);
    assert_int_equal(ask_as_host(host, "PRAGMA user_version"), 7);
    assert_int_equal(ask_as_host(host, "SELECT count(*) FROM sqlite_master WHERE tbl_name NOT LIKE 'wpcron%'"), 1);
    sqlite3_close(host);
}

static void the_store_conforms_without_a_log_too(struct site *site)
{
    sqlite3 *host = open_as_host(other_file(site));
    wpcron_store store;

    ask_as_host(host, "CREATE TABLE posts (title)");
    assert_ok(wpcron_sqlite_store(&store, other_file(site), NULL));
    assert_conforms(&store);
    wpcron_free_store(&store);
    assert_int_equal(ask_as_host(host, IS_WAL), 0);
    sqlite3_close(host);
}

static void a_file_of_the_stores_own_making_is_private_and_has_a_log(struct site *site)
{
    struct stat status;

    assert_int_equal(stat(database_in(site->directory), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(run_sql(site, IS_WAL), 1);
}

static void *schedule_one(void *data)
{
    struct site *site = data;

    assert_ok(wpcron_schedule_single_event(site->cron, T, "patient", NULL));
    site->runs++;
    return NULL;
}

static void a_busy_database_is_waited_out_within_the_limit(struct site *site)
{
    wpcron *hasty = open_handle(site, (wpcron_options){.busy_ms = 100});
    sqlite3 *host = open_as_host(database_in(site->directory));

    ask_as_host(host, "BEGIN IMMEDIATE");
    start_thread(site, schedule_one, site);
    int64_t start = monotonic_ms();
    assert_error(wpcron_schedule_single_event(hasty, T, "hasty", NULL), WPCRON_BUSY, "locked");
    assert_true(monotonic_ms() - start >= 99);
    assert_int_equal(site->runs, 0);
    ask_as_host(host, "COMMIT");
    join_threads(site);
    assert_result(wpcron_next_scheduled(hasty, "patient", NULL), T);
    assert_result(wpcron_next_scheduled(hasty, "hasty", NULL), 0);
    sqlite3_close(host);
}

static void a_commit_that_a_reader_holds_up_changes_nothing(struct site *site)
{
    sqlite3 *host = open_as_host(other_file(site));
    wpcron_store store;

    ask_as_host(host, "CREATE TABLE posts (title)");
    assert_ok(wpcron_sqlite_store(&store, other_file(site), NULL));
    struct user user = open_user(&store, "raw", 50);
    ask_as_host(host, "BEGIN");
    ask_as_host(host, "SELECT count(*) FROM posts");
    assert_result(append_as(&user, 1, "unlocked"), WPCRON_BUSY);
    assert_ok(lock_as(&user));
    assert_result(append_as(&user, 1, "locked"), WPCRON_BUSY);
    unlock_as(&user);
    ask_as_host(host, "COMMIT");
    assert_ok(append_as(&user, 1, "a"));
    assert_string_equal(read_as(&user, 0), "1:a ");
    close_user(&user);
    wpcron_free_store(&store);
    sqlite3_close(host);
}

static void must_exist_creates_nothing(struct site *site)
{
    assert_error(open_file(other_file(site), WPCRON_MUST_EXIST), WPCRON_NOT_FOUND, "other.db");
    assert_int_equal(access(other_file(site), F_OK), -1);

    sqlite3 *host = open_as_host(other_file(site));
    ask_as_host(host, "CREATE TABLE posts (title)");
    assert_error(open_file(other_file(site), WPCRON_MUST_EXIST), WPCRON_NOT_FOUND, "holds no schedule");
    assert_int_equal(ask_as_host(host, "SELECT count(*) FROM sqlite_master"), 1);
    sqlite3_close(host);
}

static void what_is_no_database_is_named_and_untouched(struct site *site)
{
    const char *letter = repeated('x', 5000);
    wpcron_store store;

    write_file(other_file(site), letter, strlen(letter));
    assert_error(open_file(other_file(site), 0), WPCRON_CORRUPT, "other.db: file is not a database");
    assert_string_equal(read_file(other_file(site), NULL), letter);
    assert_error(open_file(formatted("%s/absent/site.db", site->directory), 0), WPCRON_STORE_FAILED, "No such file");
    assert_error(open_file(site->directory, 0), WPCRON_STORE_FAILED, site->directory);
    assert_error(wpcron_sqlite_store(&store, ":memory:", NULL), WPCRON_INVALID_ARGUMENT, "path of a file");
    assert_error(wpcron_sqlite_store(&store, "", NULL), WPCRON_INVALID_ARGUMENT, "path of a file");
    assert_error(wpcron_sqlite_store(&store, NULL, NULL), WPCRON_INVALID_ARGUMENT, "NULL");
}

static void a_relative_path_outlasts_a_change_of_directory(struct site *site)
{
    pid_t child = start_child();
    wpcron_store store;

    if (child == 0) {
        assert_int_equal(chdir(site->directory), 0);
        assert_ok(wpcron_sqlite_store(&store, "site.db", NULL));
        assert_int_equal(chdir("/"), 0);
        assert_ok(wpcron_schedule_single_event(open_handle(site, (wpcron_options){.store = &store}), T, "job", NULL));
        _exit(0);
    }
    assert_int_equal(wait_for_child(child), 0);
    assert_result(wpcron_next_scheduled(site->cron, "job", NULL), T);
}

static void a_write_that_the_disk_refuses_loses_nothing(struct site *site)
{
    pid_t child = start_child();

    if (child == 0) {
        const struct rlimit limit = {200000, 200000};
        struct user user = open_user(&site->store, "raw", 1000);

        assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
        assert_ok(append_as(&user, 1, "a"));
        assert_error(append_as(&user, 2, repeated('x', 500000)), WPCRON_OUTCOME_UNKNOWN, "site.db");
        assert_ok(append_as(&user, 2, "b"));
        assert_string_equal(read_as(&user, 0), "1:a 2:b ");
        _exit(0);
    }
    assert_int_equal(wait_for_child(child), 0);
}

/* The last connection to close removes the log. A child without locks of its own would go on writing to it. */
static void outlive_the_parent(struct site *site, bool parent_is_locking)
{
    const wpcron_store store = site->store; /* the site's own is shared with the child */
    struct user user = open_user(&store, "raw", 20000);

    close_handle(site, site->cron);
    if (parent_is_locking)
        assert_ok(lock_as(&user));
    pid_t child = start_child();
    if (child == 0) {
        store.forked(user.session.data);
        assert_ok(append_as(&user, 1, "before"));
        site->runs++;
        WAIT_UNTIL(site->released);
        assert_ok(append_as(&user, 2, "after"));
        _exit(0);
    }
    unlock_as(&user);
    WAIT_UNTIL(site->runs == 1);
    assert_string_equal(read_as(&user, 0), "1:before ");
    close_user(&user);
    wpcron_free_store(&site->store);
    site->released = true;
    assert_int_equal(wait_for_child(child), 0);
    assert_int_equal(run_sql(site, "SELECT count(*) FROM wpcron_journal WHERE name = 'raw'"), 2);
    assert_int_equal(run_sql(site, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"), 1);
    assert_ok(make_store(site, &site->store, NULL));
}

static void a_child_keeps_its_writes_after_the_parent_has_closed(struct site *site)
{
    outlive_the_parent(site, false);
}

static void so_does_one_forked_while_the_lock_was_held(struct site *site)
{
    outlive_the_parent(site, true);
}

static void a_child_that_inherits_the_hosts_connection_is_refused(struct site *site)
{
    sqlite3 *host = open_as_host(database_in(site->directory));

    ask_as_host(host, "SELECT count(*) FROM wpcron_journal");
    pid_t child = start_child();
    if (child == 0) {
        assert_error(wpcron_schedule_single_event(site->cron, T, "job", NULL), WPCRON_STORE_FAILED, "before fork()");
        _exit(0);
    }
    assert_int_equal(wait_for_child(child), 0);
    assert_ok(wpcron_schedule_single_event(site->cron, T, "job", NULL));
    sqlite3_close(host);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(the_hosts_settings_and_tables_are_left_alone, 0),
        CASE(the_store_conforms_without_a_log_too, 0),
        CASE(a_file_of_the_stores_own_making_is_private_and_has_a_log, 0),
        CASE(a_busy_database_is_waited_out_within_the_limit, 0),
        CASE(a_commit_that_a_reader_holds_up_changes_nothing, 0),
        CASE(must_exist_creates_nothing, 0),
        CASE(what_is_no_database_is_named_and_untouched, 0),
        CASE(a_relative_path_outlasts_a_change_of_directory, 0),
        CASE(a_write_that_the_disk_refuses_loses_nothing, 0),
        CASE(a_child_keeps_its_writes_after_the_parent_has_closed, 0),
        CASE(so_does_one_forked_while_the_lock_was_held, 0),
        CASE(a_child_that_inherits_the_hosts_connection_is_refused, 0),
    };

    return run_on_every_store(cases);
}
