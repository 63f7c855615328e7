/* libwpcron: WordPress's scheduler as a C library. The guide is wpcron(7).
 *
 * Results    A negative result is an error code, and wpcron_error_message() names its cause. A call that
 *            fails changes nothing, unless it returns WPCRON_OUTCOME_UNKNOWN; a pass keeps what it has run.
 * Pointers   Borrowed unless said otherwise: strings and args are copied before a call returns, and what a
 *            callback is given lasts until it returns. "New" means that the caller releases it.
 * Args       A JSON array or object; NULL means [].
 * Structs    Fill them with designated initializers. Zero means the default.
 * Threads    A handle is thread-safe, and works in both processes after fork(). Actions, filters, visitors and
 *            the observer may call it; the clock, the log and a store's callbacks must not, nor fork. */
#ifndef WPCRON_H
#define WPCRON_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#define WPCRON_VERSION "0.1.0"

#ifdef __GNUC__
#define WPCRON_API __attribute__((visibility("default")))
#define WPCRON_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define WPCRON_API
#define WPCRON_PRINTF(text, first)
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wpcron wpcron;
typedef struct wpcron_store wpcron_store; /* wpcron/store.h */
typedef struct wpcron_run wpcron_run;     /* wpcron/queue.h */

/* Errors */

enum {
    WPCRON_FAILED = -1,            /* a callback reported failure */
    WPCRON_INVALID_ARGUMENT = -2,  /* a NULL pointer, bad UTF-8, scalar args, an unknown filter */
    WPCRON_INVALID_TIMESTAMP = -3, /* outside 1 to the end of the year 9999 */
    WPCRON_INVALID_SCHEDULE = -4,  /* an unknown name or zone, a bad interval or cron expression */
    WPCRON_DUPLICATE_EVENT = -5,
    WPCRON_NOT_FOUND = -6,
    WPCRON_LIMIT_EXCEEDED = -7,
    WPCRON_FILTERED = -8, /* a filter refused the change */
    WPCRON_CLOCK_NOT_SET = -9,
    WPCRON_BUSY = -10,            /* a wait ran out of time */
    WPCRON_OUTCOME_UNKNOWN = -11, /* the change may or may not have been stored */
    WPCRON_STORE_FAILED = -12,    /* the store could not be read or written */
    WPCRON_CORRUPT = -13,
    WPCRON_TOO_NEW = -14, /* stored by a later version of the library */
    WPCRON_NO_MEMORY = -15,
    WPCRON_SYSTEM_FAILED = -16 /* no thread, process or descriptor could be had */
};

/* "duplicate_event", "not_found" and so on; "ok" for a result that is no error. */
WPCRON_API const char *wpcron_error_name(int64_t code);
/* A sentence that names the cause of this thread's last error. It lasts until the thread's next call. */
WPCRON_API const char *wpcron_error_message(void);
/* Sets that sentence and returns `code`: how an action or a store says why it failed. */
WPCRON_API int wpcron_fail(int code, const char *format, ...) WPCRON_PRINTF(2, 3);

/* Events */

/* Statuses; a query takes several, or-ed. The last four belong to finished runs (wpcron/queue.h). */
enum {
    WPCRON_STATUS_PENDING = 1,
    WPCRON_STATUS_IN_PROGRESS = 2,
    WPCRON_STATUS_COMPLETE = 4,
    WPCRON_STATUS_FAILED = 8,
    WPCRON_STATUS_CANCELED = 16,
    WPCRON_STATUS_RETRIED = 32 /* an attempt that failed or was interrupted, and was given another */
};

/* Flags of an event. */
enum {
    WPCRON_UNIQUE = 1,    /* to enqueue: skip it if its hook, args and group are already pending or running */
    WPCRON_WORDPRESS = 2, /* of the wp_schedule_* kind: it replaces its like at the same timestamp */
    WPCRON_PAUSED = 4,    /* reported: its hook, its group or everything is paused */
    WPCRON_UNHANDLED = 8  /* reported: neither this handle nor a recent runner has a callback for it */
};

