/* The folders tests/data/format-1* are file stores, which between them have every kind of change and of line. They are
 * never rewritten: each later version must open them whole. */
#include "support/actions.h"

#include <glob.h>
#include <string.h>

#define RUNNING QUERY(.status = WPCRON_STATUS_IN_PROGRESS, .order = WPCRON_BY_ID)

static wpcron *open_copy(struct site *site, const char *folder)
{
    glob_t files;

    close_handle(site, site->cron);
    assert_int_equal(glob(formatted("tests/data/%s/*", folder), 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        size_t size = 0;
        const char *bytes = read_file(files.gl_pathv[i], &size);

        write_file(formatted("%s%s", site->directory, strrchr(files.gl_pathv[i], '/')), bytes, size);
    }
    globfree(&files);
    return reopen(site, OPTIONS(0));
}

static void check_events(wpcron *cron)
{
    assert_json(events(cron, QUERY(.order = WPCRON_BY_ID), "id hook due schedule interval cron timezone group"),
                "[[4, 'report', 0, 'fortnightly', 1209600, null, null, null],"
                " [5, 'mail', 7200, null, 0, null, null, null],"
                " [6, 'import', 34200, null, 0, '30 9 * * MON-FRI', 'UTC', 'imports'],"
                " [7, 'backup', 86340, null, 86400, null, null, null],"
                " [9, 'print', 3, null, 0, null, null, 'office']]");
    assert_json(events(cron, QUERY(.order = WPCRON_BY_ID), "priority attempt"),
                "[[10, 0], [10, 0], [5, 0], [10, 0], [10, 1]]");
    assert_json(events(cron, RUNNING, "id args due"), "[[7, [], -60], [12, [42], 0]]");
    assert_result(wpcron_next_scheduled(cron, "report", json("{'deep': [null, true, {}], 'ratio': 0.1, 'to': 'café'}")),
                  T);
}

static void check_settings(wpcron *cron)
{
    json_t *schedules = NULL;

    assert_json(status_at(cron, "paused"), "{'all': false, 'hooks': ['report'], 'groups': ['imports']}");
    assert_json(status_at(cron, "hooks.print.failures"), "2");
    assert_json(status_at(cron, "hooks.print.callback"), "'elsewhere'");
    assert_ok(wpcron_get_schedules(cron, &schedules));
    assert_json(json_at(keep_json(schedules), "fortnightly"),
                "{'interval': 1209600, 'display': 'Every two weeks', 'source': 'stored'}");
    assert_json(json_at(schedules, "often.interval"), "300");
}

static void check_history(wpcron *cron)
{
    assert_json(history(cron, NULL, "number id args outcome message log"),
                "[[1, 1, ['first'], 'complete', '', []], [2, 2, {'page': 1}, 'failed', 'out of paper', ['tray 2']],"
                " [4, 8, ['tail'], 'complete', '', []], [5, 9, ['again'], 'failed', 'out of paper', ['tray 2']],"
                " [6, 10, ['unwanted'], 'canceled', '', []], [7, 11, ['last'], 'complete', '', []]]");
    /* These go by the segments' summaries. */
    assert_json(history(cron, QUERY(.hook = "print"), "number"), "[2, 5]");
    assert_json(history(cron, QUERY(.group = "office"), "number"), "[5]");
    assert_json(history(cron, QUERY(.id = 8), "number"), "[4]");
    assert_json(history(cron, QUERY(.until = T - DAY), "number"), "[1, 2]");
    assert_result(wpcron_count(cron, QUERY(.status = WPCRON_STATUS_RETRIED)), 1);
}

static void format_1_is_read_whole_and_survives_a_fold(struct site *site)
{
    open_copy(site, "format-1");
    for (int round = 0; round < 2; round++) {
        assert_result(wpcron_verify(site->cron), 6);
        check_events(site->cron);
        check_settings(site->cron);
        check_history(site->cron);
        assert_ok(wpcron_save_schedule(site->cron, "added", 1 + round, NULL));
        reopen(site, OPTIONS(0));
    }
    assert_int_equal(stored_option(site, "cron").revision, 38);
}

static void the_work_in_format_1_goes_on(struct site *site)
{
    json_t *seen = watch(open_copy(site, "format-1"), "backup");

    on(site->cron, "charge", noted, seen);
    on(site->cron, "report", noted, seen);
    assert_result(run_at(site, T + HOUR), 0); /* one lease was renewed, and the other's event runs at most once */
    assert_json(events(site->cron, RUNNING, "id"), "[7]");
    assert_json(history(site->cron, QUERY(.id = 12), "outcome status"), "[['interrupted', %d]]", WPCRON_STATUS_FAILED);
    assert_result(wpcron_resume(site->cron, "report", NULL), 1);
    assert_result(run_at(site, T + 2 * HOUR), 2);
    assert_json(pick(seen, "attempt idempotency_key"), "[[2, '263722587115983-7-0'], [1, '263722587115983-4-0']]");
    assert_json(events(site->cron, QUERY(.flags = WPCRON_ONLY_RECURRING), "due"), "[34200, 86340, 86400]");
    assert_int_equal(add(site->cron, .hook = "new"), 13);
}

static void the_short_forms_of_format_1_are_read_whole(struct site *site)
{
    open_copy(site, "format-1-short");
    for (int round = 0; round < 2; round++) {
        assert_result(wpcron_verify(site->cron), 3);
        assert_json(events(site->cron, QUERY(.order = WPCRON_BY_ID), "id hook args due interval cron timezone group"),
                    "[[8, 'sync', [8], 52, 60, null, null, null], [12, 'sync', [12], 48, 60, null, null, null],"
                    " [13, 'report', {'to': 'café'}, 25200, 0, '0 8 * * *', 'Europe/Paris', 'office']]");
        assert_json(history(site->cron, NULL, "id args due group interval"),
                    "[[4, [4], -4, null, 0], [3, [3], -3, 'g', 0], [2, [2], -2, null, 0], [1, [1], -1, null, 0],"
                    " [8, [8], -8, null, 60], [7, [7], -7, 'g', 0], [6, [6], -6, null, 0], [5, [5], -5, null, 0],"
                    " [12, [12], -12, null, 60], [11, [11], -11, 'g', 0], [10, [10], -10, null, 0],"
                    " [9, [9], -9, null, 0]]");
        assert_json(history(site->cron, QUERY(.group = "g"), "number"), "[2, 6, 10]");
        assert_result(wpcron_count(site->cron, QUERY(.status = WPCRON_STATUS_COMPLETE)), 12);
        assert_ok(wpcron_save_schedule(site->cron, "added", 1 + round, NULL));
        reopen(site, OPTIONS(0));
    }
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(format_1_is_read_whole_and_survives_a_fold, FILE_STORE),
        CASE(the_work_in_format_1_goes_on, FILE_STORE),
        CASE(the_short_forms_of_format_1_are_read_whole, FILE_STORE),
    };

    return run_cases(cases, COUNT_OF(cases));
}
