#include "fuzz/support/exercise.h"

#include "state/document.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) require((condition), #condition)
#define NOW INT64_C(1893974400)

static void require(bool holds, const char *condition)
{
    if (holds)
        return;
    fprintf(stderr, "%s does not hold (last error: %s)\n", condition, wpcron_error_message());
    abort();
}

bool is_at_the_end_of_counting(const uint8_t *data, size_t size)
{
    for (size_t at = 0; at + 8 <= size; at++) {
        if (memcmp(data + at, "90071992", 8) == 0)
            return true;
    }
    return false;
}

wpcron_store store_with_blob(struct text blob, uint64_t revision, bool journal)
{
    wpcron_store store;

    REQUIRE(wpcron_memory_store(&store) == 0);
    REQUIRE(store.update_option(store.data, "cron", blob.size ? blob.bytes : "", blob.size, 0, revision) == 0);
    if (!journal) {
        store.append = NULL;
        store.read = NULL;
        store.fold = NULL;
    }
    return store;
}

struct buffer maybe_sealed(const uint8_t *data, size_t size)
{
    struct buffer bytes = {0};
    bool sealed = size && data[size - 1] == '!';

    buffer_add(&bytes, data, size - sealed);
    if (sealed)
        document_seal(&bytes);
    return bytes;
}

static int64_t read_clock(void *)
{
    return NOW;
}

static int act(wpcron *cron, const wpcron_event *event, void *)
{
    REQUIRE(event->args != NULL);
    wpcron_next_scheduled(cron, event->hook, event->args);
    return event->id % 3 == 0;
}

static int look_at_event(wpcron *cron, const wpcron_event *event, void *)
{
    wpcron_add_action(cron, event->hook, act, NULL, 10);
    wpcron_set_policy(cron, event->hook, &(wpcron_policy){.retries = 1, .missed = (wpcron_missed)(event->id % 3)});
    return 0;
}

static int look_at_run(wpcron *, const wpcron_run *run, void *)
{
    REQUIRE(run->event.args && run->outcome && run->message && run->log);
    return 0;
}

static wpcron *open_on(const wpcron_store *store)
{
    const wpcron_options options = {.store = store, .flags = WPCRON_NO_THREADS, .clock = read_clock, .busy_ms = 1};
    wpcron *cron = NULL;

    REQUIRE(wpcron_open(&cron, &options) == 0);
    return cron;
}

static void look(wpcron *cron)
{
    json_t *report = NULL;
    int64_t counts[4];

    wpcron_each(cron, &(wpcron_query){.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS}, look_at_event,
                NULL);
    wpcron_each_run(cron, NULL, look_at_run, NULL);
    wpcron_each_run(cron, &(wpcron_query){.text = "a", .flags = WPCRON_DESCENDING}, look_at_run, NULL);
    wpcron_histogram(cron, &(wpcron_query){.status = WPCRON_STATUS_COMPLETE, .since = NOW - 200000}, 86400, counts, 4);
    wpcron_status(cron, &report);
    json_decref(report);
    wpcron_health(cron, &report);
    json_decref(report);
}

static void change(wpcron *cron)
{
    wpcron_retry(cron, &(wpcron_query){.status = WPCRON_STATUS_FAILED | WPCRON_STATUS_CANCELED});
    wpcron_run_now(cron, &(wpcron_query){.flags = WPCRON_EVERYTHING, .limit = 2});
    wpcron_run_due(cron, &(wpcron_limits){.count = 20});
    wpcron_cancel(cron, &(wpcron_query){.flags = WPCRON_EVERYTHING, .limit = 1});
    wpcron_clean(cron, &(wpcron_query){.status = WPCRON_STATUS_CANCELED});
    wpcron_schedule_event(cron, NOW, "daily", "added", NULL);
}

void exercise(wpcron_store *store, bool forged)
{
    const wpcron_query all = {.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS};
    wpcron *cron = open_on(store);
    int64_t verdict = wpcron_verify(cron);

    REQUIRE(verdict >= 0 || verdict == WPCRON_CORRUPT || verdict == WPCRON_TOO_NEW);
    look(cron);
    /* Damage that a handle does not notice must not spread, so half of such stores are used as they are. */
    int64_t count = wpcron_count(cron, &all);
    if (verdict == WPCRON_CORRUPT && (count < 0 || count % 2)) {
        json_t *report = NULL;
        int result = wpcron_salvage(cron, &report);
        REQUIRE(result == 1 || result == WPCRON_TOO_NEW);
        json_decref(report);
        verdict = result;
        look(cron);
    }

    bool loads = wpcron_count(cron, &all) >= 0;
    change(cron);
    count = wpcron_count(cron, &all);
    REQUIRE(forged || loads == (count >= 0));
    wpcron_close(cron);
    cron = open_on(store);
    REQUIRE(wpcron_count(cron, &all) == count || forged);
    REQUIRE(verdict < 0 || wpcron_verify(cron) >= 0 || forged);
    wpcron_close(cron);
    wpcron_free_store(store);
}
