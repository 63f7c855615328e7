/* Operations on pending and running events. */
#include "admin/operations/call.h"

#include "base/error.h"

#include <inttypes.h>

int64_t events_list(struct call *call)
{
    return wpcron_each(call->cron, &call->query, call_emit_event, call);
}

int64_t events_count(struct call *call)
{
    return call_emit_count(call, wpcron_count(call->cron, &call->query));
}

int64_t events_views(struct call *call)
{
    const wpcron_query views[] = {
        {.status = WPCRON_STATUS_PENDING},     {.until = call->now},
        {.status = WPCRON_STATUS_IN_PROGRESS}, {.flags = WPCRON_ONLY_PAUSED},
        {.flags = WPCRON_ONLY_UNHANDLED},
    };
    json_int_t counts[COUNT_OF(views)];

    for (size_t i = 0; i < COUNT_OF(views); i++) {
        counts[i] = wpcron_count(call->cron, &views[i]);
        if (counts[i] < 0)
            return counts[i];
    }
    return call_emit(call, json_pack("{sI sI sI sI sI sI}", "now", (json_int_t)call->now, "all", counts[0], "due",
                                     counts[1], "running", counts[2], "paused", counts[3], "unhandled", counts[4]));
}

/* Emits the event as pending or else as running; 0 if it is neither. */
static int64_t emit_by_id(struct call *call, int64_t id)
{
    wpcron_query query = {.id = id, .limit = 1};
    int64_t found = wpcron_each(call->cron, &query, call_emit_event, call);

    query.status = WPCRON_STATUS_IN_PROGRESS;
    return found ? found : wpcron_each(call->cron, &query, call_emit_event, call);
}

int64_t events_get(struct call *call)
{
    int64_t found = call_require(call, "id");

    if (found >= 0)
        found = emit_by_id(call, call->query.id);
    return found ? found : wpcron_fail(WPCRON_NOT_FOUND, "no event %" PRId64 " is pending or running", call->query.id);
}

static const char *unless_empty(const struct call *call, const char *name)
{
    const char *string = member_string(call->fields, name);

    return string && *string ? string : NULL;
}

static wpcron_event values_of(const struct call *call)
{
    return (wpcron_event){
        .hook = member_string(call->fields, "hook"),
        .args = json_object_get(call->fields, "args"),
        .timestamp = call_integer(call, "time", call->now),
        .schedule = unless_empty(call, "schedule"),
        .interval = member_integer(call->fields, "interval"),
        .cron = unless_empty(call, "cron"),
        .timezone = unless_empty(call, "timezone"),
        .group = unless_empty(call, "group"),
        .priority = (int)member_integer(call->fields, "priority"),
        .flags = member_is_true(call->fields, "unique") ? WPCRON_UNIQUE : 0,
    };
}

/* A runner may finish an event, or a filter move it, before it can be read back. It is then told as it was asked. */
static int64_t emit_stored(struct call *call, const wpcron_event *event)
{
    int64_t found = event->id ? emit_by_id(call, event->id) : 0;

    return found ? found : call_emit_event(call->cron, event, call);
}

static int add_as_wordpress(wpcron *cron, wpcron_event *event)
{
    wpcron_event *stored = NULL;
    int result = event->schedule
                     ? wpcron_schedule_event(cron, event->timestamp, event->schedule, event->hook, event->args)
                     : wpcron_schedule_single_event(cron, event->timestamp, event->hook, event->args);

    if (result >= 0 && wpcron_get_scheduled_event(cron, event->hook, event->args, event->timestamp, &stored) >= 0) {
        event->id = stored->id;
        wpcron_free_event(stored);
    }
    return result;
}

static int add_to_queue(wpcron *cron, wpcron_event *event)
{
    int64_t id = 0;
    int64_t added = wpcron_enqueue(cron, event, 1, &id);

    event->id = id;
    if (added == 0)
        return wpcron_fail(WPCRON_DUPLICATE_EVENT, "an event with this hook, args and group is pending or running");
    return (int)added;
}

