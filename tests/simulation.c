/* Handles share a store that fails, leaves writes in doubt and gives stale loads, while runners die and the clock
 * jumps. The linker gives the library a monotonic clock and random numbers that follow from the seed, so a failure
 * prints a WPCRON_SEED that plays the same game again. */
#include "support/model.h"

#include <stdlib.h>
#include <string.h>

#define ONE_OF(array) (array)[below(COUNT_OF(array))]

enum {
    PLAYERS = 3,
    STEPS = 250
};

enum tier {
    SIGNALLED_JOURNAL,
    POLLED_JOURNAL,
    OPTION_ONLY
};

struct player {
    struct faulty_store faulty;
    wpcron *cron;
    bool dying; /* in its next action */
    bool dead;
};

static struct game {
    unsigned random;
    int64_t monotonic_ns;
    int64_t leaps; /* the seconds by which the clock has jumped ahead */
    int64_t error; /* and by which it is wrong now */
    wpcron_store store;
    wpcron_option old_blob;
    wpcron *auditor; /* meets no fault, and has no callbacks */
    struct player players[PLAYERS];
    struct model model;
    bool orderly;        /* this pass has nothing to excuse it from the order of running */
    struct job previous; /* in that pass */
} game;

static int total_runs;
static int total_mishaps;

static int below(size_t bound)
{
    return rand_r(&game.random) % (int)bound;
}

int64_t __wrap_clock_monotonic_ns(void);
void __wrap_clock_sleep_ns(int64_t duration);
uint64_t __wrap_os_random(void);

int64_t __wrap_clock_monotonic_ns(void)
{
    return game.monotonic_ns += 1000;
}

void __wrap_clock_sleep_ns(int64_t duration)
{
    game.monotonic_ns += duration;
    game.model.travelled = game.monotonic_ns / 1000000000 + game.leaps;
}

uint64_t __wrap_os_random(void)
{
    uint64_t high = (uint64_t)rand_r(&game.random);

    return high << 32 | (uint64_t)rand_r(&game.random);
}

static int64_t read_clock(void *)
{
    return game.model.now;
}

static void pass_time(int64_t seconds)
{
    game.model.now += seconds;
    __wrap_clock_sleep_ns(seconds * 1000000000);
}

static void set_clock_wrong_by(int64_t error)
{
    game.leaps += error > game.error ? error - game.error : 0;
    game.model.now += error - game.error;
    game.error = error;
    pass_time(0);
}

static wpcron *open_on(const wpcron_store *store)
{
    wpcron *cron = NULL;

    assert_ok(wpcron_open(&cron, &OPTIONS(.store = store, .flags = WPCRON_NO_THREADS, .clock = read_clock,
                                          .lease_ms = LEASE * 1000, .busy_ms = 20, .history_size = 1 << 20)));
    return cron;
}

/* Whether a call's change is in the store, given what it returned and what the auditor finds. */
static bool took_effect(int64_t result, int64_t expected, bool found)
{
    if (result >= 0)
        EXPECT(&game.model, result == expected && found);
    else if (result != WPCRON_OUTCOME_UNKNOWN)
        EXPECT(&game.model, (result == WPCRON_STORE_FAILED || result == WPCRON_BUSY) && !found);
    return found;
}

static int take_id(wpcron *, const wpcron_event *event, void *data)
{
    *(int64_t *)data = event->id;
    return 0;
}

static void enqueue(wpcron *cron, int64_t delay)
{
    static const char *const hooks[] = {"a", "a", "a", "b", "once"};
    static const int64_t intervals[] = {0, 0, 0, 0, 0, 0, 90, HOUR};
    struct model *model = &game.model;
    int place = model->count++;
    struct job job = {.due = model->now + delay, .asked = model->now + delay, .stage = JOB_WAITING};
    json_t *args = json("[%d]", place);
    int64_t id = 0;

    job.hook = ONE_OF(hooks);
    job.priority = 1 + below(3);
    job.interval = ONE_OF(intervals);
    EXPECT(model, model->count < MOST_JOBS);
    int64_t result = wpcron_enqueue(
        cron,
        EVENT(.hook = job.hook, .args = args, .timestamp = job.due, .interval = job.interval, .priority = job.priority),
        1, &id);
    if (took_effect(result, 1, wpcron_each(game.auditor, QUERY(.args = args), take_id, &job.id) == 1))
        model->jobs[place] = job;
    EXPECT(model, result < 0 || id == job.id);
}

static struct job *some_job(void)
{
    for (int tries = 0; tries < 20 && game.model.count; tries++) {
        struct job *job = &game.model.jobs[below((size_t)game.model.count)];

        if (job->stage == JOB_WAITING)
            return job;
    }
    return NULL;
}

