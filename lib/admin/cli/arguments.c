#include "admin/cli/arguments.h"

#include "admin/cli/commands.h"
#include "admin/cli/say.h"
#include "admin/cli/suggest.h"

#include <stdlib.h>

struct reader {
    char **next;
    char **end;
    const struct command *command;
    bool only_operands;
};

/* An operand has only a value. */
struct argument {
    struct text name;
    const char *value;
    const struct flag *flag; /* NULL if it is not declared */
    bool negated;
};

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] == '-';
}

static struct argument read_flag(struct reader *reader, const char *word)
{
    struct argument argument = {.name = {word, strcspn(word, "=")}};

    if (word[argument.name.size])
        argument.value = word + argument.name.size + 1;
    argument.flag = command_find_flag(reader->command, argument.name);
    if (!argument.flag && !argument.value && strncmp(word, "no-", 3) == 0) {
        argument.flag = command_find_flag(reader->command, text_of(word + 3));
        argument.negated = true;
    } else if (argument.flag && argument.flag->value && !argument.value) {
        if (reader->next < reader->end && !is_flag(*reader->next))
            argument.value = *reader->next++;
    }
    return argument;
}

static bool read_argument(struct reader *reader, struct argument *argument)
{
    if (reader->next < reader->end && !reader->only_operands && strcmp(*reader->next, "--") == 0) {
        reader->only_operands = true;
        reader->next++;
    }
    if (reader->next == reader->end)
        return false;
    const char *word = *reader->next++;

    if (!reader->only_operands && strcmp(word, "-h") == 0)
        word = "--help";
    *argument =
        reader->only_operands || !is_flag(word) ? (struct argument){.value = word} : read_flag(reader, word + 2);
    return true;
}

static void take_name(struct naming *naming, const char *word)
{
    if (!naming->group && (strcmp(word, "cron") == 0 || strcmp(word, "help") == 0)) {
        naming->help |= word[0] == 'h';
        return;
    }
    for (const struct command *const *each = commands; *each; each++) {
        const char *second = command_word(*each);

        if (!text_equal(command_group(*each), text_of(naming->group ? naming->group : word)))
            continue;
        if (second && !naming->group) {
            naming->group = word;
            return;
        }
        if (!second || strcmp(second, word) == 0) {
            naming->command = *each;
            return;
        }
    }
    naming->unknown = word;
}

struct naming arguments_name(int count, char **words)
{
    struct reader reader = {.next = words, .end = words + count};
    struct naming naming = {0};
    struct argument argument;

    while (!naming.command && !naming.unknown && read_argument(&reader, &argument)) {
        if (!argument.name.bytes) {
            take_name(&naming, argument.value);
            naming.words++;
        }
    }
    return naming;
}

int arguments_refuse_name(struct cli *cli, const struct naming *naming)
{
    struct suggestion suggestion = {.typed = naming->unknown};
    const char *group = naming->group ? naming->group : "";
    const char *space = naming->group ? " " : "";
    const struct command *elsewhere = NULL;
    char prefix[32];

    for (const struct command *const *each = commands; *each; each++) {
        const char *second = command_word(*each);

        if (!naming->group)
            suggest_consider(&suggestion, command_group(*each));
        else if (text_equal(command_group(*each), text_of(group)))
            suggest_consider(&suggestion, text_of(second));
        if (!elsewhere && strcmp(second ? second : (*each)->name, naming->unknown) == 0)
            elsewhere = *each;
    }
    say_error(cli, "'%s%s%s' is not a command. See '%s %s%s--help'.", group, space, naming->unknown, cli->name, group,
              space);
    snprintf(prefix, sizeof prefix, "%s%s", group, space);
    if (elsewhere)
        return suggest_say(cli, &(struct suggestion){.best = text_of(elsewhere->name)}, "");
    return suggest_say(cli, &suggestion, prefix);
}

static json_t *value_of(const struct argument *argument)
{
    if (argument->value && (!argument->flag || argument->flag->value))
        return json_string_nocheck(argument->value);
    return json_boolean(!argument->negated);
}

static bool is_global(const struct flag *flag)
{
    return flag && flag == command_find_flag(NULL, text_of(flag->name));
}

