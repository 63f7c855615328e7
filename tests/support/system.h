/* Temporary directories, files, child processes, an injected clock, and waiting on conditions. */
#ifndef SUPPORT_SYSTEM_H
#define SUPPORT_SYSTEM_H

#include "check.h"

#include <stdatomic.h>
#include <sys/types.h>

/* New: an empty directory under $TMPDIR. */
char *make_directory(void);
/* Removes it with all that it holds, and frees the path. */
void remove_directory(char *path);
/* Kept, and followed by a NUL. `size` may be NULL. */
char *read_file(const char *path, size_t *size);
void write_file(const char *path, const char *bytes, size_t size);

/* Zeroed memory that children forked later share. Release it with munmap(). */
void *shared_memory(size_t size);

/* For wpcron_options.clock: `data` is an _Atomic int64_t that holds the time. */
int64_t injected_clock(void *data);

int64_t monotonic_ms(void);
void sleep_ms(int64_t duration);

/* Polls a condition, and fails the test if it does not come to hold within half a minute. */
#define WAIT_UNTIL(condition)                                                                                          \
    for (int64_t waiting_since = monotonic_ms(); !(condition);)                                                        \
    go_on_waiting(waiting_since, #condition, __FILE__, __LINE__)

void go_on_waiting(int64_t since, const char *condition, const char *file, int line);

/* As fork(), but an assertion that fails in the child ends the child, which otherwise leaves by _exit(). */
pid_t start_child(void);
/* Its exit status, or the negated number of the signal that ended it. */
int wait_for_child(pid_t child);
/* Sends SIGKILL and waits. */
void kill_child(pid_t child);
/* Kills every child that start_child() made and nobody has waited for. */
void kill_children(void);

#endif
