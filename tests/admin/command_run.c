/* `wpcron run`, its executables and the history that it leaves, through the built program; and a host's own binary. */
#include "support/shell.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define RUN "wpcron run --hooks-dir=hooks"
#define UNTIL_RELEASED "echo $$ >began.$WPCRON_EVENT_ID; until [ -e released ]; do sleep 0.02; done"

static void a_pass_runs_what_is_due_and_names_what_it_leaves(void **)
{
    write_hook("a", "cat >args; echo \"$# $WPCRON_HOOK $WPCRON_EVENT_ID $WPCRON_ATTEMPT $WPCRON_TIMESTAMP\" >facts");
    output_of("wpcron event schedule a @1600000000 --args='[\"$(touch injected)\",1]' &&"
              "wpcron event schedule a '+1 day' && wpcron event schedule other");
    check_ran("WPCRON_HOOK=outer " RUN, 0, "Success: Executed a total of 1 cron event.\n",
              "Warning: Left 1 due event of the hook 'other': wpcron has no callback for it.\n", __FILE__, __LINE__);
    assert_string_equal(read_file("args", NULL), "[\"$(touch injected)\",1]\n");
    assert_string_equal(read_file("facts", NULL), "0 a 1 1 1600000000\n");
    assert_false(file_exists("injected"));
    assert_prints("wpcron event list --format=ids", "other a");
}

static void a_hooks_name_is_never_a_path(void **)
{
    write_hook("../outside", "touch escaped");
    write_hook(".hidden", "touch escaped");
    write_file("hooks/notes", "text", 4);
    output_of("for hook in ../outside ./.hidden .hidden \"$PWD/outside\" notes; do wpcron event schedule $hook; done");
    struct ran ran = shell(RUN);

    assert_string_equal(ran.out, "Success: Executed a total of 0 cron events.\n");
    assert_contains(ran.err, "Ignoring hooks/notes: it is not executable.");
    assert_contains(ran.err, "'../outside'");
    assert_false(file_exists("escaped"));
    assert_refused_for("wpcron run --hooks-dir=absent", "Cannot read the hooks directory absent");
}

static void the_exit_status_is_the_outcome_and_the_output_the_log(void **)
{
    write_hook("good", "echo one; printf 'two\\r\\n' >&2");
    write_hook("bad", "echo why; exit 7");
    write_hook("killed", "kill -TERM $$");
    output_of("echo 'touch interpreted' >hooks/bare; chmod +x hooks/bare;"
              "for hook in good bad killed bare; do wpcron event schedule $hook @1600000000; done");
    struct ran ran = shell(RUN);

    assert_int_equal(ran.status, 0);
    assert_string_equal(ran.out, "Success: Executed a total of 4 cron events, of which 3 failed.\n");
    assert_contains(ran.err, "must begin with #!");
    assert_false(file_exists("interpreted"));
    assert_prints("wpcron history --order=asc --limit=3 --fields=hook,status,message,log",
                  "hook\tstatus\tmessage\tlog\ngood\tcomplete\t\t[\"one\",\"two\"]\n"
                  "bad\tfailed\texit status 7: why\t[\"why\"]\nkilled\tfailed\tkilled by signal 15\t[]\n");
    assert_contains(output_of("wpcron history --hook=good --log"), ")\n    one\n    two\n");
}

static void endless_output_keeps_its_beginning_and_end(void **)
{
    write_hook("loud", "echo first; seq 500000; echo last");
    output_of("wpcron event schedule loud && " RUN);
    const char *log = output_of("wpcron history --field=log");

    assert_contains(log, "[\"first\",\"1\",");
    assert_contains(log, "bytes of output left out]");
    assert_contains(log, "\"500000\",\"last\"]");
    assert_true(strlen(log) < 16384);
}