typedef struct wpcron_event {
    int64_t id; /* given by the library; a series keeps it */
    const char *hook;
    json_t *args;         /* never NULL in a callback, which must not change it */
    int64_t timestamp;    /* when it is due, in Unix seconds; to enqueue, 0 means now */
    const char *schedule; /* the name of its recurrence, or NULL */
    int64_t interval;     /* seconds between runs, or 0; to enqueue, 0 means the schedule's own */
    const char *cron;     /* a cron expression in place of an interval, or NULL */
    const char *timezone; /* the expression's IANA zone; NULL is UTC */
    const char *group;    /* or NULL */
    int priority;         /* 1 (first) to 255; 0 means 10 */
    unsigned flags;
    unsigned status;             /* reported */
    int attempt;                 /* reported: 1 in a first run; while pending, the attempts made so far */
    const char *idempotency_key; /* in an action: unique to the occurrence, the same on every retry */
    int64_t reserved[4];
} wpcron_event;

/* 0 is success. Anything else fails the run, with the message last set by wpcron_fail() or a failed call. */
typedef int wpcron_action(wpcron *cron, const wpcron_event *event, void *data);
/* Takes over `value`, and returns a new reference: `value` itself or another. NULL fails the call. */
typedef json_t *wpcron_filter(json_t *value, const json_t *context, void *data);

/* The handle */

/* Where a pass that wpcron_tick() begins will run. */
typedef enum wpcron_spawn_mode {
    WPCRON_SPAWN_INLINE,   /* on the caller's thread, starting no event after 50 ms */
    WPCRON_SPAWN_THREAD,   /* on a background thread; tick never waits */
    WPCRON_SPAWN_PROCESS,  /* in a detached child */
    WPCRON_SPAWN_CALLBACK, /* wherever `spawner` has wpcron_run_due() called */
    WPCRON_SPAWN_DISABLED  /* nowhere, as with DISABLE_WP_CRON */
} wpcron_spawn_mode;

enum {
    WPCRON_LOG_ERROR,
    WPCRON_LOG_WARNING
};

/* Flags of a handle. */
enum {
    WPCRON_MUST_EXIST = 1, /* create no store: wpcron_open() gives WPCRON_NOT_FOUND if there is none */
    WPCRON_NO_THREADS = 2, /* never start a thread; leases are then not renewed */
    WPCRON_NO_HISTORY = 4, /* record no finished runs */
    WPCRON_RELAXED = 8     /* do not wait for the disk: a power loss may undo the latest changes */
};

typedef struct wpcron_options {
    const char *path;          /* the file store's directory, created if absent */
    const wpcron_store *store; /* or other storage; the table is copied, its data must outlive the handle */
    const char *name;          /* the option: 1 to 128 of A-Z a-z 0-9 _ -; default "cron" */
    unsigned mode;             /* permissions of a directory that `path` creates; default 0700 */
    unsigned flags;

    wpcron_spawn_mode spawn;
    int (*spawner)(wpcron *cron, void *data); /* for WPCRON_SPAWN_CALLBACK; 0 if it began a pass */
    void *spawner_data;

    int64_t (*clock)(void *data); /* Unix seconds; default the system's */
    void *clock_data;
    void (*log)(int level, const char *message, void *data); /* storage failures, failed and lost runs */
    void *log_data;
    void (*observer)(wpcron *cron, const wpcron_run *run, void *data); /* see wpcron/queue.h */
    void *observer_data;

    int64_t lease_ms;     /* how long a silent runner keeps its claims; default a minute, unrenewed an hour */
    int64_t poll_ms;      /* how often to look at a store that gives no signal; default a second */
    int64_t busy_ms;      /* how long to wait for the store's lock; default ten seconds */
    int64_t max_args;     /* bytes of JSON; default 64 KiB */
    int64_t max_events;   /* default ten million */
    int64_t history_days; /* how long finished runs are kept; default 31 */
    int64_t failure_days; /* and failed ones; default 93 */
    int64_t history_size; /* their total in bytes; default 256 MiB, in memory or without a journal 16 MiB */
    int64_t reserved[8];
} wpcron_options;

