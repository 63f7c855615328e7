/* What is wrong with the schedule, and what to do about it. */
#include "api/handle.h"

#include <stdarg.h>
#include <stdio.h>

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
#define KINDS                                                                                                          \
    "no_recent_pass spawn_unanswered missed stuck repeated_failures late no_callback unknown_schedule "                \
    "duplicate_series paused"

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

static const char *const remedies[KIND_COUNT] = {
    [NO_PASS] =
        "Check that the host is up and ticks. With little traffic, call wpcron_start() or run it from system cron.",
    [NO_SPAWN] = "Check that the spawner leads to wpcron_run_due() on the same store.",
    [MISSED_EVENTS] = "Check that a runner with this callback is up, and that no slow job holds it.",
    [STUCK] = "Look at that runner. If it is gone, the next pass takes over; if it hangs, restart it.",
    [FAILING] = "Read the hook's history for the cause, then retry its failed runs.",
    [LATE_EVENTS] = "Run passes more often, or add workers.",
    [NO_CALLBACK] = "Add the callback, or unschedule the hook if its code is gone.",
    [NO_SCHEDULE] = "Add the schedule again, or edit its events. They go on at their stored interval.",
    [DUPLICATES] = "Use wpcron_ensure_event(), and collapse the copies with `wpcron event dedupe`.",
    [ON_HOLD] = "Resume when the work should go on.",
};

struct report {
    struct walk walk;
    wpcron *cron;
    int64_t now;
    const struct matcher *matcher;
    json_t *duplicates; /* by hook */
    json_t *findings[KIND_COUNT];
    bool failed;
};

