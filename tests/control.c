/* What an operator does: cancel, edit, run now, retry, pause and resume. */
#include "support/actions.h"

static void a_query_without_conditions_changes_nothing_unless_it_says_everything(struct site *site)
{
    const wpcron_query *const empty[] = {NULL, QUERY(0), QUERY(.order = WPCRON_BY_ID, .flags = WPCRON_DESCENDING)};

    add_numbered(site->cron, EVENT(.hook = "a"), 3);
    for (size_t i = 0; i < COUNT_OF(empty); i++) {
        assert_result(wpcron_cancel(site->cron, empty[i]), WPCRON_INVALID_ARGUMENT);
        assert_result(wpcron_edit(site->cron, empty[i], EVENT(.hook = "b"), WPCRON_EDIT_HOOK), WPCRON_INVALID_ARGUMENT);
        assert_result(wpcron_run_now(site->cron, empty[i]), WPCRON_INVALID_ARGUMENT);
        assert_result(wpcron_retry(site->cron, empty[i]), WPCRON_INVALID_ARGUMENT);
        assert_result(wpcron_clean(site->cron, empty[i]), WPCRON_INVALID_ARGUMENT);
    }
    assert_result(wpcron_cancel(site->cron, QUERY(.hook = "a", .limit = 1)), 1);
    assert_json(events(site->cron, NULL, "args"), "[[1], [2]]");
    assert_result(wpcron_cancel(site->cron, ALL), 2);
}

static void a_series_that_has_run_since_it_was_listed_is_still_deleted_by_id(struct site *site)
{
    int64_t id = add(site->cron, .hook = "a", .interval = 60);

    on(site->cron, "a", counted, site);
    assert_result(run_at(site, T), 1);
    assert_result(wpcron_cancel(site->cron, QUERY(.id = id)), 1);
    assert_result(wpcron_cancel(site->cron, QUERY(.id = id)), 0);
    assert_result(run_at(site, T + 60), 0);
    assert_json(history(site->cron, QUERY(.id = id), "outcome due"), "[['complete', 0], ['canceled', 60]]");
}

static int cancel_itself_and_fail(wpcron *cron, const wpcron_event *event, void *data)
{
    unsigned both = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS;

    assert_result(wpcron_cancel(cron, QUERY(.id = event->id, .status = both)), 1);
    return failing(cron, event, data);
}

static void an_event_canceled_while_running_is_neither_retried_nor_repeated(struct site *site)
{
    on(site->cron, "a", cancel_itself_and_fail, site);
    assert_ok(wpcron_set_policy(site->cron, "a", POLICY(.retries = 3)));
    add(site->cron, .hook = "a");
    add(site->cron, .hook = "a", .interval = 60);
    assert_result(run_at(site, T), 2);
    assert_result(run_at(site, T + DAY), 0);
    assert_result(wpcron_verify(site->cron), 0);
    assert_json(history(site->cron, QUERY(.text = "out of paper"), "status"), "[8, 8]");
}

static void an_edit_changes_the_named_fields_and_keeps_the_id(struct site *site)
{
    const wpcron_event values = {
        .hook = "b", .args = json("[2]"), .timestamp = T + 9, .schedule = "daily", .group = "h", .priority = 2};
    const char *const steps[] = {"'b', [1], 5, 60, 'g', 1",    "'b', [2], 5, 60, 'g', 1",
                                 "'b', [2], 9, 60, 'g', 1",    "'b', [2], 9, 86400, 'g', 1",
                                 "'b', [2], 9, 86400, 'h', 1", "'b', [2], 9, 86400, 'h', 2"};
    int64_t id = add(site->cron, .hook = "a", .args = json("[1]"), .timestamp = T + 5, .interval = 60, .group = "g",
                     .priority = 1);

    for (unsigned i = 0; i < COUNT_OF(steps); i++) {
        assert_result(wpcron_edit(site->cron, QUERY(.id = id), &values, 1U << i), 1);
        assert_json(events(site->cron, QUERY(.id = id), "hook args due interval group priority"), "[[%s]]", steps[i]);
    }
    assert_result(wpcron_next_scheduled(reopen(site, OPTIONS(0)), "b", json("[2]")), T + 9);
    assert_result(wpcron_next_scheduled(site->cron, "a", json("[1]")), 0);
    assert_json(history(site->cron, NULL, "outcome"), "[]");
}

