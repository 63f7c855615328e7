#if defined(__linux__) && !defined(WPCRON_PORTABLE)
#define ON_LINUX
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "base/os.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#ifdef ON_LINUX /* most of its own calls go through syscall(), as each imported name adds to the library */
#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#define SYSTEM_CALL(name, ...) syscall(SYS_##name, __VA_ARGS__)
#else
#define SYSTEM_CALL(name, ...) name(__VA_ARGS__)
#endif

ssize_t os_read_start(const char *path, void *bytes, size_t size)
{
    int file = openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file < 0)
        return -1;
    ssize_t got = read(file, bytes, size);
    close(file);
    return got;
}

uint64_t os_random(void)
{
    int64_t noise[] = {0, getpid(), clock_monotonic_ns(), clock_wall_ms()};

#ifdef ON_LINUX
    SYSTEM_CALL(getrandom, noise, sizeof noise[0], GRND_NONBLOCK); /* early in a boot, the rest must do */
#else
    os_read_start("/dev/urandom", noise, sizeof noise[0]);
#endif
    return text_hash((struct text){(const char *)noise, sizeof noise}, 0);
}

bool os_try_lock(int file)
{
    return SYSTEM_CALL(flock, file, LOCK_EX | LOCK_NB) == 0;
}

void os_unlock(int file)
{
    SYSTEM_CALL(flock, file, LOCK_UN);
}

int os_rename_new(int directory, const char *old_name, const char *new_name)
{
#ifdef ON_LINUX
    int result = (int)SYSTEM_CALL(renameat2, directory, old_name, directory, new_name, 1 /* RENAME_NOREPLACE */);
    if (result == 0 || (errno != EINVAL && errno != ENOSYS)) /* some file systems have only this, some only links */
        return result;
#endif
    if (SYSTEM_CALL(linkat, directory, old_name, directory, new_name, 0) != 0)
        return -1;
    unlinkat(directory, old_name, 0);
    return 0;
}

