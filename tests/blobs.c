/* The stored document: reformatted, damaged or too new; and snapshots, merging and salvage. */
#include "support/actions.h"

#include <string.h>

#define EVENT_FIELDS "id hook args due schedule interval cron timezone group priority attempt"

/* Leaves a closed store that holds a little of everything, and gives its events. */
static json_t *fill(struct site *site)
{
    wpcron *cron = site->cron;

    on(cron, "retried", failing, site);
    assert_ok(wpcron_set_policy(cron, "retried", POLICY(.retries = 1)));
    add(cron, .hook = "retried", .interval = 60);
    assert_result(run_at(site, T), 1);
    assert_ok(wpcron_save_schedule(cron, "kept", 7, "Kept"));
    assert_ok(wpcron_schedule_event(cron, T + 100, "kept", "caf\xc3\xa9/\"", json("{'b': [1.5, '\\u00e9/'], 'a': 1}")));
    add(cron, .hook = "calendar", .cron = "0 8 * * *", .timezone = "Europe/Paris", .group = "g", .priority = 3);
    add(cron, .hook = "single", .timestamp = T + 200, .args = json("['mark']"));
    assert_result(wpcron_pause(cron, NULL, "g"), 1);
    json_t *list = events(cron, NULL, EVENT_FIELDS);
    close_handle(site, cron);
    return list;
}

static void check_filled(struct site *site, const json_t *list)
{
    wpcron *cron = reopen(site, OPTIONS(0));

    check_json(events(cron, NULL, EVENT_FIELDS), list, __FILE__, __LINE__);
    assert_result(wpcron_next_scheduled(cron, "caf\xc3\xa9/\"", json("{'a': 1, 'b': [1.5, '\\u00e9/']}")), T + 100);
    assert_json(history(cron, QUERY(.text = "paper"), "hook outcome"), "[['retried', 'failed']]");
    assert_json(status_at(cron, "paused.groups"), "['g']");
    assert_result(wpcron_verify(cron), 4);
    close_handle(site, cron);
}

static void overwrite(struct site *site, const char *bytes, size_t size)
{
    if (site->backend->traits & FILE_STORE)
        write_file(formatted("%s/cron.json", site->directory), bytes, size);
    else
        overwrite_option(site, "cron", bytes, size);
}

static json_t *stored_document(struct site *site)
{
    return keep_json(json_loads(stored_option(site, "cron").bytes, 0, NULL));
}

static void overwrite_with_json(struct site *site, const json_t *document, size_t flags)
{
    const char *text = keep(json_dumps(document, flags));

    overwrite(site, text, strlen(text));
}

static json_t *with_keys_reversed(json_t *value)
{
    json_t *keys = json("[]");
    json_t *copy = json_is_object(value) ? json("{}") : json("[]");

    if (!json_is_object(value) && !json_is_array(value))
        return value;
    for (size_t i = 0; i < json_array_size(value); i++)
        json_array_append(copy, with_keys_reversed(json_array_get(value, i)));
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        json_array_insert_new(keys, 0, json_string(json_object_iter_key(member)));
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key = json_string_value(json_array_get(keys, i));

        json_object_set(copy, key, with_keys_reversed(json_object_get(value, key)));
    }
    return copy;
}

static void the_blob_is_one_json_document_with_an_event_a_line(struct site *site)
{
    fill(site);
    assert_json(json_at(stored_document(site), "version"), "1");
    const char *calendar = strstr(stored_option(site, "cron").bytes, "Europe/Paris");
    const char *single = strstr(stored_option(site, "cron").bytes, "\"mark\"");
    assert_null(strstr(formatted("%.*s", (int)strcspn(calendar, "\n"), calendar), "mark"));
    assert_null(strstr(formatted("%.*s", (int)strcspn(single, "\n"), single), "Paris"));
}

