/* The command line, and a process for each row. */
#include "harness.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_SIZES = BENCH_COUNT(((struct bench_row *)NULL)->sizes)
};

struct bench_settings bench_settings = {.rounds = 5};

struct selection {
    bool list;
    int64_t sizes[MOST_SIZES];
    size_t size_count;
    char **names;
    size_t name_count;
};

[[noreturn]] static void usage(const char *program)
{
    bench_fail("usage: %s [-l] [-o] [-r ROUNDS] [-s SIZE]... [-m WORDS] [ROW]...\n"
               "  -l  list the rows and their sizes\n"
               "  -o  leave the peers out, for a profile\n"
               "  -r  timed rounds a side (default 5)\n"
               "  -s  run at this size, not the usual ones (up to %d times)\n"
               "  -m  within a row that has parts, only those named with these words",
               program, MOST_SIZES);
}

static int64_t read_count(const char *text)
{
    char *end = NULL;
    long long count = strtoll(text, &end, 10);

    if (*end != '\0' || count < 1 || count > INT32_MAX)
        bench_fail("\"%s\" is not a count from 1 to %d", text, INT32_MAX);
    return count;
}

static struct selection read_arguments(int argc, char **argv)
{
    struct selection selection = {0};
    int option = 0;

    while ((option = getopt(argc, argv, "lor:s:m:")) != -1) {
        if (option == 'l')
            selection.list = true;
        else if (option == 'o')
            bench_settings.ours_only = true;
        else if (option == 'r')
            bench_settings.rounds = (int)read_count(optarg);
        else if (option == 'm')
            bench_settings.match = optarg;
        else if (option == 's' && selection.size_count < MOST_SIZES)
            selection.sizes[selection.size_count++] = read_count(optarg);
        else
            usage(argv[0]);
    }
    selection.names = argv + optind;
    selection.name_count = (size_t)(argc - optind);
    return selection;
}

static void check_name(const char *name, const struct bench_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(rows[i].name, name) == 0)
            return;
    bench_fail("there is no row \"%s\"; -l lists them", name);
}

static bool is_selected(const struct selection *selection, const struct bench_row *row)
{
    for (size_t i = 0; i < selection->name_count; i++)
        if (strcmp(selection->names[i], row->name) == 0)
            return true;
    return selection->name_count == 0;
}

bool bench_is_wanted(const char *part)
{
    struct bench_text words = bench_format("%s", bench_settings.match != NULL ? bench_settings.match : "");
    char *rest = NULL;

    for (const char *word = strtok_r(words.text, " ", &rest); word != NULL; word = strtok_r(NULL, " ", &rest))
        if (strstr(part, word) == NULL)
            return false;
    return true;
}

static void list_row(const struct bench_row *row)
{
    printf("%-20s", row->name);
    for (size_t i = 0; i < MOST_SIZES && row->sizes[i] != 0; i++)
        printf(" %lld", (long long)row->sizes[i]);
    printf("\n");
}

static bool run_at_size(const struct bench_row *row, int64_t size)
{
    int status = 0;
    sigset_t interruptions;

    /* An interruption ends the row's process at once, and this one only when it has cleaned up. */
    sigemptyset(&interruptions);
    sigaddset(&interruptions, SIGINT);
    sigaddset(&interruptions, SIGTERM);
    sigprocmask(SIG_BLOCK, &interruptions, NULL);
    bench_begin_scratch();
    BENCH_TRUE(fflush(NULL) == 0);
    pid_t child = fork();
    BENCH_TRUE(child >= 0);
    if (child == 0) {
        sigprocmask(SIG_UNBLOCK, &interruptions, NULL);
        row->run(size);
        _exit(fflush(NULL) != 0);
    }
    BENCH_TRUE(waitpid(child, &status, 0) == child);
    bench_end_scratch();
    sigprocmask(SIG_UNBLOCK, &interruptions, NULL);
    if (status != 0)
        printf("| %s | %s | | | | | FAILED%s |\n", row->name, bench_format_count(size).text,
               WIFSIGNALED(status) ? bench_format(" (signal %d)", WTERMSIG(status)).text : "");
    return status == 0;
}

static bool run_row(const struct selection *selection, const struct bench_row *row)
{
    const int64_t *sizes = selection->size_count > 0 ? selection->sizes : row->sizes;
    bool sound = true;

    if (row->sizes[0] == 0)
        return run_at_size(row, 0);
    for (size_t i = 0; i < MOST_SIZES && sizes[i] != 0; i++)
        sound = run_at_size(row, sizes[i]) && sound;
    return sound;
}

static void warn_if_busy(void)
{
    struct sysinfo system;

    BENCH_EQUAL(sysinfo(&system), 0);
    double load = (double)system.loads[0] / (1 << SI_LOAD_SHIFT);
    if (load > 2 * get_nprocs())
        (void)fprintf(stderr, "The load average is %.1f: these figures will be noisy.\n", load);
}

int bench_main(int argc, char **argv, const struct bench_row *rows, size_t count)
{
    struct selection selection = read_arguments(argc, argv);
    bool sound = true;

    for (size_t i = 0; i < selection.name_count; i++)
        check_name(selection.names[i], rows, count);
    if (!selection.list) {
        warn_if_busy();
        bench_print_heading();
    }
    for (size_t i = 0; i < count; i++) {
        if (selection.list)
            list_row(&rows[i]);
        else if (is_selected(&selection, &rows[i]))
            sound = run_row(&selection, &rows[i]) && sound;
    }
    printf("\n");
    return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
