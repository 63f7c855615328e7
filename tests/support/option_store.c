/* A file holds the revision and then the bytes. It is replaced by renaming, so readers need no lock and a writer
 * that is killed leaves the old value or the new one. */
#include "option_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int failure(const char *name)
{
    return wpcron_fail(WPCRON_STORE_FAILED, "option %s: errno %d", name, errno);
}

static bool read_value(int file, wpcron_option *option)
{
    struct stat status;

    if (fstat(file, &status) != 0 || read(file, &option->revision, sizeof(uint64_t)) != sizeof(uint64_t))
        return false;
    size_t size = (size_t)status.st_size - sizeof(uint64_t);
    char *bytes = malloc(size + 1);
    if (!bytes || read(file, bytes, size) != (ssize_t)size) {
        free(bytes);
        return false;
    }
    option->bytes = bytes;
    option->size = size;
    return true;
}

static int load(int directory, const char *name, wpcron_option *option)
{
    int file = openat(directory, name, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return errno == ENOENT ? 0 : failure(name);
    int result = read_value(file, option) ? 0 : failure(name);
    close(file);
    return result;
}

static int save(int directory, const char *name, const char *bytes, size_t size, uint64_t revision)
{
    if (!bytes)
        return unlinkat(directory, name, 0) == 0 || errno == ENOENT ? 0 : failure(name);
    int file = openat(directory, ".new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return failure(name);
    bool saved = write(file, &revision, sizeof(revision)) == sizeof(revision) &&
                 write(file, bytes, size) == (ssize_t)size && renameat(directory, ".new", directory, name) == 0;
    int result = saved ? 0 : failure(name);
    close(file);
    return result;
}

static int get_option(void *data, const char *name, wpcron_option *option)
{
    int directory = open(data, O_RDONLY | O_CLOEXEC);

    if (directory < 0)
        return failure(name);
    int result = load(directory, name, option);
    close(directory);
    return result;
}

static int update_option(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                         uint64_t revision)
{
    wpcron_option present = {0};
    int directory = open(data, O_RDONLY | O_CLOEXEC);

    if (directory < 0)
        return failure(name);
    int result = flock(directory, LOCK_EX) == 0 ? load(directory, name, &present) : failure(name);
    if (result == 0)
        result = present.revision == expected ? save(directory, name, bytes, size, revision) : WPCRON_STORE_CONFLICT;
    free(present.bytes);
    flock(directory, LOCK_UN); /* closing would leave the lock with a child that was forked meanwhile */
    close(directory);
    return result;
}

static int update_exclusive(void *data, const char *name, const char *bytes, size_t size, uint64_t, uint64_t)
{
    return update_option(data, name, bytes, size, 0, 0);
}

int option_store(wpcron_store *store, const char *directory)
{
    *store = (wpcron_store){.version = WPCRON_STORE_VERSION,
                            .flags = WPCRON_STORE_THREADS,
                            .data = (void *)directory,
                            .get_option = get_option,
                            .update_option = update_option};
    return 0;
}

int exclusive_store(wpcron_store *store, const char *directory)
{
    option_store(store, directory);
    store->flags |= WPCRON_STORE_EXCLUSIVE;
    store->update_option = update_exclusive;
    return 0;
}
