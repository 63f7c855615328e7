/* The filters: what each is given, and what its answer does. */
#include "support/actions.h"

static const char *const pre_filters[] = {"pre_schedule_event", "pre_reschedule_event", "pre_unschedule_event",
                                          "pre_clear_scheduled_hook", "pre_unschedule_hook"};

/* Answers with `data`. */
static json_t *answer(json_t *value, const json_t *, void *data)
{
    json_decref(value);
    return json_incref(data);
}

/* Sets the keys of `data` in the value. */
static json_t *amend(json_t *value, const json_t *, void *data)
{
    assert_int_equal(json_object_update(value, data), 0);
    return value;
}

/* Appends {value, context} to `data`. */
static json_t *overhear(json_t *value, const json_t *context, void *data)
{
    json_array_append_new(data,
                          json_pack("{so so?}", "value", json_deep_copy(value), "context", json_deep_copy(context)));
    return value;
}

static void filter(struct site *site, const char *name, wpcron_filter *callback, json_t *data)
{
    assert_ok(wpcron_add_filter(site->cron, name, callback, data, 10));
}

/* Makes the call that a pre_* filter guards, on the hourly a [1] at T. */
static int64_t call_guarded(wpcron *cron, size_t which)
{
    const json_t *args = json("[1]");

    switch (which) {
    case 0:
        return wpcron_schedule_event(cron, T, "daily", "a", args);
    case 1:
        return wpcron_reschedule_event(cron, T, "hourly", "a", args);
    case 2:
        return wpcron_unschedule_event(cron, T, "a", args);
    case 3:
        return wpcron_clear_scheduled_hook(cron, "a", args);
    default:
        return wpcron_unschedule_hook(cron, "a");
    }
}

static void check_short_circuit(struct site *site, size_t which, json_t *reply, int64_t expected)
{
    filter(site, pre_filters[which], answer, reply);
    assert_result(call_guarded(site->cron, which), expected);
    assert_json(events(site->cron, NULL, "due schedule"), "[[0, 'hourly']]");
    assert_ok(wpcron_remove_filter(site->cron, pre_filters[which], answer, reply, 10));
}

static void a_pre_filter_can_refuse_a_change_or_stand_in_for_it(struct site *site)
{
    assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", json("[1]")));
    for (size_t which = 0; which < COUNT_OF(pre_filters); which++) {
        check_short_circuit(site, which, json_false(), WPCRON_FILTERED);
        check_short_circuit(site, which, which < 3 ? json_true() : json("42"), which < 3 ? 0 : 42);
    }
}

static void a_pre_filter_that_returns_null_lets_the_change_go_on(struct site *site)
{
    const char *const results[] = {"['daily']", "['hourly', 'hourly']", "[]", "[]", "[]"};

    for (size_t which = 0; which < COUNT_OF(pre_filters); which++) {
        json_t *heard = json("[]");

        assert_true(wpcron_unschedule_hook(reopen(site, OPTIONS(0)), "a") >= 0);
        assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", json("[1]")));
        filter(site, pre_filters[which], overhear, heard);
        assert_result(call_guarded(site->cron, which), which < 3 ? 0 : 1);
        assert_json(pick(heard, "value"), "[null]");
        assert_json(json_at(heard, "0.context.hook"), "'a'");
        assert_json(events(site->cron, NULL, "schedule"), "%s", results[which]);
    }
}

static void scheduling_filters_are_told_the_whole_event(struct site *site)
{
    json_t *heard = json("[]");
    const char *event = "{'hook': 'a', 'timestamp': 1893974400, 'schedule': 'daily', 'args': [1], 'interval': 86400}";

    filter(site, "pre_schedule_event", overhear, heard);
    filter(site, "schedule_event", overhear, heard);
    assert_ok(wpcron_schedule_event(site->cron, T, "daily", "a", json("[1]")));
    assert_int_equal(json_array_size(heard), 2);
    assert_json(json_at(heard, "0.context"), "%s", event);
    assert_json(json_at(heard, "1.value"), "%s", event);
}

