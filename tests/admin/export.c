/* Backups, and exports to WordPress. */
#include "support/transfers.h"

#include <stdlib.h>
#include <string.h>

#define FIELDS "timestamp hook args schedule interval cron timezone group priority flags"

static wpcron *fill(wpcron *cron)
{
    assert_ok(wpcron_schedule_event(cron, T + 1, "hourly", "series", json("[1.5, {'b': 1, 'a': 'é'}]")));
    add(cron, .hook = "report", .cron = "0 8 * * *", .timezone = "Europe/Berlin");
    add(cron, .hook = "mail", .timestamp = T + 2, .group = "shop", .priority = 3);
    add(cron, .hook = "mail", .timestamp = T + 2, .group = "shop", .priority = 3);
    assert_result(wpcron_pause(cron, "mail", NULL), 1);
    return cron;
}

static struct transfer_report *restore(wpcron *cron, const char *backup)
{
    return import_bytes(cron, backup, strlen(backup), 0);
}

static void a_backup_restores_all_that_it_holds(struct site *site)
{
    const struct transfer_report *backup = export_text(fill(site->cron), 0);
    wpcron *other = open_handle(site, OPTIONS(.name = "other"));

    assert_result(backup->result, 4);
    assert_string_equal(backup->notices, "");
    assert_result(restore(other, backup->output)->result, 4);
    assert_true(json_equal(events(other, NULL, FIELDS), events(site->cron, NULL, FIELDS)));
    assert_result(restore(other, backup->output)->result, 0);
    assert_result(restore(site->cron, backup->output)->found, 4);
    assert_result(wpcron_count(site->cron, NULL), 4);
}

static void a_reformatted_backup_is_still_known(struct site *site)
{
    json_t *backup = keep_json(json_loads(export_text(fill(site->cron), 0)->output, 0, NULL));
    const char *sorted = keep(json_dumps(backup, JSON_SORT_KEYS | JSON_INDENT(2)));
    wpcron *other = open_handle(site, OPTIONS(.name = "other"));

    assert_result(restore(other, formatted("\xef\xbb\xbf\r\n%s\r\n", sorted))->result, 4);
    assert_true(json_equal(events(other, NULL, FIELDS), events(site->cron, NULL, FIELDS)));
}

static void a_damaged_or_later_backup_is_refused(struct site *site)
{
    char *backup = export_text(fill(site->cron), 0)->output;
    wpcron *other = open_handle(site, OPTIONS(.name = "other"));

    backup[strlen(backup) - 60] = '\0';
    assert_error(restore(other, backup)->result, WPCRON_INVALID_ARGUMENT, "cut short");
    assert_result(import_text(other, "{'format':'wpcron','version':999,'events':[]}")->result, WPCRON_TOO_NEW);
    assert_result(wpcron_count(other, NULL), 0);
}

static void events_are_filed_by_time_hook_and_key(struct site *site)
{
    assert_string_equal(export_text(site->cron, WPCRON_AS_WORDPRESS)->output, "{\"version\":2}\n");
    add(site->cron, .hook = "b", .timestamp = 20, .schedule = "daily");
    add(site->cron, .hook = "a\"", .timestamp = 20, .interval = HOUR);
    add(site->cron, .hook = "b", .timestamp = 20, .args = json("[4]"));
    add(site->cron, .hook = "b", .timestamp = 10);

    const struct transfer_report *report = export_text(site->cron, WPCRON_AS_WORDPRESS);
    assert_result(report->result, 4);
    assert_string_equal(report->notices, "");
    assert_json(keep_json(json_loads(report->output, JSON_REJECT_DUPLICATES, NULL)),
                "{'10': {'b': {'" NO_ARGS_KEY "': {'schedule': false, 'args': []}}},"
                " '20': {'b': {'" NO_ARGS_KEY "': {'schedule': 'daily', 'args': [], 'interval': 86400},"
                "              'adcb9b75260590ff6058773ddcb9ddd6': {'schedule': false, 'args': [4]}},"
                "        'a\\\"': {'" NO_ARGS_KEY "': {'schedule': 'hourly', 'args': [], 'interval': 3600}}},"
                " 'version': 2}");
}

