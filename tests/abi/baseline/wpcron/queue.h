/* The job queue around wpcron_enqueue(): policy, history, control, health and workers. See wpcron-queue(7). */
#ifndef WPCRON_QUEUE_H
#define WPCRON_QUEUE_H

#include <wpcron.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Policy: how this handle runs a hook. Like a callback, it is set in code and is not stored. */

typedef enum wpcron_missed {
    WPCRON_MISSED_COLLAPSE, /* one run stands for all that a series missed */
    WPCRON_MISSED_REPLAY,   /* the latest `replay` of them run, oldest first */
    WPCRON_MISSED_SKIP      /* a run of a series that is over `grace` seconds late is recorded, and not made */
} wpcron_missed;

typedef struct wpcron_policy {
    int retries;      /* further attempts after a failure, up to 1,000 */
    int at_most_once; /* non-zero: an interrupted run is recorded as failed, and not repeated */
    int concurrency;  /* runs at a time, across all processes; default any number */
    wpcron_missed missed;
    int64_t backoff;       /* seconds before the first retry, doubling, less up to a quarter; default 10 */
    int64_t max_backoff;   /* default an hour, or `backoff` if that is longer */
    int64_t time_limit_ms; /* after so long wpcron_should_stop() says so; default none */
    int64_t replay;        /* default 10, at most 1,000 */
    int64_t grace;         /* default 300 */
    int64_t reserved[4];
} wpcron_policy;

/* NULL restores the defaults. */
WPCRON_API int wpcron_set_policy(wpcron *cron, const char *hook, const wpcron_policy *policy);

/* Inside an action */

enum {
    WPCRON_STOP_TIME_LIMIT = 1,
    WPCRON_STOP_SHUTDOWN = 2 /* wpcron_close() was called, or wpcron_stop() and this is a worker */
};

/* 0, or why the action should return soon. Nothing interrupts one that does not ask. */
WPCRON_API int wpcron_should_stop(wpcron *cron);
/* Adds a line to the run's log, which keeps 16 KiB. Bytes that are not UTF-8 become '?'. */
WPCRON_API int wpcron_log(wpcron *cron, const char *format, ...) WPCRON_PRINTF(2, 3);

/* History */

/* A finished run, or a cancellation. The observer of wpcron_options also gets one, with no lock held, for each
 * step that its own handle takes: stored (status pending), about to run (in progress) and finished. */
struct wpcron_run {
    int64_t number;      /* its place in the history, rising; 0 if it has none */
    wpcron_event event;  /* with the status, the attempt and the time for which it was scheduled */
    const char *outcome; /* "complete", "failed", "interrupted", "canceled", "skipped"; "stored", "started" */
    int64_t started_ms;  /* Unix milliseconds */
    int64_t duration_us;
    const char *trigger; /* "tick", "thread", "process", "worker", "run_due" or the host's word; or "" */
    const char *runner;  /* "host:pid", or "" */
    const char *message; /* why it failed, or "" */
    json_t *log;         /* an array of lines */
    int64_t reserved[4];
};

typedef int wpcron_run_visitor(wpcron *cron, const wpcron_run *run, void *data);

/* As wpcron_each(), over finished runs: oldest first, or with WPCRON_DESCENDING newest first. */
WPCRON_API int64_t wpcron_each_run(wpcron *cron, const wpcron_query *query, wpcron_run_visitor *visit, void *data);
/* How many events and finished runs match (default status: pending), whatever the offset and limit. */
WPCRON_API int64_t wpcron_count(wpcron *cron, const wpcron_query *query);
/* The same, split into `size` periods of `step` seconds from `query->since`; returns their sum. */
WPCRON_API int64_t wpcron_histogram(wpcron *cron, const wpcron_query *query, int64_t step, int64_t *counts,
                                    size_t size);
/* Erases the finished runs that match, ahead of their retention; how many. It takes no offset or limit. */
WPCRON_API int64_t wpcron_clean(wpcron *cron, const wpcron_query *query);

/* Control. Each is one commit and returns how many events it changed. Like wpcron_clean(), each refuses a
 * query without conditions unless it has WPCRON_EVERYTHING. */

/* A match that is running is not interrupted, but is neither retried nor repeated. */
WPCRON_API int64_t wpcron_cancel(wpcron *cron, const wpcron_query *query);

enum {
    WPCRON_EDIT_HOOK = 1,
    WPCRON_EDIT_ARGS = 2,
    WPCRON_EDIT_TIMESTAMP = 4,
    WPCRON_EDIT_RECURRENCE = 8, /* schedule, interval, cron and timezone together */
    WPCRON_EDIT_GROUP = 16,
    WPCRON_EDIT_PRIORITY = 32
};

