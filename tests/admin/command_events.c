/* `wpcron event`, through the built program. */
#include "support/shell.h"

#include <string.h>
#include <time.h>

static void schedule_three(void)
{
    output_of("wpcron event schedule sync @4000000000 hourly --0=7 && wpcron event schedule mail @4000000060 &&"
              "wpcron event schedule late @1600000000 daily");
}

static void schedule_speaks_as_wp_cli(void **)
{
    assert_prints("wpcron cron event schedule a '2096-03-04 08:00' daily",
                  "Success: Scheduled event with hook 'a' for 2096-03-04 08:00:00 GMT.\n");
    assert_prints("wpcron event schedule b 4000000000 --quiet --allow-root", "");
    assert_refused_for("wpcron event schedule b 4000000100", "Error: Event not scheduled.\n");
    assert_refused_for("wpcron event schedule c soonish", "Error: 'soonish' is not a valid datetime.\n");
    assert_refused_for("wpcron event schedule c now monthly",
                       "Error: 'monthly' is not a valid schedule name for recurrence.\n");
    assert_refused_for("wpcron event schedule c 4000000000000", "milliseconds");
    assert_prints("wpcron event list --format=ids", "a b");
}

static void schedule_reads_times_as_people_type_them(void **)
{
    static const struct {
        const char *typed;
        int64_t ahead;
    } times[] = {
        {"now", 0},         {"", 0}, {"0", 0}, {"+2 days", 172800}, {"+2days", 172800}, {"1 hour 5 minutes", 3900},
        {"-1 minutes", -60}};

    for (size_t i = 0; i < COUNT_OF(times); i++) {
        int64_t before = time(NULL);
        const char *id = output_of(formatted("wpcron event schedule h%zu '%s' --porcelain", i, times[i].typed));
        int64_t due = json_integer_value(parsed(output_of(formatted("wpcron event get --field=time %s", id))));

        assert_in_range(due - times[i].ahead, before, time(NULL) + 1);
    }
    assert_contains(output_of("wpcron event schedule t 'tomorrow 08:00'"), " 08:00:00 GMT.");
    assert_contains(output_of("wpcron event schedule m 'next monday'"), " 00:00:00 GMT.");
    assert_contains(output_of("wpcron event schedule o 2096-03-04T08:00:00+01:00"), "2096-03-04 07:00:00 GMT.");
    assert_contains(output_of("wpcron event schedule z '2096-07-04 08:00' --timezone=Asia/Tokyo"), "07-03 23:00:00");
    assert_refused_for("wpcron event schedule x 03/04/2027", "valid datetime.\nThe date is ambiguous");
}

static void schedule_takes_args_as_flags_or_json(void **)
{
    output_of("wpcron event schedule a @4000000000 --0=123 --1=x=y");
    output_of("wpcron event schedule b @4000000001 --args='[1,\"1\",{\"k\":1.5}]'");
    assert_string_equal(shell("wpcron event schedule c @4000000002 --key=value").err,
                        "Warning: Numeric keys should be used for the hook arguments.\n");
    assert_prints("wpcron event list --field=args", "[\"123\",\"x=y\"]\n[1,\"1\",{\"k\":1.5}]\n{\"key\":\"value\"}\n");
    assert_refused_for("wpcron event schedule d --args='[1,'", "JSON array or object");
    assert_refused_for("wpcron event schedule d --args=5", "JSON array or object");
    assert_refused_for("wpcron event schedule d --args=[] --0=x", "not both");
    assert_refused_for("wpcron event schedule \"$(printf 'd\\377')\"", "not UTF-8");
}

static void schedule_offers_the_queue(void **)
{
    assert_prints(
        "wpcron event schedule r 2096-01-01 --cron='30 8 * * *' --timezone=Asia/Tokyo --group mail --priority=3",
        "Success: Scheduled event with hook 'r' for 2095-12-31 23:30:00 GMT.\n");
    assert_prints("wpcron event list --fields=recurrence,group,priority --format=csv",
                  "recurrence,group,priority\n\"30 8 * * * (Asia/Tokyo)\",mail,3\n");
    output_of("wpcron event schedule u --unique --args=[1] && wpcron event schedule u --unique --args=[2]");
    assert_refused_for("wpcron event schedule u '+1 day' --unique --args=[1]", "pending or running");
    assert_refused_for("wpcron event schedule p --priority=300", "from 1 to 255");
    assert_refused_for("wpcron event schedule p --cron='61 * * * *'", "minute");
    output_of("wpcron event schedule i --interval='1h 30min'");
    assert_prints("wpcron event list --hook=i --field=interval", "5400\n");
}

