/* Bad input and limits: an error, a sentence that names the cause, and no change. */
#include "support/actions.h"

#include <string.h>
#include <unistd.h>

#define LAST_SECOND INT64_C(253402300799)
#define assert_invalid(call) assert_result(call, WPCRON_INVALID_ARGUMENT)

static json_t *unchanged(json_t *value, const json_t *, void *)
{
    return value;
}

static int any_run(wpcron *, const wpcron_run *, void *)
{
    return 0;
}

static void check_calls_on_a_hook(wpcron *cron, const char *hook, int expected)
{
    wpcron_event *event = NULL;
    char name[8];

    assert_result(wpcron_add_action(cron, hook, counted, NULL, 10), expected);
    assert_result(wpcron_set_policy(cron, hook, NULL), expected);
    assert_result(wpcron_ensure_event(cron, T, "daily", hook, NULL), expected);
    assert_result(wpcron_schedule_event(cron, T, "daily", hook, NULL), expected);
    assert_result(wpcron_schedule_single_event(cron, T, hook, NULL), expected);
    assert_result(wpcron_reschedule_event(cron, T, "daily", hook, NULL), expected);
    assert_result(wpcron_unschedule_event(cron, T, hook, NULL), expected);
    assert_result(wpcron_clear_scheduled_hook(cron, hook, NULL), expected);
    assert_result(wpcron_unschedule_hook(cron, hook), expected);
    assert_result(wpcron_next_scheduled(cron, hook, NULL), expected);
    assert_result(wpcron_get_schedule(cron, hook, NULL, name, sizeof(name)), expected);
    assert_result(wpcron_get_scheduled_event(cron, hook, NULL, 0, &event), expected);
    assert_result(wpcron_enqueue(cron, EVENT(.hook = hook), 1, NULL), expected);
}

static void no_call_takes_a_null_handle(struct site *site)
{
    json_t *value = NULL;
    char *document = NULL;
    size_t size = 0;
    int64_t counts[1];

    check_calls_on_a_hook(NULL, "a", WPCRON_INVALID_ARGUMENT);
    const int64_t results[] = {
        wpcron_now(NULL),
        wpcron_remove_action(NULL, "a", counted, NULL, 10),
        wpcron_has_action(NULL, "a", NULL),
        wpcron_do_action(NULL, "a", NULL),
        wpcron_add_filter(NULL, "get_schedule", unchanged, NULL, 10),
        wpcron_remove_filter(NULL, "get_schedule", unchanged, NULL, 10),
        wpcron_add_schedule(NULL, "a", 1, NULL),
        wpcron_get_schedules(NULL, &value),
        wpcron_get_ready_cron_jobs(NULL, counted, site),
        wpcron_each(NULL, NULL, counted, site),
        wpcron_tick(NULL),
        wpcron_spawn(NULL),
        wpcron_run_due(NULL, NULL),
        wpcron_log(NULL, "a"),
        wpcron_each_run(NULL, NULL, any_run, NULL),
        wpcron_count(NULL, NULL),
        wpcron_histogram(NULL, QUERY(.since = T), 1, counts, 1),
        wpcron_clean(NULL, ALL),
        wpcron_cancel(NULL, ALL),
        wpcron_edit(NULL, ALL, EVENT(.hook = "a"), WPCRON_EDIT_HOOK),
        wpcron_run_now(NULL, ALL),
        wpcron_retry(NULL, ALL),
        wpcron_pause(NULL, NULL, NULL),
        wpcron_resume(NULL, NULL, NULL),
        wpcron_save_schedule(NULL, "a", 1, NULL),
        wpcron_delete_schedule(NULL, "a"),
        wpcron_status(NULL, &value),
        wpcron_health(NULL, &value),
        wpcron_start(NULL, 1),
        wpcron_stop(NULL, 0),
        wpcron_descriptor(NULL),
        wpcron_timeout(NULL),
        wpcron_snapshot(NULL, &document, &size),
        wpcron_merge(NULL, site->cron, 0),
        wpcron_merge(site->cron, NULL, 0),
        wpcron_verify(NULL),
        wpcron_salvage(NULL, &value),
    };
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        if (results[i] != WPCRON_INVALID_ARGUMENT)
            fail_msg("call %zu gave %d", i, (int)results[i]);
    }
    assert_true(wpcron_doing_cron(NULL) <= 0);
    assert_true(wpcron_should_stop(NULL) <= 0);
    assert_ok(wpcron_close(NULL));
}

