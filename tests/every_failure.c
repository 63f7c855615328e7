/* Each piece of work is done from open to close while the first allocation fails, then the second, and so on; and
 * likewise the calls to the store. The error must be honest, nothing may leak, and the store must then hold the old
 * state or the new one. The linker wraps the allocator for this program alone. */
#include "support/actions.h"
#include "support/allocator.h"

#include <string.h>

struct trial {
    struct site *site;
    const struct work *work;
    wpcron_store store;
    struct faulty_store faulty;
    wpcron *source;
    json_t *args;
};

struct work {
    const char *name;
    int64_t (*call)(const struct trial *trial, wpcron *cron);
    enum {
        ONE_COMMIT,
        RUNNING, /* these take several commits, so what is compared is the state after doing them again */
        CLEANING,
        REPAIRING
    } kind;
};

/* A fault without `on` is one of memory. */
static const struct fault *const no_fault = &(struct fault){.after = -1};

/* No power is lost here, and thousands of stores would wait for the disk. */
int __wrap_fsync(int file);
int __wrap_fdatasync(int file);

int __wrap_fsync(int file)
{
    return file < 0 ? -1 : 0;
}

int __wrap_fdatasync(int file)
{
    return __wrap_fsync(file);
}

static int create_memory(wpcron_store *store, const char *)
{
    return wpcron_memory_store(store);
}

static int create_file(wpcron_store *store, const char *directory)
{
    return wpcron_file_store(store, directory, 0);
}

static int create_option(wpcron_store *store, const char *directory)
{
    int error = create_memory(store, directory);

    *store = (wpcron_store){.version = store->version,
                            .data = store->data,
                            .get_option = store->get_option,
                            .update_option = store->update_option,
                            .destroy = store->destroy};
    return error;
}

static int create_exclusive(wpcron_store *store, const char *directory)
{
    int error = create_option(store, directory);

    store->flags = WPCRON_STORE_EXCLUSIVE;
    return error;
}

const struct backend *list_backends(void)
{
    static const struct backend backends[] = {{.name = "memory", .create = create_memory},
                                              {.name = "file", .traits = FILE_STORE, .create = create_file},
                                              {.name = "option", .create = create_option},
                                              {.name = "exclusive", .create = create_exclusive},
                                              {0}};

    return backends;
}

static int64_t schedule(const struct trial *trial, wpcron *cron)
{
    return wpcron_ensure_event(cron, T + 9, "kept", "b", trial->args);
}

static int64_t enqueue(const struct trial *trial, wpcron *cron)
{
    const wpcron_event batch[] = {{.hook = "a", .args = trial->args, .group = "g", .flags = WPCRON_UNIQUE},
                                  {.hook = "c", .cron = "@daily", .timestamp = T + 1},
                                  {.hook = "a", .interval = 60}};

    return wpcron_enqueue(cron, batch, COUNT_OF(batch), NULL);
}

static int64_t edit(const struct trial *trial, wpcron *cron)
{
    return wpcron_edit(cron, QUERY(.hook = "a"), EVENT(.group = "h", .args = trial->args),
                       WPCRON_EDIT_GROUP | WPCRON_EDIT_ARGS);
}

static int64_t merge(const struct trial *trial, wpcron *cron)
{
    return wpcron_merge(cron, trial->source, 0);
}

static int64_t salvage(const struct trial *, wpcron *cron)
{
    json_t *report = NULL;
    int result = wpcron_salvage(cron, &report);

    assert_int_equal(result >= 0, report != NULL);
    json_decref(report);
    return result;
}

#define WORK(name, expression)                                                                                         \
    static int64_t name([[maybe_unused]] const struct trial *trial, wpcron *cron)                                      \
    {                                                                                                                  \
        return expression;                                                                                             \
    }

