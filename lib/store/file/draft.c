/* New files. Each is written as NAME.SLOT.tmp, which its writer keeps locked: so one that can be locked is stray,
 * and only the holder of its lock ever renames or removes it. */
#include "store/file/session.h"

#include "base/clock.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    SLOTS = 8,
    PIECE = 256 * 1024
};

/* Opens and locks a slot's file, provided that it still has that name by then; otherwise ABSENT. */
static int take(struct session *session, struct draft *draft, int slot, int flags)
{
    struct stat opened = {0};
    struct stat named;

    snprintf(draft->name, sizeof draft->name, "%s.%d.tmp", session->name, slot);
    int result = file_open(session, draft->name, flags, &draft->file, &opened);
    if (result)
        return result;
    if (!os_try_lock(draft->file))
        result = errno == EWOULDBLOCK ? ABSENT : file_fail(session, "lock", draft->name);
    else if (fstatat(session->directory, draft->name, &named, AT_SYMLINK_NOFOLLOW) != 0)
        result = errno == ENOENT ? ABSENT : file_fail(session, "examine", draft->name);
    else if (named.st_ino != opened.st_ino)
        result = ABSENT;
    if (result)
        file_close(session, &draft->file);
    return result;
}

void draft_close(struct session *session, struct draft *draft)
{
    if (draft->file >= 0)
        unlinkat(session->directory, draft->name, 0);
    file_close(session, &draft->file);
}

void draft_sweep(struct session *session)
{
    struct draft stray;

    for (int slot = 0; slot < SLOTS; slot++)
        if (take(session, &stray, slot, O_RDWR) == 0)
            draft_close(session, &stray);
}

/* Whoever may write to the directory may write to the file, unless that is everybody's directory, like /tmp. */
static int adopt(struct session *session, const struct draft *draft)
{
    struct stat directory;

    if (fstat(session->directory, &directory) != 0)
        return file_fail(session, "examine", "");
    if ((directory.st_mode & S_ISVTX) && (directory.st_mode & S_IWOTH))
        return 0;

    mode_t mode = (directory.st_mode & 0066) | 0600;
    if (draft->target == session->control_name)
        mode &= (mode & 0222) * 3; /* to read it is to be able to lock it, which is for writers */
    /* Only root can give a file away, and only a member can choose its group; some file systems have neither. */
    bool owned = fchown(draft->file, directory.st_uid, directory.st_gid) == 0 ||
                 (errno == EPERM && fchown(draft->file, (uid_t)-1, directory.st_gid) == 0);
    if ((!owned && errno != EPERM && errno != EINVAL) || (fchmod(draft->file, mode) != 0 && errno != EPERM))
        return file_fail(session, "set the owner and mode of", draft->target);
    return 0;
}

int draft_open(struct session *session, struct draft *draft, const char *target)
{
    int64_t deadline = clock_monotonic_ns() + session->busy_ms * NS_PER_MS;

    draft->target = target;
    for (int attempt = 0;; attempt++) {
        int result = take(session, draft, attempt % SLOTS, O_RDWR | O_CREAT | O_EXCL);
        if (result != ABSENT)
            return result ? result : adopt(session, draft);
        if (attempt % SLOTS < SLOTS - 1)
            continue;
        if (attempt > SLOTS && clock_monotonic_ns() > deadline)
            return wpcron_fail(WPCRON_BUSY, "every temporary name for %s/%s is in use", session->path, target);
        clock_sleep_ns(NS_PER_MS);
        draft_sweep(session);
    }
}

static int sync_draft(const struct session *session, const struct draft *draft)
{
    return fsync(draft->file) == 0 ? 0 : file_fail(session, "write", draft->target);
}

int draft_fill(struct session *session, struct draft *draft, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += PIECE) {
        if (done)
            os_start_writing(draft->file, done - PIECE, PIECE);
        if (!file_write(draft->file, bytes + done, size - done < PIECE ? size - done : PIECE, done))
            return file_fail(session, "write", draft->target);
    }
    return sync_draft(session, draft);
}

int draft_publish(struct session *session, struct draft *draft, bool replace)
{
    int directory = session->directory;

    if (replace ? renameat(directory, draft->name, directory, draft->target)
                : os_rename_new(directory, draft->name, draft->target))
        return !replace && errno == EEXIST ? WPCRON_STORE_CONFLICT : file_fail(session, "write", draft->target);
    os_unlock(draft->file); /* closing would not, if a child has the descriptor too */
    file_close(session, &draft->file);
    return 0;
}

int draft_copy(struct session *session, const char *target, int source, uint64_t start, uint64_t end)
{
    char piece[8192];
    struct draft draft;
    int error = draft_open(session, &draft, target);

    for (uint64_t at = start; !error && at < end;) {
        errno = EIO; /* if it ends early */
        ssize_t got = pread(source, piece, end - at < sizeof piece ? (size_t)(end - at) : sizeof piece, (off_t)at);
        if (got <= 0 || !file_write(draft.file, piece, (size_t)got, at - start))
            error = file_fail(session, "copy records to", target);
        at += (uint64_t)got;
    }
    if (!error && start < end)
        error = sync_draft(session, &draft);
    if (!error)
        error = draft_publish(session, &draft, true);
    draft_close(session, &draft);
    return error;
}
