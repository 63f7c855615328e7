/* The control file, and the writers' lock.
 *
 * The lock is the kernel's, on that file: it ends with its holder, and works between containers. The shared words
 * only say when to try for it, so no value of theirs can do worse than delay a writer by a moment. */
#include "store/file/session.h"

#include "base/clock.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define SPIN_NS (10 * NS_PER_US)    /* about as long as an append holds the lock */
#define PATIENCE_NS (2 * NS_PER_MS) /* a longer wait earns precedence */
#define SILENCE_NS (5 * NS_PER_MS)  /* with no unlock for so long, the holder or the eldest waiter may be dead */

bool turn_wait(_Atomic uint32_t *word, uint32_t seen, int64_t duration_ns)
{
    uint32_t awaited = seen | TURN_AWAITED;

    if (atomic_compare_exchange_strong(word, &seen, awaited) || seen == awaited)
        os_wait(word, awaited, duration_ns);
    return *word != awaited;
}

void turn_end(_Atomic uint32_t *word)
{
    if (atomic_exchange(word, (*word | (TURN_STEP - 1)) + 1) & TURN_AWAITED)
        os_wake(word);
}

static int create(struct session *session)
{
    struct temporary temporary;
    int result = temporary_open(session, &temporary, session->control_name);

    if (!result)
        result = temporary_publish(session, &temporary, false);
    temporary_close(session, &temporary);
    return result == WPCRON_STORE_CONFLICT ? 0 : result;
}

int control_map(struct session *session)
{
    const char *name = session->control_name;
    const char zeros[sizeof(struct control)] = {0};
    struct stat status = {0};
    int file = -1;
    int error = file_open(session, name, O_RDWR | O_APPEND, &file, &status);

    if (error == ABSENT) {
        error = create(session);
        error = error ? error : file_open(session, name, O_RDWR | O_APPEND, &file, &status);
    }
    if (error)
        return error == ABSENT ? file_fail(session, "open", name) : error;

    /* Real bytes, so that a full disk shows here and not as SIGBUS; appended, so that a rival's are not undone. */
    void *mapping = MAP_FAILED;
    errno = ENOSPC;
    if (status.st_size >= (off_t)sizeof zeros || write(file, zeros, sizeof zeros) == (ssize_t)sizeof zeros)
        mapping = mmap(NULL, sizeof zeros, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapping == MAP_FAILED)
        error = file_fail(session, "set up", name);
    else
        session->control = mapping;
    session->control_inode = status.st_ino;
    file_close(session, &file);
    return error;
}

static uint64_t checksum(const struct control *control)
{
    uint64_t words[] = {control->head, control->folded,    control->generation,
                        control->end,  control->allocated, control->stamp};

    return text_hash((struct text){(const char *)words, sizeof words}, WPCRON_STORE_VERSION);
}

bool control_is_sealed(const struct control *control)
{
    return control->seal == checksum(control);
}

void control_seal(struct control *control)
{
    control->seal = checksum(control);
}

void control_jump(struct control *control, uint64_t head)
{
    for (int i = 0; i < WPCRON_HINT_WORDS; i++)
        control->hint[i] = 0;
    control->head = head;
}

/* First come is not first served, which keeps the lock busy; but all give way to one who has waited long. */
static int acquire(const struct session *session, int file)
{
    struct control *control = session->control;
    int64_t began = clock_monotonic_ns();
    bool silent = false;

    for (;;) {
        uint32_t seen = control->unlocks;
        uint64_t eldest = control->eldest;
        bool first = !eldest || eldest >= (uint64_t)began;
        if (first || silent) {
            if (os_try_lock(file)) {
                if (eldest)
                    control->eldest = 0;
                return 0;
            }
            if (errno != EWOULDBLOCK)
                return file_fail(session, "lock", session->control_name);
        }

        int64_t waited = clock_monotonic_ns() - began;
        if (waited > session->busy_ms * NS_PER_MS && (first || silent || waited > 4 * SILENCE_NS))
            return wpcron_fail(WPCRON_BUSY, "another writer has kept %s/%s locked for %lld ms", session->path,
                               session->control_name, (long long)session->busy_ms);
        if (first && waited > PATIENCE_NS)
            control->eldest = (uint64_t)began;
        if (!first || waited > SPIN_NS)
            silent = !turn_wait(&control->unlocks, seen, SILENCE_NS);
    }
}

static int lock_channel(struct session *session, struct channel *channel)
{
    struct stat status;
    int error = channel->lock < 0 ? file_open(session, session->control_name, O_RDONLY, &channel->lock, NULL) : 0;

    if (!error && fstat(channel->lock, &status) != 0)
        return file_fail(session, "lock", session->control_name);
    /* Newcomers would use another file, and its lock would not keep us apart. */
    if (error == ABSENT || (!error && (!status.st_nlink || status.st_ino != session->control_inode)))
        return wpcron_fail(WPCRON_STORE_FAILED, "%s/%s was removed or replaced while in use; open the store again",
                           session->path, session->control_name);
    error = error ? error : acquire(session, channel->lock);
    channel->locked = !error;
    return error;
}

int control_lock(struct session *session, struct channel *channel)
{
    int error = channel->locked || session->holder == &errno ? 0 : lock_channel(session, channel);

    return error || control_is_sealed(session->control) ? error : rebuild(session, channel);
}

void control_unlock(struct session *session, struct channel *channel)
{
    if (!channel->locked)
        return;
    channel->locked = false;
    session->holder = NULL;
    os_unlock(channel->lock);
    turn_end(&session->control->unlocks);
}
