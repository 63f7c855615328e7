#include <stdio.h>
#include <wpcron.h>

static int say_hello(wpcron *cron, const wpcron_event *event, void *data)
{
    long long wait = wpcron_next_scheduled(cron, event->hook, NULL) - wpcron_now(cron);

    printf("Hello, %s! Again in %lld seconds.\n", (const char *)data, wait);
    return 0;
}

int main(void)
{
    wpcron *cron = NULL;

    if (wpcron_open(&cron, &(wpcron_options){.path = "schedule"}) < 0 ||
        wpcron_ensure_event(cron, wpcron_now(cron), "hourly", "greet", NULL) < 0 ||
        wpcron_add_action(cron, "greet", say_hello, "world", 10) < 0 ||
        wpcron_tick(cron) < 0) { /* a server ticks on each request */
        fprintf(stderr, "%s\n", wpcron_error_message());
        wpcron_close(cron);
        return 1;
    }
    return wpcron_close(cron) < 0;
}