static void list_has_the_formats_of_wp_cli(void **)
{
    schedule_three();
    assert_prints("wpcron event list --hook=late",
                  "hook\tnext_run_gmt\tnext_run_relative\trecurrence\nlate\t2020-09-13 12:26:40\tnow\t1 day\n");
    assert_prints("wpcron event list --fields=hook,schedule,interval,args --format=json",
                  "[{\"hook\":\"late\",\"schedule\":\"daily\",\"interval\":86400,\"args\":[]},"
                  "{\"hook\":\"sync\",\"schedule\":\"hourly\",\"interval\":3600,\"args\":[\"7\"]},"
                  "{\"hook\":\"mail\",\"schedule\":false,\"interval\":null,\"args\":[]}]");
    assert_prints("wpcron event list --fields=hook,recurrence,args --format=csv",
                  "hook,recurrence,args\nlate,\"1 day\",[]\nsync,\"1 hour\",\"[\"\"7\"\"]\"\nmail,Non-repeating,[]\n");
    assert_prints("wpcron event list --hook=mail --fields=hook,time,next_run_gmt --format=yaml",
                  "---\n-\n  hook: mail\n  time: 4000000060\n  next_run_gmt: \"2096-10-02 07:07:40\"\n");
    assert_prints("wpcron event list --format=ids", "late sync mail");
    assert_prints("wpcron event list --format=count", "3");
    assert_prints("wpcron event list --field=id --format=json", "[3,1,2]");
    assert_prints("wpcron event list --hook=mail --field=sig", "40cd750bba9870f18aada2478b24840a\n");
    assert_prints("TZ=Asia/Tokyo wpcron event list --hook=mail --field=next_run", "2096-10-02 16:07:40\n");
    assert_refused("wpcron event list --fields=hook,nope", "Error: Invalid field: nope.\n");
    assert_refused_for("wpcron event list --format=xml", "Invalid value 'xml' for --format");
}

static void an_empty_list_is_no_error(void **)
{
    output_of("wpcron event schedule a && wpcron event unschedule a");
    assert_prints("wpcron event list", "hook\tnext_run_gmt\tnext_run_relative\trecurrence\n");
    assert_prints("wpcron event list --format=json", "[]");
    assert_prints("wpcron event list --format=count", "0");
    assert_prints("wpcron event list --field=hook", "");
}

static void list_filters_by_any_field_sorts_and_pages(void **)
{
    schedule_three();
    assert_prints("wpcron event list --recurrence='1 hour' --format=ids", "sync");
    assert_prints("wpcron event list --interval=86400 --format=count", "1");
    assert_prints("wpcron event list --view=due --format=ids", "late");
    assert_prints("wpcron event list --search=AI --format=ids", "mail");
    assert_prints("wpcron event list --id=1,2 --sort=hook --format=ids", "mail sync");
    assert_prints("wpcron event list --order=desc --offset=1 --limit=1 --format=ids", "sync");
    assert_prints("wpcron event list --priority=10 --offset=1 --limit=1 --format=ids", "sync");
    assert_refused_for("wpcron event list --hok=sync", "Did you mean '--hook'?");
}

