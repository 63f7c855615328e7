/* Ticks, and where the passes that they begin run. */
#include "support/actions.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static void wait_for_completion(wpcron *cron, int64_t count)
{
    WAIT_UNTIL(wpcron_count(cron, QUERY(.status = WPCRON_STATUS_COMPLETE)) == count);
}

static void an_inline_tick_runs_what_is_due_before_it_returns(struct site *site)
{
    on(site->cron, "a", counted, site);
    assert_result(wpcron_tick(site->cron), 0);
    add(site->cron, .hook = "a", .timestamp = T + 1);
    assert_result(wpcron_tick(site->cron), 0);
    site->now = T + 1;
    assert_result(wpcron_tick(site->cron), 1);
    assert_json(history(site->cron, NULL, "trigger"), "['tick']");
    assert_result(wpcron_tick(site->cron), 0);
}

static int take_60_ms(wpcron *cron, const wpcron_event *event, void *data)
{
    sleep_ms(60);
    return counted(cron, event, data);
}

static void an_inline_tick_starts_nothing_after_50_ms_and_the_next_goes_on(struct site *site)
{
    on(site->cron, "a", take_60_ms, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 3);
    for (int ticks = 1; ticks <= 3; ticks++) {
        assert_result(wpcron_tick(site->cron), 1);
        assert_int_equal(site->runs, ticks);
    }
    assert_result(wpcron_tick(site->cron), 0);
}

static void idle_ticks_leave_the_store_alone(struct site *site)
{
    wpcron *cron = reopen_faulty(site, OPTIONS(.poll_ms = HOUR * 1000));

    on(cron, "a", counted, site);
    add(cron, .hook = "a", .timestamp = T + HOUR);
    assert_result(wpcron_tick(cron), 0);
    int calls = count_calls(&site->faulty, ON_ANY);
    for (int i = 0; i < 1000; i++)
        assert_result(wpcron_tick(cron), 0);
    assert_int_equal(count_calls(&site->faulty, ON_ANY), calls);
}

static void a_tick_sees_another_handles_event_within_a_second(struct site *site)
{
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    assert_result(wpcron_tick(site->cron), 0);
    add(open_handle(site, OPTIONS(0)), .hook = "a");
    site->now++;
    assert_result(wpcron_tick(site->cron), 1);
    assert_int_equal(site->runs, 1);
}

static void opening_and_ticking_reads_nothing_until_something_is_due(struct site *site)
{
    add(site->cron, .hook = "a", .timestamp = T + HOUR);
    on(reopen_faulty(site, OPTIONS(0)), "a", counted, site);
    assert_result(wpcron_tick(site->cron), 0);
    if (ON_LINUX)
        assert_int_equal(count_calls(&site->faulty, ON_ANY), 0);
    add(open_handle(site, OPTIONS(0)), .hook = "a");
    assert_result(wpcron_tick(site->cron), 1);
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    site->now = T + HOUR;
    assert_result(wpcron_tick(site->cron), 1);
    assert_int_equal(site->runs, 2);
}

/* Counts its calls in counts[0], and answers with counts[1]. */
static int spawn_nothing(wpcron *, void *data)
{
    struct site *site = data;

    site->counts[0]++;
    return site->counts[1];
}

static wpcron *reopen_with_spawner(struct site *site, int (*spawner)(wpcron *, void *))
{
    return reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_CALLBACK, .spawner = spawner, .spawner_data = site));
}

static void an_event_without_a_callback_stays_and_spawns_nothing(struct site *site)
{
    wpcron *cron = reopen_with_spawner(site, spawn_nothing);

    on(cron, "other", counted, site);
    add(cron, .hook = "a", .interval = 60);
    for (; site->now < T + HOUR; site->now += 30)
        assert_result(wpcron_tick(cron), 0);
    assert_result(wpcron_run_due(cron, NULL), 0);
    assert_json(events(cron, NULL, "due"), "[0]");
    on(cron, "a", counted, site);
    assert_result(wpcron_tick(cron), 1);
    assert_int_equal(site->counts[0], 1);
}

static int spawn_on_a_thread(wpcron *cron, void *data)
{
    start_thread(data, run_pass, cron);
    return 0;
}

static void the_hosts_spawner_is_called_again_once_it_has_been_answered(struct site *site)
{
    on(reopen_with_spawner(site, spawn_on_a_thread), "a", counted, site);
    for (int round = 1; round <= 3; round++) {
        add(site->cron, .hook = "a");
        assert_result(wpcron_tick(site->cron), 1);
        join_threads(site);
        assert_int_equal(site->runs, round);
    }
}

