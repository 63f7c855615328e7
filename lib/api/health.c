/* What is wrong with the schedule, and what to do about it. */
#include "api/handle.h"

enum {
    LATE = 10, /* seconds; where ticks are disabled, system cron is given WordPress's longer times */
    MISSED = 300,
    LATE_WITHOUT_TICKS = 900,
    MISSED_WITHOUT_TICKS = 3600,
    LONG_RUN = 3600,
    FAILURES_IN_A_ROW = 3,
    FAILURES_FORGOTTEN = 7 * 86400, /* of a hook that has nothing pending */
    UNANSWERED = 3,
    MOST_OF_A_KIND = 50
};

/* The critical kinds come first. */
enum kind {
    NO_PASS,
    NO_SPAWN,
    MISSED_EVENTS,
    STUCK,
    FAILING,
    LATE_EVENTS,
    NO_CALLBACK,
    NO_SCHEDULE,
    DUPLICATES,
    ON_HOLD,
    KIND_COUNT
};

/* Two strings for each: its name, and the remedy. */
#define KINDS                                                                                                          \
    "no_recent_pass\0Check that the host ticks. With little traffic, use wpcron_start() or system cron.\0"             \
    "spawn_unanswered\0Have the spawner call wpcron_run_due() on the same store.\0"                                    \
    "missed\0Check that a runner with this callback is up, and not held by a slow job.\0"                              \
    "stuck\0Restart that runner if it hangs. If it is gone, a pass takes over.\0"                                      \
    "repeated_failures\0Find the cause in its history, then retry the failed runs.\0"                                  \
    "late\0Run passes more often, or add workers.\0"                                                                   \
    "no_callback\0Add the callback, or unschedule the hook.\0"                                                         \
    "unknown_schedule\0Add it again, or edit its events, which keep their stored interval.\0"                          \
    "duplicate_series\0Use wpcron_ensure_event(), and run `wpcron event dedupe`.\0"                                    \
    "paused\0Resume when the work should go on."

enum {
    WARNING = 1,
    CRITICAL
};

#define LEVELS "ok\0warning\0critical"

struct report {
    struct walk walk;
    const struct matcher *matcher;
    json_t *duplicates; /* by hook */
    const struct state *state;
    int64_t now;
    int64_t last_pass;
    int64_t missed_before;
    int64_t missed;
    json_t *findings; /* by kind; NULL for want of memory */
    uint8_t counts[KIND_COUNT];
    bool ticks;
    int level;
};

/* Takes over `message`. */
static void find(struct report *report, enum kind kind, const char *hook, int64_t count, json_t *message)
{
    size_t place = 0;

    if (report->counts[kind] == MOST_OF_A_KIND) {
        json_decref(message);
        return;
    }
    for (unsigned earlier = 0; earlier <= kind; earlier++)
        place += report->counts[earlier];

    int level = kind <= STUCK ? CRITICAL : WARNING;
    const char *name = string_at(KINDS, 2 * (int)kind);
    json_t *finding = json_pack("{ssssss?sIsoss}", "kind", name, "severity", string_at(LEVELS, level), "hook", hook,
                                "count", (json_int_t)count, "message", message, "remedy", string_at(name, 1));
    give(&report->findings, json_array_insert_new(report->findings, place, finding));
    report->counts[kind]++;
    report->level = level > report->level ? level : report->level;
}

/* Of counts that add_to() has made: without them, the report would leave something out. */
static void release(struct report *report, json_t *counts)
{
    give(&report->findings, counts ? 0 : WPCRON_NO_MEMORY);
    json_decref(counts);
}

static void find_events(struct report *report, enum kind kind, const char *hook, int64_t count, const char *what)
{
    if (count)
        find(report, kind, hook, count,
             json_sprintf("%lld event%s of \"%s\" %s", (long long)count, count == 1 ? "" : "s", hook, what));
}

static void examine_hook(struct report *report, const struct hook *hook)
{
    const struct state *state = report->state;
    const char *name = hook->name.bytes;
    int64_t missed = tally_hook(state, hook, report->missed_before - 1).due;
    struct tally late = tally_hook(state, hook, report->now - (report->ticks ? LATE : LATE_WITHOUT_TICKS) - 1);

    if (hook_callback(state, hook) == CALLBACK_NONE) {
        find_events(report, NO_CALLBACK, name, late.pending, "cannot run: no runner has a callback for it.");
        return;
    }
    report->missed += missed;
    find_events(report, MISSED_EVENTS, name, missed,
                report->ticks ? "should have run over 5 minutes ago." : "should have run over an hour ago.");
    find_events(report, LATE_EVENTS, name, late.due - missed, "should have run by now.");
    if (late.next <= report->now && !late.due && !setting(state, PAUSED, "all"))
        find_events(report, ON_HOLD, name, late.paused, "must wait out a pause.");
}

static void examine_passes(struct report *report, const struct runner *runner)
{
    int64_t last = report->last_pass;
    int unanswered = runner->unanswered;

    if (report->missed && last < report->missed_before)
        find(report, NO_PASS, NULL, report->missed,
             json_sprintf(last ? "Events are overdue, and none has run for %lld minutes."
                               : "Events are overdue, and none has ever run.",
                          (long long)(report->now - last) / 60));
    if (unanswered >= UNANSWERED && (int32_t)(report->state->claims & INT32_MAX) == runner->claims_at_spawn)
        find(report, NO_SPAWN, NULL, unanswered,
             json_sprintf("%d passes in a row were spawned, and none began.", unanswered));
    if (setting(report->state, PAUSED, "all"))
        find(report, ON_HOLD, NULL, 0, json_sprintf("Everything is paused."));
}

