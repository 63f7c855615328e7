/* The file store's directory: what it holds, and what it refuses. */
#include "support/file_user.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct stat status_of(const char *path)
{
    struct stat status = {0};

    assert_ok(lstat(path, &status));
    return status;
}

static int save(struct file_user *user, const char *name)
{
    return user->store.update_option(user->session.data, name, "{}", 2, 0, 1);
}

static void the_journal_is_json_lines_and_then_spaces(void **state)
{
    struct file_user user;
    size_t size = 0;

    file_user_open(&user, *state);
    file_user_write_to(&user, 2);
    file_user_close(&user);

    char *journal = read_file(PATH_OF("cron.journal"), &size);
    for (int revision = 1; revision <= 2; revision++) {
        size_t length = strcspn(journal, "\n");
        json_t *line = keep_json(json_loadb(journal, length, 0, NULL));
        assert_json(line, "['%.16s',%d,%d,{'n':%d}]", journal + 2, revision, revision - 1, revision);
        journal += length + 1;
    }
    assert_int_equal(strspn(journal, " "), strlen(journal));
    assert_int_equal(size, 4096);
}

static void the_journal_seldom_grows(void **state)
{
    struct file_user user;
    off_t size = 0;
    int growths = 0;

    file_user_open(&user, *state);
    for (uint64_t revision = 1; revision <= 20000; revision++) {
        assert_ok(file_user_append(&user, revision));
        if (revision % 50 == 0) {
            off_t now = status_of(PATH_OF("cron.journal")).st_size;
            growths += now != size;
            size = now;
        }
    }
    assert_in_range(growths, 2, 10);
    assert_records(&user, 0, 20000);
    file_user_close(&user);
}

static void a_store_at_rest_is_its_blob(void **state)
{
    struct file_user user;
    int descriptors = count_descriptors();

    file_user_open(&user, *state);
    file_user_write_to(&user, 3);
    assert_ok(save(&user, "cron.history.1"));
    assert_ok(file_user_fold(&user, 3));
    user.store.listen(user.session.data, "cron");
    file_user_close(&user);
    assert_string_equal(list_directory(*state), "cron.control cron.history.1.json cron.json ");
    assert_string_equal(read_file(PATH_OF("cron.json"), NULL), "{\"revision\":3}");
    assert_int_equal(count_descriptors(), descriptors);
}

static void a_session_that_lags_at_a_fold_finishes_the_old_journal(void **state)
{
    struct file_user writer;
    struct file_user reader;

    file_user_open(&writer, *state);
    file_user_open(&reader, *state);
    file_user_write_to(&writer, 2);
    assert_records(&reader, 0, 2);
    for (uint64_t head = 2; head < 20; head += 6) {
        file_user_write_to(&writer, head + 4);
        assert_ok(file_user_fold(&writer, head + 3));
        file_user_write_to(&writer, head + 6);
        assert_records(&reader, head, head + 6);
    }
    file_user_close(&reader);
    file_user_close(&writer);
}

static void must_exist_creates_nothing(void **state)
{
    struct file_user user;

    assert_error(file_user_try(&user, PATH_OF("absent"), WPCRON_MUST_EXIST, 0), WPCRON_NOT_FOUND, PATH_OF("absent"));
    assert_error(file_user_try(&user, *state, WPCRON_MUST_EXIST, 0), WPCRON_NOT_FOUND, "no option cron in");
    assert_string_equal(list_directory(*state), "");
    write_file(PATH_OF("cron.json"), "{\"revision\":4}", 14);
    assert_ok(file_user_try(&user, *state, WPCRON_MUST_EXIST, 0));
    file_user_close(&user);
}

static void every_missing_directory_of_the_path_is_made(void **state)
{
    struct file_user user;

    assert_ok(mkdir(PATH_OF("old"), 0700));
    assert_ok(chmod(PATH_OF("old"), 0751));
    assert_ok(file_user_try(&user, PATH_OF("old/a//b/./c/"), 0, 0));
    file_user_write_to(&user, 1);
    file_user_close(&user);
    assert_true(status_of(PATH_OF("old/a/b/c/cron.journal")).st_size > 0);
    assert_int_equal(status_of(PATH_OF("old")).st_mode & 0777, 0751);
    assert_int_equal(status_of(PATH_OF("old/a")).st_mode & 0777, 0700);
    assert_int_equal(status_of(PATH_OF("old/a/b/c")).st_mode & 0777, 0700);
}

