/* What the two SQL stores do alike. */
#include "sql/support/user.h"

#include "store/sql/database.h"

#include <stdio.h>
#include <unistd.h>

enum {
    PATIENT_MS = 20000
};

static void the_store_conforms(struct site *site)
{
    assert_conforms(&site->store);
}

/* No two stretches alike, so that parts cannot be swapped unnoticed. */
static char *counting(size_t size)
{
    char *text = repeated(' ', size + 16);

    for (size_t at = 0; at < size;)
        at += (size_t)snprintf(text + at, 16, "%zu,", at);
    text[size] = '\0';
    return text;
}

static void values_of_any_size_come_back_whole(struct site *site)
{
    const size_t sizes[] = {
        1, PART_SIZE - 1, PART_SIZE, PART_SIZE + 1, 2 * PART_SIZE, (size_t)soak(3, 300) * PART_SIZE + 7};
    struct user user = open_user(&site->store, "raw", PATIENT_MS);

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *value = counting(sizes[i]);

        assert_ok(append_as(&user, i + 1, value));
        assert_result(append_as(&user, i + 1, value), WPCRON_STORE_CONFLICT);
        assert_true(strcmp(read_as(&user, i), formatted("%zu:%s ", i + 1, value)) == 0);
        assert_string_equal(read_as(&user, i + 1), "");
        assert_ok(fold_as(&user, i + 1, value));
        assert_true(strcmp(load_as(&user), value) == 0);
    }
    assert_int_equal(run_sql(site, "SELECT max(length(bytes)) FROM wpcron_journal"), PART_SIZE);
    close_user(&user);
}

static void a_fold_keeps_the_records_since_the_fold_before(struct site *site)
{
    struct user user = open_user(&site->store, "raw", PATIENT_MS);

    for (uint64_t revision = 1; revision <= 6; revision++) {
        assert_ok(append_as(&user, revision, "r"));
        if (revision % 3 == 0)
            assert_ok(fold_as(&user, revision, "folded"));
    }
    assert_string_equal(read_as(&user, 3), "4:r 5:r 6:r ");
    assert_string_equal(read_as(&user, 1), "gap");
    assert_int_equal(run_sql(site, "SELECT count(*) FROM wpcron_journal WHERE name = 'raw'"), 4);
    assert_result(append_as(&user, 1, "late"), WPCRON_STORE_CONFLICT);
    assert_result(append_as(&user, 2, "late"), WPCRON_STORE_CONFLICT);
    close_user(&user);
}

static void a_read_under_the_lock_misses_nothing(struct site *site)
{
    const struct {
        int count;
        size_t size;
    } backlogs[] = {{0, 1}, {1, 1}, {46, 1}, {47, 1}, {48, 1}, {2, 2000}, {2, 2001}, {1, PART_SIZE + 1}};
    struct user writer = open_user(&site->store, "raw", PATIENT_MS);
    struct user reader = open_user(&site->store, "raw", PATIENT_MS);
    uint64_t head = 0;

    for (size_t i = 0; i < COUNT_OF(backlogs); i++) {
        uint64_t seen = ++head;

        assert_ok(append_as(&reader, seen, "mine"));
        for (int j = 0; j < backlogs[i].count; j++)
            assert_ok(append_as(&writer, ++head, counting(backlogs[i].size)));
        const char *expected = read_as(&writer, seen);
        assert_ok(lock_as(&reader));
        assert_true(strcmp(read_as(&reader, seen), expected) == 0);
        assert_string_equal(read_as(&reader, head), "");
        assert_ok(append_as(&reader, ++head, "locked"));
        unlock_as(&reader);
    }
    close_user(&reader);
    close_user(&writer);
}

/* As after a restore, or a failover to a replica that lagged. */
static void a_handle_follows_a_database_that_has_lost_commits(struct site *site)
{
    wpcron *other = NULL;

    assert_ok(wpcron_schedule_single_event(site->cron, T + HOUR, "kept", NULL));
    int64_t backup = run_sql(site, "SELECT max(revision) FROM wpcron_journal");
    assert_ok(wpcron_schedule_single_event(site->cron, T + HOUR, "lost", NULL));
    run_sql(site, formatted("DELETE FROM wpcron_journal WHERE revision > %d", (int)backup));
    other = open_handle(site, (wpcron_options){0});
    assert_ok(wpcron_schedule_single_event(other, T + HOUR, "in its place", NULL));

    assert_ok(wpcron_schedule_single_event(site->cron, T + HOUR, "later", NULL));
    assert_result(wpcron_next_scheduled(site->cron, "lost", NULL), 0);
    assert_result(wpcron_next_scheduled(site->cron, "in its place", NULL), T + HOUR);
    assert_result(wpcron_next_scheduled(other, "later", NULL), T + HOUR);
    assert_result(wpcron_verify(other), 3);
}

static void a_fold_of_lost_commits_replaces_nothing(struct site *site)
{
    struct user stale = open_user(&site->store, "raw", PATIENT_MS);
    struct user fresh = open_user(&site->store, "raw", PATIENT_MS);

    assert_ok(append_as(&stale, 1, "lost"));
    assert_ok(append_as(&stale, 2, "lost too"));
    assert_ok(append_as(&stale, 3, "made in a pause of the fold"));
    run_sql(site, "DELETE FROM wpcron_journal");
    for (uint64_t revision = 1; revision <= 3; revision++) {
        assert_ok(append_as(&fresh, revision, "new"));
        assert_ok(fold_as(&stale, 3, "stale"));
        assert_ok(fold_as(&stale, 2, "stale"));
        assert_null(load_as(&fresh));
    }
    assert_string_equal(read_as(&fresh, 0), "1:new 2:new 3:new ");
    close_user(&fresh);
    close_user(&stale);
}

