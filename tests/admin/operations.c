/* The operations layer, by the injected clock. The commands' own tests cover what it merely passes on. */
#include "admin/operations/operations.h"

#include "admin/duration.h"
#include "support/actions.h"

static int append_row(json_t *row, void *all)
{
    return json_array_append(all, row);
}

static json_t *rows(struct site *site, const char *name, const json_t *request)
{
    json_t *all = keep_json(json_array());
    int64_t count = operation_run(site->cron, name, request, append_row, all);

    assert_result(count, (int64_t)json_array_size(all));
    return all;
}

static json_t *row(struct site *site, const char *name, const json_t *request)
{
    json_t *all = rows(site, name, request);

    assert_int_equal(json_array_size(all), 1);
    return json_array_get(all, 0);
}

static int refusal(struct site *site, const char *name, const json_t *request)
{
    json_t *first = NULL;
    int result = operation_row(site->cron, name, request, &first);

    assert_null(first);
    return result;
}

static void a_doubtful_condition_changes_nothing(struct site *site)
{
    static const char *const requests[][2] = {
        {"{'hok':'a','everything':true}", "takes no 'hok'"},
        {"{'ids':[],'everything':true}", "at least one"},
        {"{'ids':'1,x'}", "whole number"},
        {"{'id':0,'everything':true}", "at least 1"},
        {"{'id':'99999999999999999999'}", "whole number"},
        {"{'hook':7}", "text"},
        {"{'hook':'a','search':''}", "would match everything"},
        {"{'view':'past'}", "one of: all, due,"},
        {"{'args':'7'}", "JSON array or object"},
        {"{'everything':'maybe'}", "true or false"},
        {"{'hook':null}", ""},
        {"[]", "JSON object"},
    };

    add(site->cron, .hook = "a");
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        assert_error(refusal(site, "event.delete", json("%s", requests[i][0])), WPCRON_INVALID_ARGUMENT,
                     requests[i][1]);
    assert_error(refusal(site, "event.delete", keep_json(json_pack("{ss#}", "hook", "a\0b", 3))),
                 WPCRON_INVALID_ARGUMENT, "text");
    assert_result(refusal(site, "event.delete", json("{'until':0,'everything':true}")), WPCRON_INVALID_TIMESTAMP);
    assert_result(refusal(site, "pause", NULL), WPCRON_INVALID_ARGUMENT);
    assert_result(refusal(site, "event.erase", NULL), WPCRON_NOT_FOUND);
    assert_json(row(site, "event.count", NULL), "{'count':1}");
}

static void strings_stand_for_every_type(struct site *site)
{
    json_t *event = row(site, "event.add",
                        json("{'hook':'a','args':'[1]','time':'tomorrow 09:00','zone':'Asia/Tokyo','interval':'5m',"
                             "'priority':'3','unique':'1','group':'','schedule':'','cron':''}"));

    assert_int_equal(json_integer_value(json_at(event, "time")), T + DAY);
    assert_json(pick(rows(site, "event.list", json("{'ids':'1,2'}")), "args interval priority group schedule"),
                "[[[1],300,3,null,null]]");
}

static void views_agree_with_their_counts(struct site *site)
{
    static const char *const views[] = {"all", "due", "running", "paused", "unhandled"};

    on(site->cron, "handled", counted, site);
    add(site->cron, .hook = "handled");
    assert_result(run_at(site, T), 1);
    add_numbered(site->cron, EVENT(.hook = "handled", .timestamp = T - 1), 2);
    add(site->cron, .hook = "handled", .timestamp = T + HOUR, .group = "held");
    add_numbered(site->cron, EVENT(.hook = "orphan", .timestamp = T + DAY), 4);
    assert_json(row(site, "pause", json("{'group':'held'}")), "{'count':1}");
    const json_t *counts = row(site, "event.views", NULL);

    assert_json(counts, "{'now':%lld,'all':7,'due':2,'running':0,'paused':1,'unhandled':4}", (long long)T);
    for (size_t i = 0; i < COUNT_OF(views); i++)
        assert_int_equal(json_array_size(rows(site, "event.list", json("{'view':'%s'}", views[i]))),
                         json_integer_value(json_at(counts, views[i])));
}

