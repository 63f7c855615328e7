/* Stores, schedules, health, repair, import, export and serve, through the built program. */
#include "support/shell.h"

#include <glob.h>
#include <signal.h>
#include <string.h>

#define OPTION                                                                                                         \
    "{\"4000000000\":{\"wp_version_check\":{\"40cd750bba9870f18aada2478b24840a\":"                                     \
    "{\"schedule\":\"twicedaily\",\"args\":[],\"interval\":43200}}},\"version\":2}"

static void commands_that_read_create_no_store(void **)
{
    static const char *const commands[] = {"event list", "event get 1", "schedule list",  "history", "status",
                                           "test",       "check",       "check --repair", "export"};

    for (size_t i = 0; i < COUNT_OF(commands); i++)
        assert_refused_for(formatted("wpcron %s", commands[i]), "store");
    assert_int_equal(shell("wpcron health").status, 2);
    assert_prints("wpcron --complete event run ''", "");
    assert_prints("echo '" OPTION "' | wpcron import - --dry-run", "Success: Would import 1 event.\n");
    assert_false(file_exists("store"));
    assert_prints("mkdir store && wpcron event list --format=count && rmdir store", "0");
}

static void the_store_and_name_choose_a_schedule(void **)
{
    assert_refused_for("WPCRON_STORE= wpcron event list", "--store=DIR or WPCRON_STORE");
    output_of("wpcron --store other event schedule a && wpcron event schedule b --store=other --name=site2");
    assert_false(file_exists("store"));
    assert_prints("wpcron --store=other event list --format=ids", "a");
    assert_prints("WPCRON_NAME=site2 wpcron --store=other event list --format=ids", "b");
    assert_refused_for("wpcron event schedule a --store=mysql://somewhere/db", "There is no mysql store");
    assert_refused_for("wpcron event schedule a --path=/srv/wordpress", "--store and --name");
}

static void an_sqlite_file_is_a_store(void **)
{
#ifndef WPCRON_HAVE_SQLITE
    skip();
#endif
    assert_refused_for("wpcron --store=sqlite:jobs.db event list", "jobs.db");
    assert_false(file_exists("jobs.db"));
    output_of("wpcron --store=sqlite:jobs.db event schedule a");
    assert_prints("wpcron --store=sqlite:jobs.db event list --format=ids", "a");
    assert_prints("head -c 15 jobs.db", "SQLite format 3");
}

static void schedules_are_listed_added_and_deleted(void **)
{
    assert_prints("wpcron schedule add five '5 minutes' 'Every five'",
                  "Success: Added the schedule 'five', every 5 minutes.\n");
    assert_prints("wpcron schedule list --format=ids", "five hourly twicedaily daily weekly");
    assert_contains(output_of("wpcron schedule list"), "name\tdisplay\tinterval\nfive\tEvery five\t300\n");
    output_of("wpcron event schedule a now five");
    assert_contains(output_of("wpcron schedule list --fields=name,source,events --format=csv"), "five,stored,1\n");
    assert_refused_for("wpcron schedule delete five", "five");
    assert_refused_for("wpcron schedule delete hourly", "hourly");
    assert_refused_for("wpcron schedule add never 0", "not a length of time");
    assert_refused_for("wpcron schedule add odd '5 parsecs'", "not a length of time");
    output_of("wpcron event unschedule a");
    assert_prints("wpcron schedule delete five", "Success: Deleted the schedule 'five'.\n");
}

static void a_preview_needs_no_store(void **)
{
    assert_prints("WPCRON_STORE= wpcron schedule preview '0 3 * * *' --after=@1800000000 --count=2 --format=json",
                  "[1800068400,1800154800]");
    assert_prints(
        "wpcron schedule preview '30 2 * * *' --timezone=Europe/Paris --after=2030-03-30 --count=2 --field=local",
        "Sat 2030-03-30 02:30:00 +01:00\nSun 2030-03-31 03:00:00 +02:00\n");
    assert_refused_for("wpcron schedule preview '0 25 * * *'", "hour");
    assert_refused_for("wpcron schedule preview @daily --timezone=Mars/Olympus", "Mars/Olympus");
    assert_false(file_exists("store"));
}

static void health_exits_as_a_monitor_expects(void **)
{
    output_of("wpcron event schedule a '+1 day'");
    assert_prints("wpcron health", "OK: Scheduled work is healthy.\n");
    assert_prints("wpcron test", "Success: WP-Cron spawning is working as expected.\n");
    output_of("wpcron event schedule a '1 minute ago'");
    assert_contains(assert_exits("wpcron health", 1).out, "WARNING: 1 finding.\n");
    assert_prints("wpcron health --system-cron", "OK: Scheduled work is healthy.\n");
    output_of("wpcron pause a");
    output_of("wpcron event schedule b '2 days ago'");
    struct ran report = assert_exits("wpcron health --format=json", 2);
    struct ran metrics = assert_exits("wpcron health --format=prometheus", 2);

    assert_json(json_at(parsed(report.out), "status"), "'critical'");
    assert_contains(metrics.out, "\nwpcron_health_status 2\n");
    assert_contains(metrics.out, "\nwpcron_hook_due{hook=\"b\"} 1\n");
    assert_contains(metrics.out, "\nwpcron_health_findings{kind=\"paused\"} 1\n");
    assert_int_equal(shell("wpcron health --fromat=json").status, 2);
    assert_refused_for("wpcron test", "Error: WP-Cron spawn failed with error: ");
}

