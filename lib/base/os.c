#if defined(__linux__) && !defined(WPCRON_PORTABLE)
#define ON_LINUX
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#endif

#include "base/os.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#ifdef ON_LINUX
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#endif

/* The start of a small file; how many bytes. */
static size_t read_start(const char *path, void *bytes, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return 0;
    ssize_t got = read(file, bytes, size);
    close(file);
    return got > 0 ? (size_t)got : 0;
}

uint64_t os_random(void)
{
    int64_t noise[] = {0, getpid(), clock_monotonic_ns(), clock_wall_ms()};

#ifdef ON_LINUX
    if (getrandom(noise, sizeof noise[0], GRND_NONBLOCK) < 0) /* early in a boot */
#endif
        read_start("/dev/urandom", noise, sizeof noise[0]);
    return text_hash((struct text){(const char *)noise, sizeof noise}, 0);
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
    size_t size = read_start("/proc/sys/kernel/random/boot_id", id, sizeof id);

    return size ? text_hash((struct text){id, size}, 0) : 0;
}

uint64_t os_machine(void)
{
    char spaces[2][40] = {"", ""};
    uint64_t boot = os_boot();

    if (!boot || readlink("/proc/self/ns/pid", spaces[0], sizeof spaces[0]) < 0)
        return 0;
    if (readlink("/proc/self/ns/time", spaces[1], sizeof spaces[1]) < 0)
        spaces[1][0] = '\0'; /* a kernel with one monotonic clock for all */
    return text_hash((struct text){(const char *)spaces, sizeof spaces}, boot);
}

bool os_process_runs(int64_t pid)
{
    char path[40];
    char status[96] = "";

    snprintf(path, sizeof path, "/proc/%lld/stat", (long long)pid);
    read_start(path, status, sizeof status - 1);
    const char *after_name = strrchr(status, ')');
    return after_name && after_name[1] && after_name[2] && !strchr("TtZX", after_name[2]);
}

static int watch(const struct bell *bell, int descriptor)
{
    struct epoll_event event = {.events = EPOLLIN};

    return epoll_ctl(bell->descriptor, EPOLL_CTL_ADD, descriptor, &event);
}

int os_bell_open(struct bell *bell)
{
    *bell = (struct bell){epoll_create1(EPOLL_CLOEXEC), eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), -1};
    if (bell->descriptor >= 0 && bell->ringer >= 0 && watch(bell, bell->ringer) == 0)
        return 0;

    int error = fail_errno(WPCRON_SYSTEM_FAILED, "cannot make a descriptor to wait on");
    os_bell_close(bell);
    return error;
}

void os_bell_clear(const struct bell *bell)
{
    eventfd_t rings = 0;

    eventfd_read(bell->ringer, &rings);
}

void os_bell_include(struct bell *bell, int other)
{
    if (bell->other >= 0 && bell->other != other)
        epoll_ctl(bell->descriptor, EPOLL_CTL_DEL, bell->other, NULL);
    if (other >= 0)
        watch(bell, other); /* also when the number is the same: it may have been closed and reused */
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

bool os_process_runs(int64_t pid)
{
    (void)pid;
    return false;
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
    char rings[256];

    while (read(bell->descriptor, rings, sizeof rings) > 0) {
    }
}

void os_bell_include(struct bell *bell, int other)
{
    bell->other = other;
}

#endif
