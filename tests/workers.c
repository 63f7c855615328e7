/* Running without traffic: worker threads, and the descriptor and timeout for an event loop. */
#include "support/actions.h"

#include <poll.h>
#include <unistd.h>

/* So long that what a case sees in time must have come by a signal. */
#define NO_POLLING (HOUR * 1000)

static void workers_run_side_by_side_with_no_tick(struct site *site)
{
    on(site->cron, "a", held, site);
    assert_ok(wpcron_start(site->cron, 4));
    add_numbered(site->cron, EVENT(.hook = "a"), 10);
    WAIT_UNTIL(site->inside == 4);
    site->released = true;
    WAIT_UNTIL(site->runs == 10);
    assert_ok(wpcron_stop(site->cron, -1));
    assert_int_equal(site->most, 4);
    assert_json(history(site->cron, QUERY(.offset = 9), "trigger"), "['worker']");
}

static int expect_to_be_due(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_true(wpcron_now(cron) >= event->timestamp);
    return counted(cron, event, data);
}

static void a_worker_sleeps_until_the_second_of_an_event(struct site *site)
{
    close_handle(site, site->cron);
    wpcron *cron = open_real_time(site, OPTIONS(.poll_ms = NO_POLLING));
    on(cron, "a", expect_to_be_due, site);
    add(cron, .hook = "a", .timestamp = wpcron_now(cron) + HOUR);
    assert_ok(wpcron_start(cron, 2));
    add(cron, .hook = "a", .timestamp = wpcron_now(cron) + 1);
    WAIT_UNTIL(site->runs == 1);
}

static void workers_follow_an_injected_clock(struct site *site)
{
    on(reopen(site, OPTIONS(.poll_ms = 5)), "a", counted, site);
    add(site->cron, .hook = "a", .schedule = "daily");
    assert_ok(wpcron_start(site->cron, 1));
    WAIT_UNTIL(site->runs == 1);
    site->now += DAY;
    WAIT_UNTIL(site->runs == 2);
}

static void workers_wake_for_a_new_callback_and_for_a_resume(struct site *site)
{
    wpcron *cron = reopen(site, OPTIONS(.poll_ms = NO_POLLING));

    add(cron, .hook = "a");
    add(cron, .hook = "a", .group = "g");
    assert_result(wpcron_pause(cron, NULL, "g"), 1);
    assert_ok(wpcron_start(cron, 1));
    on(cron, "a", counted, site);
    WAIT_UNTIL(site->runs == 1);
    assert_result(wpcron_resume(cron, NULL, "g"), 1);
    WAIT_UNTIL(site->runs == 2);
}

static int64_t poll_interval(const struct site *site)
{
    return site->backend->traits & SIGNAL ? NO_POLLING : 5;
}

static void workers_wake_when_another_process_adds_work(struct site *site)
{
    pid_t child = start_child();

    if (child == 0) {
        for (int round = 0; round < 20; round++) {
            add(site->cron, .hook = "a");
            WAIT_UNTIL(site->runs > round);
        }
        _exit(0);
    }
    wpcron *cron = open_handle(site, OPTIONS(.poll_ms = poll_interval(site)));
    on(cron, "a", counted, site);
    assert_ok(wpcron_start(cron, 2));
    assert_ok(wait_for_child(child));
}

static void workers_keep_to_a_concurrency_limit_and_use_each_freed_slot(struct site *site)
{
    wpcron *other = open_handle(site, OPTIONS(.poll_ms = poll_interval(site)));

    on(site->cron, "a", held, site);
    on(other, "a", held, site);
    assert_ok(wpcron_set_policy(site->cron, "a", POLICY(.concurrency = 1)));
    assert_ok(wpcron_set_policy(other, "a", POLICY(.concurrency = 1)));
    add(site->cron, .hook = "a");
    start_thread(site, run_pass, site->cron);
    WAIT_UNTIL(site->inside == 1);
    site->now += 1;
    add_numbered(other, EVENT(.hook = "a"), 20);
    assert_ok(wpcron_start(other, 3));
    sleep_ms(20); /* the chance for a worker to break the limit */
    site->released = true;
    WAIT_UNTIL(site->runs == 21);
    assert_int_equal(site->most, 1);
}

