/* Help, made from the table of commands. */
#include "admin/cli/commands.h"
#include "admin/cli/say.h"

enum {
    MARGIN = 26,
    WIDTH = 100
};

static const char program_summary[] = "Manage and run scheduled events, as `wp cron` does.";
static const char program_examples[] = "export WPCRON_STORE=/var/lib/myapp/cron\n"
                                       "wpcron event schedule nightly_backup 'tomorrow 03:00' daily\n"
                                       "wpcron event list\n"
                                       "wpcron run --hooks-dir=/etc/myapp/hooks\n"
                                       "wpcron history --status=failed --log\n";

static void show_heading(struct cli *cli, const char *heading)
{
    bool colour = say_has_colour(cli, stdout);

    printf("\n%s%s:%s\n", colour ? COLOUR_BOLD : "", heading, colour ? COLOUR_OFF : "");
}

/* Prints a word on the line that has reached `*column`, or else on a new one that begins at `margin`. */
static void show_word(struct text word, size_t margin, size_t *column)
{
    if (*column > margin && *column + 1 + word.size > WIDTH) {
        printf("\n%*s", (int)margin, "");
        *column = margin;
    }
    *column += (size_t)printf("%s%.*s", *column > margin ? " " : "", (int)word.size, word.bytes);
}

static void show_wrapped(const char *text, size_t margin)
{
    size_t column = margin;

    while (*text) {
        size_t size = strcspn(text, " ");

        show_word((struct text){text, size}, margin, &column);
        text += size + strspn(text + size, " ");
    }
    putchar('\n');
}

static void show_entry(const char *term, const char *meaning)
{
    if (strlen(term) + 4 > MARGIN)
        printf("  %s\n%*s", term, MARGIN, "");
    else
        printf("  %-*s", MARGIN - 2, term);
    show_wrapped(meaning, MARGIN);
}

static void show_flags(struct cli *cli, const struct flag *flag)
{
    for (; flag && flag->name; flag++) {
        char term[WIDTH];
        bool chooses_store = flag == &global_flags[0] || flag == &global_flags[1];

        snprintf(term, sizeof term, "--%s%s%s", flag->name, flag->value ? "=" : "", flag->value ? flag->value : "");
        if (flag->help && (cli->program || !chooses_store))
            show_entry(term, flag->help);
    }
}

/* Prints up to `count` lines. */
static void show_examples(struct cli *cli, const char *line, int count)
{
    for (const char *end = NULL; count-- > 0 && (end = strchr(line, '\n')); line = end + 1) {
        const char *name = strstr(line, "wpcron ");

        if (name && name < end)
            say_result(cli, "  %.*s%s%.*s", (int)(name - line), line, cli->name, (int)(end - name) - 6, name + 6);
        else if (cli->program)
            say_result(cli, "  %.*s", (int)(end - line), line);
    }
}

static void show_columns(const struct column *column)
{
    size_t reached = 2;

    printf("  ");
    for (; column->name; column++)
        show_word(text_of(column->name), 2, &reached);
    putchar('\n');
}

static void show_command(struct cli *cli, const struct command *command)
{
    say_result(cli, "Usage: %s %s%s%s [<flags>]", cli->name, command->name, command->operands ? " " : "",
               command->operands ? command->operands : "");
    printf("\n%s.\n", command->summary);
    if (command->details) {
        putchar('\n');
        show_wrapped(command->details, 0);
    }
    if (command->flags[0])
        show_heading(cli, "Flags");
    for (size_t i = 0; i < COMMAND_FLAG_LISTS; i++)
        show_flags(cli, command->flags[i]);
    if (command_find_flag(command, TEXT("fields"))) {
        show_heading(cli, "Fields");
        show_columns(command->columns);
    }
    show_heading(cli, "Examples");
    show_examples(cli, command->examples, COMMAND_MANY);
    putchar('\n');
    say_result(cli, "See '%s --help' for the flags that every command takes.", cli->name);
}

static bool belongs(const struct cli *cli, const struct command *command, const char *group)
{
    return (cli->program || !(command->traits & COMMAND_SERVES)) &&
           (!group || text_equal(command_group(command), text_of(group)));
}

static void show_commands(struct cli *cli, const char *group)
{
    say_result(cli, "Usage: %s %s%s<command> [<flags>]", cli->name, group ? group : "", group ? " " : "");
    if (!group)
        printf("\n%s\n", program_summary);
    show_heading(cli, "Commands");
    for (const struct command *const *each = commands; *each; each++)
        if (belongs(cli, *each, group))
            show_entry((*each)->name, (*each)->summary);
    if (!group) {
        show_heading(cli, "Flags");
        show_flags(cli, global_flags);
    }
    show_heading(cli, "Examples");
    if (!group)
        show_examples(cli, program_examples, COMMAND_MANY);
    for (const struct command *const *each = commands; group && *each; each++)
        if (belongs(cli, *each, group))
            show_examples(cli, (*each)->examples, 1);
    putchar('\n');
    say_result(cli, "See '%s <command> --help' for more on each, and wpcron(1).", cli->name);
}

void help_show(struct cli *cli, const struct command *command, const char *group)
{
    if (command)
        show_command(cli, command);
    else
        show_commands(cli, group);
}