static void an_edit_can_change_the_kind_of_recurrence(struct site *site)
{
    add(site->cron, .hook = "a", .timestamp = T + 5, .schedule = "daily", .group = "g");
    assert_result(wpcron_edit(site->cron, ALL, EVENT(.cron = "0 8 * * *"), WPCRON_EDIT_RECURRENCE), 1);
    assert_json(events(site->cron, NULL, "due schedule interval cron"), "[[28800, null, 0, '0 8 * * *']]");
    assert_result(wpcron_edit(site->cron, ALL, EVENT(0), WPCRON_EDIT_RECURRENCE | WPCRON_EDIT_GROUP), 1);
    assert_json(events(site->cron, NULL, "due cron group"), "[[28800, null, null]]");
}

static void a_refused_edit_loses_nothing(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "a"), 2);
    assert_result(wpcron_edit(site->cron, ALL, EVENT(.hook = "b", .schedule = "monthly"),
                              WPCRON_EDIT_HOOK | WPCRON_EDIT_RECURRENCE),
                  WPCRON_INVALID_SCHEDULE);
    assert_result(wpcron_edit(site->cron, ALL, EVENT(.timestamp = -1), WPCRON_EDIT_TIMESTAMP),
                  WPCRON_INVALID_TIMESTAMP);
    assert_json(events(site->cron, NULL, "hook due"), "[['a', 0], ['a', 0]]");
}

static int edit_itself(wpcron *cron, const wpcron_event *event, void *data)
{
    const wpcron_event values = {.hook = "b", .args = json("['new']"), .timestamp = T + 7};
    unsigned fields = WPCRON_EDIT_HOOK | WPCRON_EDIT_ARGS | WPCRON_EDIT_TIMESTAMP;

    assert_result(wpcron_edit(cron, QUERY(.id = event->id), &values, fields), 1);
    return noted(cron, event, data);
}

static void an_edit_of_a_running_series_outlasts_the_run(struct site *site)
{
    json_t *seen = json("[]");

    on(site->cron, "a", edit_itself, seen);
    add(site->cron, .hook = "a", .args = json("['old']"), .interval = 60);
    assert_result(run_at(site, T), 1);
    assert_json(pick(seen, "hook args"), "[['a', ['old']]]");
    assert_json(events(reopen(site, OPTIONS(0)), NULL, "hook args due"), "[['b', ['new'], 7]]");
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_IN_PROGRESS)), 0);
}

static void a_series_run_now_twice_in_a_second_runs_twice_and_survives(struct site *site)
{
    json_t *seen = watch(site->cron, "a");

    assert_ok(wpcron_schedule_event(site->cron, T + 300, "hourly", "a", NULL));
    for (int round = 0; round < 2; round++) {
        assert_result(wpcron_run_now(site->cron, QUERY(.hook = "a")), 1);
        assert_result(run_at(site, T), 1);
        assert_json(events(site->cron, NULL, "due schedule"), "[[300, 'hourly']]");
    }
    assert_false(json_equal(json_at(seen, "0.idempotency_key"), json_at(seen, "1.idempotency_key")));
    assert_result(run_at(site, T + 300), 1);
    assert_json(events(site->cron, NULL, "due"), "[3900]");
}

