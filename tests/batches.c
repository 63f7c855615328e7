/* Many events at once: they are stored in short forms, and indexed only as far as a handle needs. */
#include "support/actions.h"

#include <string.h>

#define FIELDS "id hook args due schedule interval group priority attempt"

enum {
    JOBS = 300,
    FAILS = 150,
    LOGS = 200
};

static const char *const hooks[] = {"plain", "caf\xc3\xa9\t\"", "other"};

static int note_job(wpcron *cron, const wpcron_event *event, void *data)
{
    json_int_t number = json_integer_value(json_array_get(event->args, 0));

    if (number == LOGS)
        assert_ok(wpcron_log(cron, "a\tline"));
    noted(cron, event, data);
    return number == FAILS;
}

/* Runs jobs of every sort, out of the order of their ids, and gives them as their action saw them. */
static json_t *run_jobs(struct site *site, wpcron_options options)
{
    static wpcron_event jobs[JOBS];
    wpcron *cron = reopen(site, options);
    json_t *seen = json("[]");

    for (int i = 0; i < JOBS; i++)
        jobs[i] = (wpcron_event){.hook = hooks[i % 3],
                                 .args = json(i % 2 ? "[%d]" : "[%d, {'tab': '\\t'}]", i),
                                 .timestamp = T - i * 7 % JOBS,
                                 .group = i % 5 ? NULL : "g",
                                 .priority = i % 7 ? 0 : 3,
                                 .schedule = i % 11 ? NULL : "daily"};
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        on(cron, hooks[i], note_job, seen);
    assert_result(wpcron_enqueue(cron, jobs, JOBS, NULL), JOBS);
    assert_result(wpcron_run_due(cron, NULL), JOBS);
    return seen;
}

static json_t *slice(const json_t *list, int start, int count, int direction)
{
    json_t *part = json("[]");

    for (int i = start; i < start + count && i < (int)json_array_size(list); i++)
        json_array_append(part,
                          json_array_get(list, direction > 0 ? (size_t)i : json_array_size(list) - 1 - (size_t)i));
    return part;
}

static void check_history(wpcron *cron, const json_t *expected)
{
    int size = (int)json_array_size(expected);

    check_json(history(cron, NULL, FIELDS), expected, __FILE__, __LINE__);
    for (int offset = 0; offset < size; offset += 61) {
        check_json(history(cron, QUERY(.offset = offset, .limit = 70), FIELDS), slice(expected, offset, 70, 1),
                   __FILE__, __LINE__);
        check_json(history(cron, QUERY(.offset = offset, .limit = 70, .flags = WPCRON_DESCENDING), FIELDS),
                   slice(expected, offset, 70, -1), __FILE__, __LINE__);
    }
    assert_result(wpcron_count(cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), size - 1);
    assert_json(status_at(cron, "counts.complete"), "%d", size - 1);
}

static void each_run_of_a_batch_is_found_as_it_ran_in_the_tail_and_in_segments(struct site *site)
{
    for (int sealed = 0; sealed < 2; sealed++) {
        const wpcron_options options = {.name = sealed ? "sealed" : "tail", .history_size = sealed * 40000};
        const json_t *expected = pick(run_jobs(site, options), FIELDS);

        check_history(site->cron, expected);
        wpcron *cron = reopen(site, options);
        check_history(cron, expected);
        assert_json(history(cron, QUERY(.after_run = JOBS - 2), "number"), "[%d, %d]", JOBS - 1, JOBS);
        assert_json(history(cron, QUERY(.id = 100), "args"), "[[99]]");
        assert_json(history(cron, QUERY(.text = "[99]"), "id"), "[100]");
        assert_json(history(cron, QUERY(.text = "a\tline"), "id log"), "[[%d, ['a\\tline']]]", LOGS + 1);
        assert_result(wpcron_count(cron, QUERY(.hook = hooks[1], .status = WPCRON_STATUS_COMPLETE)), JOBS / 3);
        assert_result(wpcron_count(cron, QUERY(.group = "g", .status = WPCRON_STATUS_COMPLETE)), JOBS / 5 - 1);
        assert_result(wpcron_retry(cron, ALL), 1);
        assert_result(wpcron_verify(cron), JOBS / 11 + 2);
    }
}

static void cleaning_takes_runs_out_of_the_middle_of_a_batch(struct site *site)
{
    const json_t *seen = pick(run_jobs(site, OPTIONS(0)), FIELDS);
    json_t *kept = json("[]");

    for (size_t i = 0; i < JOBS; i++) {
        if (strcmp(json_string_value(json_at(json_array_get(seen, i), "1")), "other") != 0)
            json_array_append(kept, json_array_get(seen, i));
    }
    const json_t *numbers = history(site->cron, QUERY(.hook = "plain"), "number id");
    assert_result(wpcron_clean(site->cron, QUERY(.hook = "other")), JOBS / 3);
    check_history(reopen(site, OPTIONS(0)), kept);
    check_json(history(site->cron, QUERY(.hook = "plain"), "number id"), numbers, __FILE__, __LINE__);
}

static void reformat(struct site *site, const char *name)
{
    const json_t *document = keep_json(json_loads(stored_option(site, name).bytes, 0, NULL));
    char *text = keep(json_dumps(document, JSON_INDENT(1) | JSON_SORT_KEYS));

    for (char *line = text; (line = strstr(line, "\n ")); line++)
        line[1] = '\t';
    overwrite_option(site, name, text, strlen(text));
}