/* Gives pending events the `fields` of `values`, read as by wpcron_enqueue(). They keep their ids. */
WPCRON_API int64_t wpcron_edit(wpcron *cron, const wpcron_query *query, const wpcron_event *values, unsigned fields);
/* Makes pending events due at once, for whichever runner comes next. A series keeps its own times too. */
WPCRON_API int64_t wpcron_run_now(wpcron *cron, const wpcron_query *query);
/* Makes failed runs (or canceled ones, by status) due again under their ids, unless they have run since.
 * One that was canceled ahead of its time keeps that time. */
WPCRON_API int64_t wpcron_retry(wpcron *cron, const wpcron_query *query);

/* Holds back a hook, a group or (both NULL) everything, in every process, until the same is resumed.
 * 1 if that changed anything, else 0. */
WPCRON_API int wpcron_pause(wpcron *cron, const char *hook, const char *group);
WPCRON_API int wpcron_resume(wpcron *cron, const char *hook, const char *group);

/* A schedule kept in the store, for every process. One of the same name in code wins. */
WPCRON_API int wpcron_save_schedule(wpcron *cron, const char *name, int64_t interval, const char *display);
/* Refused while an event uses it. */
WPCRON_API int wpcron_delete_schedule(wpcron *cron, const char *name);

/* Writes the next `count` matches of a cron expression after `after`; how many there were. */
WPCRON_API int64_t wpcron_preview(const char *expression, const char *zone, int64_t after, int64_t *times,
                                  size_t count);

/* Health */

/* New: {"now", "last_pass": Unix time or 0, "spawn": "inline" | "thread" | "process" | "callback" | "disabled",
 *       "counts": {"pending", "due", "in-progress", "paused", "unhandled", "complete", "failed", "canceled",
 *                  "retried"},
 *       "paused": {"all": bool, "hooks": [name], "groups": [name]},
 *       "schedules": {name: how many events use it},
 *       "hooks": {name: {"pending", "due", "in-progress", "paused": counts, "next": Unix time or 0,
 *                        "failures": in a row, "callback": "here" | "elsewhere" | "none" | "unknown"}}}
 * "due" leaves out paused events. A callback is "unknown" until some runner has run something. */
WPCRON_API int wpcron_status(wpcron *cron, json_t **status);

/* Returns 0 (well), 1 (warnings) or 2 (critical). New: {"status": "ok" | "warning" | "critical", "now",
 * "last_pass", "findings": [{"kind", "severity": "warning" | "critical", "hook": name or null, "count",
 * "message", "remedy"}]}. The kinds are late, missed, no_callback, unknown_schedule, duplicate_series,
 * repeated_failures, stuck, no_recent_pass, spawn_unanswered and paused. */
WPCRON_API int wpcron_health(wpcron *cron, json_t **report);

/* A clock of its own */

/* Starts 1 to 1,024 threads that sleep until something is due. A forked child inherits none. */
WPCRON_API int wpcron_start(wpcron *cron, int workers);
/* Asks them to stop and waits (negative: without limit). On WPCRON_BUSY they still stop as their actions end. */
WPCRON_API int wpcron_stop(wpcron *cron, int64_t timeout_ms);

/* For an event loop: wait until the descriptor is readable or the timeout has passed, call wpcron_run_due() if
 * wpcron_timeout() then gives 0, and ask for the timeout again. The descriptor belongs to the handle. */
WPCRON_API int wpcron_descriptor(wpcron *cron);
/* Milliseconds until something is due or the store needs another look. Clears the descriptor. */
WPCRON_API int64_t wpcron_timeout(wpcron *cron);

/* Backup and repair */

/* New, for free(): the events and settings at one revision, as a wpcron(5) document without history. */
WPCRON_API int wpcron_snapshot(wpcron *cron, char **document, size_t *size);
/* Adds the events of `source` that `cron` lacks, and its pauses and stored schedules, in one commit; how many
 * events. A series counts as present whatever its next time. With `dry_run` it only counts. */
WPCRON_API int64_t wpcron_merge(wpcron *cron, wpcron *source, int dry_run);
/* Reads all that is stored afresh, history too; how many events, or the first fault. */
WPCRON_API int64_t wpcron_verify(wpcron *cron);
/* Rewrites a damaged store from what can be read, and keeps the original. 0 if it was sound, else 1.
 * New: {"events": how many remain, "original": the option that keeps it or null, "dropped": [sentence]}. */
WPCRON_API int wpcron_salvage(wpcron *cron, json_t **report);

#ifdef __cplusplus
}
#endif

#endif