WORK(cancel, wpcron_unschedule_hook(cron, "a"))
WORK(run_now, wpcron_run_now(cron, QUERY(.hook = "b")))
WORK(retry, wpcron_retry(cron, QUERY(.hook = "fails")))
WORK(pause_group, wpcron_pause(cron, NULL, "g"))
WORK(save_schedule, wpcron_save_schedule(cron, "another", 9, "Another"))
WORK(run, wpcron_run_due(cron, NULL))
WORK(clean, wpcron_clean(cron, QUERY(.hook = "fails")))

static const struct work works[] = {
    {"schedule", schedule, ONE_COMMIT}, {"enqueue", enqueue, ONE_COMMIT},
    {"cancel", cancel, ONE_COMMIT},     {"edit", edit, ONE_COMMIT},
    {"run_now", run_now, ONE_COMMIT},   {"retry", retry, ONE_COMMIT},
    {"pause", pause_group, ONE_COMMIT}, {"save_schedule", save_schedule, ONE_COMMIT},
    {"merge", merge, ONE_COMMIT},       {"run", run, RUNNING},
    {"clean", clean, CLEANING},         {"salvage", salvage, REPAIRING},
};

static int log_and_fail(wpcron *cron, const wpcron_event *event, void *data)
{
    wpcron_log(cron, "a line");
    return failing(cron, event, data);
}

/* So that the series is changed while it runs. */
static int move_self(wpcron *cron, const wpcron_event *event, void *data)
{
    wpcron_edit(cron, QUERY(.id = event->id), EVENT(.timestamp = T + DAY), WPCRON_EDIT_TIMESTAMP);
    return counted(cron, event, data);
}

static void observe(wpcron *, const wpcron_run *run, void *)
{
    assert_non_null(run->event.args);
}

/* The history is so small that every pass seals, and joins segments. */
static int open_trial(struct trial *trial, wpcron **cron)
{
    struct site *site = trial->site;
    int error = wpcron_open(cron, &OPTIONS(.store = &trial->faulty.table, .flags = WPCRON_NO_THREADS, .busy_ms = 2,
                                           .history_size = 32000, .observer = observe, .clock = injected_clock,
                                           .clock_data = (void *)&site->now));

    error = error ? error : wpcron_add_action(*cron, "a", counted, site, 10);
    error = error ? error : wpcron_add_action(*cron, "moves", move_self, site, 10);
    return error ? error : wpcron_add_action(*cron, "fails", log_and_fail, site, 10);
}

/* Cuts a brace out of the first event, and the first segment short. */
static void damage(const struct trial *trial)
{
    const wpcron_store *store = &trial->store;
    wpcron_session session = {.name = "cron", .busy_ms = 1000, .data = store->data};
    wpcron_option blob = {0};

    assert_ok(store->open ? store->open(store->data, &session) : 0);
    assert_ok(store->get_option(session.data, "cron", &blob));
    char *bytes = memcpy(repeated('\0', blob.size), keep(blob.bytes), blob.size);
    *strchr(strstr(bytes, "\"events\""), '{') = '?';
    assert_ok(store->fold ? store->fold(session.data, "cron", blob.revision, bytes, blob.size)
                          : store->update_option(session.data, "cron", bytes, blob.size, blob.revision, blob.revision));
    assert_ok(store->update_option(session.data, "cron.history.1", NULL, 0, 1, 2));
    assert_ok(store->update_option(session.data, "cron.history.1", "{", 1, 0, 1));
    if (store->close)
        store->close(session.data);
}