static void cancel(wpcron *cron, struct job *job)
{
    const wpcron_query query = {.id = job->id, .status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS};
    int64_t result = wpcron_cancel(cron, &query);
    /* A claimed event stays in view, so only canceling it again tells. */
    int64_t again = result < 0 ? wpcron_cancel(game.auditor, &query) : 0;

    took_effect(result, 1, again == 0);
    job->stage = JOB_CANCELED;
}

static void postpone(wpcron *cron, struct job *job)
{
    int64_t due = job->due + 1 + below(100);
    int64_t result = wpcron_edit(cron, QUERY(.id = job->id), EVENT(.timestamp = due), WPCRON_EDIT_TIMESTAMP);

    if (took_effect(result, 1, wpcron_count(game.auditor, QUERY(.id = job->id, .since = due)) == 1))
        job->due = job->asked = due;
}

static void toggle_pause(wpcron *cron)
{
    bool wanted = !game.model.paused;
    int64_t result = (wanted ? wpcron_pause : wpcron_resume)(cron, "b", NULL);

    if (took_effect(result, 1, json_array_size(status_at(game.auditor, "paused.hooks")) == wanted))
        game.model.paused = wanted;
}

static bool is_in_order(const struct job *first, const struct job *second)
{
    if (first->priority != second->priority)
        return first->priority < second->priority;
    return first->due != second->due ? first->due < second->due : first->id < second->id;
}

static int act(wpcron *, const wpcron_event *event, void *data)
{
    struct player *player = data;

    if (player->dead) /* what a dead process would not have done */
        return 0;

    const struct job *job = model_run(&game.model, event);
    EXPECT(&game.model, !game.orderly || is_in_order(&game.previous, job));
    game.previous = *job;
    total_runs++;

    struct job *other = game.orderly && below(8) == 0 ? some_job() : NULL;
    if (other)
        cancel(game.auditor, other);
    /* Where a look costs a call, a runner goes on for up to 8 ms without one. */
    __wrap_clock_sleep_ns(below(10) && !other ? 100000 : 8000000);
    player->dead = player->dying;
    if (player->dead)
        inject(&player->faulty, (struct fault){.on = ON_ANY, .times = -1, .result = WPCRON_STORE_FAILED});
    return 0;
}

static void start_player(struct player *player)
{
    wpcron_close(player->cron);
    *player = (struct player){0};
    wrap_store(&player->faulty, &game.store);
    player->cron = open_on(&player->faulty.table);
    on(player->cron, "a", act, player);
    on(player->cron, "b", act, player);
    on(player->cron, "once", act, player);
    assert_ok(wpcron_set_policy(player->cron, "once", POLICY(.at_most_once = 1)));
}

/* Another handle writes, and may fold, in the midst of a call to the store. */
static void intrude(void *)
{
    for (int i = below(8) ? 1 : 20; i > 0; i--)
        assert_ok(wpcron_save_schedule(game.auditor, "noise", 1 + below(1000000), NULL));
    if (below(2)) {
        assert_ok(wpcron_close(game.auditor));
        game.auditor = open_on(&game.store);
    }
}

static struct fault choose_fault(struct player *player)
{
    static const int times[] = {1, 1, 2, 3, -1};
    static const unsigned calls[] = {ON_ANY, ON_ANY, ON_COMMIT, ON_WRITE, ON_GET | ON_READ, ON_SIDE};
    struct fault fault = {.on = ONE_OF(calls), .result = WPCRON_STORE_FAILED};

    fault.after = below(4);
    fault.times = ONE_OF(times);
    if (below(2) && (fault.on &= ON_WRITE)) {
        fault.result = WPCRON_OUTCOME_UNKNOWN;
        fault.performed = below(2);
    }
    if (!game.store.lock && fault.times > 0 && below(2)) {
        fault.meanwhile = intrude;
        fault.result = below(3) ? fault.result : 0;
    }
    if (game.old_blob.bytes && below(4) == 0) {
        /* No handle can tell that a load is stale before it has seen a newer one. */
        EXPECT(&game.model, wpcron_count(player->cron, NULL) >= 0);
        fault = (struct fault){.on = ON_GET, .after = fault.after, .times = 3, .stale = &game.old_blob};
    }
    return fault;
}

static bool is_any_claimed(void)
{
    bool claimed = false;

    for (int i = 0; i < game.model.count; i++)
        claimed |= game.model.jobs[i].claimed;
    return claimed;
}

static void check_that_all_ran(void)
{
    const struct model *model = &game.model;

    for (const struct job *job = model->jobs; job < model->jobs + model->count; job++) {
        EXPECT(model, !model_is_due(model, job) && !job->claimed);
        if (job->stage == JOB_WAITING && job->due != job->asked && job->interval)
            EXPECT(model, job->due <= model->now + 30 * MINUTE + job->interval);
    }
}