static void files_follow_the_directory_s_mode_whatever_the_umask(void **state)
{
    const struct {
        unsigned asked, directory, file, control;
    } modes[] = {{0, 0700, 0600, 0600}, {0770, 0770, 0660, 0660}, {0755, 0755, 0644, 0600}, {01777, 01777, 0600, 0600}};
    mode_t mask = umask(077);

    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        struct file_user user = {.session = {.name = "cron"}};
        char *path = PATH_OF(formatted("%zu", i));
        assert_ok(wpcron_file_store(&user.store, path, modes[i].asked));
        assert_ok(user.store.open(user.store.data, &user.session));
        file_user_write_to(&user, 2);
        assert_ok(file_user_fold(&user, 1));
        file_user_close(&user);
        assert_int_equal(status_of(path).st_mode & 01777, modes[i].directory);
        assert_int_equal(status_of(formatted("%s/cron.json", path)).st_mode & 07777, modes[i].file);
        assert_int_equal(status_of(formatted("%s/cron.journal", path)).st_mode & 07777, modes[i].file);
        assert_int_equal(status_of(formatted("%s/cron.control", path)).st_mode & 07777, modes[i].control);
    }
    umask(mask);
}

static void links_and_pipes_inside_are_refused(void **state)
{
    const char *const names[] = {"cron.json", "cron.journal", "cron.control"};
    struct file_user user;

    write_file(PATH_OF("target"), "mine", 4);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        unlink(PATH_OF(names[i]));
        assert_ok(symlink("target", PATH_OF(names[i])));
        assert_error(file_user_try(&user, *state, 0, 0), WPCRON_STORE_FAILED, formatted("%s is a symbolic", names[i]));
        assert_ok(unlink(PATH_OF(names[i])));
        assert_ok(mkfifo(PATH_OF(names[i]), 0600));
        assert_error(file_user_try(&user, *state, 0, 0), WPCRON_STORE_FAILED, "is not a regular file");
        assert_ok(unlink(PATH_OF(names[i])));
    }
    assert_ok(symlink("target", PATH_OF("cron.0.tmp")));
    assert_ok(symlink(".", PATH_OF("directory")));
    file_user_open(&user, PATH_OF("directory"));
    file_user_write_to(&user, 1);
    assert_ok(file_user_fold(&user, 1));
    file_user_close(&user);
    assert_string_equal(read_file(PATH_OF("target"), NULL), "mine");
}

static void bad_arguments_are_named(void **state)
{
    struct file_user user;
    wpcron_store store;

    assert_error(wpcron_file_store(NULL, "x", 0), WPCRON_INVALID_ARGUMENT, "store is NULL");
    assert_error(wpcron_memory_store(NULL), WPCRON_INVALID_ARGUMENT, "store is NULL");
    assert_error(wpcron_file_store(&store, NULL, 0), WPCRON_INVALID_ARGUMENT, "path is NULL");
    assert_error(wpcron_file_store(&store, "", 0), WPCRON_INVALID_ARGUMENT, "empty");
    assert_error(wpcron_file_store(&store, "x", 0100000), WPCRON_INVALID_ARGUMENT, "mode");
    wpcron_free_store(&store);
    wpcron_free_store(NULL);
    assert_ok(symlink("nowhere", PATH_OF("link")));
    assert_error(file_user_try(&user, PATH_OF("link/store"), 0, 0), WPCRON_STORE_FAILED, "link/store: No such file");
    write_file(PATH_OF("file"), "", 0);
    assert_error(file_user_try(&user, PATH_OF("file"), 0, 0), WPCRON_STORE_FAILED, "file: Not a directory");

    file_user_open(&user, *state);
    assert_error(save(&user, "../outside"), WPCRON_INVALID_ARGUMENT, "name");
    assert_error(save(&user, repeated('a', 161)), WPCRON_INVALID_ARGUMENT, "name");
    assert_error(user.store.append(user.session.data, "cron", 1, "[\n]", 3, 0), WPCRON_INVALID_ARGUMENT, "one line");
    file_user_close(&user);
}

static void a_relative_path_survives_chdir(void **state)
{
    struct file_user user = {.session = {.name = "cron"}};
    int home = open(".", O_RDONLY | O_CLOEXEC);

    assert_ok(chdir(*state));
    int result = wpcron_file_store(&user.store, "store", 0);
    assert_ok(fchdir(home));
    close(home);
    assert_ok(result);
    assert_string_equal(list_directory(*state), "");
    assert_ok(user.store.open(user.store.data, &user.session));
    file_user_write_to(&user, 1);
    file_user_close(&user);
    assert_string_equal(list_directory(PATH_OF("store")), "cron.control cron.journal ");
}

