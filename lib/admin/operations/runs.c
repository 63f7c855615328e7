/* Operations on finished runs. */
#include "admin/operations/call.h"

enum {
    FINISHED = WPCRON_STATUS_COMPLETE | WPCRON_STATUS_FAILED | WPCRON_STATUS_CANCELED | WPCRON_STATUS_RETRIED
};

static int check_status(const struct call *call)
{
    if (call->query.status & ~(unsigned)FINISHED)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "a finished run is complete, failed, canceled or retried");
    return 0;
}

int64_t runs_list(struct call *call)
{
    int result = check_status(call);

    if (!json_object_get(call->fields, "order"))
        call->query.flags |= WPCRON_DESCENDING;
    return result < 0 ? result : wpcron_each_run(call->cron, &call->query, call_emit_run, call);
}

int64_t runs_count(struct call *call)
{
    int result = check_status(call);

    if (!call->query.status)
        call->query.status = FINISHED;
    return call_emit_count(call, result < 0 ? result : wpcron_count(call->cron, &call->query));
}

int64_t runs_retry(struct call *call)
{
    int result = check_status(call);

    return call_emit_count(call, result < 0 ? result : wpcron_retry(call->cron, &call->query));
}

int64_t runs_clean(struct call *call)
{
    int result = check_status(call);

    return call_emit_count(call, result < 0 ? result : wpcron_clean(call->cron, &call->query));
}
