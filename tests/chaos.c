/* Writing, running and sealing while the store fails at random, or while runners are killed. */
#include "support/actions.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 4000
};

static unsigned seed;

static void inject_at_random(struct site *site)
{
    const struct fault faults[] = {
        {.on = ON_ANY, .result = WPCRON_STORE_FAILED},
        {.on = ON_COMMIT | ON_LOCK, .result = WPCRON_BUSY},
        {.on = ON_WRITE, .result = WPCRON_OUTCOME_UNKNOWN},
        {.on = ON_WRITE, .result = WPCRON_OUTCOME_UNKNOWN, .performed = true},
        {.on = ON_READ, .result = WPCRON_STORE_FAILED, .performed = true},
    };
    struct fault fault = faults[(size_t)rand_r(&seed) % COUNT_OF(faults)];

    fault.after = rand_r(&seed) % 8;
    fault.times = 1 + rand_r(&seed) % 4;
    inject(&site->faulty, fault);
}

static void check_history(struct site *site, int count)
{
    const json_t *rows = history(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE), "args");
    int *completions = keep(calloc((size_t)count, sizeof(int)));

    for (size_t i = 0; i < json_array_size(rows); i++)
        completions[json_integer_value(json_at(json_array_get(rows, i), "0"))]++;
    for (int i = 0; i < count; i++)
        assert_int_equal(completions[i], site->counts[i] > 0);
}

static int64_t add_five(wpcron *cron, int first)
{
    wpcron_event batch[5];

    for (int i = 0; i < 5; i++)
        batch[i] = (wpcron_event){.hook = "a", .args = json("[%d, '%02000d']", first + i, 0)};
    return wpcron_enqueue(cron, batch, 5, NULL);
}

static void what_was_acknowledged_runs_once_however_the_store_fails(struct site *site)
{
    const int count = soak(600, MOST_EVENTS);
    int64_t results[MOST_EVENTS / 5];

    seed = 1;
    on(reopen_faulty(site, OPTIONS(.flags = WPCRON_NO_THREADS, .busy_ms = 3)), "a", counted, site);
    for (int first = 0; first < count; first += 5) {
        inject_at_random(site);
        results[first / 5] = add_five(site->cron, first);
        inject_at_random(site);
        wpcron_run_due(site->cron, NULL);
    }
    inject(&site->faulty, (struct fault){0});
    assert_true(wpcron_run_due(site->cron, NULL) >= 0);
    assert_result(wpcron_verify(site->cron), 0);
    for (int i = 0; i < count; i++) {
        int64_t result = results[i / 5];

        assert_int_equal(site->counts[i], result == WPCRON_OUTCOME_UNKNOWN ? site->counts[i - i % 5] > 0 : result > 0);
    }
    assert_true(site->runs > count / 2 && site->logged > 20);
    reopen(site, OPTIONS(0));
    check_history(site, count);
}

static pid_t start_runner(struct site *site)
{
    pid_t child = start_child();

    if (child == 0) {
        wpcron *cron = open_handle(site, OPTIONS(.flags = WPCRON_NO_THREADS));

        on(cron, "a", counted, site);
        for (;; sleep_ms(1))
            assert_true(wpcron_run_due(cron, LIMITS(.count = 3)) >= 0);
    }
    return child;
}

static void killed_runners_leave_each_event_run_and_recorded_as_complete_once(struct site *site)
{
    const int count = soak(400, MOST_EVENTS);
    pid_t runners[3];

    seed = 2;
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        runners[i] = start_runner(site);
    for (int first = 0; first < count; first += 10) {
        size_t victim = (size_t)rand_r(&seed) % COUNT_OF(runners);
        int awaited = site->runs + 1 + rand_r(&seed) % 5;

        assert_result(add_five(site->cron, first) + add_five(site->cron, first + 5), 10);
        WAIT_UNTIL(site->runs >= awaited || wpcron_count(site->cron, NULL) == 0);
        kill_child(runners[victim]);
        runners[victim] = start_runner(site);
    }
    kill_children();
    on(site->cron, "a", counted, site);
    assert_true(run_at(site, T + 2 * HOUR) >= 0);
    assert_result(wpcron_verify(site->cron), 0);
    for (int i = 0; i < count; i++)
        assert_in_range(site->counts[i], 1, 2);
    check_history(site, count);
}

static void *search_and_clean(void *data)
{
    struct site *site = data;

    while (!site->released) {
        const json_t *numbers = history(site->cron, QUERY(.hook = "a", .text = "[1"), "number");

        for (size_t i = 1; i < json_array_size(numbers); i++)
            assert_true(json_integer_value(json_array_get(numbers, i - 1)) <
                        json_integer_value(json_array_get(numbers, i)));
        assert_true(wpcron_clean(site->cron, QUERY(.hook = "noise")) >= 0);
        sleep_ms(1);
    }
    return NULL;
}

static void sealing_searching_and_cleaning_at_once_lose_no_run(struct site *site)
{
    const int count = soak(300, MOST_EVENTS);
    wpcron *handles[] = {open_handle(site, OPTIONS(.flags = WPCRON_RELAXED)),
                         open_handle(site, OPTIONS(.flags = WPCRON_RELAXED))};

    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        on(handles[i], "a", counted, site);
        assert_ok(wpcron_start(handles[i], 2));
        start_thread(site, search_and_clean, site);
    }
    for (int first = 0; first < count; first += 5) {
        assert_result(add_five(handles[first % 2], first), 5);
        add(site->cron, .hook = "noise");
        assert_result(wpcron_unschedule_hook(site->cron, "noise"), 1);
    }
    WAIT_UNTIL(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)) >= count);
    site->released = true;
    join_threads(site);
    assert_int_equal(site->runs, count);
    assert_result(wpcron_verify(site->cron), 0);
    check_history(site, count);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(what_was_acknowledged_runs_once_however_the_store_fails, 0),
        CASE(killed_runners_leave_each_event_run_and_recorded_as_complete_once, PROCESSES),
        CASE(sealing_searching_and_cleaning_at_once_lose_no_run, HANDLES),
    };

    return run_on_every_store(cases);
}
