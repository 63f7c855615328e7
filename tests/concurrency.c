/* Many threads, many processes, fork and SIGKILL. */
#include "support/actions.h"

#include <stdlib.h>
#include <unistd.h>

/* Runs `work` in several children, which start together, and waits for them all. */
static void race(struct site *site, int count, void (*work)(struct site *))
{
    pid_t children[8];

    site->inside = 0;
    for (int i = 0; i < count; i++) {
        children[i] = start_child();
        if (children[i] != 0)
            continue;
        site->inside++;
        WAIT_UNTIL(site->inside >= count);
        work(site);
        _exit(wpcron_close(site->cron));
    }
    for (int i = 0; i < count; i++)
        assert_ok(wait_for_child(children[i]));
}

static void drain(struct site *site)
{
    on(site->cron, "a", counted, site);
    run_pass(site->cron);
}

static void three_runners_that_start_together_make_one_run(struct site *site)
{
    for (int round = 1; round <= soak(10, 300); round++) {
        add(site->cron, .hook = "a");
        race(site, 3, drain);
        assert_int_equal(site->runs, round);
    }
}

enum {
    WRITERS = 4,
    MOST_WRITES = 4000
};

struct ledger {
    _Atomic int next;
    _Atomic bool acknowledged[MOST_WRITES];
};

static pid_t start_writer(struct site *site, struct ledger *ledger)
{
    pid_t child = start_child();

    while (child == 0) {
        wpcron *cron = open_handle(site, OPTIONS(0));

        for (int i = 0; i < 20; i++) {
            int number = ledger->next++;

            if (number >= MOST_WRITES)
                _exit(0);
            assert_ok(wpcron_schedule_single_event(cron, T, "a", json("[%d, '%0500d']", number, 0)));
            ledger->acknowledged[number] = true;
        }
        close_handle(site, cron); /* so that some are killed in a fold, and some while they open */
    }
    return child;
}

static int kill_writers(struct site *site, struct ledger *ledger, int writes)
{
    pid_t writers[WRITERS];
    unsigned seed = 1;
    int kills = 0;

    for (int i = 0; i < WRITERS; i++)
        writers[i] = start_writer(site, ledger);
    for (; ledger->next < writes; kills++) {
        int awaited = ledger->next + 1 + rand_r(&seed) % 8;
        int victim = rand_r(&seed) % WRITERS;

        WAIT_UNTIL(ledger->next >= awaited);
        kill_child(writers[victim]);
        writers[victim] = start_writer(site, ledger);
    }
    kill_children();
    return kills;
}

static void killed_writers_lose_nothing_acknowledged_and_four_runners_run_each_once(struct site *site)
{
    struct ledger *ledger = shared_memory(sizeof(*ledger));
    int kills = kill_writers(site, ledger, soak(site->backend->traits & BLOB ? 300 : 1000, 3000));
    int acknowledged = 0;

    /* A server may yet store what a killed writer had sent, but not once the revision has moved on. */
    assert_true(wpcron_verify(site->cron) > 0);
    assert_result(wpcron_pause(site->cron, "another", NULL), 1);
    int64_t stored = wpcron_verify(site->cron);
    race(site, 4, drain);
    for (int i = 0; i < MOST_WRITES; i++) {
        assert_in_range(site->counts[i], ledger->acknowledged[i], 1);
        acknowledged += ledger->acknowledged[i];
    }
    print_message("%d kills, %d events acknowledged, %d stored\n", kills, acknowledged, (int)stored);
    assert_true(acknowledged > 0);
    assert_result(stored, site->runs);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), stored);
}

static void ensure_a_series(struct site *site)
{
    assert_ok(wpcron_ensure_event(site->cron, T + getpid() % 1000 - 1000, "hourly", "a", NULL));
    assert_in_range(wpcron_enqueue(site->cron, EVENT(.hook = "b", .flags = WPCRON_UNIQUE), 1, NULL), 0, 1);
}

static int race_while_running(wpcron *cron, const wpcron_event *event, void *data)
{
    struct site *site = data;

    site->cron = open_handle(site, OPTIONS(0)); /* the children could not close the one that is running */
    race(site, 8, ensure_a_series);
    return counted(cron, event, data);
}

static void eight_processes_that_ensure_one_series_make_one_also_while_it_runs(struct site *site)
{
    reopen(site, OPTIONS(.flags = WPCRON_NO_THREADS));
    race(site, 8, ensure_a_series);
    assert_json(events(site->cron, NULL, "hook"), "['a', 'b']");
    on(site->cron, "a", race_while_running, site);
    assert_result(run_at(site, T), 1);
    assert_json(events(site->cron, NULL, "hook"), "['b', 'a']");
}

static void *add_and_run(void *data)
{
    struct site *site = data;
    int thread = site->inside++;
    wpcron *cron = site->handles[thread % 2 && site->handles[1] ? 1 : 0];

    for (int number = thread * 1000; number < thread * 1000 + soak(60, 1000); number++) {
        const json_t *args = json("[%d]", number);

        assert_ok(wpcron_schedule_single_event(cron, T + DAY, "a", args));
        assert_result(wpcron_next_scheduled(cron, "a", args), T + DAY);
        assert_result(wpcron_run_now(cron, QUERY(.hook = "a", .args = args)), 1);
        assert_in_range(wpcron_tick(cron), 0, 1);
        assert_ok(wpcron_ensure_event(cron, T + DAY, number % 2 ? "daily" : "hourly", "b", NULL));
        assert_int_equal(json_array_size(events(cron, QUERY(.hook = "b"), "id")), 1);
        assert_non_null(history(cron, QUERY(.limit = 3, .flags = WPCRON_DESCENDING), "id"));
        assert_non_null(status_at(cron, "counts"));
    }
    return NULL;
}

