/* Finished runs: what is recorded, finding it again, and how long it is kept. */
#include "support/actions.h"

#include <string.h>
#include <unistd.h>

static int log_and_fail(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_ok(wpcron_log(cron, "order %d", 7));
    assert_ok(wpcron_log(cron, "\"caf\xc3\xa9\" \xff\n"));
    sleep_ms(2);
    return failing(cron, event, data);
}

static void a_run_is_recorded_in_full(struct site *site)
{
    int id = (int)add(site->cron, .hook = "a", .args = json("[1]"), .schedule = "daily", .group = "g", .priority = 3);

    on(site->cron, "a", log_and_fail, site);
    site->now = T + 5;
    assert_result(wpcron_run_due(site->cron, LIMITS(.trigger = "by hand")), 1);
    wpcron *cron = reopen(site, OPTIONS(0));
    assert_json(history(cron, NULL, "id hook args due group priority status attempt"),
                "[[%d, 'a', [1], 0, 'g', 3, 8, 1]]", id);
    assert_json(history(cron, NULL, "outcome trigger message log"),
                "[['failed', 'by hand', 'out of paper', ['order 7', '\\'caf\\u00e9\\' ?\\n']]]");
    const json_t *row = json_at(history(cron, NULL, "started_ms duration_us runner number"), "0");
    assert_int_equal(json_integer_value(json_at(row, "0")) / 1000, T + 5);
    assert_true(json_integer_value(json_at(row, "1")) >= 2000);
    assert_contains(json_string_value(json_at(row, "2")), formatted(":%d", (int)getpid()));
    assert_true(json_integer_value(json_at(row, "3")) > 0);
}

static int log_without_end(wpcron *cron, const wpcron_event *, void *)
{
    for (int i = 0; i < 1000; i++)
        assert_true(wpcron_log(cron, "%s\xc3\xa9", repeated('x', i ? 99 : 5000)) <= 0);
    return wpcron_fail(WPCRON_FAILED, "\xff%s", repeated('y', 5000));
}

static void a_runs_log_and_message_are_bounded_and_valid(struct site *site)
{
    on(site->cron, "a", log_without_end, site);
    add(site->cron, .hook = "a");
    assert_result(run_at(site, T), 1);
    const json_t *row = json_at(history(reopen(site, OPTIONS(0)), NULL, "log message"), "0");
    assert_in_range(json_dumpb(json_at(row, "0"), NULL, 0, JSON_COMPACT), 15000, 18000);
    assert_contains(json_string_value(json_at(row, "1")), "?yyy");
}

static int fail_silently(wpcron *, const wpcron_event *, void *)
{
    return 7;
}

static void a_failure_is_not_blamed_on_an_earlier_error(struct site *site)
{
    on(site->cron, "a", failing, site);
    on(site->cron, "b", fail_silently, site);
    add(site->cron, .hook = "a");
    add(site->cron, .hook = "b");
    assert_result(run_at(site, T), 2);
    const char *message = json_string_value(json_at(history(site->cron, NULL, "message"), "1"));
    assert_true(*message && !strstr(message, "paper"));
}

static void history_can_be_turned_off(struct site *site)
{
    on(reopen(site, OPTIONS(.flags = WPCRON_NO_HISTORY)), "a", failing, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 3);
    assert_result(wpcron_clear_scheduled_hook(site->cron, "a", json("[0]")), 1);
    assert_result(run_at(site, T), 2);
    assert_json(history(reopen(site, OPTIONS(0)), NULL, "id"), "[]");
}

static void observe(wpcron *cron, const wpcron_run *run, void *data)
{
    assert_true(wpcron_count(cron, NULL) >= 0);
    json_array_append_new(data, describe_run(run));
}

static void the_observer_hears_each_step_even_without_history(struct site *site)
{
    for (unsigned flags = 0; flags <= WPCRON_NO_HISTORY; flags += WPCRON_NO_HISTORY) {
        json_t *heard = json("[]");

        on(reopen(site, OPTIONS(.observer = observe, .observer_data = heard, .flags = flags)), "a", failing, site);
        assert_ok(wpcron_set_policy(site->cron, "a", POLICY(.retries = 1)));
        int id = (int)add(site->cron, .hook = "a");
        assert_result(run_at(site, T), 1);
        assert_result(wpcron_cancel(site->cron, ALL), 1);
        assert_json(pick(heard, "id outcome status message"),
                    "[[%d, 'stored', 1, ''], [%d, 'started', 2, ''], [%d, 'failed', 32, 'out of paper'], "
                    "[%d, 'canceled', 16, '']]",
                    id, id, id, id);
    }
}

