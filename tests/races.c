/* Two things at once: a close, a correction of the clock or a store's lapse, in the midst of other work. */
#include "support/actions.h"

#include <string.h>

static int correct_clock(wpcron *cron, const wpcron_event *event, void *data)
{
    ((struct site *)data)->now = T;
    return counted(cron, event, data);
}

static void a_clock_corrected_during_a_pass_runs_nothing_early(struct site *site)
{
    on(site->cron, "first", correct_clock, site);
    json_t *seen = watch(site->cron, "a");
    add(site->cron, .hook = "first", .priority = 1);
    add(site->cron, .hook = "a", .timestamp = T + MINUTE, .interval = HOUR);
    add(site->cron, .hook = "a", .timestamp = T + HOUR);
    run_at(site, T + DAY);
    assert_json(pick(seen, "due"), "[]");
    assert_json(events(site->cron, NULL, "due"), "[60, 3600]");
}

static void a_series_interrupted_while_the_clock_was_ahead_keeps_its_run(struct site *site)
{
    add(site->cron, .hook = "a", .interval = HOUR);
    site->now = T + YEAR;
    on(reopen_faulty(site, OPTIONS(0)), "a", counted, site);
    inject(&site->faulty, (struct fault){.on = ON_COMMIT, .after = 1, .times = -1, .result = WPCRON_STORE_FAILED});
    assert_result(run_at(site, T + YEAR), WPCRON_STORE_FAILED);
    assert_result(wpcron_close(take_handle(site, site->cron)), WPCRON_STORE_FAILED);
    site->now = T + 1;
    json_t *seen = watch(reopen(site, OPTIONS(0)), "a");
    assert_result(run_at(site, T + 1), 1);
    assert_json(pick(seen, "attempt"), "[2]");
    assert_json(events(site->cron, NULL, "due"), "[3600]");
}

static void a_series_handed_back_after_the_clock_was_ahead_is_not_stuck(struct site *site)
{
    on(reopen_faulty(site, OPTIONS(.busy_ms = 5, .flags = WPCRON_NO_THREADS)), "a", counted, site);
    add(site->cron, .hook = "a", .interval = HOUR);
    assert_result(run_at(site, T + YEAR), 1);
    inject(&site->faulty,
           (struct fault){.on = ON_COMMIT, .times = -1, .result = WPCRON_OUTCOME_UNKNOWN, .performed = true});
    assert_result(run_at(site, T + YEAR + HOUR), WPCRON_OUTCOME_UNKNOWN);
    inject(&site->faulty, (struct fault){0});
    assert_result(run_at(site, T + 1), 1);
    assert_json(events(site->cron, NULL, "due"), "[3600]");
}

static void events_brought_to_the_same_second_do_not_replace_each_other(struct site *site)
{
    on(site->cron, "a", counted, site);
    assert_ok(wpcron_schedule_single_event(site->cron, T + DAY, "a", NULL));
    assert_ok(wpcron_schedule_single_event(site->cron, T + 2 * DAY, "a", NULL));
    assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", NULL));
    assert_result(wpcron_run_now(site->cron, QUERY(.since = T + DAY)), 2);
    assert_result(run_at(site, T), 3);
    assert_json(events(site->cron, NULL, "schedule"), "['hourly']");
}

static int wait_for_close(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    while (wpcron_should_stop(cron) != WPCRON_STOP_SHUTDOWN)
        sleep_ms(1);
    return 0;
}

static int spawn_until_close(wpcron *cron, void *data)
{
    wait_for_close(cron, EVENT(0), data);
    sleep_ms(20); /* time for a close that did not wait to free the handle */
    ((struct site *)data)->released = true;
    return 0;
}

static void *tick(void *data)
{
    assert_result(wpcron_tick(data), 1);
    return NULL;
}

