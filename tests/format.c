/* tests/data/format-1 is a file store with every kind of change in its journal. It is never rewritten: each later
 * version must open it whole. */
#include "support/actions.h"

#include <glob.h>
#include <string.h>

#define RUNNING QUERY(.status = WPCRON_STATUS_IN_PROGRESS, .order = WPCRON_BY_ID)

static wpcron *open_copy(struct site *site)
{
    glob_t files;

    close_handle(site, site->cron);
    assert_int_equal(glob("tests/data/format-1/*", 0, NULL, &files), 0);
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
    open_copy(site);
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
    json_t *seen = watch(open_copy(site), "backup");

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

int main(void)
{
    const struct site_case cases[] = {
        CASE(format_1_is_read_whole_and_survives_a_fold, FILE_STORE),
        CASE(the_work_in_format_1_goes_on, FILE_STORE),
    };

    return run_cases(cases, COUNT_OF(cases));
}
