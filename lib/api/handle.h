/* The handle, and what the public calls share. */
#ifndef API_HANDLE_H
#define API_HANDLE_H

#include "base/object.h"
#include "runner/runner.h"
#include "state/select.h"

struct wpcron {
    struct ledger ledger;
    struct hooks hooks;
    struct history history;
    struct runner runner;
    wpcron_store own_store; /* the file store that a path stands for */
    wpcron *next;           /* among all open handles, for fork */
    wpcron **link;
};

static inline int fail_no_handle(void)
{
    return fail_null("the handle");
}

/* For a call that lacks its handle, or else `what`. */
static inline int fail_missing(const wpcron *cron, const char *what)
{
    return fail_null(cron ? what : "the handle");
}

/* For a call that lacks its handle, or else the place for a result. */
static inline int fail_no_place(const wpcron *cron, const char *what)
{
    if (!cron)
        return fail_no_handle();
    wpcron_fail(0, "the place for the %s is NULL", what);
    return WPCRON_INVALID_ARGUMENT;
}

/* Ends a call that makes JSON: with an error there is none, and without any there was no memory for it. */
static inline int give(json_t **value, int result)
{
    return object_keep(value, result < 0 || *value ? result : fail_memory());
}

/* Under the lock. The store knows only of passes that claimed something. */
static inline int64_t last_pass(const wpcron *cron)
{
    return max_i64(cron->ledger.state.last_pass, cron->runner.last_pass);
}

/* events.c: a host's values on their way to a draft */

/* A hook and args, checked and hashed. Close it whatever the result; it must not be moved. */
struct subject {
    struct key key;
    struct buffer args;
    char room[512];
};

int subject_open(struct subject *subject, wpcron *cron, const char *hook, const json_t *args);
void subject_close(struct subject *subject);
/* An event as wpcron_enqueue() takes it, but for its args; then checked, with its timestamp and interval. */
int draft_from(struct draft *draft, const wpcron_event *event);
int draft_resolve(wpcron *cron, struct draft *draft, int64_t now);
/* In a decision that adds events. */
int check_room(const wpcron *cron, int64_t added);
int fail_no_room(const wpcron *cron);

/* schedules.c */

/* The interval; WPCRON_INVALID_SCHEDULE if the name is unknown or its interval bad. */
int64_t schedules_resolve(wpcron *cron, const char *name);
/* New. With `announced`, what recent runners have in code counts too. */
int schedules_all(wpcron *cron, bool announced, json_t **all);

/* 1 if that changed anything; NULL removes the setting. */
int store_setting(wpcron *cron, enum section section, const char *name, const json_t *value);

/* lookup.c */

int fail_not_scheduled(const char *hook, int64_t timestamp);

/* wordpress.c */

/* New: an event as filters are told of it. */
json_t *filter_context(const char *hook, const json_t *args, int64_t timestamp, const char *recurrence,
                       int64_t interval);

/* query.c */

enum purpose {
    TO_READ,
    TO_CHANGE /* which takes a query with a condition */
};

typedef int64_t matcher_work(wpcron *cron, struct matcher *matcher, void *request);

/* Readies the index by hook and args, if the matcher will use it. */
int use_keys_for(wpcron *cron, const struct matcher *matcher);
/* Checks the handle and the query, whose default status is `status`, and returns the result of the work. */
int64_t with_matcher(wpcron *cron, const wpcron_query *query, void *request, unsigned status, enum purpose purpose,
                     matcher_work *work);
/* Catches up, and calls `part` under the lock until it returns true. */
int walk_in_parts(wpcron *cron, bool (*part)(void *work, struct state *state), void *work);

/* control.c */

/* Cancels the matches, and what a runner elsewhere may have claimed of them; how many matched. */
matcher_work cancel_matches;
/* WPCRON_CLOCK_NOT_SET, or 0. */
int check_clock(const wpcron *cron);

/* status.c */

/* The events of one hook, under the lock. */
struct tally {
    int64_t pending;
    int64_t due; /* by the time given, and not paused */
    int64_t running;
    int64_t paused;
    int64_t next;
};

struct tally tally_hook(const struct state *state, const struct hook *hook, int64_t now);
/* New: {name: how many events use it}. */
json_t *schedules_in_use(const struct state *state);
/* Adds to a number in an object. For want of memory the object is released, and becomes NULL. */
void add_to(json_t **counts, const char *name, int64_t more);

#endif
