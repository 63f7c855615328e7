/* What a word may become, for a shell's completion. After "--flag=" only the value is given. */
#include "admin/cli/arguments.h"
#include "admin/cli/commands.h"
#include "admin/cli/say.h"

static void offer(struct cli *cli, const char *typed, struct text word)
{
    if (word.size && word.size >= strlen(typed) && memcmp(word.bytes, typed, strlen(typed)) == 0)
        say_result(cli, "%.*s", (int)word.size, word.bytes);
}

static void offer_commands(struct cli *cli, const char *typed, const char *group)
{
    struct text last = {0};

    for (const struct command *const *each = commands; *each; each++) {
        if (group && text_equal(command_group(*each), text_of(group)))
            offer(cli, typed, text_of(command_word(*each)));
        else if (!group && !text_equal(command_group(*each), last))
            offer(cli, typed, command_group(*each));
        last = command_group(*each);
    }
}

static void offer_flags(struct cli *cli, const char *typed, const struct command *command)
{
    const struct flag *flag = NULL;

    for (size_t i = 0; (flag = command_flag(command, i)); i++) {
        char word[64];

        snprintf(word, sizeof word, "--%s%s", flag->name, flag->value ? "=" : "");
        if (flag->help)
            offer(cli, typed, text_of(word));
    }
}

static void offer_hooks(struct cli *cli, const char *typed)
{
    json_t *hooks = NULL;

    if (cli_open(cli) < 0 || cli_hooks(cli, &hooks) < 0)
        return;
    for (void *each = json_object_iter(hooks); each; each = json_object_iter_next(hooks, each))
        offer(cli, typed, text_of(json_object_iter_key(each)));
}

static void offer_values(struct cli *cli, const char *typed, const struct flag *flag, const struct command *command)
{
    if (strchr(flag->value, '|')) {
        for (const char *choice = flag->value; *choice; choice += *choice == '|') {
            size_t size = strcspn(choice, "|");

            offer(cli, typed, (struct text){choice, size});
            choice += size;
        }
    } else if (strncmp(flag->value, "HOOK", 4) == 0) {
        offer_hooks(cli, typed);
    } else if (strncmp(flag->value, "FIELD", 5) == 0 && command && command->columns) {
        for (const struct column *column = command->columns; column->name; column++)
            offer(cli, typed, text_of(column->name));
    }
}

int complete_words(struct cli *cli, int count, char **words)
{
    const char *typed = count > 0 ? words[count - 1] : "";
    const char *equals = strchr(typed, '=');
    struct naming naming = arguments_name(count > 0 ? count - 1 : 0, words);

    if (typed[0] == '-' && typed[1] == '-' && equals) {
        const struct flag *flag =
            command_find_flag(naming.command, (struct text){typed + 2, (size_t)(equals - typed - 2)});

        if (flag && flag->value)
            offer_values(cli, equals + 1, flag, naming.command);
    } else if (typed[0] == '-') {
        offer_flags(cli, typed, naming.command);
    } else if (naming.command && naming.command->traits & COMMAND_ON_HOOKS) {
        offer_hooks(cli, typed);
    } else if (!naming.command && !naming.unknown) {
        offer_commands(cli, typed, naming.group);
    }
    return 0;
}
