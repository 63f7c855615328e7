#include "ledger/ledger.h"

#include "base/error.h"

enum {
    LOCK_FIRST = 16,       /* writes, after another writer was last met */
    FOLD_FLOOR = 1 << 20,  /* bytes of garbage, below which a fold does not pay */
    BULK_FLOOR = 16 << 20, /* and the same while more is about to follow */
    AGAIN = WPCRON_STORE_CONFLICT
};

#define RESEND_NS NS_PER_SECOND

struct write {
    struct ledger *ledger;
    ledger_decide *decide;
    void *request;
    int64_t revision;  /* that the commit is to have */
    uint64_t expected; /* of the blob that it replaces */
    int64_t result;
    bool stored;
    bool fold;
    struct changes changes;
    struct buffer notices;
    struct writing document; /* without a journal */
};

static struct buffer *notices_of(struct write *write)
{
    return write->ledger->notify ? &write->notices : NULL;
}

static int apply(struct write *write)
{
    struct state *state = &write->ledger->state;
    int error = state_apply(state, buffer_text(&write->changes.text), notices_of(write), false);

    return error ? error : state_settle(state);
}

static int send(struct write *write)
{
    struct ledger *ledger = write->ledger;
    const wpcron_store *store = &ledger->store;
    const struct buffer *record = &write->changes.text;
    int result = 0;

    error_clear();
    if (ledger->has_journal)
        result = store->append(ledger->data, ledger->name, (uint64_t)write->revision, record->bytes, record->size,
                               write->changes.wake ? WPCRON_APPEND_WAKE : 0);
    else
        result = store->update_option(ledger->data, ledger->name, write->document.text.bytes, write->document.text.size,
                                      write->expected, (uint64_t)write->revision);
    return ledger_own_result(ledger, result, ledger->has_journal ? WPCRON_STORE_MUST_FOLD : AGAIN, "write");
}

/* Someone holds the revision: 0 if that is this commit, AGAIN if it is another. */
static int read_winner(struct write *write)
{
    struct ledger *ledger = write->ledger;

    if (!ledger->has_journal)
        ledger_unload(ledger);
    ledger->doubt = write->revision;
    ledger->doubt_notices = ledger->has_journal ? notices_of(write) : NULL;
    int error = ledger_catch_up(ledger);
    ledger->doubt = 0;
    if (error)
        return error;
    if (!ledger->doubt_token)
        return wpcron_fail(WPCRON_OUTCOME_UNKNOWN, "the store does not show who made revision %lld",
                           (long long)write->revision);
    write->stored = ledger->doubt_token == ledger->token;
    return write->stored ? 0 : AGAIN;
}

/* The same bytes go again before anything is read, since a look could overtake the first attempt. */
static int resolve_doubt(struct write *write)
{
    int64_t deadline = clock_monotonic_ns() + min_i64(RESEND_NS, write->ledger->options.busy_ms * NS_PER_MS);

    write->ledger->doubt_token = 0;
    for (int64_t pause = NS_PER_MS;; pause *= 2) {
        int result = send(write);
        if (result == 0)
            return 0;
        if (result > 0 && (result = read_winner(write)) >= 0)
            return result;
        if (clock_monotonic_ns() + pause > deadline)
            return fail_within(WPCRON_OUTCOME_UNKNOWN, "the change may or may not have been stored");
        clock_sleep_ns(pause);
    }
}

static int deliver(struct write *write)
{
    int result = send(write);

    return result == WPCRON_OUTCOME_UNKNOWN ? resolve_doubt(write) : result;
}

static int append_record(struct write *write)
{
    struct ledger *ledger = write->ledger;
    const struct state *state = &ledger->state;
    struct changes *changes = &write->changes;

    write->fold = state->stored > (changes->bulk ? 4 * state->weight + BULK_FLOOR : 2 * state->weight + FOLD_FLOOR);
    if (write->fold)
        changes_fold(changes);
    write->revision = state->revision + 1;
    int result = changes_end(changes);
    if (result == 0)
        result = deliver(write);
    if (result == 0 && !write->stored && (!ledger->loaded || apply(write) != 0))
        ledger_unload(ledger); /* it is stored all the same, and the next call reads it */
    return result;
}

/* The blob has to hold the change, so it is applied first, and the state is dropped if the save then fails. */
static int save_option(struct write *write)
{
    struct ledger *ledger = write->ledger;
    struct state *state = &ledger->state;
    int result = changes_end(&write->changes);

    state->revision = max_i64(state->revision, (int64_t)ledger->option_revision);
    write->revision = state->revision + 1;
    write->expected = ledger->option_revision;

    if (result == 0)
        result = apply(write);
    if (result == 0)
        result = document_write(&write->document, state);
    if (result == 0)
        result = deliver(write);
    if (result != 0) {
        ledger_unload(ledger);
    } else if (!write->stored && ledger->state.tokens[(uint64_t)write->revision % KEPT_TOKENS] == ledger->token) {
        ledger->option_revision = (uint64_t)write->revision;
        ledger->option_hash = text_hash(buffer_text(&write->document.text), true);
    }
    return result;
}

