/* A store that fails, lags, or cannot tell whether it wrote. */
#include "support/actions.h"

static void fail_on(struct site *site, unsigned operations, int after, int times)
{
    inject(&site->faulty,
           (struct fault){.on = operations, .after = after, .times = times, .result = WPCRON_STORE_FAILED});
}

static void heal(struct site *site)
{
    inject(&site->faulty, (struct fault){0});
}

static void a_failed_write_changes_nothing_and_reaches_the_log(struct site *site)
{
    add(reopen_faulty(site, OPTIONS(0)), .hook = "a");
    fail_on(site, ON_COMMIT, 0, -1);
    assert_error(wpcron_schedule_single_event(site->cron, T, "b", NULL), WPCRON_STORE_FAILED, "injected fault");
    assert_int_equal(site->logged, 1);
    assert_result(wpcron_unschedule_hook(site->cron, "a"), WPCRON_STORE_FAILED);
    assert_result(wpcron_pause(site->cron, NULL, NULL), WPCRON_STORE_FAILED);
    assert_json(events(site->cron, NULL, "hook flags"), "[['a', 0]]");
    assert_json(history(site->cron, NULL, "hook"), "[]");
    heal(site);
    add(site->cron, .hook = "c");
    assert_json(events(reopen(site, OPTIONS(0)), NULL, "hook"), "['a', 'c']");
}

static void an_unreadable_store_is_not_taken_for_an_empty_one(struct site *site)
{
    add(site->cron, .hook = "a");
    fail_on(site, ON_GET, 0, -1);
    reopen_faulty(site, OPTIONS(0));
    assert_error(wpcron_next_scheduled(site->cron, "a", NULL), WPCRON_STORE_FAILED, "injected fault");
    assert_true(site->logged >= 1);
    assert_result(wpcron_schedule_single_event(site->cron, T, "b", NULL), WPCRON_STORE_FAILED);
    assert_int_equal(count_calls(&site->faulty, ON_WRITE), 0);
    heal(site);
    assert_result(wpcron_next_scheduled(site->cron, "a", NULL), T);
}

static void a_write_on_a_stale_load_is_redone_from_the_newer_one(struct site *site)
{
    add(site->cron, .hook = "a");
    const wpcron_option stale = stored_option(site, "cron");
    add(site->cron, .hook = "b");
    reopen_faulty(site, OPTIONS(0));
    inject(&site->faulty, (struct fault){.on = ON_GET, .times = 3, .stale = &stale});
    add(site->cron, .hook = "c");
    assert_true(count_calls(&site->faulty, ON_COMMIT) > 1);
    assert_json(events(reopen(site, OPTIONS(0)), NULL, "hook"), "['a', 'b', 'c']");
}

static void a_load_that_stays_stale_ends_in_busy(struct site *site)
{
    add(site->cron, .hook = "a");
    const wpcron_option stale = stored_option(site, "cron");
    add(site->cron, .hook = "b");
    reopen_faulty(site, OPTIONS(.busy_ms = 30));
    inject(&site->faulty, (struct fault){.on = ON_GET, .times = -1, .stale = &stale});
    assert_result(wpcron_schedule_single_event(site->cron, T, "c", NULL), WPCRON_BUSY);
    assert_json(events(reopen(site, OPTIONS(0)), NULL, "hook"), "['a', 'b']");
}

static void a_series_whose_advance_cannot_be_saved_stays_due_and_runs_next_time(struct site *site)
{
    on(reopen_faulty(site, OPTIONS(0)), "a", counted, site);
    assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", NULL));
    fail_on(site, ON_COMMIT, 0, 1);
    assert_result(run_at(site, T), WPCRON_STORE_FAILED);
    assert_int_equal(site->runs, 0);
    assert_json(events(site->cron, NULL, "due"), "[0]");
    assert_result(run_at(site, T), 1);
    assert_json(events(site->cron, NULL, "due"), "[3600]");
}

static void a_run_whose_end_cannot_be_saved_is_not_left_running_for_ever(struct site *site)
{
    on(reopen_faulty(site, OPTIONS(.lease_ms = 100)), "a", counted, site);
    add(site->cron, .hook = "a");
    fail_on(site, ON_COMMIT, 1, -1);
    assert_true(run_at(site, T) != 0);
    assert_int_equal(site->runs, 1);
    heal(site);
    WAIT_UNTIL(wpcron_run_due(site->cron, NULL) >= 0 && wpcron_verify(site->cron) == 0);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 1);
}