enum {
    ROUNDS = 12,
    PER_ROUND = 120,
    RUNS = ROUNDS * PER_ROUND
};

/* An hour apart, rounds of events with the args [round, N, padding]; in each, the one of hook "b" fails. */
static void run_round(struct site *site, int round)
{
    wpcron_event batch[PER_ROUND];

    on(site->cron, "a", counted, site);
    on(site->cron, "b", log_and_fail, site);
    for (int i = 0; i < PER_ROUND; i++)
        batch[i] = (wpcron_event){.hook = i == 100 ? "b" : "a",
                                  .group = round % 2 ? "odd" : NULL,
                                  .args = json("[%d, %d, '%0800d']", round, i, 0)};
    assert_result(wpcron_enqueue(site->cron, batch, PER_ROUND, NULL), PER_ROUND);
    assert_result(wpcron_run_due(site->cron, NULL), PER_ROUND);
}

static void fill_segments(struct site *site)
{
    reopen_faulty(site, OPTIONS(.flags = WPCRON_RELAXED));
    for (int round = 0; round < ROUNDS; round++, site->now += HOUR)
        run_round(site, round);
    assert_true(count_calls(&site->faulty, ON_SIDE) >= 2);
}

static int64_t count_runs(wpcron *cron, wpcron_query query)
{
    query.status = query.status ? query.status : WPCRON_STATUS_COMPLETE | WPCRON_STATUS_FAILED;
    int64_t count = wpcron_count(cron, &query);
    assert_result(count, (int64_t)json_array_size(history(cron, &query, "id")));
    return count;
}

static void pages_cross_segments_in_both_directions(struct site *site)
{
    json_t *rising = json("[]");
    json_t *falling = json("[]");

    fill_segments(site);
    wpcron *cron = reopen(site, OPTIONS(0));
    for (int64_t offset = 0; offset < RUNS; offset += 500) {
        json_array_extend(rising, history(cron, QUERY(.offset = offset, .limit = 500), "number"));
        json_array_extend(falling,
                          history(cron, QUERY(.offset = offset, .limit = 500, .flags = WPCRON_DESCENDING), "number"));
    }
    assert_int_equal(json_array_size(rising), RUNS);
    for (size_t i = 0; i < RUNS; i++) {
        json_int_t number = json_integer_value(json_array_get(rising, i));

        assert_true(i == 0 || number > json_integer_value(json_array_get(rising, i - 1)));
        assert_int_equal(number, json_integer_value(json_array_get(falling, RUNS - 1 - i)));
    }
    assert_result(count_runs(cron, *QUERY(.after_run = json_integer_value(json_array_get(rising, 999)))), RUNS - 1000);
}

static void sealed_runs_are_found_by_every_condition(struct site *site)
{
    fill_segments(site);
    wpcron *cron = site->cron;
    assert_result(count_runs(cron, *QUERY(.status = WPCRON_STATUS_FAILED)), ROUNDS);
    assert_result(count_runs(cron, *QUERY(.hook = "b", .group = "odd")), ROUNDS / 2);
    assert_result(count_runs(cron, *QUERY(.hook = "b", .group = "")), ROUNDS / 2);
    assert_result(count_runs(cron, *QUERY(.args = json("[3, 7, '%0800d']", 0))), 1);
    assert_result(count_runs(cron, *QUERY(.id = 1234)), 1);
    assert_result(count_runs(cron, *QUERY(.ids = (int64_t[]){RUNS, 1}, .id_count = 2)), 2);
    assert_result(count_runs(cron, *QUERY(.since = T + 2 * HOUR, .until = T + 3 * HOUR)), PER_ROUND + PER_ROUND);
    assert_result(count_runs(cron, *QUERY(.text = "OF PAPER")), ROUNDS);
    assert_result(count_runs(cron, *QUERY(.text = "Order 7")), ROUNDS);
    assert_result(count_runs(cron, *QUERY(.text = "run_due")), 0);
    assert_json(history(cron, QUERY(.hook = "b", .offset = 1, .limit = 2, .flags = WPCRON_DESCENDING), "due"),
                "[36000, 32400]");
    assert_json(status_at(cron, "counts.complete"), "%d", RUNS - ROUNDS);
    assert_result(wpcron_retry(cron, QUERY(.until = T + HOUR)), 2);
}

