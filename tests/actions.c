/* Adding, calling and removing a hook's callbacks. */
#include "support/actions.h"

#include <stdlib.h>
#include <string.h>

static char spelled[16];

static int spell(wpcron *, const wpcron_event *, void *data)
{
    size_t length = strlen(spelled);

    spelled[length] = *(char *)data;
    spelled[length + 1] = '\0';
    return 0;
}

static void callbacks_run_by_priority_and_then_in_the_order_added(struct site *site)
{
    static char letters[] = "abcd";
    const int priorities[] = {10, -5, 10, 0};

    spelled[0] = '\0';
    for (size_t round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT_OF(priorities); i++)
            assert_ok(wpcron_add_action(site->cron, "a", spell, &letters[i], priorities[i]));
    }
    assert_ok(wpcron_add_action(site->cron, "a", spell, &letters[1], 11));
    add(site->cron, .hook = "a");
    assert_result(run_at(site, T), 1);
    assert_string_equal(spelled, "bdacb");
}

static void removal_takes_the_same_callback_data_and_priority(struct site *site)
{
    wpcron *cron = site->cron;

    assert_result(wpcron_has_action(cron, "a", NULL), 0);
    on(cron, "a", counted, site);
    assert_result(wpcron_has_action(cron, "a", NULL), 1);
    assert_result(wpcron_has_action(cron, "a", counted), 1);
    assert_result(wpcron_has_action(cron, "a", failing), 0);
    assert_result(wpcron_remove_action(cron, "a", counted, site, 9), WPCRON_NOT_FOUND);
    assert_result(wpcron_remove_action(cron, "a", counted, NULL, 10), WPCRON_NOT_FOUND);
    assert_result(wpcron_remove_action(cron, "b", counted, site, 10), WPCRON_NOT_FOUND);
    add(cron, .hook = "a");
    assert_ok(wpcron_remove_action(cron, "a", counted, site, 10));
    assert_result(wpcron_has_action(cron, "a", NULL), 0);
    assert_result(wpcron_tick(cron), 0);
    assert_result(run_at(site, T), 0);
    assert_result(wpcron_count(cron, NULL), 1);
}

static void doing_an_action_calls_it_at_once_and_stores_nothing(struct site *site)
{
    wpcron *cron = reopen_faulty(site, OPTIONS(0));

    assert_result(wpcron_do_action(cron, "a", NULL), 0);
    json_t *seen = watch(cron, "a");
    on(cron, "a", counted, site);
    assert_result(wpcron_do_action(cron, "a", json("[3]")), 2);
    assert_result(wpcron_do_action(cron, "a", NULL), 2);
    assert_json(pick(seen, "hook args"), "[['a', [3]], ['a', []]]");
    on(cron, "a", failing, site);
    assert_error(wpcron_do_action(cron, "a", NULL), WPCRON_FAILED, "out of paper");
    assert_int_equal(count_calls(&site->faulty, ON_WRITE), 0);
}

static int remove_itself(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    assert_ok(wpcron_remove_action(cron, event->hook, remove_itself, data, 10));
    return 0;
}

static void events_wait_once_their_only_callback_has_removed_itself(struct site *site)
{
    on(site->cron, "a", counted, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 50); /* proves the hook fast, so that the next are a batch */
    assert_result(run_at(site, T), 50);
    assert_ok(wpcron_remove_action(site->cron, "a", counted, site, 10));
    on(site->cron, "a", remove_itself, site);
    add_numbered(site->cron, EVENT(.hook = "a"), 5);
    assert_result(run_at(site, T), 1);
    assert_json(events(site->cron, NULL, "args attempt"), "[[[1], 0], [[2], 0], [[3], 0], [[4], 0]]");
}

static int remove_the_next(wpcron *cron, const wpcron_event *event, void *data)
{
    return wpcron_remove_action(cron, event->hook, counted, data, 11);
}

static void a_callback_removed_by_an_earlier_one_is_not_called(struct site *site)
{
    on(site->cron, "a", remove_the_next, site);
    assert_ok(wpcron_add_action(site->cron, "a", counted, site, 11));
    assert_result(wpcron_do_action(site->cron, "a", NULL), 1);
    assert_int_equal(site->runs, 0);
}

static void *release_once_removed(void *data)
{
    struct site *site = data;

    WAIT_UNTIL(wpcron_has_action(site->cron, "a", NULL) == 0);
    sleep_ms(20); /* the chance for a removal that does not wait to return too soon */
    site->released = true;
    return NULL;
}

static void removal_waits_for_a_thread_that_is_inside_the_callback(struct site *site)
{
    on(site->cron, "a", held, site);
    add(site->cron, .hook = "a");
    start_thread(site, run_pass, site->cron);
    WAIT_UNTIL(site->inside == 1);
    start_thread(site, release_once_removed, site);
    assert_ok(wpcron_remove_action(site->cron, "a", held, site, 10));
    assert_int_equal(site->inside, 0);
}

static int use_plugin(wpcron *, const wpcron_event *, void *data)
{
    return ++*(_Atomic int *)data < 0;
}

static void *do_actions_until_released(void *data)
{
    struct site *site = data;

    while (!site->released)
        assert_in_range(wpcron_do_action(site->cron, "a", NULL), 0, 1);
    return NULL;
}