static void stray_temporary_files_are_removed_and_live_ones_are_not(void **state)
{
    struct file_user user;

    assert_ok(file_user_try(&user, *state, 0, 20));
    file_user_write_to(&user, 1);

    int live[8];
    for (int slot = 0; slot < 8; slot++) {
        live[slot] = open(PATH_OF(formatted("cron.%d.tmp", slot)), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        assert_ok(flock(live[slot], LOCK_EX));
    }
    assert_error(file_user_fold(&user, 1), WPCRON_BUSY, "every temporary name");
    for (int slot = 1; slot < 8; slot++)
        close(live[slot]);
    assert_ok(file_user_fold(&user, 1));
    assert_string_equal(list_directory(*state), "cron.0.tmp cron.control cron.json ");
    close(live[0]);
    file_user_close(&user);
}

/* A limit on the size of files refuses writes as a full disk does. */
static void limit_files(rlim_t size)
{
    struct rlimit limit;

    assert_ok(getrlimit(RLIMIT_FSIZE, &limit));
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    assert_ok(setrlimit(RLIMIT_FSIZE, &limit));
}

static void a_write_without_room_changes_nothing(void **state)
{
    struct file_user user;
    char *large = repeated('7', 20000);

    signal(SIGXFSZ, SIG_IGN);
    limit_files(0);
    int opened = file_user_try(&user, *state, 0, 0);
    limit_files(RLIM_INFINITY);
    assert_error(opened, WPCRON_STORE_FAILED, PATH_OF("cron.control: File too large"));

    file_user_open(&user, *state);
    limit_files(1000);
    int fitted = file_user_append(&user, 1);
    int folded = user.store.fold(user.session.data, "cron", 1, large, 20000);
    int appended = user.store.append(user.session.data, "cron", 2, large, 20000, 0);
    limit_files(RLIM_INFINITY);
    assert_ok(fitted);
    assert_result(folded, WPCRON_STORE_FAILED);
    assert_error(appended, WPCRON_STORE_FAILED, PATH_OF("cron.journal: File too large"));
    assert_records(&user, 0, 1);
    file_user_write_to(&user, 2);
    file_user_reopen(&user, *state);
    assert_records(&user, 0, 2);
    file_user_close(&user);
    assert_string_equal(list_directory(*state), "cron.control cron.journal ");
}

static int measure(void *context, uint64_t, const char *bytes, size_t size)
{
    *(size_t *)context += bytes[0] == '7' && bytes[size - 1] == '7' ? size : 0;
    return 0;
}

static void records_of_every_size_survive_a_rebuild(void **state)
{
    const size_t largest = (size_t)soak(5, 100) << 20;
    char *digits = repeated('7', largest);
    struct file_user user;
    size_t written = 0;
    size_t read = 0;

    file_user_open(&user, *state);
    for (size_t size = largest; size > 0; size -= size > 8300 || size < 8100 ? size / 50 + 1 : 1) {
        assert_ok(user.store.append(user.session.data, "cron", file_user_head(&user) + 1, digits, size, 0));
        written += size;
        size = size < largest ? size : 70000;
    }
    assert_ok(unlink(PATH_OF("cron.control")));
    file_user_reopen(&user, *state);
    assert_ok(user.store.read(user.session.data, "cron", 0, 0, measure, &read));
    assert_int_equal(read, written);
    file_user_close(&user);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_DIRECTORY(the_journal_is_json_lines_and_then_spaces),
        IN_DIRECTORY(the_journal_seldom_grows),
        IN_DIRECTORY(a_store_at_rest_is_its_blob),
        IN_DIRECTORY(a_session_that_lags_at_a_fold_finishes_the_old_journal),
        IN_DIRECTORY(must_exist_creates_nothing),
        IN_DIRECTORY(every_missing_directory_of_the_path_is_made),
        IN_DIRECTORY(files_follow_the_directory_s_mode_whatever_the_umask),
        IN_DIRECTORY(links_and_pipes_inside_are_refused),
        IN_DIRECTORY(bad_arguments_are_named),
        IN_DIRECTORY(a_relative_path_survives_chdir),
        IN_DIRECTORY(stray_temporary_files_are_removed_and_live_ones_are_not),
        IN_DIRECTORY(a_write_without_room_changes_nothing),
        IN_DIRECTORY(records_of_every_size_survive_a_rebuild),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
