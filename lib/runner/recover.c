/* Dead runners, and clocks that ran ahead. */
#include "runner/pass.h"

enum {
    MOST_INTERRUPTIONS = 3,
    LONG_SILENCE = 4 /* leases */
};

static bool is_held(const struct runner *runner, const struct lease *lease)
{
    const struct batch *batch = runner->batches;

    while (batch && batch->lease != lease->terms.id)
        batch = batch->next;
    return batch != NULL;
}

static int64_t ms_since(int64_t monotonic_ns)
{
    return (clock_monotonic_ns() - monotonic_ns) / NS_PER_MS;
}

static bool has_run_out(const struct lease *lease, int64_t now_ms)
{
    return now_ms >= lease->terms.renewed_ms + lease->terms.length_ms ||
           (lease->seen_ns && ms_since(lease->seen_ns) >= lease->terms.length_ms);
}

/* A runner on this machine shares the monotonic clock, so a leap of the other does not condemn it. */
static bool is_alive(const struct terms *terms)
{
    return terms->machine && ms_since(0) - terms->beat_ms < terms->length_ms &&
           terms->machine == (int64_t)(os_machine() >> 11) && os_process_runs(terms->pid);
}

/* Nobody could renew during an outage, so all get a lease's time after it; but not one who had long been silent
 * before it, or a store that fails now and then would keep a dead runner's claims for ever. */
static bool follows_outage(const struct ledger *ledger, const struct terms *terms, int64_t now_ms)
{
    return (ledger->up_since_ms && now_ms < ledger->up_since_ms + terms->length_ms) ||
           (ledger->recovered_ns && ms_since(ledger->recovered_ns) < terms->length_ms &&
            ledger_now_ms(ledger) < ledger->recovered_ms + terms->length_ms &&
            ledger->failed_after_ms + ledger->clock_offset_ms < terms->renewed_ms + LONG_SILENCE * terms->length_ms);
}

static void interrupt(struct changes *changes, const struct lease *lease)
{
    const struct terms *terms = &lease->terms;

    for (const struct claim *claim = lease->claims; claim < lease->claims + lease->count; claim++) {
        if (!claim->event)
            continue;

        struct ending ending = {
            .id = claim->id, .started_ms = min_i64(terms->started, LAST_TIMESTAMP) * 1000, .outcome = INTERRUPTED};
        const char *note = "\"its runner died or hung\"";
        if (terms->once)
            note = "\"its runner died or hung, and it is to run at most once\"";
        else if (terms->alone && claim->event->interruptions + 1 >= MOST_INTERRUPTIONS)
            note = "\"its runner died or hung three times\"";
        else
            ending.retry_at = max_i64(min_i64(claim->timestamp, changes->now), 1);
        ending.note = text_of(note);
        changes_finish(changes, terms->id, &ending);
        changes->interrupted++;
    }
}

/* `now_ms` is by the leases' clock. */
static void recover_lease(const struct ledger *ledger, struct changes *changes, struct lease *lease, bool held,
                          int64_t now_ms)
{
    const struct terms *terms = &lease->terms;

    lease->spared_until = changes->now + 1;
    if (!held && (ledger->exclusive ||
                  (has_run_out(lease, now_ms) && !is_alive(terms) && !follows_outage(ledger, terms, now_ms))))
        interrupt(changes, lease);
    else if ((terms->renewed_ms - now_ms) / 1000 >= WELL_AHEAD)
        changes_renew(changes, terms->id, now_ms, terms->beat_ms);
}

OUT_OF_LINE static void bring_back(struct state *state, struct changes *changes, struct event *event)
{
    struct draft draft;
    int64_t *regular = event->resume ? &draft.resume : &draft.timestamp;

    event_draft(event, &draft);
    draft.advanced = changes->now;
    if (!event->rule || event->resume)
        draft.timestamp = min_i64(draft.timestamp, changes->now);
    if (event->rule && series_compile(event->rule) == 0) {
        int64_t next = series_after(event->rule, draft.interval, *regular, changes->now);
        *regular = next ? min_i64(next, *regular) : *regular;
    }
    changes_put(changes, state, &draft);
}

static int recover_clock(struct ledger *ledger, struct state *state, struct changes *changes)
{
    struct cursor cursor = {0};
    int64_t now_ms = 0;

    if (state->latest_advance <= changes->now + WELL_AHEAD)
        return 0;

    /* Where the store has a clock, a host that is merely behind it must not turn back everyone's series. */
    int error = ledger_lease_clock(ledger, true, &now_ms);
    int64_t future = changes->now + max_i64(ledger->clock_offset_ms / 1000, 0) + WELL_AHEAD;
    if (error || state->latest_advance <= future)
        return error;
    changes_clock(changes);
    for (const struct entry *entry = sorted_first(&state->events); entry;
         entry = sorted_next(&state->events, &cursor)) {
        struct event *event = entry->item;
        if (event->advanced > future && !event->canceled && (event->rule || !event->claim))
            bring_back(state, changes, event);
    }
    return 0;
}

int recover(struct runner *runner, struct state *state, struct changes *changes)
{
    struct ledger *ledger = runner->ledger;
    bool fresh = false;
    int error = recover_clock(ledger, state, changes);

    for (struct lease *lease = state->leases; lease && !error; lease = lease->next) {
        bool held = is_held(runner, lease);
        int64_t now_ms = 0;

        error = ledger_lease_clock(ledger, false, &now_ms);
        if (!error && !held && !fresh && has_run_out(lease, now_ms)) {
            error = ledger_lease_clock(ledger, true, &now_ms);
            fresh = true;
        }
        if (!error)
            recover_lease(ledger, changes, lease, held, now_ms);
    }
    return error;
}
