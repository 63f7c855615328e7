/* What `make demo` runs: a site schedules work and is killed in the middle of a job, and its successor, ticking on
 * simulated requests, finishes everything.
 *
 *     demo DIRECTORY       a new one */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wpcron/queue.h>

enum {
    REQUEST_GAP_MS = 10,
    MOST_REQUESTS = 3000
};

static int64_t began;

static int announce(wpcron *cron, const wpcron_event *event, void *data)
{
    printf("   %2lld s  %-14s %s\n", (long long)(wpcron_now(cron) - began), event->hook, (const char *)data);
    return 0;
}

static int call_webhook(wpcron *cron, const wpcron_event *event, void *)
{
    if (event->attempt > 1)
        return announce(cron, event, "200 OK, on the second attempt");
    announce(cron, event, "503: its policy will retry");
    return wpcron_fail(WPCRON_FAILED, "503 Service Unavailable");
}

static int resize_image(wpcron *cron, const wpcron_event *event, void *is_doomed)
{
    if (!*(bool *)is_doomed)
        return announce(cron, event, "taken over from the dead process, and done");
    announce(cron, event, "half done, and then: kill -9");
    return raise(SIGKILL);
}

/* A short lease, so that the takeover comes after a second rather than a minute. */
static bool open_site(wpcron **cron, const char *directory, bool *is_doomed)
{
    wpcron_options options = {.path = directory, .spawn = WPCRON_SPAWN_THREAD, .lease_ms = 1000};

    return wpcron_open(cron, &options) >= 0 && wpcron_add_schedule(*cron, "two_seconds", 2, NULL) >= 0 &&
           wpcron_ensure_event(*cron, began, "two_seconds", "check_feeds", NULL) >= 0 &&
           wpcron_add_action(*cron, "check_feeds", announce, "nothing new", 10) >= 0 &&
           wpcron_add_action(*cron, "publish_post", announce, "the post is live", 10) >= 0 &&
           wpcron_add_action(*cron, "resize_image", resize_image, is_doomed, 10) >= 0 &&
           wpcron_add_action(*cron, "call_webhook", call_webhook, NULL, 10) >= 0 &&
           wpcron_set_policy(*cron, "call_webhook", &(wpcron_policy){.retries = 3, .backoff = 1}) >= 0;
}

static int show_event(wpcron *, const wpcron_event *event, void *)
{
    printf("   %2lld s  %-14s %s\n", (long long)(event->timestamp - began), event->hook,
           event->schedule ? event->schedule : "once");
    return 0;
}

static bool schedule_work(wpcron *cron)
{
    wpcron_event jobs[] = {{.hook = "resize_image", .timestamp = began + 1, .group = "jobs"},
                           {.hook = "call_webhook", .timestamp = began + 3, .group = "jobs"},
                           {.hook = "publish_post", .timestamp = began + 5, .group = "jobs"}};

    puts("1. A site schedules four events:");
    return wpcron_enqueue(cron, jobs, sizeof jobs / sizeof *jobs, NULL) >= 0 &&
           wpcron_each(cron, NULL, show_event, NULL) >= 0;
}

static bool serve_until_done(wpcron *cron)
{
    wpcron_query unfinished = {.group = "jobs", .status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS};

    for (int request = 0; request < MOST_REQUESTS; request++) {
        int64_t left = wpcron_count(cron, &unfinished);
        if (left <= 0)
            return left == 0;
        wpcron_tick(cron);
        poll(NULL, 0, REQUEST_GAP_MS);
    }
    wpcron_fail(WPCRON_FAILED, "the jobs did not finish");
    return false;
}

static int show_run(wpcron *, const wpcron_run *run, void *)
{
    printf("   %2lld s  %-14s attempt %d %s%s%s\n", (long long)(run->started_ms / 1000 - began), run->event.hook,
           run->event.attempt, run->outcome, *run->message ? ": " : "", run->message);
    return 0;
}

static bool live_first(wpcron *cron)
{
    if (!schedule_work(cron))
        return false;
    puts("\n2. Each request calls wpcron_tick(), and what is due runs on a background thread:");
    return serve_until_done(cron);
}

static bool live_again(wpcron *cron)
{
    puts("\n3. A new process opens the same schedule:");
    if (!serve_until_done(cron))
        return false;
    puts("\n4. Nothing was lost, and the history says what happened:");
    return wpcron_each_run(cron, &(wpcron_query){.group = "jobs"}, show_run, NULL) >= 0;
}

static int run_site(const char *directory, bool is_doomed)
{
    wpcron *cron = NULL;
    bool succeeded = open_site(&cron, directory, &is_doomed) && (is_doomed ? live_first(cron) : live_again(cron));

    if (!succeeded)
        fprintf(stderr, "%s\n", wpcron_error_message());
    return wpcron_close(cron) < 0 || !succeeded;
}

int main(int argc, char **argv)
{
    int status = 0;

    if (argc != 2) {
        fputs("usage: demo DIRECTORY\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    began = time(NULL);
    pid_t first = fork();
    if (first == 0)
        return run_site(argv[1], true);
    if (first < 0 || waitpid(first, &status, 0) < 0 || !WIFSIGNALED(status) || run_site(argv[1], false) != 0)
        return 1;
    printf("\nThe schedule is plain JSON: %s/cron.json\n", argv[1]);
    return 0;
}