static void add_elsewhere(void *data)
{
    add((wpcron *)data, .hook = "elsewhere", .timestamp = T + 1);
}

static void check_doubt(struct site *site, bool performed, wpcron *rival)
{
    assert_true(wpcron_cancel(reopen_faulty(site, OPTIONS(0)), ALL) >= 0);
    inject(&site->faulty, (struct fault){.on = ON_COMMIT,
                                         .result = WPCRON_OUTCOME_UNKNOWN,
                                         .performed = performed,
                                         .meanwhile = rival ? add_elsewhere : NULL,
                                         .data = rival});
    int64_t id = add(site->cron, .hook = "a");
    assert_int_equal(site->faulty.injected, 1);
    assert_json(events(site->cron, QUERY(.hook = "a"), "id"), "[%d]", (int)id);
    assert_result(wpcron_verify(site->cron), rival ? 2 : 1);
}

static void a_commit_in_doubt_takes_effect_exactly_once(struct site *site)
{
    check_doubt(site, false, NULL);
    check_doubt(site, true, NULL);
}

/* Without a lock, the store lets a rival write between the doubt and its resolution. */
static void a_commit_in_doubt_is_told_from_a_rivals(struct site *site)
{
    wpcron *rival = open_handle(site, OPTIONS(0));

    site->faulty.table.lock = NULL;
    site->faulty.table.unlock = NULL;
    check_doubt(site, false, rival);
    check_doubt(site, true, rival);
}

static void add_much_and_fold(void *data)
{
    struct site *site = data;
    wpcron *rival = open_handle(site, OPTIONS(0));

    for (int i = 0; i < 100; i++)
        add_elsewhere(rival);
    close_handle(site, rival);
}

static void a_commit_in_doubt_is_not_made_twice_once_its_trace_is_gone(struct site *site)
{
    site->faulty.table.lock = NULL;
    site->faulty.table.unlock = NULL;
    reopen_faulty(site, OPTIONS(0));
    inject(&site->faulty, (struct fault){.on = ON_COMMIT,
                                         .result = WPCRON_OUTCOME_UNKNOWN,
                                         .performed = true,
                                         .meanwhile = add_much_and_fold,
                                         .data = site});
    int64_t result = wpcron_enqueue(site->cron, EVENT(.hook = "a"), 1, NULL);
    assert_true(result == 1 || result == WPCRON_OUTCOME_UNKNOWN);
    assert_result(wpcron_count(site->cron, QUERY(.hook = "a")), 1);
}

static void a_doubt_that_cannot_be_settled_is_reported_and_later_reads_tell_the_truth(struct site *site)
{
    reopen_faulty(site, OPTIONS(.busy_ms = 30));
    for (int performed = 0; performed <= 1; performed++) {
        inject(&site->faulty,
               (struct fault){.on = ON_COMMIT, .times = -1, .result = WPCRON_OUTCOME_UNKNOWN, .performed = performed});
        assert_result(wpcron_enqueue(site->cron, EVENT(.hook = "a"), 1, NULL), WPCRON_OUTCOME_UNKNOWN);
        heal(site);
        assert_result(wpcron_count(site->cron, NULL), performed);
    }
    add(site->cron, .hook = "b");
    assert_json(events(reopen(site, OPTIONS(0)), NULL, "hook"), "['a', 'b']");
}

static void a_write_waits_for_the_disk_unless_relaxed(struct site *site)
{
    wpcron *relaxed = open_handle(site, OPTIONS(.store = &site->faulty.table, .flags = WPCRON_RELAXED));

    assert_ok(wpcron_ensure_event(relaxed, T, "daily", "a", NULL));
    assert_int_equal(count_calls(&site->faulty, ON_SYNC), 0);
    assert_ok(wpcron_ensure_event(reopen_faulty(site, OPTIONS(0)), T, "daily", "a", NULL));
    assert_int_equal(count_calls(&site->faulty, ON_SYNC), 1); /* it changed nothing, but relied on that record */
    assert_ok(wpcron_ensure_event(site->cron, T, "daily", "a", NULL));
    assert_int_equal(count_calls(&site->faulty, ON_SYNC), 1);
    fail_on(site, ON_SYNC | ON_FOLD, 0, -1);
    assert_result(wpcron_enqueue(site->cron, EVENT(.hook = "b"), 1, NULL), WPCRON_OUTCOME_UNKNOWN);
    heal(site);
}

