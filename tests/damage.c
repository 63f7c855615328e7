/* Damage beside the blob: in the journal's records, and in the history's segments. */
#include "support/actions.h"

#include <glob.h>
#include <string.h>

#define RECORD(changes) "{\"version\":1,\"token\":\"0123456789abcdef\",\"time\":1893974400,\"changes\":[" changes "]}"

static void append_record(struct site *site, const char *record)
{
    const wpcron_store *store = &site->store;
    wpcron_session session = {.name = "cron", .busy_ms = 10000, .data = store->data};
    uint64_t revision = stored_option(site, "cron").revision + 1;

    assert_ok(store->open(store->data, &session));
    assert_ok(store->append(session.data, "cron", revision, record, strlen(record), 0));
    store->close(session.data);
}

static json_t *salvage(wpcron *cron)
{
    json_t *report = NULL;

    assert_result(wpcron_salvage(cron, &report), 1);
    assert_true(json_array_size(json_at(keep_json(report), "dropped")) > 0);
    return report;
}

static void a_record_that_makes_no_sense_stops_all_until_it_is_salvaged(struct site *site)
{
    static const char *const records[][2] = {
        {"[]", "a key is missing"},
        {RECORD("[\"unheard of\"]"), "a word is unknown"},
        {RECORD("[\"put\",{\"id\":0}]"), "lacks its id"},
        {RECORD("[0,5,\"b\",[]]"), "within its limits"},
        {RECORD("[-1,5,\"b\",[]]"), "within its limits"},
        {RECORD("[99,253402300800,\"b\",[]]"), "within its limits"},
        {RECORD("[99,5]"), "lacks its id, timestamp or hook"},
        {RECORD("[99,5,\"b\",[],0,\"\",0,\"\",0,\"\",\"\",0,0,0,0,0,0,0,0,0,0]"), "too many values"},
        {RECORD("[\"complete\",1,0,1]"), "too few values"},
        {RECORD("[\"set\",\"paused_groups\",\"\",true]"), "a name is empty"},
        {RECORD("") ",", "more text follows"},
    };

    for (int64_t i = 0; i < (int64_t)COUNT_OF(records); i++) {
        add(site->cron, .hook = "a");
        assert_result(wpcron_count(reopen(site, OPTIONS(0)), NULL), i + 1);
        append_record(site, records[i][0]);
        assert_error(wpcron_count(site->cron, NULL), WPCRON_CORRUPT, "record");
        assert_contains(wpcron_error_message(), records[i][1]);
        assert_result(wpcron_enqueue(site->cron, EVENT(.hook = "b"), 1, NULL), WPCRON_CORRUPT);
        assert_json(json_at(salvage(open_handle(site, OPTIONS(0))), "events"), "%d", (int)i + 1);
        assert_result(wpcron_count(site->cron, NULL), i + 1);
    }
}

static void salvage_keeps_no_message_that_it_could_not_read_back(struct site *site)
{
    add(site->cron, .hook = "a");
    reopen(site, OPTIONS(0));
    append_record(site, RECORD("[\"claim\",{\"id\":1,\"runs\":[1,0]}],[\"finish\",1,1,0,0,0,\"failed\",\"\xff\"]"));
    assert_error(wpcron_verify(site->cron), WPCRON_CORRUPT, "not valid JSON");
    assert_json(json_at(salvage(site->cron), "events"), "1");
}

static void a_tab_within_a_run_is_not_taken_for_another_run(struct site *site)
{
    add(site->cron, .hook = "a");
    reopen(site, OPTIONS(0));
    /* Earlier versions sealed such a note, after the blob had been indented with tabs. */
    append_record(site, RECORD("[\"claim\",{\"id\":1,\"runs\":[1,0]}],"
                               "[\"finish\",1,1,0,0,0,\"failed\",\"why\", \t\t[ \t\t\t\"line\" \t\t]]"));
    assert_json(history(site->cron, QUERY(.flags = WPCRON_DESCENDING), "id log"), "[[1, ['line']]]");
    on(site->cron, "b", counted, site);
    add_numbered(site->cron, EVENT(.hook = "b"), 10);
    assert_result(run_at(site, T), 10);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_FAILED)), 1);
}

