/* What POSIX lacks. os.c is the one file with Linux-only calls; -DWPCRON_PORTABLE builds its fallbacks. */
#ifndef BASE_OS_H
#define BASE_OS_H

#include <stdbool.h>
#include <stdint.h>

uint64_t os_random(void);
/* Differs after a reboot; 0 if unknown. */
uint64_t os_boot(void);
/* Equal for processes that share process ids and a monotonic clock; 0 if unknown. */
uint64_t os_machine(void);
/* Whether the process is known to be alive and not stopped. */
bool os_process_runs(int64_t pid);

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
