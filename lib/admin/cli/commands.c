#include "admin/cli/commands.h"

const struct command *const commands[] = {
    &command_event_list,
    &command_event_get,
    &command_event_schedule,
    &command_event_edit,
    &command_event_run,
    &command_event_delete,
    &command_event_unschedule,
    &command_event_cancel,
    &command_event_retry,
    &command_event_dedupe,
    &command_schedule_list,
    &command_schedule_add,
    &command_schedule_delete,
    &command_schedule_preview,
    &command_run,
    &command_history,
    &command_clean,
    &command_pause,
    &command_resume,
    &command_status,
    &command_health,
    &command_test,
    &command_check,
    &command_import,
    &command_export,
    &command_serve,
    NULL,
};

const struct flag global_flags[] = {
    {"store", "DIR", NULL, "A directory, sqlite:FILE or postgresql://URI; default $WPCRON_STORE"},
    {"name", "NAME", NULL, "The schedule within the store; default $WPCRON_NAME, or cron"},
    {"quiet", NULL, NULL, "Print only results, warnings and errors"},
    {"color", NULL, NULL, "Use colour anywhere; with --no-color or $NO_COLOR, nowhere"},
    {"debug", NULL, NULL, "Tell of each event that is run"},
    {"help", NULL, NULL, "Show help, with examples"},
    {"version", NULL, NULL, "Show the version"},
    {"allow-root", NULL, NULL, NULL}, /* scripts written for WP-CLI often carry it */
    {0},
};

const struct flag *command_flag(const struct command *command, size_t index)
{
    for (size_t list = command ? 0 : COMMAND_FLAG_LISTS; list <= COMMAND_FLAG_LISTS; list++) {
        const struct flag *flag = list < COMMAND_FLAG_LISTS ? command->flags[list] : global_flags;

        for (; flag && flag->name; flag++)
            if (index-- == 0)
                return flag;
    }
    return NULL;
}

const struct flag *command_find_flag(const struct command *command, struct text name)
{
    const struct flag *flag = NULL;

    for (size_t i = 0; (flag = command_flag(command, i)); i++)
        if (text_equal(text_of(flag->name), name))
            break;
    return flag;
}

const struct column *command_find_column(const struct command *command, struct text name)
{
    for (const struct column *column = command->columns; column->name; column++)
        if (text_equal(text_of(column->name), name))
            return column;
    return NULL;
}