static void cleaning_erases_what_matches_from_segments_and_tail_alike(struct site *site)
{
    fill_segments(site);
    add(site->cron, .hook = "b", .timestamp = T + YEAR);
    assert_result(wpcron_clean(site->cron, QUERY(.hook = "b")), ROUNDS);
    assert_result(wpcron_clean(site->cron, QUERY(.hook = "b")), 0);
    assert_result(wpcron_clean(site->cron, QUERY(.until = T + 4 * HOUR)), 5 * (int64_t)(PER_ROUND - 1));
    assert_result(count_runs(reopen(site, OPTIONS(0)), *QUERY(0)), 7 * (int64_t)(PER_ROUND - 1));
    assert_result(wpcron_verify(site->cron), 1);
    int64_t last = json_integer_value(json_at(history(site->cron, QUERY(.flags = WPCRON_DESCENDING), "number"), "0"));
    assert_result(wpcron_clean(site->cron, ALL), 7 * (int64_t)(PER_ROUND - 1));
    assert_result(wpcron_cancel(site->cron, ALL), 1);
    assert_json(history(reopen(site, OPTIONS(0)), QUERY(.after_run = last), "outcome"), "['canceled']");
}

static void runs_wait_in_the_tail_while_a_segment_cannot_be_saved(struct site *site)
{
    reopen_faulty(site, OPTIONS(.flags = WPCRON_RELAXED));
    inject(&site->faulty, (struct fault){.on = ON_SIDE, .times = 2, .result = WPCRON_STORE_FAILED});
    for (int round = 0; round < ROUNDS; round++)
        run_round(site, round);
    assert_true(site->faulty.injected > 0);
    assert_result(count_runs(reopen(site, OPTIONS(0)), *QUERY(0)), RUNS);
}

static void handles_that_seal_in_turn_agree_on_the_history(struct site *site)
{
    wpcron *handles[] = {open_handle(site, OPTIONS(.flags = WPCRON_RELAXED)),
                         open_handle(site, OPTIONS(.flags = WPCRON_RELAXED))};
    wpcron *reader = site->cron;

    for (int round = 0; round < ROUNDS; round++) {
        site->cron = handles[round % 2];
        run_round(site, round);
        assert_result(wpcron_count(reader, QUERY(.hook = "b", .status = WPCRON_STATUS_FAILED)), round + 1);
    }
    assert_true(json_equal(history(handles[0], NULL, "number id"), history(reader, NULL, "number id")));
}

/* Lets time pass in steps of a day, each with one finished run. */
static void live_until(struct site *site, int64_t day)
{
    on(site->cron, "daily", counted, site);
    assert_ok(wpcron_ensure_event(site->cron, T + DAY, "daily", "daily", NULL));
    while (site->now < T + day * DAY)
        assert_result(run_at(site, site->now + DAY), 1);
}

static void runs_are_kept_31_days_and_failures_93(struct site *site)
{
    on(site->cron, "b", failing, site);
    add(site->cron, .hook = "b");
    assert_result(run_at(site, T), 1);
    live_until(site, 31);
    assert_result(count_runs(site->cron, *QUERY(0)), 32);
    live_until(site, 93);
    assert_json(history(site->cron, QUERY(.until = T), "hook"), "['b']");
    assert_result(count_runs(site->cron, *QUERY(.since = T + 3 * DAY, .until = T + 58 * DAY)), 0);
    assert_result(count_runs(site->cron, *QUERY(.since = T + 62 * DAY)), 32);
    live_until(site, 97);
    assert_in_range(count_runs(reopen(site, OPTIONS(0)), *QUERY(0)), 32, 35);
    assert_result(count_runs(site->cron, *QUERY(.until = T)), 0);
}

