/* Events that are long overdue, and clocks that go wrong. */
#include "support/actions.h"

#include <time.h>

static void an_hourly_event_first_due_in_1971_runs_once_and_keeps_its_phase(struct site *site)
{
    on(site->cron, "a", counted, site);
    assert_ok(wpcron_schedule_event(site->cron, YEAR + 17, "hourly", "a", NULL));
    assert_result(run_at(site, T + 20), 1);
    assert_result(run_at(site, T + 20), 0);
    assert_result(wpcron_next_scheduled(site->cron, "a", NULL), T + HOUR + 17);
}

static void a_thousand_ticks_within_the_due_second_make_one_run(struct site *site)
{
    int passes = 0;

    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a", .interval = 1);
    add(site->cron, .hook = "a", .cron = "* * * * *");
    for (int i = 0; i < 1000; i++)
        passes += wpcron_tick(site->cron);
    assert_in_range(passes, 1, 2);
    assert_int_equal(site->runs, 2);
}

static void a_clock_that_steps_back_five_seconds_repeats_nothing(struct site *site)
{
    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a");
    add(site->cron, .hook = "a", .interval = 60);
    add(site->cron, .hook = "a", .cron = "* * * * *");
    assert_result(run_at(site, T), 3);
    for (int64_t now = T - 5; now < T + 60; now++)
        assert_result(run_at(site, now), 0);
    assert_result(run_at(site, T + 60), 2);
}

static void tick_for_three_minutes(struct site *site)
{
    for (int64_t now = T + 10; now <= T + 3 * MINUTE; now += 10) {
        site->now = now;
        assert_in_range(wpcron_tick(site->cron), 0, 1);
    }
}

static void series_resume_after_a_jump_of_a_year_is_corrected(struct site *site)
{
    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a", .args = json("[0]"), .interval = 60);
    add(site->cron, .hook = "a", .args = json("[1]"), .cron = "* * * * *");
    add(site->cron, .hook = "a", .args = json("[2]"), .interval = 60, .timestamp = T + 2 * YEAR);
    assert_result(run_at(site, T + YEAR), 2);
    tick_for_three_minutes(site);
    assert_in_range(site->counts[0], 3, 5);
    assert_in_range(site->counts[1], 3, 5);
    assert_result(wpcron_next_scheduled(site->cron, "a", json("[2]")), T + 2 * YEAR);
}

static void series_resume_after_the_jump_in_a_host_that_opens_for_each_request(struct site *site)
{
    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a", .interval = 60);
    assert_result(run_at(site, T + YEAR), 1);
    for (int64_t now = T; now <= T + 3 * MINUTE; now += 30) {
        site->now = now;
        on(reopen(site, OPTIONS(0)), "a", counted, site);
        assert_in_range(wpcron_tick(site->cron), 0, 1);
    }
    assert_in_range(site->runs, 3, 5);
}

static void a_lease_taken_during_a_jump_is_not_stuck_for_a_year(struct site *site)
{
    add(site->cron, .hook = "a", .interval = 60);
    site->now = T + YEAR;
    crash_runner(site, "a", NULL);
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    tick_for_three_minutes(site);
    assert_true(site->runs >= 3);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_IN_PROGRESS)), 0);
}

static void a_retry_set_during_a_jump_is_not_stuck_for_a_year(struct site *site)
{
    on(site->cron, "a", failing, site);
    assert_ok(wpcron_set_policy(site->cron, "a", POLICY(.retries = 1)));
    add(site->cron, .hook = "a", .interval = 60);
    assert_result(run_at(site, T + YEAR), 1);
    tick_for_three_minutes(site);
    assert_true(site->runs >= 3);
}

static void a_device_that_boots_in_1970_schedules_and_runs_nothing(struct site *site)
{
    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a", .timestamp = 5);
    site->now = 30;
    assert_result(wpcron_now(site->cron), 30);
    assert_error(wpcron_schedule_single_event(site->cron, 30 + DAY, "b", NULL), WPCRON_CLOCK_NOT_SET, "clock");
    assert_result(wpcron_schedule_event(site->cron, 30 + DAY, "daily", "b", NULL), WPCRON_CLOCK_NOT_SET);
    assert_result(wpcron_ensure_event(site->cron, 30 + DAY, "daily", "b", NULL), WPCRON_CLOCK_NOT_SET);
    assert_result(wpcron_enqueue(site->cron, EVENT(.hook = "b"), 1, NULL), WPCRON_CLOCK_NOT_SET);
    assert_result(wpcron_run_due(site->cron, NULL), WPCRON_CLOCK_NOT_SET);
    assert_true(wpcron_tick(site->cron) <= 0);
    assert_int_equal(site->runs, 0);
    assert_json(events(site->cron, NULL, "hook"), "['a']");
    assert_result(run_at(site, T), 1);
}

static void the_default_clock_is_the_systems(struct site *site)
{
    int64_t before = time(NULL);

    close_handle(site, site->cron);
    wpcron *cron = open_real_time(site, OPTIONS(0));
    on(cron, "a", counted, site);
    add(cron, .hook = "a");
    assert_result(wpcron_tick(cron), 1);
    int64_t now = wpcron_now(cron);
    assert_in_range(now, before, time(NULL) + 1);
    assert_in_range(json_integer_value(json_at(history(cron, NULL, "started_ms"), "0")) / 1000, before, now + 1);
}

/* For some milliseconds, time() still gives the second before. */
static void a_tick_runs_what_was_enqueued_just_as_a_second_began(struct site *site)
{
    wpcron *cron = open_real_time(site, OPTIONS(0));
    const struct timespec next = {.tv_sec = wpcron_now(cron) + 1};

    on(cron, "a", counted, site);
    assert_ok(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &next, NULL));
    add(cron, .hook = "a");
    assert_result(wpcron_tick(cron), 1);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(an_hourly_event_first_due_in_1971_runs_once_and_keeps_its_phase, 0),
        CASE(a_thousand_ticks_within_the_due_second_make_one_run, 0),
        CASE(a_clock_that_steps_back_five_seconds_repeats_nothing, 0),
        CASE(series_resume_after_a_jump_of_a_year_is_corrected, 0),
        CASE(series_resume_after_the_jump_in_a_host_that_opens_for_each_request, 0),
        CASE(a_lease_taken_during_a_jump_is_not_stuck_for_a_year, PROCESSES),
        CASE(a_retry_set_during_a_jump_is_not_stuck_for_a_year, 0),
        CASE(a_device_that_boots_in_1970_schedules_and_runs_nothing, 0),
        CASE(the_default_clock_is_the_systems, 0),
        CASE(a_tick_runs_what_was_enqueued_just_as_a_second_began, ANY_ONE),
    };

    return run_on_every_store(cases);
}
