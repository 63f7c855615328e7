/* Reading the journal. It takes no lock: the records up to the head are whole, and never change in their file. */
#include "store/file/session.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdio.h>

/* A generation of 0, or one that changes meanwhile, leaves it unknown which file this is. */
static int reopen(struct session *session, struct channel *channel)
{
    uint64_t generation = session->control->generation;

    file_close(session, &channel->journal);
    int error = file_open(session, session->journal_name, O_RDWR, &channel->journal, NULL);
    channel->generation = error >= 0 && generation == session->control->generation ? generation : 0;
    channel->revision = 0;
    channel->offset = 0;
    return error < 0 ? error : 0;
}

int channel_follow(struct session *session, struct channel *channel)
{
    if (channel->generation && channel->generation == session->control->generation)
        return 0;

    int error = reopen(session, channel);
    if (error || channel->generation || channel->locked)
        return error;
    error = control_lock(session, channel);
    error = error ? error : reopen(session, channel);
    control_unlock(session, channel);
    return error;
}

int channel_walk(struct session *session, struct channel *channel, uint64_t *after, uint64_t last,
                 wpcron_record_visitor *visit, void *context)
{
    struct reader reader;
    struct record record;
    int result = 0;

    reader_begin(&reader, session, channel->journal, channel->revision <= *after ? channel->offset : 0);
    while (*after < last && reader_next(&reader, *after, &record) && record.revision == *after + 1) {
        result = visit ? visit(context, record.revision, record.text.bytes, record.text.size) : 0;
        if (result)
            break;
        ++*after;
        reader.passed = reader.offset;
    }
    channel->revision = *after;
    channel->offset = reader.passed;

    int error = reader_end(&reader);
    return result ? result : error;
}

void channel_close(struct session *session, struct channel *channel)
{
    control_unlock(session, channel);
    file_close(session, &channel->lock);
    file_close(session, &channel->journal);
    channel->generation = 0;
}

static int salvage(struct session *session, uint64_t after, wpcron_record_visitor *visit, void *context)
{
    char copy[FILE_NAME_SIZE];
    struct stat status = {0};
    struct reader reader;
    struct record record;
    int file = -1;
    int result = file_open(session, session->journal_name, O_RDONLY, &file, &status);

    if (result)
        return result == ABSENT ? 0 : result;
    snprintf(copy, sizeof copy, "%s.journal.damaged.%lld", session->name, (long long)clock_wall_ms());
    result = temporary_copy(session, copy, file, 0, (uint64_t)status.st_size);
    result = result ? result : file_sync_directory(session);
    reader_begin(&reader, session, file, 0);
    for (; !result && reader_next(&reader, after, &record); after = record.revision)
        result = visit(context, record.revision, record.text.bytes, record.text.size);
    file_close(session, &file);

    int error = reader_end(&reader);
    return result ? result : error;
}

/* Tries the journal that the session has open, which may have been folded away; then the present one; and last,
 * before calling anything damage, the present one under the lock. */
int file_read(void *data, const char *name, uint64_t after, unsigned flags, wpcron_record_visitor *visit, void *context)
{
    struct session *session = data;
    struct control *control = session->control;
    struct channel *channel = &session->main;
    bool was_locked = channel->locked;
    int result = 0;

    (void)name;
    if (flags & WPCRON_READ_SALVAGE)
        return salvage(session, after, visit, context);
    for (int attempt = 1; !result; attempt++) {
        result = attempt == 3 ? control_lock(session, channel) : 0;
        uint64_t head = control->head;
        if (!result && attempt > 1)
            result = channel_follow(session, channel);
        result = result ? result : channel_walk(session, channel, &after, head, visit, context);
        if (result || after == head)
            break;
        if (attempt > 1 && (after < control->folded || after > head) && (attempt == 3 || control_is_sealed(control)))
            result = WPCRON_STORE_GAP;
        else if (attempt == 3)
            result = record_fail(session, after + 1, channel->offset);
    }
    if (!was_locked)
        control_unlock(session, channel);
    /* Hold the present journal, so that its records outlast the next fold. A failure will show when it matters. */
    if (!result && control->generation && channel->generation != control->generation && after >= control->folded)
        reopen(session, channel);
    return result;
}
