/* Running the claims of one lease, and turning what came of them into changes. */
#include "runner/pass.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_BACKOFF = 10,
    DEFAULT_MAX_BACKOFF = 3600,
    MOST_PROOF = 1000
};

constexpr int64_t OVERRUN_NS = 3 * BATCH_NS; /* a batch that has taken this long hands back the rest */
/* Runs that start so close together share a reading of the wall clock. */
constexpr int64_t SAME_DATE_NS = 50 * NS_PER_US;

void batch_note(struct batch *batch, struct item *item, const char *message, struct text log)
{
    struct buffer *notes = &batch->notes;
    size_t start = notes->size;
    char repaired[ERROR_SIZE];

    snprintf(repaired, sizeof repaired, "%s", message);
    buffer_format(notes, log.size ? "$,@]" : "$", text_repair(repaired), log);
    item->note_start = (uint32_t)start;
    item->note_size = notes->failed ? 0 : (uint32_t)(notes->size - start); /* the outcome counts even so */
}

static void unlist(struct runner *runner, const struct batch *batch)
{
    struct batch **link = &runner->batches;

    while (*link && *link != batch)
        link = &(*link)->next;
    if (*link)
        *link = batch->next;
}

void batch_free(struct runner *runner, struct batch *batch)
{
    if (!batch)
        return;
    unlist(runner, batch);
    if (batch->orphan && --runner->ledger->owed == 0)
        ledger_reconsider(runner->ledger);
    buffer_free(&batch->items);
    buffer_free(&batch->notes);
    free(batch);
}

void batches_prune(struct runner *runner)
{
    for (struct batch *batch = runner->batches, *next = NULL; batch && runner->ledger->loaded; batch = next) {
        next = batch->next;
        if (batch->orphan && !state_lease(&runner->ledger->state, batch->lease))
            batch_free(runner, batch);
    }
}

/* 0 if there is to be none. */
OUT_OF_LINE static int64_t retry_time(const struct claim *claim, int64_t now)
{
    const struct event *event = claim->event;
    const wpcron_policy *policy = &event->lane->hook->policy;
    int64_t delay = policy->backoff ? policy->backoff : DEFAULT_BACKOFF;
    int64_t longest = policy->max_backoff ? policy->max_backoff : max_i64(DEFAULT_MAX_BACKOFF, delay);

    if (event->failures >= policy->retries)
        return 0;
    for (int doubled = 0; doubled < event->failures && delay < longest; doubled++)
        delay *= 2;
    delay = min_i64(delay, longest);
    delay -= (int64_t)(text_hash(TEXT(""), (uint64_t)(claim->lease->terms.id + event->id)) >> 1) % (delay / 4 + 1);

    /* A series' next run is a better retry than one that would come after it. */
    int64_t time = min_i64(now + delay, LAST_TIMESTAMP);
    return event->rule && time >= (event->resume ? event->resume : event->timestamp) ? 0 : time;
}

void batch_settle(struct state *state, struct changes *changes, const struct batch *batch)
{
    struct lease *lease = state_lease(state, batch->lease);

    for (size_t i = 0; lease && i < batch->count; i++) {
        const struct item *item = &batch_items(batch)[i];
        const struct claim *claim = lease_claim(state, lease, item->id);

        if (!claim)
            continue;
        if (item->stage != ITEM_CLAIMED) {
            struct ending ending = {
                item->id,          item->started_ms,
                item->duration_us, item->outcome == FAILED ? retry_time(claim, changes->now) : 0,
                item->outcome,     {item->note_size ? batch->notes.bytes + item->note_start : NULL, item->note_size}};
            changes_finish(changes, batch->lease, &ending);
            changes->wake |= claim->event->lane->hook->policy.concurrency > 0; /* another may be waiting for the slot */
        } else if (i >= batch->limit || i + 1 < batch->begun) {
            changes_release(changes, batch->lease, item->id);
        }
    }
}

