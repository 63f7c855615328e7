/* A disk under one directory, which can fail a chosen file operation and lose power. It wraps the library's system
 * calls, so a program that uses it is linked with $(DISK_WRAPS); and it serves one thread.
 *
 * It promises no more than POSIX. Until a file is synced, any of its writes may be lost, whole or in part, and its
 * size may be any that it had. Until the directory is synced, any change of a name may be lost, in any order. As on
 * Linux, the writes that a failed sync was to cover are not covered by a later one. */
#ifndef SUPPORT_DISK_H
#define SUPPORT_DISK_H

#include <stdint.h>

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

/* Runs a trial with trouble at operation 1, 2 and so on, until one has none, and there must be more than `least`;
 * all of that for each seed. The trial works in `path`, which does not exist at first. The disk is begun and ended
 * around it, and it must leave no descriptor open. It returns whether the trouble came. */
typedef bool disk_trial(const char *path, enum disk_trouble trouble, unsigned variant);
void disk_try_everywhere(const char *parent, disk_trial *trial, enum disk_trouble trouble, int seeds, int least);

/* Within a trial: an assertion that says which. */
#define EXPECT(condition) disk_expect((condition), #condition, __FILE__, __LINE__)
void disk_expect(bool holds, const char *condition, const char *file, int line);
/* Within a trial: false for an error, which must come from the trouble and name the place. */
bool disk_succeeded(int64_t result);

#endif
