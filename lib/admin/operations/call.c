#include "admin/operations/call.h"

#include "admin/operations/request.h"
#include "base/error.h"

int call_emit(struct call *call, json_t *row)
{
    call->ended = row ? call->sink(row, call->data) : fail_memory();
    call->rows++;
    json_decref(row);
    return call->ended;
}

int64_t call_emit_count(struct call *call, int64_t count)
{
    return count < 0 ? count : call_emit(call, json_pack("{sI}", "count", (json_int_t)count));
}

int64_t call_integer(const struct call *call, const char *name, int64_t fallback)
{
    return json_object_get(call->fields, name) ? member_integer(call->fields, name) : fallback;
}

int call_require(const struct call *call, const char *name)
{
    return json_object_get(call->fields, name) ? 0 : wpcron_fail(WPCRON_INVALID_ARGUMENT, "'%s' is missing", name);
}

static void put_string(json_t **row, const char *name, const char *string)
{
    member_put(row, name, string ? json_string_nocheck(string) : json_null());
}

/* The members that events and finished runs share. */
static json_t *describe(const wpcron_event *event)
{
    json_t *row = json_object();

    member_put(&row, "id", json_integer(event->id));
    put_string(&row, "hook", event->hook);
    member_put(&row, "args", event->args ? json_incref(event->args) : json_array());
    member_put(&row, "time", json_integer(event->timestamp));
    put_string(&row, "schedule", event->schedule);
    member_put(&row, "interval", event->interval ? json_integer(event->interval) : json_null());
    put_string(&row, "cron", event->cron);
    put_string(&row, "timezone", event->timezone);
    put_string(&row, "group", event->group);
    member_put(&row, "priority", json_integer(event->priority));
    put_string(&row, "status", request_status_name(event->status));
    member_put(&row, "attempt", json_integer(event->attempt));
    return row;
}

int call_emit_event(wpcron *, const wpcron_event *event, void *call)
{
    json_t *row = describe(event);

    member_put(&row, "paused", json_boolean(event->flags & WPCRON_PAUSED));
    member_put(&row, "unhandled", json_boolean(event->flags & WPCRON_UNHANDLED));
    return call_emit(call, row);
}

int call_emit_run(wpcron *, const wpcron_run *run, void *call)
{
    json_t *row = describe(&run->event);

    member_put(&row, "number", json_integer(run->number));
    put_string(&row, "outcome", run->outcome);
    member_put(&row, "started_ms", json_integer(run->started_ms));
    member_put(&row, "duration_us", json_integer(run->duration_us));
    put_string(&row, "trigger", run->trigger);
    put_string(&row, "runner", run->runner);
    put_string(&row, "message", run->message);
    member_put(&row, "log", run->log ? json_incref(run->log) : json_array());
    return call_emit(call, row);
}