static int socket_option(int descriptor, int name)
{
    int value = 0;

    SYSTEM_CALL(getsockopt, descriptor, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

bool os_is_connection(int descriptor)
{
    struct sockaddr address = {0}; /* cut short, as only its family is wanted */

    return SYSTEM_CALL(getsockname, descriptor, &address, &(socklen_t){sizeof address}) == 0 &&
           (socket_option(descriptor, SO_ACCEPTCONN) ||
            (socket_option(descriptor, SO_TYPE) == SOCK_STREAM && address.sa_family != AF_UNIX));
}

void os_watch_clear(int watch)
{
    char signals[256];

    while (read(watch, signals, sizeof signals) == (ssize_t)sizeof signals) {
    }
}

void os_bell_ring(const struct bell *bell)
{
    uint64_t one = 1;

    if (write(bell->ringer, &one, sizeof one) < 0)
        return; /* it is full, and so already readable */
}

void os_bell_close(struct bell *bell)
{
    if (bell->descriptor >= 0)
        close(bell->descriptor);
    if (bell->ringer >= 0)
        close(bell->ringer);
    *bell = (struct bell){-1, -1, -1};
}

#ifdef ON_LINUX

uint64_t os_boot(void)
{
    char id[40];
    ssize_t size = os_read_start("/proc/sys/kernel/random/boot_id", id, sizeof id);

    return size > 0 ? text_hash((struct text){id, (size_t)size}, 0) : 0;
}

/* 0 if the kernel has no such kind. */
static uint64_t namespace_id(const char *path)
{
    struct stat status;

    return fstatat(AT_FDCWD, path, &status, 0) == 0 ? status.st_ino : 0;
}

uint64_t os_machine(void)
{
    uint64_t spaces[] = {namespace_id("/proc/self/ns/pid"), namespace_id("/proc/self/ns/time")};
    uint64_t boot = os_boot();

    return boot && spaces[0] ? text_hash((struct text){(const char *)spaces, sizeof spaces}, boot) : 0;
}

bool os_process_runs(int64_t pid)
{
    char path[40];
    char status[96]; /* "PID (NAME) STATE NUMBERS", where the name may hold anything */
    char state = 'X';

    snprintf(path, sizeof path, "/proc/%lld/stat", (long long)pid);
    ssize_t size = os_read_start(path, status, sizeof status);
    for (ssize_t i = 2; i < size; i++) {
        if (status[i - 2] == ')')
            state = status[i];
    }
    return state && !byte_is_among(state, "TtZX");
}

void os_start_writing(int file, uint64_t offset, uint64_t size)
{
    sync_file_range(file, (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
}

void os_wait(_Atomic uint32_t *word, uint32_t value, int64_t duration_ns)
{
    long span[] = {(long)(duration_ns / NS_PER_SECOND), (long)(duration_ns % NS_PER_SECOND)}; /* as the kernel has it */

    SYSTEM_CALL(futex, word, FUTEX_WAIT, value, span, NULL, 0);
}

void os_wake(_Atomic uint32_t *word)
{
    SYSTEM_CALL(futex, word, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}

int os_watch_open(int directory, const char *name)
{
    char path[256];
    int watch = (int)SYSTEM_CALL(inotify_init1, IN_CLOEXEC | IN_NONBLOCK);

    snprintf(path, sizeof path, "/proc/self/fd/%d/%s", directory, name);
    if (watch < 0 || SYSTEM_CALL(inotify_add_watch, watch, path, IN_ACCESS | IN_DONT_FOLLOW) >= 0)
        return watch;
    close(watch);
    return -1;
}

/* Reading is the cheapest thing that inotify reports. */
void os_watch_signal(int file)
{
    char byte = 0;

    if (pread(file, &byte, 1, 0) < 0)
        return; /* listeners also poll */
}

static int change_watch(const struct bell *bell, int change, int descriptor)
{
    struct epoll_event event = {.events = EPOLLIN};

    return (int)SYSTEM_CALL(epoll_ctl, bell->descriptor, change, descriptor, &event);
}

int os_bell_open(struct bell *bell)
{
    bell->descriptor = (int)SYSTEM_CALL(epoll_create1, EPOLL_CLOEXEC);
    bell->ringer = (int)SYSTEM_CALL(eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK);
    bell->other = -1;
    if (bell->descriptor >= 0 && bell->ringer >= 0 && change_watch(bell, EPOLL_CTL_ADD, bell->ringer) == 0)
        return 0;

    int error = fail_errno(WPCRON_SYSTEM_FAILED, "cannot make a descriptor to wait on");
    os_bell_close(bell);
    return error;
}

void os_bell_clear(const struct bell *bell)
{
    os_watch_clear(bell->ringer);
}

void os_bell_include(struct bell *bell, int other)
{
    if (bell->other >= 0 && bell->other != other)
        change_watch(bell, EPOLL_CTL_DEL, bell->other);
    if (other >= 0)
        change_watch(bell, EPOLL_CTL_ADD,
                     other); /* also when the number is the same: it may have been closed and reused */
    bell->other = other;
}

#else

uint64_t os_boot(void)
{
    return 0;
}

uint64_t os_machine(void)
{
    return 0;
}

bool os_process_runs(int64_t)
{
    return false;
}

void os_start_writing(int, uint64_t, uint64_t)
{
}

void os_wait(_Atomic uint32_t *word, uint32_t value, int64_t duration_ns)
{
    int64_t deadline = clock_monotonic_ns() + duration_ns;

    for (int64_t nap = 20 * NS_PER_US; *word == value && clock_monotonic_ns() < deadline; nap += nap / 4)
        clock_sleep_ns(min_i64(nap, NS_PER_MS));
}

void os_wake(_Atomic uint32_t *)
{
}

int os_watch_open(int, const char *)
{
    return -1;
}

void os_watch_signal(int)
{
}

int os_bell_open(struct bell *bell)
{
    int ends[2];

    *bell = (struct bell){-1, -1, -1};
    if (pipe(ends) != 0)
        return fail_errno(WPCRON_SYSTEM_FAILED, "cannot make a descriptor to wait on");
    for (int i = 0; i < 2; i++) {
        fcntl(ends[i], F_SETFD, FD_CLOEXEC);
        fcntl(ends[i], F_SETFL, O_NONBLOCK);
    }
    *bell = (struct bell){ends[0], ends[1], -1};
    return 0;
}

void os_bell_clear(const struct bell *bell)
{
    os_watch_clear(bell->descriptor);
}

void os_bell_include(struct bell *bell, int other)
{
    bell->other = other;
}

#endif
