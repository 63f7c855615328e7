/* Children, and what a process holds in memory. */
#include "harness.h"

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

void bench_join(pid_t child)
{
    int status = 0;

    BENCH_TRUE(waitpid(child, &status, 0) == child);
    if (status != 0)
        bench_fail("a child ended with %s %d", WIFSIGNALED(status) ? "signal" : "status",
                   WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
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
