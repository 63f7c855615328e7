/* When the next pass is needed, worked out once for each revision so that a tick has only to compare. */
#include "ledger/ledger.h"

#include "base/error.h"

#define LONGEST_SLEEP_MS 60000 /* after which even an exclusive store's clock may have been set */

static_assert(sizeof(struct outlook) == WPCRON_HINT_WORDS * sizeof(uint64_t), "the outlook is the hint");

OUT_OF_LINE static int64_t seconds_up(int64_t milliseconds)
{
    return (milliseconds + 999) / 1000;
}

static uint64_t checksum_of(const struct outlook *outlook, uint64_t revision)
{
    return text_hash((struct text){(const char *)outlook, offsetof(struct outlook, checksum)}, revision);
}

/* Writers do not take turns. Words from two of them, or of another revision, fail the checksum.
 * NOLINTNEXTLINE(readability-non-const-parameter): it is written to, atomically */
static void copy_hint(uint64_t *to, const uint64_t *from)
{
    for (size_t i = 0; i < WPCRON_HINT_WORDS; i++)
        __atomic_store_n(&to[i], __atomic_load_n(&from[i], __ATOMIC_RELAXED), __ATOMIC_RELAXED);
}

OUT_OF_LINE static int64_t earliest(const struct outlook *outlook)
{
    return min_i64(outlook->due, outlook->lease_due);
}

static bool is_due(const struct outlook *outlook, int64_t now)
{
    return earliest(outlook) <= now || now < outlook->from;
}

static void be_quiet(struct ledger *ledger, const struct outlook *outlook, uint64_t revision)
{
    bool polls = !ledger->has_word && !ledger->exclusive;
    int64_t next_poll = polls ? ledger->polled + seconds_up(ledger->options.poll_ms) : NEVER;
    int64_t due = earliest(outlook);

    /* A tick reads a coarse clock, which may not show yet that something is due. */
    if (!ledger->options.clock && due <= ledger_now(ledger))
        due = 0;
    atomic_store_explicit(&ledger->quiet_from, max_i64(outlook->from, polls ? ledger->polled : 0),
                          memory_order_relaxed);
    atomic_store_explicit(&ledger->quiet_until, min_i64(due, next_poll), memory_order_relaxed);
    atomic_store_explicit(&ledger->seen, ledger->has_word ? revision : 0, memory_order_release);
}

/* Into `outlook` as any handle would see the leases; returns when this one must look at another's. */
static int64_t weigh_leases(struct ledger *ledger, struct outlook *outlook)
{
    int64_t own_due = ledger->owed ? 0 : NEVER;

    for (struct lease *lease = ledger->state.leases; lease; lease = lease->next) {
        int64_t renewed_ms = lease->terms.renewed_ms - ledger->clock_offset_ms;
        int64_t due = ledger->exclusive ? 0 : seconds_up(renewed_ms + lease->terms.length_ms);

        outlook->leases++;
        outlook->lease_due = min_i64(outlook->lease_due, due);
        outlook->from = max_i64(outlook->from, renewed_ms / 1000 - WELL_AHEAD);
        /* One that this handle never took up is a claim in doubt, which reached the store late. */
        if (ledger_owns(ledger, lease) && (lease->marked || ledger->exclusive))
            continue;

        int64_t now = ledger_now(ledger);
        int64_t now_ns = clock_monotonic_ns();
        lease->seen_ns = lease->seen_ns ? lease->seen_ns : now_ns;
        due = min_i64(due, now + seconds_up(lease->terms.length_ms - (now_ns - lease->seen_ns) / NS_PER_MS));
        own_due = min_i64(own_due, lease->spared_until == now + 1 ? max_i64(due, now + 1) : due);
    }
    return own_due;
}

void ledger_publish(struct ledger *ledger)
{
    const struct state *state = &ledger->state;
    uint64_t revision = ledger_revision(ledger);
    struct outlook outlook = {
        .due = lanes_earliest(&state->ready),
        .lease_due = NEVER,
        .from = state->latest_advance - WELL_AHEAD - max_i64(ledger->clock_offset_ms / 1000, 0),
        .last_pass = state->last_pass,
        .claims = (int32_t)(state->claims & INT32_MAX),
        .fingerprint = state->fingerprint,
    };
    int64_t own_due = weigh_leases(ledger, &outlook);

    outlook.due_any = min_i64(outlook.due, lanes_earliest(&state->parked));
    outlook.checksum = checksum_of(&outlook, revision);
    if (ledger->hint && ledger_word(ledger) == revision)
        copy_hint(ledger->hint, outlook.words);
    outlook.lease_due = own_due;
    if (ledger->bell.descriptor >= 0 && earliest(&outlook) < earliest(&ledger->outlook))
        os_bell_ring(&ledger->bell);
    ledger->outlook = outlook;
    ledger->published = state->revision;
    be_quiet(ledger, &outlook, revision);
}