static void status_counts_by_hook(void **)
{
    output_of("wpcron event schedule a @1600000000 && wpcron event schedule a @4000000000");
    const char *text = output_of("wpcron status");

    assert_contains(text, "Events:    2 pending (1 due, 0 paused, ");
    assert_contains(text, "Last pass: never\n");
    assert_contains(text, "\na\t2\t1\t0\t0\t2020-09-13 12:26:40\t");
    assert_json(json_at(parsed(output_of("wpcron status --format=json")), "hooks.a.pending"), "2");
}

static void check_finds_damage_and_repair_salvages_the_rest(void **)
{
    output_of("for hook in first second third; do wpcron event schedule $hook; done");
    assert_prints("wpcron check", "Success: The store is sound, and holds 3 events.\n");
    assert_prints("wpcron check --repair", "Success: The store needed no repair, and holds 3 events.\n");
    output_of("sed -i 's/\"second\"/second/' store/cron.json && cp store/cron.json damaged");
    assert_refused_for("wpcron check", "check --repair");
    assert_refused_for("wpcron event schedule fourth", "Error: ");
    struct ran repair = assert_exits("wpcron check --repair", 0);

    assert_contains(repair.err, "Warning: Dropped: ");
    assert_contains(repair.out, "is repaired, and holds 2 events.");
    assert_prints("wpcron event list --format=ids", "first third");
    output_of("grep -q second store/cron.damaged.*");
}

static void import_can_be_tried_and_repeated(void **)
{
    write_file("cron.json", OPTION, strlen(OPTION));
    output_of("wpcron event schedule a");
    assert_prints("wpcron import cron.json --dry-run", "Success: Would import 1 event.\n");
    assert_prints("wpcron import cron.json", "Success: Imported 1 event.\n");
    assert_prints("wpcron import - <cron.json", "Success: Imported 0 events; 1 already present.\n");
    assert_refused_for("wpcron import absent.json", "Cannot read absent.json: No such file");
    assert_refused_for("echo hello | wpcron import -", "Error: ");
    assert_prints("wpcron event list --format=ids", "a wp_version_check");
}

static void import_names_what_it_skips(void **)
{
    output_of("echo '" OPTION "' | sed 's/^{/{\"stray_hook\":7,/' >odd.json");
    struct ran ran =
        check_ran("wpcron import odd.json", 0, "Success: Imported 1 event; 1 skipped.\n", NULL, __FILE__, __LINE__);

    assert_contains(ran.err, "Warning: ");
    assert_contains(ran.err, "stray_hook");
}

static void a_backup_restores_everything(void **)
{
    const char *list = "event list --fields=hook,time,args,recurrence,group,priority,paused";

    output_of("wpcron event schedule a @4000000000 daily --args=[1.5] && wpcron pause a &&"
              "wpcron event schedule b --cron=@yearly --timezone=Asia/Tokyo --group=g --priority=4");
    assert_prints("wpcron export backup.json", "Success: Exported 2 events to backup.json.\n");
    assert_prints("wpcron export | cmp - backup.json && stat -c %a backup.json", "600\n");
    output_of("wpcron import backup.json --store=copy");
    assert_prints(formatted("wpcron --store=copy %s", list), output_of(formatted("wpcron %s", list)));
    assert_contains(shell("wpcron export --format=wordpress").err, "Warning: ");
    assert_refused_for("wpcron export absent/backup.json", "Cannot write absent/backup.json");
    assert_refused_for("wpcron export >/dev/full", "No space left");
    assert_refused_for("wpcron event list >/dev/full", "No space left");
}

static void real_options_come_back_as_they_went_in(void **)
{
    glob_t found;

    if (glob(repository_path("../shared/cases/wordpress-options/*.*[rn]"), 0, NULL, &found) != 0) {
        print_message("Skipped: ../shared/cases/wordpress-options is absent\n");
        skip();
    }
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        const char *twin = formatted("%.*s.json", (int)(strrchr(path, '.') - path), path);

        output_of(formatted("wpcron import '%s' --name=site%zu", path, i));
        check_json(parsed(output_of(formatted("wpcron export --format=wordpress --name=site%zu", i))),
                   parsed(read_file(twin, NULL)), __FILE__, __LINE__);
    }
    globfree(&found);
}

static void serve_prints_its_link_and_stops_on_sigterm(void **)
{
#ifndef WPCRON_HAVE_MICROHTTPD
    skip();
#endif
    assert_refused_for("wpcron serve --port=0", "store");
    output_of("wpcron event schedule a");
    assert_refused_for("WPCRON_TOKEN=short wpcron serve --port=0", "token");
    pid_t server = shell_start("wpcron serve --port=0", "server");

    WAIT_UNTIL(file_holds("server.out", "Serving the admin page at http://127.0.0.1:"));
    kill(server, SIGTERM);
    assert_int_equal(wait_for_child(server), 0);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        SHELL_CASE(commands_that_read_create_no_store),
        SHELL_CASE(the_store_and_name_choose_a_schedule),
        SHELL_CASE(an_sqlite_file_is_a_store),
        SHELL_CASE(schedules_are_listed_added_and_deleted),
        SHELL_CASE(a_preview_needs_no_store),
        SHELL_CASE(health_exits_as_a_monitor_expects),
        SHELL_CASE(status_counts_by_hook),
        SHELL_CASE(check_finds_damage_and_repair_salvages_the_rest),
        SHELL_CASE(import_can_be_tried_and_repeated),
        SHELL_CASE(import_names_what_it_skips),
        SHELL_CASE(a_backup_restores_everything),
        SHELL_CASE(real_options_come_back_as_they_went_in),
        SHELL_CASE(serve_prints_its_link_and_stops_on_sigterm),
    };

    return cmocka_run_group_tests(cases, NULL, NULL);
}