/* A sanitizer sees the tick touch the handle after its pass has ended. */
static void closing_waits_for_all_of_a_tick_on_another_thread(struct site *site)
{
    for (int round = 1; round <= 20; round++) {
        on(reopen(site, OPTIONS(0)), "a", wait_for_close, site);
        add(site->cron, .hook = "a");
        start_thread(site, tick, site->cron);
        WAIT_UNTIL(site->runs == round);
        close_handle(site, site->cron);
        join_threads(site);
    }
    on(reopen(site, OPTIONS(.spawner = spawn_until_close, .spawner_data = site)), "a", counted, site);
    add(site->cron, .hook = "a");
    start_thread(site, tick, site->cron);
    WAIT_UNTIL(site->runs == 21);
    close_handle(site, site->cron);
    assert_true(site->released);
}

static int close_in_spawner(wpcron *cron, void *data)
{
    ((struct site *)data)->runs++;
    assert_error(wpcron_close(cron), WPCRON_INVALID_ARGUMENT, "inside");
    return 0;
}

static void a_spawner_cannot_close_its_handle(struct site *site)
{
    on(reopen(site, OPTIONS(.spawner = close_in_spawner, .spawner_data = site)), "a", counted, site);
    add(site->cron, .hook = "a");
    tick(site->cron);
    assert_int_equal(site->runs, 1);
}

static void a_doubt_on_an_exclusive_journal_is_settled(struct site *site)
{
    site->faulty.table.flags |= WPCRON_STORE_EXCLUSIVE;
    reopen_faulty(site, OPTIONS(.busy_ms = 30));
    inject(&site->faulty, (struct fault){.on = ON_APPEND, .result = WPCRON_OUTCOME_UNKNOWN, .performed = true});
    add(site->cron, .hook = "a");
    inject(&site->faulty,
           (struct fault){.on = ON_APPEND, .times = -1, .result = WPCRON_OUTCOME_UNKNOWN, .performed = true});
    assert_result(wpcron_enqueue(site->cron, EVENT(.hook = "b"), 1, NULL), WPCRON_OUTCOME_UNKNOWN);
    inject(&site->faulty, (struct fault){0});
    assert_json(events(site->cron, NULL, "hook"), "['a', 'b']");
    add(site->cron, .hook = "c");
}

static void break_next_read(void *data)
{
    inject(data, (struct fault){.on = ON_READ, .result = WPCRON_STORE_FAILED, .performed = true});
}

static void a_read_that_breaks_off_still_settles_a_doubt(struct site *site)
{
    reopen_faulty(site, OPTIONS(0));
    inject(&site->faulty, (struct fault){.on = ON_APPEND,
                                         .result = WPCRON_OUTCOME_UNKNOWN,
                                         .performed = true,
                                         .meanwhile = break_next_read,
                                         .data = &site->faulty});
    add(site->cron, .hook = "a");
    assert_result(wpcron_verify(site->cron), 1);
}

/* A write that its sender has given up on, and that a slow connection delivers later. */
static wpcron_option delayed;

static int delay_update(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                        uint64_t revision)
{
    struct site *site = data;

    if (!site->released)
        delayed = (wpcron_option){memcpy(repeated(' ', size), bytes, size), size, revision};
    return site->released ? site->store.update_option(site->store.data, name, bytes, size, expected, revision)
                          : wpcron_fail(WPCRON_OUTCOME_UNKNOWN, "no answer");
}

static int get_from_site(void *data, const char *name, wpcron_option *option)
{
    const struct site *site = data;

    return site->store.get_option(site->store.data, name, option);
}

static void a_claim_that_lands_after_it_was_given_up_is_recovered_by_ticks(struct site *site)
{
    const wpcron_store slow = {
        .version = WPCRON_STORE_VERSION, .data = site, .get_option = get_from_site, .update_option = delay_update};

    add(site->cron, .hook = "a");
    on(reopen(site, OPTIONS(.store = &slow, .busy_ms = 5)), "a", counted, site);
    assert_result(run_at(site, T), WPCRON_OUTCOME_UNKNOWN);
    site->released = true;
    assert_result(wpcron_run_due(site->cron, LIMITS(.hooks = NAMES("another"))), 0);
    assert_ok(delay_update(site, "cron", delayed.bytes, delayed.size, delayed.revision - 1, delayed.revision));
    site->now += 2 * HOUR;
    tick_to_the_end(site->cron);
    assert_int_equal(site->runs, 1);
}

