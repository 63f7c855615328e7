/* Importing WordPress's cron option, whole or bent. */
#include "support/transfers.h"

#include <stdlib.h>
#include <string.h>

#define SINGLE "{'" NO_ARGS_KEY "':{'schedule':false,'args':[]}}"
#define PHP_SINGLE "a:1:{s:32:'" NO_ARGS_KEY "';a:2:{s:8:'schedule';b:0;s:4:'args';a:0:{}}}"

/* Both as PHP 8.2 writes them. */
static const char as_json[] =
    "{'1900000000':{'caf\\u00e9\\/"
    "sync':{'ca5866d643b325a4688e717a48eae75b':{'schedule':'every_minute','args':[7,'\\u00fc',"
    "{'z':0.5,'3':null}],'interval':60}},'42':" SINGLE "},'version':2}";
static const char as_php[] =
    "a:2:{i:1900000000;a:2:{s:10:'café/"
    "sync';a:1:{s:32:'ca5866d643b325a4688e717a48eae75b';a:3:{s:8:'schedule';s:12:'every_minute';"
    "s:4:'args';a:3:{i:0;i:7;i:1;s:2:'ü';i:2;a:2:{s:1:'z';d:0.5;i:3;N;}}s:8:'interval';i:60;}}i:42;" PHP_SINGLE
    "}s:7:'version';i:2;}";

static void assert_arrives(struct site *site, const struct transfer_report *report)
{
    assert_result(report->result, 2);
    assert_string_equal(report->notices, "");
    assert_json(events(site->cron, NULL, "timestamp hook args schedule interval"),
                "[[1900000000, 'café/sync', [7, 'ü', {'z': 0.5, '3': null}], 'every_minute', 60],"
                " [1900000000, '42', [], null, 0]]");
    assert_result(wpcron_cancel(site->cron, ALL), 2);
}

static void both_spellings_give_the_same_events(struct site *site)
{
    assert_arrives(site, import_text(site->cron, as_json));
    assert_arrives(site, import_text(site->cron, as_php));
}

static void the_way_a_file_was_saved_does_not_matter(struct site *site)
{
    const char *indented = keep(json_dumps(json("%s", as_json), JSON_INDENT(4)));
    const char *plain = keep(json_dumps(json("%s", as_json), JSON_ENSURE_ASCII));
    char *wide = keep(calloc(2, strlen(plain) + 1));

    assert_arrives(site, import_text(site->cron, formatted("\xef\xbb\xbf\r\n\r\n%s\r\n\r\n", indented)));
    assert_arrives(site, import_text(site->cron, formatted("\xef\xbb\xbf\r\n\t %s\r\n\r\n", as_php)));
    assert_arrives(site, import_text(site->cron, formatted("a:2:{\r\n  %s", as_php + strlen("a:2:{"))));

    wide[0] = '\xff';
    wide[1] = '\xfe';
    for (size_t i = 0; plain[i]; i++)
        wide[2 + 2 * i] = plain[i];
    assert_arrives(site, import_bytes(site->cron, wide, 2 + 2 * strlen(plain), 0));
    assert_error(import_bytes(site->cron, wide, 9, 0)->result, WPCRON_INVALID_ARGUMENT, "UTF-16");
}

static void imported_events_are_of_the_wordpress_kind(struct site *site)
{
    assert_result(import_text(site->cron, as_json)->result, 2);
    assert_ok(wpcron_schedule_event(site->cron, 1900000000, "daily", "42", NULL));
    assert_json(events(site->cron, QUERY(.hook = "42"), "schedule"), "['daily']");
}

static void repeating_adds_nothing_even_after_a_series_has_moved(struct site *site)
{
    on(site->cron, "café/sync", counted, site);
    assert_result(import_text(site->cron, as_php)->result, 2);
    assert_result(run_at(site, 1900000000), 1);

    const struct transfer_report *report = import_text(site->cron, as_json);
    assert_result(report->result, 0);
    assert_result(report->found, 2);
    assert_result(wpcron_count(site->cron, NULL), 2);
}

static void a_dry_run_counts_and_stores_nothing(struct site *site)
{
    const char *text = keep(json_dumps(json("%s", as_json), 0));

    assert_result(import_bytes(site->cron, text, strlen(text), WPCRON_DRY_RUN)->result, 2);
    assert_result(wpcron_count(site->cron, NULL), 0);
}

static void an_import_is_one_commit_or_none(struct site *site)
{
    wpcron *cron = reopen_faulty(site, OPTIONS(0));

    inject(&site->faulty, (struct fault){.on = ON_COMMIT, .result = WPCRON_STORE_FAILED});
    assert_error(import_text(cron, as_php)->result, WPCRON_STORE_FAILED, "injected fault");
    assert_result(wpcron_count(cron, NULL), 0);

    int before = count_calls(&site->faulty, ON_COMMIT);
    assert_result(import_text(cron, as_php)->result, 2);
    assert_int_equal(count_calls(&site->faulty, ON_COMMIT), before + 1);
}