/* A blob, a segment, a journal after them and, for a pass to find, a dead runner's lease. */
static void furnish(struct trial *trial)
{
    wpcron *cron = NULL;

    trial->site->now = T - 2 * HOUR;
    assert_ok(open_trial(trial, &cron));
    add(cron, .hook = "b", .timestamp = T + DAY, .schedule = "daily");
    add_numbered(cron, EVENT(.hook = "a"), 2);
    add(cron, .hook = "fails");
    assert_result(wpcron_run_due(cron, NULL), 3);
    assert_ok(wpcron_close(cron));

    assert_ok(open_trial(trial, &cron));
    assert_ok(wpcron_save_schedule(cron, "kept", 7, "Kept"));
    add_numbered(cron, EVENT(.hook = "a", .timestamp = T), 4);
    add(cron, .hook = "a", .timestamp = T, .cron = "@daily", .group = "g");
    add(cron, .hook = "moves", .timestamp = T, .interval = DAY);
    add(cron, .hook = "fails", .timestamp = T);
    if (trial->work->kind == RUNNING)
        add(cron, .hook = "a", .priority = 1);
    inject(&trial->faulty, (struct fault){.on = ON_WRITE, .after = 1, .times = -1, .result = WPCRON_STORE_FAILED});
    assert_result(wpcron_run_due(cron, NULL), trial->work->kind == RUNNING ? WPCRON_STORE_FAILED : 0);
    inject(&trial->faulty, (struct fault){.on = ON_WRITE, .times = -1, .result = WPCRON_STORE_FAILED});
    wpcron_close(cron);
    inject(&trial->faulty, (struct fault){0});
    if (trial->work->kind == REPAIRING)
        damage(trial);
    trial->site->now = T;
    trial->site->runs = 0;
}

static json_t *story(wpcron *cron)
{
    json_t *schedules = NULL;

    assert_ok(wpcron_get_schedules(cron, &schedules));
    return keep_json(json_pack("[OOoOOO]", events(cron, QUERY(.order = WPCRON_BY_ID), "id hook args due cron group"),
                               status_at(cron, "paused"), schedules, status_at(cron, "counts.complete"),
                               status_at(cron, "counts.failed"), status_at(cron, "counts.canceled")));
}

struct outcome {
    int64_t result;
    bool closed;
    bool met; /* the fault */
    int runs;
    json_t *story;
};

static void arm(struct trial *trial, const struct fault *fault)
{
    if (fault->on)
        inject(&trial->faulty, *fault);
    watch_allocations(fault->on ? -1 : fault->after, fault->times < 0);
}

static bool disarm(struct trial *trial)
{
    bool met = stop_watching_allocations() || trial->faulty.injected;

    inject(&trial->faulty, (struct fault){0});
    return met;
}

/* With no fault at all, the work is left out. */
static struct outcome attempt(struct trial *trial, const struct fault *fault)
{
    char *directory = trial->site->backend->traits & FILE_STORE ? make_directory() : NULL;
    struct outcome outcome = {0};
    wpcron *cron = NULL;

    assert_ok(trial->site->backend->create(&trial->store, directory));
    wrap_store(&trial->faulty, &trial->store);
    furnish(trial);
    if (fault) {
        arm(trial, fault);
        outcome.result = open_trial(trial, &cron);
        outcome.result = outcome.result ? outcome.result : trial->work->call(trial, cron);
        assert_true(outcome.result >= 0 || *wpcron_error_message());
        outcome.closed = wpcron_close(cron) == 0;
        outcome.met = disarm(trial);
    }
    assert_ok(open_trial(trial, &cron));
    trial->site->now += 2 * HOUR;
    if (trial->work->kind != ONE_COMMIT)
        assert_true(trial->work->call(trial, cron) >= 0);
    assert_true(wpcron_verify(cron) > 0);
    outcome.story = story(cron);
    outcome.runs = trial->site->runs;
    assert_ok(wpcron_close(cron));
    wpcron_free_store(&trial->store);
    if (directory)
        remove_directory(directory);
    assert_int_equal(count_watched_allocations(), 0);
    return outcome;
}

static bool is_honest(const struct trial *trial, const struct fault *fault, int64_t result)
{
    if (result == WPCRON_OUTCOME_UNKNOWN)
        return fault->performed || trial->site->backend->traits & FILE_STORE; /* where a sync failed */
    return result == (fault->on ? fault->result : WPCRON_NO_MEMORY);
}

