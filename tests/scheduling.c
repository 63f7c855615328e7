/* The wp_schedule_* calls beyond the recorded trace: identity, freshness, ensuring, and named schedules. */
#include "support/actions.h"

static void args_of_different_types_are_different_events(struct site *site)
{
    const char *const kinds[] = {"[1]", "['1']", "[1.0]", "[true]", "[[1]]", "{'0': 1}", "[null]", "[]", "[1, 1]"};

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_ok(wpcron_schedule_single_event(site->cron, T + (int64_t)i, "a", json("%s", kinds[i])));
    wpcron *cron = reopen(site, OPTIONS(0));
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        assert_result(wpcron_next_scheduled(cron, "a", json("%s", kinds[i])), T + (int64_t)i);
}

static void key_order_does_not_count_at_any_depth(struct site *site)
{
    const json_t *reordered = json("{'b': [{'y': 2, 'x': 1}], 'a': 1}");

    assert_ok(wpcron_schedule_single_event(site->cron, T, "a", json("{'a': 1, 'b': [{'x': 1, 'y': 2}]}")));
    assert_result(wpcron_schedule_single_event(site->cron, T, "a", reordered), WPCRON_DUPLICATE_EVENT);
    assert_result(wpcron_next_scheduled(reopen(site, OPTIONS(0)), "a", reordered), T);
    assert_ok(wpcron_unschedule_event(site->cron, T, "a", reordered));
}

static void no_args_an_empty_array_and_an_empty_object_are_one(struct site *site)
{
    assert_ok(wpcron_schedule_single_event(site->cron, T, "a", json("{}")));
    assert_result(wpcron_next_scheduled(site->cron, "a", NULL), T);
    assert_result(wpcron_next_scheduled(site->cron, "a", json("[]")), T);
    assert_result(wpcron_count(site->cron, QUERY(.args = json("{}"))), 1);
    assert_result(wpcron_clear_scheduled_hook(site->cron, "a", NULL), 1);
}

static void awkward_names_and_args_arrive_unchanged(struct site *site)
{
    const char *hook = "a \"hook\"\\\n\t/\xc3\xa9\xf0\x9f\x98\x80]},\x7f";
    json_t *args = json("['a\\u0000b', '\\'\\\\\\n]}', '\\u2028\\ud83d\\ude00', 0.1, -0.0, 1e300, 5e-324, "
                        "9223372036854775807, -9223372036854775808, {'': {}}, [[]], false, null]");

    add(site->cron, .hook = hook, .group = hook, .schedule = hook, .interval = 5, .args = args);
    json_t *expected = keep_json(json_pack("[[sssO]]", hook, hook, hook, args));
    json_t *seen = watch(reopen(site, OPTIONS(0)), hook);
    assert_result(wpcron_next_scheduled(site->cron, hook, args), T);
    assert_result(run_at(site, T), 1);
    assert_true(json_equal(pick(seen, "hook group schedule args"), expected));
    assert_true(json_equal(history(reopen(site, OPTIONS(0)), QUERY(.hook = hook), "hook group args"),
                           pick(seen, "hook group args")));
}

static void names_and_args_are_copied(struct site *site)
{
    char hook[] = "a";
    json_t *args = json("[1]");

    assert_ok(wpcron_schedule_single_event(site->cron, T, hook, args));
    assert_int_equal(args->refcount, 1);
    hook[0] = 'b';
    json_array_clear(args);
    assert_json(events(site->cron, NULL, "hook args"), "[['a', [1]]]");
}

static void clearing_without_args_spares_events_that_have_some(struct site *site)
{
    assert_ok(wpcron_schedule_single_event(site->cron, T, "a", json("[7]")));
    assert_result(wpcron_clear_scheduled_hook(site->cron, "a", NULL), 0);
    assert_result(wpcron_unschedule_hook(site->cron, "a"), 1);
    assert_result(wpcron_unschedule_hook(site->cron, "never heard of"), 0);
}