static void run_pass_of(struct player *player, bool faulty)
{
    int64_t limit = below(4) ? 0 : 1 + below(3);

    player->dying = !faulty && below(12) == 0;
    game.orderly = !faulty && !player->dying && !is_any_claimed();
    game.previous = (struct job){0};
    int64_t result = wpcron_run_due(player->cron, LIMITS(.count = limit));
    faulty = player->faulty.injected;
    EXPECT(&game.model, result >= 0 || faulty);
    if (player->dead)
        start_player(player);
    model_compare(&game.model, game.auditor, faulty);
    total_mishaps += faulty && is_any_claimed();
    if (game.orderly && !limit)
        check_that_all_ran();
    game.orderly = player->dying = false;
}

static void take_step(struct player *player)
{
    static const int64_t errors[] = {0, 0, 0, 0, -5, 10 * MINUTE, YEAR};
    bool faulty = below(2);
    int choice = below(20);
    struct job *job = some_job();

    if (faulty)
        inject(&player->faulty, choose_fault(player));
    if (choice < 6)
        enqueue(player->cron, below(2) ? -below(3) : below(300));
    else if (choice < 12)
        run_pass_of(player, faulty);
    else if (choice == 12 && job)
        cancel(player->cron, job);
    else if (choice == 13 && job && !job->claimed)
        postpone(player->cron, job);
    else if (choice == 14)
        toggle_pause(player->cron);
    else if (choice == 15)
        start_player(player);
    else if (choice == 16)
        set_clock_wrong_by(ONE_OF(errors));
    else
        pass_time(below(2 * (size_t)LEASE));
    inject(&player->faulty, (struct fault){0});
    model_compare(&game.model, game.auditor, false);
}

static void keep_old_blob(void)
{
    wpcron_option blob = {0};

    assert_ok(game.store.get_option(game.store.data, "cron", &blob));
    game.old_blob = blob;
    if (blob.bytes)
        keep(blob.bytes);
}

/* Once the faults are over, the ticks of one handle see to everything. */
static void settle(wpcron *cron)
{
    set_clock_wrong_by(0);
    model_compare(&game.model, game.auditor, false);
    pass_time(11 * MINUTE); /* a tick does not notice so small a step back, and waits for the lease's own time */
    for (int round = 0; round < 3; round++) {
        pass_time(LEASE + 1);
        for (int ticks = 0; wpcron_tick(cron) != 0; ticks++)
            EXPECT(&game.model, ticks < 100);
        model_compare(&game.model, game.auditor, false);
    }
    check_that_all_ran();
    model_compare_history(&game.model, game.auditor);
    EXPECT(&game.model, wpcron_verify(cron) == wpcron_count(game.auditor, NULL));
}

static void play(int seed)
{
    enum tier tier = (enum tier)(seed % 3);
    wpcron_store memory;

    game = (struct game){.random = (unsigned)seed, .monotonic_ns = 1, .model = {.seed = seed, .now = T}};
    assert_ok(wpcron_memory_store(&memory));
    game.store = memory;
    if (tier != SIGNALLED_JOURNAL)
        game.store = (wpcron_store){.version = memory.version,
                                    .data = memory.data,
                                    .get_option = memory.get_option,
                                    .update_option = memory.update_option,
                                    .append = tier == POLLED_JOURNAL ? memory.append : NULL,
                                    .read = tier == POLLED_JOURNAL ? memory.read : NULL,
                                    .fold = tier == POLLED_JOURNAL ? memory.fold : NULL};
    if (seed % 2) {
        game.store.lock = NULL;
        game.store.unlock = NULL;
    }
    game.auditor = open_on(&game.store);
    for (int i = 0; i < PLAYERS; i++)
        start_player(&game.players[i]);
    for (; game.model.step < STEPS; game.model.step++) {
        if (tier == OPTION_ONLY && below(10) == 0)
            keep_old_blob();
        take_step(&ONE_OF(game.players));
    }
    settle(ONE_OF(game.players).cron);
    for (int i = 0; i < PLAYERS; i++)
        assert_ok(wpcron_close(game.players[i].cron));
    assert_ok(wpcron_close(game.auditor));
    wpcron_free_store(&memory);
    release_kept();
}

static void the_rules_hold_whatever_befalls_the_store_the_runners_and_the_clock(void **)
{
    const char *chosen = getenv("WPCRON_SEED");

    if (chosen) {
        play((int)strtol(chosen, NULL, 10));
        return;
    }
    for (int seed = 1; seed <= soak(90, 9000); seed++)
        play(seed);
    assert_true(total_runs > 3000 && total_mishaps > 150);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rules_hold_whatever_befalls_the_store_the_runners_and_the_clock),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
