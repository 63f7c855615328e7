/* Names for intervals. Built-in ones win, then those in code, then those in the store. */
#include "api/handle.h"

/* A handle without callbacks is an operator's tool or a producer, and borrows the names that runners have. */
static bool borrows(const struct state *state)
{
    return !state->fingerprint;
}

/* Steps through the sets that recent runners have in code; `*fingerprint` starts and ends as NULL. */
static const json_t *next_announced(const struct state *state, const char **fingerprint)
{
    return json_object_get(object_next(state->settings[RUNNERS], fingerprint), "schedules");
}

static int64_t stored_interval(wpcron *cron, const char *name)
{
    const struct state *state = &cron->ledger.state;
    const char *fingerprint = NULL;
    int64_t interval = ledger_enter(&cron->ledger);

    if (interval == 0) {
        interval = schedules_interval(state->settings[SCHEDULES], name);
        if (borrows(state)) {
            do {
                int64_t announced = schedules_interval(next_announced(state, &fingerprint), name);
                interval = announced ? announced : interval;
            } while (fingerprint);
        }
    }
    return ledger_leave(&cron->ledger, interval);
}

int64_t schedules_resolve(wpcron *cron, const char *name)
{
    if (!name || !*name)
        return wpcron_fail(WPCRON_INVALID_SCHEDULE, "the recurrence is NULL or empty");

    int64_t interval = schedule_built_in(name);
    if (interval || (interval = check_string(name, "the schedule's name")) ||
        (interval = schedule_in_code(&cron->hooks, name)) || (interval = stored_interval(cron, name)))
        return interval;
    return wpcron_fail(WPCRON_INVALID_SCHEDULE, "there is no schedule \"%s\"", name);
}

int schedules_all(wpcron *cron, bool announced, json_t **all)
{
    const struct state *state = &cron->ledger.state;
    const char *fingerprint = NULL;
    json_t *in_code = NULL;
    int error = schedules_in_code(&cron->hooks, &in_code);

    *all = json_object();
    if (!error)
        error = schedules_merge(*all, NULL, NULL);
    if (!error) {
        if ((error = ledger_enter(&cron->ledger)) == 0)
            error = schedules_merge(*all, state->settings[SCHEDULES], "stored");
        if (!error && (announced || borrows(state))) {
            do {
                error = schedules_merge(*all, next_announced(state, &fingerprint), "code");
            } while (!error && fingerprint);
        }
        ledger_leave(&cron->ledger, error);
    }
    if (!error)
        error = schedules_merge(*all, in_code, "code");
    json_decref(in_code);
    return give(all, error);
}

int wpcron_get_schedules(wpcron *cron, json_t **schedules)
{
    if (!cron || !schedules)
        return fail_no_place(cron, "schedules");
    return schedules_all(cron, false, schedules);
}

struct assignment {
    enum section section;
    const char *name;
    const json_t *value; /* NULL to remove it */
};

static int64_t decide_setting(struct state *state, struct changes *changes, void *request)
{
    const struct assignment *change = request;
    const json_t *present = setting(state, change->section, change->name);
    size_t place = 0;

    if (change->value ? json_equal(present, change->value) : !present || json_is_null(present))
        return 0;
    for (const struct rule *rule = NULL;
         change->section == SCHEDULES && !change->value && (rule = table_next(&state->rules, &place));) {
        if (strcmp(rule->schedule.bytes, change->name) == 0)
            return wpcron_fail(WPCRON_INVALID_SCHEDULE, "the schedule \"%s\" is in use", change->name);
    }
    changes_set(changes, change->section, change->name, change->value ? change->value : json_null());
    return 1;
}

int store_setting(wpcron *cron, enum section section, const char *name, const json_t *value)
{
    return (int)ledger_write(&cron->ledger, decide_setting, &(struct assignment){section, name, value});
}

static int define(wpcron *cron, const char *name, int64_t interval, const char *display, bool in_code)
{
    json_t *schedule = NULL;
    int result = cron ? schedule_make(name, interval, display, &schedule) : fail_no_handle();

    if (result)
        return result;
    if (in_code)
        return schedules_add(&cron->hooks, name, schedule);
    result = store_setting(cron, SCHEDULES, name, schedule);
    json_decref(schedule);
    return result < 0 ? result : 0;
}

int wpcron_add_schedule(wpcron *cron, const char *name, int64_t interval, const char *display)
{
    return define(cron, name, interval, display, true);
}

int wpcron_save_schedule(wpcron *cron, const char *name, int64_t interval, const char *display)
{
    return define(cron, name, interval, display, false);
}

int wpcron_delete_schedule(wpcron *cron, const char *name)
{
    int result = cron ? schedule_check_name(name) : fail_no_handle();

    if (result == 0 && (result = store_setting(cron, SCHEDULES, name, NULL)) == 0)
        return wpcron_fail(WPCRON_NOT_FOUND, "the store holds no schedule \"%s\"", name);
    return result < 0 ? result : 0;
}