static void reformatting_the_blob_or_reordering_its_keys_does_no_harm(struct site *site)
{
    const size_t styles[] = {JSON_COMPACT, JSON_INDENT(4), JSON_SORT_KEYS | JSON_ENSURE_ASCII | JSON_ESCAPE_SLASH};
    const json_t *list = fill(site);
    json_t *document = stored_document(site);

    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        overwrite_with_json(site, document, styles[i]);
        check_filled(site, list);
        overwrite_with_json(site, with_keys_reversed(document), styles[i]);
        check_filled(site, list);
    }
    const char *edited = formatted("\xef\xbb\xbf\r\n%s\r\n\r\n", (char *)keep(json_dumps(document, 0)));
    overwrite(site, edited, strlen(edited));
    check_filled(site, list);
    add(reopen(site, OPTIONS(0)), .hook = "more");
    assert_result(wpcron_verify(reopen(site, OPTIONS(0))), 5);
}

static void check_refused(struct site *site, const char *bytes, size_t size, int error, const char *cause)
{
    overwrite(site, bytes, size);
    wpcron *cron = reopen(site, OPTIONS(0));
    assert_error(wpcron_schedule_single_event(cron, T, "new", NULL), error, cause);
    assert_result(wpcron_next_scheduled(cron, "single", NULL), error);
    assert_result(wpcron_run_due(cron, NULL), error);
    assert_result(wpcron_verify(cron), error);
    close_handle(site, cron);
    const char *now = site->backend->traits & FILE_STORE ? read_file(formatted("%s/cron.json", site->directory), NULL)
                                                         : stored_option(site, "cron").bytes;
    assert_string_equal(now, formatted("%.*s", (int)size, bytes));
}

static void a_blob_cut_short_anywhere_is_an_error_that_names_the_place_and_is_left_untouched(struct site *site)
{
    fill(site);
    const char *whole = stored_option(site, "cron").bytes;
    size_t end = (size_t)(strrchr(whole, '}') - whole);
    for (size_t size = 0; size <= end; size += (size_t)soak(7, 1))
        check_refused(site, whole, size, WPCRON_CORRUPT, size ? "line" : "");
    assert_true(site->logged > 0);
}

static void json_that_is_no_schedule_is_left_untouched(struct site *site)
{
    const char *const others[] = {"[]", "{}", "null", "a:1:{s:7:\"version\";i:2;}", "{\"version\": \"1\"}"};

    fill(site);
    const char *twice = formatted("%s{}", stored_option(site, "cron").bytes);
    check_refused(site, twice, strlen(twice), WPCRON_CORRUPT, "");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        check_refused(site, others[i], strlen(others[i]), WPCRON_CORRUPT, "");
}

static void an_event_that_makes_no_sense_is_corruption(struct site *site)
{
    const char *const changes[] = {"{'hook': 5}", "{'hook': ''}",      "{'id': 0}",        "{'id': 'x'}",
                                   "{'args': 1}", "{'timestamp': -1}", "{'interval': -1}", "{'priority': 999}"};

    fill(site);
    const json_t *sound = stored_document(site);
    for (size_t i = 0; i <= COUNT_OF(changes); i++) {
        json_t *document = keep_json(json_deep_copy(sound));
        json_t *change = i < COUNT_OF(changes) ? json("%s", changes[i]) : json_at(document, "events.0");

        assert_int_equal(json_object_update(json_at(document, "events.1"), change), 0);
        const char *text = keep(json_dumps(document, JSON_INDENT(1)));
        check_refused(site, text, strlen(text), WPCRON_CORRUPT, "line");
    }
}

static void a_blob_of_a_later_version_is_neither_read_nor_salvaged(struct site *site)
{
    json_t *report = NULL;

    fill(site);
    json_t *document = stored_document(site);
    json_object_update(document, json("{'version': 2, 'events': [['of', 'another', 'shape']]}"));
    for (int round = 0; round < 2; round++, document = with_keys_reversed(document)) {
        const char *text = keep(json_dumps(document, 0));

        check_refused(site, text, strlen(text), WPCRON_TOO_NEW, "upgrade");
    }
    assert_result(wpcron_salvage(reopen(site, OPTIONS(0)), &report), WPCRON_TOO_NEW);
}