static void enqueued_events_neither_replace_nor_are_replaced(struct site *site)
{
    add(site->cron, .hook = "a", .timestamp = T);
    assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", NULL));
    assert_ok(wpcron_schedule_event(site->cron, T, "daily", "a", NULL));
    add(site->cron, .hook = "a", .timestamp = T);
    assert_json(events(site->cron, NULL, "schedule flags"), "[[null, 0], ['daily', 2], [null, 0]]");
    add(site->cron, .hook = "a", .timestamp = T, .schedule = "weekly", .flags = WPCRON_WORDPRESS);
    assert_json(events(site->cron, QUERY(.order = WPCRON_BY_INTERVAL), "schedule"), "[null, null, 'weekly']");
}

static void look_ups_and_removals_see_enqueued_events(struct site *site)
{
    add(site->cron, .hook = "a", .timestamp = T + 1, .group = "g");
    add(site->cron, .hook = "a", .timestamp = T + HOUR);
    add(site->cron, .hook = "a", .timestamp = T + HOUR);
    assert_result(wpcron_next_scheduled(site->cron, "a", NULL), T + 1);
    assert_ok(wpcron_unschedule_event(site->cron, T + 1, "a", NULL));
    assert_result(wpcron_clear_scheduled_hook(site->cron, "a", NULL), 2);
    assert_json(history(site->cron, NULL, "outcome status"), "[['canceled', 16], ['canceled', 16], ['canceled', 16]]");
}

static void two_handles_that_each_read_and_then_add_lose_nothing(struct site *site)
{
    wpcron *other = open_handle(site, OPTIONS(0));

    assert_result(wpcron_next_scheduled(site->cron, "a", NULL), 0);
    assert_result(wpcron_next_scheduled(other, "b", NULL), 0);
    assert_ok(wpcron_schedule_single_event(site->cron, T + 1, "a", NULL));
    assert_ok(wpcron_schedule_single_event(other, T + 2, "b", NULL));
    assert_json(events(site->cron, NULL, "hook"), "['a', 'b']");
    assert_json(events(other, NULL, "hook"), "['a', 'b']");
}

static void every_query_sees_what_another_handle_just_did(struct site *site)
{
    wpcron *other = open_handle(site, OPTIONS(0));
    char name[16];

    assert_result(wpcron_count(other, NULL), 0);
    assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", NULL));
    assert_result(wpcron_next_scheduled(other, "a", NULL), T);
    assert_ok(wpcron_schedule_event(site->cron, T, "daily", "a", NULL));
    assert_result(wpcron_get_schedule(other, "a", NULL, name, sizeof(name)), 5);
    assert_result(wpcron_unschedule_hook(site->cron, "a"), 1);
    assert_ok(wpcron_ensure_event(other, T + 5, "daily", "a", NULL));
    assert_result(wpcron_count(site->cron, NULL), 1);
    assert_result(wpcron_schedule_single_event(site->cron, T, "a", NULL), WPCRON_DUPLICATE_EVENT);
}

static void options_of_different_names_share_nothing(struct site *site)
{
    wpcron *other = open_handle(site, OPTIONS(.name = "Site_2-cron"));

    add(site->cron, .hook = "a");
    add(other, .hook = "b");
    assert_json(events(site->cron, NULL, "hook"), "['a']");
    assert_json(events(other, NULL, "hook"), "['b']");
}

static void an_id_is_never_given_twice(struct site *site)
{
    int64_t first = add(site->cron, .hook = "a");

    assert_result(wpcron_unschedule_hook(site->cron, "a"), 1);
    assert_true(add(reopen(site, OPTIONS(0)), .hook = "a") > first);
}

