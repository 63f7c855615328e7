/* Competing threads. Were two ever told that they had written one revision, the head would fall short. */
#include "store/conformance/trial.h"

#include "base/clock.h"

#include <stdio.h>

enum {
    WRITERS = 4,
    WRITES = 40,
    FOLD_EVERY = 16,
    RACE = NEEDS_SHARING | NEEDS_THREADS
};

static void finish_write(struct user *user)
{
    must_sync(user, user->revision);
    if (user->store->fold && user->revision % FOLD_EVERY == 0)
        must_fold(user, user->revision, 20000);
}

static void *write_optimistically(void *data)
{
    struct user *user = data;
    int64_t deadline = clock_monotonic_ns() + PATIENT_MS * NS_PER_MS;

    for (int written = 0; written < WRITES && !user->trial->failed;) {
        catch_up(user);

        int result = try_commit(user);
        if (result != WPCRON_STORE_CONFLICT && require_result(user->trial, "a write", user->revision, result, 0)) {
            finish_write(user);
            written++;
        }
        require(user->trial, result == 0 || clock_monotonic_ns() < deadline, "a writer met conflicts without end");
    }
    return NULL;
}

static void *write_under_the_lock(void *data)
{
    struct user *user = data;
    struct trial *trial = user->trial;

    for (int written = 0; written < WRITES && !trial->failed; written++) {
        int result = user->store->lock(user->data, trial->name);
        require_result(trial, "lock", user->revision, result, 0);
        if (result != 0)
            break;
        catch_up(user);
        clock_sleep_ns(50 * NS_PER_US); /* time for an intruder */
        result = try_commit(user);
        require_result(trial, "a write under the lock", user->revision, result, 0);
        user->store->unlock(user->data, trial->name);
        finish_write(user);
    }
    return NULL;
}

static void compete(struct trial *trial, void *(*work)(void *user))
{
    struct user *users[WRITERS];

    for (int i = 0; i < WRITERS; i++)
        users[i] = join(trial);
    race(trial, users, WRITERS, work);

    struct user *late = join(trial);
    catch_up(late);
    require(trial, late->revision == (uint64_t)WRITERS * WRITES, "%d writes were acknowledged, but the head is %llu",
            WRITERS * WRITES, (unsigned long long)late->revision);
}

static void competing_writers_lose_nothing(struct trial *trial)
{
    compete(trial, write_optimistically);
}

static void writers_under_the_lock_never_conflict(struct trial *trial)
{
    compete(trial, write_under_the_lock);
}

/* One session, in the hands of several: the first appends, and the others do what may overlap with that. */
static void *overlap(void *data)
{
    struct user *user = data;
    struct trial *trial = user->trial;
    struct user *appender = &trial->users[0];
    char name[2 * NAME_SIZE];

    for (int round = 1; round <= WRITES && !trial->failed; round++) {
        uint64_t head = __atomic_load_n(&appender->revision, __ATOMIC_ACQUIRE);
        if (user == appender) {
            must_append(user, head + 1, SMALL, 0);
            __atomic_store_n(&appender->revision, head + 1, __ATOMIC_RELEASE);
            head++;
        } else if (round % 8 == 0) {
            snprintf(name, sizeof name, "%s.history.%d", trial->name, (int)(user - appender));
            must_update(user, name, 0, 1, SMALL, 0);
            must_get(user, name, 1, SMALL);
            must_update(user, name, 1, 0, 0, 0);
        } else if (round % 4 == 0 && head) {
            must_fold(user, head, 20000);
        }
        must_sync(user, head);
    }
    return NULL;
}

static void concurrent_calls_may_overlap(struct trial *trial)
{
    struct user *users[WRITERS] = {join(trial)};

    for (int i = 1; i < WRITERS; i++) {
        users[i] = &trial->users[trial->user_count++];
        *users[i] = *users[0];
        users[i]->open = false;
    }
    race(trial, users, WRITERS, overlap);
    part(users[0]);

    struct user *late = join(trial);
    catch_up(late);
    require(trial, late->revision == WRITES, "%d writes were acknowledged, but the head is %llu", WRITES,
            (unsigned long long)late->revision);
}

const struct check race_checks[] = {
    CHECK(competing_writers_lose_nothing, RACE),
    CHECK(writers_under_the_lock_never_conflict, RACE | NEEDS_LOCK),
    CHECK(concurrent_calls_may_overlap, NEEDS_THREADS | NEEDS_CONCURRENT | NEEDS_JOURNAL),
    {0},
};