static void a_journal_that_asks_for_a_fold_gets_one_before_the_write(struct site *site)
{
    add(reopen_faulty(site, OPTIONS(0)), .hook = "a");
    inject(&site->faulty, (struct fault){.on = ON_APPEND, .result = WPCRON_STORE_MUST_FOLD});
    add(site->cron, .hook = "b");
    assert_int_equal(count_calls(&site->faulty, ON_FOLD), 1);
    assert_result(wpcron_verify(site->cron), 2);
}

static void churn(wpcron *cron, int count)
{
    json_t *args = json("['%s']", repeated('x', 60000));

    for (int i = 0; i < count; i++) {
        add(cron, .hook = "churn", .args = args);
        assert_result(wpcron_unschedule_hook(cron, "churn"), 1);
    }
}

static void a_fold_makes_only_a_handle_that_lagged_reload(struct site *site)
{
    wpcron *lagging = open_handle(site, OPTIONS(0));
    wpcron *current = open_handle(site, OPTIONS(.store = &site->faulty.table));

    assert_result(wpcron_count(lagging, NULL), 0);
    add(reopen(site, OPTIONS(0)), .hook = "a");
    assert_result(wpcron_count(current, NULL), 1);
    int loads = count_calls(&site->faulty, ON_GET);
    reopen(site, OPTIONS(0));
    assert_true(stored_option(site, "cron").revision > 0);
    add(site->cron, .hook = "b");
    assert_result(wpcron_count(current, NULL), 2);
    assert_int_equal(count_calls(&site->faulty, ON_GET), loads);
    assert_result(wpcron_count(lagging, NULL), 2);
}

static void a_growing_journal_is_folded_and_a_failed_fold_fails_no_write(struct site *site)
{
    add(reopen_faulty(site, OPTIONS(.flags = WPCRON_NO_HISTORY | WPCRON_RELAXED)), .hook = "a");
    fail_on(site, ON_FOLD, 0, 1);
    for (int round = 0; round < 100 && stored_option(site, "cron").revision == 0; round++)
        churn(site->cron, 10);
    assert_int_equal(site->faulty.injected, 1);
    assert_in_range(count_calls(&site->faulty, ON_FOLD), 2, 4);
    assert_result(wpcron_verify(site->cron), 1);
}

/* Each step leaves the hooks of `states` in place. */
static const char *const states[] = {"[]", "['a', 'b']", "['b']", "['c']", "[]"};

static int64_t take_step(wpcron *cron, size_t step)
{
    const wpcron_event two[] = {{.hook = "a", .args = json("['%s']", repeated('x', 60000))}, {.hook = "b"}};

    switch (step) {
    case 1:
        return wpcron_enqueue(cron, two, 2, NULL);
    case 2:
        return wpcron_unschedule_hook(cron, "a");
    case 3:
        return wpcron_edit(cron, ALL, EVENT(.hook = "c"), WPCRON_EDIT_HOOK);
    default:
        return wpcron_cancel(cron, ALL);
    }
}

static void check_steps_under_a_fault(struct site *site, const char *name)
{
    for (size_t step = 1; step < COUNT_OF(states); step++) {
        int64_t result = take_step(site->cron, step);

        if (result >= 0)
            continue;
        assert_true(result == WPCRON_STORE_FAILED || result == WPCRON_OUTCOME_UNKNOWN);
        const json_t *found = events(site->cron, NULL, "hook");
        if (result == WPCRON_OUTCOME_UNKNOWN && json_equal(found, json("%s", states[step])))
            continue;
        assert_json(found, "%s", states[step - 1]);
        assert_true(take_step(site->cron, step) > 0);
    }
    wpcron_close(take_handle(site, site->cron));
    assert_json(history(reopen(site, OPTIONS(.name = name)), NULL, "hook"), "['a', 'c']");
    assert_result(wpcron_verify(site->cron), 0);
}