static void the_limit_on_events_refuses_the_whole(struct site *site)
{
    wpcron *cron = reopen(site, OPTIONS(.max_events = 1));

    assert_result(import_text(cron, as_php)->result, WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_count(cron, NULL), 0);
}

static void odd_entries_are_repaired_or_skipped_and_the_rest_arrive(struct site *site)
{
    const struct transfer_report *report = import_text(
        site->cron, "{'swapped':{'1900000000':" SINGLE "}, '0':{'at_zero':" SINGLE "},"
                    " '1900000001':{'bare':{'x':{'schedule':false,'args':'text'}}, 'good':" SINGLE ","
                    "               'stale':{'" NO_ARGS_KEY "':{'schedule':false,'args':[1]}}}, 'version':2}");

    assert_result(report->result, 4);
    assert_json(events(site->cron, NULL, "timestamp hook args"),
                "[[1, 'at_zero', []], [1900000001, 'bare', ['text']], [1900000001, 'good', []],"
                " [1900000001, 'stale', [1]]]");
    assert_int_equal(report->skipped, 1);
    assert_int_equal(report->changed, 3);
    assert_contains(report->notices, "Skipped '1900000000' at 'swapped': its timestamp is not a number");
    assert_contains(report->notices, "Repaired 'at_zero' at '0'");
    assert_contains(report->notices, "Repaired 'bare' at '1900000001'");
    assert_contains(report->notices, "Repaired 'stale' at '1900000001': its MD5");
}

static void recurrences_are_repaired_where_that_is_safe(struct site *site)
{
    static const char *const cases[][2] = {
        {"'schedule':'daily','interval':'600'", "[['daily', 600]]"},
        {"'schedule':'daily','interval':90.5", "[['daily', 90]]"},
        {"'schedule':'daily'", "[['daily', 86400]]"},
        {"'schedule':'ours','interval':0", "[['ours', 300]]"},
        {"'schedule':'','interval':60", "[[null, 0]]"},
        {"'schedule':'theirs','interval':-60", "[]"},
        {"'schedule':3600,'interval':3600", "[]"},
    };

    assert_ok(wpcron_add_schedule(site->cron, "ours", 300, NULL));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct transfer_report *report = import_text(
            site->cron, formatted("{'5':{'odd':{'" NO_ARGS_KEY "':{'args':[],%s}}},'version':2}", cases[i][0]));
        assert_json(events(site->cron, NULL, "schedule interval"), "%s", cases[i][1]);
        assert_int_equal(report->changed, report->result);
        assert_int_equal(report->skipped, 1 - report->result);
        assert_contains(report->notices, "'odd' at '5'");
        wpcron_cancel(site->cron, ALL);
    }
}

static void assert_skips_one(struct site *site, const char *text, const char *reason)
{
    const struct transfer_report *report = import_text(site->cron, text);

    assert_result(report->result, 1);
    assert_int_equal(report->skipped, 1);
    assert_contains(report->notices, reason);
    keep_json(json_string(report->notices)); /* which takes only UTF-8 */
    assert_json(events(site->cron, NULL, "hook"), "['good']");
    wpcron_cancel(site->cron, ALL);
}