static void large_args_do_not_hang_a_hook_that_ignores_them(void **)
{
    write_hook("deaf", "exit 0");
    write_hook("reader", "seq 50000; wc -c >size");
    output_of(formatted("for hook in deaf reader; do wpcron event schedule $hook --0=%s; done", repeated('x', 65532)));
    assert_prints(RUN, "Success: Executed a total of 2 cron events.\n");
    assert_string_equal(read_file("size", NULL), "65537\n");
}

static void a_hook_is_killed_at_its_time_limit_with_all_that_it_started(void **)
{
    output_of("mkfifo alive && wpcron event schedule slow");
    write_hook("slow", "(trap '' TERM; exec sleep 600 >alive) & wait");
    int alive = open("alive", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    assert_contains(shell(RUN " --time-limit=1").err, "killed at its time limit of 1 second");
    WAIT_UNTIL(read(alive, &(char){0}, 1) == 0); /* which it gives once there is no writer */
    assert_ok(close(alive));
}

static void a_process_left_behind_does_not_hold_up_the_pass(void **)
{
    write_hook("starter", "(until [ -e released ]; do sleep 0.02; done; touch ended) & echo started");
    output_of("wpcron event schedule starter && " RUN " && touch released");
    WAIT_UNTIL(file_exists("ended"));
    assert_prints("wpcron history --fields=status,log", "status\tlog\ncomplete\t[\"started\"]\n");
}

static void a_failure_is_retried_if_asked(void **)
{
    write_hook("bad", "exit 1");
    output_of("wpcron event schedule bad");
    assert_contains(shell(RUN " --retries=1").err, "and will be retried");
    assert_prints("wpcron event list --field=attempt", "1\n");
    assert_refused_for("wpcron run --retries=1", "go with --hooks-dir");
}

static void a_pass_can_be_narrowed(void **)
{
    write_hook("a", "cat >>seen");
    write_hook("b", "cat >>seen");
    output_of("for n in 1 2 3 4; do wpcron event schedule a @1600000000 --group=g$n --args=[$n]; done;"
              "wpcron event schedule b --args=[5]");
    output_of(RUN " --hooks=x,b && " RUN " --group=g3 && " RUN " --exclude-groups=g1,g2 && " RUN " --limit=1");
    assert_string_equal(read_file("seen", NULL), "[5]\n[3]\n[4]\n[1]\n");
    assert_refused_for("wpcron run --workers=2", "--workers goes with --watch");
    assert_refused_for("wpcron run --watch --limit=2", "cannot be combined with --watch");
    assert_refused_for("wpcron run --watch --workers=0", "from 1 to 1024");
}

static void a_pass_ends_although_its_hooks_keep_scheduling(void **)
{
    write_hook("again", "sleep 0.3; wpcron event schedule again --group=g");
    output_of("wpcron event schedule again --0=1 && wpcron event schedule again --0=2");
    assert_prints(RUN, "Success: Executed a total of 2 cron events.\n");
}

/* Every child is gone, and no event is used up: each is still pending, or claimed until its lease runs out. */
static void assert_interrupted(int events)
{
    const json_t *counts = json_at(parsed(output_of("wpcron status --format=json")), "counts");

    assert_prints("for pid in $(cat began.*); do ! kill -0 $pid 2>/dev/null || echo alive; done", "");
    assert_prints("wpcron history --format=count", "0");
    assert_int_equal(
        json_integer_value(json_at(counts, "pending")) + json_integer_value(json_at(counts, "in-progress")), events);
}

static void a_signal_ends_a_pass_and_its_child(void **)
{
    write_hook("held", UNTIL_RELEASED);
    output_of("wpcron event schedule held && wpcron event schedule held --0=next");
    pid_t runner = shell_start(RUN, "runner");

    WAIT_UNTIL(file_exists("began.1"));
    kill(runner, SIGTERM);
    assert_int_equal(wait_for_child(runner), -SIGTERM);
    assert_false(file_exists("began.2"));
    assert_interrupted(2);
}

static void a_service_runs_in_parallel_and_finishes_its_runs_on_sigterm(void **)
{
    write_hook("held", UNTIL_RELEASED);
    pid_t service = shell_start(RUN " --watch --workers=2", "service");

    WAIT_UNTIL(file_holds("service.out", "Watching for due events with 2 workers."));
    output_of("wpcron event schedule held --0=1 && wpcron event schedule held --0=2");
    WAIT_UNTIL(file_exists("began.1") && file_exists("began.2"));
    assert_prints("wpcron event list --view=running --format=count", "2");
    assert_prints("wpcron event get 1 --field=status", "in-progress\n");
    kill(service, SIGTERM);
    WAIT_UNTIL(file_holds("service.out", "Waiting for the runs in progress."));
    write_file("released", "", 0);
    assert_int_equal(wait_for_child(service), 0);
    assert_contains(read_file("service.out", NULL), "Executed the cron event 'held'");
    assert_contains(read_file("service.out", NULL), "Success: Stopped.\n");
    assert_prints("wpcron history --field=status", "complete\ncomplete\n");
}

static void a_second_signal_ends_a_services_runs(void **)
{
    write_hook("held", UNTIL_RELEASED);
    output_of("wpcron event schedule held --0=1 && wpcron event schedule held --0=2");
    pid_t service = shell_start(RUN " --watch --workers=2", "service");

    WAIT_UNTIL(file_exists("began.1") && file_exists("began.2"));
    kill(service, SIGTERM);
    WAIT_UNTIL(file_holds("service.out", "Waiting for the runs in progress."));
    kill(service, SIGTERM);
    assert_int_equal(wait_for_child(service), -SIGTERM);
    assert_interrupted(2);
}

static void history_filters_and_clean_erases(void **)
{
    write_hook("good", "echo needle");
    write_hook("bad", "exit 1");
    output_of("wpcron event schedule good @1600000000 --group=g && wpcron event schedule bad && " RUN);
    assert_prints("wpcron history --format=ids", "2 1");
    assert_prints("wpcron history --status=failed,canceled --field=hook", "bad\n");
    assert_prints("wpcron history --search=NEEDLE --group=g --since='1 hour ago' --field=hook", "good\n");
    assert_prints("wpcron history --until=yesterday --format=count", "0");
    assert_refused_for("wpcron history --status=pending", "complete, failed, canceled or retried");
    assert_prints("wpcron clean", "Success: Erased 0 finished runs.\n");
    assert_refused_for("wpcron clean --all --search=", "would match everything");
    assert_prints("wpcron clean --all --dry-run", "Success: Would erase 2 finished runs.\n");
    assert_prints("wpcron clean --before='+1 minute'", "Success: Erased 1 finished run.\n");
    assert_prints("wpcron history --field=hook", "bad\n");
    assert_prints("wpcron clean --all", "Success: Erased 1 finished run.\n");
}

static void history_follows_new_runs(void **)
{
    write_hook("a", "exit 0");
    write_hook("b", "exit 0");
    output_of("wpcron event schedule a && " RUN);
    shell_start("wpcron history --follow --hook=a --fields=id --format=json", "follower");
    WAIT_UNTIL(file_holds("follower.out", "1"));
    output_of("wpcron event schedule b && wpcron event schedule a && " RUN);
    WAIT_UNTIL(file_holds("follower.out", "3"));
    assert_string_equal(read_file("follower.out", NULL), "{\"id\":1}\n{\"id\":3}\n");
}

static void a_pause_holds_until_it_is_resumed(void **)
{
    write_hook("a", "exit 0");
    output_of("wpcron event schedule a --group=g");
    assert_refused_for("wpcron pause", "--all");
    assert_prints("wpcron pause a --group=g", "Success: Paused the hook 'a'.\nSuccess: Paused the group 'g'.\n");
    assert_prints("wpcron pause a", "Success: The hook 'a' was paused already.\n");
    assert_prints("wpcron pause --all", "Success: Paused the whole schedule.\n");
    assert_contains(output_of("wpcron status"), "Paused:    the group 'g'\n");
    assert_contains(output_of("wpcron resume --all"), "Other pauses still hold back 1 event;");
    assert_prints(RUN, "Success: Executed a total of 0 cron events.\n");
    output_of("wpcron resume a --group=g");
    assert_prints(RUN, "Success: Executed a total of 1 cron event.\n");
}

static void a_host_has_the_same_commands_with_its_own_callbacks(void **)
{
    output_of("mkdir uploads && touch uploads/a.part uploads/b &&"
              "myapp event schedule remove_stale_uploads '+1 day' quarter_hourly --args='[\"uploads\",-5]'");
    assert_contains(output_of("wpcron event run remove_stale_uploads"), "due for the host");
    assert_prints("myapp run", "Success: Executed a total of 1 cron event.\n");
    assert_prints("ls uploads", "b\n");
    assert_prints("wpcron history --field=log", "[\"Files removed from uploads: 1\"]\n");
    assert_prints("myapp event list --field=actions", "This program\n");
    assert_prints("wpcron event list --field=actions", "Another process\n");
    assert_prints("myapp test", "Success: WP-Cron spawning is working as expected.\n");
    assert_contains(output_of("myapp event run --help"), "  myapp event run sync_orders\n");
    assert_refused_for("myapp event list --store=elsewhere", "opens its own store");
    assert_refused_for("myapp serve", "wpcron_web_open(3)");
}

/* What follows the program's path in one of the examples' files. */
static const char *command_in(const char *example)
{
    return output_of(formatted("sed -n '/^#/!s|.*/usr/local/bin/myapp|myapp|p' '%s'", repository_path(example)));
}

static void the_example_unit_and_crontab_work(void **)
{
    output_of("myapp event schedule remove_stale_uploads --args='[\".\",9]'");
    assert_prints(command_in("examples/service.crontab"), "");
    assert_prints("myapp history --field=status", "complete\n");
    pid_t service = shell_start(command_in("examples/service.service"), "service");

    output_of("myapp event schedule remove_stale_uploads");
    WAIT_UNTIL(file_holds("service.err", "the args must be [directory, seconds]"));
    kill(service, SIGTERM);
    assert_int_equal(wait_for_child(service), 0);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        SHELL_CASE(a_pass_runs_what_is_due_and_names_what_it_leaves),
        SHELL_CASE(a_hooks_name_is_never_a_path),
        SHELL_CASE(the_exit_status_is_the_outcome_and_the_output_the_log),
        SHELL_CASE(endless_output_keeps_its_beginning_and_end),
        SHELL_CASE(large_args_do_not_hang_a_hook_that_ignores_them),
        SHELL_CASE(a_hook_is_killed_at_its_time_limit_with_all_that_it_started),
        SHELL_CASE(a_process_left_behind_does_not_hold_up_the_pass),
        SHELL_CASE(a_failure_is_retried_if_asked),
        SHELL_CASE(a_pass_can_be_narrowed),
        SHELL_CASE(a_pass_ends_although_its_hooks_keep_scheduling),
        SHELL_CASE(a_signal_ends_a_pass_and_its_child),
        SHELL_CASE(a_service_runs_in_parallel_and_finishes_its_runs_on_sigterm),
        SHELL_CASE(a_second_signal_ends_a_services_runs),
        SHELL_CASE(history_filters_and_clean_erases),
        SHELL_CASE(history_follows_new_runs),
        SHELL_CASE(a_pause_holds_until_it_is_resumed),
        SHELL_CASE(a_host_has_the_same_commands_with_its_own_callbacks),
        SHELL_CASE(the_example_unit_and_crontab_work),
    };

    return cmocka_run_group_tests(cases, NULL, NULL);
}