static void a_batch_reads_the_same_when_reformatted_with_tabs(struct site *site)
{
    json_t *seen = run_jobs(site, OPTIONS(0));

    add_numbered(site->cron, EVENT(.hook = "plain", .args = json("[]")), 20);
    add(site->cron, .hook = "plain", .args = json("[%d]", LOGS));
    assert_result(wpcron_run_due(site->cron, NULL), 21);
    close_handle(site, site->cron);
    assert_contains(stored_option(site, "cron").bytes, ",\t[");
    assert_contains(stored_option(site, "cron.history.1").bytes, ",\t[");
    reformat(site, "cron");
    reformat(site, "cron.history.1");
    check_history(reopen(site, OPTIONS(0)), pick(seen, FIELDS));
}

static void salvage_does_not_take_the_args_of_a_finished_run_for_an_event(struct site *site)
{
    json_t *report = NULL;

    on(site->cron, "a", counted, site);
    for (int i = 0; i < 20; i++) {
        json_t *event = json("{'id': %d, 'timestamp': 5, 'hook': 'ghost'}", 100 + i);
        add(site->cron, .hook = "a", .args = i % 2 ? json("[%s]", (char *)keep(json_dumps(event, 0))) : event);
    }
    assert_result(run_at(site, T), 20);
    add(site->cron, .hook = "b");
    close_handle(site, site->cron);

    const char *text = formatted("%s and more", stored_option(site, "cron").bytes);
    assert_contains(text, ",\t[");
    overwrite_option(site, "cron", text, strlen(text));
    assert_result(wpcron_salvage(reopen(site, OPTIONS(0)), &report), 1);
    json_decref(report);
    assert_json(events(site->cron, NULL, "hook"), "['b']");
}

static void observe(wpcron *, const wpcron_run *run, void *data)
{
    if (run->event.status >= WPCRON_STATUS_COMPLETE)
        json_array_append_new(data, describe_run(run));
}

static void the_observer_hears_each_run_of_a_batch(struct site *site)
{
    json_t *heard = json("[]");
    const json_t *seen = run_jobs(site, OPTIONS(.observer = observe, .observer_data = heard));

    check_json(pick(heard, FIELDS), pick(seen, FIELDS), __FILE__, __LINE__);
    check_json(pick(heard, "number duration_us"), history(site->cron, NULL, "number duration_us"), __FILE__, __LINE__);
}

static void without_history_no_run_of_a_batch_has_a_number(struct site *site)
{
    json_t *heard = json("[]");

    run_jobs(site, OPTIONS(.observer = observe, .observer_data = heard, .flags = WPCRON_NO_HISTORY));
    assert_int_equal(json_array_size(heard), JOBS);
    for (size_t i = 0; i < JOBS; i++)
        assert_json(json_at(json_array_get(heard, i), "number"), "0");
}

static void log_slowly(int, const char *, void *)
{
    sleep_ms(10);
}

static void a_run_is_not_charged_with_the_logging_of_the_one_before(struct site *site)
{

    on(reopen(site, OPTIONS(.log = log_slowly)), "a", failing, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 20);
    assert_result(run_at(site, T), 20);

    const json_t *durations = history(site->cron, NULL, "duration_us");
    int charged = 0;
    for (size_t i = 0; i < 20; i++)
        charged += json_integer_value(json_array_get(durations, i)) >= 10000;
    assert_in_range(charged, 0, 5);
}

static int64_t find_by_args(wpcron *cron, int way)
{
    json_t *args = json("[7]");

    switch (way) {
    case 0:
        return wpcron_next_scheduled(cron, "job", args) == T + HOUR;
    case 1:
        return wpcron_count(cron, QUERY(.hook = "job", .args = args));
    case 2:
        return 1 - wpcron_enqueue(cron, EVENT(.hook = "job", .args = args, .flags = WPCRON_UNIQUE), 1, NULL);
    case 3:
        return wpcron_schedule_single_event(cron, T + HOUR, "job", args) == WPCRON_DUPLICATE_EVENT;
    default:
        return wpcron_clear_scheduled_hook(cron, "job", args);
    }
}

static void a_handle_that_has_only_worked_the_queue_finds_jobs_by_their_args(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "job", .timestamp = T + HOUR), 20);
    for (int way = 0; way < 5; way++) {
        on(reopen(site, OPTIONS(0)), "job", counted, site);
        add_numbered(site->cron, EVENT(.hook = "job"), 20);
        assert_result(run_at(site, T), 20);
        assert_result(find_by_args(site->cron, way), 1);
    }
    assert_result(run_at(site, T + HOUR), 19);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(each_run_of_a_batch_is_found_as_it_ran_in_the_tail_and_in_segments, 0),
        CASE(cleaning_takes_runs_out_of_the_middle_of_a_batch, 0),
        CASE(a_batch_reads_the_same_when_reformatted_with_tabs, BLOB),
        CASE(salvage_does_not_take_the_args_of_a_finished_run_for_an_event, BLOB),
        CASE(the_observer_hears_each_run_of_a_batch, 0),
        CASE(without_history_no_run_of_a_batch_has_a_number, ANY_ONE),
        CASE(a_run_is_not_charged_with_the_logging_of_the_one_before, ANY_ONE),
        CASE(a_handle_that_has_only_worked_the_queue_finds_jobs_by_their_args, 0),
    };

    return run_on_every_store(cases);
}