/* `options` must give a path or a store. The schedule itself is read on first need. */
WPCRON_API int wpcron_open(wpcron **cron, const wpcron_options *options);
/* Waits for callbacks in progress, hands back other claims, joins every thread and frees the handle, even
 * where it reports an error. NULL is ignored. From inside a callback it is refused. */
WPCRON_API int wpcron_close(wpcron *cron);
/* The time by the handle's clock. */
WPCRON_API int64_t wpcron_now(wpcron *cron);

/* Actions and filters: called by priority, lowest first, and then in the order added. Adding the same
 * callback, data and priority again changes nothing. Once a removal returns 0, no other thread is inside. */

WPCRON_API int wpcron_add_action(wpcron *cron, const char *hook, wpcron_action *action, void *data, int priority);
WPCRON_API int wpcron_remove_action(wpcron *cron, const char *hook, wpcron_action *action, void *data, int priority);
/* 1 if the hook has this callback (NULL: any), else 0. */
WPCRON_API int wpcron_has_action(wpcron *cron, const char *hook, wpcron_action *action);
/* Calls the hook's callbacks here and now, and stores nothing. How many, or WPCRON_FAILED if one failed. */
WPCRON_API int wpcron_do_action(wpcron *cron, const char *hook, const json_t *args);

/* The names: cron_schedules, schedule_event, get_schedule, wp_next_scheduled, pre_schedule_event,
 * pre_reschedule_event, pre_unschedule_event, pre_clear_scheduled_hook, pre_unschedule_hook. */
WPCRON_API int wpcron_add_filter(wpcron *cron, const char *name, wpcron_filter *filter, void *data, int priority);
WPCRON_API int wpcron_remove_filter(wpcron *cron, const char *name, wpcron_filter *filter, void *data, int priority);

/* Adds a recurrence to hourly, twicedaily, daily and weekly, for this handle. `display` may be NULL. */
WPCRON_API int wpcron_add_schedule(wpcron *cron, const char *name, int64_t interval, const char *display);
/* New: {name: {"interval": seconds, "display": text, "source": "built-in" | "code" | "stored"}}. */
WPCRON_API int wpcron_get_schedules(wpcron *cron, json_t **schedules);

/* WordPress's calls */

/* Makes sure that the hook and args recur on this schedule: adds the series at `timestamp` if there is none,
 * and replaces one of another recurrence, unless that was enqueued. Atomic, and no more than a look-up when all
 * is in place. */
WPCRON_API int wpcron_ensure_event(wpcron *cron, int64_t timestamp, const char *recurrence, const char *hook,
                                   const json_t *args);
WPCRON_API int wpcron_schedule_event(wpcron *cron, int64_t timestamp, const char *recurrence, const char *hook,
                                     const json_t *args);
/* WPCRON_DUPLICATE_EVENT if the same hook and args are due within ten minutes of `timestamp`. */
WPCRON_API int wpcron_schedule_single_event(wpcron *cron, int64_t timestamp, const char *hook, const json_t *args);
/* Schedules the next occurrence: in step with a past `timestamp`, or else an interval from now. The event at
 * `timestamp` is left alone. */
WPCRON_API int wpcron_reschedule_event(wpcron *cron, int64_t timestamp, const char *recurrence, const char *hook,
                                       const json_t *args);
WPCRON_API int wpcron_unschedule_event(wpcron *cron, int64_t timestamp, const char *hook, const json_t *args);
/* Removes the events with exactly these args; how many. */
WPCRON_API int64_t wpcron_clear_scheduled_hook(wpcron *cron, const char *hook, const json_t *args);
/* Removes the hook's events whatever their args; how many. */
WPCRON_API int64_t wpcron_unschedule_hook(wpcron *cron, const char *hook);

