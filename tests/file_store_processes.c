/* The file store among processes: locks, deaths, forks and owners. */
#define _GNU_SOURCE /* setgroups, unshare */

#include "support/file_user.h"

#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SERVER = 54321, /* a user and a group that own nothing else */
    WRITERS = 4
};

struct board {
    _Atomic uint64_t acknowledged;
    _Atomic int step;
};

static struct board *new_board(void)
{
    return shared_memory(sizeof(struct board));
}

static int lock(struct file_user *user)
{
    return user->store.lock(user->session.data, "cron");
}

static void unlock(struct file_user *user)
{
    user->store.unlock(user->session.data, "cron");
}

/* Catches up and adds a record, as a handle does among rivals; gives its revision. */
static uint64_t commit(struct file_user *user)
{
    assert_ok(lock(user));

    uint64_t head = file_user_head(user);
    int result = file_user_read(user, user->seen, 0);
    assert_true(result == WPCRON_STORE_GAP || (result == 0 && user->seen == head));
    assert_ok(file_user_append(user, head + 1));
    unlock(user);
    assert_ok(file_user_sync(user, head + 1));
    user->seen = head + 1;
    return head + 1;
}

static void commit_and_fold(struct file_user *user, int count)
{
    for (int i = 0; i < count; i++)
        if (commit(user) % 7 == 0)
            assert_ok(file_user_fold(user, user->seen));
}

static void a_lock_is_not_stolen_but_ends_with_its_holder(void **state)
{
    struct board *board = new_board();
    struct file_user user;

    assert_ok(file_user_try(&user, *state, 0, 40));
    file_user_write_to(&user, 1);

    pid_t holder = start_child();
    if (holder == 0) {
        user.store.forked(user.session.data);
        assert_ok(lock(&user));
        board->step = 1;
        for (;;)
            pause();
    }
    WAIT_UNTIL(board->step == 1);
    assert_ok(kill(holder, SIGSTOP));
    int64_t began = monotonic_ms();
    assert_error(file_user_append(&user, 2), WPCRON_BUSY, PATH_OF("cron.control locked for 40 ms"));
    assert_true(monotonic_ms() - began >= 40);
    assert_result(file_user_fold(&user, 1), WPCRON_BUSY);
    assert_records(&user, 0, 1);
    kill_child(holder);
    file_user_write_to(&user, 2);
    file_user_close(&user);
    munmap(board, sizeof *board);
}

static void a_child_does_not_keep_its_dead_parent_s_lock(void **state)
{
    struct board *board = new_board();
    struct file_user user;
    int lifeline[2];

    assert_ok(pipe(lifeline));

    pid_t parent = start_child();
    if (parent == 0) {
        close(lifeline[1]);
        file_user_open(&user, *state);
        file_user_write_to(&user, 1);
        assert_ok(lock(&user));
        if (fork() == 0) {
            user.store.forked(user.session.data);
            board->step = 1;
        }
        _exit((int)read(lifeline[0], &(char){0}, 1));
    }
    WAIT_UNTIL(board->step == 1);
    kill_child(parent);
    assert_ok(file_user_try(&user, *state, 0, 1000));
    file_user_write_to(&user, 2);
    file_user_close(&user);
    close(lifeline[0]);
    close(lifeline[1]);
    munmap(board, sizeof *board);
}

static void a_writer_that_relocks_at_once_starves_nobody(void **state)
{
    struct board *board = new_board();
    struct file_user user;

    assert_ok(file_user_try(&user, *state, 0, 2000));

    pid_t greedy = start_child();
    if (greedy == 0) {
        user.store.forked(user.session.data);
        for (;; board->step++) {
            if (lock(&user) == 0)
                sleep_ms(1);
            unlock(&user);
        }
    }
    for (int i = 0; i < 20; i++) {
        int step = board->step;
        WAIT_UNTIL(board->step > step);
        commit(&user);
    }
    kill_child(greedy);
    file_user_close(&user);
    munmap(board, sizeof *board);
}

static pid_t start_writer(const char *path, struct board *board)
{
    struct file_user user;
    pid_t child = start_child();

    if (child != 0)
        return child;
    file_user_open(&user, path);
    for (;;) {
        commit_and_fold(&user, 1);
        uint64_t known = board->acknowledged;
        while (known < user.seen && !atomic_compare_exchange_weak(&board->acknowledged, &known, user.seen)) {
        }
        board->step++;
    }
}

