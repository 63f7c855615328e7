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

constexpr int64_t SPIN_NS = 10 * NS_PER_US;    /* about as long as an append holds the lock */
constexpr int64_t PATIENCE_NS = 2 * NS_PER_MS; /* a longer wait earns precedence */
/* With no unlock for so long, the holder or the eldest waiter may be dead. */
constexpr int64_t SILENCE_NS = 5 * NS_PER_MS;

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

int control_map(struct session *session)
{
    const char zeros[sizeof(struct control)] = {0};
    struct file file;

    file_init(&file, session, session->control_name);
    int error = file_open(&file, O_RDWR | O_APPEND);
    if (error == ABSENT) {
        error = temporary_save(session, file.name, (struct text){0}, false);
        error = error < 0 ? error : file_open(&file, O_RDWR | O_APPEND);
    }
    if (error)
        return error == ABSENT ? file_fail(&file, "open") : error;

    /* Real bytes, so that a full disk shows here and not as SIGBUS; appended, so that a rival's are not undone. */
    void *mapping = MAP_FAILED;
    errno = ENOSPC;
    if (file.size >= sizeof zeros || write(file.descriptor, zeros, sizeof zeros) == (ssize_t)sizeof zeros)
        mapping = mmap(NULL, sizeof zeros, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor, 0);
    if (mapping == MAP_FAILED)
        error = file_fail(&file, "set up");
    else
        session->control = mapping;
    session->control_inode = file.inode;
    file_close(&file);
    return error;
}

static uint64_t checksum(const struct control *control)
{
    uint64_t words[] = {control->head, control->folded,    control->generation,
                        control->end,  control->allocated, control->stamp};

    return text_hash((struct text){(const char *)words, sizeof words}, sizeof *control);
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

void control_renew(struct control *control, uint64_t size)
{
    control->end = control->allocated = size;
    control->generation = os_random() | 1;
}

/* First come is not first served, which keeps the lock busy; but all give way to one who has waited long. */
static int acquire(const struct file *lock)
{
    const struct session *session = lock->session;
    struct control *control = session->control;
    int64_t began = clock_monotonic_ns();
    bool silent = false;

    for (;;) {
        uint32_t seen = control->unlocks;
        uint64_t eldest = control->eldest;
        bool first = !eldest || eldest >= (uint64_t)began;
        if (first || silent) {
            if (os_try_lock(lock->descriptor)) {
                if (eldest)
                    control->eldest = 0;
                return 0;
            }
            if (errno != EWOULDBLOCK)
                return file_fail(lock, "lock");
        }

        int64_t waited = clock_monotonic_ns() - began;
        if (waited > session->busy_ms * NS_PER_MS && (first || silent || waited > 4 * SILENCE_NS))
            return wpcron_fail(WPCRON_BUSY, "another writer has kept %s/%s locked for %lld ms", session->path,
                               lock->name, (long long)session->busy_ms);
        if (first && waited > PATIENCE_NS)
            control->eldest = (uint64_t)began;
        if (!first || waited > SPIN_NS)
            silent = !turn_wait(&control->unlocks, seen, SILENCE_NS);
    }
}

static int lock_channel(struct channel *channel)
{
    struct file *lock = &channel->lock;
    struct stat status;
    int error = lock->descriptor < 0 ? file_open(lock, O_RDONLY) : 0;

    if (error < 0)
        return error;
    if (!error && fstat(lock->descriptor, &status) != 0)
        return file_fail(lock, "lock");
    /* Newcomers would use another file, and its lock would not keep us apart. */
    if (error || !status.st_nlink || status.st_ino != lock->session->control_inode)
        return file_blame(lock, WPCRON_STORE_FAILED, "was removed or replaced; open the store again");
    error = acquire(lock);
    channel->locked = !error;
    return error;
}

int control_lock(struct channel *channel)
{
    int error = channel->locked || channel->lock.session->holder == &errno ? 0 : lock_channel(channel);

    return error || control_is_sealed(channel->control) ? error : rebuild(channel);
}

void control_unlock(struct channel *channel)
{
    if (!channel->locked)
        return;
    channel->locked = false;
    channel->lock.session->holder = NULL;
    os_unlock(channel->lock.descriptor);
    turn_end(&channel->control->unlocks);
}
