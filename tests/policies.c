/* A hook's policy: retries, concurrency, the time limit and missed runs. */
#include "support/actions.h"

static void set_policy(struct site *site, wpcron_action *action, const wpcron_policy *policy)
{
    on(site->cron, "a", action, site);
    assert_ok(wpcron_set_policy(site->cron, "a", policy));
}

static void a_failure_is_not_retried_by_default(struct site *site)
{
    set_policy(site, failing, POLICY(.retries = 5));
    set_policy(site, failing, NULL);
    add(site->cron, .hook = "a");
    assert_result(run_at(site, T), 1);
    assert_result(run_at(site, T + DAY), 0);
    assert_json(history(site->cron, NULL, "status attempt"), "[[8, 1]]");
}

static void retries_back_off_by_doubling_up_to_a_bound_and_keep_their_key(struct site *site)
{
    const int64_t delays[] = {100, 200, 400, 500, 500};
    json_t *seen = watch(site->cron, "a");

    set_policy(site, failing, POLICY(.retries = 5, .backoff = 100, .max_backoff = 500));
    add(site->cron, .hook = "a");
    assert_result(run_at(site, T), 1);
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        on(reopen(site, OPTIONS(0)), "a", noted, seen);
        set_policy(site, failing, POLICY(.retries = 5, .backoff = 100, .max_backoff = 500));
        int64_t next = wpcron_next_scheduled(site->cron, "a", NULL);
        assert_in_range(next - site->now, delays[i] * 3 / 4, delays[i]);
        assert_json(events(site->cron, NULL, "attempt"), "[%zu]", i + 1);
        assert_result(run_at(site, next - 1), 0);
        assert_result(run_at(site, next), 1);
        assert_true(
            json_equal(json_at(seen, "0.idempotency_key"), json_at(seen, formatted("%zu.idempotency_key", i + 1))));
    }
    assert_json(pick(seen, "attempt"), "[1, 2, 3, 4, 5, 6]");
    assert_json(history(site->cron, NULL, "status"), "[32, 32, 32, 32, 32, 8]");
    assert_result(wpcron_count(site->cron, NULL), 0);
}

static void retries_of_events_that_failed_together_are_spread_out(struct site *site)
{
    set_policy(site, failing, POLICY(.retries = 1, .backoff = 4000));
    add_numbered(site->cron, EVENT(.hook = "a"), 100);
    assert_result(run_at(site, T), 100);
    assert_in_range(wpcron_count(site->cron, QUERY(.until = T + 3500)), 10, 90);
    assert_result(wpcron_count(site->cron, QUERY(.since = T + 3000, .until = T + 4000)), 100);
}

static void the_default_backoff_runs_from_ten_seconds_to_an_hour(struct site *site)
{
    set_policy(site, failing, POLICY(.retries = 1000));
    add(site->cron, .hook = "a");
    assert_result(run_at(site, T), 1);
    assert_in_range(wpcron_next_scheduled(site->cron, "a", NULL) - T, 7, 10);
    for (int i = 0; i < 1000; i++) {
        int64_t next = wpcron_next_scheduled(site->cron, "a", NULL);

        assert_in_range(next - site->now, i < 9 ? 7 : HOUR * 3 / 4, HOUR);
        assert_result(run_at(site, next), 1);
    }
    assert_result(wpcron_count(site->cron, NULL), 0);
}

static void a_series_is_retried_between_its_runs_and_keeps_its_phase(struct site *site)
{
    json_t *seen = watch(site->cron, "a");

    set_policy(site, failing, POLICY(.retries = 1));
    add(site->cron, .hook = "a", .schedule = "hourly");
    assert_result(run_at(site, T), 1);
    assert_result(run_at(site, T + 10), 1);
    assert_result(run_at(site, T + HOUR - 1), 0);
    assert_result(run_at(site, T + HOUR), 1);
    assert_json(pick(seen, "attempt"), "[1, 2, 1]");
    assert_json(events(site->cron, QUERY(.since = T + HOUR, .until = T + HOUR + 10), "attempt"), "[1]");
    assert_result(wpcron_unschedule_hook(site->cron, "a"), 1);
    assert_result(run_at(site, T + DAY), 0);
}

static void a_concurrency_limit_holds_across_handles(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "a"), 6);
    for (int i = 1; i <= 3; i++) {
        site->cron = open_handle(site, OPTIONS(0));
        set_policy(site, held, POLICY(.concurrency = 2));
        if (i == 3)
            break;
        start_thread(site, run_pass, site->cron);
        WAIT_UNTIL(site->inside == i);
    }
    assert_result(wpcron_tick(site->cron), 0);
    on(site->cron, "other", counted, site);
    add(site->cron, .hook = "other");
    assert_result(run_at(site, T), 1);
    site->released = true;
    join_threads(site);
    assert_int_equal(site->runs, 7);
    assert_int_equal(site->most, 2);
}