static void get_and_edit_take_an_id(void **)
{
    schedule_three();
    assert_prints("wpcron event get 1 --fields=hook,args", "Field\tValue\nhook\tsync\nargs\t[\"7\"]\n");
    assert_prints("wpcron event edit 1 --hook=sync2 --args=[8] --group=g --priority=2 --recurrence=weekly",
                  "Success: Updated event 1 with hook 'sync2', due at 2096-10-02 07:06:40 GMT.\n");
    assert_json(parsed(output_of("wpcron event get 1 --format=json --fields=hook,args,group,priority,interval")),
                "{'hook':'sync2','args':[8],'group':'g','priority':2,'interval':604800}");
    output_of("wpcron event edit 1 --once");
    assert_prints("wpcron event get 1 --field=recurrence", "Non-repeating\n");
    assert_refused_for("wpcron event edit 1 --hook=lost --cron=nonsense", "Error: ");
    assert_prints("wpcron event get 1 --field=hook", "sync2\n");
    assert_refused_for("wpcron event edit 1", "Nothing to change");
    assert_refused_for("wpcron event edit 99 --once", "No event 99");
    assert_refused_for("wpcron event get 99", "history --id=99");
    assert_refused_for("wpcron event get sync", "whole number");
}

static void selection_errors_come_in_wp_clis_order(void **)
{
    static const char *const verbs[] = {"run", "delete"};

    output_of("wpcron event schedule a && wpcron event unschedule a");
    assert_refused("wpcron event run --all", "Error: You currently have no scheduled cron events.\n");
    assert_prints("wpcron event run --due-now", "Success: Executed a total of 0 cron events.\n");
    schedule_three();
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        assert_refused(formatted("wpcron event %s", verbs[i]),
                       "Error: Please specify one or more cron events, or use --due-now/--all.\n");
        assert_refused(formatted("wpcron event %s sync --all", verbs[i]),
                       "Error: Please either specify cron events, or use --all.\n");
        assert_refused(formatted("wpcron event %s --due-now --all", verbs[i]),
                       "Error: Please use either --due-now or --all.\n");
        assert_refused(formatted("wpcron event %s mail nope", verbs[i]), "Error: Invalid cron event 'nope'\n");
        assert_refused(formatted("wpcron event %s sync --due-now", verbs[i]), "Error: Invalid cron event 'sync'\n");
        assert_refused_for(formatted("wpcron event %s synk", verbs[i]), "Did you mean 'sync'?");
    }
    assert_prints("wpcron event list --format=count", "3");
}

static void delete_takes_hooks_ids_and_args(void **)
{
    schedule_three();
    output_of("wpcron event schedule sync @4000001000 --args=[7]");
    assert_refused("wpcron event delete sync mail --match-args=7",
                   "Error: The --match-args parameter requires exactly one hook name.\n");
    assert_refused("wpcron event delete sync --match-args=7 --due-now",
                   "Error: The --match-args parameter cannot be combined with --all or --due-now.\n");
    assert_prints("wpcron event delete sync --match-args=8", "Success: Deleted a total of 0 cron events.\n");
    assert_prints("wpcron event delete sync --match-args=7", "Success: Deleted a total of 1 cron event.\n");
    assert_prints("wpcron event list --hook=sync --field=args", "[7]\n");
    assert_prints("wpcron event delete --id=4", "Success: Deleted a total of 1 cron event.\n");
    assert_prints("wpcron event delete --all --exclude='x, mail'", "Success: Deleted a total of 1 cron event.\n");
    assert_prints("wpcron event delete mail mail", "Success: Deleted a total of 1 cron event.\n");
}

static void unschedule_removes_a_hook(void **)
{
    output_of("wpcron event schedule a --0=1 && wpcron event schedule a --0=2");
    assert_prints("wpcron event unschedule a", "Success: Unscheduled 2 events for hook 'a'.\n");
    assert_refused("wpcron event unschedule a", "Error: No events found for hook 'a'.\n");
}

static void cancel_can_be_undone_by_retry(void **)
{
    schedule_three();
    assert_refused_for("wpcron event cancel", "--all");
    assert_refused_for("wpcron event cancel --hook=sync --search=", "would match everything");
    assert_refused_for("wpcron event cancel 99", "No such event");
    assert_prints("wpcron event cancel 2", "Success: Canceled 1 event.\n");
    assert_prints("wpcron history --status=canceled --field=hook", "mail\n");
    assert_refused_for("wpcron event retry 2", "Nothing to retry");
    assert_prints("wpcron event retry 2 --status=canceled", "Success: Brought back 1 canceled event.\n");
    assert_prints("wpcron event get 2 --field=time", "4000000060\n");
    assert_prints("wpcron event cancel --hook=sync", "Success: Canceled 1 event.\n");
    assert_prints("wpcron event cancel --all", "Success: Canceled 2 events.\n");
}

