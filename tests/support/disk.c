/* The wrapped calls. Syncs are only recorded, which keeps thousands of crashes quick. */
#include "disk.h"

#include "disk_model.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    const char *path;
    bool watching;
    enum disk_trouble trouble;
    int remaining;
    bool troubled;
    uint64_t boots;
} disk;

/* The model's own calls pass straight through. */
#define TELL(call)                                                                                                     \
    do {                                                                                                               \
        int saved = errno;                                                                                             \
        if (disk.watching) {                                                                                           \
            disk.watching = false;                                                                                     \
            (call);                                                                                                    \
            disk.watching = true;                                                                                      \
        }                                                                                                              \
        errno = saved;                                                                                                 \
    } while (0)

void disk_begin(const char *path, unsigned seed)
{
    disk.path = path;
    disk_plan(FAIL_ONCE, 0);
    model_seed(seed);
    model_begin(path);
    disk.watching = true;
}

void disk_plan(enum disk_trouble trouble, int operation)
{
    disk.trouble = trouble;
    disk.remaining = operation;
    disk.troubled = false;
}

bool disk_troubled(void)
{
    return disk.troubled;
}

void disk_crash(void)
{
    disk_plan(FAIL_ONCE, 0);
    TELL((model_crash(), model_end(), model_begin(disk.path)));
    disk.boots++;
}

void disk_end(void)
{
    disk.watching = false;
    model_end();
}

static bool fails(bool changes)
{
    bool due = disk.watching && disk.remaining > 0 && (changes || disk.trouble != POWER_OFF) && --disk.remaining == 0;

    disk.troubled |= due;
    if (!due && !(disk.watching && disk.troubled && disk.trouble != FAIL_ONCE))
        return false;
    errno = changes && disk.trouble == FAIL_FROM_THEN_ON ? ENOSPC : EIO;
    return true;
}

#define WRAP(type, name, parameters)                                                                                   \
    type __real_##name parameters;                                                                                     \
    type __wrap_##name parameters;                                                                                     \
    type __wrap_##name parameters

WRAP(uint64_t, os_boot, (void))
{
    uint64_t boot = __real_os_boot();

    return boot ? boot + disk.boots : 0;
}

WRAP(int, mkdir, (const char *path, mode_t mode))
{
    int result = fails(true) ? -1 : __real_mkdir(path, mode);

    if (result == 0)
        TELL(model_made_directory());
    return result;
}

WRAP(int, openat, (int directory, const char *name, int flags, ...))
{
    va_list arguments;

    va_start(arguments, flags);
    int mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);

    int file = fails(flags & O_CREAT) ? -1 : __real_openat(directory, name, flags, mode);
    if (file >= 0 && (flags & O_EXCL))
        TELL(model_created(name));
    return file;
}

/* A write that fails may have done part of its work. */
WRAP(ssize_t, pwrite, (int file, const void *bytes, size_t size, off_t offset))
{
    bool was_troubled = disk.troubled;
    bool failing = fails(true);
    int cause = errno;

    if (failing)
        size = was_troubled ? 0 : model_random((unsigned)size);

    ssize_t written = size ? __real_pwrite(file, bytes, size, offset) : 0;
    if (written > 0)
        TELL(model_wrote(file, bytes, (size_t)written, (size_t)offset));
    errno = failing ? cause : errno;
    return failing ? -1 : written;
}

WRAP(int, ftruncate, (int file, off_t size))
{
    int result = fails(true) ? -1 : __real_ftruncate(file, size);

    if (result == 0)
        TELL(model_wrote(file, NULL, 0, (size_t)size));
    return result;
}

WRAP(int, fsync, (int file))
{
    bool failing = fails(true);

    TELL(model_synced(file, !failing));
    return failing ? -1 : 0;
}

WRAP(int, fdatasync, (int file))
{
    return __wrap_fsync(file);
}

WRAP(int, renameat, (int from, const char *old_name, int to, const char *new_name))
{
    int result = fails(true) ? -1 : __real_renameat(from, old_name, to, new_name);

    if (result == 0)
        TELL(model_renamed(old_name, new_name));
    return result;
}

WRAP(int, os_rename_new, (int directory, const char *old_name, const char *new_name))
{
    bool watching = disk.watching;

    if (fails(true))
        return -1;
    disk.watching = false;
    int result = __real_os_rename_new(directory, old_name, new_name);
    disk.watching = watching;
    if (result == 0)
        TELL(model_renamed(old_name, new_name));
    return result;
}

WRAP(int, unlinkat, (int directory, const char *name, int flags))
{
    int result = fails(true) ? -1 : __real_unlinkat(directory, name, flags);

    if (result == 0)
        TELL(model_renamed(name, NULL));
    return result;
}

WRAP(ssize_t, pread, (int file, void *bytes, size_t size, off_t offset))
{
    return fails(false) ? -1 : __real_pread(file, bytes, size, offset);
}

WRAP(int, fstat, (int file, struct stat *status))
{
    return fails(false) ? -1 : __real_fstat(file, status);
}

WRAP(int, fstatat, (int directory, const char *name, struct stat *status, int flags))
{
    return fails(false) ? -1 : __real_fstatat(directory, name, status, flags);
}

WRAP(int, fchown, (int file, uid_t user, gid_t group))
{
    return fails(false) ? -1 : __real_fchown(file, user, group);
}

WRAP(int, fchmod, (int file, mode_t mode))
{
    return fails(false) ? -1 : __real_fchmod(file, mode);
}

WRAP(bool, os_try_lock, (int file))
{
    return !fails(false) && __real_os_try_lock(file);
}

WRAP(void *, mmap, (void *address, size_t size, int protection, int flags, int file, off_t offset))
{
    return file >= 0 && fails(false) ? MAP_FAILED : __real_mmap(address, size, protection, flags, file, offset);
}