static int count_lock(void *data, const char *)
{
    ((struct site *)data)->inside++;
    return 0;
}

static void count_unlock(void *data, const char *)
{
    ((struct site *)data)->inside--;
}

/* A rival gets in before every write that is not under the lock. */
static int update_after_rival(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                              uint64_t revision)
{
    struct site *site = data;

    if (!site->inside)
        add(site->cron, .hook = "rival");
    return site->store.update_option(site->store.data, name, bytes, size, expected, revision);
}

static void a_store_without_a_journal_is_locked_after_a_conflict(struct site *site)
{
    const wpcron_store contended = {.version = WPCRON_STORE_VERSION,
                                    .data = site,
                                    .get_option = get_from_site,
                                    .update_option = update_after_rival,
                                    .lock = count_lock,
                                    .unlock = count_unlock};

    add(open_handle(site, OPTIONS(.store = &contended, .busy_ms = 100)), .hook = "a");
    assert_json(events(site->cron, NULL, "hook"), "['rival', 'a']");
}

static wpcron_option before_claim;

static int make_loads_stale(wpcron *cron, const wpcron_event *event, void *data)
{
    struct site *site = data;

    if (!site->runs)
        inject(&site->faulty, (struct fault){.on = ON_GET, .times = 3, .stale = &before_claim});
    return counted(cron, event, data);
}

static void a_stale_load_does_not_make_a_runner_forget_its_run(struct site *site)
{
    on(reopen_faulty(site, OPTIONS(.flags = WPCRON_NO_THREADS)), "a", make_loads_stale, site);
    add(site->cron, .hook = "a");
    before_claim = stored_option(site, "cron");
    assert_result(wpcron_run_due(site->cron, LIMITS(.count = 1)), 1);
    inject(&site->faulty, (struct fault){0});
    assert_result(run_at(site, T + DAY), 0);
    assert_json(history(site->cron, NULL, "outcome"), "['complete']");
}

static int look_from_another_handle(wpcron *, const wpcron_event *, void *other)
{
    assert_result(wpcron_count(other, QUERY(.status = WPCRON_STATUS_IN_PROGRESS)), 1);
    return 0;
}

static void an_edit_is_not_refused_for_a_run_that_has_ended_elsewhere(struct site *site)
{
    wpcron *other = open_handle(site, OPTIONS(0));

    on(site->cron, "a", look_from_another_handle, other);
    add(site->cron, .hook = "a", .interval = 60);
    assert_result(run_at(site, T), 1);
    assert_result(wpcron_edit(other, QUERY(.hook = "a"), EVENT(0), WPCRON_EDIT_RECURRENCE), 1);
}

static void a_backup_restored_under_an_open_handle_is_believed(struct site *site)
{
    add(site->cron, .hook = "a");
    const wpcron_option backup = stored_option(site, "cron");
    add(site->cron, .hook = "b");
    assert_ok(site->store.update_option(site->store.data, "cron", backup.bytes, backup.size,
                                        stored_option(site, "cron").revision, backup.revision));
    assert_json(events(site->cron, NULL, "hook"), "['a']");
}

static void run_one_more(void *data)
{
    struct site *site = data;
    wpcron *rival = site->handles[1];

    add(rival, .hook = "a", .args = json("['%s']", repeated('x', 3000)));
    assert_result(wpcron_cancel(rival, ALL), 1);
}

