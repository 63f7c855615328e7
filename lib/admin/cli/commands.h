/* Every command, each defined beside its code. */
#ifndef ADMIN_CLI_COMMANDS_H
#define ADMIN_CLI_COMMANDS_H

#include "admin/cli/cli.h"

/* In the order of the help; ends in NULL. */
extern const struct command *const commands[];
extern const struct flag global_flags[];

extern const struct command command_event_list, command_event_get, command_event_schedule, command_event_edit;
extern const struct command command_event_run, command_event_delete, command_event_unschedule;
extern const struct command command_event_cancel, command_event_retry, command_event_dedupe;
extern const struct command command_schedule_list, command_schedule_add, command_schedule_delete;
extern const struct command command_schedule_preview;
extern const struct command command_run, command_history, command_clean, command_pause, command_resume;
extern const struct command command_status, command_health, command_test, command_check;
extern const struct command command_import, command_export, command_serve;

/* The first word of its name. */
static inline struct text command_group(const struct command *command)
{
    return (struct text){command->name, strcspn(command->name, " ")};
}

/* The second word, or NULL. */
static inline const char *command_word(const struct command *command)
{
    const char *space = strchr(command->name, ' ');

    return space ? space + 1 : NULL;
}

/* The command's own flags and then the global ones, by rising `index`; NULL after the last. `command` may be NULL. */
const struct flag *command_flag(const struct command *command, size_t index);
const struct flag *command_find_flag(const struct command *command, struct text name);
const struct column *command_find_column(const struct command *command, struct text name);

/* Help on a command; or else on a group of them; or, with neither, on the program. */
void help_show(struct cli *cli, const struct command *command, const char *group);
/* Prints what the last of `words` may become, a line each. */
int complete_words(struct cli *cli, int count, char **words);

#endif
