#include "ledger/ledger.h"

#include "base/error.h"

enum {
    SMALL_SCHEDULE = 64 * 1024
}; /* bytes that are quicker to fold than for the next process to replay */

#define YEAR_1971 INT64_C(31536000)
#define YEAR_2020 INT64_C(1577836800)

static void draw_identity(struct ledger *ledger)
{
    ledger->token = os_random();
    ledger->nonce = (int64_t)(text_hash(TEXT("lease"), ledger->token) >> 32) | 1;
}

static int check_store(const wpcron_store *store)
{
    if (store->version < 1 || store->version > WPCRON_STORE_VERSION)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the store's version is %d, not WPCRON_STORE_VERSION",
                           store->version);
    if (!store->get_option || !store->update_option || !store->append != !store->read ||
        !store->append != !store->fold || !store->lock != !store->unlock)
        return fail_argument("a store needs get_option and update_option; append, read and fold "
                             "go together, as do lock and unlock");
    return 0;
}

int ledger_open(struct ledger *ledger, const wpcron_options *options)
{
    wpcron_session session = {.name = ledger->name_room, .flags = options->flags, .busy_ms = options->busy_ms};
    size_t size = plain_name_size(options->name, "");
    int error = check_store(options->store);

    if (error)
        return error;
    if (size == 0 || size > LONGEST_OPTION)
        return fail_argument("an option's name is 1 to 128 of A-Z a-z 0-9 _ -");
    ledger->name = memcpy(ledger->name_room, options->name, size);
    ledger->options = *options;
    ledger->store = *options->store;
    session.data = ledger->store.data;
    if (ledger->store.open) {
        error_clear();
        error = ledger->store.open(session.data, &session);
        if (error == WPCRON_NOT_FOUND || error == WPCRON_INVALID_ARGUMENT)
            return error;
        if (error)
            return ledger_result(error, 0, "open", ledger->name);
    }

    ledger->data = session.data;
    ledger->has_journal = ledger->store.append != NULL;
    ledger->has_word = session.revision != NULL;
    ledger->exclusive = ledger->store.flags & WPCRON_STORE_EXCLUSIVE;
    ledger->concurrent = ledger->store.flags & WPCRON_STORE_CONCURRENT;
    ledger->word = session.revision ? session.revision : &ledger->no_word;
    ledger->hint = session.revision ? session.hint : NULL;
    ledger->published = -1;
    ledger->bell = (struct bell){-1, -1, -1};
    draw_identity(ledger);
    ledger->state.seed = text_hash(TEXT("seed"), ledger->token);
    pthread_mutex_init(&ledger->mutex, NULL);
    return 0;
}

void ledger_finish(struct ledger *ledger)
{
    ledger_lock(ledger);
    /* A fold that fails loses nothing, since the journal stays. */
    bool fold = ledger->wrote && ledger->loaded && ledger->has_journal && ledger->state.weight < SMALL_SCHEDULE;
    ledger_leave(ledger, fold ? ledger_fold(ledger) : 0);
}

void ledger_close(struct ledger *ledger)
{
    if (ledger->store.close)
        ledger->store.close(ledger->data);
    os_bell_close(&ledger->bell);
    state_free(&ledger->state);
    pthread_mutex_destroy(&ledger->mutex);
}

void ledger_forked(struct ledger *ledger)
{
    if (ledger->store.forked)
        ledger->store.forked(ledger->data);
    draw_identity(ledger);
    os_bell_close(&ledger->bell);
    ledger->wrote = false;
    if (ledger->state.writing) /* by a thread that the child lacks */
        ledger_unload(ledger);
    for (struct lease *lease = ledger->state.leases; lease; lease = lease->next) {
        for (size_t i = 0; i < lease->count; i++)
            lease->claims[i].waiting = false;
    }
    ledger_reconsider(ledger);
}

void ledger_lock(struct ledger *ledger)
{
    pthread_mutex_lock(&ledger->mutex);
}

int ledger_enter(struct ledger *ledger)
{
    pthread_mutex_lock(&ledger->mutex);
    return ledger_catch_up(ledger);
}

int64_t ledger_leave(struct ledger *ledger, int64_t result)
{
    if (ledger->loaded && ledger->published != ledger->state.revision)
        ledger_publish(ledger);
    pthread_mutex_unlock(&ledger->mutex);
    if (result <= WPCRON_BUSY)
        ledger_log(ledger, WPCRON_LOG_ERROR);
    return result;
}

int ledger_use_keys(struct ledger *ledger)
{
    if (ledger->state.all_keyed)
        return 0;

    ledger_lock(ledger);
    int error = keys_add_all(&ledger->state);
    if (error)
        ledger_unload(ledger);
    return (int)ledger_leave(ledger, error);
}

void ledger_pause(void *ledger)
{
    ledger_leave(ledger, 0);
    clock_sleep_ns(1); /* a mutex is not fair, so whoever waits for it is given the time to wake */
    ledger_lock(ledger);
}

void ledger_log(const struct ledger *ledger, int level)
{
    char kept[ERROR_SIZE];
    char message[ERROR_SIZE];

    if (!ledger->options.log)
        return;
    error_copy(kept);
    for (char *byte = error_copy(message); *byte; byte++) { /* stored text must not forge lines or drive a terminal */
        if ((unsigned char)*byte < ' ' || *byte == 0x7f)
            *byte = ' ';
    }
    ledger->options.log(level, message, ledger->options.log_data);
    wpcron_fail(0, "%s", kept);
}

uint64_t ledger_revision(const struct ledger *ledger)
{
    return ledger->has_journal ? (uint64_t)ledger->state.revision : ledger->option_revision;
}

int64_t ledger_now_ms(const struct ledger *ledger)
{
    const wpcron_options *options = &ledger->options;

    if (!options->clock)
        return max_i64(clock_wall_ms(), 0);
    return max_i64(min_i64(options->clock(options->clock_data), LAST_TIMESTAMP), 0) * 1000;
}

int64_t ledger_now(const struct ledger *ledger)
{
    return ledger_now_ms(ledger) / 1000;
}

int ledger_check_clock(const struct ledger *ledger, int64_t now)
{
    /* A host's own clock may replay the past; only one that counts from power-on is taken to be unset. */
    if (now >= (ledger->options.clock ? YEAR_1971 : YEAR_2020))
        return 0;
    return wpcron_fail(WPCRON_CLOCK_NOT_SET, "the clock reads %lld, so it is not set yet", (long long)now);
}
