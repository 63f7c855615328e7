/* Claims: no second run while a runner lives, and another once it has died. */
#include "support/actions.h"

#include "base/clock.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LEASE = 60 /* seconds, by default */
};

/* The library's monotonic clock can be put forward, so that leases pass in no time and none hangs on a thread's luck.
 */
static _Atomic int64_t leaps_ns;

int64_t __real_clock_monotonic_ns(void);
int64_t __wrap_clock_monotonic_ns(void);
bool __real_clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns);
bool __wrap_clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns);

int64_t __wrap_clock_monotonic_ns(void)
{
    return __real_clock_monotonic_ns() + leaps_ns;
}

bool __wrap_clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns)
{
    return __real_clock_wait(condition, mutex, deadline_ns >= NEVER ? NEVER : deadline_ns - leaps_ns);
}

static void let_pass(struct site *site, int64_t seconds)
{
    site->now += seconds;
    leaps_ns += seconds * NS_PER_SECOND;
}

/* For a runner on `site->faulty`, which this heals. */
static void await_renewal_after(struct site *site, int64_t seconds)
{
    inject(&site->faulty, (struct fault){.on = ON_COMMIT});
    let_pass(site, seconds);
    WAIT_UNTIL(site->faulty.injected);
}

static void check_left_alone(struct site *site, wpcron *rival, int64_t seconds)
{
    for (int64_t end = site->now + seconds; site->now < end;) {
        await_renewal_after(site, LEASE / 3 + 1);
        assert_result(wpcron_run_due(rival, NULL), 0);
    }
}

/* Starts a pass that stays inside hook "a". */
static void hold(struct site *site, wpcron *cron)
{
    on(cron, "a", held, site);
    start_thread(site, run_pass, cron);
    WAIT_UNTIL(site->inside == 1);
}

static void release(struct site *site)
{
    site->released = true;
    join_threads(site);
}

static void a_second_runner_takes_the_short_job_and_leaves_the_long_one(struct site *site)
{
    /* The injected clock leaps past a lease of the default length, with no time to renew it. */
    wpcron *first = open_handle(site, OPTIONS(.lease_ms = ON_LINUX ? 0 : HOUR * 1000));

    add(first, .hook = "a", .args = json("[0]"));
    add(first, .hook = "short", .args = json("[1]"));
    on(first, "short", counted, site);
    hold(site, first);
    on(site->cron, "a", counted, site);
    on(site->cron, "short", counted, site);
    assert_result(run_at(site, T + 300), 1);
    site->now = T + 400;
    release(site);
    assert_json(history(site->cron, NULL, "hook outcome"), "[['short', 'complete'], ['a', 'complete']]");
    assert_int_equal(site->runs, 2);
}

static void a_healthy_job_that_outlasts_three_leases_is_left_alone(struct site *site)
{
    wpcron *rival = site->cron;

    add(rival, .hook = "a");
    on(rival, "a", counted, site);
    hold(site, open_handle(site, OPTIONS(.store = &site->faulty.table)));
    check_left_alone(site, rival, LEASE * 7 / 2);
    release(site);
    assert_json(history(rival, NULL, "outcome attempt"), "[['complete', 1]]");
}

static void a_series_does_not_overlap_itself(struct site *site)
{
    add(site->cron, .hook = "a", .interval = 1);
    hold(site, site->cron);
    assert_result(run_at(site, T + 10), 0);
    assert_result(wpcron_tick(site->cron), 0);
    release(site);
    assert_result(run_at(site, T + 10), 1);
    assert_int_equal(site->most, 1);
}

static void the_event_of_a_dead_runner_runs_again_once_its_lease_is_over(struct site *site)
{
    json_t *seen = watch(site->cron, "a");

    add(site->cron, .hook = "a", .schedule = "hourly");
    crash_runner(site, "a", NULL);
    assert_result(run_at(site, T + 30), 0);
    site->now = T + 61;
    tick_to_the_end(site->cron);
    assert_json(pick(seen, "due attempt"), "[[0, 2]]");
    assert_json(history(site->cron, NULL, "outcome status"), "[['interrupted', 32], ['complete', 4]]");
    assert_json(events(site->cron, NULL, "due"), "[3600]");
    assert_true(site->logged >= 1);
}

