/* The status and health reports. */
#include "support/actions.h"

static void check_verdict(wpcron *cron, int level)
{
    const char *const words[] = {"ok", "warning", "critical"};
    json_t *report = NULL;

    assert_result(wpcron_health(cron, &report), level);
    assert_json(json_at(keep_json(report), "status"), "'%s'", words[level]);
    assert_int_equal(json_array_size(json_at(report, "findings")) > 0, level > 0);
}

static void check_finding(wpcron *cron, const char *kind, const char *hook, int count)
{
    const json_t *found = finding(cron, kind);

    assert_non_null(found);
    assert_json(json_at(found, "hook"), "%s", hook);
    assert_json(json_at(found, "count"), "%d", count);
}

static void a_site_that_keeps_up_is_well(struct site *site)
{
    check_verdict(site->cron, 0);
    on(site->cron, "a", counted, site);
    assert_ok(wpcron_ensure_event(site->cron, T, "weekly", "a", NULL));
    assert_result(run_at(site, T), 1);
    site->now = T + 6 * DAY;
    check_verdict(site->cron, 0);
    check_verdict(reopen(site, OPTIONS(0)), 0);
    assert_json(status_at(site->cron, "last_pass"), "1893974400");
}

static void the_status_counts_events_by_hook_and_by_schedule(struct site *site)
{
    on(site->cron, "a", failing, site);
    add(site->cron, .hook = "a", .schedule = "hourly");
    assert_result(run_at(site, T), 1);
    add(site->cron, .hook = "a", .timestamp = T - 5);
    add(site->cron, .hook = "a", .group = "g");
    add(site->cron, .hook = "b", .schedule = "hourly", .timestamp = T + 9);
    assert_result(wpcron_pause(site->cron, NULL, "g"), 1);
    assert_json(status_at(site->cron, "counts"),
                "{'pending': 4, 'due': 1, 'in-progress': 0, 'paused': 1, "
                "'unhandled': 1, 'complete': 0, 'failed': 1, 'canceled': 0, 'retried': 0}");
    assert_json(status_at(site->cron, "hooks.a"), "{'pending': 3, 'due': 1, 'in-progress': 0, 'paused': 1, "
                                                  "'next': 1893974395, 'failures': 1, 'callback': 'here'}");
    assert_json(status_at(site->cron, "schedules.hourly"), "2");
    assert_json(status_at(site->cron, "spawn"), "'inline'");
    assert_json(status_at(site->cron, "now"), "1893974400");
}

static void an_overdue_event_is_late_and_then_missed(struct site *site)
{
    on(site->cron, "a", counted, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 2);
    check_verdict(site->cron, 0);
    site->now = T + 4 * MINUTE;
    assert_json(json_at(finding(site->cron, "late"), "count"), "2");
    assert_null(finding(site->cron, "missed"));
    site->now = T + 2 * HOUR;
    assert_json(json_at(finding(site->cron, "missed"), "count"), "2");
    assert_non_null(finding(site->cron, "no_recent_pass"));
    check_verdict(site->cron, 2);
    assert_result(wpcron_run_due(site->cron, NULL), 2);
    check_verdict(site->cron, 0);
}

static void a_site_without_ticks_is_given_longer(struct site *site)
{
    on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_DISABLED)), "a", counted, site);
    add(site->cron, .hook = "a");
    site->now = T + 10 * MINUTE;
    assert_null(finding(site->cron, "late"));
    site->now = T + 30 * MINUTE;
    assert_non_null(finding(site->cron, "late"));
    assert_null(finding(site->cron, "missed"));
}

static void a_pause_is_reported_and_its_events_are_not_late(struct site *site)
{
    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a");
    assert_result(wpcron_pause(site->cron, "a", NULL), 1);
    site->now = T + DAY;
    assert_non_null(finding(site->cron, "paused"));
    assert_null(finding(site->cron, "missed"));
    check_verdict(site->cron, 1);
}

static void a_hook_that_no_runner_serves_is_named_to_a_handle_without_callbacks(struct site *site)
{
    add(site->cron, .hook = "a");
    add(site->cron, .hook = "later", .timestamp = T + DAY);
    add_numbered(site->cron, EVENT(.hook = "orphan"), 2);
    assert_json(status_at(site->cron, "hooks.orphan.callback"), "'unknown'");
    on(site->cron, "a", counted, site);
    on(site->cron, "later", counted, site);
    assert_result(run_at(site, T), 1);
    wpcron *cron = reopen(site, OPTIONS(0));
    assert_json(status_at(cron, "hooks.orphan.callback"), "'none'");
    assert_json(status_at(cron, "hooks.later.callback"), "'elsewhere'");
    assert_json(events(cron, QUERY(.flags = WPCRON_ONLY_UNHANDLED), "hook flags"), "[['orphan', 8], ['orphan', 8]]");
    check_finding(cron, "no_callback", "'orphan'", 2);
}