static void a_plugin_can_be_freed_as_soon_as_its_callback_is_removed(struct site *site)
{
    start_thread(site, do_actions_until_released, site);
    start_thread(site, do_actions_until_released, site);
    for (int round = 0; round < soak(50, 5000); round++) {
        _Atomic int *plugin = calloc(1, sizeof(*plugin));

        on(site->cron, "a", use_plugin, (void *)plugin);
        WAIT_UNTIL(*plugin > 0);
        assert_ok(wpcron_remove_action(site->cron, "a", use_plugin, (void *)plugin, 10));
        *plugin = INT32_MIN;
        free((void *)plugin);
    }
}

static int use_everything(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_result(wpcron_doing_cron(cron), 1);
    on(cron, "inner", counted, data);
    add(cron, .hook = "inner");
    assert_result(wpcron_do_action(cron, "inner", NULL), 1);
    assert_result(wpcron_run_due(cron, NULL), 1);
    assert_result(wpcron_tick(cron), 0);
    assert_result(wpcron_doing_cron(cron), 1);
    assert_ok(wpcron_log(cron, "after the inner pass"));
    assert_result(wpcron_count(cron, QUERY(.id = event->id, .status = WPCRON_STATUS_IN_PROGRESS)), 1);
    assert_json(status_at(cron, "counts.in-progress"), "1");
    assert_true(wpcron_verify(cron) >= 0);
    assert_error(wpcron_close(cron), WPCRON_INVALID_ARGUMENT, "callback");
    return 0;
}

static void an_action_may_call_everything_but_close(struct site *site)
{
    on(site->cron, "outer", use_everything, site);
    add(site->cron, .hook = "outer");
    assert_result(wpcron_doing_cron(site->cron), 0);
    assert_result(run_at(site, T), 1);
    assert_result(wpcron_doing_cron(site->cron), 0);
    assert_json(history(site->cron, NULL, "hook outcome log"),
                "[['inner', 'complete', []], ['outer', 'complete', ['after the inner pass']]]");
}

static int try_to_close(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_result(wpcron_close(cron), WPCRON_INVALID_ARGUMENT);
    return counted(cron, event, data);
}

static void closing_is_refused_in_a_direct_action_and_in_a_visitor(struct site *site)
{
    on(site->cron, "a", try_to_close, site);
    add(site->cron, .hook = "a");
    assert_result(wpcron_do_action(site->cron, "a", NULL), 1);
    assert_result(wpcron_each(site->cron, NULL, try_to_close, site), 1);
}

static void one_failing_callback_fails_the_run_but_not_the_others(struct site *site)
{
    on(site->cron, "a", failing, site);
    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a");
    assert_result(run_at(site, T), 1);
    assert_int_equal(site->runs, 2);
    assert_json(history(site->cron, NULL, "outcome message"), "[['failed', 'out of paper']]");
    assert_int_equal(site->logged, 1);
}

static int step_aside_and_return(wpcron *cron, const wpcron_event *event, void *data)
{
    assert_ok(wpcron_remove_action(cron, event->hook, step_aside_and_return, data, 10));
    counted(cron, event, data);
    if (((struct site *)data)->runs < 100)
        on(cron, event->hook, step_aside_and_return, data);
    return 0;
}

/* As WordPress plugins do, to keep from calling themselves. */
static void a_callback_that_removes_and_adds_itself_is_called_once(struct site *site)
{
    on(site->cron, "a", step_aside_and_return, site);
    assert_result(wpcron_do_action(site->cron, "a", NULL), 1);
    assert_result(wpcron_do_action(site->cron, "a", NULL), 1);
}

static int remove_the_other(wpcron *cron, const wpcron_event *event, void *data)
{
    struct site *site = data;

    site->inside++;
    WAIT_UNTIL(site->inside == 2);
    int result = wpcron_remove_action(cron, *event->hook == 'a' ? "b" : "a", remove_the_other, site, 10);
    assert_true(result == 0 || result == WPCRON_BUSY);
    return 0;
}

static void two_callbacks_that_remove_each_other_do_not_deadlock(struct site *site)
{
    on(site->cron, "a", remove_the_other, site);
    on(site->cron, "b", remove_the_other, site);
    add(site->cron, .hook = "a");
    start_thread(site, run_pass, site->cron);
    assert_result(wpcron_do_action(site->cron, "b", NULL), 1);
    join_threads(site);
    assert_result(wpcron_has_action(site->cron, "a", NULL) + wpcron_has_action(site->cron, "b", NULL), 0);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(callbacks_run_by_priority_and_then_in_the_order_added, ANY_ONE),
        CASE(removal_takes_the_same_callback_data_and_priority, ANY_ONE),
        CASE(doing_an_action_calls_it_at_once_and_stores_nothing, ANY_ONE),
        CASE(events_wait_once_their_only_callback_has_removed_itself, 0),
        CASE(a_callback_removed_by_an_earlier_one_is_not_called, ANY_ONE),
        CASE(removal_waits_for_a_thread_that_is_inside_the_callback, 0),
        CASE(a_plugin_can_be_freed_as_soon_as_its_callback_is_removed, ANY_ONE),
        CASE(an_action_may_call_everything_but_close, 0),
        CASE(closing_is_refused_in_a_direct_action_and_in_a_visitor, ANY_ONE),
        CASE(one_failing_callback_fails_the_run_but_not_the_others, ANY_ONE),
        CASE(a_callback_that_removes_and_adds_itself_is_called_once, ANY_ONE),
        CASE(two_callbacks_that_remove_each_other_do_not_deadlock, ANY_ONE),
    };

    return run_on_every_store(cases);
}