void arguments_read_globals(struct cli *cli, int count, char **words)
{
    struct reader reader = {.next = words, .end = words + count};
    struct argument argument;

    while (read_argument(&reader, &argument))
        if (argument.flag)
            member_put(&cli->flags, argument.flag->name, value_of(&argument));
}

static int refuse_flag(struct cli *cli, const char *name)
{
    say_error(cli, "Unknown --%s parameter. See '%s %s%s--help'.", name, cli->name,
              cli->command ? cli->command->name : "", cli->command ? " " : "");
    return suggest_flag(cli, name);
}

/* Where the command lists rows they are filters, and so must name its fields. */
static bool takes_undeclared(const struct command *command, struct text name)
{
    if (!command || !(command->traits & COMMAND_ANY_FLAGS))
        return false;
    return command->columns ? command_find_column(command, name) != NULL : name.size > 0;
}

static int take_undeclared(struct cli *cli, const struct argument *argument)
{
    char name[256];

    snprintf(name, sizeof name, "%.*s", (int)argument->name.size, argument->name.bytes);
    if (strcmp(name, "path") == 0 || strcmp(name, "url") == 0)
        return say_error(cli, "--%s chooses a WordPress site. Choose a schedule with --store and --name.", name);
    if (!takes_undeclared(cli->command, argument->name) || strlen(name) < argument->name.size)
        return refuse_flag(cli, name);
    if (!text_is_utf8(argument->name) || !text_is_utf8(text_of(argument->value)))
        return say_error(cli, "--%s is not UTF-8 text.", name);
    if (json_object_get(cli->others, name))
        return say_error(cli, "--%s is given twice.", name);
    member_put(&cli->others, name, argument->value ? json_string(argument->value) : json_true());
    return 0;
}

static bool is_choice(const char *choices, const char *value)
{
    for (size_t size = 0;; choices += size + 1) {
        size = strcspn(choices, "|");
        if (text_equal((struct text){choices, size}, text_of(value)))
            return true;
        if (!choices[size])
            return false;
    }
}

static int take_flag(struct cli *cli, const struct argument *argument)
{
    const struct flag *flag = argument->flag;

    if (flag->value && !argument->value)
        return say_error(cli, "--%s needs a value: --%s=%s.", flag->name, flag->name, flag->value);
    if (!flag->value && argument->value && strcmp(flag->name, "debug") != 0)
        return say_error(cli, "--%s takes no value.", flag->name);
    if (flag->value && strchr(flag->value, '|') && !is_choice(flag->value, argument->value))
        return say_error(cli, "Invalid value '%s' for --%s; use %s.", argument->value, flag->name, flag->value);
    if (!is_global(flag) && json_object_get(cli->flags, flag->name))
        return say_error(cli, "--%s is given twice.", flag->name);
    member_put(&cli->flags, flag->name, value_of(argument));
    if (flag->field)
        member_put(&cli->request, flag->field, value_of(argument));
    return 0;
}

static int take_operand(struct cli *cli, const char *operand)
{
    const struct command *command = cli->command;

    if (cli->operand_count == command->most)
        return say_error(cli, "Too many positional arguments: '%s'. See '%s %s --help'.", operand, cli->name,
                         command->name);
    if (!(command->traits & COMMAND_FILES) && !text_is_utf8(text_of(operand)))
        return say_error(cli, "'%s' is not UTF-8 text.", operand);
    cli->operands[cli->operand_count++] = operand;
    return 0;
}

int arguments_read(struct cli *cli, const struct naming *naming, int count, char **words)
{
    const struct command *command = naming->command;
    struct reader reader = {.next = words, .end = words + count, .command = command};
    struct argument argument;
    int names_left = naming->words;
    int result = 0;

    cli->command = command;
    cli->operands = calloc((size_t)count + 1, sizeof *cli->operands);
    if (!cli->operands)
        return fail_memory();
    while (result == 0 && read_argument(&reader, &argument)) {
        if (argument.name.bytes)
            result = argument.flag ? take_flag(cli, &argument) : take_undeclared(cli, &argument);
        else if (names_left-- <= 0 && command)
            result = take_operand(cli, argument.value);
    }
    if (!cli->flags || !cli->others || !cli->request)
        return fail_memory();
    if (result == 0 && command && cli->operand_count < command->fewest)
        return say_error(cli, "Usage: %s %s %s", cli->name, command->name, command->operands);
    return result;
}
