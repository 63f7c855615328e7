/* Operations on named schedules, cron expressions and typed times. */
#include "admin/operations/call.h"

#include "admin/ranking.h"
#include "base/error.h"

#include <stdlib.h>

static int emit_schedules(struct call *call, json_t *schedules, const json_t *uses)
{
    struct ranked *ranking = ranking_by(schedules, "interval");

    if (!ranking)
        return fail_memory();
    for (const struct ranked *each = ranking; each->name && !call->ended; each++)
        call_emit(call,
                  json_pack("{ss ss? sI ss? sI}", "name", each->name, "display", member_string(each->facts, "display"),
                            "interval", (json_int_t)each->rank, "source", member_string(each->facts, "source"),
                            "events", (json_int_t)member_integer(uses, each->name)));
    free(ranking);
    return 0;
}

int64_t schedules_list(struct call *call)
{
    json_t *schedules = NULL;
    json_t *status = NULL;
    int result = wpcron_get_schedules(call->cron, &schedules);

    if (result >= 0)
        result = wpcron_status(call->cron, &status);
    if (result >= 0)
        result = emit_schedules(call, schedules, json_object_get(status, "schedules"));
    json_decref(schedules);
    json_decref(status);
    return result;
}

int64_t schedules_save(struct call *call)
{
    int result = call_require(call, "name");

    if (result >= 0)
        result = call_require(call, "interval");
    if (result >= 0)
        result = wpcron_save_schedule(call->cron, member_string(call->fields, "name"),
                                      member_integer(call->fields, "interval"), member_string(call->fields, "display"));
    return call_emit_count(call, result < 0 ? result : 1);
}

int64_t schedules_delete(struct call *call)
{
    int result = call_require(call, "name");

    if (result >= 0)
        result = wpcron_delete_schedule(call->cron, member_string(call->fields, "name"));
    return call_emit_count(call, result < 0 ? result : 1);
}

static int emit_time(struct call *call, int64_t time)
{
    return call_emit(call, json_pack("{sI}", "time", (json_int_t)time));
}

int64_t schedules_preview(struct call *call)
{
    const char *zone = member_string(call->fields, "timezone");
    size_t wanted = (size_t)call_integer(call, "count", 5);
    int64_t *times = calloc(wanted, sizeof *times);
    int64_t count = times ? call_require(call, "cron") : fail_memory();

    if (count >= 0)
        count = wpcron_preview(member_string(call->fields, "cron"), zone && *zone ? zone : NULL,
                               call_integer(call, "after", call->now), times, wanted);
    for (int64_t i = 0; i < count && !call->ended; i++)
        emit_time(call, times[i]);
    free(times);
    return count;
}

int64_t schedules_parse_time(struct call *call)
{
    return emit_time(call, call_integer(call, "time", call->now));
}