WPCRON_PRINTF(5, 6)
static void find(struct report *report, enum kind kind, const char *hook, int64_t count, const char *format, ...)
{
    struct text name = word_at(KINDS, (int)kind);
    json_t **findings = &report->findings[kind];
    va_list arguments;

    if (json_array_size(*findings) == MOST_OF_A_KIND)
        return;
    if (!*findings)
        *findings = json_array();
    va_start(arguments, format);
    json_t *finding = json_pack("{ss%ssss?sIsoss}", "kind", name.bytes, name.size, "severity",
                                kind <= STUCK ? "critical" : "warning", "hook", hook, "count", (json_int_t)count,
                                "message", json_vsprintf(format, arguments), "remedy", remedies[kind]);
    va_end(arguments);
    report->failed |= json_array_append_new(*findings, finding) != 0;
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void find_events(struct report *report, enum kind kind, const char *hook, int64_t count, const char *what)
{
    if (count)
        find(report, kind, hook, count, "%lld event%s of \"%s\" %s", (long long)count, plural(count), hook, what);
}

/* How many of its events were missed. */
static int64_t examine_hook(struct report *report, const struct hook *hook, bool ticks)
{
    const struct state *state = &report->cron->ledger.state;
    struct tally late = tally_hook(state, hook, report->now - (ticks ? LATE : LATE_WITHOUT_TICKS) - 1);
    int64_t missed =
        late.due ? tally_hook(state, hook, report->now - (ticks ? MISSED : MISSED_WITHOUT_TICKS) - 1).due : 0;
    const char *name = hook->name.bytes;

    if (hook_callback(state, hook) == CALLBACK_NONE) {
        find_events(report, NO_CALLBACK, name, late.pending, "cannot run: no runner has a callback for it.");
        return 0;
    }
    find_events(report, MISSED_EVENTS, name, missed,
                ticks ? "should have run over 5 minutes ago." : "should have run over an hour ago.");
    find_events(report, LATE_EVENTS, name, late.due - missed, "should have run by now.");
    if (late.next <= report->now && !late.due && !setting(state, PAUSED, "all"))
        find_events(report, ON_HOLD, name, late.paused, "must wait out a pause.");
    return missed;
}

static void examine_passes(struct report *report, int64_t missed, bool ticks)
{
    int64_t last = last_pass(report->cron);
    int64_t minutes = (report->now - last) / 60;
    int unanswered = report->cron->runner.unanswered;

    if (missed && !last)
        find(report, NO_PASS, NULL, missed, "Events are overdue, and nothing has ever been run.");
    else if (missed && report->now - last > (ticks ? MISSED : MISSED_WITHOUT_TICKS))
        find(report, NO_PASS, NULL, missed, "Events are overdue, and nothing has been run for %lld minutes.",
             (long long)minutes);
    if (unanswered >= UNANSWERED &&
        (int32_t)(report->cron->ledger.state.claims & INT32_MAX) == report->cron->runner.claims_at_spawn)
        find(report, NO_SPAWN, NULL, unanswered, "%d passes in a row were spawned, and none began.", unanswered);
    if (setting(&report->cron->ledger.state, PAUSED, "all"))
        find(report, ON_HOLD, NULL, 0, "Everything is paused.");
}

static void examine_lease(struct report *report, const struct lease *lease)
{
    const struct terms *terms = &lease->terms;
    const struct claim *claim = lease->claims;
    int64_t age = report->now - terms->started;

    while (!claim->event)
        claim++;

    const struct hook *hook = claim->event->lane->hook;
    bool silent = report->now * 1000 + report->cron->ledger.clock_offset_ms > terms->renewed_ms + terms->length_ms;
    if (silent || age > (hook->policy.time_limit_ms ? hook->policy.time_limit_ms / 1000 + 1 : LONG_RUN))
        find(report, STUCK, hook->name.bytes, (int64_t)lease->open, "\"%s\" was begun %lld seconds ago by %.*s, %s.",
             hook->name.bytes, (long long)age, (int)terms->runner.size, terms->runner.bytes,
             silent ? "which has fallen silent" : "and still runs");
}

static void examine_failures(struct report *report)
{
    const struct state *state = &report->cron->ledger.state;
    const char *name = NULL;
    const json_t *failures = NULL;

    json_object_foreach(state->settings[FAILURES], name, failures)
    {
        json_int_t count = json_integer_value(json_object_get(failures, "count"));
        const struct hook *hook = state_hook(state, text_of(name));
        if (count >= FAILURES_IN_A_ROW &&
            ((hook && hook->lanes) ||
             json_integer_value(json_object_get(failures, "last")) > report->now - FAILURES_FORGOTTEN))
            find(report, FAILING, name, count, "\"%s\" has failed %lld times in a row.", name, (long long)count);
    }
}

static void examine_schedules(struct report *report, const json_t *known)
{
    const struct state *state = &report->cron->ledger.state;
    json_t *used = schedules_in_use(state);
    const char *name = NULL;
    const json_t *count = NULL;

    report->failed |= !used;
    /* Until a runner has announced itself, an operator's tool cannot know what the host has in code. */
    json_object_foreach(state->fingerprint || json_object_size(state->settings[RUNNERS]) ? used : NULL, name, count)
    {
        if (!json_object_get(known, name))
            find(report, NO_SCHEDULE, NULL, json_integer_value(count),
                 "The schedule \"%s\" is in use, but not registered.", name);
    }
    json_decref(used);
}

static int examine(struct report *report, const json_t *schedules)
{
    struct ledger *ledger = &report->cron->ledger;
    bool ticks = ledger->options.spawn != WPCRON_SPAWN_DISABLED || report->cron->runner.live_workers;
    int64_t missed = 0;
    int64_t now_ms = 0;
    size_t place = 0;
    int error = ledger_enter(ledger);

    if (error || (ledger->state.leases && (error = ledger_lease_clock(ledger, false, &now_ms))))
        return error;
    for (const struct hook *hook = NULL; (hook = table_next(&ledger->state.hooks, &place));)
        missed += examine_hook(report, hook, ticks);
    for (const struct lease *lease = ledger->state.leases; lease; lease = lease->next)
        examine_lease(report, lease);
    examine_passes(report, missed, ticks);
    examine_failures(report);
    examine_schedules(report, schedules);
    return 0;
}

static enum step count_duplicate(struct walk *walk, const struct match *match)
{
    struct report *report = (struct report *)walk;

    report->failed |= !add_to(report->duplicates, match->lane->hook->name.bytes, 1);
    return STEP_ON;
}

static bool count_duplicates(void *work, struct state *state)
{
    struct report *report = work;

    return match_walk(report->matcher, state, &report->walk);
}

static int examine_duplicates(struct report *report)
{
    struct matcher matcher;
    const char *hook = NULL;
    const json_t *count = NULL;
    int error = matcher_open(&matcher, &report->cron->ledger.state, &(wpcron_query){.flags = WPCRON_ONLY_DUPLICATES},
                             WPCRON_STATUS_PENDING);

    report->walk = (struct walk){.visit = count_duplicate, .in_parts = true};
    report->matcher = &matcher;
    report->duplicates = json_object();
    if (!error)
        error = walk_in_parts(report->cron, count_duplicates, report);
    json_object_foreach(report->duplicates, hook, count)
    {
        find(report, DUPLICATES, hook, json_integer_value(count),
             "\"%s\" has %lld series too many. The usual cause is a "
             "check with other args than those then scheduled.",
             hook, (long long)json_integer_value(count));
    }
    json_decref(report->duplicates);
    report->matcher = NULL;
    matcher_close(&matcher);
    return error;
}

int wpcron_health(wpcron *cron, json_t **report)
{
    static const char levels[][10] = {"ok", "warning", "critical"};
    json_t *schedules = NULL;
    int64_t last = 0;
    int level = 0;

    if (!cron || !report)
        return fail_null(cron ? "the place for the report" : "the handle");

    struct report work = {.cron = cron, .now = ledger_now(&cron->ledger)};
    int error = schedules_all(cron, true, &schedules);
    if (!error && (error = examine_duplicates(&work)) == 0) {
        error = examine(&work, schedules);
        last = last_pass(cron);
        ledger_leave(&cron->ledger, error);
    }
    json_decref(schedules);

    json_t *findings = json_array();
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        if (work.findings[kind]) {
            level = level ? level : 1 + (kind <= STUCK);
            work.failed |= json_array_extend(findings, work.findings[kind]) != 0;
        }
        json_decref(work.findings[kind]);
    }
    *report = json_pack("{sssIsIso}", "status", levels[level], "now", (json_int_t)work.now, "last_pass",
                        (json_int_t)last, "findings", findings);
    return give(report, error ? error : work.failed ? fail_memory() : level);
}
