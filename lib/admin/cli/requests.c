/* What commands need in order to ask the operations layer. */
#include "admin/cli/cli.h"

#include "admin/duration.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

json_t *cli_operand_list(const struct cli *cli)
{
    json_t *list = json_array();

    for (int i = 0; i < cli->operand_count; i++) {
        if (json_array_append_new(list, json_string(cli->operands[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

int64_t cli_number(const struct cli *cli, const char *name, int64_t fallback, int64_t lowest, int64_t highest)
{
    const char *digits = cli_flag(cli, name);
    char *end = NULL;

    if (!digits)
        return fallback;
    errno = 0;
    int64_t number = strtoll(digits, &end, 10);

    if (end == digits || *end || errno || number < lowest || number > highest)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "--%s must be a whole number from %" PRId64 " to %" PRId64, name,
                           lowest, highest);
    return number;
}

int64_t cli_seconds(const struct cli *cli, const char *name, int64_t fallback)
{
    return cli_flag(cli, name) ? duration_parse(cli_flag(cli, name)) : fallback;
}

int64_t cli_each(struct cli *cli, const char *operation, const json_t *request, operation_sink *sink, void *data)
{
    return request ? operation_run(cli->cron, operation, request, sink, data) : fail_memory();
}

int cli_row(struct cli *cli, const char *operation, const json_t *request, json_t **row)
{
    *row = NULL;
    return request ? operation_row(cli->cron, operation, request, row) : fail_memory();
}

int64_t cli_count(struct cli *cli, const char *operation, const json_t *request)
{
    json_t *row = NULL;
    int result = cli_row(cli, operation, request, &row);
    int64_t count = member_integer(row, "count");

    json_decref(row);
    return result < 0 ? result : count;
}

int cli_hooks(struct cli *cli, json_t **hooks)
{
    int result = cli->status ? 0 : operation_row(cli->cron, "status", NULL, &cli->status);

    *hooks = json_object_get(cli->status, "hooks");
    return result;
}
