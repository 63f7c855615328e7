/* Reading the journal. It takes no lock: the records up to the head are whole, and never change in their file. */
#include "store/file/session.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdio.h>

/* A generation of 0, or one that changes meanwhile, leaves it unknown which file this is. */
static int reopen(struct session *session, struct lane *lane)
{
    uint64_t generation = session->control->generation;

    file_close(session, &lane->journal);
    int error = file_open(session, session->journal_name, O_RDWR, &lane->journal, NULL);
    lane->generation = error >= 0 && generation == session->control->generation ? generation : 0;
    lane->revision = 0;
    lane->offset = 0;
    return error < 0 ? error : 0;
}

int lane_follow(struct session *session, struct lane *lane)
{
    if (lane->generation && lane->generation == session->control->generation)
        return 0;

    int error = reopen(session, lane);
    if (error || lane->generation || lane->locked)
        return error;
    error = control_lock(session, lane);
    error = error ? error : reopen(session, lane);
    control_unlock(session, lane);
    return error;
}

int lane_walk(struct session *session, struct lane *lane, uint64_t *after, uint64_t last, wpcron_record_visitor *visit,
              void *context)
{
    struct reader reader;
    struct record record;
    int result = 0;

    reader_begin(&reader, session, lane->journal, lane->revision <= *after ? lane->offset : 0);
    while (*after < last && reader_next(&reader, *after, &record) && record.revision == *after + 1) {
        result = visit ? visit(context, record.revision, record.text.bytes, record.text.size) : 0;
        if (result)
            break;
        ++*after;
        reader.passed = reader.offset;
    }
    lane->revision = *after;
    lane->offset = reader.passed;

    int error = reader_end(&reader);
    return result ? result : error;
}

void lane_close(struct session *session, struct lane *lane)
{
    control_unlock(session, lane);
    file_close(session, &lane->lock);
    file_close(session, &lane->journal);
    lane->generation = 0;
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
    result = draft_copy(session, copy, file, 0, (uint64_t)status.st_size);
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
    struct lane *lane = &session->main;
    bool was_locked = lane->locked;
    int result = 0;

    (void)name;
    if (flags & WPCRON_READ_SALVAGE)
        return salvage(session, after, visit, context);
    for (int attempt = 1; !result; attempt++) {
        result = attempt == 3 ? control_lock(session, lane) : 0;
        uint64_t head = control->head;
        if (!result && attempt > 1)
            result = lane_follow(session, lane);
        result = result ? result : lane_walk(session, lane, &after, head, visit, context);
        if (result || after == head)
            break;
        if (attempt > 1 && (after < control->folded || after > head) && (attempt == 3 || control_is_sealed(control)))
            result = WPCRON_STORE_GAP;
        else if (attempt == 3)
            result = record_fail(session, after + 1, lane->offset);
    }
    if (!was_locked)
        control_unlock(session, lane);
    /* Hold the present journal, so that its records outlast the next fold. A failure will show when it matters. */
    if (!result && control->generation && lane->generation != control->generation && after >= control->folded)
        reopen(session, lane);
    return result;
}
