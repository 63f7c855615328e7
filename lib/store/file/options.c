/* Whole options: the handle's own, which a fold replaces, and the others, which are written once. */
#include "store/file/session.h"

#include "base/os.h"
#include "base/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define ANY_REVISION UINT64_MAX

bool blob_revision(const wpcron_option *blob, uint64_t *revision)
{
    struct scan scan = scan_of((struct text){blob->bytes, blob->size});
    struct text key;

    *revision = 0;
    if (blob->size >= 3 && memcmp(scan.at, "\xEF\xBB\xBF", 3) == 0)
        scan.at += 3;
    scan_open(&scan, '{');
    while (scan_member(&scan, &key)) {
        if (text_equal(key, TEXT("revision"))) {
            *revision = (uint64_t)scan_integer(&scan, 0, INT64_MAX);
            return !scan.problem && scan.at < scan.end;
        }
        scan_value(&scan);
    }
    return !scan.problem;
}

int file_get(void *data, const char *name, wpcron_option *option)
{
    struct session *session = data;
    char file[FILE_NAME_SIZE];
    int error = file_name(file, name, "json");

    error = error ? error : file_load(session, file, SIZE_MAX, option);
    if (!error && strcmp(name, session->name) == 0)
        blob_revision(option, &option->revision);
    return error;
}

/* Brings the channel to the first record after a revision. */
static int find_tail(struct session *session, struct channel *channel, uint64_t revision)
{
    struct reader reader;
    struct record record;
    int error = channel_follow(session, channel);

    if (error || revision >= session->control->head)
        return error;
    reader_begin(&reader, session, channel->journal, channel->offset);
    if (reader_next(&reader, revision, &record))
        channel->offset = record.start;
    channel->revision = revision;
    return reader_end(&reader);
}

/* Replaces the journal by the records after a revision, or by nothing. They are checked first, since after a
 * failed sync the kernel may have forgotten them. */
static int keep_tail(struct session *session, struct channel *channel, uint64_t revision)
{
    struct control *control = session->control;
    int error = find_tail(session, channel, revision);
    uint64_t start = channel->offset;

    error = error ? error : channel_walk(session, channel, &revision, control->head, NULL, NULL);
    if (!error && revision < control->head)
        error = record_fail(session, revision + 1, channel->offset);
    if (error)
        return error;
    control->generation = 0;
    if (start < channel->offset) {
        error = temporary_copy(session, session->journal_name, channel->journal, start, channel->offset);
        error = error ? error : file_sync_directory(session);
    } else if (unlinkat(session->directory, session->journal_name, 0) != 0 && errno != ENOENT) {
        error = file_fail(session, "remove", session->journal_name);
    }
    if (error)
        return error;
    control->end = control->allocated = channel->offset - start;
    control->generation = os_random() | 1;
    return 0;
}

/* Under the lock. Wherever this stops, the files are a whole store, and the broken seal has them looked at anew. */
static int install(struct session *session, struct channel *channel, struct temporary *blob, uint64_t revision)
{
    struct control *control = session->control;
    bool is_news = revision > control->head; /* otherwise the store says the same with either blob */

    control->seal = 0;
    int error = temporary_publish(session, blob, true);
    if (error)
        return error;
    error = file_sync_directory(session);
    if (error) {
        control->failed = SYNC_FAILED;
    } else {
        control->folded = revision;
        if (is_news)
            control_jump(control, revision);
        error = keep_tail(session, channel, revision);
    }
    if (error)
        return is_news ? WPCRON_OUTCOME_UNKNOWN : error;
    control->synced = control->head;
    control->failed = 0;
    control->stamp = rebuild_stamp(session);
    control_seal(control);
    return 0;
}

/* What takes time in proportion to the schedule is done outside the lock: writing the blob, searching the journal,
 * and (as their last descriptors close) freeing the old ones. */
static int replace_blob(struct session *session, const char *bytes, size_t size, uint64_t expected, uint64_t revision)
{
    struct control *control = session->control;
    struct channel channel = CLOSED_CHANNEL;
    struct temporary blob;
    int old_blob = -1;

    temporary_sweep(session);
    int result = temporary_open(session, &blob, session->blob_name);
    result = result ? result : temporary_fill(session, &blob, bytes, size);
    result = result ? result : find_tail(session, &channel, revision);
    if (!result)
        file_open(session, session->blob_name, O_RDONLY, &old_blob, NULL);
    result = result ? result : control_lock(session, &channel);
    if (!result && expected != ANY_REVISION && expected != control->head)
        result = WPCRON_STORE_CONFLICT;
    if (!result && revision >= control->folded)
        result = install(session, &channel, &blob, revision);
    channel_close(session, &channel);
    temporary_close(session, &blob);
    file_close(session, &old_blob);
    return result;
}

int file_fold(void *data, const char *name, uint64_t revision, const char *bytes, size_t size)
{
    struct session *session = data;

    (void)name;
    if (revision < session->control->folded && control_is_sealed(session->control))
        return 0;
    return replace_blob(session, bytes, size, ANY_REVISION, revision);
}

static int save_other(struct session *session, const char *file, const char *bytes, size_t size)
{
    struct temporary temporary;
    int result = temporary_open(session, &temporary, file);

    result = result ? result : temporary_fill(session, &temporary, bytes, size);
    result = result ? result : temporary_publish(session, &temporary, false);
    temporary_close(session, &temporary);
    return result;
}

static int remove_other(const struct session *session, const char *file, uint64_t expected)
{
    struct stat status;

    if (expected ? unlinkat(session->directory, file, 0)
                 : fstatat(session->directory, file, &status, AT_SYMLINK_NOFOLLOW)) {
        if (errno != ENOENT)
            return file_fail(session, "remove", file);
        return expected ? WPCRON_STORE_CONFLICT : 0;
    }
    return expected ? 0 : WPCRON_STORE_CONFLICT;
}

int file_update(void *data, const char *name, const char *bytes, size_t size, uint64_t expected, uint64_t revision)
{
    struct session *session = data;
    bool own = strcmp(name, session->name) == 0;
    char file[FILE_NAME_SIZE];
    int result = file_name(file, name, "json");

    if (result)
        return result;
    if (own && bytes)
        return replace_blob(session, bytes, size, expected, revision);
    if (!own && expected > 1)
        return WPCRON_STORE_CONFLICT;
    if (own || (bytes && (expected || revision != 1)))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the file store cannot change option %s in that way", name);
    result = bytes ? save_other(session, file, bytes, size) : remove_other(session, file, expected);
    /* After a conflict too: the caller may rely on the file, which could be its own from an attempt in doubt. */
    return result >= 0 && file_sync_directory(session) != 0 ? WPCRON_OUTCOME_UNKNOWN : result;
}