static void a_lease_seen_unrenewed_for_its_length_ends_though_the_clock_stands(struct site *site)
{
    add(site->cron, .hook = "a");
    hold(site, open_handle(site, OPTIONS(.flags = WPCRON_NO_THREADS, .lease_ms = 100)));
    on(site->cron, "a", counted, site);
    WAIT_UNTIL(wpcron_run_due(site->cron, NULL) == 1);
}

static void the_slot_of_a_killed_runner_is_freed(struct site *site)
{
    const wpcron_policy policy = {.concurrency = 1};

    add_numbered(site->cron, EVENT(.hook = "a"), 2);
    crash_runner(site, "a", &policy);
    on(site->cron, "a", counted, site);
    assert_ok(wpcron_set_policy(site->cron, "a", &policy));
    assert_result(run_at(site, T + 1), 0);
    assert_result(run_at(site, T + 61), 2);
    assert_json(history(site->cron, QUERY(.args = json("[0]")), "outcome"), "['interrupted', 'complete']");
}

static void three_interruptions_fail_an_event(struct site *site)
{
    add(site->cron, .hook = "a");
    for (int i = 0; i < 3; i++, site->now += 61)
        crash_runner(site, "a", NULL);
    on(site->cron, "a", counted, site);
    assert_result(wpcron_run_due(site->cron, NULL), 0);
    assert_json(history(site->cron, NULL, "outcome status"),
                "[['interrupted', 32], ['interrupted', 32], ['interrupted', 8]]");
    assert_result(wpcron_verify(site->cron), 0);
}

static void a_claim_made_at_most_once_is_not_repeated_by_a_runner_without_that_policy(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "a"), 3);
    crash_runner(site, "a", POLICY(.at_most_once = 1, .retries = 3));
    on(site->cron, "a", counted, site);
    assert_result(run_at(site, T + 61), 2);
    assert_int_equal(site->counts[0], 1);
    assert_json(history(site->cron, QUERY(.status = WPCRON_STATUS_FAILED), "args outcome"), "[[[0], 'interrupted']]");
}

static int expect_to_be_alone(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_result(wpcron_count(cron, QUERY(.status = WPCRON_STATUS_IN_PROGRESS)), 1);
    return counted(cron, event, data);
}

static void events_that_run_at_most_once_are_never_batched(struct site *site)
{
    on(site->cron, "a", expect_to_be_alone, site);
    assert_ok(wpcron_set_policy(site->cron, "a", POLICY(.at_most_once = 1)));
    add_numbered(site->cron, EVENT(.hook = "a"), 30);
    assert_result(run_at(site, T), 30);
}

static int crash_at_250(wpcron *cron, const wpcron_event *event, void *data)
{
    return (json_integer_value(json_array_get(event->args, 0)) == 250 ? crashing : counted)(cron, event, data);
}

static int run_poisoned_pass(struct site *site)
{
    pid_t child = start_child();

    if (child == 0) {
        wpcron *cron = open_handle(site, OPTIONS(.flags = WPCRON_NO_THREADS | WPCRON_RELAXED));

        on(cron, "a", crash_at_250, site);
        run_pass(cron);
        _exit(0);
    }
    return wait_for_child(child);
}

static void one_event_in_500_that_always_crashes_ends_as_failed_and_the_rest_complete(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "a"), 500);
    for (int crashes = 0; run_poisoned_pass(site) != 0; site->now += HOUR + 1)
        assert_in_range(++crashes, 1, 4);
    assert_json(history(site->cron, QUERY(.status = WPCRON_STATUS_FAILED), "args"), "[[250]]");
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 499);
    assert_result(wpcron_verify(site->cron), 0);
    for (int i = 0; i < 500; i++)
        assert_in_range(site->counts[i], 1, i == 250 ? 4 : 2);
}