static void a_single_event_run_now_is_used_up(struct site *site)
{
    add(site->cron, .hook = "a", .timestamp = T + DAY);
    assert_result(wpcron_run_now(site->cron, QUERY(.hook = "a")), 1);
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    assert_result(wpcron_tick(site->cron), 1);
    assert_result(run_at(site, T + DAY), 0);
    assert_int_equal(site->runs, 1);
}

static void a_failed_run_is_retried_once_under_its_id(struct site *site)
{
    int64_t id = add(site->cron, .hook = "a", .args = json("[1]"), .group = "g", .priority = 3);

    on(site->cron, "a", failing, site);
    assert_result(run_at(site, T), 1);
    json_t *seen = watch(reopen(site, OPTIONS(0)), "a");
    assert_result(wpcron_retry(site->cron, QUERY(.id = id)), 1);
    assert_result(wpcron_retry(site->cron, QUERY(.id = id)), 0);
    assert_result(run_at(site, T + 5), 1);
    assert_json(pick(seen, "id args group priority"), "[[%d, [1], 'g', 3]]", (int)id);
    assert_result(wpcron_retry(site->cron, ALL), 0);
}

static void a_retry_keeps_the_idempotency_key(struct site *site)
{
    json_t *seen = watch(site->cron, "a");

    on(site->cron, "a", failing, site);
    add(site->cron, .hook = "a");
    assert_result(run_at(site, T), 1);
    site->now = T + HOUR;
    assert_result(wpcron_retry(site->cron, ALL), 1);
    assert_result(run_at(site, T + HOUR), 1);
    assert_true(json_equal(json_at(seen, "0.idempotency_key"), json_at(seen, "1.idempotency_key")));
}

static void retrying_a_series_runs_it_once_more_and_keeps_its_times(struct site *site)
{
    add(site->cron, .hook = "a", .schedule = "daily");
    on(site->cron, "a", failing, site);
    assert_result(run_at(site, T), 1);
    assert_result(run_at(site, T + DAY), 1);
    assert_result(wpcron_retry(site->cron, QUERY(.hook = "a")), 1);
    assert_result(run_at(site, T + DAY + 5), 1);
    assert_json(events(site->cron, NULL, "due"), "[172800]");
}

static void canceled_events_are_retried_only_when_asked_for_by_status(struct site *site)
{
    add(site->cron, .hook = "a", .timestamp = T + DAY);
    assert_result(wpcron_cancel(site->cron, ALL), 1);
    assert_result(wpcron_retry(site->cron, ALL), 0);
    assert_result(wpcron_retry(site->cron, QUERY(.hook = "a", .status = WPCRON_STATUS_CANCELED)), 1);
    assert_json(events(site->cron, NULL, "hook due attempt"), "[['a', 86400, 0]]");
}

static void check_pause(struct site *site, const char *hook, const char *group, const char *paused)
{
    int64_t count = (int64_t)json_array_size(json("%s", paused));

    add(site->cron, .hook = "a", .args = json("[0]"));
    add(site->cron, .hook = "a", .args = json("[1]"), .group = "g");
    assert_result(wpcron_pause(site->cron, hook, group), 1);
    assert_result(wpcron_pause(site->cron, hook, group), 0);
    add(site->cron, .hook = "b", .args = json("[2]"), .group = "g");
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    on(site->cron, "b", counted, site);
    assert_json(events(site->cron, QUERY(.flags = WPCRON_ONLY_PAUSED), "args"), "%s", paused);
    assert_result(run_at(site, T), 3 - count);
    assert_result(wpcron_tick(site->cron), 0);
    assert_json(events(site->cron, QUERY(.limit = 1), "flags"), "[%d]", WPCRON_PAUSED);
    assert_result(wpcron_resume(site->cron, hook, group), 1);
    assert_result(wpcron_resume(site->cron, hook, group), 0);
    assert_result(run_at(site, T), count);
}

static void paused_events_wait_across_a_restart_and_are_not_used_up(struct site *site)
{
    check_pause(site, "a", NULL, "[[0], [1]]");
    check_pause(site, NULL, "g", "[[1], [2]]");
    check_pause(site, NULL, NULL, "[[0], [1], [2]]");
    assert_int_equal(site->runs, 9);
}