static bool is_right(const struct trial *trial, const struct outcome *outcome, const struct outcome *before,
                     const struct outcome *after)
{
    bool is_new = json_equal(outcome->story, after->story);

    if (trial->work->kind != ONE_COMMIT) /* a run is repeated only where closing said that its end was lost */
        return is_new && (outcome->closed ? outcome->runs == after->runs : outcome->runs >= after->runs);
    if (outcome->result >= 0)
        return is_new && outcome->result == after->result;
    return json_equal(outcome->story, before->story) || (is_new && outcome->result == WPCRON_OUTCOME_UNKNOWN);
}

static void sweep_work(struct trial *trial, struct fault fault)
{
    const struct outcome before = attempt(trial, NULL);
    const struct outcome after = attempt(trial, no_fault);
    /* Making a directory's files takes time, so the quick form samples. */
    int stride = trial->site->backend->traits & FILE_STORE ? soak(fault.on ? 3 : 13, 1) : 1;

    assert_true(after.result >= 0);
    assert_true(trial->work->kind != ONE_COMMIT || !json_equal(before.story, after.story));
    for (;; fault.after += stride) {
        const struct outcome outcome = attempt(trial, &fault);

        if ((outcome.result < 0 && !is_honest(trial, &fault, outcome.result)) ||
            !is_right(trial, &outcome, &before, &after)) {
            print_error("%s gave %d after %d calls went well, with %d runs\n", trial->work->name, (int)outcome.result,
                        fault.after, outcome.runs);
            check_json(outcome.story, after.story, __FILE__, __LINE__);
            fail();
        }
        if (!outcome.met)
            break;
    }
    assert_true(fault.after > 0);
}

static void sweep(struct site *site, struct fault fault)
{
    wpcron_store memory;
    struct trial trial = {.site = site, .args = json("[{'b': 1.5, 'a': '%s'}]", repeated('x', 1500))};

    assert_ok(wpcron_memory_store(&memory));
    trial.source = open_handle(site, OPTIONS(.store = &memory));
    add_numbered(trial.source, EVENT(.hook = "merged"), 3);
    assert_result(wpcron_pause(trial.source, "merged", NULL), 1);
    for (trial.work = works; trial.work < works + COUNT_OF(works); trial.work++)
        sweep_work(&trial, fault);
    close_handle(site, trial.source);
    wpcron_free_store(&memory);
}

static void one_allocation_fails(struct site *site)
{
    sweep(site, (struct fault){0});
}

static void allocations_fail_from_some_point_on(struct site *site)
{
    sweep(site, (struct fault){.times = -1});
}

static void one_call_to_the_store_fails(struct site *site)
{
    sweep(site, (struct fault){.on = ON_ANY, .result = WPCRON_STORE_FAILED});
}

static void the_store_fails_from_some_point_on(struct site *site)
{
    sweep(site, (struct fault){.on = ON_ANY, .times = -1, .result = WPCRON_STORE_FAILED});
}

static void one_write_is_made_but_not_answered(struct site *site)
{
    sweep(site, (struct fault){.on = ON_WRITE, .result = WPCRON_OUTCOME_UNKNOWN, .performed = true});
}

static void writes_are_made_but_not_answered_from_some_point_on(struct site *site)
{
    sweep(site, (struct fault){.on = ON_WRITE, .times = -1, .result = WPCRON_OUTCOME_UNKNOWN, .performed = true});
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(one_allocation_fails, 0),
        CASE(allocations_fail_from_some_point_on, 0),
        CASE(one_call_to_the_store_fails, 0),
        CASE(the_store_fails_from_some_point_on, 0),
        CASE(one_write_is_made_but_not_answered, 0),
        CASE(writes_are_made_but_not_answered_from_some_point_on, 0),
    };

    return run_cases(cases, COUNT_OF(cases));
}
