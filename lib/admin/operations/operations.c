#include "admin/operations/operations.h"

#include "admin/operations/call.h"
#include "admin/operations/request.h"
#include "base/error.h"

#include <stdlib.h>

#define CONDITIONS "id ids hook group args search since until zone "
#define PAGING "order offset limit "
#define VALUES "hook args time group priority zone schedule interval cron timezone "

static const struct operation {
    const char *name;
    enum operation_access access;
    int64_t (*run)(struct call *call);
    const char *fields;
} operations[] = {
    {"status", OPERATION_READS, overview_status, ""},
    {"health", OPERATION_READS, overview_health, ""},
    {"overview", OPERATION_READS, overview_whole, "ahead behind periods hooks "},
    {"event.list", OPERATION_READS, events_list, CONDITIONS PAGING "view sort "},
    {"event.count", OPERATION_READS, events_count, CONDITIONS PAGING "view sort "},
    {"event.views", OPERATION_READS, events_views, ""},
    {"event.get", OPERATION_READS, events_get, "id "},
    {"history.list", OPERATION_READS, runs_list, CONDITIONS PAGING "status after_run "},
    {"history.count", OPERATION_READS, runs_count, CONDITIONS PAGING "status after_run "},
    {"schedule.list", OPERATION_READS, schedules_list, ""},
    {"schedule.preview", OPERATION_READS, schedules_preview, "cron timezone after count zone "},
    {"time.parse", OPERATION_READS, schedules_parse_time, "time zone "},
    {"event.add", OPERATION_CHANGES, events_add, VALUES "unique wordpress "},
    {"event.edit", OPERATION_CHANGES, events_edit, VALUES "id "},
    {"event.run", OPERATION_CHANGES, events_run, CONDITIONS "view everything "},
    {"event.delete", OPERATION_CHANGES, events_delete, CONDITIONS "view everything "},
    {"event.dedupe", OPERATION_CHANGES, events_dedupe, CONDITIONS},
    {"history.retry", OPERATION_CHANGES, runs_retry, CONDITIONS "status everything "},
    {"history.clean", OPERATION_CHANGES, runs_clean, CONDITIONS "status everything "},
    {"pause", OPERATION_CHANGES, events_pause, "hook group ids everything "},
    {"resume", OPERATION_CHANGES, events_resume, "hook group ids everything "},
    {"schedule.add", OPERATION_CHANGES, schedules_save, "name interval display "},
    {"schedule.delete", OPERATION_CHANGES, schedules_delete, "name "},
};

static const struct operation *find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (strcmp(operations[i].name, name) == 0)
            return &operations[i];
    wpcron_fail(WPCRON_NOT_FOUND, "there is no such operation");
    return NULL;
}

int operation_access(const char *name)
{
    const struct operation *operation = find(name);

    return operation ? (int)operation->access : WPCRON_NOT_FOUND;
}

static void narrow_to_view(wpcron_query *query, enum view view, int64_t now)
{
    static const unsigned flags[] = {
        [VIEW_PAUSED] = WPCRON_ONLY_PAUSED,
        [VIEW_UNHANDLED] = WPCRON_ONLY_UNHANDLED,
        [VIEW_RECURRING] = WPCRON_ONLY_RECURRING,
        [VIEW_DUPLICATES] = WPCRON_ONLY_DUPLICATES,
    };

    query->flags |= flags[view];
    if (view == VIEW_DUE)
        query->until = query->until ? min_i64(query->until, now) : now;
    if (view == VIEW_RUNNING)
        query->status = WPCRON_STATUS_IN_PROGRESS;
}

static wpcron_query query_of(const json_t *fields, int64_t now)
{
    const char *search = member_string(fields, "search");
    wpcron_query query = {
        .id = member_integer(fields, "id"),
        .hook = member_string(fields, "hook"),
        .args = json_object_get(fields, "args"),
        .group = member_string(fields, "group"),
        .text = search && *search ? search : NULL,
        .status = (unsigned)member_integer(fields, "status"),
        .since = member_integer(fields, "since"),
        .until = member_integer(fields, "until"),
        .after_run = member_integer(fields, "after_run"),
        .order = (wpcron_order)member_integer(fields, "sort"),
        .offset = member_integer(fields, "offset"),
        .limit = member_integer(fields, "limit"),
    };

    if (member_integer(fields, "order"))
        query.flags |= WPCRON_DESCENDING;
    if (member_is_true(fields, "everything"))
        query.flags |= WPCRON_EVERYTHING;
    narrow_to_view(&query, (enum view)member_integer(fields, "view"), now);
    return query;
}

static int64_t run_with_query(const struct operation *operation, struct call *call)
{
    const json_t *listed = json_object_get(call->fields, "ids");
    size_t count = json_array_size(listed);
    int64_t *ids = count ? calloc(count, sizeof *ids) : NULL;

    if (count && !ids)
        return fail_memory();
    for (size_t i = 0; i < count; i++)
        ids[i] = json_integer_value(json_array_get(listed, i));
    call->query = query_of(call->fields, call->now);
    call->query.ids = ids;
    call->query.id_count = count;
    int64_t result = operation->run(call);

    free(ids);
    return result;
}

int64_t operation_run(wpcron *cron, const char *name, const json_t *request, operation_sink *sink, void *data)
{
    const struct operation *operation = find(name);
    struct call call = {.cron = cron, .now = wpcron_now(cron), .sink = sink, .data = data};

    if (!operation)
        return WPCRON_NOT_FOUND;
    int64_t result = request_read(request, operation->fields, call.now, &call.fields);

    if (result >= 0 && operation->access == OPERATION_CHANGES && member_equals(call.fields, "search", ""))
        result = wpcron_fail(WPCRON_INVALID_ARGUMENT, "the search is empty, and would match everything");
    if (result >= 0)
        result = run_with_query(operation, &call);
    json_decref(call.fields);
    if (call.ended < 0)
        return call.ended;
    return result < 0 ? result : call.rows;
}

static int keep_row(json_t *row, void *kept)
{
    *(json_t **)kept = json_incref(row);
    return 1;
}

int operation_row(wpcron *cron, const char *name, const json_t *request, json_t **row)
{
    *row = NULL;
    int64_t result = operation_run(cron, name, request, keep_row, (void *)row);

    if (result > 0)
        return 0;
    json_decref(*row);
    *row = NULL;
    return result < 0 ? (int)result : wpcron_fail(WPCRON_NOT_FOUND, "nothing matches");
}