static void a_spawn_that_starts_no_runner_is_repeated_at_a_bounded_rate_and_reported(struct site *site)
{
    on(reopen_with_spawner(site, spawn_nothing), "a", counted, site);
    add(site->cron, .hook = "a");
    for (int tick = 0; tick < 6000; tick++) {
        site->now = T + tick / 10;
        assert_in_range(wpcron_tick(site->cron), 0, 1);
    }
    assert_in_range(site->counts[0], 3, 600);
    assert_non_null(finding(site->cron, "spawn_unanswered"));
    assert_result(wpcron_run_due(site->cron, NULL), 1);
    assert_null(finding(site->cron, "spawn_unanswered"));
}

static void a_spawner_that_fails_is_logged_and_tried_again_later(struct site *site)
{
    site->counts[1] = WPCRON_FAILED;
    on(reopen_with_spawner(site, spawn_nothing), "a", counted, site);
    add(site->cron, .hook = "a");
    for (int tick = 0; tick < 100; tick++)
        assert_true(wpcron_tick(site->cron) <= 0);
    assert_in_range(site->counts[0], 1, 3);
    assert_true(site->logged >= 1);
    site->counts[1] = 0;
    site->now = T + 2 * MINUTE;
    assert_result(wpcron_tick(site->cron), 1);
}

static void where_ticks_are_disabled_spawning_still_runs_a_pass(struct site *site)
{
    on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_DISABLED)), "a", counted, site);
    assert_result(wpcron_spawn(site->cron), 0);
    add(site->cron, .hook = "a");
    assert_result(wpcron_tick(site->cron), 0);
    assert_int_equal(site->runs, 0);
    assert_result(wpcron_spawn(site->cron), 1);
    assert_int_equal(site->runs, 1);
    assert_json(status_at(site->cron, "spawn"), "'disabled'");
}

static int expect_blocked_signals(wpcron *cron, const wpcron_event *event, void *data)
{
    sigset_t blocked;

    assert_ok(pthread_sigmask(SIG_BLOCK, NULL, &blocked));
    assert_true(sigismember(&blocked, SIGTERM) && sigismember(&blocked, SIGINT));
    assert_result(wpcron_doing_cron(cron), 1);
    return held(cron, event, data);
}

static void a_threaded_tick_returns_while_its_pass_runs_with_signals_blocked(struct site *site)
{
    on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_THREAD)), "a", expect_blocked_signals, site);
    add(site->cron, .hook = "a");
    assert_result(wpcron_tick(site->cron), 1);
    WAIT_UNTIL(site->inside == 1);
    assert_result(wpcron_doing_cron(site->cron), 0);
    add(site->cron, .hook = "a");
    site->released = true;
    WAIT_UNTIL(wpcron_tick(site->cron) >= 0 && site->runs == 2);
    wait_for_completion(site->cron, 2);
    assert_json(history(site->cron, NULL, "trigger"), "['thread', 'thread']");
}

static void hang_in_the_store(void *data)
{
    struct site *site = data;

    site->inside++;
    WAIT_UNTIL(site->released);
}

static void a_threaded_tick_never_waits_for_the_store(struct site *site)
{
    add(site->cron, .hook = "a");
    on(reopen_faulty(site, OPTIONS(.spawn = WPCRON_SPAWN_THREAD, .poll_ms = 1)), "a", counted, site);
    inject(&site->faulty, (struct fault){.on = ON_ANY, .meanwhile = hang_in_the_store, .data = site});
    WAIT_UNTIL(wpcron_tick(site->cron) >= 0 && site->inside == 1);
    for (; site->now < T + 100; site->now++)
        assert_in_range(wpcron_tick(site->cron), 0, 1);
    site->released = true;
    WAIT_UNTIL(wpcron_tick(site->cron) >= 0 && site->runs == 1);
}

static int expect_another_process(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_true(json_integer_value(json_array_get(event->args, 0)) != getpid());
    ((struct site *)data)->counts[0] = getpid();
    return held(cron, event, data);
}

/* A pipe that a spawned process inherits, and so ends with it. */
static int lifeline[2];

/* One that outlived its case could take the next case's event from a database that they share. */
static void let_the_process_end(struct site *site)
{
    site->released = true;
    assert_ok(close(lifeline[1]));
    assert_result(read(lifeline[0], &(char){0}, 1), 0);
    assert_ok(close(lifeline[0]));
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 1);
}

