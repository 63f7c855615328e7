/* Adding records under the lock, and making them durable outside it. */
#include "store/file/session.h"

#include "base/clock.h"
#include "base/os.h"

#include <stdlib.h>
#include <unistd.h>

constexpr int64_t GATHERING_NS = 100 * NS_PER_US; /* for each writer that is expected */
constexpr int64_t MOST_GATHERED = 10;
constexpr int64_t GATHERING_PATIENCE_NS = 5 * NS_PER_MS;
/* Then the one who syncs may be dead; a second sync does no harm. */
constexpr int64_t SYNC_PATIENCE_NS = 50 * NS_PER_MS;

enum {
    BLOCK = 4096,
    PIECE = 16 * 1024, /* a larger write makes larger pages in the cache, which are slower to write back */
    SMALL_RECORD = 32 * 1024,
    AHEAD_OF_SMALL = 256 * 1024,
    AHEAD_OF_LARGE = 2048 * 1024
};

/* Syncing a file that has not grown spares the file system a commit of its own, so spaces are written ahead: more
 * as the journal proves long-lived. For large records, writing twice pays only if several will fit. */
static uint64_t room_ahead(uint64_t start, uint64_t size)
{
    if (size <= SMALL_RECORD)
        return (uint64_t)min_i64(15 * (int64_t)start, AHEAD_OF_SMALL) + 1;

    uint64_t room = (uint64_t)min_i64((int64_t)(start / 2), AHEAD_OF_LARGE);
    return room >= 6 * size ? room : 0;
}

/* Returns the journal's size. Failing does no harm, as the record itself has had room. */
static uint64_t write_ahead(int journal, uint64_t end, uint64_t room)
{
    uint64_t goal = (end + room + BLOCK - 1) / BLOCK * BLOCK;
    char *spaces = room ? malloc(PIECE) : NULL;

    while (spaces && end < goal) {
        size_t size = (size_t)min_i64((int64_t)(goal - end), PIECE - (int64_t)(end % PIECE));
        ssize_t written = pwrite(journal, memset(spaces, ' ', size), size, (off_t)end);
        if (written <= 0)
            break;
        end += (uint64_t)written;
    }
    free(spaces);
    return end;
}

static int begin_journal(struct session *session)
{
    struct control *control = session->control;
    int error = temporary_save(session, session->journal_name, (struct text){0}, true);

    if (error)
        return error;
    control_renew(control, 0);
    control->unnamed = control->generation;
    return channel_follow(&session->main);
}

/* What a failure leaves of the line is cut off: here, or else by the next writer's rebuild, as the seal is broken. */
static int add_line(struct session *session, uint64_t revision, struct text line)
{
    struct control *control = session->control;
    struct channel *channel = &session->main;
    uint64_t start = control->end;
    uint64_t end = start + line.size;

    control->seal = 0;
    int error = channel->journal.descriptor < 0 ? begin_journal(session) : 0;
    if (error)
        return error;
    error = file_write(&channel->journal, line, start);
    if (error) {
        if (ftruncate(channel->journal.descriptor, (off_t)start) != 0)
            return error;
        control->allocated = start;
    } else {
        if (end > control->allocated)
            control->allocated =
                write_ahead(channel->journal.descriptor, end, session->relaxed ? 0 : room_ahead(start, line.size));
        control->end = channel->offset = end;
        control->head = channel->revision = revision;
    }
    control_seal(control);
    return error;
}

static int admit(struct channel *channel, uint64_t revision)
{
    struct control *control = channel->control;

    if (!control_is_sealed(control))
        return WPCRON_CORRUPT;
    if (control->head + 1 != revision)
        return WPCRON_STORE_CONFLICT;

    int error = channel_follow(channel);
    if (error)
        return error;
    if (channel->journal.descriptor < 0 && control->end)
        control->failed = SYNC_FAILED; /* someone removed it, but the caller knows all that it held */
    return control->failed == SYNC_FAILED ? WPCRON_STORE_MUST_FOLD : 0;
}

/* What is left of the moment after the last sync. A writer that comes within it will likely do so again. */
static uint64_t moment_left(const struct control *control)
{
    uint64_t left = control->gathered - (uint64_t)clock_monotonic_ns();

    return left <= MOST_GATHERED * GATHERING_NS ? left : 0;
}

