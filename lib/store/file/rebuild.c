/* Recovery: working out the control file from the blob and the journal. It is harmless at any time. */
#include "store/file/session.h"

#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOB_START = 4096 /* holds the revision, unless the keys were reordered */
};

struct survey {
    uint64_t folded;
    uint64_t head;    /* of the unbroken records after the blob */
    uint64_t end;     /* their end */
    uint64_t highest; /* among all legible records */
    bool torn;        /* something follows `end` */
    bool damaged;
};

uint64_t rebuild_stamp(const struct session *session)
{
    struct stat blob = {0};

    fstatat(session->directory, session->blob_name, &blob, AT_SYMLINK_NOFOLLOW);
    uint64_t facts[] = {session->control_inode, blob.st_ino, (uint64_t)blob.st_size, (uint64_t)blob.st_ctim.tv_sec,
                        (uint64_t)blob.st_ctim.tv_nsec};
    return text_hash((struct text){(const char *)facts, sizeof facts}, session->boot);
}

static int survey_blob(struct session *session, struct survey *survey)
{
    for (size_t most = BLOB_START;; most = SIZE_MAX) {
        wpcron_option blob = {0};
        int error = file_load(session, session->blob_name, most, &blob);
        survey->damaged = blob.bytes && !blob_revision(&blob, &survey->folded);
        free(blob.bytes);
        if (error || !survey->damaged)
            return error;
        if (blob.size < most) {
            wpcron_fail(WPCRON_CORRUPT, "%s/%s has no legible revision", session->path, session->blob_name);
            return 0;
        }
    }
}

/* Power loss can keep a later record and lose an earlier one, but not one that a later record says was synced. */
static int survey_journal(struct session *session, int journal, struct survey *survey)
{
    struct reader reader;
    struct record record;

    survey->head = survey->highest = survey->folded;
    reader_begin(&reader, session, journal, 0);
    while (reader_next(&reader, survey->highest, &record)) {
        survey->highest = record.revision;
        reader.passed_junk = record.revision != survey->head + 1;
        if (!reader.passed_junk) {
            survey->head++;
            survey->end = reader.offset;
        } else if (record.synced > survey->head && !survey->damaged) {
            survey->damaged = true;
            record_fail(session, survey->head + 1, survey->end);
        }
    }
    survey->torn = reader.passed_junk;
    return reader_end(&reader);
}

/* Nothing may stay after the last record, or new ones could join up with it. What goes is kept aside if there is
 * room, as it may be an operator's slip rather than a crash's. */
static int cut_journal(struct session *session, int journal, uint64_t size, const struct survey *survey)
{
    char torn[FILE_NAME_SIZE];

    if (survey->torn && file_name(torn, session->name, "journal.torn") == 0)
        temporary_copy(session, torn, journal, survey->end, size);
    if (size > survey->end && ftruncate(journal, (off_t)survey->end) != 0)
        return file_fail(session, "truncate", session->journal_name);
    if (fdatasync(journal) != 0)
        session->control->failed = SYNC_FAILED;
    return 0;
}

/* Whoever made the blob or the directory, an operator or a writer that died, may not have synced it. */
static int sync_surroundings(struct session *session)
{
    const char *const names[] = {session->blob_name, ".", ".."};
    int error = 0;

    for (size_t i = 0; i < COUNT_OF(names) && !error; i++) {
        int file = openat(session->directory, names[i], O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (file < 0 ? errno != ENOENT && errno != EACCES : fsync(file) != 0 && errno != EINVAL && errno != EROFS)
            error = file_fail(session, "sync", names[i]);
        if (file >= 0)
            close(file);
    }
    return error;
}

int rebuild(struct session *session, struct channel *channel)
{
    struct control *control = session->control;
    struct survey survey = {0};
    struct stat status = {0};
    int journal = -1;

    control->seal = 0;
    temporary_sweep(session);
    uint64_t stamp = rebuild_stamp(session);
    int error = survey_blob(session, &survey);
    error = error ? error : sync_surroundings(session);
    error = error ? error : file_open(session, session->journal_name, O_RDWR, &journal, &status);
    error = error < 0 ? error : survey_journal(session, journal, &survey);
    if (!error && journal >= 0 && !survey.damaged)
        error = cut_journal(session, journal, (uint64_t)status.st_size, &survey);
    file_close(session, &journal);
    if (error)
        return error;

    control->folded = survey.folded;
    control->end = control->allocated = survey.end;
    control->stamp = stamp;
    control->generation = os_random() | 1;
    control->synced = control->failed == SYNC_FAILED ? survey.folded : survey.head;
    control_jump(control, survey.damaged ? survey.highest : survey.head); /* so that readers meet the damage */
    if (!survey.damaged)
        control_seal(control);
    turn_end(&control->syncs);
    os_watch_signal(channel->lock);
    return 0;
}

/* Cheap signs, whatever the size: the same boot and blob, and a journal whose records end where they should. */
static bool is_current(struct session *session)
{
    const struct control *control = session->control;
    uint64_t end = control->end;
    char edge[2] = {'\n', ' '};
    struct stat status = {0};
    int journal = -1;

    if (!session->boot || !control_is_sealed(control) || control->stamp != rebuild_stamp(session))
        return false;

    bool current = file_open(session, session->journal_name, O_RDONLY, &journal, &status) >= 0 &&
                   (uint64_t)status.st_size == control->allocated &&
                   (!status.st_size || pread(journal, end ? edge : edge + 1, end ? 2 : 1, (off_t)end - (end > 0)) > 0);
    file_close(session, &journal);
    return current && edge[0] == '\n' && edge[1] == ' ';
}

int rebuild_if_stale(struct session *session)
{
    if (is_current(session))
        return 0;

    int error = control_lock(session, &session->main);
    if (!error && !is_current(session)) /* a writer may just have been at work */
        error = rebuild(session, &session->main);
    channel_close(session, &session->main); /* a fork during open is not told of this session's descriptors */
    return error;
}