void ledger_reconsider(struct ledger *ledger)
{
    ledger->published = -1;
    atomic_store_explicit(&ledger->quiet_until, 0, memory_order_relaxed);
}

static enum glance glance_at_hint(struct ledger *ledger, int64_t now, struct outlook *outlook)
{
    uint64_t revision = ledger_word(ledger);

    if (!ledger->hint)
        return GLANCE_UNSURE;
    copy_hint(outlook->words, ledger->hint);
    if (outlook->checksum != checksum_of(outlook, revision))
        return GLANCE_UNSURE;

    bool exact = outlook->fingerprint == ledger->state.fingerprint;
    if (!exact)
        outlook->due = outlook->due_any;
    if (is_due(outlook, now))
        return exact && outlook->due <= now ? GLANCE_DUE : GLANCE_UNSURE;
    be_quiet(ledger, outlook, revision);
    return GLANCE_IDLE;
}

static bool is_current(const struct ledger *ledger, int64_t now)
{
    uint64_t revision = ledger_revision(ledger);

    if (!ledger->loaded || ledger->exclusive)
        return ledger->loaded;
    if (ledger->has_word)
        return ledger_word(ledger) == revision;
    return now >= ledger->polled && now < ledger->polled + seconds_up(ledger->options.poll_ms);
}

static enum glance glance_at_state(struct ledger *ledger, int64_t now, struct outlook *outlook)
{
    ledger_publish(ledger);
    *outlook = ledger->outlook;
    return is_due(outlook, now) ? GLANCE_DUE : GLANCE_IDLE;
}

int ledger_glance(struct ledger *ledger, int64_t now, bool may_wait, struct outlook *outlook)
{
    int result = GLANCE_UNSURE;

    if (may_wait)
        ledger_lock(ledger);
    else if (pthread_mutex_trylock(&ledger->mutex) != 0)
        return GLANCE_UNSURE;

    if (is_current(ledger, now))
        result = (int)glance_at_state(ledger, now, outlook);
    else if (!ledger->loaded || !may_wait)
        result = (int)glance_at_hint(ledger, now, outlook);
    if (result == GLANCE_UNSURE && may_wait && (result = ledger_catch_up(ledger)) == 0) {
        ledger->polled = now;
        result = (int)glance_at_state(ledger, now, outlook);
    }
    if (result == GLANCE_UNSURE && ledger->loaded && !ledger->has_word && is_due(&ledger->outlook, now))
        result = GLANCE_DUE;
    return (int)ledger_leave(ledger, result);
}

/* The signal is armed before the state is read, so that nothing can come between them unheard. */
static int arm(struct ledger *ledger)
{
    int error = ledger->bell.descriptor < 0 ? os_bell_open(&ledger->bell) : 0;

    if (!error && ledger->store.listen)
        os_bell_include(&ledger->bell, ledger->store.listen(ledger->data, ledger->name));
    return error;
}

int ledger_descriptor(struct ledger *ledger)
{
    ledger_lock(ledger);
    int result = ledger->bell.descriptor < 0 ? arm(ledger) : 0;
    return (int)ledger_leave(ledger, result ? result : ledger->bell.descriptor);
}

int64_t ledger_timeout(struct ledger *ledger, struct bell *bell)
{
    ledger_lock(ledger);
    int64_t result = arm(ledger);

    if (result == 0) {
        result = ledger_catch_up(ledger);
        if (result == 0)
            ledger_publish(ledger);
        os_bell_clear(&ledger->bell);
    }
    *bell = ledger->bell;
    if (result == 0) {
        int64_t now_ms = ledger_now_ms(ledger);
        bool polls = !ledger->exclusive || ledger->options.clock;
        int64_t longest = polls ? ledger->options.poll_ms : LONGEST_SLEEP_MS;

        if (ledger_check_clock(ledger, now_ms / 1000) != 0)
            result = ledger->options.poll_ms;
        else if (!is_due(&ledger->outlook, now_ms / 1000))
            result = min_i64(min_i64(earliest(&ledger->outlook), LAST_TIMESTAMP + 1) * 1000 - now_ms, longest);
    }
    return ledger_leave(ledger, result);
}
