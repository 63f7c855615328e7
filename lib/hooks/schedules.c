#include "hooks/hooks.h"

#include "base/clock.h"
#include "base/object.h"
#include "state/draft.h"

static const struct {
    char name[12];
    char display[12];
    int32_t interval;
} built_in[] = {
    {"hourly", "Once Hourly", 3600},
    {"twicedaily", "Twice Daily", 43200},
    {"daily", "Once Daily", 86400},
    {"weekly", "Once Weekly", 604800},
};

int64_t schedule_built_in(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        if (name[0] == built_in[i].name[0] && strcmp(name, built_in[i].name) == 0)
            return built_in[i].interval;
    }
    return 0;
}

int schedule_check_name(const char *name)
{
    int error = check_string(name, "the schedule's name");

    if (error || !schedule_built_in(name))
        return error;
    return wpcron_fail(WPCRON_INVALID_SCHEDULE, "the schedule \"%s\" is built in", name);
}

static json_t *entry_of(int64_t interval, const char *display, const char *source)
{
    return json_pack(source ? "{sIssss}" : "{sIss}", "interval", (json_int_t)interval, "display", display, "source",
                     source);
}

int schedule_make(const char *name, int64_t interval, const char *display, json_t **schedule)
{
    const char *shown = display && *display ? display : name;
    int error = schedule_check_name(name);

    if (!error)
        error = check_interval(interval, name);
    if (!error)
        error = check_string(shown, "the schedule's display name");
    if (error)
        return error;
    *schedule = entry_of(interval, shown, NULL);
    return *schedule ? 0 : fail_memory();
}

int64_t schedule_interval(const json_t *schedule)
{
    double seconds = json_number_value(json_object_get(schedule, "interval"));

    return seconds >= 1 && seconds <= (double)LAST_TIMESTAMP && (double)(int64_t)seconds == seconds ? (int64_t)seconds
                                                                                                    : 0;
}

int64_t schedules_interval(const json_t *set, const char *name)
{
    return schedule_interval(json_object_get(set, name));
}

int schedules_add(struct hooks *hooks, const char *name, json_t *schedule)
{
    pthread_mutex_lock(&hooks->mutex);
    int error = object_put(&hooks->schedules, name, schedule);
    pthread_mutex_unlock(&hooks->mutex);
    return error;
}

/* New; NULL if there is no filter. */
static int ask_filters(struct hooks *hooks, json_t **filtered)
{
    *filtered = NULL;
    if (!hooks_filters(hooks, CRON_SCHEDULES))
        return 0;
    *filtered = json_object();

    int error = hooks_filter(hooks, CRON_SCHEDULES, filtered, json_null());
    if (error || json_is_object(*filtered))
        return error;
    fail_filtered(CRON_SCHEDULES, "returned no object");
    return WPCRON_INVALID_SCHEDULE;
}

int64_t schedule_in_code(struct hooks *hooks, const char *name)
{
    json_t *filtered = NULL;
    int64_t result = ask_filters(hooks, &filtered);
    const json_t *schedule = json_object_get(filtered, name);

    if (schedule) {
        result = schedule_interval(schedule);
        result = result ? result : check_interval(0, name);
    } else if (result == 0) {
        pthread_mutex_lock(&hooks->mutex);
        result = schedules_interval(hooks->schedules, name);
        pthread_mutex_unlock(&hooks->mutex);
    }
    json_decref(filtered);
    return result;
}

int schedules_in_code(struct hooks *hooks, json_t **schedules)
{
    json_t *filtered = NULL;
    json_t *schedule = NULL;
    int error = ask_filters(hooks, &filtered);

    pthread_mutex_lock(&hooks->mutex);
    *schedules = hooks->schedules ? json_deep_copy(hooks->schedules) : NULL;
    if (!error && hooks->schedules && !*schedules)
        error = fail_memory();
    pthread_mutex_unlock(&hooks->mutex);

    for (const char *name = NULL; !error && (schedule = object_next(filtered, &name));)
        error = object_put(schedules, name, json_incref(schedule));
    json_decref(filtered);
    return object_keep(schedules, error);
}

int schedules_merge(json_t *all, const json_t *set, const char *source)
{
    const char *name = NULL;
    const json_t *schedule = NULL;
    int error = 0;

    for (size_t i = 0; !source && i < COUNT_OF(built_in) && !error; i++)
        error = object_set(all, built_in[i].name, entry_of(built_in[i].interval, built_in[i].display, "built-in"));
    while (!error && (schedule = object_next(set, &name))) {
        const char *display = object_string(schedule, "display");
        int64_t interval = schedule_interval(schedule);
        if (interval && !schedule_built_in(name))
            error = object_set(all, name, entry_of(interval, display ? display : name, source));
    }
    return error;
}