/* One item on its way through the lock, its callbacks, and the lock again. */
struct turn {
    struct named hook;
    int64_t now_ns; /* the end of one run is the start of the next, unless something slow came between: then 0 */
    int64_t started_ms;
    int64_t dated_ns; /* when that was read */
    int64_t time_limit_ms;
    int64_t duration_ns;
    bool ran;
    struct buffer key;
    size_t key_start; /* after the part that all share */
    char key_room[96];
    char failure[ERROR_SIZE];
};

static struct claim *find_claim(struct state *state, const struct batch *batch, int64_t id)
{
    struct lease *lease = state_lease(state, batch->lease);

    if (!lease)
        return NULL;
    for (size_t i = batch->begun; !lease->marked && i < batch->count; i++) {
        struct claim *claim = lease_claim(state, lease, batch_items(batch)[i].id);
        if (claim)
            claim->waiting = true;
    }
    lease->marked = true;
    return lease_claim(state, lease, id);
}

OUT_OF_LINE static void make_key(struct turn *turn, const struct state *state, const struct event *event)
{
    struct buffer *key = &turn->key;

    if (!key->size) {
        buffer_format(key, "#-", (int64_t)(state->identity >> 14));
        turn->key_start = key->size;
    }
    key->size = turn->key_start;
    buffer_item(key, event->id);
    key->bytes[key->size - 1] = '-';
    buffer_item(key, event->occurrence);
    key->bytes[key->size - 1] = '\0';
}

/* Takes up the next item that is still wanted; false at the end of the batch. */
static bool begin(struct pass *pass, struct batch *batch, struct turn *turn)
{
    struct state *state = &pass->ledger->state;

    while (batch->begun < batch->limit) {
        const struct item *item = &batch_items(batch)[batch->begun];
        struct claim *claim = find_claim(state, batch, item->id);

        batch->begun++;
        if (!claim || item->stage != ITEM_CLAIMED || claim->event->canceled || claim->event->lane->paused)
            continue;
        if (match_copy(state, claim->event, WPCRON_STATUS_IN_PROGRESS, &pass->copy) != 0) {
            pass->deadline_ns = 0;
            return false;
        }
        claim->waiting = false;
        make_key(turn, state, claim->event);
        const struct hook *hook = claim->event->lane->hook;
        turn->hook = (struct named){{pass->copy.event.hook, hook->name.size}, hook->hash};
        turn->time_limit_ms = hook->policy.time_limit_ms;
        return true;
    }
    return false;
}

OUT_OF_LINE static void announce(const struct pass *pass, const struct turn *turn)
{
    const struct runner *runner = pass->runner;
    const wpcron_options *options = &runner->ledger->options;
    wpcron_run run = {.event = pass->copy.event,
                      .outcome = "started",
                      .started_ms = turn->started_ms,
                      .trigger = pass->limits->trigger,
                      .runner = runner->name,
                      .message = "",
                      .log = json_array()};

    if (run.log)
        options->observer(runner->cron, &run, options->observer_data);
    json_decref(run.log);
}

static void run(struct pass *pass, struct turn *turn)
{
    struct runner *runner = pass->runner;
    const wpcron_options *options = &runner->ledger->options;
    wpcron_event *event = &pass->copy.event;
    int64_t start_ns = turn->now_ns ? turn->now_ns : clock_monotonic_ns();
    int error = copy_parse(&pass->copy);

    event->idempotency_key = turn->key_room;
    pass->log.size = 0;
    pass->log.failed = false;
    if (options->clock || start_ns - turn->dated_ns > SAME_DATE_NS) {
        turn->started_ms = ledger_now_ms(runner->ledger);
        turn->dated_ns = start_ns;
    }
    if (!error && options->observer) {
        announce(pass, turn);
        start_ns = clock_monotonic_ns();
    }
    pass->stop_ns = turn->time_limit_ms ? start_ns + turn->time_limit_ms * NS_PER_MS : NEVER;
    pass->in_action = true;
    turn->ran = error ? error != WPCRON_NO_MEMORY
                      : hooks_run(runner->hooks, runner->cron, event, &turn->hook, turn->failure) > 0;
    pass->in_action = false;
    if (error)
        error_copy(turn->failure);
    if (error == WPCRON_NO_MEMORY)
        pass->deadline_ns = 0;
    event->idempotency_key = NULL;
    turn->now_ns = clock_monotonic_ns();
    turn->duration_ns = turn->now_ns - start_ns;
}

