/* Help, suggestions, completion, terminals and hostile text, through the built program. */
#include "admin/cli/commands.h"

#include "support/shell.h"

#include <string.h>

static void every_level_has_help_with_examples(void **)
{
    assert_contains(output_of("wpcron"), "Examples:\n");
    assert_contains(output_of("wpcron event --help"), "Examples:\n  wpcron event list\n");
    assert_contains(output_of("wpcron help schedule"), "  wpcron schedule preview '");
    assert_prints("wpcron --version", "wpcron " WPCRON_VERSION "\n");
    for (const struct command *const *each = commands; *each; each++) {
        const char *help = output_of(formatted("wpcron %s -h", (*each)->name));

        assert_contains(output_of("wpcron --help"), (*each)->summary);
        assert_contains(help, "\nExamples:\n");
        assert_contains(strstr(help, "\nExamples:\n"), formatted("wpcron %s", (*each)->name));
    }
    assert_false(file_exists("store"));
}

static void the_manual_has_every_command_flag_and_field(void **)
{
    const char *manual = output_of(formatted("sed 's/\\\\-/-/g' '%s'", repository_path("man/wpcron.1")));

    for (const struct command *const *each = commands; *each; each++) {
        const struct flag *flag = NULL;

        assert_contains(manual, formatted(".SS \"%s", (*each)->name));
        for (size_t i = 0; (flag = command_flag(*each, i)); i++)
            if (flag->help)
                assert_contains(manual, formatted("--%s", flag->name));
        for (const struct column *column = (*each)->columns; column && column->name; column++)
            assert_contains(manual, column->name);
    }
}

static void a_mistake_gets_a_suggestion(void **)
{
    assert_refused("wpcron evnet list",
                   "Error: 'evnet' is not a command. See 'wpcron --help'.\nDid you mean 'event'?\n");
    assert_refused_for("wpcron event lsit", "Did you mean 'event list'?");
    assert_refused_for("wpcron list", "Did you mean 'event list'?");
    assert_refused_for("wpcron event delete --due-nwo", "Did you mean '--due-now'?");
    assert_refused("wpcron xyzzy", "Error: 'xyzzy' is not a command. See 'wpcron --help'.\n");
    assert_refused_for("wpcron event schedule", "Usage: wpcron event schedule <hook>");
    assert_refused_for("wpcron event schedule a +1 hour daily", "Too many positional arguments");
    assert_refused_for("wpcron event cancel --hook", "--hook needs a value");
    assert_refused_for("wpcron event cancel --all=false", "--all takes no value");
    assert_refused_for("wpcron event cancel --hook=a --hook=b", "given twice");
    assert_contains(shell("wpcron event schedule a --grop=mail").err, "arguments.\nDid you mean '--group'?\n");
}

static void a_terminal_gets_an_aligned_table(void **)
{
    output_of("wpcron event schedule 日本 @4000000000 && wpcron event schedule café_crème @4000000001 hourly");
    assert_string_equal(shell_on_terminal("NO_COLOR=1 wpcron event list --fields=hook,recurrence", 80).out,
                        "+------------+---------------+\n"
                        "| hook       | recurrence    |\n"
                        "+------------+---------------+\n"
                        "| 日本       | Non-repeating |\n"
                        "| café_crème | 1 hour        |\n"
                        "+------------+---------------+\n");
    assert_string_equal(shell_on_terminal("wpcron event list --no-color --fields=id,next_run_gmt --limit=1", 22).out,
                        "+----+---------------+\n"
                        "| id | next_run_gmt  |\n"
                        "+----+---------------+\n"
                        "| 1  | 2096-10-02    |\n"
                        "|    | 07:06:40      |\n"
                        "+----+---------------+\n");
    assert_string_equal(shell_on_terminal("wpcron event list --format=count", 80).out, "2\n");
}

static void colour_is_for_terminals_only(void **)
{
    assert_contains(shell_on_terminal("wpcron pause a", 80).out, "\033[32;1mSuccess:\033[0m Paused");
    assert_contains(shell_on_terminal("wpcron nope", 80).out, "\033[31;1mError:\033[0m");
    assert_null(strchr(shell_on_terminal("NO_COLOR=1 wpcron pause b", 80).out, '\033'));
    assert_null(strchr(shell_on_terminal("TERM=dumb wpcron pause c", 80).out, '\033'));
    assert_null(strchr(output_of("wpcron pause d"), '\033'));
    assert_non_null(strchr(output_of("wpcron pause e --color"), '\033'));
}

static void a_long_pass_shows_a_bar_on_a_terminal(void **)
{
    const char *schedule = "for n in 1 2 3; do wpcron event schedule slow --0=$n; done";

    write_hook("slow", "sleep 0.3");
    output_of(schedule);
    const char *shown = shell_on_terminal("wpcron run --hooks-dir=hooks --no-color", 60).out;

    assert_contains(shown, "\rRunning 100% [=====");
    assert_contains(shown, "\r\033[KSuccess: Executed a total of 3 cron events.\n");
    output_of(schedule);
    assert_prints("wpcron run --hooks-dir=hooks", "Success: Executed a total of 3 cron events.\n");
}