static void no_call_follows_another_null_pointer(struct site *site)
{
    wpcron *cron = site->cron;

    add(cron, .hook = "a", .schedule = "daily");
    check_calls_on_a_hook(cron, NULL, WPCRON_INVALID_ARGUMENT);
    assert_invalid(wpcron_add_action(cron, "a", NULL, NULL, 10));
    assert_invalid(wpcron_remove_action(cron, NULL, counted, NULL, 10));
    assert_invalid(wpcron_has_action(cron, NULL, NULL));
    assert_invalid(wpcron_do_action(cron, NULL, NULL));
    assert_invalid(wpcron_add_filter(cron, NULL, unchanged, NULL, 10));
    assert_invalid(wpcron_add_filter(cron, "get_schedule", NULL, NULL, 10));
    assert_invalid(wpcron_add_schedule(cron, NULL, 1, NULL));
    assert_invalid(wpcron_save_schedule(cron, NULL, 1, NULL));
    assert_invalid(wpcron_delete_schedule(cron, NULL));
    assert_invalid(wpcron_get_schedules(cron, NULL));
    assert_invalid(wpcron_get_schedule(cron, "a", NULL, NULL, 8));
    assert_invalid(wpcron_get_scheduled_event(cron, "a", NULL, 0, NULL));
    assert_invalid(wpcron_get_ready_cron_jobs(cron, NULL, NULL));
    assert_invalid(wpcron_enqueue(cron, NULL, 1, NULL));
    assert_invalid(wpcron_each(cron, NULL, NULL, NULL));
    assert_invalid(wpcron_each_run(cron, NULL, NULL, NULL));
    assert_invalid(wpcron_count(cron, QUERY(.id_count = 2)));
    assert_invalid(wpcron_histogram(cron, QUERY(.since = T), 1, NULL, 1));
    assert_invalid(wpcron_edit(cron, ALL, NULL, WPCRON_EDIT_HOOK));
    assert_invalid(wpcron_edit(cron, ALL, EVENT(0), WPCRON_EDIT_HOOK));
    assert_invalid(wpcron_status(cron, NULL));
    assert_invalid(wpcron_snapshot(cron, NULL, NULL));
    assert_invalid(wpcron_preview("@daily", NULL, T, NULL, 1));
    assert_true(wpcron_schedule_event(cron, T, NULL, "a", NULL) < 0);
    assert_true(wpcron_ensure_event(cron, T, NULL, "a", NULL) < 0);
    assert_json(events(cron, NULL, "hook schedule"), "[['a', 'daily']]");
}

static void names_must_be_utf8_and_not_empty(struct site *site)
{
    const char *const bad[] = {"\xff", "a\xc3", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80"};

    check_calls_on_a_hook(site->cron, "", WPCRON_INVALID_ARGUMENT);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_error(wpcron_schedule_single_event(site->cron, T, bad[i], NULL), WPCRON_INVALID_ARGUMENT, "UTF-8");
        assert_error(wpcron_enqueue(site->cron, EVENT(.hook = "a", .group = bad[i]), 1, NULL), WPCRON_INVALID_ARGUMENT,
                     "group");
        assert_invalid(wpcron_enqueue(site->cron, EVENT(.hook = "a", .schedule = bad[i], .interval = 1), 1, NULL));
        assert_invalid(wpcron_add_action(site->cron, bad[i], counted, site, 10));
        assert_invalid(wpcron_pause(site->cron, bad[i], NULL));
        assert_invalid(wpcron_pause(site->cron, NULL, bad[i]));
        assert_invalid(wpcron_save_schedule(site->cron, bad[i], 5, NULL));
        assert_invalid(wpcron_save_schedule(site->cron, "a", 5, bad[i]));
        assert_invalid(wpcron_add_schedule(site->cron, "a", 5, bad[i]));
        assert_invalid(wpcron_run_due(site->cron, LIMITS(.trigger = bad[i])));
    }
    assert_result(wpcron_verify(site->cron), 0);
}

static void names_end_at_255_bytes(struct site *site)
{
    const char *longest = repeated('x', 255);
    const char *longer = repeated('x', 256);

    add(site->cron, .hook = longest, .group = longest, .schedule = longest, .interval = 1);
    assert_error(wpcron_schedule_single_event(site->cron, T, longer, NULL), WPCRON_LIMIT_EXCEEDED, "255");
    assert_result(wpcron_enqueue(site->cron, EVENT(.hook = "a", .group = longer), 1, NULL), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_add_schedule(site->cron, longer, 5, NULL), WPCRON_LIMIT_EXCEEDED);
    assert_json(events(reopen(site, OPTIONS(0)), NULL, "hook group schedule"), "[['%s', '%s', '%s']]", longest, longest,
                longest);
}

