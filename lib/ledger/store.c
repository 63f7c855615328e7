#include "ledger/ledger.h"

#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

constexpr int64_t CLOCK_KEPT_NS = 10 * NS_PER_SECOND;

int ledger_result(int result, int highest, const char *verb, const char *name)
{
    if (result >= 0 && result <= highest)
        return result;
    if (!*wpcron_error_message())
        wpcron_fail(0, "the store's callback returned %d", result);
    if (result > WPCRON_BUSY || result < WPCRON_NO_MEMORY)
        result = result == WPCRON_LIMIT_EXCEEDED ? result : WPCRON_STORE_FAILED;
    fail_within(result, "cannot %s the option \"%s\"", verb, name);
    return result;
}

int ledger_own_result(struct ledger *ledger, int result, int highest, const char *verb)
{
    result = ledger_result(result, highest, verb, ledger->name);
    if (result >= 0) {
        int64_t now_ms = ledger_now_ms(ledger);
        if (ledger->outage) {
            ledger->failed_after_ms = ledger->answered_ms;
            ledger->recovered_ns = clock_monotonic_ns();
            ledger->recovered_ms = now_ms;
        }
        ledger->answered_ms = now_ms;
    }
    ledger->outage = result <= WPCRON_BUSY && result >= WPCRON_STORE_FAILED;
    return result;
}

static int get(const struct ledger *ledger, const char *name, wpcron_option *option)
{
    *option = (wpcron_option){0};
    error_clear();
    int result = ledger->store.get_option(ledger->data, name, option);
    if (result)
        *option = (wpcron_option){0};
    else if (!option->bytes && (option->size || (option->revision && !ledger->has_journal)))
        result = wpcron_fail(WPCRON_STORE_FAILED, "the store gave a size or a revision, but no bytes");
    return result;
}

int ledger_get(struct ledger *ledger, wpcron_option *option)
{
    return ledger_own_result(ledger, get(ledger, ledger->name, option), 0, "read");
}

int ledger_lease_clock(struct ledger *ledger, bool fresh, int64_t *now_ms)
{
    if (!ledger->store.clock) {
        *now_ms = ledger_now_ms(ledger);
        return 0;
    }
    if (fresh || !ledger->clock_read_ns || clock_monotonic_ns() - ledger->clock_read_ns > CLOCK_KEPT_NS) {
        error_clear();
        ledger->clock_read_ns = 0;
        int result = ledger->store.clock(ledger->data, &ledger->clock_ms, &ledger->up_since_ms);
        if (result == 0 && (uint64_t)ledger->clock_ms > LAST_TIMESTAMP * 1000) /* no lease could be read back */
            result = wpcron_fail(WPCRON_STORE_FAILED, "it is not in Unix milliseconds");
        if ((result = ledger_own_result(ledger, result, 0, "read the clock for")))
            return result;
        ledger->clock_read_ns = clock_monotonic_ns();
    }
    *now_ms = ledger->clock_ms + (clock_monotonic_ns() - ledger->clock_read_ns) / NS_PER_MS;
    ledger->clock_offset_ms = *now_ms - ledger_now_ms(ledger);
    return 0;
}

/* For calls that need the lock only where the store takes one call at a time. */
static void take_turn(struct ledger *ledger)
{
    if (!ledger->concurrent)
        pthread_mutex_lock(&ledger->mutex);
    error_clear();
}

static void end_turn(struct ledger *ledger)
{
    if (!ledger->concurrent)
        pthread_mutex_unlock(&ledger->mutex);
}

struct part_name {
    char text[LONGEST_OPTION + 33];
};

static const char *name_part(const struct ledger *ledger, const char *kind, int64_t number, struct part_name *name)
{
    snprintf(name->text, sizeof name->text, "%s.%.10s.%lld", ledger->name, kind, (long long)number);
    return name->text;
}

int ledger_get_part(struct ledger *ledger, const char *kind, int64_t number, wpcron_option *option)
{
    struct part_name name;

    take_turn(ledger);
    int result = get(ledger, name_part(ledger, kind, number, &name), option);
    end_turn(ledger);
    return ledger_result(result, 0, "read", name.text);
}

int ledger_put_part(struct ledger *ledger, const char *kind, int64_t number, struct text bytes)
{
    struct part_name name;

    take_turn(ledger);
    int result = ledger->store.update_option(ledger->data, name_part(ledger, kind, number, &name), bytes.bytes,
                                             bytes.size, bytes.bytes ? 0 : 1, bytes.bytes ? 1 : 2);
    end_turn(ledger);
    return ledger_result(result, WPCRON_STORE_CONFLICT, "write", name.text);
}

int ledger_sync(struct ledger *ledger, int64_t revision)
{
    if (!ledger->store.sync || revision <= atomic_load_explicit(&ledger->synced, memory_order_relaxed))
        return 0;
    take_turn(ledger);
    int result = ledger->store.sync(ledger->data, ledger->name, (uint64_t)revision);
    end_turn(ledger);
    if (result == 0)
        atomic_store_explicit(&ledger->synced, revision, memory_order_relaxed); /* a lower one costs a call more */
    return ledger_result(result, 0, "sync", ledger->name);
}

int ledger_document(struct ledger *ledger, struct writing *writing)
{
    int result = 0;

    writing->pause = ledger_pause;
    writing->context = ledger;
    while ((result = document_write(writing, &ledger->state)) > 0 && (result = ledger_catch_up(ledger)) == 0)
        writing->pause = NULL; /* or a state that is often read anew would never be written */
    return result;
}

int ledger_fold(struct ledger *ledger)
{
    struct writing document = {0};

    ledger->wrote = false; /* beforehand, since what is written in the pauses stays in the journal */
    ledger->state.stored = ledger->state.weight;
    int error = ledger_document(ledger, &document);
    if (!error) {
        ledger_publish(ledger);
        pthread_mutex_unlock(&ledger->mutex);
        take_turn(ledger);
        error = ledger->store.fold(ledger->data, ledger->name, (uint64_t)document.revision, document.text.bytes,
                                   document.text.size);
        end_turn(ledger);
        buffer_free(&document.text);
        pthread_mutex_lock(&ledger->mutex);
        error = ledger_result(error, 0, "fold", ledger->name);
    }
    buffer_free(&document.text);
    return error;
}
