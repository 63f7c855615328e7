/* Enqueueing, and finding events again. */
#include "support/actions.h"

static void an_enqueued_event_gets_its_defaults(struct site *site)
{
    add(site->cron, .hook = "a");
    assert_json(
        events(reopen(site, OPTIONS(0)), NULL, "due args schedule interval cron timezone group priority status"),
        "[[0, [], null, 0, null, null, null, 10, 1]]");
}

static void every_kind_of_recurrence_is_kept(struct site *site)
{
    const wpcron_event batch[] = {
        {.hook = "a", .interval = 90, .priority = 1},
        {.hook = "a", .schedule = "daily", .priority = 255},
        {.hook = "a", .schedule = "unregistered", .interval = 7},
        {.hook = "a", .cron = "0 0 * * *"},
        {.hook = "a", .cron = "0 0 * * *", .timestamp = T + 1},
        {.hook = "a", .cron = "0 8 * * *", .timezone = "Europe/Paris"},
    };
    int64_t ids[COUNT_OF(batch)];

    assert_result(wpcron_enqueue(site->cron, batch, COUNT_OF(batch), ids), COUNT_OF(batch));
    assert_json(events(reopen(site, OPTIONS(0)), QUERY(.order = WPCRON_BY_ID), "due schedule interval cron timezone"),
                "[[0, null, 90, null, null], [0, 'daily', 86400, null, null], [0, 'unregistered', 7, null, null], "
                "[0, null, 0, '0 0 * * *', null], [86400, null, 0, '0 0 * * *', null], "
                "[25200, null, 0, '0 8 * * *', 'Europe/Paris']]");
    assert_json(events(site->cron, QUERY(.ids = ids, .id_count = 2), "priority"), "[1, 255]");
}

static void a_batch_is_one_commit(struct site *site)
{
    add_numbered(reopen_faulty(site, OPTIONS(0)), EVENT(.hook = "a"), 100);
    assert_int_equal(count_calls(&site->faulty, ON_COMMIT), 1);
}

static void unique_compares_hook_args_and_group(struct site *site)
{
    const wpcron_event batch[] = {
        {.hook = "sync", .args = json("[1]"), .flags = WPCRON_UNIQUE},
        {.hook = "sync", .args = json("[2]"), .flags = WPCRON_UNIQUE},
        {.hook = "sync", .args = json("[1]"), .flags = WPCRON_UNIQUE, .timestamp = T + DAY},
        {.hook = "sync", .args = json("[1]"), .flags = WPCRON_UNIQUE, .group = "g"},
        {.hook = "sync", .args = json("[1]"), .flags = WPCRON_UNIQUE, .group = ""},
        {.hook = "sync", .args = json("[1]")},
    };
    int64_t ids[COUNT_OF(batch)];

    assert_result(wpcron_enqueue(site->cron, batch, COUNT_OF(batch), ids), 4);
    assert_true(ids[0] && ids[1] && !ids[2] && ids[3] && !ids[4] && ids[5]);
    assert_result(wpcron_enqueue(reopen(site, OPTIONS(0)), batch, COUNT_OF(batch) - 1, ids), 0);
    assert_int_equal(ids[0], 0);
}

static int enqueue_a_unique_copy(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_result(wpcron_enqueue(cron, EVENT(.hook = event->hook, .flags = WPCRON_UNIQUE), 1, NULL), 0);
    return counted(cron, event, data);
}

static void a_running_event_blocks_its_unique_copy_but_a_finished_one_does_not(struct site *site)
{
    on(site->cron, "a", enqueue_a_unique_copy, site);
    add(site->cron, .hook = "a");
    assert_result(run_at(site, T), 1);
    add(site->cron, .hook = "a", .flags = WPCRON_UNIQUE);
}

/* Five events that differ in every way, known below by their due times. */
static void add_assortment(wpcron *cron, int64_t *ids)
{
    const wpcron_event batch[] = {
        {.hook = "mail", .timestamp = T + 3, .args = json("['Ada', 'caf\\u00e9']"), .group = "shop", .priority = 5},
        {.hook = "backup", .timestamp = T + 1, .schedule = "daily", .group = "ops", .priority = 20},
        {.hook = "mail", .timestamp = T + 5, .args = json("['Bob']"), .priority = 7},
        {.hook = "sync", .timestamp = T + 2, .interval = 60, .group = "shop", .priority = 1},
        {.hook = "mail", .timestamp = T + 4, .group = "shop", .priority = 30},
    };

    assert_result(wpcron_enqueue(cron, batch, COUNT_OF(batch), ids), COUNT_OF(batch));
}

struct expectation {
    wpcron_query query;
    const char *due;
};