static void a_line_that_only_seems_to_hold_several_runs_is_read_backwards(struct site *site)
{
    add(site->cron, .hook = "a");
    reopen(site, OPTIONS(0));
    append_record(site, RECORD("[2,5,\"b\",[1,\t[2]]],[\"cancel\",2]"));
    assert_json(history(site->cron, QUERY(.flags = WPCRON_DESCENDING), "args"), "[[1, [2]]]");
}

static void zeros_within_a_name_are_damage(struct site *site)
{
    add(site->cron, .hook = "victim");
    add(site->cron, .hook = "other");
    const wpcron_option blob = stored_option(site, "cron");
    memset(strstr(blob.bytes, "victim") + 1, 0, 3);
    overwrite_option(site, "cron", blob.bytes, blob.size);
    assert_error(wpcron_enqueue(reopen(site, OPTIONS(0)), EVENT(.hook = "b"), 1, NULL), WPCRON_CORRUPT, "NUL");
    assert_json(json_at(salvage(site->cron), "events"), "1");
}

static void a_record_of_a_later_version_stops_all_for_good(struct site *site)
{
    json_t *report = NULL;

    add(site->cron, .hook = "a");
    reopen(site, OPTIONS(0));
    append_record(site, "{\"version\":2,\"changes\":[[\"unheard of\"]]}");
    assert_error(wpcron_enqueue(site->cron, EVENT(.hook = "b"), 1, NULL), WPCRON_TOO_NEW, "upgrade");
    assert_result(wpcron_salvage(site->cron, &report), WPCRON_TOO_NEW);
}

static void a_blob_damaged_under_an_open_handle_is_made_whole_or_left_alone(struct site *site)
{
    const char *path = formatted("%s/cron.json", site->directory);

    add(site->cron, .hook = "a");
    add(reopen(site, OPTIONS(0)), .hook = "b");
    write_file(path, "{", 1);
    close_handle(site, site->cron);
    int64_t found = wpcron_verify(reopen(site, OPTIONS(0)));
    assert_true(found == 2 || strcmp(read_file(path, NULL), "{") == 0);
}

enum {
    RUNS = 40
};

/* Runs enough to be sealed. */
static void run_large_events(struct site *site, const char *hook)
{
    on(site->cron, hook, counted, site);
    for (int i = 0; i < RUNS; i++)
        add(site->cron, .hook = hook, .args = json("[%d, '%s']", i, repeated('x', 8000)));
    assert_result(wpcron_run_due(site->cron, NULL), RUNS);
}

static const char *first_segment(struct site *site)
{
    for (int number = 1; number < 100; number++) {
        const char *name = formatted("cron.history.%d", number);

        if (stored_option(site, name).bytes)
            return name;
    }
    fail_msg("nothing was sealed");
    return "";
}

static int any_run(wpcron *cron, const wpcron_run *run, void *data)
{
    return counted(cron, &run->event, data);
}

static void check_loss_of_a_segment(struct site *site, const char *name)
{
    assert_error(wpcron_verify(site->cron), WPCRON_CORRUPT, name);
    assert_error(wpcron_each_run(site->cron, NULL, any_run, site), WPCRON_CORRUPT, name);
    run_large_events(site, "b");
    salvage(site->cron);
    assert_result(wpcron_verify(site->cron), 0);
    assert_true(json_array_size(history(site->cron, QUERY(.hook = "a"), "id")) < RUNS);
    assert_int_equal(json_array_size(history(site->cron, QUERY(.hook = "b"), "id")), RUNS);
}

static void a_damaged_segment_stops_no_job_and_is_set_aside_by_salvage(struct site *site)
{
    run_large_events(site, "a");
    const char *name = first_segment(site);
    const wpcron_option segment = stored_option(site, name);
    overwrite_option(site, name, segment.bytes, segment.size / 2);
    check_loss_of_a_segment(site, name);
    assert_int_equal(stored_option(site, "cron.damaged.1").size, segment.size / 2);
}

static void a_missing_segment_is_reported_and_forgotten_by_salvage(struct site *site)
{
    run_large_events(site, "a");
    const char *name = first_segment(site);
    overwrite_option(site, name, NULL, 0);
    check_loss_of_a_segment(site, name);
}