static void retention_can_be_set(struct site *site)
{
    reopen(site, OPTIONS(.history_days = 2, .failure_days = 4));
    run_round(site, 0);
    live_until(site, 14);
    assert_result(count_runs(site->cron, *QUERY(.until = T)), 0);
    assert_result(wpcron_verify(site->cron), 1);
}

static void a_jump_ahead_does_not_wipe_the_history(struct site *site)
{
    fill_segments(site);
    site->now = T + YEAR;
    run_round(site, 0);
    run_round(site, 1);
    site->now = T + DAY;
    run_round(site, 2);
    assert_result(count_runs(reopen(site, OPTIONS(0)), *QUERY(0)), RUNS + 3 * PER_ROUND);
}

/* What the store holds in the option and in every segment that there has been. */
static size_t stored_size(struct site *site)
{
    size_t size = stored_option(site, "cron").size;

    for (int number = 0; number <= 200; number++)
        size += stored_option(site, formatted("cron.history.%d", number)).size;
    return size;
}

static void the_stores_size_levels_off_as_jobs_finish_and_fail_without_end(struct site *site)
{
    reopen(site, OPTIONS(.history_size = 512 << 10, .flags = WPCRON_RELAXED));
    for (int round = 0; round < 2 * ROUNDS; round++) {
        run_round(site, round);
        if (round % ROUNDS == ROUNDS - 1)
            assert_in_range(stored_size(site), 128 << 10, 1 << 20);
    }
    assert_in_range(count_runs(site->cron, *QUERY(0)), PER_ROUND, RUNS);
    assert_json(history(site->cron, QUERY(.limit = 1, .flags = WPCRON_DESCENDING), "id"), "[%d]", 2 * RUNS);
    assert_result(wpcron_verify(site->cron), 0);
}

static void hold_the_seal(void *site)
{
    held(NULL, EVENT(0), site);
}

static void *cancel_backlog(void *cron)
{
    assert_true(wpcron_cancel(cron, QUERY(.hook = "backlog")) > 0);
    return NULL;
}

static void a_flood_of_runs_waits_for_sealing_that_is_behind_and_a_trickle_does_not(struct site *site)
{
    enum {
        FLOOD = 20000
    };
    wpcron *cron = reopen_faulty(site, OPTIONS(.history_size = 256 << 10));

    add_numbered(cron, EVENT(.hook = "backlog"), FLOOD / 4);
    inject(&site->faulty, (struct fault){.on = ON_SIDE, .after = 8, .meanwhile = hold_the_seal, .data = site});
    start_thread(site, cancel_backlog, cron);
    WAIT_UNTIL(site->inside == 1);
    on(cron, "job", counted, site);
    add(cron, .hook = "job");
    assert_result(wpcron_run_due(cron, NULL), 1);

    add_numbered(cron, EVENT(.hook = "job"), FLOOD);
    start_thread(site, run_pass, cron);
    WAIT_UNTIL(site->runs > 10);
    sleep_ms(300);
    int before_release = site->runs;
    site->released = true;
    join_threads(site);
    assert_in_range(before_release, 0, FLOOD / 2);
    assert_result(wpcron_count(cron, NULL), 0);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_run_is_recorded_in_full, 0),
        CASE(a_runs_log_and_message_are_bounded_and_valid, 0),
        CASE(a_failure_is_not_blamed_on_an_earlier_error, ANY_ONE),
        CASE(history_can_be_turned_off, 0),
        CASE(the_observer_hears_each_step_even_without_history, 0),
        CASE(pages_cross_segments_in_both_directions, 0),
        CASE(sealed_runs_are_found_by_every_condition, 0),
        CASE(cleaning_erases_what_matches_from_segments_and_tail_alike, 0),
        CASE(runs_wait_in_the_tail_while_a_segment_cannot_be_saved, 0),
        CASE(a_flood_of_runs_waits_for_sealing_that_is_behind_and_a_trickle_does_not, FILE_STORE),
        CASE(handles_that_seal_in_turn_agree_on_the_history, HANDLES),
        CASE(runs_are_kept_31_days_and_failures_93, 0),
        CASE(retention_can_be_set, 0),
        CASE(a_jump_ahead_does_not_wipe_the_history, 0),
        CASE(the_stores_size_levels_off_as_jobs_finish_and_fail_without_end, 0),
    };

    return run_on_every_store(cases);
}