static void ensuring_what_is_in_place_writes_nothing(struct site *site)
{
    wpcron *cron = reopen_faulty(site, OPTIONS(0));

    assert_ok(wpcron_ensure_event(cron, T + 5, "hourly", "a", json("[1]")));
    int writes = count_calls(&site->faulty, ON_WRITE);
    for (int i = 0; i < 20; i++)
        assert_ok(wpcron_ensure_event(cron, T + i, "hourly", "a", json("[1]")));
    assert_int_equal(count_calls(&site->faulty, ON_WRITE), writes);
    assert_json(events(cron, NULL, "due schedule"), "[[5, 'hourly']]");
}

static void ensuring_replaces_only_a_series_of_another_recurrence(struct site *site)
{
    assert_ok(wpcron_schedule_single_event(site->cron, T + 1, "a", NULL));
    assert_ok(wpcron_ensure_event(site->cron, T + 2, "hourly", "a", json("[1]")));
    assert_ok(wpcron_ensure_event(site->cron, T + 3, "hourly", "a", NULL));
    assert_ok(wpcron_ensure_event(site->cron, T + 4, "daily", "a", NULL));
    assert_json(events(site->cron, NULL, "due schedule"), "[[1, null], [2, 'hourly'], [4, 'daily']]");
}

static void ensuring_follows_a_schedule_whose_interval_has_changed(struct site *site)
{
    assert_ok(wpcron_add_schedule(site->cron, "often", 60, NULL));
    assert_ok(wpcron_ensure_event(site->cron, T, "often", "a", NULL));
    assert_ok(wpcron_add_schedule(reopen(site, OPTIONS(0)), "often", 90, NULL));
    assert_ok(wpcron_ensure_event(site->cron, T, "often", "a", NULL));
    on(site->cron, "a", counted, site);
    assert_result(run_at(site, T), 1);
    assert_json(events(site->cron, NULL, "due interval"), "[[90, 90]]");
}

static void a_schedule_name_is_written_as_by_snprintf(struct site *site)
{
    char name[4] = "xxx";

    assert_result(wpcron_get_schedule(site->cron, "a", NULL, name, sizeof(name)), 0);
    assert_string_equal(name, "");
    assert_ok(wpcron_schedule_event(site->cron, T, "hourly", "a", NULL));
    assert_result(wpcron_get_schedule(site->cron, "a", NULL, name, sizeof(name)), 6);
    assert_string_equal(name, "hou");
    assert_result(wpcron_get_schedule(site->cron, "a", NULL, NULL, 0), 6);
}

static void a_fetched_event_outlives_its_handle(struct site *site)
{
    wpcron_event *next = NULL;
    wpcron_event *later = NULL;

    add(site->cron, .hook = "a", .timestamp = T + 9, .args = json("[1]"), .schedule = "daily", .group = "g");
    add(site->cron, .hook = "a", .timestamp = T + 1, .args = json("[1]"));
    assert_result(wpcron_get_scheduled_event(site->cron, "a", json("[1]"), T + 2, &next), WPCRON_NOT_FOUND);
    assert_result(wpcron_get_scheduled_event(site->cron, "a", NULL, 0, &next), WPCRON_NOT_FOUND);
    assert_ok(wpcron_get_scheduled_event(site->cron, "a", json("[1]"), 0, &next));
    assert_ok(wpcron_get_scheduled_event(site->cron, "a", json("[1]"), T + 9, &later));
    close_handle(site, site->cron);
    assert_json(pick(keep_json(json_pack("[oo]", describe_event(next), describe_event(later))),
                     "due hook args schedule interval group"),
                "[[1, 'a', [1], null, 0, null], [9, 'a', [1], 'daily', 86400, 'g']]");
    wpcron_free_event(next);
    wpcron_free_event(later);
    wpcron_free_event(NULL);
}

static void ready_jobs_are_those_due_by_now(struct site *site)
{
    json_t *seen = json("[]");

    for (int64_t due = 1; due >= -1; due--)
        add(site->cron, .hook = "a", .timestamp = T + due);
    assert_result(wpcron_get_ready_cron_jobs(site->cron, noted, seen), 2);
    assert_json(pick(seen, "due"), "[-1, 0]");
    assert_result(wpcron_count(site->cron, NULL), 3);
}