static void what_is_no_event_is_skipped(struct site *site)
{
    const char *const cases[][2] = {
        {"'1900000000000':{'late':" SINGLE "}", "milliseconds"},
        {"'5':false", "Skipped '5': it is not a list"},
        {"'5':{'odd':'text'}", "Skipped 'odd' at '5'"},
        {"'5':{'odd':[7]}", "no event"},
        {"'5':{'':" SINGLE "}", "hook"},
        {formatted("'5':{'%s':" SINGLE "}", repeated('h', 5000)), "255"},
        {"'5':{'odd':{'k':{'args':[99999999999999999999]}}}", "integer"},
        {formatted("'5':{'odd':{'k':{'args':['%s']}}}", repeated('a', 70000)), "limit"},
        {formatted("'5':{'odd':{'k':{'args':['%s']}}}", repeated('a', 5000000)), "too large"},
        {formatted("'5':{'odd':{'k':{'args':%s%s}}}", repeated('[', 40), repeated(']', 40)), "32"},
        {"'9':{'good':{'k':{'args':{}}}}", "same time, hook and args"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_skips_one(site, formatted("{'9':{'good':" SINGLE "},%s,'7':[]}", cases[i][0]), cases[i][1]);
}

static void php_values_that_json_cannot_hold_are_skipped(struct site *site)
{
    char *deep = "N;";

    for (int i = 0; i < 100; i++)
        deep = formatted("a:1:{i:0;%s}", deep);

    const char *const cases[][2] = {
        {"O:7:'WP_Post':2:{s:2:'ID';i:1;s:4:'meta';a:1:{i:0;s:2:'}}';}}", "PHP object"},
        {"C:11:'ArrayObject':4:{x:{;}", "PHP object"},
        {"E:11:'Suit:Hearts';", "PHP object"},
        {"R:2;", "reference"},
        {"d:INF;", "INF"},
        {"s:4:'caf\xe9';", "not UTF-8"},
        {"a:1:{s:1:'\xe9';N;}", "not UTF-8"},
        {"a:2:{i:0;N;}", "stated length"},
        {deep, "nested"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_skips_one(site,
                         formatted("a:1:{i:9;a:2:{s:3:'odd';a:1:{s:1:'k';a:1:{s:4:'args';a:1:{i:0;%s}}}"
                                   "s:4:'good';" PHP_SINGLE "}}",
                                   cases[i][0]),
                         cases[i][1]);
    assert_skips_one(site, "a:1:{i:9;a:2:{s:4:'caf\xe9';" PHP_SINGLE "s:4:'good';" PHP_SINGLE "}}", "'caf?'");
}

static void a_search_and_replace_is_named_with_its_place(struct site *site)
{
    static const char *const texts[] = {
        "\n\na:1:{i:9;a:1:{s:4:'longer';" PHP_SINGLE "}}",
        "\n\na:1:{i:9;a:1:{s:9:'short';" PHP_SINGLE "}}",
        "\n\na:1:{i:9;a:1:{s:999:'short';" PHP_SINGLE "}}",
    };

    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_error(import_text(site->cron, texts[i])->result, WPCRON_INVALID_ARGUMENT, "search-and-replace");
        assert_contains(wpcron_error_message(), "byte 16");
    }
}

static void other_files_are_refused_with_the_cause(struct site *site)
{
    const char *const cases[][2] = {
        {" \n", "empty"},
        {"array (\n  1900000000 => ", "--format=json"},
        {"a:1:{s:7:\\'version\\';i:2;}", "SQL dump"},
        {"a:3:{s:7:'version';i:2;}", "stated length"},
        {"{'name':'a package'}", "not WordPress's cron option"},
        {"{'version':2} {}", "more text"},
        {"{'9':{'good':" SINGLE "} '8':[]}", "comma"},
        {repeated('x', 100000), "neither"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(import_text(site->cron, cases[i][0])->result, WPCRON_INVALID_ARGUMENT, cases[i][1]);
    assert_result(wpcron_count(site->cron, NULL), 0);
    assert_result(wpcron_import(site->cron, NULL, NULL, NULL), WPCRON_INVALID_ARGUMENT);
}

static void a_file_cut_anywhere_adds_nothing(struct site *site)
{
    for (int size = 3; size < (int)strlen(as_php); size++)
        assert_error(import_text(site->cron, formatted("%.*s", size, as_php))->result, WPCRON_INVALID_ARGUMENT,
                     "cut short");
    for (int size = 1; size < (int)strlen(as_json); size++)
        assert_error(import_text(site->cron, formatted("%.*s", size, as_json))->result, WPCRON_INVALID_ARGUMENT,
                     "cut short");
    assert_result(wpcron_count(site->cron, NULL), 0);
}

static void an_empty_option_is_no_error(struct site *site)
{
    assert_result(import_text(site->cron, "[]")->result, 0);
    assert_result(import_text(site->cron, "{'version':2}")->result, 0);
    assert_result(import_text(site->cron, "a:1:{s:7:'version';i:2;}")->result, 0);
}

int main(void)
{
    static const struct site_case cases[] = {
        CASE(both_spellings_give_the_same_events, 0),
        CASE(the_way_a_file_was_saved_does_not_matter, ANY_ONE),
        CASE(imported_events_are_of_the_wordpress_kind, ANY_ONE),
        CASE(repeating_adds_nothing_even_after_a_series_has_moved, 0),
        CASE(a_dry_run_counts_and_stores_nothing, ANY_ONE),
        CASE(an_import_is_one_commit_or_none, 0),
        CASE(the_limit_on_events_refuses_the_whole, ANY_ONE),
        CASE(odd_entries_are_repaired_or_skipped_and_the_rest_arrive, 0),
        CASE(recurrences_are_repaired_where_that_is_safe, ANY_ONE),
        CASE(what_is_no_event_is_skipped, ANY_ONE),
        CASE(php_values_that_json_cannot_hold_are_skipped, ANY_ONE),
        CASE(a_search_and_replace_is_named_with_its_place, ANY_ONE),
        CASE(other_files_are_refused_with_the_cause, ANY_ONE),
        CASE(a_file_cut_anywhere_adds_nothing, ANY_ONE),
        CASE(an_empty_option_is_no_error, ANY_ONE),
    };

    return run_on_every_store(cases);
}
