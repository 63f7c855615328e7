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

int schedule_make(const char *name, int64_t interval, const char *display, json_t **schedule)
{
    int error = check_name(text_of(name), "the schedule's name");

    if (!error && schedule_built_in(name))
        error = wpcron_fail(WPCRON_INVALID_SCHEDULE, "the schedule \"%s\" is built in", name);
    if (!error)
        error = check_interval(interval, name);
    if (!error && display && *display)
        error = check_name(text_of(display), "the schedule's display name");
    if (error)
        return error;
    *schedule = json_pack("{sIss}", "interval", (json_int_t)interval, "display", display && *display ? display : name);
    return *schedule ? 0 : fail_memory();
}

int64_t schedule_interval(const json_t *schedule)
{
    double seconds = json_number_value(json_object_get(schedule, "interval"));

    return seconds >= 1 && seconds <= (double)LAST_TIMESTAMP && (double)(int64_t)seconds == seconds ? (int64_t)seconds
                                                                                                    : 0;
}

int schedules_add(struct hooks *hooks, const char *name, json_t *schedule)
{
    pthread_mutex_lock(&hooks->mutex);
    json_t *schedules = json_object();
    bool failed = (hooks->schedules && json_object_update(schedules, hooks->schedules) != 0) ||
                  object_set(schedules, name, json_incref(schedule)) != 0;
    json_decref(failed ? schedules : hooks->schedules);
    if (!failed)
        hooks->schedules = schedules;
    pthread_mutex_unlock(&hooks->mutex);
    return failed ? fail_memory() : 0;
}

int schedules_in_code(struct hooks *hooks, json_t **schedules)
{
    pthread_mutex_lock(&hooks->mutex);
    json_t *added = json_deep_copy(hooks->schedules); /* ThreadSanitizer takes a shared jansson count for a race */
    bool failed = hooks->schedules && !added;
    pthread_mutex_unlock(&hooks->mutex);

    *schedules = added;
    if (failed)
        return fail_memory();
    if (!hooks_filters(hooks, CRON_SCHEDULES))
        return 0;

    json_t *filtered = json_object();
    int error = hooks_filter(hooks, CRON_SCHEDULES, &filtered, json_null());
    if (!error && !json_is_object(filtered))
        error = wpcron_fail(WPCRON_INVALID_SCHEDULE, "a cron_schedules filter returned something other than an object");
    *schedules = error ? NULL : added ? json_object() : json_incref(filtered);
    if (!error && added &&
        (json_object_update(*schedules, added) != 0 || json_object_update(*schedules, filtered) != 0)) {
        json_decref(*schedules);
        *schedules = NULL;
        error = fail_memory();
    }
    json_decref(filtered);
    json_decref(added);
    return error;
}

static int merge_one(json_t *all, const char *name, int64_t interval, const char *display, const char *source)
{
    return object_set(all, name,
                      json_pack("{sIssss}", "interval", (json_int_t)interval, "display", display, "source", source));
}

int schedules_merge(json_t *all, const json_t *set, const char *source)
{
    const char *name = NULL;
    const json_t *schedule = NULL;
    int error = 0;

    for (size_t i = 0; !source && i < COUNT_OF(built_in) && !error; i++)
        error = merge_one(all, built_in[i].name, built_in[i].interval, built_in[i].display, "built-in");
    while (!error && (schedule = object_next(set, &name))) {
        const char *display = json_string_value(json_object_get(schedule, "display"));
        int64_t interval = schedule_interval(schedule);
        if (interval && !schedule_built_in(name))
            error = merge_one(all, name, interval, display ? display : name, source);
    }
    return error;
}
