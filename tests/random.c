/* Random calls on several handles, from outside and inside actions. However a handle came by its state (its own
 * writes, others' records, or a fresh load), it must tell the same story, and every index must agree with it. */
#include "support/actions.h"

#include <stdlib.h>

#define EVENT_FIELDS "id hook args due schedule interval cron group priority attempt"
#define RUN_FIELDS "number id hook args due group status attempt outcome message"
#define ONE_OF(array) (array)[below(COUNT_OF(array))]

static const char *const hooks[] = {"a", "b", "c", "unhandled"};
static const char *const groups[] = {NULL, NULL, "g", "h"};
static const char *const schedules[] = {"hourly", "daily"};
static const int64_t offsets[] = {-HOUR, -60, 0, 0, 0, 60, HOUR};

static unsigned seed;
static int depth;

static int below(size_t bound)
{
    return rand_r(&seed) % (int)bound;
}

static wpcron_event random_event(struct site *site)
{
    wpcron_event event = {.hook = ONE_OF(hooks)};
    int recurrence = below(6);

    event.args = json("[%d]", below(3));
    event.group = ONE_OF(groups);
    event.timestamp = site->now + ONE_OF(offsets);
    event.priority = below(3);
    event.flags = (unsigned)below(3);
    event.interval = recurrence == 0 ? 60 : 0;
    event.schedule = recurrence == 1 ? ONE_OF(schedules) : NULL;
    event.cron = recurrence == 2 ? "*/5 * * * *" : NULL;
    return event;
}

static int64_t random_call(struct site *site, wpcron *cron)
{
    const wpcron_event batch[] = {random_event(site), random_event(site), random_event(site)};
    const wpcron_event *event = &batch[0];
    wpcron_query query = {.hook = ONE_OF(hooks), .args = below(2) ? event->args : NULL, .limit = below(3)};
    bool by_hook = below(2);

    switch (below(16)) {
    case 0:
        return wpcron_schedule_event(cron, event->timestamp, ONE_OF(schedules), event->hook, event->args);
    case 1:
        return wpcron_schedule_single_event(cron, event->timestamp, event->hook, event->args);
    case 2:
        return wpcron_ensure_event(cron, event->timestamp, ONE_OF(schedules), event->hook, event->args);
    case 3:
        return wpcron_unschedule_event(cron, event->timestamp, event->hook, event->args);
    case 4:
        return wpcron_clear_scheduled_hook(cron, event->hook, event->args);
    case 5:
        query.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS;
        return wpcron_cancel(cron, &query);
    case 6:
        return wpcron_edit(cron, &query, event, 1 + (unsigned)below(63));
    case 7:
        return wpcron_run_now(cron, &query);
    case 8:
        query.status = by_hook ? WPCRON_STATUS_FAILED : WPCRON_STATUS_CANCELED;
        return wpcron_retry(cron, &query);
    case 9:
        return (below(4) ? wpcron_resume : wpcron_pause)(cron, by_hook ? "a" : NULL, by_hook ? NULL : "g");
    case 10:
        query.limit = 0;
        return wpcron_clean(cron, &query);
    case 11:
    case 12:
        return wpcron_enqueue(cron, batch, COUNT_OF(batch), NULL);
    default:
        return wpcron_run_due(cron, LIMITS(.count = below(8)));
    }
}

static void call_any_handle(struct site *site)
{
    int64_t result = random_call(site, site->handles[site->backend->traits & HANDLES ? below(2) : 0]);

    if (result != WPCRON_DUPLICATE_EVENT && result != WPCRON_NOT_FOUND && !(result == WPCRON_BUSY && depth))
        assert_ok(result < 0 ? result : 0);
}

static int meddle(wpcron *cron, const wpcron_event *event, void *data)
{
    if (depth < 2 && below(4) == 0) {
        depth++;
        call_any_handle(data);
        depth--;
    }
    return (below(3) ? counted : failing)(cron, event, data);
}