/* The rival can save no segment, and finishes another run whenever this handle saves one. */
static void steady_work_elsewhere_holds_up_no_pass_with_its_history(struct site *site)
{
    static struct faulty_store unsealing;

    wrap_store(&unsealing, &site->store);
    inject(&unsealing, (struct fault){.on = ON_SIDE, .times = -1, .result = WPCRON_STORE_FAILED});
    open_handle(site, OPTIONS(.store = &unsealing.table, .history_size = 8000));
    on(reopen_faulty(site, OPTIONS(.history_size = 8000)), "b", counted, site);
    inject(&site->faulty, (struct fault){.on = ON_SIDE, .times = 100, .meanwhile = run_one_more, .data = site});
    run_one_more(site);
    add(site->cron, .hook = "b");
    assert_result(run_at(site, T), 1);
    assert_in_range(site->faulty.injected, 1, 50);
}

static int read_wild_clock(void *, int64_t *now_ms, int64_t *up_since_ms)
{
    *now_ms = INT64_C(1893974400000000000); /* nanoseconds */
    *up_since_ms = 0;
    return 0;
}

static void a_stores_clock_in_the_wrong_unit_cannot_spoil_the_journal(struct site *site)
{
    wpcron_store store = site->store;

    store.clock = read_wild_clock;
    wpcron *cron = open_real_time(site, OPTIONS(.store = &store));
    on(cron, "a", counted, site);
    add(cron, .hook = "a");
    assert_error(wpcron_run_due(cron, NULL), WPCRON_STORE_FAILED, "clock");
    assert_result(wpcron_verify(cron), 1);
}

/* One byte of a sealed run goes bad, in a place where the line still reads as JSON. */
static void retrying_a_damaged_run_cannot_spoil_the_journal(struct site *site)
{
    const char *path = formatted("%s/cron.history.1.json", site->directory);
    const char *const places[] = {"victim", "xxxx"};

    on(site->cron, "victim", failing, site);
    add(site->cron, .hook = "victim", .args = json("['%s']", repeated('x', 60000)));
    assert_result(run_at(site, T), 1);
    size_t size = 0;
    char *bytes = read_file(path, &size);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *place = strstr(bytes, places[i]);

        *place = '\xff';
        write_file(path, bytes, size);
        assert_result(wpcron_retry(site->cron, ALL), WPCRON_CORRUPT);
        *place = places[i][0];
        write_file(path, bytes, size);
        assert_result(wpcron_verify(site->cron), 0);
    }
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_clock_corrected_during_a_pass_runs_nothing_early, 0),
        CASE(a_series_interrupted_while_the_clock_was_ahead_keeps_its_run, EXCLUSIVE),
        CASE(a_series_handed_back_after_the_clock_was_ahead_is_not_stuck, 0),
        CASE(events_brought_to_the_same_second_do_not_replace_each_other, ANY_ONE),
        CASE(closing_waits_for_all_of_a_tick_on_another_thread, ANY_ONE),
        CASE(a_spawner_cannot_close_its_handle, ANY_ONE),
        CASE(a_doubt_on_an_exclusive_journal_is_settled, JOURNAL),
        CASE(a_read_that_breaks_off_still_settles_a_doubt, JOURNAL),
        CASE(a_claim_that_lands_after_it_was_given_up_is_recovered_by_ticks, HANDLES | BLOB),
        CASE(a_store_without_a_journal_is_locked_after_a_conflict, HANDLES | BLOB),
        CASE(a_stale_load_does_not_make_a_runner_forget_its_run, HANDLES | BLOB),
        CASE(an_edit_is_not_refused_for_a_run_that_has_ended_elsewhere, HANDLES),
        CASE(a_backup_restored_under_an_open_handle_is_believed, HANDLES | BLOB),
        CASE(steady_work_elsewhere_holds_up_no_pass_with_its_history, ANY_ONE),
        CASE(a_stores_clock_in_the_wrong_unit_cannot_spoil_the_journal, ANY_ONE),
        CASE(retrying_a_damaged_run_cannot_spoil_the_journal, FILE_STORE),
    };

    return run_on_every_store(cases);
}