static void args_must_be_an_array_or_object_that_can_be_read_back(struct site *site)
{
    json_t *nul_key = json("{}");
    json_t *bad_key = json("{}");

    json_object_setn_new(nul_key, "a\0b", 3, json_true());
    json_object_set_new_nocheck(bad_key, "\xff", json_true());
    const json_t *const bad[] = {json("1"),
                                 json("'a'"),
                                 json_null(),
                                 json_true(),
                                 nul_key,
                                 bad_key,
                                 keep_json(json_pack("[o]", json_string_nocheck("\xff")))};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_error(wpcron_schedule_single_event(site->cron, T, "a", bad[i]), WPCRON_INVALID_ARGUMENT, "args");
        assert_invalid(wpcron_next_scheduled(site->cron, "a", bad[i]));
        assert_invalid(wpcron_count(site->cron, QUERY(.args = bad[i])));
    }
    assert_invalid(wpcron_do_action(site->cron, "a", json("1")));
    assert_result(wpcron_verify(site->cron), 0);
}

static void args_end_at_32_levels(struct site *site)
{
    const json_t *deepest = json("%s%s", repeated('[', 32), repeated(']', 32));
    json_t *circle = json("[[]]");

    assert_ok(wpcron_schedule_single_event(site->cron, T, "a", deepest));
    assert_error(wpcron_schedule_single_event(site->cron, T, "a", json("%s%s", repeated('[', 33), repeated(']', 33))),
                 WPCRON_LIMIT_EXCEEDED, "32");
    json_array_append(json_at(circle, "0"), circle);
    assert_result(wpcron_schedule_single_event(site->cron, T, "a", circle), WPCRON_LIMIT_EXCEEDED);
    json_array_clear(json_at(circle, "0"));
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    assert_result(run_at(site, T), 1);
    assert_result(wpcron_count(reopen(site, OPTIONS(0)), QUERY(.args = deepest, .status = WPCRON_STATUS_COMPLETE)), 1);
}

static void args_end_at_a_size_that_can_be_set(struct site *site)
{
    const json_t *largest = json("['%s']", repeated('x', 65536 - 4));
    const json_t *larger = json("['%s']", repeated('x', 65536 - 3));

    assert_ok(wpcron_schedule_single_event(site->cron, T, "a", largest));
    assert_error(wpcron_schedule_single_event(site->cron, T, "a", larger), WPCRON_LIMIT_EXCEEDED, "65536");
    assert_ok(wpcron_schedule_single_event(reopen(site, OPTIONS(.max_args = 1 << 20)), T, "a", larger));
    on(reopen(site, OPTIONS(.max_args = 10)), "a", counted, site);
    assert_result(wpcron_schedule_single_event(site->cron, T, "b", json("['1234567']")), WPCRON_LIMIT_EXCEEDED);
    assert_result(run_at(site, T), 2);
}

static void the_number_of_events_ends_where_it_is_set(struct site *site)
{
    wpcron *cron = reopen(site, OPTIONS(.max_events = 3));
    const wpcron_event two[] = {{.hook = "a"}, {.hook = "b"}};

    assert_result(wpcron_enqueue(cron, two, 2, NULL), 2);
    assert_result(wpcron_enqueue(cron, two, 2, NULL), WPCRON_LIMIT_EXCEEDED);
    assert_ok(wpcron_schedule_event(cron, T, "daily", "c", NULL));
    assert_error(wpcron_schedule_single_event(cron, T, "d", NULL), WPCRON_LIMIT_EXCEEDED, "3");
    assert_ok(wpcron_schedule_event(cron, T, "hourly", "c", NULL));
    on(cron, "a", counted, site);
    on(cron, "c", counted, site);
    assert_result(run_at(site, T), 2);
    assert_ok(wpcron_schedule_single_event(cron, T, "d", NULL));
}

static void timestamps_run_from_1_to_the_year_9999(struct site *site)
{
    const int64_t bad[] = {0, -1, INT64_MIN, LAST_SECOND + 1, T * 1000, INT64_MAX};

    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_error(wpcron_schedule_single_event(site->cron, bad[i], "a", NULL), WPCRON_INVALID_TIMESTAMP,
                     "timestamp");
        assert_result(wpcron_schedule_event(site->cron, bad[i], "daily", "a", NULL), WPCRON_INVALID_TIMESTAMP);
        assert_result(wpcron_reschedule_event(site->cron, bad[i], "daily", "a", NULL), WPCRON_INVALID_TIMESTAMP);
        assert_result(wpcron_unschedule_event(site->cron, bad[i], "a", NULL), WPCRON_INVALID_TIMESTAMP);
        assert_result(wpcron_ensure_event(site->cron, bad[i], "daily", "a", NULL), WPCRON_INVALID_TIMESTAMP);
    }
    assert_ok(wpcron_schedule_single_event(site->cron, 1, "a", NULL));
    assert_ok(wpcron_schedule_event(site->cron, LAST_SECOND, "daily", "b", NULL));
    on(site->cron, "b", counted, site);
    assert_result(run_at(site, LAST_SECOND), 1);
    assert_result(run_at(site, LAST_SECOND), 0);
    assert_true(wpcron_verify(site->cron) >= 1);
}