static void a_spawned_process_is_detached_and_outlives_the_handle(struct site *site)
{
    assert_ok(pipe(lifeline));
    on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_PROCESS)), "a", expect_another_process, site);
    add(site->cron, .hook = "a", .args = json("[%d]", (int)getpid()));
    assert_result(wpcron_tick(site->cron), 1);
    WAIT_UNTIL(site->inside == 1);
    assert_result(wpcron_tick(site->cron), 0);
    assert_true(waitpid(site->counts[0], NULL, WNOHANG) == -1 && errno == ECHILD);
    assert_true(waitpid(-1, NULL, WNOHANG) <= 0); /* no zombie; a database server may be a child, though */
    reopen(site, OPTIONS(0));
    let_the_process_end(site);
    assert_json(history(site->cron, NULL, "trigger"), "['process']");
}

static void a_spawned_process_does_not_hold_the_hosts_output_open(struct site *site)
{
    int output[2];
    char byte = 0;

    add(site->cron, .hook = "a");
    assert_ok(pipe(output));
    assert_ok(pipe(lifeline));
    pid_t request = start_child();
    if (request == 0) {
        assert_true(dup2(output[1], STDOUT_FILENO) >= 0 && close(output[1]) == 0);
        wpcron *cron = open_handle(site, OPTIONS(.spawn = WPCRON_SPAWN_PROCESS));
        on(cron, "a", held, site);
        _exit(wpcron_tick(cron));
    }
    assert_ok(close(output[1]));
    assert_result(wait_for_child(request), 1);
    WAIT_UNTIL(site->inside == 1);
    assert_result(read(output[0], &byte, 1), 0);
    assert_ok(close(output[0]));
    assert_int_equal(site->inside, 1);
    let_the_process_end(site);
}

static void check_that_no_thread_calls_the_store(struct site *site, unsigned flags)
{
    on(reopen_faulty(site, OPTIONS(.flags = flags, .lease_ms = 9)), "a", take_60_ms, site);
    add(site->cron, .hook = "a");
    assert_result(wpcron_tick(site->cron), 1);
    assert_int_equal(site->faulty.foreign_calls, 0);
}

static void a_store_is_called_from_the_librarys_threads_only_if_both_allow_it(struct site *site)
{
    check_that_no_thread_calls_the_store(site, WPCRON_NO_THREADS);
    assert_result(wpcron_start(site->cron, 1), WPCRON_INVALID_ARGUMENT);
    site->faulty.table.flags &= ~(unsigned)WPCRON_STORE_THREADS;
    check_that_no_thread_calls_the_store(site, 0);
    assert_ok(wpcron_start(site->cron, 1));
    add(site->cron, .hook = "a");
    wait_for_completion(site->cron, 3);
}

static void a_spawned_process_does_not_keep_the_host_listening(struct site *site)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);

    assert_in_range(snprintf(address.sun_path, sizeof(address.sun_path), "%s/s", site->directory), 1,
                    sizeof(address.sun_path) - 1);
    assert_true(server >= 0 && client >= 0);
    assert_ok(bind(server, (struct sockaddr *)&address, sizeof(address)));
    assert_ok(listen(server, 1));
    assert_ok(pipe(lifeline));
    on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_PROCESS)), "a", held, site);
    add(site->cron, .hook = "a");
    assert_result(wpcron_tick(site->cron), 1);
    WAIT_UNTIL(site->inside == 1);
    assert_ok(close(server));
    assert_true(connect(client, (struct sockaddr *)&address, sizeof(address)) == -1 && errno == ECONNREFUSED);
    assert_ok(close(client));
    let_the_process_end(site);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(an_inline_tick_runs_what_is_due_before_it_returns, 0),
        CASE(an_inline_tick_starts_nothing_after_50_ms_and_the_next_goes_on, 0),
        CASE(idle_ticks_leave_the_store_alone, 0),
        CASE(a_tick_sees_another_handles_event_within_a_second, HANDLES),
        CASE(opening_and_ticking_reads_nothing_until_something_is_due, FILE_STORE),
        CASE(an_event_without_a_callback_stays_and_spawns_nothing, 0),
        CASE(the_hosts_spawner_is_called_again_once_it_has_been_answered, 0),
        CASE(a_spawn_that_starts_no_runner_is_repeated_at_a_bounded_rate_and_reported, 0),
        CASE(a_spawner_that_fails_is_logged_and_tried_again_later, ANY_ONE),
        CASE(where_ticks_are_disabled_spawning_still_runs_a_pass, 0),
        CASE(a_threaded_tick_returns_while_its_pass_runs_with_signals_blocked, 0),
        CASE(a_threaded_tick_never_waits_for_the_store, 0),
        CASE(a_spawned_process_is_detached_and_outlives_the_handle, PROCESSES),
        CASE(a_spawned_process_does_not_hold_the_hosts_output_open, PROCESSES),
        CASE(a_store_is_called_from_the_librarys_threads_only_if_both_allow_it, 0),
        CASE(a_spawned_process_does_not_keep_the_host_listening, PROCESSES),
    };

    return run_on_every_store(cases);
}
