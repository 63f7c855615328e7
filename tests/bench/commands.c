/* The wpcron program, timed from fork to exit as a shell would see it. */
#include "harness/harness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SMALL_LIMIT 0.005
#define LARGE_LIMIT 10.0

enum {
    SMALL_ROUNDS = 15,
    MOST_WORDS = 8
};

enum {
    TIME,
    PEAK
};

struct invocation {
    const char *words; /* with spaces between */
    const char *store;
    const char *output;
};

static char *program;

static void become_program(const struct invocation *invocation)
{
    char *arguments[MOST_WORDS + 2] = {"wpcron"};
    char *rest = NULL;
    int output = open(invocation->output, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    int errors = open("errors", O_WRONLY | O_CREAT | O_TRUNC, 0600);

    arguments[1] = strtok_r(strdup(invocation->words), " ", &rest);
    for (size_t i = 2; i <= MOST_WORDS; i++)
        arguments[i] = strtok_r(NULL, " ", &rest);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0 &&
        setenv("WPCRON_STORE", invocation->store, 1) == 0)
        execv(program, arguments);
    _exit(127);
}

/* In a process of its own, whose only child the program is, so that the children's peak is the program's. */
static struct bench_costs invoke(void *data)
{
    const struct invocation *invocation = data;
    struct rusage usage;
    int status = 0;
    double began = bench_now();
    pid_t child = fork();

    if (child == 0)
        become_program(invocation);
    BENCH_TRUE(child > 0 && waitpid(child, &status, 0) == child);
    double took = bench_now() - began;

    if (!WIFEXITED(status) || WEXITSTATUS(status) != 0)
        bench_fail("`wpcron %s` ended with the wait status %d", invocation->words, status);
    BENCH_OK(getrusage(RUSAGE_CHILDREN, &usage));
    return (struct bench_costs){.of = {[TIME] = took, [PEAK] = 1024.0 * (double)usage.ru_maxrss}};
}

static struct bench_costs measure(const char *store, const char *words, const char *output)
{
    return bench_in_child(invoke, &(struct invocation){words, store, output});
}

static void enter_scratch(void)
{
    struct bench_path directory = bench_new_path();

    program = realpath(bench_built("wpcron").text, NULL);
    BENCH_TRUE(program && mkdir(directory.text, 0700) == 0 && chdir(directory.text) == 0);
}

static int64_t count_lines(const char *path)
{
    FILE *file = fopen(path, "r");
    int64_t lines = 0;

    BENCH_TRUE(file);
    for (int byte = 0; (byte = getc_unlocked(file)) != EOF;)
        lines += byte == '\n';
    fclose(file);
    return lines;
}

static int64_t count_events(const char *store)
{
    char digits[32] = "";

    measure(store, "event list --format=count", "count");
    FILE *file = fopen("count", "r");

    BENCH_TRUE(file && fgets(digits, sizeof digits, file));
    fclose(file);
    return strtoll(digits, NULL, 10);
}

/* Each round has a new store, on which `before` has been run, so that every change is a real one. */
static void small_store(int64_t size)
{
    static const struct {
        const char *words;
        const char *before;
    } commands[] = {
        {"--version", NULL},
        {"event list", NULL},
        {"event get 1", NULL},
        {"event schedule new +1hour hourly", NULL},
        {"event edit 1 --priority=2", NULL},
        {"event run hook_1", NULL},
        {"event delete hook_1", NULL},
        {"event unschedule hook_1", NULL},
        {"event cancel 1", NULL},
        {"event retry 1 --status=canceled", "event cancel 1"},
        {"event dedupe", NULL},
        {"schedule list", NULL},
        {"schedule add often 90", NULL},
        {"schedule delete often", "schedule add often 90"},
        {"schedule preview @daily --timezone=Europe/Paris", NULL},
        {"run", NULL},
        {"history", "event cancel 1"},
        {"clean --all", "event cancel 1"},
        {"pause hook_1", NULL},
        {"resume hook_1", "pause hook_1"},
        {"status", NULL},
        {"health", NULL},
        {"test", NULL},
        {"check", NULL},
        {"export", NULL},
        {"import backup --name=copy", "export backup"},
    };

    enter_scratch();
    for (size_t i = 0; i < BENCH_COUNT(commands); i++) {
        struct bench_samples samples = {0};

        for (int round = 0; round < SMALL_ROUNDS && bench_is_wanted(commands[i].words); round++) {
            struct bench_path store = bench_filled_store(size);

            if (commands[i].before)
                measure(store.text, commands[i].before, "output");
            bench_add(&samples, measure(store.text, commands[i].words, "output").of[TIME]);
            BENCH_TRUE(count_lines("output") > 0);
        }
        if (samples.count)
            bench_report(&(struct bench_result){.work = bench_format("`wpcron %s`", commands[i].words).text,
                                                .size = size,
                                                .ours = bench_percentile(&samples, 50),
                                                .limit = SMALL_LIMIT});
        bench_free_samples(&samples);
    }
}

/* Memory is set beside that of a command which only loads the schedule. */
static void report_large(const char *work, int64_t size, struct bench_costs costs, struct bench_costs loading)
{
    bench_report(&(struct bench_result){.work = work, .size = size, .ours = costs.of[TIME], .limit = LARGE_LIMIT});
    bench_report(&(struct bench_result){.work = bench_format("%s, peak memory", work).text,
                                        .size = size,
                                        .unit = BENCH_BYTES,
                                        .ours = costs.of[PEAK],
                                        .peer_name = "loading the schedule",
                                        .peer = loading.of[PEAK]});
}

static void large_store(int64_t size)
{
    static const char *const formats[] = {"json", "wordpress"};

    enter_scratch();
    struct bench_path store = bench_filled_store(size);
    struct bench_costs loading = measure(store.text, "event get 1", "output");

    report_large("`wpcron event list`", size, measure(store.text, "event list", "output"), loading);
    BENCH_EQUAL(count_lines("output"), size + 1);
    for (size_t i = 0; i < BENCH_COUNT(formats); i++) {
        struct bench_text words = bench_format("export --format=%s", formats[i]);
        struct bench_path copy = bench_new_path();

        report_large(bench_format("`wpcron %s`", words.text).text, size, measure(store.text, words.text, "exported"),
                     loading);
        report_large(bench_format("`wpcron import` of %s", formats[i]).text, size,
                     measure(copy.text, "import exported", "output"), loading);
        BENCH_EQUAL(count_events(copy.text), size);
        bench_remove(copy.text);
    }
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"small", small_store, {20}}, {"large", large_store, {1000000}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