int64_t events_add(struct call *call)
{
    wpcron_event event = values_of(call);
    bool plain = !event.interval && !event.cron && !event.timezone && !event.group && !event.priority && !event.flags;
    int result = call_require(call, "hook");

    if (result >= 0 && plain && member_is_true(call->fields, "wordpress"))
        result = add_as_wordpress(call->cron, &event);
    else if (result >= 0)
        result = add_to_queue(call->cron, &event);
    return result < 0 ? result : emit_stored(call, &event);
}

static unsigned edited_fields(const struct call *call)
{
    static const struct {
        const char *name;
        unsigned bit;
    } fields[] = {
        {"hook", WPCRON_EDIT_HOOK},           {"args", WPCRON_EDIT_ARGS},         {"time", WPCRON_EDIT_TIMESTAMP},
        {"group", WPCRON_EDIT_GROUP},         {"priority", WPCRON_EDIT_PRIORITY}, {"schedule", WPCRON_EDIT_RECURRENCE},
        {"interval", WPCRON_EDIT_RECURRENCE}, {"cron", WPCRON_EDIT_RECURRENCE},
    };
    unsigned bits = 0;

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (json_object_get(call->fields, fields[i].name))
            bits |= fields[i].bit;
    return bits;
}

int64_t events_edit(struct call *call)
{
    wpcron_event values = values_of(call);
    const wpcron_query query = {.id = call->query.id};
    unsigned fields = edited_fields(call);
    int64_t result = call_require(call, "id");

    if (result < 0)
        return result;
    if (values.timezone && !values.cron)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "a time zone goes with a cron expression");
    if (!fields)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "nothing to change was given");
    result = wpcron_edit(call->cron, &query, &values, fields);
    if (result == 0)
        result = wpcron_count(call->cron, &query);
    if (result == 0)
        return wpcron_fail(WPCRON_NOT_FOUND, "no event %" PRId64 " is pending", query.id);
    values.id = query.id;
    return result < 0 ? result : emit_stored(call, &values);
}

/* The library cancels a running single event in any case, but counts it only if asked to. Whoever names one by its id
 * must not be told that there was none. */
int64_t events_delete(struct call *call)
{
    if (!call->query.status && (call->query.id || call->query.ids))
        call->query.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS;
    return call_emit_count(call, wpcron_cancel(call->cron, &call->query));
}

int64_t events_dedupe(struct call *call)
{
    call->query.flags |= WPCRON_ONLY_DUPLICATES | WPCRON_EVERYTHING;
    return events_delete(call);
}

int64_t events_run(struct call *call)
{
    return call_emit_count(call, wpcron_run_now(call->cron, &call->query));
}

struct switching {
    int (*apply)(wpcron *cron, const char *hook, const char *group);
    int64_t changed; /* or an error code */
};

static int switch_hook(wpcron *cron, const wpcron_event *event, void *data)
{
    struct switching *switching = data;
    int changed = switching->apply(cron, event->hook, NULL);

    switching->changed = changed < 0 ? changed : switching->changed + changed;
    return changed < 0;
}

static int64_t switch_pause(struct call *call, struct switching switching)
{
    const wpcron_query *query = &call->query;
    int targets = !!query->hook + !!query->group + !!query->ids + !!(query->flags & WPCRON_EVERYTHING);

    if (targets != 1)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "give one of 'hook', 'group', 'ids' and 'everything'");
    if (!query->ids)
        return call_emit_count(call, switching.apply(call->cron, query->hook, query->group));
    call->query.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS;
    int64_t visited = wpcron_each(call->cron, query, switch_hook, &switching);

    return call_emit_count(call, visited < 0 ? visited : switching.changed);
}

int64_t events_pause(struct call *call)
{
    return switch_pause(call, (struct switching){.apply = wpcron_pause});
}

int64_t events_resume(struct call *call)
{
    return switch_pause(call, (struct switching){.apply = wpcron_resume});
}
