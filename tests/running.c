/* One pass: what runs, in which order, and what becomes of a series. */
#include "support/actions.h"

/* Lets a hook prove fast, so that its next events are claimed in batches. */
static void warm_up(struct site *site, const char *hook)
{
    add_numbered(site->cron, EVENT(.hook = hook), 64);
    assert_result(wpcron_run_due(site->cron, NULL), 64);
}

static void due_events_run_by_priority_then_timestamp_then_id(struct site *site)
{
    json_t *seen = watch(site->cron, "a");

    on(site->cron, "b", noted, seen);
    warm_up(site, "a");
    warm_up(site, "b");
    json_array_clear(seen);
    add(site->cron, .hook = "a", .args = json("[5]"), .timestamp = T - 99, .priority = 11);
    add(site->cron, .hook = "b", .args = json("[2]"), .timestamp = T - 1);
    add(site->cron, .hook = "a", .args = json("[3]"), .timestamp = T - 1, .group = "g");
    add(site->cron, .hook = "b", .args = json("[4]"), .timestamp = T - 1);
    add(site->cron, .hook = "a", .args = json("[1]"), .timestamp = T - 2);
    add(site->cron, .hook = "b", .args = json("[0]"), .priority = 1);
    add(site->cron, .hook = "a", .args = json("[6]"), .timestamp = T + 1, .priority = 1);
    assert_result(run_at(site, T), 6);
    assert_json(pick(seen, "args"), "[[0], [1], [2], [3], [4], [5]]");
}

static void an_action_is_told_its_occurrence(struct site *site)
{
    json_t *seen = watch(site->cron, "a");
    int id = (int)add(site->cron, .hook = "a", .schedule = "hourly", .group = "g", .priority = 4);

    assert_result(run_at(site, T + 5), 1);
    assert_result(run_at(site, T + HOUR), 1);
    assert_json(pick(seen, "id due args schedule interval group priority status attempt"),
                "[[%d, 0, [], 'hourly', 3600, 'g', 4, 2, 1], [%d, 3600, [], 'hourly', 3600, 'g', 4, 2, 1]]", id, id);
    assert_true(json_string_length(json_at(seen, "0.idempotency_key")) > 0);
    assert_false(json_equal(json_at(seen, "0.idempotency_key"), json_at(seen, "1.idempotency_key")));
}

static void idempotency_keys_differ_between_sites(struct site *site)
{
    json_t *seen = json("[]");

    for (int i = 0; i < 2; i++) {
        on(reopen(site, OPTIONS(.name = formatted("site%d", i))), "a", noted, seen);
        add(site->cron, .hook = "a");
        assert_result(run_at(site, T), 1);
    }
    assert_false(json_equal(json_at(seen, "0.idempotency_key"), json_at(seen, "1.idempotency_key")));
}

static int schedule_itself(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    return wpcron_schedule_single_event(cron, event->timestamp, event->hook, event->args);
}

static void an_event_that_schedules_itself_again_waits_for_the_next_pass(struct site *site)
{
    on(site->cron, "a", schedule_itself, site);
    assert_ok(wpcron_schedule_single_event(site->cron, T, "a", NULL));
    assert_result(run_at(site, T), 1);
    assert_result(run_at(site, T), 1);
    assert_json(history(site->cron, NULL, "outcome"), "['complete', 'complete']");
    assert_result(wpcron_next_scheduled(site->cron, "a", NULL), T);
}

static int take_five_minutes(wpcron *cron, const wpcron_event *event, void *data)
{
    ((struct site *)data)->now += 5 * MINUTE;
    return counted(cron, event, data);
}

static void a_pass_covers_only_what_was_due_when_it_began(struct site *site)
{
    on(site->cron, "a", take_five_minutes, site);
    add(site->cron, .hook = "a", .interval = 60);
    add(site->cron, .hook = "a", .timestamp = T + 1);
    assert_result(run_at(site, T), 1);
}

static void a_daily_job_that_takes_five_minutes_starts_at_three_every_day(struct site *site)
{
    on(site->cron, "a", take_five_minutes, site);
    assert_ok(wpcron_schedule_event(site->cron, T + 3 * HOUR, "daily", "a", NULL));
    add(site->cron, .hook = "a", .cron = "0 3 * * *");
    for (int64_t day = T; day < T + 5 * DAY; day += DAY) {
        assert_result(run_at(site, day + 3 * HOUR - 1), 0);
        assert_result(run_at(site, day + 3 * HOUR), 2);
    }
}

static void a_calendar_series_keeps_its_local_hour_and_ends_with_its_last_year(struct site *site)
{
    const int64_t saturday = T + 82 * DAY; /* the clocks in Paris go forward on 31 March 2030 */

    add(site->cron, .hook = "a", .timestamp = saturday, .cron = "0 8 30,31 3 * 2030", .timezone = "Europe/Paris");
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    assert_result(run_at(site, saturday + 7 * HOUR), 1);
    assert_result(wpcron_next_scheduled(site->cron, "a", NULL), saturday + DAY + 6 * HOUR);
    assert_result(run_at(site, saturday + DAY + 6 * HOUR), 1);
    assert_result(wpcron_verify(site->cron), 0);
}

