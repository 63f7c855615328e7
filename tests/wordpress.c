/* Agreement with WordPress: a recorded trace of its calls, and the schedules of real sites. */
#include "support/actions.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct replay {
    struct site *site;
    json_t *fired;
    const char *name; /* each reset takes a new option */
};

static const char *text_at(const json_t *value, const char *key)
{
    return json_string_value(json_object_get(value, key));
}

static int64_t integer_at(const json_t *value, const char *key)
{
    return json_integer_value(json_object_get(value, key));
}

static json_t *more_schedules(json_t *value, const json_t *, void *data)
{
    assert_int_equal(json_object_update(value, data), 0);
    return value;
}

static void reopen_replay(struct replay *replay, const json_t *trace, json_t *schedules)
{
    wpcron *cron = reopen(replay->site, OPTIONS(.name = replay->name));

    assert_ok(wpcron_add_filter(cron, "cron_schedules", more_schedules, schedules, 10));
    for (size_t i = 0; i < json_array_size(trace); i++)
        on(cron, json_string_value(json_array_get(trace, i)), noted, replay->fired);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Rows begin with a timestamp and must be in its order; within one timestamp, their order is made canonical. */
static json_t *canonical(const json_t *rows)
{
    size_t count = json_array_size(rows);
    char **texts = keep(calloc(count + 1, sizeof(*texts)));
    json_t *sorted = json("[]");
    json_int_t last = 0;

    for (size_t i = 0; i < count; i++) {
        json_int_t timestamp = json_integer_value(json_at(json_array_get(rows, i), "0"));

        assert_true(timestamp >= last);
        last = timestamp;
        texts[i] = keep(json_dumps(json_array_get(rows, i), JSON_SORT_KEYS));
    }
    qsort(texts, count, sizeof(*texts), compare_texts);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(sorted, json_string(texts[i]));
    return sorted;
}

static json_t *perform_change(wpcron *cron, const char *operation, const json_t *step)
{
    int64_t timestamp = integer_at(step, "timestamp");
    const char *recurrence = text_at(step, "recurrence");
    const char *hook = text_at(step, "hook");
    const json_t *args = json_object_get(step, "args");
    int result = WPCRON_FAILED;

    if (strcmp(operation, "schedule_event") == 0)
        result = wpcron_schedule_event(cron, timestamp, recurrence, hook, args);
    else if (strcmp(operation, "schedule_single_event") == 0)
        result = wpcron_schedule_single_event(cron, timestamp, hook, args);
    else if (strcmp(operation, "reschedule_event") == 0)
        result = wpcron_reschedule_event(cron, timestamp, recurrence, hook, args);
    else if (strcmp(operation, "unschedule_event") == 0)
        result = wpcron_unschedule_event(cron, timestamp, hook, args);
    return json("'%s'", wpcron_error_name(result));
}

static json_t *perform_run(struct replay *replay)
{
    json_array_clear(replay->fired);
    int64_t ran = wpcron_run_due(replay->site->cron, NULL);
    assert_result(ran, (int64_t)json_array_size(replay->fired));
    return pick(replay->fired, "timestamp hook args");
}

static json_t *perform(struct replay *replay, const char *operation, const json_t *step)
{
    wpcron *cron = replay->site->cron;
    const char *hook = text_at(step, "hook");
    const json_t *args = json_object_get(step, "args");
    char name[32];

    if (strcmp(operation, "next_scheduled") == 0)
        return keep_json(json_integer(wpcron_next_scheduled(cron, hook, args)));
    if (strcmp(operation, "clear_scheduled_hook") == 0)
        return keep_json(json_integer(wpcron_clear_scheduled_hook(cron, hook, args)));
    if (strcmp(operation, "unschedule_hook") == 0)
        return keep_json(json_integer(wpcron_unschedule_hook(cron, hook)));
    if (strcmp(operation, "get_schedule") == 0)
        return wpcron_get_schedule(cron, hook, args, name, sizeof(name)) == 0 ? json_null() : json("'%s'", name);
    if (strcmp(operation, "list") == 0)
        return events(cron, NULL, "timestamp hook args schedule interval");
    return strcmp(operation, "run") == 0 ? perform_run(replay) : perform_change(cron, operation, step);
}

static void check_step(struct replay *replay, const json_t *step, size_t line)
{
    const json_t *expected = json_object_get(step, "result");
    const json_t *found = perform(replay, text_at(step, "op"), step);

    if (json_is_array(expected)) {
        expected = canonical(expected);
        found = canonical(found);
    }
    check_json(found, expected, "tests/data/wordpress-trace.jsonl", (int)line);
}

/* Also lists each hook that the trace names. */
static json_t *load_trace(json_t *hooks)
{
    json_t *trace = json("[]");
    json_t *seen = json("{}");
    char *rest = NULL;
    char *text = read_file("tests/data/wordpress-trace.jsonl", NULL);

    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        json_t *step = json_loads(line, 0, NULL);
        const char *hook = text_at(step, "hook");

        assert_int_equal(json_array_append_new(trace, step), 0);
        if (hook && !json_object_get(seen, hook)) {
            json_object_set(seen, hook, json_true());
            json_array_append_new(hooks, json_string(hook));
        }
    }
    return trace;
}