static void a_stop_that_runs_out_of_time_still_stops_the_workers(struct site *site)
{
    on(site->cron, "a", held, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 3);
    assert_ok(wpcron_stop(site->cron, 0));
    assert_ok(wpcron_start(site->cron, 1));
    WAIT_UNTIL(site->inside == 1);
    assert_true(wpcron_start(site->cron, 1) < 0);
    assert_result(wpcron_stop(site->cron, 10), WPCRON_BUSY);
    site->released = true;
    assert_ok(wpcron_stop(site->cron, -1));
    assert_json(events(site->cron, NULL, "args"), "[[1], [2]]");
    assert_ok(wpcron_start(site->cron, 1));
    WAIT_UNTIL(site->runs == 3);
}

/* Is fast, but for the args [1000], with which it works until the handle shuts down. */
static int work_until_shutdown(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    if (json_integer_value(json_array_get(event->args, 0)) == 1000)
        WAIT_UNTIL(wpcron_should_stop(cron) == WPCRON_STOP_SHUTDOWN);
    return 0;
}

static void add_a_long_job_within_a_batch(struct site *site)
{
    on(site->cron, "a", work_until_shutdown, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 64);
    assert_result(run_at(site, T), 64);
    add(site->cron, .hook = "a", .args = json("[1000]"));
    add(site->cron, .hook = "a", .args = json("[1001]"));
}

static void check_orderly_end(struct site *site)
{
    assert_json(events(site->cron, NULL, "args attempt"), "[[[1001], 0]]");
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 65);
}

static void stopping_tells_a_workers_action_and_hands_back_its_batch(struct site *site)
{
    add_a_long_job_within_a_batch(site);
    assert_ok(wpcron_start(site->cron, 1));
    WAIT_UNTIL(site->counts[1000] == 1);
    assert_ok(wpcron_stop(site->cron, -1));
    check_orderly_end(site);
}

static void closing_waits_for_a_pass_on_the_hosts_own_thread(struct site *site)
{
    add_a_long_job_within_a_batch(site);
    start_thread(site, run_pass, site->cron);
    WAIT_UNTIL(site->counts[1000] == 1);
    reopen(site, OPTIONS(0));
    check_orderly_end(site);
}

static void closing_waits_for_a_spawned_thread(struct site *site)
{
    reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_THREAD));
    add_a_long_job_within_a_batch(site);
    assert_in_range(wpcron_tick(site->cron), 0, 1); /* 0 if the keeper has the lock, but it wakes the thread even so */
    WAIT_UNTIL(site->counts[1000] == 1);
    reopen(site, OPTIONS(0));
    check_orderly_end(site);
}

static void log_until_released(int, const char *, void *data)
{
    struct site *site = data;

    site->inside++;
    WAIT_UNTIL(site->released);
}

static int fail_at_1000(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    return json_integer_value(json_array_get(event->args, 0)) == 1000;
}

static void a_stop_while_a_failure_is_logged_begins_no_further_run(struct site *site)
{
    on(reopen(site, OPTIONS(.log = log_until_released, .log_data = site)), "a", fail_at_1000, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 64);
    assert_result(run_at(site, T), 64);
    add(site->cron, .hook = "a", .args = json("[1000]"));
    add(site->cron, .hook = "a", .args = json("[1001]"));
    assert_ok(wpcron_start(site->cron, 1));
    WAIT_UNTIL(site->inside == 1);
    assert_result(wpcron_stop(site->cron, 0), WPCRON_BUSY);
    site->released = true;
    assert_ok(wpcron_stop(site->cron, -1));
    assert_json(events(site->cron, NULL, "args attempt"), "[[[1001], 0]]");
}

static int stop_the_workers(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_true(wpcron_stop(cron, -1) <= 0);
    assert_result(wpcron_should_stop(cron), WPCRON_STOP_SHUTDOWN);
    return counted(cron, event, data);
}

static void a_worker_that_stops_the_workers_does_not_wait_for_itself(struct site *site)
{
    on(site->cron, "a", stop_the_workers, site);
    add(site->cron, .hook = "a");
    assert_ok(wpcron_start(site->cron, 2));
    WAIT_UNTIL(site->runs == 1);
}