static void check_queries(wpcron *cron, const struct expectation *expectations, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const wpcron_query *query = &expectations[i].query;
        const json_t *expected = json("%s", expectations[i].due);

        check_json(events(cron, query, "due"), expected, "query", (int)i);
        if (!query->limit && !query->offset)
            assert_result(wpcron_count(cron, query), (int64_t)json_array_size(expected));
    }
}

static void every_condition_that_is_set_must_hold(struct site *site)
{
    int64_t ids[5];

    add_assortment(site->cron, ids);
    const int64_t some[] = {ids[2], ids[0], ids[2], 999};
    const struct expectation expectations[] = {
        {{0}, "[1, 2, 3, 4, 5]"},
        {{.id = ids[3]}, "[2]"},
        {{.id = 999}, "[]"},
        {{.id = ids[3], .hook = "mail"}, "[]"},
        {{.ids = some, .id_count = 4}, "[3, 5]"},
        {{.ids = some, .id_count = 0}, "[]"},
        {{.hook = "mail"}, "[3, 4, 5]"},
        {{.hook = "mai"}, "[]"},
        {{.hook = "mail", .args = json("[]")}, "[4]"},
        {{.args = json("['Bob']")}, "[5]"},
        {{.group = "shop"}, "[2, 3, 4]"},
        {{.group = ""}, "[5]"},
        {{.group = "none"}, "[]"},
        {{.hook = "mail", .group = "shop", .since = T + 4}, "[4]"},
        {{.since = T + 2, .until = T + 4}, "[2, 3, 4]"},
        {{.text = "ADA"}, "[3]"},
        {{.text = "caf\xc3\xa9"}, "[3]"},
        {{.text = "OP"}, "[1, 2, 3, 4]"},
        {{.text = "acku"}, "[1]"},
        {{.text = "priority"}, "[]"},
        {{.flags = WPCRON_ONLY_RECURRING}, "[1, 2]"},
        {{.status = WPCRON_STATUS_IN_PROGRESS}, "[]"},
    };
    check_queries(site->cron, expectations, COUNT_OF(expectations));
}

static void events_come_in_the_order_and_the_page_asked_for(struct site *site)
{
    const struct expectation expectations[] = {
        {{.flags = WPCRON_DESCENDING}, "[5, 4, 3, 2, 1]"},
        {{.order = WPCRON_BY_ID}, "[3, 1, 5, 2, 4]"},
        {{.order = WPCRON_BY_HOOK}, "[1, 3, 4, 5, 2]"},
        {{.order = WPCRON_BY_GROUP}, "[5, 1, 2, 3, 4]"},
        {{.order = WPCRON_BY_PRIORITY, .flags = WPCRON_DESCENDING}, "[4, 1, 5, 3, 2]"},
        {{.order = WPCRON_BY_INTERVAL, .since = T, .until = T + 3}, "[3, 2, 1]"},
        {{.limit = 2}, "[1, 2]"},
        {{.offset = 3}, "[4, 5]"},
        {{.offset = 1, .limit = 2, .flags = WPCRON_DESCENDING}, "[4, 3]"},
        {{.offset = 5}, "[]"},
        {{.offset = INT64_MAX, .limit = INT64_MAX}, "[]"},
        {{.offset = 4, .limit = INT64_MAX}, "[5]"},
    };

    add_assortment(site->cron, NULL);
    check_queries(site->cron, expectations, COUNT_OF(expectations));
    assert_result(wpcron_count(site->cron, QUERY(.offset = 1, .limit = 2)), 5);
}

static void pages_of_equal_timestamps_neither_overlap_nor_skip(struct site *site)
{
    json_t *pages = json("[]");

    add_numbered(site->cron, EVENT(.hook = "a"), 500);
    for (int64_t offset = 0; offset < 500; offset += 37)
        json_array_extend(pages, events(site->cron, QUERY(.offset = offset, .limit = 37), "id"));
    assert_int_equal(json_array_size(pages), 500);
    assert_true(json_equal(pages, events(site->cron, QUERY(.order = WPCRON_BY_ID), "id")));
}

static void text_is_found_as_typed_though_json_escapes_it(struct site *site)
{
    add(site->cron, .hook = "a", .args = json("['say \\'hi\\' to C:\\\\dir/x']"));
    assert_result(wpcron_count(site->cron, QUERY(.text = "\"hi\" to C:\\dir/x")), 1);
    assert_result(wpcron_unschedule_hook(site->cron, "a"), 1);
    assert_json(history(site->cron, QUERY(.text = "\"hi\" to C:\\dir/x"), "hook"), "['a']");
}

static int cancel_everything(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_true(wpcron_cancel(cron, ALL) >= 0);
    return noted(cron, event, data);
}