static json_t *salvage(struct site *site, int expected)
{
    json_t *report = NULL;

    assert_result(wpcron_salvage(reopen(site, OPTIONS(0)), &report), expected);
    return keep_json(report);
}

static void salvage_leaves_a_sound_store_alone(struct site *site)
{
    const json_t *list = fill(site);

    assert_json(salvage(site, 0), "{'events': 4, 'original': null, 'dropped': []}");
    check_filled(site, list);
}

static void salvage_keeps_the_legible_events_and_the_original(struct site *site)
{
    fill(site);
    wpcron_option damaged = stored_option(site, "cron");
    *strstr(damaged.bytes, "\"mark\"") = '\xff';
    overwrite(site, damaged.bytes, damaged.size);
    const json_t *report = salvage(site, 1);
    assert_json(json_at(report, "events"), "3");
    assert_true(json_array_size(json_at(report, "dropped")) >= 1);
    assert_string_equal(stored_option(site, json_string_value(json_at(report, "original"))).bytes, damaged.bytes);
    assert_true(add(site->cron, .hook = "new") > 4);
    assert_result(wpcron_verify(reopen(site, OPTIONS(0))), 4);
    assert_json(status_at(site->cron, "paused.groups"), "['g']");
}

static void salvage_is_not_misled_by_names_like_its_own_keys(struct site *site)
{
    on(site->cron, "events", counted, site);
    add(site->cron, .hook = "events", .args = json("{'events': [], 'history': {}, 'checksum': 1}"));
    assert_result(run_at(site, T), 1);
    add(site->cron, .hook = "kept", .timestamp = T + 1);
    add(site->cron, .hook = "mark", .timestamp = T + 1);
    close_handle(site, site->cron);
    wpcron_option damaged = stored_option(site, "cron");
    *strstr(damaged.bytes, "\"mark\"") = '?';
    overwrite(site, damaged.bytes, damaged.size);
    assert_json(json_at(salvage(site, 1), "events"), "1");
    assert_result(wpcron_next_scheduled(site->cron, "kept", NULL), T + 1);
    assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 1);
}

static void salvage_finds_the_events_behind_a_stray_quote(struct site *site)
{
    fill(site);
    const char *whole = stored_option(site, "cron").bytes;
    const char *list = strstr(whole, "\"events\":") + strlen("\"events\":");
    const char *const texts[] = {
        formatted("s:%zu:\"%s\";", strlen(whole), whole), /* as PHP serializes it */
        formatted("%.*s%s", (int)(list - whole) - 1, whole, list),
        formatted("%.*s,%s", (int)(list - whole) - 1, whole, list),
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        overwrite(site, texts[i], strlen(texts[i]));
        assert_json(json_at(salvage(site, 1), "events"), "4");
        close_handle(site, site->cron);
    }
}

static void salvage_makes_a_working_store_of_a_blob_cut_anywhere(struct site *site)
{
    json_int_t most = 0;

    fill(site);
    const char *whole = stored_option(site, "cron").bytes;
    for (size_t size = 0; size + 1 < strlen(whole); size += (size_t)soak(23, 1)) {
        overwrite(site, whole, size);
        json_int_t kept = json_integer_value(json_at(salvage(site, 1), "events"));
        assert_in_range(kept, most, 4);
        most = kept;
        add(site->cron, .hook = "new");
        assert_result(wpcron_verify(site->cron), kept + 1);
        close_handle(site, site->cron);
    }
    assert_true(most >= 3);
}

