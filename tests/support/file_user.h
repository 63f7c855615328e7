/* Drives the file store's callbacks for the option "cron", as a handle would. */
#ifndef SUPPORT_FILE_USER_H
#define SUPPORT_FILE_USER_H

#include "system.h"

#include <wpcron/store.h>

struct file_user {
    wpcron_store store;
    wpcron_session session;
    uint64_t seen; /* the last record that it read */
    int visits;
};

/* On failure there is nothing to close. */
int file_user_try(struct file_user *user, const char *path, unsigned flags, int64_t busy_ms);
void file_user_open(struct file_user *user, const char *path);
void file_user_close(struct file_user *user);
void file_user_reopen(struct file_user *user, const char *path);

uint64_t file_user_head(const struct file_user *user);
/* Record N is {"n":N}, and reading checks that. */
int file_user_append(struct file_user *user, uint64_t revision);
int file_user_sync(struct file_user *user, uint64_t revision);
/* Appends and syncs each record up to `head`. */
void file_user_write_to(struct file_user *user, uint64_t head);
int file_user_read(struct file_user *user, uint64_t after, unsigned flags);
int file_user_fold(struct file_user *user, uint64_t revision);
/* Fails the test unless the records after `after` read back, and end at `head`. */
void assert_records(struct file_user *user, uint64_t after, uint64_t head);

/* Kept: the directory's entries in order, each followed by a space. */
char *list_directory(const char *path);
int count_descriptors(void);

/* For cmocka: the state is a new directory. */
int set_up_directory(void **state);
int tear_down_directory(void **state);
#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, set_up_directory, tear_down_directory)
/* Kept: the path of a file in that directory. */
#define PATH_OF(name) formatted("%s/%s", (const char *)*state, (name))

#endif