static void a_schedule_that_its_runner_lacks_is_reported(struct site *site)
{
    assert_ok(wpcron_add_schedule(site->cron, "often", 90, NULL));
    assert_ok(wpcron_schedule_event(site->cron, T + 1, "often", "a", NULL));
    on(site->cron, "a", counted, site);
    assert_null(finding(site->cron, "unknown_schedule"));
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    assert_contains(json_string_value(json_at(finding(site->cron, "unknown_schedule"), "message")), "often");
}

static void series_piled_up_by_a_check_without_args_are_named_and_collapsed_at_once(struct site *site)
{
    on(site->cron, "a", counted, site);
    for (int64_t request = 0; request < 50; request++) {
        assert_result(wpcron_next_scheduled(site->cron, "a", NULL), 0);
        assert_ok(wpcron_schedule_event(site->cron, T + 1 + request, "hourly", "a", json("[7]")));
    }
    assert_ok(wpcron_schedule_event(site->cron, T + 60, "hourly", "a", json("[8]")));
    assert_ok(wpcron_schedule_event(site->cron, T + 61, "daily", "a", json("[7]")));
    const json_t *found = finding(site->cron, "duplicate_series");
    assert_json(json_at(found, "hook"), "'a'");
    assert_in_range(json_integer_value(json_at(found, "count")), 49, 50);
    assert_contains(keep(json_dumps(found, 0)), "args");
    assert_result(wpcron_cancel(site->cron, QUERY(.hook = "a", .flags = WPCRON_ONLY_DUPLICATES)), 49);
    assert_json(events(site->cron, NULL, "due"), "[1, 60, 61]");
    check_verdict(site->cron, 0);
}

static void failures_in_a_row_are_reported_until_a_run_succeeds(struct site *site)
{
    on(site->cron, "a", failing, site);
    add(site->cron, .hook = "a", .interval = 60);
    assert_result(run_at(site, T), 1);
    assert_null(finding(site->cron, "repeated_failures"));
    for (int64_t minute = 1; minute < 5; minute++)
        assert_result(run_at(site, T + minute * MINUTE), 1);
    check_finding(reopen(site, OPTIONS(0)), "repeated_failures", "'a'", 5);
    on(site->cron, "a", counted, site);
    assert_result(run_at(site, T + 5 * MINUTE), 1);
    check_verdict(site->cron, 0);
}

static void a_run_that_never_ends_is_stuck(struct site *site)
{
    on(site->cron, "a", held, site);
    add(site->cron, .hook = "a");
    start_thread(site, run_pass, site->cron);
    WAIT_UNTIL(site->inside == 1);
    assert_null(finding(site->cron, "stuck"));
    site->now = T + DAY;
    check_finding(site->cron, "stuck", "'a'", 1);
}

static void the_run_of_a_dead_runner_is_stuck(struct site *site)
{
    add(site->cron, .hook = "a");
    crash_runner(site, "a", NULL);
    site->now = T + 10 * MINUTE;
    check_finding(site->cron, "stuck", "'a'", 1);
}

static void a_handle_without_callbacks_knows_the_schedules_of_the_runners(struct site *site)
{
    assert_ok(wpcron_add_schedule(site->cron, "often", 90, NULL));
    assert_ok(wpcron_schedule_event(site->cron, T, "often", "a", NULL));
    on(site->cron, "a", counted, site);
    assert_result(run_at(site, T), 1);
    check_verdict(reopen(site, OPTIONS(0)), 0);
    assert_ok(wpcron_schedule_event(site->cron, T + 1, "often", "a", json("[1]")));
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_site_that_keeps_up_is_well, 0),
        CASE(the_status_counts_events_by_hook_and_by_schedule, 0),
        CASE(an_overdue_event_is_late_and_then_missed, 0),
        CASE(a_site_without_ticks_is_given_longer, ANY_ONE),
        CASE(a_pause_is_reported_and_its_events_are_not_late, 0),
        CASE(a_hook_that_no_runner_serves_is_named_to_a_handle_without_callbacks, 0),
        CASE(a_schedule_that_its_runner_lacks_is_reported, 0),
        CASE(series_piled_up_by_a_check_without_args_are_named_and_collapsed_at_once, 0),
        CASE(failures_in_a_row_are_reported_until_a_run_succeeds, 0),
        CASE(a_run_that_never_ends_is_stuck, 0),
        CASE(the_run_of_a_dead_runner_is_stuck, PROCESSES),
        CASE(a_handle_without_callbacks_knows_the_schedules_of_the_runners, 0),
    };

    return run_on_every_store(cases);
}