static void each_pause_needs_its_own_resume_and_holds_in_every_handle(struct site *site)
{
    wpcron *other = open_handle(site, OPTIONS(0));

    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a", .group = "g");
    assert_result(wpcron_pause(other, "a", NULL), 1);
    assert_result(wpcron_pause(other, NULL, "g"), 1);
    assert_result(wpcron_pause(other, NULL, NULL), 1);
    assert_json(status_at(site->cron, "paused"), "{'all': true, 'hooks': ['a'], 'groups': ['g']}");
    assert_result(wpcron_resume(other, NULL, NULL), 1);
    assert_result(run_at(site, T), 0);
    assert_result(wpcron_resume(other, "a", NULL), 1);
    assert_result(run_at(site, T), 0);
    assert_result(wpcron_resume(other, NULL, "g"), 1);
    assert_result(run_at(site, T), 1);
}

static void wordpress_events_that_an_operator_moves_together_do_not_swallow_each_other(struct site *site)
{
    on(site->cron, "a", counted, site);
    for (int64_t days = 0; days < 3; days++) {
        assert_ok(wpcron_schedule_single_event(site->cron, T + days * DAY, "a", NULL));
        assert_ok(wpcron_schedule_single_event(site->cron, T + days * DAY, "b", NULL));
    }
    assert_result(wpcron_run_now(site->cron, QUERY(.hook = "a")), 3);
    assert_result(run_at(site, T), 3);
    assert_result(wpcron_edit(site->cron, ALL, EVENT(.timestamp = T + 1), WPCRON_EDIT_TIMESTAMP), 3);
    assert_json(events(site->cron, NULL, "due"), "[1, 1, 1]");
}

static void series_edited_together_still_follow_ensure(struct site *site)
{
    assert_ok(wpcron_ensure_event(site->cron, T, "hourly", "a", NULL));
    assert_ok(wpcron_ensure_event(site->cron, T, "hourly", "b", NULL));
    assert_result(wpcron_edit(site->cron, ALL, EVENT(.timestamp = T + 1), WPCRON_EDIT_TIMESTAMP), 2);
    assert_ok(wpcron_ensure_event(site->cron, T + 2, "daily", "b", NULL));
    assert_json(events(site->cron, NULL, "schedule"), "['hourly', 'daily']");
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_query_without_conditions_changes_nothing_unless_it_says_everything, ANY_ONE),
        CASE(a_series_that_has_run_since_it_was_listed_is_still_deleted_by_id, 0),
        CASE(an_event_canceled_while_running_is_neither_retried_nor_repeated, 0),
        CASE(an_edit_changes_the_named_fields_and_keeps_the_id, 0),
        CASE(an_edit_can_change_the_kind_of_recurrence, 0),
        CASE(a_refused_edit_loses_nothing, 0),
        CASE(an_edit_of_a_running_series_outlasts_the_run, 0),
        CASE(a_series_run_now_twice_in_a_second_runs_twice_and_survives, 0),
        CASE(a_single_event_run_now_is_used_up, 0),
        CASE(a_failed_run_is_retried_once_under_its_id, 0),
        CASE(a_retry_keeps_the_idempotency_key, 0),
        CASE(retrying_a_series_runs_it_once_more_and_keeps_its_times, 0),
        CASE(canceled_events_are_retried_only_when_asked_for_by_status, 0),
        CASE(paused_events_wait_across_a_restart_and_are_not_used_up, 0),
        CASE(each_pause_needs_its_own_resume_and_holds_in_every_handle, HANDLES),
        CASE(wordpress_events_that_an_operator_moves_together_do_not_swallow_each_other, 0),
        CASE(series_edited_together_still_follow_ensure, 0),
    };

    return run_on_every_store(cases);
}
