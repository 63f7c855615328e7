/* Runs the checks that apply to a store. */
#include "store/conformance/trial.h"

#include "base/os.h"

#include <stdio.h>

static unsigned offers(const wpcron_store *store)
{
    return (store->append ? NEEDS_JOURNAL : NEEDS_NO_JOURNAL) |
           (store->flags & WPCRON_STORE_EXCLUSIVE ? 0U : NEEDS_SHARING) |
           (store->flags & WPCRON_STORE_THREADS ? NEEDS_THREADS : 0U) |
           (store->flags & WPCRON_STORE_CONCURRENT ? NEEDS_CONCURRENT : 0U) | (store->open ? NEEDS_OPEN : 0U) |
           (store->lock ? NEEDS_LOCK : 0U) | (store->listen ? NEEDS_LISTEN : 0U) | (store->clock ? NEEDS_CLOCK : 0U) |
           (store->forked ? NEEDS_FORKED : 0U);
}

static void the_table_is_whole(struct trial *trial)
{
    const wpcron_store *store = trial->store;

    require(trial, store->version == WPCRON_STORE_VERSION, "its version is not WPCRON_STORE_VERSION");
    require(trial, store->get_option && store->update_option, "it lacks get_option or update_option");
    require(trial, !store->append == !store->read && !store->append == !store->fold,
            "it has only some of append, read and fold");
    require(trial, store->append || !store->sync, "it has sync without append");
    require(trial, !store->lock == !store->unlock, "it has only one of lock and unlock");
}

struct tally {
    const wpcron_store *store;
    wpcron_check_report *report;
    void *data;
    int failures;
    char first[2 * ERROR_SIZE];
};

static void run(struct tally *tally, const struct check *check)
{
    struct trial trial = {.store = tally->store};

    snprintf(trial.name, sizeof trial.name, "conformance-%016llx", (unsigned long long)os_random());
    check->run(&trial);
    while (trial.user_count > 0)
        part(&trial.users[--trial.user_count]);
    if (trial.failed && !tally->failures++)
        snprintf(tally->first, sizeof tally->first, "%s: %s", check->name, trial.problem);
    if (tally->report)
        tally->report(check->name, trial.failed ? trial.problem : NULL, tally->data);
}

int wpcron_check_store(const wpcron_store *store, wpcron_check_report *report, void *data)
{
    const struct check *const lists[] = {option_checks, journal_checks, extra_checks, race_checks};
    struct tally tally = {.store = store, .report = report, .data = data};

    if (!store)
        return fail_null("store");
    run(&tally, &(struct check)CHECK(the_table_is_whole, 0));
    for (size_t i = tally.failures ? COUNT_OF(lists) : 0; i < COUNT_OF(lists); i++)
        for (const struct check *check = lists[i]; check->name; check++)
            if (!(check->needs & ~offers(store)))
                run(&tally, check);
    if (tally.failures)
        wpcron_fail(WPCRON_FAILED, "%s", tally.first);
    return tally.failures;
}