static void workers_sit_out_an_outage_without_spinning(struct site *site)
{
    on(reopen_faulty(site, OPTIONS(.poll_ms = 20)), "a", counted, site);
    add(site->cron, .hook = "a");
    inject(&site->faulty, (struct fault){.on = ON_COMMIT, .times = -1, .result = WPCRON_STORE_FAILED});
    int64_t began = monotonic_ms();
    assert_ok(wpcron_start(site->cron, 2));
    WAIT_UNTIL(site->faulty.injected >= 6);
    assert_true(monotonic_ms() - began >= 15);
    inject(&site->faulty, (struct fault){0});
    WAIT_UNTIL(site->runs == 1);
    assert_true(site->logged >= 1);
}

static bool is_readable(int descriptor, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, timeout_ms) == 1;
}

static void the_timeout_is_the_time_until_something_can_run(struct site *site)
{
    close_handle(site, site->cron);
    wpcron *cron = open_real_time(site, OPTIONS(.poll_ms = NO_POLLING));
    int64_t now = wpcron_now(cron);
    add(cron, .hook = "unhandled");
    on(cron, "a", counted, site);
    assert_true(wpcron_timeout(cron) > 0);
    add(cron, .hook = "a", .timestamp = now + 20);
    assert_in_range(wpcron_timeout(cron), 1, 20000);
    add(cron, .hook = "a");
    assert_result(wpcron_timeout(cron), 0);
    assert_result(wpcron_run_due(cron, NULL), 1);
    assert_true(wpcron_timeout(cron) > 0);
}

static void the_descriptor_is_readable_from_a_change_until_the_timeout_is_asked(struct site *site)
{
    int descriptor = wpcron_descriptor(site->cron);

    assert_true(descriptor >= 0);
    on(site->cron, "a", counted, site);
    assert_true(wpcron_timeout(site->cron) > 0);
    assert_false(is_readable(descriptor, 0));
    add(site->cron, .hook = "a");
    assert_true(is_readable(descriptor, 10000));
    WAIT_UNTIL(wpcron_timeout(site->cron) == 0 && !is_readable(descriptor, 0));
    assert_result(wpcron_descriptor(site->cron), descriptor);
}

static void an_event_loop_runs_what_another_handle_adds(struct site *site)
{
    wpcron *cron = open_handle(site, OPTIONS(.flags = WPCRON_NO_THREADS, .poll_ms = poll_interval(site)));
    int descriptor = wpcron_descriptor(cron);

    on(cron, "a", counted, site);
    for (int round = 0; round < 5; round++) {
        int64_t timeout = wpcron_timeout(cron);

        assert_true(timeout > 0);
        add(site->cron, .hook = "a");
        WAIT_UNTIL((is_readable(descriptor, 0) || !(site->backend->traits & SIGNAL)) && wpcron_timeout(cron) == 0);
        assert_result(wpcron_run_due(cron, NULL), 1);
    }
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(workers_run_side_by_side_with_no_tick, 0),
        CASE(a_worker_sleeps_until_the_second_of_an_event, 0),
        CASE(workers_follow_an_injected_clock, 0),
        CASE(workers_wake_for_a_new_callback_and_for_a_resume, 0),
        CASE(workers_wake_when_another_process_adds_work, PROCESSES),
        CASE(workers_keep_to_a_concurrency_limit_and_use_each_freed_slot, HANDLES),
        CASE(a_stop_that_runs_out_of_time_still_stops_the_workers, 0),
        CASE(stopping_tells_a_workers_action_and_hands_back_its_batch, 0),
        CASE(closing_waits_for_a_pass_on_the_hosts_own_thread, 0),
        CASE(closing_waits_for_a_spawned_thread, 0),
        CASE(a_stop_while_a_failure_is_logged_begins_no_further_run, ANY_ONE),
        CASE(a_worker_that_stops_the_workers_does_not_wait_for_itself, ANY_ONE),
        CASE(workers_sit_out_an_outage_without_spinning, 0),
        CASE(the_timeout_is_the_time_until_something_can_run, 0),
        CASE(the_descriptor_is_readable_from_a_change_until_the_timeout_is_asked, 0),
        CASE(an_event_loop_runs_what_another_handle_adds, HANDLES),
    };

    return run_on_every_store(cases);
}