static void one_bad_event_refuses_its_whole_batch(struct site *site)
{
    const struct {
        wpcron_event event;
        int error;
        const char *cause;
    } bad[] = {
        {{.hook = "a", .timestamp = -1}, WPCRON_INVALID_TIMESTAMP, "timestamp"},
        {{.hook = "a", .interval = -60}, WPCRON_INVALID_SCHEDULE, "interval"},
        {{.hook = "a", .interval = INT64_MAX}, WPCRON_INVALID_SCHEDULE, "interval"},
        {{.hook = "a", .schedule = "monthly"}, WPCRON_INVALID_SCHEDULE, "monthly"},
        {{.hook = "a", .cron = "61 * * * *"}, WPCRON_INVALID_SCHEDULE, "minute"},
        {{.hook = "a", .cron = "0 0 30 2 *"}, WPCRON_INVALID_SCHEDULE, ""},
        {{.hook = "a", .cron = "0 0 1 1 * 2021"}, WPCRON_INVALID_SCHEDULE, ""},
        {{.hook = "a", .cron = "@daily", .timezone = "Mars/Olympus"}, WPCRON_INVALID_SCHEDULE, "Mars/Olympus"},
        {{.hook = "a", .cron = "@daily", .interval = 5}, WPCRON_INVALID_SCHEDULE, "interval"},
        {{.hook = "a", .timezone = "UTC"}, WPCRON_INVALID_SCHEDULE, "zone"},
        {{.hook = "a", .priority = 256}, WPCRON_INVALID_ARGUMENT, "priority"},
        {{.hook = "a", .priority = -1}, WPCRON_INVALID_ARGUMENT, "priority"},
    };

    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        const wpcron_event batch[] = {{.hook = "good"}, bad[i].event};

        assert_error(wpcron_enqueue(site->cron, batch, 2, NULL), bad[i].error, bad[i].cause);
    }
    assert_result(wpcron_enqueue(site->cron, NULL, 0, NULL), 0);
    assert_result(wpcron_count(site->cron, NULL), 0);
}

static void numbers_out_of_range_are_refused(struct site *site)
{
    /* NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): that is the bad input */
    const wpcron_policy policies[] = {{.retries = -1},  {.retries = 1001}, {.concurrency = -1},   {.backoff = -1},
                                      {.replay = 1001}, {.grace = -1},     {.time_limit_ms = -1}, {.missed = 3}};
    /* NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange) */
    int64_t counts[1];

    for (size_t i = 0; i < COUNT_OF(policies); i++)
        assert_invalid(wpcron_set_policy(site->cron, "a", &policies[i]));
    assert_error(wpcron_add_schedule(site->cron, "a", 0, NULL), WPCRON_INVALID_SCHEDULE, "interval");
    assert_result(wpcron_save_schedule(site->cron, "a", -60, NULL), WPCRON_INVALID_SCHEDULE);
    assert_true(wpcron_save_schedule(site->cron, "daily", 5, NULL) < 0);
    assert_invalid(wpcron_start(site->cron, 0));
    assert_invalid(wpcron_start(site->cron, 1025));
    assert_invalid(wpcron_count(site->cron, QUERY(.offset = -1)));
    assert_invalid(wpcron_each(site->cron, QUERY(.limit = -1), counted, site));
    assert_invalid(wpcron_each(site->cron, QUERY(.order = 99), counted, site));
    assert_invalid(wpcron_histogram(site->cron, QUERY(.since = T), 0, counts, 1));
    assert_invalid(wpcron_run_due(site->cron, LIMITS(.count = -1)));
    assert_invalid(wpcron_clean(site->cron, QUERY(.hook = "a", .limit = 1)));
    assert_result(wpcron_log(site->cron, "outside any action"), WPCRON_NOT_FOUND);
}

