#include "file_user.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int file_user_try(struct file_user *user, const char *path, unsigned flags, int64_t busy_ms)
{
    *user = (struct file_user){.session = {.name = "cron", .flags = flags, .busy_ms = busy_ms}};

    int result = wpcron_file_store(&user->store, path, 0);
    result = result ? result : user->store.open(user->store.data, &user->session);
    if (result)
        wpcron_free_store(&user->store);
    return result;
}

void file_user_open(struct file_user *user, const char *path)
{
    assert_ok(file_user_try(user, path, 0, 30000));
}

void file_user_close(struct file_user *user)
{
    user->store.close(user->session.data);
    wpcron_free_store(&user->store);
}

void file_user_reopen(struct file_user *user, const char *path)
{
    file_user_close(user);
    file_user_open(user, path);
}

uint64_t file_user_head(const struct file_user *user)
{
    return __atomic_load_n(user->session.revision, __ATOMIC_ACQUIRE);
}

static size_t spell(char text[static 64], const char *key, uint64_t revision)
{
    return (size_t)snprintf(text, 64, "{\"%s\":%llu}", key, (unsigned long long)revision);
}

int file_user_append(struct file_user *user, uint64_t revision)
{
    char text[64];

    return user->store.append(user->session.data, "cron", revision, text, spell(text, "n", revision), 0);
}

int file_user_sync(struct file_user *user, uint64_t revision)
{
    return user->store.sync(user->session.data, "cron", revision);
}

void file_user_write_to(struct file_user *user, uint64_t head)
{
    for (uint64_t revision = file_user_head(user) + 1; revision <= head; revision++) {
        assert_ok(file_user_append(user, revision));
        assert_ok(file_user_sync(user, revision));
    }
}

static int visit(void *context, uint64_t revision, const char *bytes, size_t size)
{
    struct file_user *user = context;
    char text[64];

    if (revision <= user->seen || size != spell(text, "n", revision) || memcmp(bytes, text, size) != 0)
        return wpcron_fail(WPCRON_FAILED, "record %llu is not what was written", (unsigned long long)revision);
    user->seen = revision;
    user->visits++;
    return 0;
}

int file_user_read(struct file_user *user, uint64_t after, unsigned flags)
{
    user->seen = after;
    user->visits = 0;
    return user->store.read(user->session.data, "cron", after, flags, visit, user);
}

int file_user_fold(struct file_user *user, uint64_t revision)
{
    char text[64];

    return user->store.fold(user->session.data, "cron", revision, text, spell(text, "revision", revision));
}

void assert_records(struct file_user *user, uint64_t after, uint64_t head)
{
    assert_ok(file_user_read(user, after, 0));
    assert_int_equal(user->seen, head);
    assert_int_equal(user->visits, head - after);
    assert_int_equal(file_user_head(user), head);
}

char *list_directory(const char *path)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    char *list = formatted("%s", "");

    assert_true(count >= 0);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            list = formatted("%s%s ", list, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return list;
}

int count_descriptors(void)
{
    int count = 0;

    for (int descriptor = 0; descriptor < 128; descriptor++)
        count += fcntl(descriptor, F_GETFD) >= 0;
    return count;
}

int set_up_directory(void **state)
{
    *state = make_directory();
    return 0;
}

int tear_down_directory(void **state)
{
    kill_children();
    remove_directory(*state);
    release_kept();
    return 0;
}
