/* Opening, reading and writing the files of the store's directory. */
#include "store/file/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int file_name(char *room, const char *option, const char *suffix)
{
    size_t size = strspn(option, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.");

    if (!size || size > 160 || option[size])
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "an option's name is 1 to 160 of A-Z a-z 0-9 _ - and '.'");
    snprintf(room, FILE_NAME_SIZE, "%s.%s", option, suffix);
    return 0;
}

int file_fail(const struct session *session, const char *verb, const char *name)
{
    return fail_errno(WPCRON_STORE_FAILED, "cannot %s %s/%s", verb, session->path, name);
}

/* Past MOST_TRACKED calls at once, a forked child merely keeps a descriptor until it execs. */
static void retrack(struct session *session, int old_file, int new_file)
{
    for (int i = 0; i < MOST_TRACKED; i++) {
        int expected = old_file + 1;
        if (session->tracked[i] == expected &&
            atomic_compare_exchange_strong(&session->tracked[i], &expected, new_file + 1))
            return;
    }
}

int file_open(struct session *session, const char *name, int flags, int *file, struct stat *status)
{
    struct stat unwanted;
    int error = 0;

    status = status ? status : &unwanted;
    *file = openat(session->directory, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0600);
    if (*file < 0 && errno == (flags & O_CREAT ? EEXIST : ENOENT))
        return ABSENT;
    if (*file < 0 && errno == ELOOP)
        return wpcron_fail(WPCRON_STORE_FAILED, "%s/%s is a symbolic link, which is not followed", session->path, name);
    if (*file < 0)
        return file_fail(session, flags & O_CREAT ? "create" : "open", name);
    retrack(session, -1, *file);
    if (fstat(*file, status) != 0)
        error = file_fail(session, "open", name);
    else if (!S_ISREG(status->st_mode))
        error = wpcron_fail(WPCRON_STORE_FAILED, "%s/%s is not a regular file", session->path, name);
    if (error)
        file_close(session, file);
    return error;
}

void file_close(struct session *session, int *file)
{
    if (*file < 0)
        return;
    retrack(session, *file, -1);
    close(*file);
    *file = -1;
}

bool file_write(int file, const char *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(file, bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written > 0 ? (size_t)written : 0;
    }
    return true;
}

int file_load(struct session *session, const char *name, size_t most, wpcron_option *option)
{
    struct stat status = {0};
    int file = -1;
    int error = file_open(session, name, O_RDONLY, &file, &status);

    if (error)
        return error == ABSENT ? 0 : error;

    size_t wanted = (uint64_t)status.st_size < most ? (size_t)status.st_size : most;
    char *bytes = wanted < SIZE_MAX ? malloc(wanted + 1) : NULL;
    size_t size = 0;
    error = bytes ? 0 : fail_memory();
    for (ssize_t got = 1; !error && got && size < wanted;) {
        got = pread(file, bytes + size, wanted - size, (off_t)size);
        if (got < 0 && errno != EINTR)
            error = file_fail(session, "read", name);
        size += got > 0 ? (size_t)got : 0;
    }
    file_close(session, &file);
    if (error)
        free(bytes);
    else
        *option = (wpcron_option){bytes, size, 1};
    return error;
}

int file_sync_directory(const struct session *session)
{
    return fsync(session->directory) == 0 ? 0 : file_fail(session, "sync", "");
}