static void schedule_event_can_change_or_refuse_the_event(struct site *site)
{
    json_t *changes = json("{'hook': 'b', 'timestamp': 1893974409, 'args': [2]}");

    filter(site, "schedule_event", amend, changes);
    assert_ok(wpcron_schedule_single_event(site->cron, T, "a", NULL));
    assert_json(events(site->cron, NULL, "hook due args"), "[['b', 9, [2]]]");
    json_object_update(changes, json("{'hook': 'c', 'schedule': 'weekly', 'interval': 604800}"));
    assert_ok(wpcron_ensure_event(site->cron, T, "daily", "a", NULL));
    assert_json(events(site->cron, QUERY(.hook = "c"), "schedule interval"), "[['weekly', 604800]]");
    filter(site, "schedule_event", answer, json_false());
    assert_error(wpcron_schedule_single_event(site->cron, T, "d", NULL), WPCRON_FILTERED, "schedule_event");
    assert_result(wpcron_count(site->cron, NULL), 2);
}

static void what_a_filter_returns_is_validated_like_any_input(struct site *site)
{
    const char *const changes[] = {"{'timestamp': -1}", "{'timestamp': 'soon'}", "{'hook': ''}",         "{'hook': 5}",
                                   "{'args': 'bare'}",  "{'interval': -5}",      "{'hook': 'a\\u0000b'}"};

    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        reopen(site, OPTIONS(0));
        filter(site, "schedule_event", amend, json("%s", changes[i]));
        if (wpcron_schedule_event(site->cron, T, "daily", "a", NULL) >= 0)
            fail_msg("%s was accepted", changes[i]);
    }
    assert_result(wpcron_count(site->cron, NULL), 0);
}

static void a_filter_that_returns_nothing_fails_the_call(struct site *site)
{
    filter(site, "pre_schedule_event", answer, NULL);
    assert_true(wpcron_schedule_single_event(site->cron, T, "a", NULL) < 0);
    assert_contains(wpcron_error_message(), "pre_schedule_event");
    assert_result(wpcron_count(site->cron, NULL), 0);
}

static void look_ups_pass_through_their_filters(struct site *site)
{
    json_t *heard = json("[]");
    char name[16];

    assert_ok(wpcron_schedule_event(site->cron, T, "daily", "a", NULL));
    filter(site, "wp_next_scheduled", answer, json("77"));
    filter(site, "get_schedule", answer, json("'mine'"));
    assert_ok(wpcron_add_filter(site->cron, "wp_next_scheduled", overhear, heard, 9));
    assert_ok(wpcron_add_filter(site->cron, "get_schedule", overhear, heard, 9));
    assert_result(wpcron_next_scheduled(site->cron, "a", NULL), 77);
    assert_result(wpcron_get_schedule(site->cron, "a", NULL, name, sizeof(name)), 4);
    assert_string_equal(name, "mine");
    assert_json(pick(heard, "value"), "[1893974400, 'daily']");
    assert_json(json_at(heard, "1.context.hook"), "'a'");
    filter(site, "get_schedule", answer, json_false());
    assert_result(wpcron_get_schedule(site->cron, "a", NULL, name, sizeof(name)), 0);
}

static void a_runner_advances_a_series_without_asking_any_filter(struct site *site)
{
    assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", NULL));
    for (size_t which = 0; which < COUNT_OF(pre_filters); which++)
        filter(site, pre_filters[which], answer, json_false());
    filter(site, "schedule_event", answer, json_false());
    on(site->cron, "a", counted, site);
    assert_result(run_at(site, T), 1);
    assert_json(events(site->cron, NULL, "due"), "[3600]");
}