static void verifying_reads_afresh_what_the_handle_already_holds(struct site *site)
{
    fill(site);
    const wpcron_option sound = stored_option(site, "cron");
    assert_result(wpcron_count(reopen(site, OPTIONS(0)), NULL), 4);
    overwrite(site, sound.bytes, sound.size / 2);
    assert_result(wpcron_verify(site->cron), WPCRON_CORRUPT);
}

static void a_snapshot_is_a_blob_without_history(struct site *site)
{
    const json_t *list = fill(site);
    char *document = NULL;
    size_t size = 0;

    assert_ok(wpcron_snapshot(reopen(site, OPTIONS(0)), &document, &size));
    close_handle(site, site->cron);
    overwrite(site, keep(document), size);
    check_json(events(reopen(site, OPTIONS(0)), NULL, EVENT_FIELDS), list, __FILE__, __LINE__);
    assert_json(history(site->cron, NULL, "id"), "[]");
    assert_ok(wpcron_schedule_event(site->cron, T, "kept", "a", NULL));
}

static void merging_adds_what_is_lacking_once(struct site *site)
{
    fill(site);
    wpcron *source = reopen(site, OPTIONS(0));
    add(source, .hook = "single", .timestamp = T + 200, .args = json("['mark']"));
    wpcron *target = open_handle(site, OPTIONS(.name = "target", .store = &site->faulty.table));
    add(target, .hook = "retried", .interval = 60, .timestamp = T + DAY);
    assert_result(wpcron_merge(target, source, 1), 4);
    assert_result(wpcron_count(target, NULL), 1);
    assert_result(wpcron_merge(target, source, 0), 4);
    assert_result(wpcron_merge(target, source, 0), 0);
    assert_int_equal(count_calls(&site->faulty, ON_COMMIT), 2);
    assert_json(events(target, NULL, "due flags priority"),
                "[[100, 2, 10], [200, 0, 10], [200, 0, 10], [25200, 4, 3], [86400, 0, 10]]");
    assert_ok(wpcron_schedule_event(target, T, "kept", "a", NULL));
    assert_true(wpcron_merge(target, target, 0) <= 0);
}

static void merging_brings_along_an_event_that_was_running(struct site *site)
{
    wpcron *target = open_handle(site, OPTIONS(.name = "target"));

    on(site->cron, "a", held, site);
    add(site->cron, .hook = "a");
    start_thread(site, run_pass, site->cron);
    WAIT_UNTIL(site->inside == 1);
    assert_result(wpcron_merge(target, site->cron, 0), 1);
    assert_json(events(target, NULL, "hook due"), "[['a', 0]]");
}

static void a_series_outlasts_a_zone_that_this_machine_lacks(struct site *site)
{
    add(site->cron, .hook = "a", .cron = "0 1 * * *", .timezone = "Europe/Paris");
    close_handle(site, site->cron);
    wpcron_option blob = stored_option(site, "cron");
    *strstr(blob.bytes, "Paris") = 'X';
    overwrite(site, blob.bytes, blob.size);
    on(reopen(site, OPTIONS(0)), "a", counted, site);
    assert_result(run_at(site, T), 0);
    assert_contains(json_string_value(json_at(history(site->cron, NULL, "message"), "0")), "Europe/Xaris");
    assert_in_range(wpcron_next_scheduled(site->cron, "a", NULL), T + 1, T + DAY);
}

static void a_blob_damaged_under_an_open_handle_is_not_overwritten(struct site *site)
{
    add(site->cron, .hook = "a");
    overwrite(site, "{", 1);
    assert_result(wpcron_schedule_single_event(site->cron, T, "b", NULL), WPCRON_CORRUPT);
    assert_string_equal(stored_option(site, "cron").bytes, "{");
}

