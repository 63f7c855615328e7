/* The server for the browser tests: web_serve() on a memory store, with a clock and callbacks that they control.
 * It prints its link, and then answers each line of its input with the result:
 *
 *     clock TIME     sets the clock
 *     handle HOOK    adds the callback for a hook
 *     run            runs what is due
 *
 * The callback obeys its args: it logs "log", waits for the input to end if "wait" is true, and fails with "fail". */
#include "admin/web/serve.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wpcron/queue.h>
#include <wpcron/store.h>

static _Atomic int64_t now;
static sem_t released;

static int64_t read_clock(void *)
{
    return now;
}

static int obey_args(wpcron *cron, const wpcron_event *event, void *)
{
    const char *line = json_string_value(json_object_get(event->args, "log"));
    const char *failure = json_string_value(json_object_get(event->args, "fail"));

    if (line)
        wpcron_log(cron, "%s", line);
    if (json_is_true(json_object_get(event->args, "wait")) && sem_wait(&released) == 0)
        sem_post(&released);
    return failure ? wpcron_fail(WPCRON_FAILED, "%s", failure) : 0;
}

static int64_t obey_line(wpcron *cron, const char *line)
{
    if (strncmp(line, "clock ", 6) == 0) {
        now = strtoll(line + 6, NULL, 10);
        return now;
    }
    if (strncmp(line, "handle ", 7) == 0)
        return wpcron_add_action(cron, line + 7, obey_args, NULL, 10);
    return strcmp(line, "run") == 0 ? wpcron_run_due(cron, NULL) : WPCRON_NOT_FOUND;
}

static int converse(const char *link, void *cron)
{
    char line[512];

    setvbuf(stdout, NULL, _IOLBF, 0);
    puts(link);
    while (fgets(line, sizeof(line), stdin)) {
        line[strcspn(line, "\n")] = '\0';
        printf("%lld\n", (long long)obey_line(cron, line));
    }
    return sem_post(&released);
}

int main(void)
{
    wpcron_store store = {0};
    wpcron_options options = {.store = &store, .clock = read_clock, .spawn = WPCRON_SPAWN_DISABLED};
    wpcron *cron = NULL;
    int result = wpcron_memory_store(&store);

    sem_init(&released, 0, 0);
    if (result == 0)
        result = wpcron_open(&cron, &options);
    if (result == 0)
        result = web_serve(cron, &(struct serve_options){.title = getenv("TITLE"),
                                                         .read_token = getenv("READ_TOKEN"),
                                                         .trigger_token = getenv("TRIGGER_TOKEN"),
                                                         .listening = converse,
                                                         .data = cron});
    if (result < 0)
        fprintf(stderr, "%s\n", wpcron_error_message());
    wpcron_close(cron);
    wpcron_free_store(&store);
    return result < 0;
}
