/* wpcron_cli() and the admin page's handler with the Nth allocation failing, for every N: they give all that they
 * otherwise would, or an error. Most of their allocations are jansson's, so those fail too. A sanitizer or valgrind
 * finds what is leaked on the way. */
#include "admin/support/web.h"
#include "support/actions.h"
#include "support/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wpcron/admin.h>

enum {
    DISARMED = -1,
    MOST_WORDS = 8
};

static thread_local int countdown = DISARMED;

static bool fails(void)
{
    if (countdown == DISARMED || countdown-- != 0)
        return false;
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, parameters, body)                                                                             \
    type __real_##name parameters;                                                                                     \
    type __wrap_##name parameters;                                                                                     \
    type __wrap_##name parameters body

WRAP(void *, malloc, (size_t size), { return fails() ? NULL : __real_malloc(size); })
WRAP(void *, calloc, (size_t count, size_t size), { return fails() ? NULL : __real_calloc(count, size); })
WRAP(void *, realloc, (void *memory, size_t size), { return fails() ? NULL : __real_realloc(memory, size); })

/* jansson's parser can crash when an allocation fails, so it fails as a whole. */
WRAP(json_t *, json_loadb, (const char *bytes, size_t size, size_t flags, json_error_t *error), {
    int left = countdown;

    countdown = DISARMED;
    json_t *value = __real_json_loadb(bytes, size, flags, error);

    countdown = left;
    if (!value || !fails())
        return value;
    json_decref(value);
    return NULL;
})

static int succeed(wpcron *cron, const wpcron_event *, void *)
{
    return wpcron_log(cron, "a line") < 0;
}

static wpcron *open_schedule(wpcron_store *store)
{
    static _Atomic int64_t now = T;
    wpcron *cron = NULL;

    assert_ok(wpcron_memory_store(store));
    assert_ok(wpcron_open(
        &cron, &OPTIONS(.store = store, .clock = injected_clock, .clock_data = &now, .flags = WPCRON_NO_THREADS)));
    on(cron, "a", succeed, NULL);
    add(cron, .hook = "a", .schedule = "daily", .args = json("[1]"));
    assert_result(wpcron_run_due(cron, NULL), 1);
    add(cron, .hook = "b", .timestamp = T + HOUR, .group = "g");
    add(cron, .hook = "c", .timestamp = T - DAY);
    return cron;
}

static int divert(int descriptor, const char *path)
{
    int saved = dup(descriptor);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

    assert_true(saved >= 0 && file >= 0 && dup2(file, descriptor) >= 0);
    close(file);
    return saved;
}

static void restore(int descriptor, int saved)
{
    dup2(saved, descriptor);
    close(saved);
}

/* False if it made too few allocations for that one to fail. */
static bool attempt(const char *command, int failing_at, struct ran *ran)
{
    char *words[MOST_WORDS + 1] = {"myapp"};
    char *rest = NULL;
    int count = 1;
    wpcron_store store;
    wpcron *cron = open_schedule(&store);

    for (char *word = strtok_r(formatted("%s", command), " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        words[count++] = word;
    fflush(NULL);
    int out = divert(STDOUT_FILENO, "out");
    int err = divert(STDERR_FILENO, "err");

    countdown = failing_at;
    ran->status = wpcron_cli(cron, count, words);
    bool reached = countdown == DISARMED;

    countdown = DISARMED;
    restore(STDOUT_FILENO, out);
    restore(STDERR_FILENO, err);
    ran->out = read_file("out", NULL);
    ran->err = read_file("err", NULL);
    wpcron_close(cron);
    wpcron_free_store(&store);
    return reached;
}

static void want_of_memory_is_an_error_and_never_a_wrong_answer(void **)
{
    static const char *const commands[] = {
        "event list --priority=10 --fields=hook,sig,actions,args --format=json",
        "event get 1 --format=csv",
        "event schedule d +1hour hourly --0=x --1=y",
        "event edit 2 --args=[2] --recurrence=daily",
        "event run b c",
        "event delete a --match-args=[1]",
        "event cancel 2 3",
        "schedule list --format=yaml",
        "schedule add often 5m",
        "schedule preview @daily --format=json",
        "run --hooks=a,c --hooks-dir=hooks",
        "history --fields=id,log",
        "clean --all",
        "pause a --group=g",
        "status",
        "health --format=prometheus",
        "check",
    };

    write_hook("unused", "exit 0");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct ran usual;
        struct ran ran;
        int failures = 0;

        attempt(commands[i], DISARMED, &usual);
        assert_null(strstr(usual.err, "Error:"));
        for (int n = 0; attempt(commands[i], n, &ran); n++) {
            bool refused = ran.status != 0 && strstr(ran.err, "ut of memory");

            failures += refused;
            if (refused || (ran.status == usual.status && strcmp(ran.out, usual.out) == 0))
                continue;
            fprintf(stderr, "%s%s-- in place of\n%s", ran.out, ran.err, usual.out);
            fail_msg("`%s` without allocation %d exited with %d", commands[i], n, ran.status);
        }
        assert_true(failures > 0);
        release_kept();
    }
}

/* Whether it was refused for want of memory. Any other answer must be what the same handle gives with enough. */
static bool attempt_request(const char *target, const char *body, int failing_at, bool *reached)
{
    const wpcron_header type = {AS_JSON};
    const wpcron_request request = {.method = body ? "POST" : "GET",
                                    .target = target,
                                    .headers = &type,
                                    .header_count = 1,
                                    .body = body,
                                    .body_size = body ? strlen(body) : 0};
    wpcron_response starved;
    wpcron_response usual;
    wpcron_web *web = NULL;
    wpcron_store store;
    wpcron *cron = open_schedule(&store);

    assert_ok(wpcron_web_open(&web, cron, &(wpcron_web_options){.authorize = by_rights_header}));
    countdown = failing_at;
    bool refused = wpcron_web_handle(web, &request, &starved) == 500;

    *reached = countdown == DISARMED;
    countdown = DISARMED;
    wpcron_web_handle(web, &request, &usual);
    if (refused)
        assert_contains(keep(strndup(starved.body, starved.body_size)), "no_memory");
    else
        assert_string_equal(keep(strndup(starved.body, starved.body_size)), keep(strndup(usual.body, usual.body_size)));
    wpcron_web_finish(web, &starved);
    wpcron_web_finish(web, &usual);
    wpcron_web_close(web);
    wpcron_close(cron);
    wpcron_free_store(&store);
    return refused;
}

static void want_of_memory_is_a_500_and_never_a_wrong_page(void **)
{
    static const char *const requests[][2] = {
        {"/api/session"},
        {"/api/overview?periods=2"},
        {"/api/event.list?hook=a&sort=id"},
        {"/api/events.csv"},
        {"/health"},
        {"/metrics"},
        {"/missing"},
        {"/api/event.edit", "{\"id\":2,\"args\":\"[1.0]\"}"},
    };

    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        bool reached = true;
        int failures = 0;

        for (int n = 0; reached; n++)
            failures += attempt_request(requests[i][0], requests[i][1], n, &reached);
        assert_true(failures > 0);
        release_kept();
    }
}

int main(void)
{
    const struct CMUnitTest cases[] = {SHELL_CASE(want_of_memory_is_an_error_and_never_a_wrong_answer),
                                       cmocka_unit_test(want_of_memory_is_a_500_and_never_a_wrong_page)};

    json_set_alloc_funcs(__wrap_malloc, free);
    return cmocka_run_group_tests(cases, NULL, NULL);
}
