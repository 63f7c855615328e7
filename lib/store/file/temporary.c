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
static int take(struct temporary *temporary, struct session *session, unsigned slot, int flags)
{
    struct file *file = &temporary->file;
    struct stat named;

    snprintf(temporary->name, sizeof temporary->name, "%s.%u.tmp", session->name, slot);
    file_init(file, session, temporary->name);
    int result = file_open(file, flags);
    if (!result && !os_try_lock(file->descriptor))
        result = errno == EWOULDBLOCK ? ABSENT : file_fail(file, "lock");
    result = result ? result : file_examine(session, temporary->name, &named);
    if (!result && named.st_ino != file->inode)
        result = ABSENT;
    if (result)
        file_close(file);
    return result;
}

void temporary_close(struct temporary *temporary)
{
    struct file *file = &temporary->file;

    if (file->descriptor >= 0)
        unlinkat(file->session->directory.descriptor, temporary->name, 0);
    file_close(file);
}

void temporary_sweep(struct session *session)
{
    struct temporary stray;

    for (unsigned slot = 0; slot < SLOTS; slot++) {
        take(&stray, session, slot, O_RDWR);
        temporary_close(&stray);
    }
}

static int create(struct temporary *temporary, struct session *session)
{
    int64_t deadline = clock_monotonic_ns() + session->busy_ms * NS_PER_MS;

    for (unsigned attempt = 0;; attempt++) {
        int result = take(temporary, session, attempt % SLOTS, O_RDWR | O_CREAT | O_EXCL);
        if (result != ABSENT)
            return result;
        if (attempt % SLOTS < SLOTS - 1)
            continue;
        if (attempt > SLOTS && clock_monotonic_ns() > deadline)
            return file_blame(&temporary->file, WPCRON_BUSY, "is in use, like every temporary name");
        clock_sleep_ns(NS_PER_MS);
        temporary_sweep(session);
    }
}

/* Whoever may write to the directory may write to the file, unless that is everybody's directory, like /tmp. */
static int adopt(const struct file *file)
{
    const struct session *session = file->session;
    struct stat directory;

    if (fstat(session->directory.descriptor, &directory) != 0)
        return file_fail(&session->directory, "examine");
    if ((directory.st_mode & S_ISVTX) && (directory.st_mode & S_IWOTH))
        return 0;

    mode_t mode = (directory.st_mode & 0066) | 0600;
    if (file->name == session->control_name)
        mode &= (mode & 0222) * 3; /* to read it is to be able to lock it, which is for writers */
    /* Only root can give a file away, and only a member can choose its group; some file systems have neither. */
    bool owned = fchown(file->descriptor, directory.st_uid, directory.st_gid) == 0 ||
                 (errno == EPERM && fchown(file->descriptor, (uid_t)-1, directory.st_gid) == 0);
    if ((!owned && errno != EPERM && errno != EINVAL) || (fchmod(file->descriptor, mode) != 0 && errno != EPERM))
        return file_fail(file, "set the owner and mode of");
    return 0;
}

int temporary_write(struct temporary *temporary, struct session *session, const char *target, struct text text)
{
    struct file *file = &temporary->file;
    int error = create(temporary, session);

    file->name = target;
    error = error ? error : adopt(file);
    for (size_t done = 0; !error && done < text.size; done += PIECE) {
        if (done)
            os_start_writing(file->descriptor, done - PIECE, PIECE);
        error = file_write(file, (struct text){text.bytes + done, text.size - done < PIECE ? text.size - done : PIECE},
                           done);
    }
    return error || !text.bytes ? error : file_sync(file);
}

int temporary_publish(struct temporary *temporary, bool replace)
{
    struct file *file = &temporary->file;
    int directory = file->session->directory.descriptor;

    if (replace ? renameat(directory, temporary->name, directory, file->name)
                : os_rename_new(directory, temporary->name, file->name))
        return !replace && errno == EEXIST ? WPCRON_STORE_CONFLICT : file_fail(file, "write");
    os_unlock(file->descriptor); /* closing would not, if a child has the descriptor too */
    file_close(file);
    return 0;
}

int temporary_save(struct session *session, const char *target, struct text text, bool replace)
{
    struct temporary temporary;
    int result = temporary_write(&temporary, session, target, text);

    result = result ? result : temporary_publish(&temporary, replace);
    temporary_close(&temporary);
    return result;
}

int temporary_copy_journal(struct session *session, const char *target, uint64_t start)
{
    struct buffer copy = {0};
    int result = file_load(session, session->journal_name, &copy, start, SIZE_MAX);

    result = result ? result : temporary_save(session, target, buffer_text(&copy), true);
    buffer_free(&copy);
    return result;
}
