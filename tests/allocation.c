/* Fails the library's first allocation, then its second, and so on. The linker wraps the allocator for this program
 * alone, which leaves jansson's own calls as they are. A sanitizer or valgrind finds what is leaked on the way. */
#include "state/changes.h"
#include "support/actions.h"

#include <errno.h>
#include <stdlib.h>

static thread_local int countdown;
static thread_local bool armed;
static bool failed;

static bool fails(void)
{
    if (!armed || countdown-- != 0)
        return false;
    failed = true;
    errno = ENOMEM;
    return true;
}

#define WRAP(name, parameters, arguments)                                                                              \
    void *__real_##name parameters;                                                                                    \
    void *__wrap_##name parameters;                                                                                    \
    void *__wrap_##name parameters                                                                                     \
    {                                                                                                                  \
        return fails() ? NULL : __real_##name arguments;                                                               \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *memory, size_t size), (memory, size))

struct scene {
    struct site *site;
    wpcron *cron;
    wpcron *source;
    json_t *args;
};

static int log_and_fail(wpcron *cron, const wpcron_event *event, void *data)
{
    wpcron_log(cron, "a line");
    return failing(cron, event, data);
}

static int skip_run(wpcron *cron, const wpcron_run *run, void *data)
{
    return counted(cron, &run->event, data);
}

static int64_t report(wpcron *cron, int (*make)(wpcron *, json_t **))
{
    json_t *value = NULL;
    int result = make(cron, &value);

    assert_int_equal(result >= 0, value != NULL);
    json_decref(value);
    return result;
}

static int64_t fetch(const struct scene *scene)
{
    wpcron_event *event = NULL;
    char *document = NULL;
    size_t size = 0;
    int result = wpcron_get_scheduled_event(scene->cron, "b", scene->args, 0, &event);

    wpcron_free_event(event);
    if (result == 0)
        result = wpcron_snapshot(scene->cron, &document, &size);
    free(document);
    return result;
}

enum {
    STEPS = 20
};

static int64_t take_step(const struct scene *scene, int step)
{
    wpcron *cron = scene->cron;
    const wpcron_event batch[] = {{.hook = "a", .args = scene->args, .group = "g", .flags = WPCRON_UNIQUE},
                                  {.hook = "c", .cron = "@daily", .timestamp = T + 1},
                                  {.hook = "a", .interval = 60}};

    switch (step) {
    case 0:
        return wpcron_add_action(cron, "a", log_and_fail, scene->site, 10);
    case 1:
        return wpcron_add_schedule(cron, "often", 5, "Often");
    case 2:
        return wpcron_save_schedule(cron, "kept", 7, "Kept");
    case 3:
        return wpcron_ensure_event(cron, T + 9, "often", "b", scene->args);
    case 4:
        return wpcron_enqueue(cron, batch, COUNT_OF(batch), NULL);
    case 5:
        return wpcron_pause(cron, NULL, "h");
    case 6:
        return wpcron_edit(cron, QUERY(.hook = "c"), EVENT(.group = "h"), WPCRON_EDIT_GROUP);
    case 7:
        return wpcron_each(cron, QUERY(.text = "x", .order = WPCRON_BY_HOOK), counted, scene->site);
    case 8:
        return fetch(scene);
    case 9:
        return wpcron_merge(cron, scene->source, 0);
    case 10:
        return wpcron_unschedule_hook(cron, "merged");
    case 11:
        return wpcron_each_run(cron, NULL, skip_run, scene->site);
    case 12:
        return wpcron_retry(cron, QUERY(.status = WPCRON_STATUS_CANCELED, .hook = "merged"));
    case 13:
        return wpcron_run_now(cron, QUERY(.hook = "b"));
    case 14:
        return report(cron, wpcron_status);
    case 15:
        return report(cron, wpcron_health);
    case 16:
        return report(cron, wpcron_get_schedules);
    case 17:
        return wpcron_clean(cron, ALL);
    case 18:
        return wpcron_verify(cron);
    default:
        return wpcron_run_due(cron, NULL);
    }
}

/* Gives the events that remain. A step that fails is taken again, as a host would. */
static json_t *play(struct scene *scene, int failure)
{
    struct site *site = scene->site;
    const wpcron_options options = {.store = &site->store,
                                    .name = formatted("failure%d", failure),
                                    .flags = WPCRON_NO_THREADS | WPCRON_RELAXED,
                                    .clock = injected_clock,
                                    .clock_data = (void *)&site->now};

    countdown = failure;
    failed = false;
    for (int step = -1; step < STEPS; step++) {
        armed = true;
        int64_t result = step < 0 ? wpcron_open(&scene->cron, &options) : take_step(scene, step);
        armed = false;
        if (result >= 0)
            continue;
        assert_true(failed);
        assert_result(result, WPCRON_NO_MEMORY);
        result = step < 0 ? wpcron_open(&scene->cron, &options) : take_step(scene, step);
        assert_ok(result < 0 ? result : 0);
    }
    armed = true;
    wpcron_close(scene->cron);
    armed = false;
    on(reopen(site, options), "a", counted, site);
    assert_true(run_at(site, T + 2 * HOUR) >= 0); /* takes over a run whose end could not be stored */
    site->now = T;
    return events(site->cron, QUERY(.order = WPCRON_BY_HOOK), "hook args interval cron group");
}

static void whichever_allocation_fails_the_call_says_so_and_nothing_is_lost(struct site *site)
{
    struct scene scene = {.site = site, .args = json("[{'b': 1.5, 'a': '%s'}]", repeated('x', 3000))};
    int failure = 0;

    scene.source = open_handle(site, OPTIONS(.name = "source"));
    add_numbered(scene.source, EVENT(.hook = "merged"), 20);
    const json_t *expected = play(&scene, -1);
    do
        check_json(play(&scene, failure++), expected, __FILE__, __LINE__);
    while (failed);
    assert_true(failure > 50);
}

static void the_first_look_up_among_enqueued_events_misses_none_for_lack_of_memory(struct site *site)
{
    json_t *args = json("[39]");
    int failure = 0;

    add_numbered(site->cron, EVENT(.hook = "job"), 40);
    add_numbered(site->cron, EVENT(.hook = "job", .timestamp = T + 1), 40);
    do {
        assert_result(wpcron_count(reopen(site, OPTIONS(0)), NULL), 80);
        countdown = failure++;
        failed = false;
        armed = true;
        int64_t next = wpcron_next_scheduled(site->cron, "job", args);
        armed = false;
        assert_result(next, failed ? WPCRON_NO_MEMORY : T);
        assert_result(wpcron_count(site->cron, QUERY(.hook = "job", .args = args)), 2);
    } while (failed);
    assert_true(failure > 40);
}

static void count_while_memory_fails(struct site *site, const wpcron_query *query)
{
    int failure = 0;

    do {
        countdown = failure++;
        failed = false;
        armed = true;
        int64_t count = wpcron_count(site->cron, query);
        armed = false;
        if (count != WPCRON_NO_MEMORY)
            assert_result(count, 1);
    } while (failed);
}

static void large_args_are_not_missed_for_lack_of_memory(struct site *site)
{
    const char *large = repeated('x', 3000);
    json_t *args = json("[{'a': '%s', 'b': []}]", large);
    json_t *reordered = json("[{'b': {}, 'a': '%s'}]", large);

    add(site->cron, .hook = "job", .args = args);
    count_while_memory_fails(site, QUERY(.hook = "job", .args = args));
    count_while_memory_fails(site, QUERY(.hook = "job", .args = reordered));
    count_while_memory_fails(site, QUERY(.args = reordered));
}

/* A write that is decided again has no room at first, if its record was large. */
static void completions_are_not_written_into_a_record_that_has_no_room(struct site *)
{
    static const struct state state;
    struct changes changes = {0};

    countdown = 0;
    armed = true;
    changes_begin(&changes, &state, 1, true);
    armed = false;
    changes_finish(&changes, 1, &(struct ending){.id = 1});
    changes_finish(&changes, 1, &(struct ending){.id = 2});
    assert_result(changes_end(&changes), WPCRON_NO_MEMORY);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(whichever_allocation_fails_the_call_says_so_and_nothing_is_lost, ANY_ONE),
        CASE(the_first_look_up_among_enqueued_events_misses_none_for_lack_of_memory, ANY_ONE),
        CASE(completions_are_not_written_into_a_record_that_has_no_room, ANY_ONE),
        CASE(large_args_are_not_missed_for_lack_of_memory, ANY_ONE),
    };

    return run_on_every_store(cases);
}
