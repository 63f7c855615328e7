/* Opening, reading and writing the files of the store's directory. */
#include "store/file/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int file_name(char *room, const char *option, const char *suffix)
{
    size_t size = plain_name_size(option, ".");

    if (!size || size > 160)
        return fail_argument("an option's name is 1 to 160 of A-Z a-z 0-9 _ - .");
    snprintf(room, FILE_NAME_SIZE, "%s.%s", option, suffix);
    return 0;
}

void file_init(struct file *file, struct session *session, const char *name)
{
    *file = (struct file){.descriptor = -1, .session = session, .name = name};
}

static int fail_on(const struct session *session, const char *name, const char *verb)
{
    return fail_errno(WPCRON_STORE_FAILED, "cannot %s %s/%s", verb, session->path, name);
}

int file_fail(const struct file *file, const char *verb)
{
    return fail_on(file->session, file->name, verb);
}

int file_blame(const struct file *file, int code, const char *problem)
{
    return wpcron_fail(code, "%s/%s %s", file->session->path, file->name, problem);
}

static int absent_or_fail(const struct session *session, const char *name, const char *verb)
{
    return errno == ENOENT ? ABSENT : fail_on(session, name, verb);
}

int file_remove(const struct session *session, const char *name)
{
    return unlinkat(session->directory.descriptor, name, 0) == 0 ? 0 : absent_or_fail(session, name, "remove");
}

int file_examine(const struct session *session, const char *name, struct stat *status)
{
    if (fstatat(session->directory.descriptor, name, status, AT_SYMLINK_NOFOLLOW) == 0)
        return 0;
    return absent_or_fail(session, name, "examine");
}

int file_find(const struct session *session, const char *name)
{
    struct stat status;

    return file_examine(session, name, &status);
}

/* Past MOST_TRACKED calls at once, a forked child merely keeps a descriptor until it execs. */
static void retrack(struct session *session, int old_descriptor, int new_descriptor)
{
    for (int i = 0; i < MOST_TRACKED; i++) {
        int expected = old_descriptor + 1;
        if (session->tracked[i] == expected &&
            atomic_compare_exchange_strong(&session->tracked[i], &expected, new_descriptor + 1))
            return;
    }
}

int file_open(struct file *file, int flags)
{
    struct session *session = file->session;
    const char *verb = flags & O_CREAT ? "create" : "open";
    struct stat status;
    int error = 0;

    flags |= O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    file->descriptor = openat(session->directory.descriptor, file->name, flags, 0600);
    if (file->descriptor < 0) {
        if (errno == ELOOP)
            return file_blame(file, WPCRON_STORE_FAILED, "is a symbolic link, which is not followed");
        return errno == (flags & O_CREAT ? EEXIST : ENOENT) ? ABSENT : file_fail(file, verb);
    }
    retrack(session, -1, file->descriptor);
    if (fstat(file->descriptor, &status) != 0) {
        error = file_fail(file, verb);
    } else if (!S_ISREG(status.st_mode)) {
        error = file_blame(file, WPCRON_STORE_FAILED, "is not a regular file");
    } else {
        file->size = (uint64_t)status.st_size;
        file->inode = status.st_ino;
        return 0;
    }
    file_close(file);
    return error;
}

void file_close(struct file *file)
{
    if (file->descriptor < 0)
        return;
    retrack(file->session, file->descriptor, -1);
    close(file->descriptor);
    file->descriptor = -1;
}

int file_write(const struct file *file, struct text text, uint64_t offset)
{
    for (size_t done = 0; done < text.size;) {
        ssize_t written = pwrite(file->descriptor, text.bytes + done, text.size - done, (off_t)(offset + done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return file_fail(file, "write");
    }
    return 0;
}

int file_sync(const struct file *file)
{
    return fsync(file->descriptor) == 0 ? 0 : file_fail(file, "sync");
}

int file_read(const struct file *file, struct buffer *buffer, uint64_t offset, size_t size)
{
    char *room = buffer_reserve(buffer, size);

    if (!room)
        return fail_memory();
    do {
        ssize_t got = pread(file->descriptor, room, size, (off_t)offset);
        if (got >= 0) {
            buffer->size += (size_t)got;
            return 0;
        }
    } while (errno == EINTR);
    return file_fail(file, "read");
}

int file_load(struct session *session, const char *name, struct buffer *buffer, uint64_t start, size_t most)
{
    struct file file;

    file_init(&file, session, name);
    int result = file_open(&file, O_RDONLY);
    size_t wanted = file.size - start < most ? (size_t)(file.size - start) : most;
    while (!result) {
        size_t had = buffer->size;
        result = file_read(&file, buffer, start + had, wanted - had);
        if (buffer->size == had || buffer->size == wanted)
            break;
    }
    file_close(&file);
    if (result)
        buffer_free(buffer);
    return result;
}