/* False if the claim was taken over meanwhile. */
static bool end(struct pass *pass, struct batch *batch, const struct turn *turn)
{
    struct item *item = &batch_items(batch)[batch->begun - 1];
    struct ledger *ledger = pass->ledger;
    const struct claim *claim = ledger->loaded ? find_claim(&ledger->state, batch, item->id) : NULL;

    item->started_ms = turn->started_ms;
    item->stage = ITEM_ENDED;
    item->outcome = turn->failure[0] ? FAILED : COMPLETE;
    item->duration_us = turn->duration_ns / NS_PER_US;
    if (turn->failure[0] || pass->log.size)
        batch_note(batch, item, turn->failure, pass->log.failed ? (struct text){0} : buffer_text(&pass->log));
    pass->ran++;
    if (!claim)
        return !ledger->loaded;

    const struct event *event = claim->event;
    struct hook *hook = event->lane->hook;
    if (event->rule && event->timestamp <= pass->due && !event->resume && hook->policy.missed != WPCRON_MISSED_REPLAY &&
        sorted_add(&pass->served, event->id, 0, NULL) != 0)
        pass->deadline_ns = 0;
    hook->cost_ns = max_i64(turn->duration_ns, (3 * hook->cost_ns + turn->duration_ns) / 4);
    hook->proof = turn->duration_ns < BATCH_NS / 2 ? min_i64(hook->proof + 1, MOST_PROOF) : 0;
    return true;
}

static void warn(const struct pass *pass, struct turn *turn)
{
    ledger_log(pass->ledger, WPCRON_LOG_WARNING);
    turn->now_ns = 0;
}

/* Under the lock, ends the item that has run and, if `more` are wanted, begins the next. False if there is none. */
static bool change_over(struct pass *pass, struct batch *batch, struct turn *turn, bool more)
{
    struct ledger *ledger = pass->ledger;
    int64_t now_ns = turn->now_ns ? turn->now_ns : clock_monotonic_ns();
    bool waits = pthread_mutex_trylock(&ledger->mutex) != 0;

    if (waits)
        ledger_lock(ledger);
    int error = ledger_keep_up(ledger, now_ns);
    turn->now_ns = waits || ledger->read_ns > now_ns ? 0 : now_ns;
    int64_t lost = turn->ran && !end(pass, batch, turn) ? pass->copy.event.id : 0;
    more = more && !error && begin(pass, batch, turn);
    if (!more)
        batch->limit = 0;
    ledger_leave(ledger, error);

    if (error)
        pass->deadline_ns = 0;
    if (lost) {
        wpcron_fail(0, "event %lld lost its lease, and its run is not recorded", (long long)lost);
        warn(pass, turn);
    }
    return more;
}

OUT_OF_LINE static void take_turns(struct pass *pass, struct batch *batch, struct turn *turn)
{
    int64_t overrun_ns = clock_monotonic_ns() + OVERRUN_NS;
    bool more = !pass_is_shutting_down(pass); /* whatever the time limit, a pass gets somewhere */

    while (pass->generation == pass->runner->generation && change_over(pass, batch, turn, more)) {
        run(pass, turn);

        int64_t end_ns = turn->now_ns;
        if (turn->ran && turn->failure[0]) {
            wpcron_fail(0, "event %lld (%s) failed: %s", (long long)pass->copy.event.id, pass->copy.event.hook,
                        turn->failure);
            warn(pass, turn);
        }
        more = end_ns < overrun_ns && !pass_must_stop(pass, end_ns) &&
               pass->ran + turn->ran != (pass->limits->count ? pass->limits->count : -1);
    }
}

void batch_run(struct pass *pass, struct batch *batch)
{
    struct turn turn = {0};

    turn.key = BUFFER_ON(turn.key_room);
    take_turns(pass, batch, &turn);
}
