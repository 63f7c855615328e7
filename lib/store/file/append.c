/* Adding records under the lock, and making them durable outside it. */
#include "store/file/session.h"

#include "base/clock.h"
#include "base/os.h"

#include <stdlib.h>
#include <unistd.h>

#define SYNC_PATIENCE_NS (50 * NS_PER_MS) /* then the one who syncs may be dead; a second sync does no harm */

enum {
    BLOCK = 4096,
    PIECE = 64 * 1024,
    SMALL_RECORD = 32 * 1024,
    AHEAD_OF_SMALL = 256 * 1024,
    AHEAD_OF_LARGE = 2048 * 1024
};

/* Syncing a file that has not grown spares the file system a commit of its own, so spaces are written ahead: more
 * as the journal proves long-lived. For large records, writing twice pays only if several will fit. */
static uint64_t room_ahead(uint64_t start, uint64_t size)
{
    if (size <= SMALL_RECORD)
        return (uint64_t)min_i64(3 * (int64_t)start, AHEAD_OF_SMALL) + 1;

    uint64_t room = (uint64_t)min_i64((int64_t)start / 2, AHEAD_OF_LARGE);
    return room >= 6 * size ? room : 0;
}

/* Returns the journal's size. Failing does no harm, as the record itself has had room. */
static uint64_t write_ahead(const struct session *session, uint64_t start, uint64_t end)
{
    uint64_t room = session->relaxed ? 0 : room_ahead(start, end - start);
    uint64_t goal = (end + room + BLOCK - 1) / BLOCK * BLOCK;
    char *spaces = room ? malloc(PIECE) : NULL;

    if (!spaces)
        return end;
    memset(spaces, ' ', goal - end < PIECE ? (size_t)(goal - end) : PIECE);
    for (ssize_t written = 1; written > 0 && end<goal; end += written> 0 ? (uint64_t)written : 0) {
        int64_t size = min_i64((int64_t)(goal - end), PIECE - (int64_t)(end % PIECE));
        written = pwrite(session->main.journal, spaces, (size_t)size, (off_t)end);
    }
    free(spaces);
    return end;
}

static int begin_journal(struct session *session)
{
    struct control *control = session->control;
    int error = temporary_copy(session, session->journal_name, -1, 0, 0);

    if (error)
        return error;

    uint64_t generation = os_random() | 1;
    control->unnamed = generation;
    control->generation = generation;
    return channel_follow(session, &session->main);
}

/* A failure leaves the seal broken, and a line without its end: the next writer's rebuild removes that. */
static int add_record(struct session *session, const struct record *record)
{
    struct control *control = session->control;
    struct channel *channel = &session->main;
    uint64_t end = control->end;

    control->seal = 0;
    int error = channel->journal < 0 ? begin_journal(session) : 0;
    if (error)
        return error;
    if (!record_write(channel->journal, record, &end)) {
        error = file_fail(session, "write", session->journal_name);
        if (ftruncate(channel->journal, (off_t)control->end) == 0) {
            control->allocated = control->end;
            control_seal(control);
        }
        return error;
    }
    if (end > control->allocated)
        control->allocated = write_ahead(session, control->end, end);
    control->end = channel->offset = end;
    control->head = channel->revision = record->revision;
    control_seal(control);
    return 0;
}

static int admit(struct session *session, uint64_t revision)
{
    struct control *control = session->control;

    if (!control_is_sealed(control))
        return WPCRON_CORRUPT;
    if (control->head + 1 != revision)
        return WPCRON_STORE_CONFLICT;

    int error = channel_follow(session, &session->main);
    if (!error && session->main.journal < 0 && control->end)
        control->failed = SYNC_FAILED; /* someone removed it, but the caller knows all that it held */
    return !error && control->failed == SYNC_FAILED ? WPCRON_STORE_MUST_FOLD : error;
}

int file_append(void *data, const char *name, uint64_t revision, const char *bytes, size_t size, unsigned flags)
{
    struct session *session = data;
    struct channel *channel = &session->main;
    bool was_locked = channel->locked;

    (void)name;
    if (session->control->head >= revision)
        return WPCRON_STORE_CONFLICT;
    if (memchr(bytes, '\n', size))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "a record must be one line");

    int result = control_lock(session, channel);
    result = result ? result : admit(session, revision);
    if (!result)
        result = add_record(session, &(struct record){revision, session->control->synced, 0, {bytes, size}});
    if (!result || !was_locked)
        control_unlock(session, channel);
    if (!result && (flags & WPCRON_APPEND_WAKE))
        os_watch_signal(channel->lock);
    return result;
}

/* The kernel reports a lost write once, and may then call its pages clean: no later sync of that file counts. */
static int check_no_failure(const struct session *session)
{
    if (session->control->failed != SYNC_FAILED)
        return 0;
    return wpcron_fail(WPCRON_STORE_FAILED, "an earlier sync of %s/%s failed", session->path, session->journal_name);
}

static int sync_for_all(struct session *session)
{
    struct control *control = session->control;
    struct channel *channel = &session->sync;
    uint64_t head = control->head;
    int error = channel_follow(session, channel);

    if (error)
        return error;
    if (channel->journal >= 0 && fdatasync(channel->journal) != 0)
        error = file_fail(session, "sync", session->journal_name);

    uint64_t generation = channel->generation;
    if (!error && control->unnamed == generation) {
        error = file_sync_directory(session);
        if (!error)
            atomic_compare_exchange_strong(&control->unnamed, &generation, 0);
    }
    if (error || (channel->journal < 0 && head > control->folded))
        control->failed = SYNC_FAILED;
    error = error ? error : check_no_failure(session);
    for (uint64_t synced = control->synced; !error && synced < head;)
        if (atomic_compare_exchange_weak(&control->synced, &synced, head))
            break;
    return error;
}

int file_sync(void *data, const char *name, uint64_t revision)
{
    struct session *session = data;
    struct control *control = session->control;

    (void)name;
    for (bool silent = false;;) {
        uint32_t seen = control->syncs;
        if (control->synced >= revision)
            return 0;
        if ((seen & TURN_TAKEN) && !silent) {
            silent = !turn_wait(&control->syncs, seen, SYNC_PATIENCE_NS);
            continue;
        }
        if (atomic_compare_exchange_strong(&control->syncs, &seen, (seen + TURN_STEP) | TURN_TAKEN))
            break;
        silent = false;
    }
    pthread_mutex_lock(&session->sync_mutex);
    int error = sync_for_all(session);
    pthread_mutex_unlock(&session->sync_mutex);
    turn_end(&control->syncs);
    return error;
}
