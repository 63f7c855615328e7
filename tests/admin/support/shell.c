#include "shell.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static char repository[PATH_MAX];
static char build[PATH_MAX];

static void set_environment(void)
{
    const char *named = getenv("WPCRON_BUILD");

    assert_non_null(realpath(named ? named : "build", build));
    setenv("PATH", formatted("bin:%s", getenv("PATH")), 1);
    setenv("WPCRON_STORE", "store", 1);
    setenv("STATE_DIRECTORY", "store", 1);
    setenv("TERM", "xterm", 1);
    setenv("TZ", "UTC", 1);
    unsetenv("NO_COLOR");
    unsetenv("WPCRON_NAME");
}

/* It must exist, or its name would find some other program further along PATH. */
static void offer_program(const char *built, const char *link)
{
    assert_int_equal(symlink(formatted("%s/%s", build, built), link), 0);
    assert_int_equal(access(link, X_OK), 0);
}

int shell_setup(void **state)
{
    if (!*repository) {
        assert_non_null(getcwd(repository, sizeof repository));
        set_environment();
    }
    *state = make_directory();
    assert_true(chdir(*state) == 0 && mkdir("bin", 0700) == 0);
    offer_program("wpcron", "bin/wpcron");
    offer_program("examples/service", "bin/myapp");
    return 0;
}

int shell_teardown(void **state)
{
    kill_children();
    assert_int_equal(chdir(repository), 0);
    remove_directory(*state);
    release_kept();
    return 0;
}

char *repository_path(const char *path)
{
    return formatted("%s/%s", repository, path);
}

static void redirect(int descriptor, const char *path, int flags)
{
    int opened = open(path, flags | O_NOCTTY, 0600);

    if (opened < 0 || dup2(opened, descriptor) < 0)
        _exit(126);
    close(opened);
}

static pid_t start(const char *command, const char *out, const char *err)
{
    pid_t child = start_child();

    if (child == 0) {
        redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
        redirect(STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC);
        redirect(STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC);
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    return child;
}

pid_t shell_start(const char *command, const char *name)
{
    return start(formatted("exec %s", command), formatted("%s.out", name), formatted("%s.err", name));
}

struct ran shell(const char *command)
{
    int status = wait_for_child(start(command, ".out", ".err"));

    return (struct ran){status, read_file(".out", NULL), read_file(".err", NULL)};
}

struct ran shell_on_terminal(const char *command, int columns)
{
    enum {
        ROOM = 1 << 20
    };
    struct winsize window = {.ws_row = 24, .ws_col = (unsigned short)columns};
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    char *out = keep(calloc(ROOM, 1));
    size_t size = 0;

    assert_true(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    assert_int_equal(ioctl(terminal, TIOCSWINSZ, &window), 0);
    const char *path = formatted("%s", ptsname(terminal));
    int held = open(path, O_WRONLY | O_NOCTTY); /* the child inherits it, so the terminal ends only with the child */
    pid_t child = start(command, path, path);

    close(held);
    for (char byte = 0; size < ROOM - 1 && read(terminal, &byte, 1) == 1; out[size++] = byte)
        size -= byte == '\n' && size && out[size - 1] == '\r';
    close(terminal);
    return (struct ran){wait_for_child(child), out, formatted("%s", "")};
}

struct ran check_ran(const char *command, int status, const char *out, const char *err, const char *file, int line)
{
    struct ran ran = shell(command);

    if (ran.status != status || (out && strcmp(ran.out, out) != 0) || (err && strcmp(ran.err, err) != 0)) {
        fprintf(
            stderr,
            "$ %.500s\nexit status %d, expected %d\n-- output\n%s\n-- expected\n%s\n-- errors\n%s\n-- expected\n%s\n",
            command, ran.status, status, ran.out, out ? out : "(any)", ran.err, err ? err : "(any)");
        _fail(file, line);
    }
    return ran;
}

void write_hook(const char *name, const char *body)
{
    const char *path = formatted("hooks/%s", name);
    const char *script = formatted("#!/bin/sh\n%s\n", body);

    mkdir("hooks", 0700);
    write_file(path, script, strlen(script));
    assert_int_equal(chmod(path, 0700), 0);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_holds(const char *path, const char *part)
{
    return file_exists(path) && strstr(read_file(path, NULL), part);
}

json_t *parsed(const char *text)
{
    return keep_json(json_loads(text, JSON_DECODE_ANY, NULL));
}
