#include "site.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct trial {
    const struct site_case *site_case;
    const struct backend *backend;
    struct site *site;
    char name[160];
};

static void count_log(int level, const char *message, void *data)
{
    struct site *site = data;

    assert_in_range(level, WPCRON_LOG_ERROR, WPCRON_LOG_WARNING);
    assert_true(message && *message);
    site->logged++;
}

static wpcron **find_handle(struct site *site, const wpcron *cron)
{
    size_t place = 0;

    while (place + 1 < COUNT_OF(site->handles) && site->handles[place] != cron)
        place++;
    assert_ptr_equal(site->handles[place], cron);
    return &site->handles[place];
}

static pid_t first_process;

wpcron *open_real_time(struct site *site, wpcron_options options)
{
    wpcron *cron = NULL;

    if (!options.store && !options.path)
        options.store = &site->store;
    if (!options.log) {
        options.log = count_log;
        options.log_data = site;
    }
    assert_ok(wpcron_open(&cron, &options));
    if (getpid() == first_process)
        *find_handle(site, NULL) = cron;
    return cron;
}

wpcron *open_handle(struct site *site, wpcron_options options)
{
    wpcron_store store = options.store ? *options.store : site->store;

    store.clock = NULL;
    options.store = options.path ? NULL : &store;
    if (!options.clock) {
        options.clock = injected_clock;
        options.clock_data = (void *)&site->now;
    }
    return open_real_time(site, options);
}

wpcron *take_handle(struct site *site, wpcron *cron)
{
    if (getpid() == first_process && cron) {
        *find_handle(site, cron) = NULL;
        site->cron = site->cron == cron ? NULL : site->cron;
    }
    return cron;
}

void close_handle(struct site *site, wpcron *cron)
{
    assert_ok(wpcron_close(take_handle(site, cron)));
}

wpcron *reopen(struct site *site, wpcron_options options)
{
    close_handle(site, site->cron);
    site->cron = open_handle(site, options);
    return site->cron;
}

wpcron *reopen_faulty(struct site *site, wpcron_options options)
{
    options.store = &site->faulty.table;
    return reopen(site, options);
}

void start_thread(struct site *site, void *(*work)(void *), void *data)
{
    assert_true(site->thread_count < COUNT_OF(site->threads));
    assert_int_equal(pthread_create(&site->threads[site->thread_count], NULL, work, data), 0);
    site->thread_count++;
}

void join_threads(struct site *site)
{
    while (site->thread_count > 0)
        assert_int_equal(pthread_join(site->threads[--site->thread_count], NULL), 0);
}

static int set_up(void **state)
{
    struct trial *trial = *state;
    struct site *site = shared_memory(sizeof(*site));

    alarm((unsigned)soak(120, 1800)); /* a deadlock ends the program, right after the case's name */
    trial->site = site;
    site->backend = trial->backend;
    site->directory = make_directory();
    site->now = T;
    assert_ok(site->backend->create(&site->store, site->directory));
    wrap_store(&site->faulty, &site->store);
    site->cron = open_handle(site, (wpcron_options){0});
    return 0;
}

static void run_trial(void **state)
{
    const struct trial *trial = *state;

    trial->site_case->run(trial->site);
}

static int tear_down(void **state)
{
    struct site *site = ((struct trial *)*state)->site;

    kill_children();
    site->released = true;
    inject(&site->faulty, (struct fault){0});
    join_threads(site);
    for (size_t i = 0; i < COUNT_OF(site->handles); i++)
        close_handle(site, site->handles[i]);
    wpcron_free_store(&site->store);
    remove_directory(site->directory);
    release_kept();
    return munmap(site, sizeof(*site));
}

static int run_on_backend(const struct backend *backend, const struct site_case *cases, size_t count)
{
    struct trial *trials = calloc(count, sizeof(*trials));
    struct CMUnitTest *tests = calloc(count, sizeof(*tests));
    size_t chosen = 0;

    if (!trials || !tests)
        abort();
    for (size_t i = 0; i < count; i++) {
        struct trial *trial = &trials[chosen];

        if (cases[i].needs & ~backend->traits)
            continue;
        *trial = (struct trial){.site_case = &cases[i], .backend = backend};
        (void)snprintf(trial->name, sizeof(trial->name), "%s: %s", backend->name, cases[i].name);
        tests[chosen++] = (struct CMUnitTest){trial->name, run_trial, set_up, tear_down, trial};
    }
    int failures = chosen ? _cmocka_run_group_tests(backend->name, tests, chosen, NULL, NULL) : 0;
    free(trials);
    free(tests);
    return failures;
}

int run_cases(const struct site_case *cases, size_t count)
{
    bool failed = false;

    first_process = getpid();
    cmocka_set_test_filter(getenv("WPCRON_ONLY"));
    for (const struct backend *backend = list_backends(); backend->name; backend++) {
        if (backend->start && backend->start() != 0)
            return EXIT_FAILURE;
        failed |= run_on_backend(backend, cases, count) != 0;
        if (backend->stop)
            backend->stop();
    }
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