static void a_deleted_record_is_reported_and_salvage_keeps_the_rest(struct site *site)
{
    json_t *report = NULL;

    for (int i = 0; i < 3; i++)
        assert_ok(wpcron_schedule_single_event(site->cron, T + HOUR, "job", json("[%d]", i)));
    run_sql(site, "DELETE FROM wpcron_journal WHERE revision = (SELECT max(revision) - 1 FROM wpcron_journal)");
    int64_t left = run_sql(site, "SELECT count(*) FROM wpcron_journal");
    wpcron *cron = open_handle(site, (wpcron_options){0});

    assert_error(wpcron_schedule_single_event(cron, T + HOUR, "more", NULL), WPCRON_CORRUPT, "lacks record");
    assert_result(wpcron_salvage(cron, &report), 1);
    json_decref(report);
    assert_result(wpcron_verify(cron), 2);
    assert_int_equal(run_sql(site, "SELECT count(*) FROM wpcron_journal WHERE name LIKE 'cron.damaged.%'"), left);
    assert_ok(wpcron_schedule_single_event(site->cron, T + HOUR, "more", NULL));
    assert_result(wpcron_verify(cron), 3);
}

static void a_record_without_its_last_part_is_corrupt(struct site *site)
{
    struct user user = open_user(&site->store, "raw", PATIENT_MS);

    assert_ok(append_as(&user, 1, counting(PART_SIZE + 1)));
    run_sql(site, "DELETE FROM wpcron_journal WHERE part = 0");
    assert_string_equal(read_as(&user, 0), "corrupt");
    close_user(&user);
}

static void a_prefix_keeps_schedules_apart(struct site *site)
{
    wpcron_store store;
    wpcron *cron = NULL;

    assert_ok(make_store(site, &store, "shop_"));
    assert_error(wpcron_open(&cron, &(wpcron_options){.store = &store, .flags = WPCRON_MUST_EXIST}), WPCRON_NOT_FOUND,
                 "no schedule");
    cron = open_handle(site, (wpcron_options){.store = &store});
    assert_ok(wpcron_schedule_single_event(cron, T + HOUR, "job", NULL));
    assert_result(wpcron_next_scheduled(site->cron, "job", NULL), 0);
    assert_true(run_sql(site, "SELECT count(*) FROM shop_journal") > 0);
    close_handle(site, cron);
    close_handle(site, open_handle(site, (wpcron_options){.store = &store, .flags = WPCRON_MUST_EXIST}));
    wpcron_free_store(&store);
}

static void a_prefix_that_is_no_plain_name_is_refused(struct site *site)
{
    const char *const prefixes[] = {"a b",  "a;--", "a'", "Shop_",
                                    "1st_", "a.b",  "@",  repeated('a', LONGEST_PREFIX + 1)};
    wpcron_store store;

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        assert_error(make_store(site, &store, prefixes[i]), WPCRON_INVALID_ARGUMENT, "prefix");
}

static void ten_hosts_can_create_the_tables_at_once(struct site *site)
{
    pid_t hosts[10];

    for (int i = 0; i < (int)COUNT_OF(hosts); i++) {
        wpcron_store store;

        hosts[i] = start_child();
        if (hosts[i] != 0)
            continue;
        assert_ok(make_store(site, &store, "new_"));
        site->inside++;
        WAIT_UNTIL(site->inside == (int)COUNT_OF(hosts));
        assert_ok(wpcron_schedule_single_event(open_handle(site, (wpcron_options){.store = &store}), T, "job",
                                               json("[%d]", i)));
        _exit(0);
    }
    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        assert_int_equal(wait_for_child(hosts[i]), 0);
    assert_true(run_sql(site, "SELECT max(revision) FROM new_journal") >= (int)COUNT_OF(hosts));
}

static void *add_ten(void *data)
{
    struct site *site = data;
    struct user user = open_user(&site->store, "raw", PATIENT_MS);

    for (int i = 0; i < 10; i++) {
        assert_ok(lock_as(&user));
        assert_ok(append_as(&user, (uint64_t)++site->runs, "r"));
        unlock_as(&user);
    }
    close_user(&user);
    return NULL;
}

static void more_threads_than_connections_all_get_their_turn(struct site *site)
{
    struct user holder = open_user(&site->store, "raw", PATIENT_MS);
    struct user reader = open_user(&site->store, "raw", PATIENT_MS);

    assert_ok(lock_as(&holder));
    for (int i = 0; i < 3 * POOL_SIZE; i++)
        start_thread(site, add_ten, site);
    for (int i = 0; i < 50; i++) /* while they pile up */
        assert_string_equal(read_as(&reader, 0), "");
    unlock_as(&holder);
    join_threads(site);
    assert_int_equal(run_sql(site, "SELECT count(*) FROM wpcron_journal WHERE name = 'raw'"), 30 * POOL_SIZE);
    close_user(&reader);
    close_user(&holder);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(the_store_conforms, 0),
        CASE(values_of_any_size_come_back_whole, 0),
        CASE(a_fold_keeps_the_records_since_the_fold_before, 0),
        CASE(a_read_under_the_lock_misses_nothing, 0),
        CASE(a_record_without_its_last_part_is_corrupt, 0),
        CASE(a_handle_follows_a_database_that_has_lost_commits, 0),
        CASE(a_fold_of_lost_commits_replaces_nothing, 0),
        CASE(a_deleted_record_is_reported_and_salvage_keeps_the_rest, 0),
        CASE(a_prefix_keeps_schedules_apart, 0),
        CASE(a_prefix_that_is_no_plain_name_is_refused, 0),
        CASE(ten_hosts_can_create_the_tables_at_once, 0),
        CASE(more_threads_than_connections_all_get_their_turn, 0),
    };

    return run_on_every_store(cases);
}