static void salvage_brings_back_what_was_running_and_not_what_had_finished(struct site *site)
{
    on(site->cron, "done", counted, site);
    add(site->cron, .hook = "done");
    assert_result(run_at(site, T), 1);
    add(site->cron, .hook = "a");
    crash_runner(site, "a", NULL);
    add(site->cron, .hook = "b", .timestamp = T + 1);
    close_handle(site, site->cron);
    json_t *document = stored_document(site);
    for (int round = 0; round < 2; round++, document = with_keys_reversed(document)) {
        const char *text = formatted("%s and more", (char *)keep(json_dumps(document, JSON_INDENT(2))));

        overwrite(site, text, strlen(text));
        salvage(site, 1);
        assert_json(events(site->cron, NULL, "hook"), "['a', 'b']");
        close_handle(site, site->cron);
    }
}

/* Each of these had a pass or a cleaning try the same step for ever. */
static void a_history_that_is_out_of_order_can_still_be_tidied(struct site *site)
{
    static const char *const histories[] = {
        "{'runs': 9, 'sealed': 1, 'segments': [[1, 9, 4, 900000000, 1, 1, 0, 0, 1, 0, 0, 0]]}",
        "{'runs': 20, 'sealed': 2, 'segments': [[1, 10, 20, 9, 1, 1, 0, 0, 1, 0, 0, 0],"
        " [2, 1, 5, 900000000, 1, 1, 0, 0, 1, 0, 0, 0]]}",
        "{'runs': 9, 'tail': [[5, 'complete', 1, 0, '', '', {'id': 1, 'timestamp': 1, 'hook': 'a'}],"
        " [1, 'complete', 1, 0, '', '', {'id': 2, 'timestamp': 1, 'hook': 'a'}]]}",
    };

    add(site->cron, .hook = "a");
    for (size_t i = 0; i < COUNT_OF(histories); i++) {
        const char *blob =
            keep(json_dumps(json("{'format': 'wpcron', 'version': 1, 'events': [], 'history': %s}", histories[i]), 0));

        close_handle(site, site->cron);
        overwrite(site, blob, strlen(blob));
        assert_ok(wpcron_clean(reopen(site, OPTIONS(0)), QUERY(.hook = "other")));
        add(site->cron, .hook = "a");
        assert_result(wpcron_cancel(site->cron, ALL), 1);
        assert_true(wpcron_clean(site->cron, ALL) > 0);
        assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 0);
    }
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(the_blob_is_one_json_document_with_an_event_a_line, 0),
        CASE(reformatting_the_blob_or_reordering_its_keys_does_no_harm, EDITABLE),
        CASE(a_blob_cut_short_anywhere_is_an_error_that_names_the_place_and_is_left_untouched, EDITABLE),
        CASE(json_that_is_no_schedule_is_left_untouched, BLOB),
        CASE(an_event_that_makes_no_sense_is_corruption, BLOB),
        CASE(a_blob_of_a_later_version_is_neither_read_nor_salvaged, EDITABLE),
        CASE(salvage_leaves_a_sound_store_alone, 0),
        CASE(salvage_keeps_the_legible_events_and_the_original, EDITABLE),
        CASE(salvage_is_not_misled_by_names_like_its_own_keys, EDITABLE),
        CASE(salvage_finds_the_events_behind_a_stray_quote, BLOB),
        CASE(salvage_makes_a_working_store_of_a_blob_cut_anywhere, EDITABLE),
        CASE(verifying_reads_afresh_what_the_handle_already_holds, BLOB),
        CASE(a_snapshot_is_a_blob_without_history, BLOB),
        CASE(a_history_that_is_out_of_order_can_still_be_tidied, BLOB),
        CASE(merging_adds_what_is_lacking_once, HANDLES),
        CASE(merging_brings_along_an_event_that_was_running, HANDLES),
        CASE(a_series_outlasts_a_zone_that_this_machine_lacks, EDITABLE),
        CASE(a_blob_damaged_under_an_open_handle_is_not_overwritten, BLOB | HANDLES),
        CASE(salvage_brings_back_what_was_running_and_not_what_had_finished, BLOB | PROCESSES),
    };

    return run_on_every_store(cases);
}
