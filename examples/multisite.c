/* Many sites, one runner. Each site is an option with a handle of its own, and all share one store, and so its
 * connections. One thread sleeps until any site has work, and gives each a short turn, so that none holds up the rest.
 *
 *     multisite FILE.db|postgresql://... SITE...             runs until SIGINT or SIGTERM
 *     wpcron --store=sqlite:FILE.db --name=SITE event schedule publish --0=hello
 *
 * A site takes two descriptors, and on PostgreSQL two more: for hundreds of sites, raise `ulimit -n`. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wpcron/postgres.h>
#include <wpcron/queue.h>
#include <wpcron/sqlite.h>

enum {
    TURN_MS = 50,
    RETRY_MS = 1000
};

struct site {
    char *name;
    wpcron *cron;
    int64_t next_ms; /* when it wants another look */
};

static volatile sig_atomic_t stopping;

static void stop(int number)
{
    stopping = number;
}

static int64_t now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int announce(wpcron *, const wpcron_event *event, void *site_name)
{
    printf("%s: %s ", (const char *)site_name, event->hook);
    json_dumpf(event->args, stdout, 0);
    putchar('\n');
    return fflush(stdout);
}

static int open_site(struct site *site, const wpcron_store *store, struct pollfd *changes)
{
    int result = wpcron_open(&site->cron, &(wpcron_options){.store = store, .name = site->name});

    if (result == 0)
        result = wpcron_add_action(site->cron, "publish", announce, site->name, 10);
    if (result == 0)
        result = wpcron_add_action(site->cron, "tidy", announce, site->name, 10);
    if (result == 0)
        result = wpcron_ensure_event(site->cron, wpcron_now(site->cron), "daily", "tidy", NULL);
    if (result >= 0)
        result = wpcron_descriptor(site->cron);
    *changes = (struct pollfd){.fd = result, .events = POLLIN};
    return result < 0 ? result : 0;
}

static void take_turn(struct site *site)
{
    int64_t wait_ms = wpcron_timeout(site->cron);

    if (wait_ms == 0) {
        int64_t ran = wpcron_run_due(site->cron, &(wpcron_limits){.time_ms = TURN_MS});
        wait_ms = ran < 0 ? ran : wpcron_timeout(site->cron);
    }
    if (wait_ms < 0) {
        fprintf(stderr, "%s: %s\n", site->name, wpcron_error_message());
        wait_ms = RETRY_MS;
    }
    site->next_ms = now_ms() + wait_ms;
}

static void run(struct site *sites, struct pollfd *changes, size_t count)
{
    while (!stopping) {
        int64_t wake_ms = now_ms() + RETRY_MS;

        for (size_t i = 0; i < count && !stopping; i++) {
            if (changes[i].revents || sites[i].next_ms <= now_ms())
                take_turn(&sites[i]);
            if (sites[i].next_ms < wake_ms)
                wake_ms = sites[i].next_ms;
        }
        int64_t wait_ms = wake_ms - now_ms();
        poll(changes, count, wait_ms > 0 ? (int)wait_ms : 0);
    }
}

static int serve(const wpcron_store *store, char **names, size_t count)
{
    struct site *sites = calloc(count, sizeof *sites);
    struct pollfd *changes = calloc(count, sizeof *changes);
    int result = sites && changes ? 0 : wpcron_fail(WPCRON_NO_MEMORY, "out of memory");

    for (size_t i = 0; sites && changes && i < count && result == 0; i++) {
        sites[i].name = names[i];
        result = open_site(&sites[i], store, &changes[i]);
    }
    if (sites && changes && result == 0)
        run(sites, changes, count);
    else
        fprintf(stderr, "%s\n", wpcron_error_message());
    for (size_t i = 0; sites && i < count; i++)
        wpcron_close(sites[i].cron);
    free(changes);
    free(sites);
    return result;
}

int main(int argc, char **argv)
{
    const struct sigaction stopper = {.sa_handler = stop};
    wpcron_store store;

    if (argc < 3) {
        fprintf(stderr, "usage: multisite FILE.db|postgresql://... SITE...\n");
        return 2;
    }
    if ((strstr(argv[1], "://") ? wpcron_postgres_store : wpcron_sqlite_store)(&store, argv[1], NULL) != 0) {
        fprintf(stderr, "%s\n", wpcron_error_message());
        return 1;
    }
    sigaction(SIGINT, &stopper, NULL);
    sigaction(SIGTERM, &stopper, NULL);
    int result = serve(&store, argv + 2, (size_t)argc - 2);
    wpcron_free_store(&store);
    return result == 0 ? 0 : 1;
}