static int unschedule_its_hook(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    return wpcron_unschedule_hook(cron, event->hook) >= 1 ? 0 : WPCRON_FAILED;
}

static void a_callback_that_unschedules_its_own_hook_runs_no_more(struct site *site)
{
    on(site->cron, "a", unschedule_its_hook, site);
    assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", NULL));
    assert_result(run_at(site, T), 1);
    assert_result(run_at(site, T + HOUR), 0);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 1);
    assert_result(wpcron_verify(site->cron), 0);
}

/* The event with the args [1000] unschedules [1001] through another handle, and [1002] through its own. */
static int unschedule_followers(wpcron *cron, const wpcron_event *event, void *data)
{
    struct site *site = data;

    if (json_integer_value(json_array_get(event->args, 0)) == 1000) {
        assert_result(wpcron_clear_scheduled_hook(cron, "a", json("[1002]")), 1);
        /* That handle cannot tell whether a claimed single event has begun, and so does not count it. */
        assert_in_range(wpcron_clear_scheduled_hook(site->handles[1], "a", json("[1001]")), event->interval > 0, 1);
        if (!(site->backend->traits & (ANY_ONE | FILE_STORE)))
            sleep_ms(9); /* where a look costs a call to the store, a runner may let up to 8 ms pass between two */
    }
    return counted(cron, event, data);
}

static void an_event_unscheduled_since_its_batch_was_claimed_does_not_run(struct site *site)
{
    open_handle(site, OPTIONS(0));
    on(site->cron, "a", unschedule_followers, site);
    for (int64_t interval = 0; interval <= 60; interval += 60) {
        warm_up(site, "a");
        for (int i = 1000; i <= 1003; i++)
            add(site->cron, .hook = "a", .args = json("[%d]", i), .interval = interval);
        assert_result(run_at(site, T), 2);
        assert_int_equal(site->counts[1001] + site->counts[1002], 0);
    }
    assert_json(events(site->cron, NULL, "args"), "[[1000], [1003]]");
}

static void a_series_whose_schedule_is_not_registered_recurs_at_its_stored_interval(struct site *site)
{
    assert_ok(wpcron_add_schedule(site->cron, "often", 90, NULL));
    assert_ok(wpcron_schedule_event(site->cron, T, "often", "a", NULL));
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    assert_result(run_at(site, T), 1);
    assert_json(events(site->cron, NULL, "due schedule"), "[[90, 'often']]");
}

static void a_series_follows_the_present_interval_of_its_schedule(struct site *site)
{
    assert_ok(wpcron_add_schedule(site->cron, "often", 90, NULL));
    assert_ok(wpcron_schedule_event(site->cron, T, "often", "a", NULL));
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    assert_ok(wpcron_add_schedule(site->cron, "often", 30, NULL));
    assert_result(run_at(site, T), 1);
    assert_json(events(site->cron, NULL, "due interval"), "[[30, 30]]");
}

static void a_daily_job_that_fails_five_days_running_runs_on_the_sixth(struct site *site)
{
    on(site->cron, "a", failing, site);
    assert_ok(wpcron_schedule_event(site->cron, T, "daily", "a", NULL));
    for (int64_t day = 0; day < 6; day++) {
        assert_result(run_at(site, T + day * DAY), 1);
        assert_result(run_at(site, T + day * DAY + HOUR), 0);
    }
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_FAILED)), 6);
}

static void a_pass_keeps_to_its_limits(struct site *site)
{
    json_t *seen = watch(site->cron, "a");

    on(site->cron, "b", noted, seen);
    warm_up(site, "a");
    json_array_clear(seen);
    add_numbered(site->cron, EVENT(.hook = "a"), 4);
    add(site->cron, .hook = "a", .args = json("[4]"), .group = "g");
    add(site->cron, .hook = "a", .args = json("[5]"), .group = "h");
    add(site->cron, .hook = "b", .args = json("[6]"), .group = "h");
    int64_t id = add(site->cron, .hook = "a", .args = json("[7]"));
    int64_t later = add(site->cron, .hook = "a", .timestamp = T + 1);
    assert_result(wpcron_run_due(site->cron, LIMITS(.id = later)), 0);
    assert_result(wpcron_run_due(site->cron, LIMITS(.id = id)), 1);
    assert_result(wpcron_run_due(site->cron, LIMITS(.hooks = NAMES("b", "unknown"))), 1);
    assert_result(wpcron_run_due(site->cron, LIMITS(.exclude_groups = NAMES("", "g"))), 1);
    assert_result(wpcron_run_due(site->cron, LIMITS(.groups = NAMES("g"))), 1);
    assert_result(wpcron_run_due(site->cron, LIMITS(.count = 3, .groups = NAMES(""))), 3);
    assert_json(pick(seen, "args"), "[[7], [6], [5], [4], [0], [1], [2]]");
    assert_result(wpcron_tick(site->cron), 1);
}

