/* A libuv loop that runs events on time with no thread and no traffic: a timer covers what is already scheduled,
 * and the handle's descriptor covers what other processes add.
 *
 *     libuv DIRECTORY                                        runs until SIGINT or SIGTERM
 *     wpcron --store=DIRECTORY event schedule announce --0=hello */
#include <signal.h>
#include <stdio.h>
#include <uv.h>
#include <wpcron/queue.h>

enum {
    RETRY_MS = 1000
};

struct host {
    wpcron *cron;
    uv_timer_t timer;
    uv_poll_t changes;
    uv_signal_t interrupt;
    uv_signal_t terminate;
};

static int announce(wpcron *, const wpcron_event *event, void *)
{
    printf("%s ", event->schedule ? event->schedule : "once");
    json_dumpf(event->args, stdout, 0);
    putchar('\n');
    return fflush(stdout);
}

static void on_timer(uv_timer_t *timer);

/* A pass is kept short, since the loop's other work waits for it. */
static void run_and_rearm(struct host *host)
{
    int64_t wait_ms = wpcron_timeout(host->cron);

    if (wait_ms == 0) {
        int64_t ran = wpcron_run_due(host->cron, &(wpcron_limits){.time_ms = 20, .trigger = "libuv"});
        wait_ms = ran < 0 ? ran : wpcron_timeout(host->cron);
    }
    if (wait_ms < 0) {
        fprintf(stderr, "%s\n", wpcron_error_message());
        wait_ms = RETRY_MS;
    }
    uv_update_time(host->timer.loop);
    uv_timer_start(&host->timer, on_timer, (uint64_t)wait_ms, 0);
}

static void on_timer(uv_timer_t *timer)
{
    run_and_rearm(timer->loop->data);
}

static void on_change(uv_poll_t *changes, int, int)
{
    run_and_rearm(changes->loop->data);
}

static void close_handle(uv_handle_t *handle, void *)
{
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void on_signal(uv_signal_t *handle, int)
{
    uv_walk(handle->loop, close_handle, NULL);
}

static int run_loop(struct host *host, int descriptor)
{
    uv_loop_t *loop = uv_default_loop();

    if (!loop || uv_timer_init(loop, &host->timer) < 0 || uv_poll_init(loop, &host->changes, descriptor) < 0 ||
        uv_poll_start(&host->changes, UV_READABLE, on_change) < 0 || uv_signal_init(loop, &host->interrupt) < 0 ||
        uv_signal_start(&host->interrupt, on_signal, SIGINT) < 0 || uv_signal_init(loop, &host->terminate) < 0 ||
        uv_signal_start(&host->terminate, on_signal, SIGTERM) < 0)
        return wpcron_fail(WPCRON_FAILED, "cannot set up the loop");
    loop->data = host;
    run_and_rearm(host);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_loop_close(loop);
    return 0;
}

/* The descriptor to poll, or an error. */
static int open_schedule(wpcron **cron, const char *directory)
{
    if (wpcron_open(cron, &(wpcron_options){.path = directory, .flags = WPCRON_NO_THREADS}) < 0 ||
        wpcron_add_schedule(*cron, "two_seconds", 2, NULL) < 0 ||
        wpcron_ensure_event(*cron, wpcron_now(*cron), "two_seconds", "announce", NULL) < 0 ||
        wpcron_add_action(*cron, "announce", announce, NULL, 10) < 0)
        return WPCRON_FAILED;
    return wpcron_descriptor(*cron);
}

int main(int argc, char **argv)
{
    struct host host = {0};

    if (argc != 2) {
        fputs("usage: libuv DIRECTORY\n", stderr);
        return 2;
    }
    int descriptor = open_schedule(&host.cron, argv[1]);
    int failed = descriptor < 0 || run_loop(&host, descriptor) < 0;
    if (failed)
        fprintf(stderr, "%s\n", wpcron_error_message());
    return wpcron_close(host.cron) < 0 || failed;
}
