/* What POSIX lacks. os.c is the one file with Linux-only calls; -DWPCRON_PORTABLE builds its fallbacks. */
#ifndef BASE_OS_H
#define BASE_OS_H

#include <stdint.h>
#include <sys/types.h>

/* Reads the start of a small file: how many bytes, or -1 with errno. */
ssize_t os_read_start(const char *path, void *bytes, size_t size);
uint64_t os_random(void);
/* Differs after a reboot; 0 if unknown. */
uint64_t os_boot(void);
/* Equal for processes that share process ids and a monotonic clock; 0 if unknown. */
uint64_t os_machine(void);
/* Whether the process is known to be alive and not stopped. */
bool os_process_runs(int64_t pid);

/* An exclusive lock that belongs to one opening of a file. False with errno, EWOULDBLOCK if it is held. */
bool os_try_lock(int file);
void os_unlock(int file);
/* As renameat() within a directory, but EEXIST if the new name is taken. */
int os_rename_new(int directory, const char *old_name, const char *new_name);
/* Whether it is a socket that listens, or a stream over a network. */
bool os_is_connection(int descriptor);

/* Advice that part of a file will be synced soon. */
void os_start_writing(int file, uint64_t offset, uint64_t size);

/* Sleeps while a word that processes share holds `value`, for at most so long. Its changer calls os_wake(). */
void os_wait(_Atomic uint32_t *word, uint32_t value, int64_t duration_ns);
void os_wake(_Atomic uint32_t *word);

/* A descriptor that is readable once any process signals a file, which must not be empty; -1 if none can be had. */
int os_watch_open(int directory, const char *name);
void os_watch_signal(int file);
void os_watch_clear(int watch);

/* A descriptor that is readable once rung, or (on Linux) while one other descriptor is. */
struct bell {
    int descriptor; /* -1 while closed */
    int ringer;
    int other;
};

int os_bell_open(struct bell *bell);
void os_bell_ring(const struct bell *bell);
void os_bell_clear(const struct bell *bell);
/* Replaces the other descriptor; negative for none. */
void os_bell_include(struct bell *bell, int other);
void os_bell_close(struct bell *bell);

#endif