/* Is fast, but for the args [1000]. */
static int dawdle_once(wpcron *cron, const wpcron_event *event, void *data)
{
    if (json_integer_value(json_array_get(event->args, 0)) == 1000)
        sleep_ms(300);
    return counted(cron, event, data);
}

static void a_pass_out_of_time_hands_back_the_rest_of_its_batch(struct site *site)
{
    on(site->cron, "a", dawdle_once, site);
    warm_up(site, "a");
    add(site->cron, .hook = "a", .args = json("[1000]"));
    add(site->cron, .hook = "a", .args = json("[1001]"));
    add(site->cron, .hook = "a", .args = json("[1002]"), .interval = 60);
    assert_result(wpcron_run_due(site->cron, LIMITS(.time_ms = 250)), 1);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_IN_PROGRESS)), 0);
    assert_result(run_at(site, T), 2);
    assert_json(history(site->cron, QUERY(.offset = 65), "due attempt"), "[[0, 1], [0, 1]]");
    assert_json(events(site->cron, NULL, "due"), "[60]");
}

static int hold_one(wpcron *cron, const wpcron_event *event, void *data)
{
    return (json_integer_value(json_array_get(event->args, 0)) == 1000 ? held : counted)(cron, event, data);
}

static void a_job_that_turns_out_slow_holds_no_others_hostage(struct site *site)
{
    wpcron *other = open_handle(site, OPTIONS(0));

    on(site->cron, "a", hold_one, site);
    on(other, "a", counted, site);
    warm_up(site, "a");
    add(site->cron, .hook = "a", .args = json("[1000]"));
    add(site->cron, .hook = "a", .args = json("[1001]"));
    start_thread(site, run_pass, site->cron);
    WAIT_UNTIL(site->inside == 1);
    WAIT_UNTIL(wpcron_run_due(other, NULL) == 1);
    site->released = true;
    join_threads(site);
    assert_int_equal(site->counts[1001], 1);
}

static void fast_events_share_their_commits(struct site *site)
{
    on(reopen_faulty(site, OPTIONS(0)), "a", counted, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 2000);
    assert_result(run_at(site, T), 2000);
    assert_in_range(count_calls(&site->faulty, ON_COMMIT), 2, 500);
    for (int i = 0; i < 2000; i++)
        assert_int_equal(site->counts[i], 1);
}

static void wordpress_events_that_advance_onto_each_other_become_one(struct site *site)
{
    on(site->cron, "a", counted, site);
    assert_ok(wpcron_schedule_event(site->cron, T - HOUR, "hourly", "a", NULL));
    assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", NULL));
    assert_result(run_at(site, T), 2);
    assert_json(events(reopen(site, OPTIONS(0)), NULL, "due"), "[3600]");
}

static int ask_to_run_again(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    if (((struct site *)data)->runs < 100)
        assert_result(wpcron_edit(cron, QUERY(.id = event->id), EVENT(.timestamp = T - 1), WPCRON_EDIT_TIMESTAMP), 1);
    return 0;
}

static void a_series_that_makes_itself_due_again_waits_for_the_next_pass(struct site *site)
{
    on(site->cron, "a", ask_to_run_again, site);
    add(site->cron, .hook = "a", .interval = 60);
    assert_result(run_at(site, T), 1);
    assert_result(run_at(site, T), 1);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(due_events_run_by_priority_then_timestamp_then_id, 0),
        CASE(an_action_is_told_its_occurrence, 0),
        CASE(idempotency_keys_differ_between_sites, 0),
        CASE(an_event_that_schedules_itself_again_waits_for_the_next_pass, 0),
        CASE(a_pass_covers_only_what_was_due_when_it_began, 0),
        CASE(a_daily_job_that_takes_five_minutes_starts_at_three_every_day, 0),
        CASE(a_calendar_series_keeps_its_local_hour_and_ends_with_its_last_year, 0),
        CASE(a_callback_that_unschedules_its_own_hook_runs_no_more, 0),
        CASE(an_event_unscheduled_since_its_batch_was_claimed_does_not_run, HANDLES),
        CASE(a_series_whose_schedule_is_not_registered_recurs_at_its_stored_interval, 0),
        CASE(a_series_follows_the_present_interval_of_its_schedule, 0),
        CASE(a_daily_job_that_fails_five_days_running_runs_on_the_sixth, 0),
        CASE(a_pass_keeps_to_its_limits, 0),
        CASE(a_pass_out_of_time_hands_back_the_rest_of_its_batch, 0),
        CASE(a_job_that_turns_out_slow_holds_no_others_hostage, HANDLES),
        CASE(fast_events_share_their_commits, 0),
        CASE(wordpress_events_that_advance_onto_each_other_become_one, 0),
        CASE(a_series_that_makes_itself_due_again_waits_for_the_next_pass, 0),
    };

    return run_on_every_store(cases);
}