static int work_until_told_to_stop(wpcron *cron, const wpcron_event *event, void *data)
{
    WAIT_UNTIL(wpcron_should_stop(cron) == WPCRON_STOP_TIME_LIMIT);
    return counted(cron, event, data);
}

static int expect_no_stop(wpcron *cron, const wpcron_event *, void *)
{
    return wpcron_should_stop(cron);
}

static void each_run_can_poll_its_own_time_limit(struct site *site)
{
    set_policy(site, work_until_told_to_stop, POLICY(.time_limit_ms = 30));
    on(site->cron, "b", expect_no_stop, NULL);
    add_numbered(site->cron, EVENT(.hook = "a"), 2);
    add(site->cron, .hook = "b");
    assert_result(run_at(site, T), 3);
    assert_result(wpcron_should_stop(site->cron), 0);
    assert_json(history(site->cron, NULL, "outcome"), "['complete', 'complete', 'complete']");
    assert_true(json_integer_value(json_at(history(site->cron, NULL, "duration_us"), "1")) >= 29000);
}

static json_t *catch_up(struct site *site, const wpcron_policy *policy, int64_t now)
{
    json_t *seen = watch(site->cron, "a");

    set_policy(site, counted, policy);
    for (int pass = 0; pass < 20; pass++)
        assert_true(run_at(site, now) >= 0);
    return pick(seen, "due");
}

static void missed_runs_collapse_into_one_by_default(struct site *site)
{
    add(site->cron, .hook = "a", .interval = 60);
    assert_json(catch_up(site, NULL, T + 610), "[0]");
    assert_json(events(site->cron, NULL, "due"), "[660]");
}

static void the_latest_missed_runs_are_replayed_oldest_first(struct site *site)
{
    const wpcron_policy policy = {.missed = WPCRON_MISSED_REPLAY, .replay = 3};

    add(site->cron, .hook = "a", .interval = 60);
    assert_json(catch_up(site, &policy, T + 610), "[480, 540, 600]");
    assert_json(catch_up(site, &policy, T + 720), "[660, 720]");
    assert_int_equal(json_array_size(catch_up(site, POLICY(.missed = WPCRON_MISSED_REPLAY), T + DAY)), 10);
}

static void missed_calendar_runs_are_replayed_however_old_the_first(struct site *site)
{
    add(site->cron, .hook = "a", .cron = "*/5 * * * *", .timestamp = 2 * YEAR);
    assert_json(catch_up(site, POLICY(.missed = WPCRON_MISSED_REPLAY, .replay = 3), T + 610), "[0, 300, 600]");
    assert_json(events(site->cron, NULL, "due"), "[900]");
}

static void a_series_past_its_grace_is_skipped_but_a_single_event_is_not(struct site *site)
{
    const wpcron_policy policy = {.missed = WPCRON_MISSED_SKIP};

    add(site->cron, .hook = "a", .schedule = "hourly");
    add(site->cron, .hook = "a", .timestamp = T - 1);
    add(site->cron, .hook = "a", .timestamp = T + 1, .schedule = "daily");
    assert_json(catch_up(site, &policy, T + 301), "[-1, 1]");
    assert_json(history(site->cron, NULL, "due outcome"), "[[-1, 'complete'], [0, 'skipped'], [1, 'complete']]");
    assert_json(events(site->cron, NULL, "due"), "[3600, 86401]");
    assert_json(catch_up(site, &policy, T + 5 * HOUR + 10), "[18000]");
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_failure_is_not_retried_by_default, 0),
        CASE(retries_back_off_by_doubling_up_to_a_bound_and_keep_their_key, 0),
        CASE(retries_of_events_that_failed_together_are_spread_out, ANY_ONE),
        CASE(the_default_backoff_runs_from_ten_seconds_to_an_hour, ANY_ONE),
        CASE(a_series_is_retried_between_its_runs_and_keeps_its_phase, 0),
        CASE(a_concurrency_limit_holds_across_handles, HANDLES),
        CASE(each_run_can_poll_its_own_time_limit, ANY_ONE),
        CASE(missed_runs_collapse_into_one_by_default, 0),
        CASE(the_latest_missed_runs_are_replayed_oldest_first, 0),
        CASE(missed_calendar_runs_are_replayed_however_old_the_first, 0),
        CASE(a_series_past_its_grace_is_skipped_but_a_single_event_is_not, 0),
    };

    return run_on_every_store(cases);
}