static void examine_lease(struct report *report, const struct lease *lease, int64_t now_ms)
{
    const struct terms *terms = &lease->terms;
    const struct claim *claim = lease->claims;
    int64_t age = report->now - terms->started;

    while (!claim->event)
        claim++;

    const struct hook *hook = claim->event->lane->hook;
    bool silent = now_ms > terms->renewed_ms + terms->length_ms;
    if (silent || age > (hook->policy.time_limit_ms ? hook->policy.time_limit_ms / 1000 + 1 : LONG_RUN))
        find(report, STUCK, hook->name.bytes, (int64_t)lease->open,
             json_sprintf("\"%s\" was begun %lld seconds ago by %s, %s.", hook->name.bytes, (long long)age,
                          lease->names[0], silent ? "which has fallen silent" : "and still runs"));
}

static void examine_failures(struct report *report)
{
    const json_t *failures = NULL;

    for (const char *name = NULL; (failures = object_next(report->state->settings[FAILURES], &name));) {
        int64_t count = object_integer(failures, "count");
        const struct hook *hook = state_hook(report->state, text_of(name));
        if (count >= FAILURES_IN_A_ROW &&
            ((hook && hook->lanes) || object_integer(failures, "last") > report->now - FAILURES_FORGOTTEN))
            find(report, FAILING, name, count,
                 json_sprintf("\"%s\" has failed %lld times in a row.", name, (long long)count));
    }
}

static void examine_schedules(struct report *report, const json_t *known)
{
    const struct state *state = report->state;
    const json_t *count = NULL;

    /* Until a runner has announced itself, an operator's tool cannot know what the host has in code. */
    if (!state_knows_runners(state))
        return;

    json_t *used = schedules_in_use(state);
    for (const char *name = NULL; (count = object_next(used, &name));) {
        if (!json_object_get(known, name))
            find(report, NO_SCHEDULE, NULL, json_integer_value(count),
                 json_sprintf("The schedule \"%s\" is in use, but not registered.", name));
    }
    release(report, used);
}

/* Under the lock. */
static int examine(struct report *report, wpcron *cron, const json_t *schedules)
{
    struct ledger *ledger = &cron->ledger;
    int64_t now_ms = 0;
    size_t place = 0;
    int error = ledger->state.leases ? ledger_lease_clock(ledger, false, &now_ms) : 0;

    for (const struct hook *hook = NULL; (hook = table_next(&ledger->state.hooks, &place));)
        examine_hook(report, hook);
    for (const struct lease *lease = ledger->state.leases; lease; lease = lease->next)
        examine_lease(report, lease, report->now * 1000 + ledger->clock_offset_ms);
    report->last_pass = last_pass(cron);
    examine_passes(report, &cron->runner);
    examine_failures(report);
    examine_schedules(report, schedules);
    return error;
}

static enum step count_duplicate(struct walk *walk, const struct match *match)
{
    add_to(&((struct report *)walk)->duplicates, match->lane->hook->name.bytes, 1);
    return STEP_ON;
}

static bool count_duplicates(void *work, struct state *state)
{
    struct report *report = work;

    return match_walk(report->matcher, state, &report->walk);
}

static int64_t examine_duplicates(wpcron *cron, struct matcher *matcher, void *request)
{
    struct report *report = request;

    matcher->query.flags = WPCRON_ONLY_DUPLICATES;
    report->matcher = matcher;
    report->duplicates = json_object();

    int error = walk_in_parts(cron, count_duplicates, report);
    const json_t *value = NULL;
    for (const char *hook = NULL; (value = object_next(report->duplicates, &hook));) {
        int64_t count = json_integer_value(value);
        find(report, DUPLICATES, hook, count,
             json_sprintf("\"%s\" has %lld series too many. Do its check and its scheduling differ in args?", hook,
                          (long long)count));
    }
    release(report, report->duplicates);
    return error;
}

int wpcron_health(wpcron *cron, json_t **report)
{
    json_t *schedules = NULL;

    if (!cron || !report)
        return fail_no_place(cron, "report");

    struct report work = {
        .walk = {.visit = count_duplicate, .in_parts = true},
        .state = &cron->ledger.state,
        .now = ledger_now(&cron->ledger),
        .findings = json_array(),
        .ticks = cron->ledger.options.spawn != WPCRON_SPAWN_DISABLED || cron->runner.live_workers,
    };
    work.missed_before = work.now - (work.ticks ? MISSED : MISSED_WITHOUT_TICKS);

    int error = schedules_all(cron, true, &schedules);
    if (!error)
        error = (int)with_matcher(cron, NULL, &work, WPCRON_STATUS_PENDING, TO_READ, examine_duplicates);
    if (!error) {
        if ((error = ledger_enter(&cron->ledger)) == 0)
            error = examine(&work, cron, schedules);
        ledger_leave(&cron->ledger, error);
    }
    json_decref(schedules);
    *report = json_pack("{sssIsIso}", "status", string_at(LEVELS, work.level), "now", (json_int_t)work.now, "last_pass",
                        (json_int_t)work.last_pass, "findings", work.findings);
    return give(report, error ? error : work.level);
}