static void a_runner_that_lost_its_lease_cannot_overwrite_newer_state(struct site *site)
{
    wpcron *slow = open_handle(site, OPTIONS(.flags = WPCRON_NO_THREADS));

    add(slow, .hook = "a");
    on(slow, "a", failing, site);
    assert_ok(wpcron_set_policy(slow, "a", POLICY(.retries = 3)));
    hold(site, slow);
    on(site->cron, "a", counted, site);
    assert_result(run_at(site, T + HOUR - 1), 0);
    assert_result(run_at(site, T + HOUR + 1), 1);
    release(site);
    assert_result(wpcron_verify(site->cron), 0);
    assert_json(history(site->cron, NULL, "outcome"), "['interrupted', 'complete']");
}

static void a_stopped_process_loses_its_lease_and_finds_out(struct site *site)
{
    int status = 0;

    add(site->cron, .hook = "a", .schedule = "hourly");
    pid_t child = start_child();
    if (child == 0) {
        on(site->cron, "a", held, site);
        run_pass(site->cron);
        _exit(wpcron_close(site->cron));
    }
    WAIT_UNTIL(site->inside == 1);
    assert_int_equal(kill(child, SIGSTOP), 0);
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    on(site->cron, "a", counted, site);
    assert_result(run_at(site, T + 61), 1);
    site->released = true;
    assert_int_equal(kill(child, SIGCONT), 0);
    assert_ok(wait_for_child(child));
    assert_json(history(site->cron, NULL, "outcome attempt"), "[['interrupted', 1], ['complete', 2]]");
    assert_json(events(site->cron, NULL, "due"), "[3600]");
}

/* The outage ends first for the rival, and only half a lease later for the runner. */
static void runners_get_a_lease_of_time_to_renew_after_an_outage(struct site *site)
{
    const struct fault outage = {.on = ON_ANY, .times = -1, .result = WPCRON_STORE_FAILED};
    static struct faulty_store rivals;

    wrap_store(&rivals, &site->store);
    wpcron *rival = open_handle(site, OPTIONS(.store = &rivals.table));
    add(rival, .hook = "a");
    on(rival, "a", counted, site);
    hold(site, open_handle(site, OPTIONS(.store = &site->faulty.table)));
    assert_result(wpcron_run_due(rival, NULL), 0); /* so that it has nothing to read afterwards */
    inject(&site->faulty, outage);
    inject(&rivals, outage);
    let_pass(site, LEASE + LEASE);
    assert_result(wpcron_run_due(rival, NULL), WPCRON_STORE_FAILED);
    inject(&rivals, (struct fault){0});
    assert_result(wpcron_run_due(rival, NULL), 0);
    let_pass(site, LEASE / 2);
    assert_result(wpcron_run_due(rival, NULL), 0);
    await_renewal_after(site, 0);
    check_left_alone(site, rival, LEASE * 3 / 2);
    release(site);
    assert_json(history(rival, NULL, "outcome"), "['complete']");
}

static void a_store_that_fails_now_and_then_does_not_shield_a_dead_runner(struct site *site)
{
    add(site->cron, .hook = "a");
    crash_runner(site, "a", NULL);
    wpcron *rival = open_handle(site, OPTIONS(.store = &site->faulty.table));
    int64_t ran = 0;

    on(rival, "a", counted, site);
    for (int64_t hour = 0; hour < 8; hour++) {
        site->now = T + hour * 3600;
        inject(&site->faulty, (struct fault){.on = ON_ANY, .times = -1, .result = WPCRON_STORE_FAILED});
        assert_result(wpcron_verify(rival), WPCRON_STORE_FAILED);
        inject(&site->faulty, (struct fault){0});
        assert_result(wpcron_verify(rival), 1 - ran);
        ran += wpcron_run_due(rival, NULL);
    }
    assert_int_equal(ran, 1);
}