/* The next timestamp; 0 if none. */
WPCRON_API int64_t wpcron_next_scheduled(wpcron *cron, const char *hook, const json_t *args);
/* Writes the next event's schedule name as snprintf() would; its length, or 0 if none. */
WPCRON_API int wpcron_get_schedule(wpcron *cron, const char *hook, const json_t *args, char *name, size_t size);
/* New: the event at `timestamp` (0: the next one), for wpcron_free_event(); or WPCRON_NOT_FOUND. */
WPCRON_API int wpcron_get_scheduled_event(wpcron *cron, const char *hook, const json_t *args, int64_t timestamp,
                                          wpcron_event **event);
WPCRON_API void wpcron_free_event(wpcron_event *event);
/* wpcron_each() over the pending events that are due. */
WPCRON_API int64_t wpcron_get_ready_cron_jobs(wpcron *cron, wpcron_action *visit, void *data);

/* The queue */

/* Adds events in one commit, with no ten-minute rule; how many. `ids` may be NULL, and gets 0 for an event
 * that WPCRON_UNIQUE skipped. A cron expression first runs at its first match at or after `timestamp`. An
 * event that gives its own interval may name a schedule that is not registered. */
WPCRON_API int64_t wpcron_enqueue(wpcron *cron, const wpcron_event *events, size_t count, int64_t *ids);

typedef enum wpcron_order {
    WPCRON_BY_TIME, /* events by timestamp; finished runs as they were recorded, which is their only order */
    WPCRON_BY_ID,
    WPCRON_BY_HOOK,
    WPCRON_BY_GROUP,
    WPCRON_BY_PRIORITY,
    WPCRON_BY_INTERVAL
} wpcron_order;

/* Flags of a query. */
enum {
    WPCRON_DESCENDING = 1,
    WPCRON_EVERYTHING = 2, /* lets a query without conditions change events */
    WPCRON_ONLY_PAUSED = 4,
    WPCRON_ONLY_UNHANDLED = 8,
    WPCRON_ONLY_RECURRING = 16,
    WPCRON_ONLY_DUPLICATES = 32 /* series that repeat an earlier one's hook, args, group and recurrence */
};

/* Every condition that is set must hold. */
typedef struct wpcron_query {
    int64_t id;
    const int64_t *ids; /* any of these */
    size_t id_count;
    const char *hook;
    const json_t *args; /* NULL is any; [] is exactly none */
    const char *group;  /* "" is the events without one */
    const char *text;   /* within the hook, group or args, or a run's message or log; ASCII case is ignored */
    unsigned status;    /* default: pending for events, all for finished runs */
    unsigned flags;
    int64_t since; /* inclusive bounds on an event's timestamp, or on a finished run's start */
    int64_t until;
    int64_t after_run; /* finished runs with a greater number */
    wpcron_order order;
    int64_t offset;
    int64_t limit;
    int64_t reserved[6];
} wpcron_query;

/* Visits pending or running events (NULL: all pending, by time) until `visit` returns non-zero; how many it
 * visited. No lock is held meanwhile. A running series has both statuses: as pending it shows its next time. */
WPCRON_API int64_t wpcron_each(wpcron *cron, const wpcron_query *query, wpcron_action *visit, void *data);

/* Running */

typedef struct wpcron_limits {
    int64_t count;             /* run at most so many */
    int64_t time_ms;           /* start none after so long */
    int64_t id;                /* only this event */
    const char *const *hooks;  /* only these; each list ends in NULL */
    const char *const *groups; /* "" is the events without one */
    const char *const *exclude_groups;
    const char *trigger; /* what the history says began the pass; default "run_due" */
    int64_t reserved[4];
} wpcron_limits;

/* Call on each request. 1 if it began a pass over due events, else 0. */
WPCRON_API int wpcron_tick(wpcron *cron);
/* As tick, even where ticks are disabled: the pass then runs inline. */
WPCRON_API int wpcron_spawn(wpcron *cron);
/* Runs what is due now, on this thread; how many ran. `limits` may be NULL. */
WPCRON_API int64_t wpcron_run_due(wpcron *cron, const wpcron_limits *limits);
/* 1 if the calling thread is inside a pass, else 0. */
WPCRON_API int wpcron_doing_cron(wpcron *cron);

#ifdef __cplusplus
}
#endif

#endif
