/* Children, and what a process holds in memory. */
#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void *bench_share(size_t size)
{
    int zeros = open("/dev/zero", O_RDWR | O_CLOEXEC);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, zeros, 0);

    BENCH_TRUE(memory != MAP_FAILED);
    close(zeros);
    return memory;
}

pid_t bench_fork(void (*work)(void *data), void *data)
{
    BENCH_TRUE(fflush(NULL) == 0);
    pid_t child = fork();
    BENCH_TRUE(child >= 0);
    if (child == 0) {
        BENCH_TRUE(prctl(PR_SET_PDEATHSIG, SIGTERM) == 0);
        work(data);
        _exit(fflush(NULL) != 0);
    }
    return child;
}

bool bench_wait(pid_t child)
{
    int status = 0;

    BENCH_TRUE(waitpid(child, &status, 0) == child);
    if (status != 0)
        (void)fprintf(stderr, "a child ended with %s %d\n", WIFSIGNALED(status) ? "signal" : "status",
                      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return status == 0;
}

void bench_join(pid_t child)
{
    if (!bench_wait(child))
        bench_fail("the row cannot go on without it");
}

struct program {
    const char *const *arguments;
    int pipe[2];
};

static void execute(void *data)
{
    const struct program *program = data;

    BENCH_EQUAL(dup2(program->pipe[1], STDOUT_FILENO), STDOUT_FILENO);
    close(program->pipe[0]);
    close(program->pipe[1]);
    execvp(program->arguments[0], (char *const *)program->arguments);
    bench_fail("%s: %s", program->arguments[0], strerror(errno));
}

pid_t bench_spawn(const char *const *arguments, FILE **output)
{
    struct program program = {.arguments = arguments};

    BENCH_EQUAL(pipe(program.pipe), 0);
    pid_t child = bench_fork(execute, &program);
    close(program.pipe[1]);
    *output = fdopen(program.pipe[0], "r");
    BENCH_TRUE(*output != NULL);
    return child;
}

struct bench_path bench_built(const char *name)
{
    const char *build = getenv("WPCRON_BUILD");

    return bench_join_path(build != NULL ? build : "build", name);
}

struct errand {
    struct bench_staged_side side;
    struct bench_costs *costs;
};

static void run_errand(void *data)
{
    const struct errand *errand = data;

    *errand->costs = errand->side.round(errand->side.data);
}

struct bench_costs bench_in_child(struct bench_costs (*round)(void *data), void *data)
{
    struct errand errand = {{round, data}, bench_share(sizeof *errand.costs)};

    bench_join(bench_fork(run_errand, &errand));
    struct bench_costs costs = *errand.costs;
    munmap(errand.costs, sizeof costs);
    return costs;
}

static double read_kibibytes(const char *path, const char *field)
{
    char text[4096] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);

    BENCH_TRUE(read(file, text, sizeof text - 1) > 0);
    close(file);
    const char *found = strstr(text, field);
    BENCH_TRUE(found != NULL);
    return strtod(found + strlen(field), NULL) * 1024;
}

double bench_resident_bytes(void)
{
    /* Exact, where the counters in "status" lag by some pages. */
    return read_kibibytes("/proc/self/smaps_rollup", "Rss:");
}

double bench_peak_bytes(void)
{
    double peak = read_kibibytes("/proc/self/status", "VmHWM:");
    double now = bench_resident_bytes();

    return peak > now ? peak : now;
}