static json_t *schedules_at(wpcron *cron, const char *path)
{
    json_t *schedules = NULL;

    assert_ok(wpcron_get_schedules(cron, &schedules));
    return json_at(keep_json(schedules), path);
}

static void schedules_say_where_they_come_from(struct site *site)
{
    wpcron *cron = site->cron;

    assert_ok(wpcron_add_schedule(cron, "often", 5, "Often"));
    assert_ok(wpcron_save_schedule(cron, "often", 6, NULL));
    assert_ok(wpcron_save_schedule(cron, "kept", 7, "Kept"));
    assert_json(schedules_at(cron, "often"), "{'interval': 5, 'display': 'Often', 'source': 'code'}");
    assert_json(schedules_at(cron, "kept"), "{'interval': 7, 'display': 'Kept', 'source': 'stored'}");
    assert_json(schedules_at(cron, "hourly.source"), "'built-in'");
    assert_json(schedules_at(cron, "hourly.interval"), "3600");
    assert_json(schedules_at(cron, "twicedaily.interval"), "43200");
    assert_json(schedules_at(cron, "daily.interval"), "86400");
    assert_json(schedules_at(cron, "weekly.interval"), "604800");
    assert_ok(wpcron_schedule_event(cron, T, "often", "a", NULL));
    assert_ok(wpcron_schedule_event(reopen(site, OPTIONS(0)), T + 1, "often", "b", NULL));
    assert_json(events(site->cron, NULL, "interval"), "[5, 6]");
}

static void a_stored_schedule_cannot_be_deleted_while_in_use(struct site *site)
{
    assert_ok(wpcron_save_schedule(site->cron, "kept", 7, NULL));
    assert_ok(wpcron_schedule_event(reopen(site, OPTIONS(0)), T, "kept", "a", NULL));
    assert_true(wpcron_delete_schedule(site->cron, "kept") < 0);
    assert_contains(wpcron_error_message(), "kept");
    assert_result(wpcron_unschedule_hook(site->cron, "a"), 1);
    assert_ok(wpcron_delete_schedule(site->cron, "kept"));
    assert_result(wpcron_delete_schedule(site->cron, "kept"), WPCRON_NOT_FOUND);
    assert_null(schedules_at(reopen(site, OPTIONS(0)), "kept"));
    assert_error(wpcron_schedule_event(site->cron, T, "kept", "a", NULL), WPCRON_INVALID_SCHEDULE, "kept");
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(args_of_different_types_are_different_events, 0),
        CASE(key_order_does_not_count_at_any_depth, 0),
        CASE(no_args_an_empty_array_and_an_empty_object_are_one, 0),
        CASE(awkward_names_and_args_arrive_unchanged, 0),
        CASE(names_and_args_are_copied, ANY_ONE),
        CASE(clearing_without_args_spares_events_that_have_some, 0),
        CASE(enqueued_events_neither_replace_nor_are_replaced, 0),
        CASE(look_ups_and_removals_see_enqueued_events, 0),
        CASE(two_handles_that_each_read_and_then_add_lose_nothing, HANDLES),
        CASE(every_query_sees_what_another_handle_just_did, HANDLES),
        CASE(options_of_different_names_share_nothing, HANDLES),
        CASE(an_id_is_never_given_twice, 0),
        CASE(ensuring_what_is_in_place_writes_nothing, 0),
        CASE(ensuring_replaces_only_a_series_of_another_recurrence, 0),
        CASE(ensuring_follows_a_schedule_whose_interval_has_changed, 0),
        CASE(a_schedule_name_is_written_as_by_snprintf, ANY_ONE),
        CASE(a_fetched_event_outlives_its_handle, ANY_ONE),
        CASE(ready_jobs_are_those_due_by_now, ANY_ONE),
        CASE(schedules_say_where_they_come_from, 0),
        CASE(a_stored_schedule_cannot_be_deleted_while_in_use, 0),
    };

    return run_on_every_store(cases);
}