static void threads_and_workers_share_handles_and_run_each_event_once(struct site *site)
{
    on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_THREAD)), "a", counted, site);
    if (site->backend->traits & HANDLES)
        on(open_handle(site, OPTIONS(0)), "a", counted, site);
    assert_ok(wpcron_start(site->cron, 2));
    for (int i = 0; i < 4; i++)
        start_thread(site, add_and_run, site);
    join_threads(site);
    WAIT_UNTIL(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)) == 4 * (int64_t)soak(60, 1000));
    for (int i = 0; i < 4000; i++)
        assert_int_equal(site->counts[i], i % 1000 < soak(60, 1000));
    assert_result(wpcron_verify(site->cron), 1);
}

static void a_forked_child_inherits_neither_claims_nor_workers(struct site *site)
{
    on(site->cron, "a", held, site);
    on(site->cron, "b", counted, site);
    add(site->cron, .hook = "a");
    assert_ok(wpcron_start(site->cron, 1));
    WAIT_UNTIL(site->inside == 1);
    pid_t child = start_child();
    if (child == 0) {
        add(site->cron, .hook = "b");
        assert_result(wpcron_run_due(site->cron, NULL), 1);
        assert_ok(wpcron_stop(site->cron, 0));
        assert_ok(wpcron_remove_action(site->cron, "a", held, site, 10));
        _exit(wpcron_close(site->cron));
    }
    assert_ok(wait_for_child(child));
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_IN_PROGRESS)), 1);
    site->released = true;
    assert_ok(wpcron_stop(site->cron, -1));
    const json_t *runners = history(site->cron, NULL, "runner");
    assert_contains(json_string_value(json_at(runners, "0")), formatted(":%d", (int)child));
    assert_contains(json_string_value(json_at(runners, "1")), formatted(":%d", (int)getpid()));
}

static void *write_until_released(void *data)
{
    struct site *site = data;

    for (int64_t i = 0; !site->released; i++) {
        assert_ok(wpcron_ensure_event(site->cron, T + DAY, i % 2 ? "daily" : "hourly", "b", NULL));
        assert_in_range(wpcron_tick(site->cron), 0, 1);
    }
    return NULL;
}

static void a_fork_amid_another_threads_writes_leaves_the_child_a_working_handle(struct site *site)
{
    on(site->cron, "a", counted, site);
    start_thread(site, write_until_released, site);
    for (int round = 1; round <= soak(20, 500); round++) {
        pid_t child = start_child();

        if (child == 0) {
            add(site->cron, .hook = "a");
            run_pass(site->cron);
            _exit(wpcron_close(site->cron));
        }
        assert_ok(wait_for_child(child));
        WAIT_UNTIL(site->runs == round);
    }
}

/* Forks for the args [1000], and returns in both processes. */
static int fork_inside(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    if (json_integer_value(json_array_get(event->args, 0)) == 1000) {
        pid_t child = start_child();

        if (child != 0)
            assert_ok(wait_for_child(child));
    }
    return 0;
}

static void a_child_forked_inside_an_action_does_not_go_on_with_the_batch(struct site *site)
{
    pid_t parent = getpid();

    on(site->cron, "a", fork_inside, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 64);
    assert_result(run_at(site, T), 64);
    add(site->cron, .hook = "a", .args = json("[1000]"));
    add(site->cron, .hook = "a", .args = json("[1001]"));
    run_pass(site->cron);
    if (getpid() != parent)
        _exit(wpcron_close(site->cron));
    assert_int_equal(site->counts[1001], 1);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 66);
}

static void fork_on_hearing(wpcron *, const wpcron_run *run, void *)
{
    pid_t child = run->event.status == WPCRON_STATUS_COMPLETE && run->event.id == 1 ? start_child() : 0;

    if (child != 0)
        assert_ok(wait_for_child(child));
}

static void a_child_forked_inside_the_observer_does_not_go_on_with_the_pass(struct site *site)
{
    pid_t parent = getpid();

    on(reopen(site, OPTIONS(.observer = fork_on_hearing)), "a", counted, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 3);
    int64_t ran = wpcron_run_due(site->cron, NULL);
    if (getpid() != parent)
        _exit(ran == 1 ? wpcron_close(site->cron) : 1);
    assert_result(ran, 3);
    assert_int_equal(site->runs, 3);
}

static void a_forked_child_gets_its_own_copy_of_a_store_in_memory(struct site *site)
{
    add(site->cron, .hook = "a");
    race(site, 2, drain);
    assert_int_equal(site->runs, 2);
    assert_result(wpcron_count(site->cron, NULL), 1);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(three_runners_that_start_together_make_one_run, PROCESSES),
        CASE(killed_writers_lose_nothing_acknowledged_and_four_runners_run_each_once, PROCESSES),
        CASE(eight_processes_that_ensure_one_series_make_one_also_while_it_runs, PROCESSES),
        CASE(threads_and_workers_share_handles_and_run_each_event_once, 0),
        CASE(a_forked_child_inherits_neither_claims_nor_workers, PROCESSES),
        CASE(a_fork_amid_another_threads_writes_leaves_the_child_a_working_handle, PROCESSES),
        CASE(a_child_forked_inside_an_action_does_not_go_on_with_the_batch, PROCESSES),
        CASE(a_child_forked_inside_the_observer_does_not_go_on_with_the_pass, PROCESSES),
        CASE(a_forked_child_gets_its_own_copy_of_a_store_in_memory, ANY_ONE),
    };

    return run_on_every_store(cases);
}