static void bulk_actions_take_ids(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "a", .timestamp = T + HOUR), 2);
    add(site->cron, .hook = "b", .timestamp = T + HOUR);
    assert_json(row(site, "event.run", json("{'ids':[1,3]}")), "{'count':2}");
    assert_json(row(site, "pause", json("{'ids':[1,2]}")), "{'count':1}");
    assert_json(status_at(site->cron, "paused.hooks"), "['a']");
    assert_json(row(site, "resume", json("{'ids':[2,3]}")), "{'count':1}");
    on(site->cron, "b", counted, site);
    assert_result(wpcron_run_due(site->cron, NULL), 1);
    assert_int_equal(site->runs, 1);
    assert_json(row(site, "event.delete", json("{'ids':[1,2,3]}")), "{'count':2}");
}

static void the_timeline_projects_series(struct site *site)
{
    add(site->cron, .hook = "overdue", .timestamp = T - 10 * HOUR - 30 * MINUTE, .schedule = "hourly");
    add(site->cron, .hook = "calendar", .timestamp = T + 1, .cron = "0,30 1,3 * * *");
    add(site->cron, .hook = "single", .timestamp = T + 2 * HOUR);
    add(site->cron, .hook = "later", .timestamp = T + YEAR);
    const json_t *timeline = json_at(row(site, "overview", json("{'ahead':'4h','periods':4,'hooks':3}")), "timeline");

    assert_json(pick(json_at(timeline, "hooks"), "hook counts"),
                "[['overdue',[2,1,1,1]],['calendar',[0,2,0,2]],['single',[0,0,1,0]]]");
    assert_json(json_at(timeline, "more"), "1");
}

static void the_chart_counts_runs_by_period(struct site *site)
{
    on(site->cron, "good", counted, site);
    on(site->cron, "bad", failing, site);
    add_numbered(site->cron, EVENT(.hook = "good"), 2);
    assert_result(run_at(site, T + MINUTE), 2);
    add(site->cron, .hook = "bad");
    assert_result(run_at(site, T + 2 * HOUR + MINUTE), 1);
    assert_json(json_at(row(site, "overview", json("{'behind':'4h','periods':4}")), "chart"),
                "{'since':%lld,'step':3600,'complete':[0,2,0,0],'failed':[0,0,0,1]}", (long long)(T - HOUR));
}

static int end_with(json_t *, void *result)
{
    return *(int *)result;
}

static void a_sink_can_end_or_fail_a_list(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "a"), 3);
    assert_result(operation_run(site->cron, "event.list", NULL, end_with, &(int){0}), 3);
    assert_result(operation_run(site->cron, "event.list", NULL, end_with, &(int){1}), 1);
    assert_result(operation_run(site->cron, "event.list", NULL, end_with, &(int){WPCRON_BUSY}), WPCRON_BUSY);
}

static void operations_are_marked_by_what_they_do(void **)
{
    assert_int_equal(operation_access("history.list"), OPERATION_READS);
    assert_int_equal(operation_access("history.retry"), OPERATION_CHANGES);
    assert_int_equal(operation_access("event.run"), OPERATION_CHANGES);
    assert_result(operation_access(""), WPCRON_NOT_FOUND);
}

static void durations_are_worded_as_in_wp_cli(void **)
{
    static const struct {
        int64_t seconds;
        const char *words;
    } cases[] = {{-5, "now"},      {0, "now"},       {1, "1 second"},     {3900, "1 hour 5 minutes"},
                 {3601, "1 hour"}, {86700, "1 day"}, {43200, "12 hours"}, {2 * YEAR + 31 * DAY, "2 years 1 month"}};
    static const char *const refused[] = {"", "0", "-5", "1.5h", "1h 30", "5 ms", "h", "99999999999999999999 years"};
    char words[DURATION_SIZE];

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(duration_words(cases[i].seconds, words), cases[i].words);
    assert_result(duration_parse("90"), 90);
    assert_result(duration_parse("1wk 2 Hrs"), 7 * DAY + 2 * HOUR);
    assert_result(duration_parse("1 Day 2h30mins 5 secs"), DAY + 2 * HOUR + 30 * MINUTE + 5);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_result(duration_parse(refused[i]), WPCRON_INVALID_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest alone[] = {
        cmocka_unit_test(operations_are_marked_by_what_they_do),
        cmocka_unit_test(durations_are_worded_as_in_wp_cli),
    };
    static const struct site_case cases[] = {
        CASE(a_doubtful_condition_changes_nothing, 0), CASE(strings_stand_for_every_type, 0),
        CASE(views_agree_with_their_counts, 0),        CASE(bulk_actions_take_ids, 0),
        CASE(the_timeline_projects_series, 0),         CASE(the_chart_counts_runs_by_period, 0),
        CASE(a_sink_can_end_or_fail_a_list, 0),
    };

    return cmocka_run_group_tests(alone, NULL, NULL) + run_on_every_store(cases);
}