static void an_exclusive_store_recovers_an_interrupted_run_at_once(struct site *site)
{
    add(site->cron, .hook = "a");
    close_handle(site, site->cron);
    crash_runner(site, "a", NULL);
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    tick_to_the_end(site->cron);
    assert_json(history(site->cron, NULL, "outcome"), "['interrupted', 'complete']");
}

static void an_exclusive_store_is_neither_polled_nor_written_to_in_vain(struct site *site)
{
    add(reopen_faulty(site, OPTIONS(.lease_ms = 5, .poll_ms = 1)), .hook = "a");
    hold(site, site->cron);
    int calls = count_calls(&site->faulty, ON_ANY);
    for (int i = 0; i < 50; i++, sleep_ms(1)) {
        site->now += HOUR;
        assert_result(wpcron_tick(site->cron), 0);
        assert_result(wpcron_run_due(site->cron, NULL), 0);
    }
    assert_int_equal(count_calls(&site->faulty, ON_ANY), calls);
    release(site);
    assert_json(history(site->cron, NULL, "outcome"), "['complete']");
}

static _Atomic int64_t store_now_ms;
static _Atomic int64_t store_up_since_ms;

static int read_store_clock(void *, int64_t *now_ms, int64_t *up_since_ms)
{
    *now_ms = store_now_ms;
    *up_since_ms = store_up_since_ms;
    return 0;
}

static wpcron *open_with_store_clock(struct site *site)
{
    wpcron_store store = site->store;

    store.clock = read_store_clock;
    return open_real_time(site, OPTIONS(.store = &store, .flags = WPCRON_NO_THREADS, .clock = injected_clock,
                                        .clock_data = (void *)&site->now));
}

static int64_t run_rival(struct site *site)
{
    wpcron *rival = open_with_store_clock(site);

    on(rival, "a", counted, site);
    return wpcron_run_due(rival, NULL);
}

static void leases_run_by_the_stores_clock_and_not_while_it_was_down(struct site *site)
{
    store_now_ms = T * 1000;
    store_up_since_ms = 0;
    add(site->cron, .hook = "a");
    hold(site, open_with_store_clock(site));
    site->now = T + DAY;
    assert_result(run_rival(site), 0);
    store_now_ms = store_up_since_ms = (T + 2 * HOUR) * 1000;
    assert_result(run_rival(site), 0);
    store_now_ms += (HOUR + 1) * 1000;
    assert_result(run_rival(site), 1);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_second_runner_takes_the_short_job_and_leaves_the_long_one, HANDLES),
        CASE(a_healthy_job_that_outlasts_three_leases_is_left_alone, HANDLES),
        CASE(a_series_does_not_overlap_itself, 0),
        CASE(the_event_of_a_dead_runner_runs_again_once_its_lease_is_over, PROCESSES),
        CASE(a_lease_seen_unrenewed_for_its_length_ends_though_the_clock_stands, HANDLES),
        CASE(the_slot_of_a_killed_runner_is_freed, PROCESSES),
        CASE(three_interruptions_fail_an_event, PROCESSES),
        CASE(a_claim_made_at_most_once_is_not_repeated_by_a_runner_without_that_policy, PROCESSES),
        CASE(events_that_run_at_most_once_are_never_batched, 0),
        CASE(one_event_in_500_that_always_crashes_ends_as_failed_and_the_rest_complete, PROCESSES),
        CASE(a_runner_that_lost_its_lease_cannot_overwrite_newer_state, HANDLES),
        CASE(a_stopped_process_loses_its_lease_and_finds_out, PROCESSES),
        CASE(runners_get_a_lease_of_time_to_renew_after_an_outage, HANDLES),
        CASE(a_store_that_fails_now_and_then_does_not_shield_a_dead_runner, HANDLES),
        CASE(an_exclusive_store_recovers_an_interrupted_run_at_once, EXCLUSIVE),
        CASE(an_exclusive_store_is_neither_polled_nor_written_to_in_vain, EXCLUSIVE),
        CASE(leases_run_by_the_stores_clock_and_not_while_it_was_down, HANDLES),
    };

    return run_on_every_store(cases);
}