static void a_visitor_may_change_the_schedule_or_stop_the_visit(struct site *site)
{
    json_t *seen = json("[]");

    add_assortment(site->cron, NULL);
    assert_result(wpcron_each(site->cron, NULL, failing, site), 1);
    assert_result(wpcron_each(site->cron, NULL, cancel_everything, seen), 1);
    assert_json(pick(seen, "hook"), "['backup']");
    assert_result(wpcron_count(site->cron, NULL), 0);
}

static void a_running_series_is_both_pending_and_in_progress(struct site *site)
{
    on(site->cron, "a", held, site);
    add(site->cron, .hook = "a", .interval = 60);
    start_thread(site, run_pass, site->cron);
    WAIT_UNTIL(site->inside == 1);
    assert_json(events(site->cron, NULL, "due"), "[60]");
    assert_json(events(site->cron, QUERY(.status = WPCRON_STATUS_IN_PROGRESS), "due attempt"), "[[0, 1]]");
    assert_result(wpcron_next_scheduled(site->cron, "a", NULL), T + 60);
}

static void counts_and_histograms_span_events_and_finished_runs(struct site *site)
{
    const unsigned both = WPCRON_STATUS_PENDING | WPCRON_STATUS_COMPLETE;
    int64_t counts[3] = {9, 9, 9};

    add_assortment(site->cron, NULL);
    assert_result(wpcron_histogram(site->cron, QUERY(.since = T + 2), 2, counts, 3), 4);
    assert_memory_equal(counts, ((int64_t[]){2, 2, 0}), sizeof(counts));
    on(site->cron, "mail", counted, site);
    assert_result(run_at(site, T + 4), 2);
    assert_result(wpcron_count(site->cron, QUERY(.hook = "mail", .status = both)), 3);
    assert_result(wpcron_histogram(site->cron, QUERY(.since = T + 2, .status = both), 1, counts, 3), 3);
    assert_memory_equal(counts, ((int64_t[]){1, 0, 2}), sizeof(counts));
    assert_true(wpcron_histogram(site->cron, QUERY(.since = T), INT64_MAX, counts, 3) != 0);
}

static void a_preview_lists_the_next_matches(struct site *)
{
    int64_t times[3];

    assert_result(wpcron_preview("0 8 * * *", "Europe/Paris", T + 7 * HOUR, times, 3), 3);
    assert_memory_equal(times, ((int64_t[]){T + 31 * HOUR, T + 55 * HOUR, T + 79 * HOUR}), sizeof(times));
    assert_result(wpcron_preview("0 0 8 1 * 2030", NULL, T, times, 3), 1);
    assert_error(wpcron_preview("0 25 * * *", NULL, T, times, 3), WPCRON_INVALID_SCHEDULE, "hour");
}

static void a_large_schedule_is_searched_paged_and_drained_whole(struct site *site)
{
    const int many = soak(40000, 1000000);

    add_numbered(site->cron, EVENT(.hook = "a"), many);
    add(site->cron, .hook = "b", .args = json("['needle']"), .timestamp = T - 1);
    assert_json(events(site->cron, QUERY(.text = "NEEDLE"), "hook"), "['b']");
    assert_result(wpcron_count(site->cron, QUERY(.hook = "a", .text = "]")), many);
    assert_json(events(site->cron, QUERY(.text = "]", .offset = 20000, .limit = 2), "args"), "[[19999], [20000]]");
    assert_json(events(site->cron, QUERY(.limit = 1, .flags = WPCRON_DESCENDING), "args"), "[[%d]]", many - 1);
    assert_result(wpcron_cancel(site->cron, QUERY(.text = "[3999]")), 1);
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    assert_result(run_at(site, T), many - 1);
    assert_result(wpcron_verify(site->cron), 1);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(an_enqueued_event_gets_its_defaults, 0),
        CASE(every_kind_of_recurrence_is_kept, 0),
        CASE(a_batch_is_one_commit, 0),
        CASE(unique_compares_hook_args_and_group, 0),
        CASE(a_running_event_blocks_its_unique_copy_but_a_finished_one_does_not, 0),
        CASE(every_condition_that_is_set_must_hold, ANY_ONE),
        CASE(events_come_in_the_order_and_the_page_asked_for, ANY_ONE),
        CASE(pages_of_equal_timestamps_neither_overlap_nor_skip, ANY_ONE),
        CASE(text_is_found_as_typed_though_json_escapes_it, ANY_ONE),
        CASE(a_visitor_may_change_the_schedule_or_stop_the_visit, 0),
        CASE(a_running_series_is_both_pending_and_in_progress, 0),
        CASE(counts_and_histograms_span_events_and_finished_runs, 0),
        CASE(a_preview_lists_the_next_matches, ANY_ONE),
        CASE(a_large_schedule_is_searched_paged_and_drained_whole, JOURNAL),
    };

    return run_on_every_store(cases);
}
