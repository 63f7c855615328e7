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
static int take(struct session *session, struct temporary *temporary, int slot, int flags)
{
    struct stat opened = {0};
    struct stat named;

    snprintf(temporary->name, sizeof temporary->name, "%s.%d.tmp", session->name, slot);
    int result = file_open(session, temporary->name, flags, &temporary->file, &opened);
    if (result)
        return result;
    if (!os_try_lock(temporary->file))
        result = errno == EWOULDBLOCK ? ABSENT : file_fail(session, "lock", temporary->name);
    else if (fstatat(session->directory, temporary->name, &named, AT_SYMLINK_NOFOLLOW) != 0)
        result = errno == ENOENT ? ABSENT : file_fail(session, "examine", temporary->name);
    else if (named.st_ino != opened.st_ino)
        result = ABSENT;
    if (result)
        file_close(session, &temporary->file);
    return result;
}

void temporary_close(struct session *session, struct temporary *temporary)
{
    if (temporary->file >= 0)
        unlinkat(session->directory, temporary->name, 0);
    file_close(session, &temporary->file);
}

void temporary_sweep(struct session *session)
{
    struct temporary stray;

    for (int slot = 0; slot < SLOTS; slot++)
        if (take(session, &stray, slot, O_RDWR) == 0)
            temporary_close(session, &stray);
}

/* Whoever may write to the directory may write to the file, unless that is everybody's directory, like /tmp. */
static int adopt(struct session *session, const struct temporary *temporary)
{
    struct stat directory;

    if (fstat(session->directory, &directory) != 0)
        return file_fail(session, "examine", "");
    if ((directory.st_mode & S_ISVTX) && (directory.st_mode & S_IWOTH))
        return 0;

    mode_t mode = (directory.st_mode & 0066) | 0600;
    if (temporary->target == session->control_name)
        mode &= (mode & 0222) * 3; /* to read it is to be able to lock it, which is for writers */
    /* Only root can give a file away, and only a member can choose its group; some file systems have neither. */
    bool owned = fchown(temporary->file, directory.st_uid, directory.st_gid) == 0 ||
                 (errno == EPERM && fchown(temporary->file, (uid_t)-1, directory.st_gid) == 0);
    if ((!owned && errno != EPERM && errno != EINVAL) || (fchmod(temporary->file, mode) != 0 && errno != EPERM))
        return file_fail(session, "set the owner and mode of", temporary->target);
    return 0;
}

int temporary_open(struct session *session, struct temporary *temporary, const char *target)
{
    int64_t deadline = clock_monotonic_ns() + session->busy_ms * NS_PER_MS;

    temporary->target = target;
    for (int attempt = 0;; attempt++) {
        int result = take(session, temporary, attempt % SLOTS, O_RDWR | O_CREAT | O_EXCL);
        if (result != ABSENT)
            return result ? result : adopt(session, temporary);
        if (attempt % SLOTS < SLOTS - 1)
            continue;
        if (attempt > SLOTS && clock_monotonic_ns() > deadline)
            return wpcron_fail(WPCRON_BUSY, "every temporary name for %s/%s is in use", session->path, target);
        clock_sleep_ns(NS_PER_MS);
        temporary_sweep(session);
    }
}

static int sync_temporary(const struct session *session, const struct temporary *temporary)
{
    return fsync(temporary->file) == 0 ? 0 : file_fail(session, "write", temporary->target);
}

int temporary_fill(struct session *session, struct temporary *temporary, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += PIECE) {
        if (done)
            os_start_writing(temporary->file, done - PIECE, PIECE);
        if (!file_write(temporary->file, bytes + done, size - done < PIECE ? size - done : PIECE, done))
            return file_fail(session, "write", temporary->target);
    }
    return sync_temporary(session, temporary);
}

int temporary_publish(struct session *session, struct temporary *temporary, bool replace)
{
    int directory = session->directory;

    if (replace ? renameat(directory, temporary->name, directory, temporary->target)
                : os_rename_new(directory, temporary->name, temporary->target))
        return !replace && errno == EEXIST ? WPCRON_STORE_CONFLICT : file_fail(session, "write", temporary->target);
    os_unlock(temporary->file); /* closing would not, if a child has the descriptor too */
    file_close(session, &temporary->file);
    return 0;
}

int temporary_copy(struct session *session, const char *target, int source, uint64_t start, uint64_t end)
{
    char piece[8192];
    struct temporary temporary;
    int error = temporary_open(session, &temporary, target);

    for (uint64_t at = start; !error && at < end;) {
        errno = EIO; /* if it ends early */
        ssize_t got = pread(source, piece, end - at < sizeof piece ? (size_t)(end - at) : sizeof piece, (off_t)at);
        if (got <= 0 || !file_write(temporary.file, piece, (size_t)got, at - start))
            error = file_fail(session, "copy records to", target);
        at += (uint64_t)got;
    }
    if (!error && start < end)
        error = sync_temporary(session, &temporary);
    if (!error)
        error = temporary_publish(session, &temporary, true);
    temporary_close(session, &temporary);
    return error;
}