/* 0 when the write has its result; otherwise AGAIN, WPCRON_STORE_MUST_FOLD or an error. */
static int decide_and_store(struct write *write, bool current)
{
    struct ledger *ledger = write->ledger;
    struct changes *changes = &write->changes;

    ledger->token = text_hash(TEXT(""), ledger->token + 1) | 1;
    changes->now = ledger_now(ledger);
    changes->horizon = changes->now + ledger->options.poll_ms / 1000 + 1;
    changes_begin(changes, &ledger->state, ledger->token, !(ledger->options.flags & WPCRON_NO_HISTORY));
    buffer_reset(&write->notices);
    write->result = write->decide(&ledger->state, changes, write->request);
    if (write->result < 0 || changes->count == 0) {
        /* No append will show whether that was decided on the latest state, so it is decided again on that. */
        return current || write->result < WPCRON_BUSY ? 0 : AGAIN;
    }

    int result = ledger->has_journal ? append_record(write) : save_option(write);
    if (result == 0) {
        write->stored = ledger->wrote = true;
        ledger->read_ns = ledger->has_word ? 0 : clock_monotonic_ns();
    }
    return result;
}

static int attempt(struct write *write, bool first)
{
    struct ledger *ledger = write->ledger;
    const wpcron_store *store = &ledger->store;
    bool locked = store->lock && ledger->contended && (ledger->loaded || !ledger->has_journal);
    /* Where a look costs a round trip, the append is the look. */
    bool current = !first || ledger->contended || !ledger->loaded || !ledger->has_journal || ledger->has_word;
    int64_t revision = ledger->state.revision;
    int result = 0;

    if (locked) {
        if (ledger->has_word && (result = ledger_catch_up(ledger))) /* most of it needs no lock */
            return result;
        error_clear();
        result = ledger_own_result(ledger, store->lock(ledger->data, ledger->name), 0, "lock");
        if (result)
            return result;
    }
    if (current)
        result = ledger_catch_up(ledger);
    if (ledger->contended)
        ledger->contended = ledger->state.revision != revision ? LOCK_FIRST : (uint8_t)(ledger->contended - 1);
    if (result == 0)
        result = decide_and_store(write, current);
    if (locked)
        store->unlock(ledger->data, ledger->name);
    if (result == AGAIN && write->result >= 0 && write->changes.count)
        ledger->contended = LOCK_FIRST;
    return result;
}

static int64_t commit(struct write *write)
{
    struct ledger *ledger = write->ledger;
    int64_t deadline = 0;

    for (int64_t tries = 0;; tries++) {
        int result = attempt(write, tries == 0);
        if (result == WPCRON_STORE_MUST_FOLD && (result = ledger_catch_up(ledger)) == 0 &&
            (result = ledger_fold(ledger)) == 0)
            result = AGAIN;
        if (result <= 0)
            return result ? result : write->result;

        int64_t now = clock_monotonic_ns();
        deadline = deadline ? deadline : now + ledger->options.busy_ms * NS_PER_MS;
        if (now > deadline)
            return wpcron_fail(WPCRON_BUSY, "the revision of the option \"%s\" was never as expected in %lld ms",
                               ledger->name, (long long)ledger->options.busy_ms);
        if (tries > 1) /* writers without a lock fall out of step by pausing at random */
            clock_sleep_ns((int64_t)(ledger->token >> 8) % (min_i64(tries, 40) * 50 * NS_PER_US));
    }
}

/* What a failed sync left in doubt, a fold makes durable. */
int ledger_make_durable(struct ledger *ledger, int64_t revision, bool stored)
{
    if (ledger->options.flags & WPCRON_RELAXED || ledger_sync(ledger, revision) == 0)
        return 0;
    ledger_log(ledger, WPCRON_LOG_ERROR);

    int error = ledger_enter(ledger);
    if (!error)
        error = ledger_fold(ledger);
    if (error && stored)
        error = fail_within(WPCRON_OUTCOME_UNKNOWN, "the change may not have reached the disk");
    return (int)ledger_leave(ledger, error);
}

/* What a durable commit still owes: a fold, and its notices. */
static void follow_up(const struct write *write)
{
    struct ledger *ledger = write->ledger;

    if (write->fold) {
        ledger_lock(ledger);
        ledger_leave(ledger, ledger->loaded ? ledger_fold(ledger) : 0);
    }
    if (write->notices.size && !write->notices.failed)
        ledger->notify(ledger->context, buffer_text(&write->notices));
}

int64_t ledger_write(struct ledger *ledger, ledger_decide *decide, void *request)
{
    char room[1024];
    struct write write = {.ledger = ledger, .decide = decide, .request = request, .changes.text = BUFFER_ON(room)};

    ledger_lock(ledger);
    int64_t result = commit(&write);
    int64_t revision = write.stored ? write.revision : ledger->state.revision;
    ledger_leave(ledger, result);
    buffer_free(&write.changes.text);
    buffer_free(&write.document.text);

    if (result >= 0) {
        int error = ledger_make_durable(ledger, revision, write.stored);
        result = error ? error : result;
    }
    if (result >= 0 && write.stored)
        follow_up(&write);
    buffer_free(&write.notices);
    return result;
}