static void stored_text_sends_no_escape_codes(void **)
{
    static const char *const readers[] = {
        "event list --fields=hook,group,args",
        "event list --format=csv",
        "event list --format=json",
        "event list --format=yaml",
        "event list --format=ids",
        "event get 1",
        "history",
        "history --log",
        "status",
        "status --format=json",
        "health",
        "health --format=prometheus",
        "schedule list",
        "run",
        "event run --all",
        "export",
        "export --format=wordpress",
        "--complete pause ''",
    };

    write_hook("noisy", "printf 'x\\033[2J\\302\\233y\\007\\n'; exit 1");
    output_of("text='x\033[2J\302\233y\007\342\200\256'; wpcron schedule add s 60 \"$text\" &&"
              "wpcron event schedule \"$text\" @1600000000 --group=\"$text\" --0=\"$text\" &&"
              "wpcron event schedule noisy && wpcron run --hooks-dir=hooks");
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        const char *shown = shell_on_terminal(formatted("NO_COLOR=1 wpcron %s", readers[i]), 400).out;

        assert_contains(shown, "[2J");
        if (strpbrk(shown, "\033\007") || strstr(shown, "\302\233") || strstr(shown, "\342\200\256"))
            fail_msg("%s let a control character through", readers[i]);
    }
    assert_string_equal(json_string_value(json_at(parsed(output_of("wpcron event list --format=json")), "0.hook")),
                        "x\033[2J\302\233y\007\342\200\256");
}

static void stored_text_keeps_to_its_cell(void **)
{
    output_of("n=0; for hook in '=1+1' '@SUM(A1)' '-2' '+a,\"b\"' 'x\ty\nz' no; do"
              "  n=$((n + 1)); wpcron event schedule -- \"$hook\" @400000000$n; done");
    assert_prints("wpcron event list --fields=hook --format=csv",
                  "hook\n'=1+1\n'@SUM(A1)\n'-2\n\"'+a,\"\"b\"\"\"\n\"x\ty\nz\"\nno\n");
    assert_prints("wpcron event list --field=hook --format=csv --id=1", "'=1+1\n");
    assert_prints("wpcron event list --fields=hook,id --id=5", "hook\tid\nx\\ty\\nz\t5\n");
    assert_prints("wpcron event list --fields=hook --id=6 --format=yaml", "---\n-\n  hook: \"no\"\n");
    assert_contains(shell("wpcron health --format=prometheus").out, "{hook=\"+a,\\\"b\\\"\"} 1\n");
    assert_contains(shell("wpcron health --format=prometheus").out, "{hook=\"x\\\\ty\\nz\"} 1\n");
}

static const char *completions(const char *line)
{
    const char *script = formatted(". '%s'; COMP_LINE='%s'; COMP_POINT=${#COMP_LINE}; COMP_WORDBREAKS=' =:'; _wpcron;"
                                   "echo \"${COMPREPLY[*]}\"",
                                   repository_path("lib/admin/program/wpcron.bash"), line);

    write_file("complete.bash", script, strlen(script));
    return output_of("bash complete.bash");
}

static void bash_completes_commands_flags_and_hooks(void **)
{
    output_of("wpcron event schedule 'mail:send' && wpcron event schedule 'a$(b)' --store=other");
    assert_string_equal(completions("wpcron h"), "history health\n");
    assert_string_equal(completions("wpcron cron schedule "), "list add delete preview\n");
    assert_string_equal(completions("wpcron event run --d"), "--due-now --debug\n");
    assert_string_equal(completions("wpcron event list --format=c"), "csv count\n");
    assert_string_equal(completions("wpcron event list --field=next_run_"), "next_run_gmt next_run_relative\n");
    assert_string_equal(completions("wpcron history --hook=m"), "mail:send\n");
    assert_string_equal(completions("wpcron pause mail:s"), "send\n");
    assert_string_equal(completions("wpcron --store=other event run "), "a\\$\\(b\\)\n");
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        SHELL_CASE(every_level_has_help_with_examples),
        SHELL_CASE(the_manual_has_every_command_flag_and_field),
        SHELL_CASE(a_mistake_gets_a_suggestion),
        SHELL_CASE(a_terminal_gets_an_aligned_table),
        SHELL_CASE(colour_is_for_terminals_only),
        SHELL_CASE(a_long_pass_shows_a_bar_on_a_terminal),
        SHELL_CASE(stored_text_sends_no_escape_codes),
        SHELL_CASE(stored_text_keeps_to_its_cell),
        SHELL_CASE(bash_completes_commands_flags_and_hooks),
    };

    return cmocka_run_group_tests(cases, NULL, NULL);
}