static void replay_trace(struct site *site, size_t reopen_every)
{
    json_t *hooks = json("[]");
    const json_t *trace = load_trace(hooks);
    json_t *schedules = json("{'five_minutes': {'interval': 300, 'display': 'Five minutes'}, 'five_hours': "
                             "{'interval': 18000, 'display': 'Five hours'}, 'hourly': {'interval': 7, 'display': ''}}");
    struct replay replay = {site, json("[]"), NULL};

    assert_int_equal(json_array_size(trace), 2692);
    for (size_t line = 1; line <= json_array_size(trace); line++) {
        const json_t *step = json_array_get(trace, line - 1);
        bool reset = strcmp(text_at(step, "op"), "reset") == 0;

        if (json_object_get(step, "now"))
            site->now = integer_at(step, "now");
        else
            check_step(&replay, step, line);
        if (reset)
            replay.name = formatted("line-%zu", line);
        if (reset || line % reopen_every == 0)
            reopen_replay(&replay, hooks, schedules);
    }
}

static void the_recorded_trace_agrees(struct site *site)
{
    replay_trace(site, SIZE_MAX);
}

static void the_recorded_trace_agrees_when_reopened_along_the_way(struct site *site)
{
    replay_trace(site, (size_t)soak(7, 1));
}

static int tally(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_int_equal(event->timestamp, wpcron_now(cron));
    return json_object_set_new(data, event->hook, json_integer(integer_at(data, event->hook) + 1));
}

struct simulation {
    wpcron *cron;
    int64_t shift; /* brings the site's first event to T, since some were dumped before 2020 */
    json_t *expected;
    json_t *fired;
    bool *busy; /* for each second of the 30 days, whether something is due */
};

static void schedule_entry(struct simulation *simulation, int64_t timestamp, const char *hook, const json_t *entry)
{
    wpcron *cron = simulation->cron;
    const char *schedule = text_at(entry, "schedule");
    int64_t interval = integer_at(entry, "interval");
    int64_t runs = integer_at(simulation->expected, hook);

    if (schedule) {
        if (!json_at(status_at(cron, "schedules"), schedule))
            wpcron_add_schedule(cron, schedule, interval, NULL); /* refused for the built-in ones */
        assert_ok(wpcron_schedule_event(cron, timestamp, schedule, hook, json_at(entry, "args")));
    } else {
        assert_ok(wpcron_schedule_single_event(cron, timestamp, hook, json_at(entry, "args")));
    }
    on(cron, hook, tally, simulation->fired);
    for (int64_t time = timestamp; time < T + 30 * DAY; time += schedule ? interval : YEAR) {
        simulation->busy[time - T] = true;
        runs++;
    }
    json_object_set_new(simulation->expected, hook, json_integer(runs));
}

static void schedule_hooks(struct simulation *simulation, int64_t timestamp, json_t *hooks)
{
    for (void *hook = json_object_iter(hooks); hook; hook = json_object_iter_next(hooks, hook)) {
        json_t *entries = json_object_iter_value(hook);

        for (void *entry = json_object_iter(entries); entry; entry = json_object_iter_next(entries, entry))
            schedule_entry(simulation, timestamp, json_object_iter_key(hook), json_object_iter_value(entry));
    }
}

static void tick_through_a_month(struct site *site, const bool *busy)
{
    for (int64_t second = 0; second < 30 * DAY; second++) {
        if (!busy[second] && second % 3607 != 0)
            continue;
        site->now = T + second;
        assert_result(wpcron_tick(site->cron), busy[second]);
        while (busy[second] && wpcron_tick(site->cron) == 1)
            continue; /* an inline pass that ran out of time goes on */
    }
}

static void simulate_site(struct site *site, const char *path, const char *name)
{
    json_t *option = keep_json(json_load_file(path, 0, NULL));
    struct simulation simulation = {.expected = json("{}"), .fired = json("{}")};

    site->now = T;
    simulation.cron = reopen(site, OPTIONS(.name = name, .flags = WPCRON_RELAXED, .history_size = 256 << 10));
    simulation.busy = keep(calloc(30 * DAY, sizeof(bool)));
    simulation.shift = T - strtoll(json_object_iter_key(json_object_iter(option)), NULL, 10);
    for (void *time = json_object_iter(option); time; time = json_object_iter_next(option, time)) {
        int64_t timestamp = strtoll(json_object_iter_key(time), NULL, 10);

        schedule_hooks(&simulation, timestamp + simulation.shift, json_object_iter_value(time));
    }
    assert_true(json_object_size(simulation.expected) >= 5);
    tick_through_a_month(site, simulation.busy);
    check_json(simulation.fired, simulation.expected, path, 1);
}

static void real_sites_fire_each_event_on_time_for_thirty_days(struct site *site)
{
    const char *cases = getenv("WPCRON_CASES");
    const char *pattern = formatted("%s/wordpress-options/*.json", cases ? cases : "../shared/cases");
    glob_t found;

    if (glob(pattern, 0, NULL, &found) != 0) {
        print_message("No %s: set WPCRON_CASES to the folder that holds the real sites' options.\n", pattern);
        skip();
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        simulate_site(site, found.gl_pathv[i], formatted("site-%zu", i));
    globfree(&found);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(the_recorded_trace_agrees, 0),
        CASE(the_recorded_trace_agrees_when_reopened_along_the_way, 0),
        CASE(real_sites_fire_each_event_on_time_for_thirty_days, (unsigned)soak(ANY_ONE, 0)),
    };

    return run_on_every_store(cases);
}
