/* A disk under one directory, which can fail a chosen file operation and lose power. It wraps the library's system
 * calls, so a program that uses it is linked with $(DISK_WRAPS); and it serves one thread.
 *
 * It promises no more than POSIX. Until a file is synced, any of its writes may be lost, whole or in part, and its
 * size may be any that it had. Until the directory is synced, any change of a name may be lost, in any order. As on
 * Linux, the writes that a failed sync was to cover are not covered by a later one. */
#ifndef SUPPORT_DISK_H
#define SUPPORT_DISK_H

#include <stdbool.h>

enum disk_trouble {
    FAIL_ONCE,
    FAIL_FROM_THEN_ON,
    POWER_OFF /* counts only operations that change something, and fails all from there */
};

/* Takes what the directory holds as durable. It need not exist yet. */
void disk_begin(const char *path, unsigned seed);
/* Makes the Nth operation from now go wrong, counting from 1; 0 heals the disk. */
void disk_plan(enum disk_trouble trouble, int operation);
/* Whether that operation has come. */
bool disk_troubled(void);
/* With every handle closed: leaves in the directory what might be there after a power loss, and reboots. */
void disk_crash(void);
void disk_end(void);

#endif