static void whichever_call_fails_the_state_is_the_old_one_or_the_new_one(struct site *site)
{
    int after = 0;

    do {
        const char *name = formatted("fault-%d", after);

        reopen_faulty(site, OPTIONS(.name = name));
        fail_on(site, ON_ANY, after++, 1);
        check_steps_under_a_fault(site, name);
    } while (site->faulty.injected);
    assert_true(after > 4);
}

static void check_that_ticks_store_an_outcome_that_was_refused(struct site *site, unsigned flags)
{
    on(reopen_faulty(site, OPTIONS(.flags = flags)), "a", counted, site);
    add(site->cron, .hook = "a", .schedule = "hourly");
    fail_on(site, ON_COMMIT, 1, 1);
    assert_true(wpcron_tick(site->cron) != 0);
    site->now += 2;
    assert_in_range(wpcron_tick(site->cron), 0, 1);
    WAIT_UNTIL(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_IN_PROGRESS)) == 0);
    assert_result(wpcron_unschedule_hook(site->cron, "a"), 1);
}

/* Else its lease would run out in time, and another runner would repeat it. */
static void an_outcome_that_was_refused_is_stored_soon_after_with_or_without_threads(struct site *site)
{
    check_that_ticks_store_an_outcome_that_was_refused(site, 0);
    check_that_ticks_store_an_outcome_that_was_refused(site, WPCRON_NO_THREADS);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 2);
}

static void closing_stores_an_outcome_that_was_refused_or_says_that_it_could_not(struct site *site)
{
    for (int failures = 1; failures <= 2; failures++) {
        on(reopen_faulty(site, OPTIONS(.flags = WPCRON_NO_THREADS)), "a", counted, site);
        add(site->cron, .hook = "a");
        fail_on(site, ON_COMMIT, 1, failures);
        assert_result(run_at(site, T), WPCRON_STORE_FAILED);
        assert_result(wpcron_close(take_handle(site, site->cron)), failures == 1 ? 0 : WPCRON_STORE_FAILED);
        assert_result(wpcron_count(reopen(site, OPTIONS(0)), QUERY(.status = WPCRON_STATUS_COMPLETE)), 1);
    }
}

static void ticks_do_not_hammer_a_store_that_is_down(struct site *site)
{
    on(reopen_faulty(site, OPTIONS(0)), "a", counted, site);
    add(site->cron, .hook = "a");
    fail_on(site, ON_ANY, 0, -1);
    for (int i = 0; i < 1000; i++)
        assert_true(wpcron_tick(site->cron) <= 0);
    assert_in_range(site->faulty.injected, 1, 10);
    heal(site);
    site->now++;
    assert_result(wpcron_tick(site->cron), 1);
    assert_int_equal(site->runs, 1);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_failed_write_changes_nothing_and_reaches_the_log, 0),
        CASE(an_unreadable_store_is_not_taken_for_an_empty_one, 0),
        CASE(a_write_on_a_stale_load_is_redone_from_the_newer_one, HANDLES | BLOB),
        CASE(a_load_that_stays_stale_ends_in_busy, HANDLES | BLOB),
        CASE(a_series_whose_advance_cannot_be_saved_stays_due_and_runs_next_time, 0),
        CASE(a_run_whose_end_cannot_be_saved_is_not_left_running_for_ever, 0),
        CASE(a_commit_in_doubt_takes_effect_exactly_once, 0),
        CASE(a_commit_in_doubt_is_told_from_a_rivals, HANDLES),
        CASE(a_commit_in_doubt_is_not_made_twice_once_its_trace_is_gone, HANDLES),
        CASE(a_doubt_that_cannot_be_settled_is_reported_and_later_reads_tell_the_truth, 0),
        CASE(a_write_waits_for_the_disk_unless_relaxed, FILE_STORE),
        CASE(a_journal_that_asks_for_a_fold_gets_one_before_the_write, JOURNAL),
        CASE(a_fold_makes_only_a_handle_that_lagged_reload, JOURNAL),
        CASE(a_growing_journal_is_folded_and_a_failed_fold_fails_no_write, JOURNAL),
        CASE(whichever_call_fails_the_state_is_the_old_one_or_the_new_one, 0),
        CASE(an_outcome_that_was_refused_is_stored_soon_after_with_or_without_threads, 0),
        CASE(closing_stores_an_outcome_that_was_refused_or_says_that_it_could_not, 0),
        CASE(ticks_do_not_hammer_a_store_that_is_down, 0),
    };

    return run_on_every_store(cases);
}
