/* Recovery: working out the control file from the blob and the journal. It is harmless at any time. */
#include "store/file/session.h"

#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    BLOB_START = 4096 /* holds the revision, unless the keys were reordered */
};

struct survey {
    struct walk whole; /* the unbroken records after the blob */
    uint64_t folded;
    uint64_t highest; /* among all legible records */
    bool damaged;
};

uint64_t rebuild_stamp(const struct session *session)
{
    struct stat blob = {0};

    fstatat(session->directory.descriptor, session->blob_name, &blob, AT_SYMLINK_NOFOLLOW);
    uint64_t facts[] = {session->control_inode, blob.st_ino, (uint64_t)blob.st_size, (uint64_t)blob.st_ctim.tv_sec,
                        (uint64_t)blob.st_ctim.tv_nsec};
    return text_hash((struct text){(const char *)facts, sizeof facts}, session->boot);
}

static int survey_blob(struct session *session, struct survey *survey)
{
    for (size_t most = BLOB_START;; most = SIZE_MAX) {
        struct buffer blob = {0};
        int result = file_load(session, session->blob_name, &blob, 0, most);
        if (result)
            return result == ABSENT ? 0 : result;
        survey->damaged = !blob_revision(buffer_text(&blob), &survey->folded);
        buffer_free(&blob);
        if (!survey->damaged)
            return 0;
        if (most == SIZE_MAX) {
            wpcron_fail(WPCRON_CORRUPT, "%s/%s has no legible revision", session->path, session->blob_name);
            return 0;
        }
    }
}

/* Power loss can keep a later record and lose an earlier one, but not one that a later record says was synced. */
static int survey_journal(struct channel *channel, struct survey *survey)
{
    survey->whole.revision = survey->folded;
    survey->whole.last = UINT64_MAX;
    int error = journal_walk(channel, &survey->whole);
    struct walk rest = {.revision = survey->whole.revision, .last = UINT64_MAX, .past_gaps = true};

    if (!error && survey->whole.torn)
        error = journal_walk(channel, &rest);
    survey->highest = rest.revision;
    if (!error && !survey->damaged && rest.synced > survey->whole.revision) {
        survey->damaged = true;
        journal_fail(&channel->journal, &survey->whole, survey->whole.end);
    }
    return error;
}

/* Nothing may stay after the last record, or new ones could join up with it. What goes is kept aside if there is
 * room, as it may be an operator's slip rather than a crash's. */
static int cut_journal(const struct file *journal, const struct walk *whole)
{
    struct session *session = journal->session;
    char torn[FILE_NAME_SIZE];

    if (whole->torn && file_name(torn, session->name, "journal.torn") == 0)
        temporary_copy_journal(session, torn, whole->end);
    if (journal->size > whole->end && ftruncate(journal->descriptor, (off_t)whole->end) != 0)
        return file_fail(journal, "truncate");
    if (fdatasync(journal->descriptor) != 0)
        session->control->failed = SYNC_FAILED;
    return 0;
}

int rebuild_sync(struct session *session, const char *name)
{
    struct file file;

    file_init(&file, session, name);
    file.descriptor = openat(session->directory.descriptor, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool failed = file.descriptor < 0 ? errno != ENOENT && errno != EACCES
                                      : fsync(file.descriptor) != 0 && errno != EINVAL && errno != EROFS;
    int error = failed ? file_fail(&file, "sync") : 0;
    file_close(&file);
    return error;
}

static int recover(struct session *session, struct survey *survey)
{
    struct channel channel;
    int error = survey_blob(session, survey);

    /* Whoever made the blob or the directory, an operator or a writer that died, may not have synced it. */
    error = error ? error : rebuild_sync(session, session->blob_name);
    error = error ? error : rebuild_sync(session, ".");
    error = error ? error : rebuild_sync(session, "..");
    if (error)
        return error;
    channel_init(&channel, session);
    error = file_open(&channel.journal, O_RDWR);
    error = error < 0 ? error : survey_journal(&channel, survey);
    if (!error && channel.journal.descriptor >= 0 && !survey->damaged)
        error = cut_journal(&channel.journal, &survey->whole);
    file_close(&channel.journal);
    return error;
}

int rebuild(const struct channel *holder)
{
    struct session *session = holder->lock.session;
    struct control *control = session->control;
    struct survey survey = {0};

    control->seal = 0;
    temporary_sweep(session);
    control->stamp = rebuild_stamp(session);
    int error = recover(session, &survey);
    if (error)
        return error;

    uint64_t head = survey.whole.revision;
    control->folded = survey.folded;
    control_renew(control, survey.whole.end);
    control->synced = control->failed == SYNC_FAILED ? survey.folded : head;
    control_jump(control, survey.damaged ? survey.highest : head); /* so that readers meet the damage */
    if (!survey.damaged)
        control_seal(control);
    turn_end(&control->syncs);
    os_watch_signal(holder->lock.descriptor);
    return 0;
}

/* Cheap signs, whatever the size: the same boot and blob, and a journal whose records end where they should. */
static bool is_current(struct session *session)
{
    const struct control *control = session->control;
    uint64_t end = control->end;
    char edge[2] = {'\n', ' '};
    size_t skipped = end == 0; /* no byte comes before an empty journal's end */
    struct file journal;

    if (!session->boot || !control_is_sealed(control) || control->stamp != rebuild_stamp(session))
        return false;
    file_init(&journal, session, session->journal_name);

    bool current = file_open(&journal, O_RDONLY) >= 0 && journal.size == control->allocated &&
                   (!journal.size ||
                    pread(journal.descriptor, edge + skipped, sizeof edge - skipped, (off_t)(end - 1 + skipped)) > 0);
    file_close(&journal);
    return current && edge[0] == '\n' && edge[1] == ' ';
}

int rebuild_if_stale(struct session *session)
{
    if (is_current(session))
        return 0;

    int error = control_lock(&session->main);
    if (!error && !is_current(session)) /* a writer may just have been at work */
        error = rebuild(&session->main);
    channel_close(&session->main); /* a fork during open is not told of this session's descriptors */
    return error;
}