static void writers_killed_at_random_lose_nothing_and_block_nobody(void **state)
{
    struct board *board = new_board();
    struct file_user user;
    pid_t writers[WRITERS];
    unsigned seed = 1;
    wpcron_option blob = {0};

    for (int i = 0; i < WRITERS; i++)
        writers[i] = start_writer(*state, board);
    for (int round = 0; round < soak(100, 2000); round++) {
        int goal = board->step + 1 + rand_r(&seed) % 10;
        WAIT_UNTIL(board->step >= goal);
        assert_ok(kill(writers[round % WRITERS], SIGKILL));
        assert_int_equal(wait_for_child(writers[round % WRITERS]), -SIGKILL);
        writers[round % WRITERS] = start_writer(*state, board);
    }
    kill_children();
    assert_ok(unlink(PATH_OF("cron.control")));
    file_user_open(&user, *state);
    assert_true(file_user_head(&user) >= board->acknowledged);
    assert_true(file_user_head(&user) >= (uint64_t)board->step); /* no revision was acknowledged twice */
    assert_ok(user.store.get_option(user.session.data, "cron", &blob));
    free(blob.bytes);
    assert_records(&user, blob.revision, file_user_head(&user));
    assert_ok(file_user_fold(&user, user.seen));
    file_user_close(&user);
    unlink(PATH_OF("cron.journal.torn"));
    assert_string_equal(list_directory(*state), "cron.control cron.json ");
    munmap(board, sizeof *board);
}

static void become_the_server(void)
{
    assert_ok(setgroups(0, NULL));
    assert_ok(setgid(SERVER));
    assert_ok(setuid(SERVER));
}

static void root_and_workers_that_drop_privileges_all_write_and_fold(void **state)
{
    const char *const names[] = {"cron.control", "cron.json", "cron.journal"};
    struct file_user user;
    struct stat status;

    if (chown(*state, SERVER, SERVER) != 0)
        skip(); /* it takes root */
    file_user_open(&user, *state);
    for (int round = 0; round < 3; round++) {
        commit_and_fold(&user, 10);
        pid_t worker = start_child();
        if (worker == 0) {
            user.store.forked(user.session.data);
            become_the_server();
            commit_and_fold(&user, 10);
            file_user_reopen(&user, *state);
            commit_and_fold(&user, 10);
            _exit(0);
        }
        commit_and_fold(&user, 10);
        assert_int_equal(wait_for_child(worker), 0);
    }
    commit_and_fold(&user, 8);
    assert_int_equal(file_user_head(&user), 128);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_ok(stat(PATH_OF(names[i]), &status));
        assert_int_equal(status.st_uid, SERVER);
        assert_int_equal(status.st_gid, SERVER);
    }
    file_user_close(&user);
}

static void an_unwritable_directory_is_named(void **state)
{
    struct file_user user;

    assert_ok(chmod(*state, 0555));

    pid_t child = start_child();
    if (child == 0) {
        if (geteuid() == 0)
            become_the_server();
        assert_error(file_user_try(&user, *state, 0, 0), WPCRON_STORE_FAILED, "Permission denied");
        assert_contains(wpcron_error_message(), *state);
        assert_error(file_user_try(&user, PATH_OF("new"), 0, 0), WPCRON_STORE_FAILED, "new: Permission denied");
        _exit(0);
    }
    assert_int_equal(wait_for_child(child), 0);
    assert_ok(chmod(*state, 0700));
    assert_string_equal(list_directory(*state), "");
}

#ifdef CLONE_NEWPID
static void processes_with_the_same_id_in_different_containers_take_turns(void **state)
{
    enum {
        NOT_ALLOWED = 77
    };
    struct file_user user;
    pid_t containers[WRITERS];
    int allowed = 0;

    for (int i = 0; i < WRITERS; i++) {
        containers[i] = start_child();
        if (containers[i] != 0)
            continue;
        if (unshare(CLONE_NEWPID) != 0)
            _exit(NOT_ALLOWED);
        pid_t first = start_child();
        if (first != 0)
            _exit(wait_for_child(first));
        assert_int_equal(getpid(), 1);
        file_user_open(&user, *state);
        commit_and_fold(&user, 50);
        _exit(0);
    }
    for (int i = 0; i < WRITERS; i++) {
        int status = wait_for_child(containers[i]);
        assert_true(status == 0 || status == NOT_ALLOWED);
        allowed += status == 0;
    }
    if (!allowed)
        skip();
    file_user_open(&user, *state);
    assert_int_equal(file_user_head(&user), 50 * allowed);
    file_user_close(&user);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_DIRECTORY(a_lock_is_not_stolen_but_ends_with_its_holder),
        IN_DIRECTORY(a_child_does_not_keep_its_dead_parent_s_lock),
        IN_DIRECTORY(a_writer_that_relocks_at_once_starves_nobody),
        IN_DIRECTORY(writers_killed_at_random_lose_nothing_and_block_nobody),
        IN_DIRECTORY(root_and_workers_that_drop_privileges_all_write_and_fold),
        IN_DIRECTORY(an_unwritable_directory_is_named),
#ifdef CLONE_NEWPID
        IN_DIRECTORY(processes_with_the_same_id_in_different_containers_take_turns),
#endif
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