static void what_wordpress_cannot_hold_is_named(struct site *site)
{
    assert_true(wpcron_save_schedule(fill(site->cron), "often", 120, NULL) >= 0);
    add(site->cron, .hook = "stored", .schedule = "often");
    add(site->cron, .hook = "poll", .timestamp = 5);
    add(site->cron, .hook = "poll", .timestamp = 5, .interval = 90);

    const struct transfer_report *report = export_text(site->cron, WPCRON_AS_WORDPRESS);
    assert_result(report->result, 5);
    assert_int_equal(report->skipped, 2);
    assert_int_equal(report->changed, 6);
    assert_contains(report->notices, "Skipped 1 event of 'mail': WordPress holds only one");
    assert_contains(report->notices, "'report': WordPress has no cron expressions");
    assert_contains(report->notices, "'mail': WordPress has no groups");
    assert_contains(report->notices, "'mail': WordPress has no priorities");
    assert_contains(report->notices, "'mail': WordPress has no pauses");
    assert_contains(report->notices, "'stored': WordPress will repeat it only if");
    assert_contains(report->notices, "'poll': WordPress will repeat it only if");
    assert_contains(report->output, "\"schedule\":\"every_90_seconds\"");
}

static int export_from_inside(wpcron *cron, const wpcron_event *, void *report)
{
    *(struct transfer_report **)report = export_text(cron, WPCRON_AS_WORDPRESS);
    return 0;
}

static void an_event_that_is_running_is_not_lost(struct site *site)
{
    struct transfer_report *report = NULL;

    on(site->cron, "job", export_from_inside, &report);
    add(site->cron, .hook = "job");
    assert_result(run_at(site, T), 1);
    assert_result(report->result, 1);
}

static void cancel_all(int64_t, int64_t, void *cron)
{
    assert_true(wpcron_cancel(cron, ALL) >= 0);
}

static void an_export_is_of_one_moment(struct site *site)
{
    const wpcron_transfer options = {.flags = WPCRON_AS_WORDPRESS, .progress = cancel_all, .data = site->cron};
    FILE *output = tmpfile();

    assert_non_null(output);
    add_numbered(site->cron, EVENT(.hook = "job"), 10000);
    assert_result(wpcron_export(site->cron, output, &options), 10000);
    assert_result(wpcron_count(site->cron, NULL), 0);
    fclose(output);
}

static void long_transfers_report_their_progress(struct site *site)
{
    int count = soak(10000, 1000000);

    add_numbered(site->cron, EVENT(.hook = "job"), count);

    const struct transfer_report *out = export_text(site->cron, WPCRON_AS_WORDPRESS);
    assert_true(out->steps > 1 && out->done == count && out->total == count);

    const struct transfer_report *in = restore(open_handle(site, OPTIONS(.name = "other")), out->output);
    assert_result(in->result, count);
    assert_string_equal(in->notices, "");
    assert_true(in->steps > 1 && in->done == in->total && in->total == (int64_t)strlen(out->output));
}

static void a_failed_write_or_read_is_an_error(struct site *site)
{
    char room[100];

    fill(site->cron);
    for (unsigned flags = 0; flags <= WPCRON_AS_WORDPRESS; flags += WPCRON_AS_WORDPRESS) {
        FILE *full = fmemopen(room, sizeof room, "w");
        assert_error(wpcron_export(site->cron, full, &(wpcron_transfer){.flags = flags}), WPCRON_SYSTEM_FAILED,
                     "cannot write");
        fclose(full);
    }

    FILE *folder = fopen(site->directory, "r");
    assert_non_null(folder);
    assert_error(wpcron_import(site->cron, folder, NULL, NULL), WPCRON_SYSTEM_FAILED, "cannot read");
    fclose(folder);
}

int main(void)
{
    static const struct site_case cases[] = {
        CASE(a_backup_restores_all_that_it_holds, HANDLES),  CASE(a_reformatted_backup_is_still_known, ANY_ONE),
        CASE(a_damaged_or_later_backup_is_refused, ANY_ONE), CASE(events_are_filed_by_time_hook_and_key, 0),
        CASE(what_wordpress_cannot_hold_is_named, ANY_ONE),  CASE(an_event_that_is_running_is_not_lost, ANY_ONE),
        CASE(an_export_is_of_one_moment, ANY_ONE),           CASE(long_transfers_report_their_progress, ANY_ONE),
        CASE(a_failed_write_or_read_is_an_error, ANY_ONE),
    };

    return run_on_every_store(cases);
}
