/* What an operator can ask of a schedule: a JSON request in, JSON rows out. The command line and the admin page are
 * two renderings of it. It prints nothing, keeps no state and reaches the core through the public API alone.
 *
 * A request is an object. A field that the operation does not take is refused, so that a mistyped condition cannot
 * widen a change; null counts as absent. So that flags and query strings need no conversion, a number may be a string
 * of digits, a boolean "true", "false", "1" or "0", a list a string with commas, and args a string of JSON. A time is
 * Unix seconds or whatever when_parse() reads, in the request's "zone" (an IANA name; default UTC).
 *
 * Conditions  id, ids (list), hook, group ("" is none), args, search, since, until (times), zone
 * Paging      order ("asc", "desc"), offset, limit (default: none)
 * Values      hook, args, time (default now), group, priority, zone, and a recurrence: schedule (a name; "" is none),
 *             interval (seconds), or cron (an expression) with timezone
 * Event row   id, hook, args, time, schedule, interval, cron, timezone, group (each null if none), priority,
 *             status ("pending", "in-progress"), attempt, paused, unhandled (booleans)
 * Run row     number, id, hook, args, group, priority, schedule, interval, cron, timezone, time (when it was due),
 *             status ("complete", "failed", "canceled", "retried"), outcome, attempt, started_ms, duration_us,
 *             trigger, runner, message, log (an array of lines)
 *
 * READING           request                                     rows
 * status                                                        one, from wpcron_status()
 * health                                                        one, from wpcron_health()
 * overview          ahead, behind (seconds; default a day),     one: {now, status, health,
 *                   periods (default 48), hooks (default 12)      timeline: {since, step, more: hooks left out,
 *                                                                   hooks: [{hook, next, pending, counts: [n]}]},
 *                                                                 chart: {since, step, complete: [n], failed: [n]}}
 *                   The timeline has the hooks that run soonest; its first period includes what is overdue, and
 *                   series are projected. The chart's "failed" includes attempts that were retried.
 * event.list        conditions, paging, view ("all", "due",     event rows
 *                   "running", "paused", "unhandled",
 *                   "recurring", "duplicates"), sort ("time",
 *                   "id", "hook", "group", "priority", "interval")
 * event.count       as event.list                               one: {count}, whatever the paging
 * event.views                                                   one: {now, all, due, running, paused, unhandled}
 * event.get         id                                          one event row, pending or else running; or not_found
 * history.list      conditions (times bound the start), paging  run rows, newest first unless order is "asc"
 *                   status (list), after_run
 * history.count     as history.list                             one: {count}
 * schedule.list                                                 {name, display, interval, source, events}, by interval
 * schedule.preview  cron, timezone, after (a time; default      {time}, for each coming match
 *                   now), count (default 5, at most 10,000)
 * time.parse        time, zone                                  one: {time}
 *
 * CHANGING
 * event.add         values, unique, wordpress                   one event row; or duplicate_event
 *                   With "wordpress", an event that the wp_schedule_* calls can express is made by them, and so is
 *                   subject to their filters and their ten-minute rule.
 * event.edit        id, and the values to change                one event row; or not_found
 * event.run         conditions, view, everything                one: {count} made due; it runs nothing itself
 * event.delete      conditions, view, everything                one: {count}; "everything" allows no conditions
 * event.dedupe      conditions                                  one: {count} of the surplus series removed
 * history.retry     conditions, status, everything              one: {count}
 * history.clean     conditions, status, everything              one: {count}
 * pause, resume     hook, group, ids (those events' hooks),     one: {count} of what changed
 *                   or everything
 * schedule.add      name, interval, display                     one: {count}
 * schedule.delete   name                                        one: {count} */
#ifndef ADMIN_OPERATIONS_OPERATIONS_H
#define ADMIN_OPERATIONS_OPERATIONS_H

#include <wpcron.h>

enum operation_access {
    OPERATION_READS,
    OPERATION_CHANGES
};

/* `row` is lent, but may be changed or kept with json_incref(). Return 0 to go on, a positive number to end the
 * operation early, or an error code for it to return. */
typedef int operation_sink(json_t *row, void *data);

/* An enum operation_access, or WPCRON_NOT_FOUND if there is no such operation. */
int operation_access(const char *name);
/* How many rows it gave; or an error code, with wpcron_error_message() set. `request` may be NULL. */
int64_t operation_run(wpcron *cron, const char *name, const json_t *request, operation_sink *sink, void *data);
/* New: the row of an operation that gives one. */
int operation_row(wpcron *cron, const char *name, const json_t *request, json_t **row);

#endif
