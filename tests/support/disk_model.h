/* What the disk of disk.h remembers. The wrapped calls report here what they did. */
#ifndef SUPPORT_DISK_MODEL_H
#define SUPPORT_DISK_MODEL_H

#include <stddef.h>

void model_begin(const char *path);
void model_end(void);
unsigned model_random(unsigned below);
void model_seed(unsigned seed);

void model_made_directory(void);
void model_created(const char *name);
/* With no new name, a removal. */
void model_renamed(const char *old_name, const char *new_name);
/* With NULL bytes, a truncation to `offset`. */
void model_wrote(int file, const char *bytes, size_t size, size_t offset);
void model_synced(int file, bool succeeded);
/* Rewrites the directory. */
void model_crash(void);

#endif