static void a_reformatted_segment_reads_the_same(struct site *site)
{
    run_large_events(site, "a");
    const char *name = first_segment(site);
    const json_t *before = history(site->cron, NULL, "number id args outcome runner");
    const json_t *segment = keep_json(json_loads(stored_option(site, name).bytes, 0, NULL));
    const char *text = keep(json_dumps(segment, JSON_INDENT(2) | JSON_SORT_KEYS));
    overwrite_option(site, name, text, strlen(text));
    assert_true(json_equal(history(site->cron, NULL, "number id args outcome runner"), before));
    assert_result(wpcron_clean(site->cron, QUERY(.id = 2)), 1);
    assert_result(wpcron_verify(site->cron), 0);
}

static void fail_the_next_commit(void *data)
{
    inject(data, (struct fault){.on = ON_COMMIT, .result = WPCRON_STORE_FAILED});
}

static void a_segment_that_was_saved_but_never_listed_loses_and_repeats_no_run(struct site *site)
{
    reopen_faulty(site, OPTIONS(0));
    inject(&site->faulty, (struct fault){.on = ON_SIDE, .meanwhile = fail_the_next_commit, .data = &site->faulty});
    run_large_events(site, "a");
    assert_true(site->logged > 0);
    reopen(site, OPTIONS(0));
    run_large_events(site, "b");
    assert_int_equal(json_array_size(history(site->cron, QUERY(.hook = "a"), "id")), RUNS);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), RUNS + RUNS);
    assert_result(wpcron_verify(site->cron), 0);
}

static int clean_all(wpcron *cron, const wpcron_run *run, void *data)
{
    assert_true(wpcron_clean(cron, QUERY(.hook = "a")) >= 0);
    return strcmp(run->event.hook, "b") == 0 ? noted(cron, &run->event, data) : 0;
}

static void a_visit_goes_on_while_segments_are_rewritten_under_it(struct site *site)
{
    json_t *seen = json("[]");

    for (int round = 0; round < 4; round++, site->now += 2 * DAY)
        run_large_events(site, round % 2 ? "b" : "a");
    assert_true(wpcron_each_run(site->cron, NULL, clean_all, seen) > 0);
    assert_int_equal(json_array_size(seen), RUNS + RUNS);
    assert_true(json_equal(pick(seen, "id"), history(site->cron, NULL, "id")));
}

static void salvage_keeps_the_records_on_both_sides_of_a_damaged_one(struct site *site)
{
    size_t size = 0;
    glob_t found;

    add(site->cron, .hook = "before");
    add(site->cron, .hook = "damaged");
    add(site->cron, .hook = "after");
    assert_ok(glob(formatted("%s/cron*journal*", site->directory), 0, NULL, &found));
    char *journal = read_file(found.gl_pathv[0], &size);
    *strstr(journal, "damaged") = 'D';
    write_file(found.gl_pathv[0], journal, size);
    globfree(&found);
    wpcron *cron = open_handle(site, OPTIONS(0));
    assert_result(wpcron_count(cron, NULL), WPCRON_CORRUPT);
    salvage(cron);
    assert_json(events(cron, NULL, "hook"), "['before', 'after']");
    add(site->cron, .hook = "new");
    assert_json(events(cron, NULL, "hook"), "['before', 'after', 'new']");
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_record_that_makes_no_sense_stops_all_until_it_is_salvaged, JOURNAL),
        CASE(salvage_keeps_no_message_that_it_could_not_read_back, JOURNAL),
        CASE(a_tab_within_a_run_is_not_taken_for_another_run, JOURNAL),
        CASE(a_line_that_only_seems_to_hold_several_runs_is_read_backwards, JOURNAL),
        CASE(zeros_within_a_name_are_damage, BLOB),
        CASE(a_record_of_a_later_version_stops_all_for_good, JOURNAL),
        CASE(a_blob_damaged_under_an_open_handle_is_made_whole_or_left_alone, FILE_STORE),
        CASE(a_damaged_segment_stops_no_job_and_is_set_aside_by_salvage, BLOB),
        CASE(a_missing_segment_is_reported_and_forgotten_by_salvage, BLOB),
        CASE(a_reformatted_segment_reads_the_same, BLOB),
        CASE(a_segment_that_was_saved_but_never_listed_loses_and_repeats_no_run, 0),
        CASE(a_visit_goes_on_while_segments_are_rewritten_under_it, 0),
        CASE(salvage_keeps_the_records_on_both_sides_of_a_damaged_one, FILE_STORE),
    };

    return run_on_every_store(cases);
}
