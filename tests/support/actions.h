/* Stock actions, and short ways to add events and to look at them. */
#ifndef SUPPORT_ACTIONS_H
#define SUPPORT_ACTIONS_H

#include "site.h"

#define EVENT(...) (&(wpcron_event){__VA_ARGS__})
#define QUERY(...) (&(wpcron_query){__VA_ARGS__})
#define LIMITS(...) (&(wpcron_limits){__VA_ARGS__})
#define POLICY(...) (&(wpcron_policy){__VA_ARGS__})
#define OPTIONS(...) ((wpcron_options){__VA_ARGS__})
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ALL QUERY(.flags = WPCRON_EVERYTHING)

/* These four take a site. Each adds to its `runs`, and to `counts[N]` where the args begin with a number N. */
wpcron_action counted;
wpcron_action failing;  /* with the message "out of paper" */
wpcron_action held;     /* until the site's `released` */
wpcron_action crashing; /* by SIGKILL */
/* Takes a JSON array, and appends the event to it in the manner of describe_event(). */
wpcron_action noted;
/* For start_thread(): one pass of the handle in `data`. */
void *run_pass(void *data);

/* Adds an action at priority 10. */
void on(wpcron *cron, const char *hook, wpcron_action *action, void *data);
/* Adds noted(), and gives the kept array that it fills. */
json_t *watch(wpcron *cron, const char *hook);
/* Enqueues one event, and gives its id. */
#define add(cron, ...) add_event((cron), EVENT(__VA_ARGS__))
int64_t add_event(wpcron *cron, const wpcron_event *event);
/* Enqueues copies of an event in one commit, with the args [0], [1] and so on. */
void add_numbered(wpcron *cron, const wpcron_event *event, int count);
/* Sets the clock, and runs a pass of `site->cron`. */
int64_t run_at(struct site *site, int64_t now);
/* A tick, which must begin a pass, and another in case that spent its 50 ms on recovering a run. */
void tick_to_the_end(wpcron *cron);
/* Runs a pass in a child, which must die in crashing() for that hook. */
void crash_runner(struct site *site, const char *hook, const wpcron_policy *policy);

/* New: an object with the struct's fields, and "due", the timestamp less T. A run has its event's too. */
json_t *describe_event(const wpcron_event *event);
json_t *describe_run(const wpcron_run *run);
/* Kept: for each object of a list the value of one field, or an array of several that are named with spaces. */
json_t *pick(const json_t *list, const char *fields);
/* pick() from what wpcron_each() and wpcron_each_run() visit. */
json_t *events(wpcron *cron, const wpcron_query *query, const char *fields);
json_t *history(wpcron *cron, const wpcron_query *query, const char *fields);
/* Kept: what json_at() finds in wpcron_status(). */
json_t *status_at(wpcron *cron, const char *path);
/* Kept: the first finding of that kind in wpcron_health(), or NULL. */
json_t *finding(wpcron *cron, const char *kind);

/* Kept, and followed by a NUL: an option as the site's store holds it. */
wpcron_option stored_option(struct site *site, const char *name);
/* Replaces an option's bytes behind the library's back, on a store without a journal. */
void overwrite_option(struct site *site, const char *name, const char *bytes, size_t size);

#endif