static void a_bad_interval_spoils_only_its_own_schedule(struct site *site)
{
    const char *const names[] = {"zero", "negative", "fraction", "false", "missing", "scalar"};
    json_t *heard = json("[]");
    json_t *schedules = NULL;

    filter(site, "cron_schedules", overhear, heard);
    filter(site, "cron_schedules", amend,
           json("{'zero': {'interval': 0}, 'negative': {'interval': -60}, 'fraction': {'interval': 0.5}, 'false': "
                "{'interval': false}, 'missing': {}, 'scalar': 5, 'good': {'interval': 9}, 'daily': {'interval': 1}}"));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_error(wpcron_schedule_event(site->cron, T, names[i], "a", NULL), WPCRON_INVALID_SCHEDULE, names[i]);
    assert_json(json_at(heard, "0.value"), "{}");
    assert_ok(wpcron_schedule_event(site->cron, T, "good", "a", NULL));
    assert_ok(wpcron_schedule_event(site->cron, T + 1, "daily", "a", NULL));
    assert_json(events(site->cron, NULL, "interval"), "[9, 86400]");
    assert_ok(wpcron_get_schedules(site->cron, &schedules));
    assert_json(json_at(keep_json(schedules), "good.source"), "'code'");
    assert_json(json_at(schedules, "daily.interval"), "86400");
}

static json_t *write_from_within(json_t *value, const json_t *, void *data)
{
    struct site *site = data;

    site->runs++;
    assert_result(wpcron_pause(site->cron, formatted("hook %d", site->runs), NULL), 1);
    assert_result(wpcron_close(site->cron), WPCRON_INVALID_ARGUMENT);
    return value;
}

static void add_elsewhere(void *data)
{
    add((wpcron *)data, .hook = "elsewhere");
}

static void a_filter_may_write_and_runs_once_though_the_commit_is_redone(struct site *site)
{
    wpcron *other = open_handle(site, OPTIONS(0));

    assert_ok(wpcron_add_filter(reopen_faulty(site, OPTIONS(0)), "schedule_event", write_from_within, site, 10));
    assert_ok(wpcron_add_filter(site->cron, "schedule_event", write_from_within, site, 10));
    inject(&site->faulty, (struct fault){.on = ON_GET, .times = 4, .meanwhile = add_elsewhere, .data = other});
    assert_ok(wpcron_schedule_single_event(site->cron, T, "a", NULL));
    assert_int_equal(site->runs, 1);
    assert_result(wpcron_count(other, QUERY(.hook = "elsewhere")), 4);
    assert_result(wpcron_count(other, QUERY(.hook = "a")), 1);
}

static void an_unknown_filter_name_is_an_error(struct site *site)
{
    assert_error(wpcron_add_filter(site->cron, "cron_schedule", answer, NULL, 10), WPCRON_INVALID_ARGUMENT,
                 "cron_schedule");
    assert_result(wpcron_remove_filter(site->cron, "the_content", answer, NULL, 10), WPCRON_INVALID_ARGUMENT);
    assert_result(wpcron_remove_filter(site->cron, "cron_schedules", answer, NULL, 10), WPCRON_NOT_FOUND);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_pre_filter_can_refuse_a_change_or_stand_in_for_it, ANY_ONE),
        CASE(a_pre_filter_that_returns_null_lets_the_change_go_on, ANY_ONE),
        CASE(scheduling_filters_are_told_the_whole_event, ANY_ONE),
        CASE(schedule_event_can_change_or_refuse_the_event, ANY_ONE),
        CASE(what_a_filter_returns_is_validated_like_any_input, ANY_ONE),
        CASE(a_filter_that_returns_nothing_fails_the_call, ANY_ONE),
        CASE(look_ups_pass_through_their_filters, ANY_ONE),
        CASE(a_runner_advances_a_series_without_asking_any_filter, ANY_ONE),
        CASE(a_bad_interval_spoils_only_its_own_schedule, 0),
        CASE(a_filter_may_write_and_runs_once_though_the_commit_is_redone, HANDLES | BLOB),
        CASE(an_unknown_filter_name_is_an_error, ANY_ONE),
    };

    return run_on_every_store(cases);
}
