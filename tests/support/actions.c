#include "actions.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int counted(wpcron *, const wpcron_event *event, void *data)
{
    struct site *site = data;
    const json_t *first = json_array_get(event->args, 0);

    if (json_is_integer(first))
        site->counts[(size_t)json_integer_value(first) % COUNT_OF(site->counts)]++;
    site->runs++;
    return 0;
}

int failing(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    return wpcron_fail(WPCRON_FAILED, "out of paper");
}

int held(wpcron *cron, const wpcron_event *event, void *data)
{
    struct site *site = data;

    counted(cron, event, data);
    int inside = ++site->inside;
    int most = site->most;
    while (most < inside && !atomic_compare_exchange_weak(&site->most, &most, inside))
        continue;
    WAIT_UNTIL(site->released);
    site->inside--;
    return 0;
}

int crashing(wpcron *cron, const wpcron_event *event, void *data)
{
    counted(cron, event, data);
    return raise(SIGKILL);
}

int noted(wpcron *, const wpcron_event *event, void *data)
{
    return json_array_append_new(data, describe_event(event));
}

void *run_pass(void *data)
{
    assert_true(wpcron_run_due(data, NULL) >= 0);
    return NULL;
}

void on(wpcron *cron, const char *hook, wpcron_action *action, void *data)
{
    assert_ok(wpcron_add_action(cron, hook, action, data, 10));
}

json_t *watch(wpcron *cron, const char *hook)
{
    json_t *seen = json("[]");

    on(cron, hook, noted, seen);
    return seen;
}

int64_t add_event(wpcron *cron, const wpcron_event *event)
{
    int64_t id = 0;

    assert_result(wpcron_enqueue(cron, event, 1, &id), 1);
    assert_true(id > 0);
    return id;
}

void add_numbered(wpcron *cron, const wpcron_event *event, int count)
{
    wpcron_event *copies = keep(calloc((size_t)count, sizeof(*copies)));

    for (int i = 0; i < count; i++) {
        copies[i] = *event;
        copies[i].args = keep_json(json_pack("[i]", i));
    }
    assert_result(wpcron_enqueue(cron, copies, (size_t)count, NULL), count);
}

int64_t run_at(struct site *site, int64_t now)
{
    site->now = now;
    return wpcron_run_due(site->cron, NULL);
}

void tick_to_the_end(wpcron *cron)
{
    int64_t began = monotonic_ms();

    assert_result(wpcron_tick(cron), 1);
    if (monotonic_ms() - began >= 50)
        assert_in_range(wpcron_tick(cron), 0, 1);
}

void crash_runner(struct site *site, const char *hook, const wpcron_policy *policy)
{
    pid_t child = start_child();

    if (child == 0) {
        wpcron *cron = open_handle(site, OPTIONS(.flags = WPCRON_NO_THREADS, .lease_ms = 60000));

        on(cron, hook, crashing, site);
        assert_ok(wpcron_set_policy(cron, hook, policy));
        run_pass(cron);
        _exit(0);
    }
    assert_result(wait_for_child(child), -SIGKILL);
}

json_t *describe_event(const wpcron_event *event)
{
    return json_pack("{sI ss so sI sI ss? sI ss? ss? ss? si si si si ss?}", "id", (json_int_t)event->id, "hook",
                     event->hook, "args", json_deep_copy(event->args), "timestamp", (json_int_t)event->timestamp, "due",
                     (json_int_t)(event->timestamp - T), "schedule", event->schedule, "interval",
                     (json_int_t)event->interval, "cron", event->cron, "timezone", event->timezone, "group",
                     event->group, "priority", event->priority, "flags", (int)event->flags, "status",
                     (int)event->status, "attempt", event->attempt, "idempotency_key", event->idempotency_key);
}

json_t *describe_run(const wpcron_run *run)
{
    json_t *description = describe_event(&run->event);
    json_t *more =
        json_pack("{sI ss sI sI ss ss ss so?}", "number", (json_int_t)run->number, "outcome", run->outcome,
                  "started_ms", (json_int_t)run->started_ms, "duration_us", (json_int_t)run->duration_us, "trigger",
                  run->trigger, "runner", run->runner, "message", run->message, "log", json_deep_copy(run->log));

    assert_int_equal(json_object_update_new(description, more), 0);
    return description;
}

static json_t *pick_row(const json_t *object, const char *fields)
{
    json_t *row = json("[]");

    while (*fields) {
        size_t length = strcspn(fields, " ");

        assert_int_equal(json_array_append(row, json_object_getn(object, fields, length)), 0);
        fields += length + (fields[length] == ' ');
    }
    return json_array_size(row) == 1 ? json_array_get(row, 0) : row;
}

json_t *pick(const json_t *list, const char *fields)
{
    json_t *rows = json("[]");

    for (size_t i = 0; i < json_array_size(list); i++)
        assert_int_equal(json_array_append(rows, pick_row(json_array_get(list, i), fields)), 0);
    return rows;
}

json_t *events(wpcron *cron, const wpcron_query *query, const char *fields)
{
    json_t *list = json("[]");
    int64_t visited = wpcron_each(cron, query, noted, list);

    assert_result(visited, (int64_t)json_array_size(list));
    return pick(list, fields);
}

static int note_run(wpcron *, const wpcron_run *run, void *data)
{
    return json_array_append_new(data, describe_run(run));
}

json_t *history(wpcron *cron, const wpcron_query *query, const char *fields)
{
    json_t *list = json("[]");
    int64_t visited = wpcron_each_run(cron, query, note_run, list);

    assert_result(visited, (int64_t)json_array_size(list));
    return pick(list, fields);
}

json_t *status_at(wpcron *cron, const char *path)
{
    json_t *status = NULL;

    assert_ok(wpcron_status(cron, &status));
    return json_at(keep_json(status), path);
}

json_t *finding(wpcron *cron, const char *kind)
{
    json_t *report = NULL;

    assert_in_range(wpcron_health(cron, &report), 0, 2);
    const json_t *findings = json_at(keep_json(report), "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *found = json_array_get(findings, i);

        assert_true(json_string_length(json_at(found, "message")) > 0);
        assert_true(json_string_length(json_at(found, "remedy")) > 0);
        if (strcmp(json_string_value(json_at(found, "kind")), kind) == 0)
            return found;
    }
    return NULL;
}

wpcron_option stored_option(struct site *site, const char *name)
{
    const wpcron_store *store = &site->store;
    wpcron_session session = {.name = "cron", .busy_ms = 10000, .data = store->data};
    wpcron_option option = {0};

    if (store->open)
        assert_ok(store->open(store->data, &session));
    assert_ok(store->get_option(session.data, name, &option));
    if (store->close)
        store->close(session.data);
    if (option.bytes)
        option.bytes = memcpy(repeated('\0', option.size), keep(option.bytes), option.size);
    return option;
}

void overwrite_option(struct site *site, const char *name, const char *bytes, size_t size)
{
    uint64_t revision = stored_option(site, name).revision;

    assert_ok(site->store.update_option(site->store.data, name, bytes, size, revision, revision));
}
