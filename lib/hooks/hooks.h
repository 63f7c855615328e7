/* The host's callbacks: actions, filters, and the schedules that it has in code. No lock is held during a call. */
#ifndef HOOKS_HOOKS_H
#define HOOKS_HOOKS_H

#include "base/error.h"
#include "base/table.h"
#include "base/text.h"

#include <pthread.h>
#include <stdatomic.h>

#define FILTER_NAMES                                                                                                   \
    "cron_schedules schedule_event get_schedule wp_next_scheduled pre_schedule_event pre_reschedule_event "            \
    "pre_unschedule_event pre_clear_scheduled_hook pre_unschedule_hook"

enum filter {
    CRON_SCHEDULES,
    SCHEDULE_EVENT,
    GET_SCHEDULE,
    NEXT_SCHEDULED,
    PRE_SCHEDULE_EVENT,
    PRE_RESCHEDULE_EVENT,
    PRE_UNSCHEDULE_EVENT,
    PRE_CLEAR_SCHEDULED_HOOK,
    PRE_UNSCHEDULE_HOOK,
    FILTERS,
    ACTION = FILTERS /* in place of a filter, with a hook's name */
};

/* A wpcron_action or a wpcron_filter. */
typedef void any_function(void);

/* What a host adds and removes. */
struct binding {
    enum filter filter;
    int priority;
    struct text hook;
    any_function *function;
    void *data;
    uint64_t serial; /* out of a removal */
};

enum change {
    ADD,
    REMOVE
};

/* A thread that is inside the host's code. */
struct frame {
    struct frame *next;
    const int *thread; /* known by the address of its errno */
    uint64_t serial;   /* of the callback, or 0 for a visitor */
    bool awaited;
};

struct hooks {
    pthread_mutex_t mutex;
    uint64_t seed;
    struct table chains; /* by name */
    uint64_t changes;
    struct frame *frames;
    json_t *schedules;           /* those added */
    atomic_int filters[FILTERS]; /* how many of each */
    pthread_cond_t left;         /* a frame that is awaited has ended */
};

/* hooks.c */

void hooks_init(struct hooks *hooks, uint64_t seed);
void hooks_free(struct hooks *hooks);
/* In a child, with the mutex that was taken for the fork. */
void hooks_forked(struct hooks *hooks);

int hooks_change(struct hooks *hooks, struct binding *binding, enum change change);
/* Waits for other threads to leave a callback, or with 0 all of them; WPCRON_BUSY where that could deadlock. */
int hooks_await(struct hooks *hooks, uint64_t serial);
bool hooks_has(struct hooks *hooks, struct text hook, wpcron_action *action);

/* Calls every action of the event's hook, whose hash is by the seed of hooks_init(); how many. `failure` gets the first
 * one's message, or stays empty. */
int hooks_run(struct hooks *hooks, wpcron *cron, const wpcron_event *event, const struct named *hook,
              char failure[ERROR_SIZE]);
/* Takes over `context` and `*value`, where it leaves a new reference or, with an error, NULL. A NULL input is a
 * failed allocation. */
int hooks_filter(struct hooks *hooks, enum filter filter, json_t **value, json_t *context);
/* WPCRON_FILTERED, for what one of these filters did. */
int fail_filtered(enum filter filter, const char *deed);

static inline bool hooks_filters(struct hooks *hooks, enum filter filter)
{
    return atomic_load_explicit(&hooks->filters[filter], memory_order_relaxed) > 0;
}

/* Around other calls into the host, so that close can tell of them too. */
void hooks_enter(struct hooks *hooks, struct frame *frame);
void hooks_leave(struct hooks *hooks, struct frame *frame);
bool hooks_inside(struct hooks *hooks);

/* schedules.c. A set of schedules is {name: {"interval": seconds, "display": text}}. */

/* For a schedule that is to be made or removed. */
int schedule_check_name(const char *name);
/* New: one such entry, checked. */
int schedule_make(const char *name, int64_t interval, const char *display, json_t **schedule);
/* Its interval; 0 if it has no valid one. */
int64_t schedule_interval(const json_t *schedule);
/* The same of the entry that a set has for a name, if any. */
int64_t schedules_interval(const json_t *set, const char *name);
/* 0 for any other name. */
int64_t schedule_built_in(const char *name);
/* Takes over `schedule`. */
int schedules_add(struct hooks *hooks, const char *name, json_t *schedule);
/* The interval that the filters give, or else the one added; 0 if neither knows the name. */
int64_t schedule_in_code(struct hooks *hooks, const char *name);
/* New: those added and, over them, what the filters give, valid or not; NULL if there are none. */
int schedules_in_code(struct hooks *hooks, json_t **schedules);
/* Copies the valid entries of a set into `all`, marked with their source; a NULL source means the built-in set. */
int schedules_merge(json_t *all, const json_t *set, const char *source);

#endif