static void bad_options_open_nothing(struct site *site)
{
    const wpcron_store *store = &site->store;
    wpcron_store changed[] = {*store, *store, *store, *store};
    wpcron *cron = NULL;

    changed[0].version = 0;
    changed[1].get_option = NULL;
    changed[2].fold = NULL;
    changed[3].version = WPCRON_STORE_VERSION + 1;
    const wpcron_options bad[] = {
        {0},
        {.store = store, .path = site->directory},
        {.store = store, .name = ""},
        {.store = store, .name = "../cron"},
        {.store = store, .name = "cron.history.1"},
        {.store = store, .name = repeated('x', 129)},
        {.store = store, .spawn = WPCRON_SPAWN_CALLBACK},
        {.store = store, .spawn = 99}, /* NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange): on purpose */
        {.store = store, .spawn = WPCRON_SPAWN_THREAD, .flags = WPCRON_NO_THREADS},
        {.store = store, .spawn = WPCRON_SPAWN_PROCESS}, /* a child's runs would be lost with its memory */
        {.store = store, .lease_ms = -1},
        {.store = store, .max_events = -1},
        {.store = &changed[0]},
        {.store = &changed[1]},
        {.store = &changed[2]},
        {.store = &changed[3]},
    };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        if (wpcron_open(&cron, &bad[i]) >= 0 || cron || !*wpcron_error_message())
            fail_msg("options %zu were not refused", i);
    }
    assert_invalid(wpcron_open(&cron, NULL));
    assert_invalid(wpcron_open(NULL, &OPTIONS(.store = store)));
}

static void a_path_is_created_only_where_that_is_possible_and_wanted(struct site *site)
{
    const char *path = formatted("%s/new", site->directory);
    wpcron *cron = NULL;

    assert_error(wpcron_open(&cron, &OPTIONS(.path = path, .flags = WPCRON_MUST_EXIST)), WPCRON_NOT_FOUND, path);
    assert_int_equal(access(path, F_OK), -1);
    write_file(path, "", 0);
    assert_error(wpcron_open(&cron, &OPTIONS(.path = path)), WPCRON_STORE_FAILED, path);
    assert_int_equal(unlink(path), 0);
    add(reopen(site, OPTIONS(.path = path)), .hook = "a");
    assert_result(wpcron_count(reopen(site, OPTIONS(.path = path, .flags = WPCRON_MUST_EXIST)), NULL), 1);
}

static void *fail_on_this_thread(void *)
{
    assert_error(wpcron_fail(WPCRON_BUSY, "%s", repeated('x', 5000)), WPCRON_BUSY, "xxx");
    return NULL;
}

static void every_error_has_a_name_and_each_thread_its_own_sentence(struct site *site)
{
    json_t *names = json("[]");

    for (int64_t code = 0; code >= WPCRON_SYSTEM_FAILED; code--)
        json_array_append_new(names, json_string(wpcron_error_name(code)));
    assert_json(names, "['ok', 'failed', 'invalid_argument', 'invalid_timestamp', 'invalid_schedule', "
                       "'duplicate_event', 'not_found', 'limit_exceeded', 'filtered', 'clock_not_set', 'busy', "
                       "'outcome_unknown', 'store_failed', 'corrupt', 'too_new', 'no_memory', 'system_failed']");
    assert_string_equal(wpcron_error_name(T), "ok");
    assert_non_null(wpcron_error_name(INT64_MIN));
    wpcron_fail(WPCRON_FAILED, "mine");
    start_thread(site, fail_on_this_thread, NULL);
    join_threads(site);
    wpcron_fail(WPCRON_FAILED, "still %s", wpcron_error_message());
    assert_string_equal(wpcron_error_message(), "still mine");
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(no_call_takes_a_null_handle, ANY_ONE),
        CASE(no_call_follows_another_null_pointer, ANY_ONE),
        CASE(names_must_be_utf8_and_not_empty, ANY_ONE),
        CASE(names_end_at_255_bytes, 0),
        CASE(args_must_be_an_array_or_object_that_can_be_read_back, ANY_ONE),
        CASE(args_end_at_32_levels, 0),
        CASE(args_end_at_a_size_that_can_be_set, 0),
        CASE(the_number_of_events_ends_where_it_is_set, 0),
        CASE(timestamps_run_from_1_to_the_year_9999, 0),
        CASE(one_bad_event_refuses_its_whole_batch, ANY_ONE),
        CASE(numbers_out_of_range_are_refused, ANY_ONE),
        CASE(bad_options_open_nothing, ANY_ONE),
        CASE(a_path_is_created_only_where_that_is_possible_and_wanted, ANY_ONE),
        CASE(every_error_has_a_name_and_each_thread_its_own_sentence, ANY_ONE),
    };

    return run_on_every_store(cases);
}
