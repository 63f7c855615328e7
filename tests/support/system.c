#define _GNU_SOURCE
#include "system.h"

#include "base/clock.h"

#include <ftw.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 30000,
    CHILD_LIFE_SECONDS = 600
};

static pid_t children[64];
static size_t child_count;

char *make_directory(void)
{
    const char *parent = getenv("TMPDIR");
    char path[4096];

    assert_in_range(snprintf(path, sizeof(path), "%s/wpcron-test-XXXXXX", parent ? parent : "/tmp"), 1,
                    sizeof(path) - 1);
    assert_non_null(mkdtemp(path));
    return strdup(path);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void remove_directory(char *path)
{
    int result = nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

    free(path);
    assert_int_equal(result, 0);
}

char *read_file(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = fopen(path, "rb");

    assert_non_null(file);
    assert_int_equal(fstat(fileno(file), &status), 0);
    char *bytes = repeated('\0', (size_t)status.st_size);
    assert_int_equal(fread(bytes, 1, (size_t)status.st_size, file), status.st_size);
    assert_int_equal(fclose(file), 0);
    if (size)
        *size = (size_t)status.st_size;
    return bytes;
}

void write_file(const char *path, const char *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");

    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void *shared_memory(size_t size)
{
    FILE *file = tmpfile();

    assert_non_null(file);
    assert_int_equal(ftruncate(fileno(file), (off_t)size), 0);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    assert_int_equal(fclose(file), 0);
    return memory;
}

int64_t injected_clock(void *data)
{
    return atomic_load((_Atomic int64_t *)data);
}

/* Not by the library's clock, which some suites replace. */
int64_t monotonic_ms(void)
{
    struct timespec now;

    assert_int_equal(clock_gettime(CLOCK_MONOTONIC, &now), 0);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / NS_PER_MS;
}

void sleep_ms(int64_t duration)
{
    clock_sleep_ns(duration * NS_PER_MS);
}

void go_on_waiting(int64_t since, const char *condition, const char *file, int line)
{
    if (monotonic_ms() - since > PATIENCE_MS) {
        print_error("%s did not come to hold\n", condition);
        _fail(file, line);
    }
    sleep_ms(1);
}

/* Else a child's threads take over the stacks of its parent's, and ThreadSanitizer ends it for having two of one id. */
static void outgrow_inherited_stacks(void)
{
    pthread_attr_t attributes;
    size_t size = 0;

    assert_int_equal(pthread_getattr_default_np(&attributes), 0);
    assert_int_equal(pthread_attr_getstacksize(&attributes, &size), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, size + (1 << 20)), 0);
    assert_int_equal(pthread_setattr_default_np(&attributes), 0);
    assert_int_equal(pthread_attr_destroy(&attributes), 0);
}

/* cmocka would answer a failure or a crash by running the remaining tests in the child too. */
static void become_child(void)
{
    const int crashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};

    child_count = 0;
    alarm(CHILD_LIFE_SECONDS);
    if (setenv("CMOCKA_TEST_ABORT", "1", 1) != 0)
        abort();
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        assert_true(signal(crashes[i], SIG_DFL) != SIG_ERR);
    outgrow_inherited_stacks();
}

pid_t start_child(void)
{
    assert_true(child_count < COUNT_OF(children));
    assert_int_equal(fflush(NULL), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        become_child();
    else
        children[child_count++] = child;
    return child;
}

int wait_for_child(pid_t child)
{
    int status = 0;

    WAIT_UNTIL(waitpid(child, &status, WNOHANG) == child);
    for (size_t i = 0; i < child_count; i++) {
        if (children[i] == child)
            children[i] = children[--child_count];
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void kill_child(pid_t child)
{
    assert_int_equal(kill(child, SIGKILL), 0);
    wait_for_child(child);
}

void kill_children(void)
{
    while (child_count > 0)
        kill_child(children[0]);
}
