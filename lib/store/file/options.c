/* Whole options: the handle's own, which a fold replaces, and the others, which are written once. */
#include "store/file/session.h"

#include "base/scan.h"

#include <fcntl.h>

#define ANY_REVISION UINT64_MAX

bool blob_revision(struct text blob, uint64_t *revision)
{
    struct scan scan = scan_of(text_without_mark(blob));
    struct text key;

    *revision = 0;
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

int option_get(void *data, const char *name, wpcron_option *option)
{
    struct session *session = data;
    struct buffer value = {0};
    char file[FILE_NAME_SIZE];
    int result = file_name(file, name, "json");

    result = result ? result : file_load(session, file, &value, 0, SIZE_MAX);
    if (result)
        return result == ABSENT ? 0 : result;
    *option = (wpcron_option){value.bytes, value.size, 1};
    if (strcmp(name, session->name) == 0)
        blob_revision(buffer_text(&value), &option->revision);
    return 0;
}

/* Brings the channel to the first record after a revision. */
static int find_tail(struct channel *channel, uint64_t revision)
{
    int error = channel_follow(channel);

    if (error || revision >= channel->control->head)
        return error;
    return journal_walk(channel, &(struct walk){.revision = revision - 1, .last = revision});
}

/* A new journal is synced before it gets its name, so each line can vouch for those before it. */
static int add_to_tail(void *tail, uint64_t revision, const char *bytes, size_t size)
{
    return journal_format(tail, revision, (struct text){bytes, size}, revision - 1);
}

static int replace_journal(struct session *session, struct text lines)
{
    int result = 0;

    session->control->generation = 0;
    if (lines.size) {
        result = temporary_save(session, session->journal_name, lines, true);
        result = result ? result : file_sync(&session->directory);
    } else {
        result = file_remove(session, session->journal_name);
    }
    if (result < 0)
        return result;
    control_renew(session->control, lines.size);
    return 0;
}

/* Replaces the journal by the records after a revision, or by nothing. They are checked and written anew, since
 * after a failed sync the kernel may forget them at any moment. */
OUT_OF_LINE static int keep_tail(struct session *session, struct channel *channel, uint64_t revision)
{
    struct buffer tail = {0};
    struct walk walk = {.revision = revision, .last = session->control->head, .visit = add_to_tail, .context = &tail};
    int error = channel_follow(channel);

    error = error ? error : journal_walk(channel, &walk);
    if (!error && walk.revision < walk.last)
        error = journal_fail(&channel->journal, &walk, channel->offset);
    error = error ? error : replace_journal(session, buffer_text(&tail));
    buffer_free(&tail);
    return error;
}

/* Under the lock. Wherever this stops, the files are a whole store, and the broken seal has them looked at anew. */
static int install(struct session *session, struct channel *channel, struct temporary *blob, uint64_t revision)
{
    struct control *control = session->control;
    bool is_news = revision > control->head; /* otherwise the store says the same with either blob */

    control->seal = 0;
    int error = temporary_publish(blob, true);
    if (error)
        return error;
    error = file_sync(&session->directory);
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
static int replace_blob(struct session *session, struct text text, uint64_t expected, uint64_t revision)
{
    struct control *control = session->control;
    struct channel channel;
    struct file old_blob;
    struct temporary blob;

    channel_init(&channel, session);
    file_init(&old_blob, session, session->blob_name);
    temporary_sweep(session);
    int result = temporary_write(&blob, session, old_blob.name, text);
    result = result ? result : find_tail(&channel, revision);
    if (!result) {
        file_open(&old_blob, O_RDONLY);
        result = control_lock(&channel);
    }
    if (!result && expected != ANY_REVISION && expected != control->head)
        result = WPCRON_STORE_CONFLICT;
    if (!result && revision >= control->folded)
        result = install(session, &channel, &blob, revision);
    channel_close(&channel);
    temporary_close(&blob);
    file_close(&old_blob);
    return result;
}

int option_fold(void *data, const char *, uint64_t revision, const char *bytes, size_t size)
{
    struct session *session = data;

    if (revision < session->control->folded && control_is_sealed(session->control))
        return 0;
    return replace_blob(session, (struct text){bytes, size}, ANY_REVISION, revision);
}

static int remove_other(const struct session *session, const char *file, bool expected)
{
    int result = expected ? file_remove(session, file) : file_find(session, file);

    if (result < 0)
        return result;
    return (result != ABSENT) == expected ? 0 : WPCRON_STORE_CONFLICT;
}

int option_update(void *data, const char *name, const char *bytes, size_t size, uint64_t expected, uint64_t revision)
{
    struct session *session = data;
    struct text text = {bytes, size};
    bool own = strcmp(name, session->name) == 0;
    char file[FILE_NAME_SIZE];

    if (own && bytes)
        return replace_blob(session, text, expected, revision);

    int result = file_name(file, name, "json");
    if (result)
        return result;
    if (!own && expected > 1)
        return WPCRON_STORE_CONFLICT;
    if (own || (bytes && (expected || revision != 1)))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "option %s cannot be changed that way", name);
    result = bytes ? temporary_save(session, file, text, false) : remove_other(session, file, expected);
    /* After a conflict too: the caller may rely on the file, which could be its own from an attempt in doubt. */
    return result >= 0 && file_sync(&session->directory) != 0 ? WPCRON_OUTCOME_UNKNOWN : result;
}
