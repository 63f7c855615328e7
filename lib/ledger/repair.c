/* Reading a store strictly, and rebuilding one that fails that. Both work on a state of their own. */
#include "ledger/ledger.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    REVISIONS_SKIPPED = 1000, /* past any record too damaged to show its number */
    IDS_SKIPPED = 1000000     /* so that no idempotency key of a lost event is given again */
};

int64_t ledger_verify(struct ledger *ledger)
{
    struct state state = {.seed = ledger->state.seed};

    ledger_lock(ledger);
    int error = ledger_load(ledger, &state, true);
    int64_t result = ledger_leave(ledger, error ? error : (int64_t)state.events.count);
    state_free(&state);
    return result;
}

int64_t ledger_keep_damaged(struct ledger *ledger, struct text bytes)
{
    for (int64_t number = 1;; number++) {
        int result = ledger_put_part(ledger, "damaged", number, bytes);
        if (result != WPCRON_STORE_CONFLICT)
            return result ? result : number;
    }
}

struct salvage {
    json_t *dropped;
    wpcron_option option;
    struct state state;
};

static struct text bytes_of(const struct salvage *salvage)
{
    return (struct text){salvage->option.bytes, salvage->option.size};
}

static int take_legible(void *context, uint64_t revision, const char *bytes, size_t size)
{
    struct salvage *salvage = context;
    struct state *state = &salvage->state;
    long long expected = state->revision + 1;
    int error = 0;

    if (revision < (uint64_t)expected || revision > (uint64_t)LAST_ID)
        return 0;
    if (revision > (uint64_t)expected)
        error =
            document_drop(salvage->dropped, wpcron_fail(WPCRON_CORRUPT, "records %lld to %lld of the journal are lost",
                                                        expected, (long long)revision - 1));
    state->revision = (int64_t)revision - 1;
    if (!error)
        error = state_apply(state, (struct text){bytes, size}, NULL, true);
    if (error == WPCRON_CORRUPT)
        error = document_drop(salvage->dropped, fail_within(WPCRON_CORRUPT, "the rest of record %lld of the journal",
                                                            (long long)revision));
    return error;
}

/* 1 if the blob is damaged, and the state clear; 0 if the state holds it. */
static int read_blob(struct ledger *ledger, struct salvage *salvage)
{
    free(salvage->option.bytes);
    state_clear(&salvage->state);
    int error = ledger_get(ledger, &salvage->option);
    if (!salvage->option.bytes)
        return error;
    error = document_read(&salvage->state, bytes_of(salvage), true);
    if (error)
        state_clear(&salvage->state);
    return error == WPCRON_CORRUPT ? 1 : error;
}

static int read_all(struct ledger *ledger, struct salvage *salvage, bool kept)
{
    struct state *state = &salvage->state;
    const wpcron_store *store = &ledger->store;
    int error = read_blob(ledger, salvage);

    if (error > 0)
        error = kept ? document_salvage(state, bytes_of(salvage), salvage->dropped)
                     : wpcron_fail(WPCRON_BUSY, "the option changed during the repair");
    if (!error && ledger->has_journal) {
        error_clear();
        error = store->read(ledger->data, ledger->name, (uint64_t)state->revision, WPCRON_READ_SALVAGE, take_legible,
                            salvage);
        error = ledger_result(error, WPCRON_STORE_GAP, "read", ledger->name);
    }

    int64_t head = (int64_t)ledger_word(ledger);
    if (error >= 0 && ledger->has_journal && head > state->revision)
        error =
            document_drop(salvage->dropped, wpcron_fail(WPCRON_CORRUPT, "the journal cannot be read after record %lld",
                                                        (long long)state->revision));
    state->revision = max_i64(max_i64(state->revision, head), (int64_t)salvage->option.revision) + REVISIONS_SKIPPED;
    state->last_id += IDS_SKIPPED;
    state->archive.sealed = state->revision; /* past every segment that the lost part may have listed */
    memset(state->tokens, 0, sizeof state->tokens);
    return error < 0 ? error : 0;
}

static int rewrite(struct ledger *ledger, struct salvage *salvage)
{
    const wpcron_store *store = &ledger->store;
    uint64_t revision = (uint64_t)salvage->state.revision;
    struct writing writing = {0};
    int result = document_write(&writing, &salvage->state);
    struct text document = buffer_text(&writing.text);

    if (result == 0) {
        error_clear();
        result = ledger->has_journal ? store->fold(ledger->data, ledger->name, revision, document.bytes, document.size)
                                     : store->update_option(ledger->data, ledger->name, document.bytes, document.size,
                                                            salvage->option.revision, revision);
        result = ledger_result(result, 0, "rewrite", ledger->name);
    }
    buffer_free(&writing.text);
    ledger_unload(ledger);
    return result;
}

int ledger_salvage(struct ledger *ledger, json_t *dropped, int64_t *original)
{
    const wpcron_store *store = &ledger->store;
    struct salvage salvage = {.state.seed = ledger->state.seed, .dropped = dropped};
    int64_t verdict = ledger_verify(ledger);

    if (verdict != WPCRON_CORRUPT)
        return (int)min_i64(verdict, 0);

    /* The original is kept first, and without the locks, which a store need not be able to hold across it. */
    ledger_lock(ledger);
    *original = ledger_leave(ledger, read_blob(ledger, &salvage));
    if (*original > 0)
        *original = ledger_keep_damaged(ledger, bytes_of(&salvage));

    int error = (int)min_i64(*original, 0);
    ledger_lock(ledger);
    /* A store may refuse its lock for the very damage, and then keeps writers out as well. */
    int refused = error || !store->lock ? WPCRON_CORRUPT : store->lock(ledger->data, ledger->name);
    if (!error && refused != WPCRON_CORRUPT)
        error = ledger_result(refused, 0, "lock", ledger->name);
    if (!error)
        error = read_all(ledger, &salvage, *original > 0);
    if (!error)
        error = rewrite(ledger, &salvage);
    if (!refused)
        store->unlock(ledger->data, ledger->name);
    free(salvage.option.bytes);
    state_free(&salvage.state);
    return (int)ledger_leave(ledger, error ? error : 1);
}