int append_record(void *data, const char *, uint64_t revision, const char *bytes, size_t size, unsigned flags)
{
    struct session *session = data;
    struct control *control = session->control;
    struct channel *channel = &session->main;
    bool was_locked = channel->locked;
    char room[8192];
    struct buffer line = BUFFER_ON(room);

    if (control->head >= revision)
        return WPCRON_STORE_CONFLICT;
    if (memchr(bytes, '\n', size))
        return fail_argument("a record must be one line");

    int result = control_lock(channel);
    result = result ? result : admit(channel, revision);
    result = result ? result : journal_format(&line, revision, (struct text){bytes, size}, control->synced);
    result = result ? result : add_line(session, revision, buffer_text(&line));
    if (!result || !was_locked)
        control_unlock(channel);
    if (!result && !session->relaxed) {
        if (moment_left(control))
            control->joined++;
        /* If no other writer is expected to share the sync, the disk can work while the caller applies the record. */
        if (control->expected <= 1)
            os_start_writing(channel->journal.descriptor, channel->offset - line.size, line.size);
    }
    if (!result && (flags & WPCRON_APPEND_WAKE))
        os_watch_signal(channel->lock.descriptor);
    buffer_free(&line);
    return result;
}

static int sync_for_all(struct channel *channel)
{
    struct control *control = channel->control;
    const struct file *journal = &channel->journal;
    uint64_t head = control->head;
    int error = channel_follow(channel);

    if (error)
        return error;
    if (journal->descriptor >= 0 && fdatasync(journal->descriptor) != 0)
        error = file_fail(journal, "sync");

    uint64_t generation = channel->generation;
    if (!error && control->unnamed == generation) {
        error = file_sync(&journal->session->directory);
        if (!error)
            atomic_compare_exchange_strong(&control->unnamed, &generation, 0);
    }
    if (error || (journal->descriptor < 0 && head > control->folded))
        control->failed = SYNC_FAILED;
    if (error)
        return error;
    /* The kernel reports a lost write once, and may then call its pages clean: no later sync of that file counts. */
    if (control->failed == SYNC_FAILED)
        return file_blame(journal, WPCRON_STORE_FAILED, "failed an earlier sync");
    for (uint64_t synced = control->synced; synced < head;)
        if (atomic_compare_exchange_weak(&control->synced, &synced, head))
            break;
    return 0;
}

/* While writers are still expected, it is left to the last of them to sync for all. The first to wait keeps that time,
 * since a short timer is costly; the others only guard against its death. */
static int64_t time_to_gather(const struct control *control, uint32_t seen)
{
    uint64_t left = control->joined < control->expected ? moment_left(control) : 0;

    return left && (seen & TURN_AWAITED) ? GATHERING_PATIENCE_NS : (int64_t)left;
}

int sync_records(void *data, const char *, uint64_t revision)
{
    struct session *session = data;
    struct control *control = session->control;

    for (uint32_t silent = 0;;) { /* the turn that was waited for in vain */
        uint32_t early = control->early;
        uint32_t seen = control->syncs;
        if (control->synced >= revision)
            return 0;

        int64_t wait = seen & TURN_TAKEN ? SYNC_PATIENCE_NS : time_to_gather(control, seen);
        if (!wait || silent == (seen | TURN_AWAITED)) {
            if (atomic_compare_exchange_strong(&control->syncs, &seen, (seen + TURN_STEP) | TURN_TAKEN))
                break;
            continue;
        }
        /* The first to be woken moves to an idle processor. If that is always the longest sleeper, who made the last
         * sync, all end up on one processor; so it is the last to sleep. */
        bool last = !(seen & TURN_TAKEN) && control->joined + 1 == control->expected;
        if (!turn_wait(last ? &control->early : &control->syncs, last ? early : seen, wait))
            silent = seen | TURN_AWAITED;
    }

    uint32_t sharing = atomic_exchange(&control->joined, 0);
    pthread_mutex_lock(&session->sync_mutex);
    int error = sync_for_all(&session->sync);
    control->gathered = (uint64_t)(clock_monotonic_ns() + min_i64(sharing + 1, MOST_GATHERED) * GATHERING_NS);
    control->expected = control->joined + sharing;
    pthread_mutex_unlock(&session->sync_mutex);
    turn_end(&control->early);
    turn_end(&control->syncs);
    return error;
}
