/* Reading the journal. It takes no lock: the records up to the head are whole, and never change in their file. */
#include "store/file/session.h"

#include "base/clock.h"

#include <fcntl.h>
#include <stdio.h>

void channel_init(struct channel *channel, struct session *session)
{
    *channel = (struct channel){.control = session->control};
    file_init(&channel->journal, session, session->journal_name);
    file_init(&channel->lock, session, session->control_name);
}

/* A generation of 0, or one that changes meanwhile, leaves it unknown which file this is. */
static int reopen(struct channel *channel)
{
    uint64_t generation = channel->control->generation;

    file_close(&channel->journal);
    int error = file_open(&channel->journal, O_RDWR);
    channel->generation = error >= 0 && generation == channel->control->generation ? generation : 0;
    channel->revision = 0;
    channel->offset = 0;
    return error < 0 ? error : 0;
}

int channel_follow(struct channel *channel)
{
    if (channel->generation && channel->generation == channel->control->generation)
        return 0;

    int error = reopen(channel);
    if (error || channel->generation || channel->locked)
        return error;
    error = control_lock(channel);
    error = error ? error : reopen(channel);
    control_unlock(channel);
    return error;
}

void channel_close(struct channel *channel)
{
    control_unlock(channel);
    file_close(&channel->lock);
    file_close(&channel->journal);
    channel->generation = 0;
}

static int salvage(struct session *session, struct walk *walk)
{
    char copy[FILE_NAME_SIZE];

    snprintf(copy, sizeof copy, "%s.journal.damaged.%lld", session->name, (long long)clock_wall_ms());
    int result = temporary_copy_journal(session, copy, 0);
    if (result)
        return result == ABSENT ? 0 : result;
    walk->last = UINT64_MAX;
    walk->past_gaps = true;
    result = file_sync(&session->directory);
    result = result ? result : reopen(&session->main);
    return result ? result : journal_walk(&session->main, walk);
}

/* Tries the journal that the session has open, which may have been folded away; then the present one; and last,
 * before calling anything damage, the present one under the lock. */
int read_records(void *data, const char *, uint64_t after, unsigned flags, wpcron_record_visitor *visit, void *context)
{
    struct session *session = data;
    struct control *control = session->control;
    struct channel *channel = &session->main;
    struct walk walk = {.revision = after, .visit = visit, .context = context};
    bool was_locked = channel->locked;
    int result = 0;

    if (flags & WPCRON_READ_SALVAGE)
        return salvage(session, &walk);
    for (int attempt = 1; !result; attempt++) {
        result = attempt == 3 ? control_lock(channel) : 0;
        walk.last = control->head;
        if (!result && attempt > 1)
            result = channel_follow(channel);
        result = result ? result : journal_walk(channel, &walk);
        if (result || walk.revision == walk.last)
            break;

        bool outside = walk.revision < control->folded || walk.revision > walk.last;
        if (attempt == 3)
            result = outside ? WPCRON_STORE_GAP : journal_fail(&channel->journal, &walk, channel->offset);
        else if (attempt == 2 && outside && control_is_sealed(control))
            result = WPCRON_STORE_GAP;
    }
    if (!was_locked)
        control_unlock(channel);
    /* Hold the present journal, so that its records outlast the next fold. A failure will show when it matters. */
    if (!result && control->generation && channel->generation != control->generation &&
        walk.revision >= control->folded)
        reopen(channel);
    return result;
}
