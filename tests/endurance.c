/* What a store and its processes take must level off however many jobs pass through, and input past a limit must be
 * refused before it costs anything. The soak makes ten million runs. */
#include "support/actions.h"

#include <glob.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
/* A sanitizer keeps freed memory, and reserves address space without end. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__ || __has_feature(address_sanitizer) ||                 \
    __has_feature(thread_sanitizer)
#define SANITIZED true
#else
#define SANITIZED false
#endif

#define MEGABYTE (INT64_C(1) << 20)

enum {
    PROCESS_COUNT = 2,
    WORKERS = 3,
    BATCH = 500,
    BACKLOG = 10000,
    PERIODS = 10
};

struct usage {
    int64_t memory;
    int64_t descriptors;
    int64_t disk;
    int64_t files;
    int64_t heap; /* in a peak, the least: a leak raises that, and a backlog that passes does not */
};

struct course {
    int total;
    _Atomic int enqueued;
    _Atomic int ran;
    struct usage peaks[PROCESS_COUNT][PERIODS];
    _Atomic unsigned char runs[];
};

/* The address space, or the private memory that is resident. */
static int64_t memory_in_use(bool whole)
{
    char line[128] = "";
    char *rest = NULL;
    FILE *file = fopen("/proc/self/statm", "r");

    assert_true(file && fgets(line, sizeof(line), file));
    fclose(file);
    int64_t size = strtoll(line, &rest, 10);
    int64_t resident = strtoll(rest, &rest, 10);
    return (whole ? size : resident - strtoll(rest, NULL, 10)) * sysconf(_SC_PAGESIZE);
}

