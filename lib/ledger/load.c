#include "ledger/ledger.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    LOADS = 8, /* a fold can slip between the blob and the journal, but not time after time */

    LOOKING_SHARE = 8
};

struct reader {
    struct ledger *ledger;
    struct state *state;
    bool verify;
    int error;
};

/* Notes whose commit became the revision in doubt, while the state still remembers. */
static void note_doubt(struct ledger *ledger, const struct state *state)
{
    if (ledger->doubt && state->revision >= ledger->doubt && state->revision - ledger->doubt < KEPT_TOKENS)
        ledger->doubt_token = state->tokens[ledger->doubt % KEPT_TOKENS];
}

static int take_record(void *context, uint64_t revision, const char *bytes, size_t size)
{
    struct reader *reader = context;
    struct ledger *ledger = reader->ledger;
    int64_t expected = reader->state->revision + 1;

    if (revision != (uint64_t)expected)
        reader->error = wpcron_fail(WPCRON_CORRUPT, "it is missing");
    else
        reader->error = state_apply(reader->state, (struct text){bytes, size},
                                    expected == ledger->doubt ? ledger->doubt_notices : NULL, reader->verify);
    if (reader->error)
        return fail_within(reader->error, "record %lld of its journal", (long long)expected);
    note_doubt(ledger, reader->state);
    return 0;
}

/* 0, WPCRON_STORE_GAP or an error; with an error in the reader, the state is no longer one that was stored. */
static int read_journal(struct reader *reader)
{
    struct ledger *ledger = reader->ledger;

    error_clear();
    int result =
        ledger->store.read(ledger->data, ledger->name, (uint64_t)reader->state->revision, 0, take_record, reader);
    if (!reader->error)
        reader->error = state_settle(reader->state);
    return ledger_own_result(ledger, reader->error ? reader->error : result, WPCRON_STORE_GAP, "read");
}

static int read_option(struct reader *reader, wpcron_option *option)
{
    struct text bytes = {option->bytes, option->size};
    int error = option->bytes ? document_read(reader->state, bytes, reader->verify) : 0;

    free(option->bytes);
    if (error)
        return fail_within(error, "cannot read the option \"%s\"", reader->ledger->name);
    note_doubt(reader->ledger, reader->state);
    return 0;
}

int ledger_load(struct ledger *ledger, struct state *state, bool verify)
{
    for (int load = 0; load < LOADS; load++) {
        struct reader reader = {ledger, state, verify, 0};
        wpcron_option option;
        int result = ledger_get(ledger, &option);

        state_clear(state);
        if (result == 0)
            result = read_option(&reader, &option);
        if (result == 0 && ledger->has_journal)
            result = read_journal(&reader);
        if (result <= 0)
            return result;
    }
    return wpcron_fail(WPCRON_CORRUPT, "the journal of \"%s\" does not go on from revision %lld", ledger->name,
                       (long long)state->revision);
}

void ledger_unload(struct ledger *ledger)
{
    ledger->loaded = false;
    ledger->state.writing = NULL;
    ledger_reconsider(ledger);
}

/* Replaces the state, from `option` if there is no journal, and goes on timing the leases that it had. */
static int reload(struct ledger *ledger, wpcron_option *option)
{
    struct state *state = &ledger->state;
    struct lease *earlier = state->leases;
    int error = 0;

    state->leases = NULL;
    ledger_unload(ledger);
    atomic_store_explicit(&ledger->synced, 0, memory_order_relaxed);
    if (option) {
        state_clear(state);
        error = read_option(&(struct reader){ledger, state, false, 0}, option);
    } else {
        error = ledger_load(ledger, state, false);
    }
    if (error)
        state_clear(state);
    while (earlier) {
        struct lease *old = earlier;
        struct lease *lease = state_lease(state, old->terms.id);
        if (lease && lease->terms.renewed_ms == old->terms.renewed_ms && lease->terms.beat_ms == old->terms.beat_ms)
            lease->seen_ns = old->seen_ns;
        earlier = old->next;
        lease_free(old);
    }
    ledger->loaded = !error;
    return error;
}

static int follow_option(struct ledger *ledger)
{
    wpcron_option option;
    int error = 0;

    /* A blob older than one already seen comes from a cache that lags; only if it stays is it a restored backup. */
    for (int load = 0; !(error = ledger_get(ledger, &option)) && option.revision < ledger->option_revision &&
                       load < LOADS && !ledger->exclusive;
         load++) {
        free(option.bytes);
        clock_sleep_ns(NS_PER_MS << load);
    }
    if (error)
        return error;

    /* The bytes are compared too, so that a blob which was edited or damaged in place is not overwritten. */
    uint64_t hash = text_hash((struct text){option.bytes, option.size}, option.bytes != NULL);
    if (ledger->loaded && option.revision == ledger->option_revision && hash == ledger->option_hash) {
        free(option.bytes);
        return 0;
    }
    ledger->option_revision = option.revision;
    ledger->option_hash = hash;
    return reload(ledger, &option);
}

static int follow_journal(struct ledger *ledger)
{
    struct reader reader = {ledger, &ledger->state, false, 0};
    int result = ledger->loaded ? read_journal(&reader) : WPCRON_STORE_GAP;

    if (reader.error)
        ledger_unload(ledger);
    return result > 0 ? reload(ledger, NULL) : result;
}

int ledger_catch_up(struct ledger *ledger)
{
    uint64_t revision = ledger_revision(ledger);

    /* Even its only writer does not know what a store holds after a doubt. */
    if (ledger->loaded && !ledger->outage &&
        ((ledger->exclusive && !ledger->doubt && !ledger->contended) ||
         (ledger->has_word && ledger_word(ledger) == revision)))
        return 0;

    int64_t start = clock_monotonic_ns();
    bool loaded = ledger->loaded;
    int error = ledger->has_journal ? follow_journal(ledger) : follow_option(ledger);
    ledger->read_ns = clock_monotonic_ns();
    if (loaded && revision == ledger_revision(ledger))
        ledger->read_cost_ns = min_i64(ledger->read_ns - start, NS_PER_MS);
    return error;
}

int ledger_keep_up(struct ledger *ledger, int64_t now_ns)
{
    if (ledger->loaded && !ledger->has_word && now_ns - ledger->read_ns < LOOKING_SHARE * ledger->read_cost_ns)
        return 0;
    return ledger_catch_up(ledger);
}
