/* Sessions, the lock, the change signals, the clock and fork. */
#include "store/conformance/trial.h"

#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void must_commit(struct user *user)
{
    catch_up(user);

    uint64_t revision = user->revision + 1;
    require_result(user->trial, "a write", revision, try_commit(user), 0);
}

static void must_be_at(struct user *user, uint64_t head)
{
    catch_up(user);
    require(user->trial, user->revision == head, "the store is at revision %llu and not %llu",
            (unsigned long long)user->revision, (unsigned long long)head);
}

static void what_was_written_exists(struct trial *trial)
{
    struct user *user = join(trial);

    must_commit(user);
    part(user);
    must_be_at(join_with(trial, PATIENT_MS, WPCRON_MUST_EXIST, 0), 1);
}

static void options_do_not_share_revisions(struct trial *trial)
{
    struct user *user = join(trial);

    must_commit(user);
    must_commit(user);
    part(user);
    trial->name[strlen(trial->name)] = 'x';
    user = join(trial);
    must_be_at(user, 0);
    must_commit(user);
    must_be_at(user, 1);
}

static void must_show(const struct user *user, uint64_t head)
{
    if (user->session.revision && !user->trial->failed)
        require(user->trial, __atomic_load_n(user->session.revision, __ATOMIC_ACQUIRE) == head,
                "the revision word is not %llu, the head", (unsigned long long)head);
}

static void the_revision_word_and_the_hint_are_shared(struct trial *trial)
{
    struct user *writer = join(trial);
    struct user *watcher = join(trial);

    must_show(watcher, 0);
    must_commit(writer);
    must_show(watcher, 1);
    must_show(writer, 1);
    if (trial->store->fold) {
        must_fold(writer, 7, SMALL);
        must_show(watcher, 7);
    }
    for (uint64_t i = 0; i < WPCRON_HINT_WORDS && writer->session.hint && !trial->failed; i++) {
        require(trial, writer->session.hint[i] == 0, "the hint of a new option is not zero");
        writer->session.hint[i] = i + 1;
        require(trial, watcher->session.hint && watcher->session.hint[i] == i + 1, "the hint is not shared");
    }
}

static bool must_lock(struct user *user, int wanted)
{
    if (user->trial->failed)
        return false;

    int result = user->store->lock(user->data, user->trial->name);
    require_result(user->trial, "lock", user->revision, result, wanted);
    return result == 0;
}

static void *be_kept_out(void *data)
{
    struct user *user = data;

    if (must_lock(user, WPCRON_BUSY))
        user->store->unlock(user->data, user->trial->name);
    return NULL;
}

static void a_wait_for_the_lock_ends_in_busy(struct trial *trial)
{
    struct user *holder = join(trial);
    struct user *other = join_with(trial, 50, 0, 0);

    if (must_lock(holder, 0)) {
        race(trial, &other, 1, be_kept_out);
        must_commit(holder);
        trial->store->unlock(holder->data, trial->name);
    }
    must_commit(other);
}

static void the_lock_ends_with_or_without_a_write(struct trial *trial)
{
    struct user *users[] = {join_with(trial, 1000, 0, 0), join_with(trial, 1000, 0, 0)};

    for (int round = 0; round < 6 && must_lock(users[round % 2], 0); round++) {
        catch_up(users[round % 2]);
        if (round % 3 == 0)
            must_commit(users[round % 2]);
        trial->store->unlock(users[round % 2]->data, trial->name);
    }
    must_be_at(users[0], 2);
}

static bool is_readable(int descriptor, int wait_ms)
{
    struct pollfd wanted = {.fd = descriptor, .events = POLLIN};
    int ready = 0;

    do
        ready = poll(&wanted, 1, wait_ms);
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

static void a_listener_hears_each_wake(struct trial *trial)
{
    struct user *writer = join(trial);
    struct user *listener = join(trial);

    for (uint64_t revision = 1; revision <= 3 && !trial->failed; revision++) {
        int descriptor = trial->store->listen(listener->data, trial->name);
        if (descriptor < 0)
            return;
        require(trial, !is_readable(descriptor, 0), "listen did not discard the signals so far");
        require_result(trial, "append", revision, try_append(writer, revision, SMALL, WPCRON_APPEND_WAKE), 0);
        require(trial, trial->failed || is_readable(descriptor, 2000),
                "an append with WPCRON_APPEND_WAKE was not heard");
        must_read(listener, revision - 1, revision);
    }
}

static void the_clock_gives_unix_milliseconds(struct trial *trial)
{
    struct user *user = join(trial);
    int64_t now = 0;
    int64_t up_since = 0;

    if (trial->failed)
        return;
    require_result(trial, "clock", 0, trial->store->clock(user->data, &now, &up_since), 0);
    require(trial, llabs(now - clock_wall_ms()) < SECONDS_PER_DAY * 1000, "its time is over a day from the system's");
    require(trial, up_since >= 0 && up_since <= now, "it has been up since a time to come");
}

static void a_session_works_on_both_sides_of_a_fork(struct trial *trial)
{
    struct user *user = join(trial);
    int status = 0;

    must_commit(user);
    if (trial->failed)
        return;

    pid_t child = fork();
    if (child == 0) {
        trial->store->forked(user->data);
        must_commit(user);
        must_sync(user, 2);
        must_show(user, 2);
        part(user);
        _exit(trial->failed);
    }
    require(trial, child > 0, "no process could be started");
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    require(trial, WIFEXITED(status) && WEXITSTATUS(status) == 0, "the child could not write");
    must_be_at(user, trial->store->flags & WPCRON_STORE_IN_MEMORY ? 1 : 2);
    must_commit(user);
}

const struct check extra_checks[] = {
    CHECK(what_was_written_exists, NEEDS_OPEN),
    CHECK(options_do_not_share_revisions, 0),
    CHECK(the_revision_word_and_the_hint_are_shared, NEEDS_OPEN | NEEDS_SHARING),
    CHECK(a_wait_for_the_lock_ends_in_busy, NEEDS_LOCK | NEEDS_OPEN | NEEDS_SHARING | NEEDS_THREADS),
    CHECK(the_lock_ends_with_or_without_a_write, NEEDS_LOCK | NEEDS_SHARING),
    CHECK(a_listener_hears_each_wake, NEEDS_LISTEN | NEEDS_JOURNAL | NEEDS_SHARING),
    CHECK(the_clock_gives_unix_milliseconds, NEEDS_CLOCK),
    CHECK(a_session_works_on_both_sides_of_a_fork, NEEDS_FORKED | NEEDS_SHARING),
    {0},
};