static int64_t count_files(const char *pattern, int64_t *bytes)
{
    glob_t found;
    struct stat status;

    assert_int_equal(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
    for (size_t i = 0; bytes && i < found.gl_pathc; i++)
        *bytes += stat(found.gl_pathv[i], &status) == 0 ? status.st_size : 0;
    int64_t count = (int64_t)found.gl_pathc;
    globfree(&found);
    return count;
}

static int64_t larger(int64_t left, int64_t right)
{
    return left > right ? left : right;
}

static void raise_peak(struct usage *peak, struct usage usage)
{
    *peak = (struct usage){larger(peak->memory, usage.memory), larger(peak->descriptors, usage.descriptors),
                           larger(peak->disk, usage.disk), larger(peak->files, usage.files),
                           peak->heap && (peak->heap < usage.heap || !usage.heap) ? peak->heap : usage.heap};
}

static struct usage measure(const char *files)
{
    struct usage usage = {.memory = memory_in_use(false), .descriptors = count_files("/proc/self/fd/*", NULL)};

#ifdef __GLIBC__
    const struct mallinfo2 heap = mallinfo2();
    usage.heap = SANITIZED ? 0 : (int64_t)(heap.uordblks + heap.hblkhd);
#endif
    usage.files = count_files(files, &usage.disk);
    return usage;
}

static int work(wpcron *cron, const wpcron_event *event, void *data)
{
    struct course *course = data;
    json_int_t number = json_integer_value(json_array_get(event->args, 0));

    course->runs[number]++;
    course->ran++;
    if (number % 100)
        return 0;
    wpcron_log(cron, "job %d", (int)number);
    return wpcron_fail(WPCRON_FAILED, "one in a hundred fails");
}

/* Each batch has a group of its own, so that what events share comes and goes as well. */
static void enqueue_batch(wpcron *cron, int first)
{
    wpcron_event batch[BATCH];
    char group[32];

    snprintf(group, sizeof(group), "group-%d", first);
    for (int i = 0; i < BATCH; i++)
        batch[i] = (wpcron_event){.hook = i % 2 ? "a" : "b", .args = json_pack("[i]", first + i), .group = group};
    assert_result(wpcron_enqueue(cron, batch, BATCH, NULL), BATCH);
    for (int i = 0; i < BATCH; i++)
        json_decref(batch[i].args);
}

static void serve(struct site *site, struct course *course, struct usage *peaks)
{
    /* The history must reach its size well within the first half. */
    wpcron *cron = open_real_time(site, OPTIONS(.history_size = (course->total < 1000000 ? 1 : 4) * MEGABYTE));
    const char *files = formatted("%s/*", site->directory);

    on(cron, "a", work, course);
    on(cron, "b", work, course);
    assert_ok(wpcron_start(cron, WORKERS));
    for (int first = 0; (first = atomic_fetch_add(&course->enqueued, BATCH)) < course->total;) {
        WAIT_UNTIL(first - course->ran < BACKLOG);
        enqueue_batch(cron, first);
        raise_peak(&peaks[first / (course->total / PERIODS)], measure(files));
    }
    WAIT_UNTIL(course->ran >= course->total);
    assert_ok(wpcron_close(cron));
}

static void compare_halves(const struct course *course)
{
    struct usage halves[2] = {0};

    for (int period = 0; period < PERIODS; period++) {
        struct usage peak = {0};

        for (int process = 0; process < PROCESS_COUNT; process++)
            raise_peak(&peak, course->peaks[process][period]);
        raise_peak(&halves[period >= PERIODS / 2], peak);
        if (soak(0, 1))
            print_message(
                "to run %8d: heap from %.1f MiB; at most %.1f MiB resident, %d descriptors, %.1f MiB in %d files\n",
                (period + 1) * (course->total / PERIODS), (double)peak.heap / MEGABYTE, (double)peak.memory / MEGABYTE,
                (int)peak.descriptors, (double)peak.disk / MEGABYTE, (int)peak.files);
    }
    /* The allowances are for the room that unsealed runs have taken, and for folds and seals under way. */
    assert_in_range(halves[1].heap, 0, halves[0].heap + 24 * MEGABYTE);
    assert_true(SANITIZED || halves[1].memory < 256 * MEGABYTE);
    assert_in_range(halves[1].descriptors, 1, halves[0].descriptors + 8);
    assert_in_range(halves[1].files, 1, halves[0].files + 8);
    assert_in_range(halves[1].disk, 1, 64 * MEGABYTE);
}

static void memory_descriptors_and_disk_level_off_and_each_job_runs_once(struct site *site)
{
    int total = soak(SANITIZED ? 100000 : 400000, 10000000);
    struct course *course = shared_memory(sizeof(*course) + (size_t)total);
    pid_t children[PROCESS_COUNT];

    course->total = total;
    for (int i = 0; i < PROCESS_COUNT; i++) {
        children[i] = start_child();
        if (children[i] == 0) {
            serve(site, course, course->peaks[i]);
            _exit(0);
        }
    }
    for (int ran = 0; ran < total; ran += BACKLOG) /* each wait is limited */
        WAIT_UNTIL(course->ran > ran);
    for (int i = 0; i < PROCESS_COUNT; i++)
        assert_ok(wait_for_child(children[i]));
    for (int i = 0; i < total; i++)
        assert_int_equal(course->runs[i], 1);
    assert_result(wpcron_verify(site->cron), 0);
    compare_halves(course);
    munmap(course, sizeof(*course) + (size_t)total);
}

/* Arrays within arrays, each holding the next `width` times over: little memory, and any amount of text. */
static json_t *nest(int depth, int width)
{
    json_t *inner = json_array();

    for (int level = 1; level < depth; level++) {
        json_t *outer = json_array();

        for (int i = 0; i < width; i++)
            json_array_append(outer, inner);
        json_decref(inner);
        inner = outer;
    }
    return inner;
}

static void check_args_refused(wpcron *cron, json_t *args)
{
    assert_result(wpcron_schedule_event(cron, T, "daily", "a", args), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_enqueue(cron, EVENT(.hook = "a", .args = args), 1, NULL), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_edit(cron, ALL, EVENT(.args = args), WPCRON_EDIT_ARGS), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_next_scheduled(cron, "a", args), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_do_action(cron, "a", args), WPCRON_LIMIT_EXCEEDED);
}

static void check_name_refused(wpcron *cron, const char *name)
{
    const wpcron_event named[] = {{.hook = name},
                                  {.hook = "a", .group = name},
                                  {.hook = "a", .schedule = name, .interval = 1},
                                  {.hook = "a", .cron = name},
                                  {.hook = "a", .cron = "@daily", .timezone = name}};

    for (size_t i = 0; i < COUNT_OF(named); i++)
        assert_result(wpcron_enqueue(cron, &named[i], 1, NULL), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_schedule_event(cron, T, name, "a", NULL), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_add_action(cron, name, counted, NULL, 10), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_pause(cron, NULL, name), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_save_schedule(cron, name, 1, NULL), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_save_schedule(cron, "a", 1, name), WPCRON_LIMIT_EXCEEDED);
    assert_result(wpcron_run_due(cron, LIMITS(.trigger = name)), WPCRON_LIMIT_EXCEEDED);
}

static void input_past_a_limit_is_refused_within_8_megabytes_and_two_seconds(struct site *site)
{
    pid_t child = start_child();

    if (child == 0) {
        const char *huge = repeated('x', 32 << 20);
        json_t *const args[] = {nest(32, 100), nest(100000, 1), json_pack("[s]", huge), json_pack("{si}", huge, 1)};
        size_t too_many = 10000001;
        const wpcron_event *crowd = shared_memory(too_many * sizeof(*crowd));
        rlim_t space = SANITIZED ? RLIM_INFINITY : (rlim_t)(memory_in_use(true) + 8 * MEGABYTE);
        rlim_t seconds = (rlim_t)(clock() / CLOCKS_PER_SEC) + 2;

        assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){space, space}), 0);
        assert_int_equal(setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds}), 0);
        for (size_t i = 0; i < COUNT_OF(args); i++)
            check_args_refused(site->cron, args[i]);
        check_name_refused(site->cron, huge);
        assert_result(wpcron_enqueue(site->cron, crowd, too_many, NULL), WPCRON_LIMIT_EXCEEDED);
        assert_result(wpcron_start(site->cron, 1 << 30), WPCRON_INVALID_ARGUMENT);
        assert_result(wpcron_verify(site->cron), 0);
        _exit(0);
    }
    assert_ok(wait_for_child(child));
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(memory_descriptors_and_disk_level_off_and_each_job_runs_once, FILE_STORE),
        CASE(input_past_a_limit_is_refused_within_8_megabytes_and_two_seconds, FILE_STORE),
    };

    return run_cases(cases, COUNT_OF(cases));
}