static void dedupe_keeps_one_series(void **)
{
    output_of("for t in 1 2 3; do wpcron event schedule a @400000000$t daily --0=x; done");
    output_of("wpcron event schedule a @4000000009 daily --0=y");
    assert_prints("wpcron event dedupe --dry-run", "Success: Would remove 2 duplicate events.\n");
    assert_prints("wpcron event dedupe other", "Success: Removed 0 duplicate events.\n");
    assert_prints("wpcron event dedupe", "Success: Removed 2 duplicate events.\n");
    assert_prints("wpcron event list --field=id", "1\n4\n");
}

static void run_without_a_callback_uses_nothing_up(void **)
{
    schedule_three();
    assert_prints("wpcron event run mail",
                  "The cron event 'mail' is now due for the host to run: wpcron has no callback for it.\n"
                  "Success: Executed a total of 0 cron events. Left 1 due for the host.\n");
    assert_prints("wpcron event list --view=due --format=ids", "late mail");
    assert_prints("wpcron history --format=count", "0");
}

static void a_series_run_twice_in_a_second_survives(void **)
{
    schedule_three();
    write_hook("sync", "cat >>seen");
    const char *out = output_of("wpcron event run sync --hooks-dir=hooks && wpcron event run --id=1 --hooks-dir=hooks");

    assert_contains(out, "Executed the cron event 'sync' in ");
    assert_contains(out, "s.\nSuccess: Executed a total of 1 cron event.\n");
    assert_string_equal(read_file("seen", NULL), "[\"7\"]\n[\"7\"]\n");
    assert_prints("wpcron event list --hook=sync --field=time", "4000000000\n");
    assert_prints("wpcron history --field=trigger", "cli\ncli\n");
    assert_string_equal(shell("wpcron event run sync --hooks-dir=hooks --debug=cron").err,
                        "Debug: Beginning execution of cron event 'sync'.\nDebug: Arguments: [\"7\"]\n");
}

static void run_tells_of_failures_and_pauses(void **)
{
    schedule_three();
    write_hook("mail", "echo no route >&2; exit 3");
    write_hook("sync", "touch ran");
    output_of("wpcron pause sync");
    struct ran ran = shell("wpcron event run mail sync --hooks-dir=hooks");

    assert_int_equal(ran.status, 1);
    assert_contains(ran.err, "Warning: Skipped the cron event 'sync': it is paused.\n");
    assert_contains(ran.err, "exit status 3: no route\nError: Executed a total of 1 cron event, of which 1 failed.\n");
    assert_false(file_exists("ran"));
    assert_prints("wpcron event retry --hook=mail", "Success: Made 1 event due again.\n");
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        SHELL_CASE(schedule_speaks_as_wp_cli),
        SHELL_CASE(schedule_reads_times_as_people_type_them),
        SHELL_CASE(schedule_takes_args_as_flags_or_json),
        SHELL_CASE(schedule_offers_the_queue),
        SHELL_CASE(list_has_the_formats_of_wp_cli),
        SHELL_CASE(an_empty_list_is_no_error),
        SHELL_CASE(list_filters_by_any_field_sorts_and_pages),
        SHELL_CASE(get_and_edit_take_an_id),
        SHELL_CASE(selection_errors_come_in_wp_clis_order),
        SHELL_CASE(delete_takes_hooks_ids_and_args),
        SHELL_CASE(unschedule_removes_a_hook),
        SHELL_CASE(cancel_can_be_undone_by_retry),
        SHELL_CASE(dedupe_keeps_one_series),
        SHELL_CASE(run_without_a_callback_uses_nothing_up),
        SHELL_CASE(a_series_run_twice_in_a_second_survives),
        SHELL_CASE(run_tells_of_failures_and_pauses),
    };

    return cmocka_run_group_tests(cases, NULL, NULL);
}
