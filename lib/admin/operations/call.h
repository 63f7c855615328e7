/* One operation under way: what the files of this folder share. Each operation returns a negative error code or,
 * having emitted its rows, anything else. */
#ifndef ADMIN_OPERATIONS_CALL_H
#define ADMIN_OPERATIONS_CALL_H

#include "admin/operations/operations.h"
#include "admin/value.h"

#include <wpcron/queue.h>

struct call {
    wpcron *cron;
    int64_t now;
    json_t *fields;     /* from request_read() */
    wpcron_query query; /* the conditions and paging among them */
    operation_sink *sink;
    void *data;
    int64_t rows;
    int ended; /* the sink's last result */
};

/* Takes over `row`, which is NULL for want of memory. Non-zero if no more are wanted. */
int call_emit(struct call *call, json_t *row);
/* Emits {count}, or passes on an error code. */
int64_t call_emit_count(struct call *call, int64_t count);
/* An integer field, or `fallback` if it is absent. */
int64_t call_integer(const struct call *call, const char *name, int64_t fallback);
/* Refuses a request that lacks the field. */
int call_require(const struct call *call, const char *name);

/* Visitors whose data is the call. */
int call_emit_event(wpcron *cron, const wpcron_event *event, void *call);
int call_emit_run(wpcron *cron, const wpcron_run *run, void *call);

int64_t events_list(struct call *call);
int64_t events_count(struct call *call);
int64_t events_views(struct call *call);
int64_t events_get(struct call *call);
int64_t events_add(struct call *call);
int64_t events_edit(struct call *call);
int64_t events_delete(struct call *call);
int64_t events_dedupe(struct call *call);
int64_t events_run(struct call *call);
int64_t events_pause(struct call *call);
int64_t events_resume(struct call *call);

int64_t runs_list(struct call *call);
int64_t runs_count(struct call *call);
int64_t runs_retry(struct call *call);
int64_t runs_clean(struct call *call);

int64_t schedules_list(struct call *call);
int64_t schedules_save(struct call *call);
int64_t schedules_delete(struct call *call);
int64_t schedules_preview(struct call *call);
int64_t schedules_parse_time(struct call *call);

int64_t overview_status(struct call *call);
int64_t overview_health(struct call *call);
int64_t overview_whole(struct call *call);

#endif