static void equip(struct site *site, wpcron *cron)
{
    const wpcron_policy policies[] = {{.retries = 2, .backoff = 100},
                                      {.missed = WPCRON_MISSED_REPLAY, .replay = 2, .concurrency = 1},
                                      {.missed = WPCRON_MISSED_SKIP, .retries = 1}};

    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        on(cron, hooks[i], meddle, site);
        assert_ok(wpcron_set_policy(cron, hooks[i], &policies[i]));
    }
}

static json_t *story(wpcron *cron)
{
    return keep_json(json_pack("[OOO]", events(cron, NULL, EVENT_FIELDS), history(cron, NULL, RUN_FIELDS),
                               status_at(cron, "paused")));
}

static void check_look_ups(wpcron *cron)
{
    const json_t *all = events(cron, NULL, "hook args timestamp");

    for (size_t key = 0; key < COUNT_OF(hooks) * 3; key++) {
        json_t *args = json("[%zu]", key % 3);
        json_t *times = json("[]");

        for (size_t i = 0; i < json_array_size(all); i++) {
            const json_t *row = json_array_get(all, i);

            if (json_equal(json_at(row, "0"), json("'%s'", hooks[key / 3])) && json_equal(json_at(row, "1"), args))
                json_array_append(times, json_at(row, "2"));
        }
        check_json(events(cron, QUERY(.hook = hooks[key / 3], .args = args), "timestamp"), times, __FILE__, __LINE__);
        assert_result(wpcron_next_scheduled(cron, hooks[key / 3], args), json_integer_value(json_at(times, "0")));
    }
    assert_result(wpcron_count(cron, QUERY(.status = WPCRON_STATUS_IN_PROGRESS)), 0);
    assert_result(wpcron_verify(cron), (int64_t)json_array_size(all));
}

/* After enough passes, all that is still due is paused or has no callback. */
static void check_that_nothing_is_forgotten(struct site *site)
{
    depth = 2;
    for (int ticks = 0; wpcron_tick(site->cron) != 0; ticks++)
        assert_in_range(ticks, 0, 200);
    depth = 0;
    for (size_t i = 0; i < 3; i++) {
        wpcron_query query = {.hook = hooks[i], .until = site->now};
        int64_t due = wpcron_count(site->cron, &query);

        query.flags = WPCRON_ONLY_PAUSED;
        assert_result(wpcron_count(site->cron, &query), due);
    }
}

static void play_round(struct site *site, wpcron_options options)
{
    for (int step = 0; step < 25; step++) {
        call_any_handle(site);
        site->now += below(8) ? 0 : below(20) * MINUTE;
    }
    const json_t *told = story(site->cron);
    check_look_ups(site->cron);
    if (site->backend->traits & HANDLES)
        check_json(story(site->handles[1]), told, __FILE__, __LINE__);
    if (below(2))
        equip(site, reopen(site, options));
    check_json(story(site->cron), told, __FILE__, __LINE__);
    check_that_nothing_is_forgotten(site);
    release_kept();
}

static void handles_agree_with_each_other_and_with_the_store_after_random_calls(struct site *site)
{
    for (int game = 1; game <= soak(3, 300); game++) {
        char name[32];
        const wpcron_options options = {.name = name, .flags = WPCRON_RELAXED | WPCRON_NO_THREADS};

        seed = (unsigned)game;
        assert_true(snprintf(name, sizeof(name), "game-%d", game) > 0);
        close_handle(site, site->handles[1]);
        equip(site, reopen(site, options));
        if (site->backend->traits & HANDLES)
            equip(site, open_handle(site, options));
        for (int round = 0; round < 12; round++)
            play_round(site, options);
    }
    assert_true(site->runs > 100);
}

int main(void)
{
    const struct site_case cases[] = {CASE(handles_agree_with_each_other_and_with_the_store_after_random_calls, 0)};

    return run_on_every_store(cases);
}
