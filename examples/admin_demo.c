/* A shop's background work, to look at in the admin page: a week of history is simulated, and then it goes on live.
 *
 *     admin_demo DIRECTORY COMMAND...        works for as long as the command runs
 *     admin_demo data wpcron serve --store=data --name=shop
 *
 * As in production, the page is served by another process, which shares only the store. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <wpcron/queue.h>

#define MINUTE 60
#define HOUR 3600
#define DAY 86400

extern char **environ;

/* A job that pretends to work. */
struct job {
    const char *hook;
    const char *note;    /* what it logs */
    const char *failure; /* and what it says when it fails */
    unsigned percent;    /* of its runs */
    unsigned milliseconds;
    int retries;
};

static struct job jobs[] = {
    {"send_receipt", "rendered receipt.html", "smtp.example.org: 451 try again later", 4, 120, 2},
    {"deliver_webhook", "POST https://erp.example.org/orders", "erp.example.org answered 502 Bad Gateway", 9, 300, 1},
    {"sync_inventory", "compared 1,204 products", "warehouse API: timed out after 30 s", 1, 2500, 0},
    {"export_ledger", "wrote 18,311 rows to ledger.csv", "sftp.example.org: the host key has changed", 100, 900, 0},
    {"expire_carts", "looked for carts older than two days", NULL, 0, 40, 0},
    {"refresh_rates", "fetched 31 currencies", NULL, 0, 400, 0},
    {"backup_database", "dumped 42 tables", NULL, 0, 4000, 0},
    {"rebuild_sitemap", "listed 3,870 pages", NULL, 0, 1500, 0},
    {"send_newsletter", "queued 5,200 letters", NULL, 0, 3000, 0},
    {"ask_for_review", "rendered review.html", NULL, 0, 100, 0},
};

static _Atomic int64_t simulated; /* the time, or 0 once the present has been reached */
static _Atomic int64_t orders = 48000;

static int64_t read_clock(void *)
{
    return simulated ? simulated : time(NULL);
}

/* From 0 to `sides` - 1: erratic, but the same for the same seed. */
static unsigned roll(int64_t seed, unsigned sides)
{
    uint64_t mixed = (uint64_t)seed * 0x9e3779b97f4a7c15U;

    return (unsigned)(((mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9U) >> 40) % sides;
}

static int pretend(wpcron *cron, const wpcron_event *event, void *data)
{
    const struct job *job = data;
    int64_t seed = event->id * 7 + event->timestamp + event->attempt;
    long taken = job->milliseconds * (50 + roll(seed, 100)) / 100;
    /* Some hours ago the shop's suppliers had a bad spell. */
    bool outage = job->failure && (time(NULL) - wpcron_now(cron)) / HOUR == 7;

    wpcron_log(cron, "attempt %d, idempotency key %s", event->attempt, event->idempotency_key);
    for (; !simulated && taken > 0 && !wpcron_should_stop(cron); taken -= 10)
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    wpcron_log(cron, "%s", job->note);
    if (roll(seed + 1, 100) < job->percent + (outage ? 55 : 0))
        return wpcron_fail(WPCRON_FAILED, "%s", job->failure);
    return 0;
}

static int take_order(wpcron *cron, int64_t now)
{
    json_int_t order = ++orders;
    json_t *receipt = json_pack("{sI sf ss}", "order", order, "total", 5 + roll(order, 400) / 4.0, "currency", "EUR");
    json_t *webhook = json_pack("[sI]", "order.paid", order);
    const wpcron_event events[] = {
        {.hook = "send_receipt", .args = receipt, .group = "mail", .priority = 5},
        {.hook = "deliver_webhook", .args = webhook, .group = "erp", .timestamp = now + 20},
        {.hook = "ask_for_review", .args = receipt, .group = "mail", .timestamp = now + DAY / 2},
    };
    int64_t result = receipt && webhook ? wpcron_enqueue(cron, events, order % 4 == 0 ? 3 : 2, NULL)
                                        : wpcron_fail(WPCRON_NO_MEMORY, "out of memory");

    json_decref(receipt);
    json_decref(webhook);
    return result < 0 ? (int)result : 0;
}

/* Customers come mostly by day. */
static int import_orders(wpcron *cron, const wpcron_event *, void *)
{
    int64_t now = wpcron_now(cron);
    unsigned bustle = 16 - (unsigned)labs((long)((now + 22 * HOUR) % DAY / HOUR) - 12);
    unsigned count = simulated ? (bustle + roll(now, 8)) / 5 : 1;
    int result = wpcron_log(cron, "%u new", count);

    for (unsigned i = 0; result >= 0 && i < count; i++)
        result = take_order(cron, now);
    return result < 0 ? result : 0;
}

static bool open_shop(wpcron *cron)
{
    int64_t now = wpcron_now(cron);
    const wpcron_event series[] = {
        {.hook = "import_orders", .interval = 5 * MINUTE, .group = "erp"},
        {.hook = "sync_inventory", .schedule = "quarter_hourly", .group = "erp"},
        {.hook = "export_ledger", .cron = "15 2 * * *", .timezone = "Europe/Berlin", .group = "erp"},
        {.hook = "expire_carts", .schedule = "hourly", .timestamp = now + 25 * MINUTE},
        {.hook = "refresh_rates", .cron = "0 8-18/2 * * *", .timezone = "America/New_York"},
        {.hook = "backup_database", .schedule = "twicedaily", .priority = 1, .timestamp = now + 5 * HOUR},
        {.hook = "rebuild_sitemap", .interval = 3 * HOUR, .timestamp = now + 100 * MINUTE},
        {.hook = "send_newsletter", .cron = "0 9 * * *", .group = "mail"},
    };

    for (size_t i = 0; i < sizeof(jobs) / sizeof(jobs[0]); i++)
        if (wpcron_add_action(cron, jobs[i].hook, pretend, &jobs[i], 10) < 0 ||
            wpcron_set_policy(cron, jobs[i].hook, &(wpcron_policy){.retries = jobs[i].retries}) < 0)
            return false;
    return wpcron_add_action(cron, "import_orders", import_orders, NULL, 10) >= 0 &&
           wpcron_save_schedule(cron, "quarter_hourly", 15 * MINUTE, "Every 15 minutes") >= 0 &&
           wpcron_save_schedule(cron, "fortnightly", 14 * DAY, "Every other week") >= 0 &&
           wpcron_enqueue(cron, series, sizeof(series) / sizeof(series[0]), NULL) >= 0;
}

static bool live_a_week(wpcron *cron)
{
    const wpcron_event brisk = {.interval = 10};

    for (; simulated < time(NULL); simulated += MINUTE)
        if (wpcron_run_due(cron, &(wpcron_limits){.trigger = "worker"}) < 0)
            return false;
    simulated = 0;
    return wpcron_edit(cron, &(wpcron_query){.hook = "import_orders"}, &brisk,
                       WPCRON_EDIT_RECURRENCE | WPCRON_EDIT_TIMESTAMP) >= 0 &&
           wpcron_pause(cron, "send_newsletter", NULL) >= 0;
}

static volatile sig_atomic_t child;

static void pass_on(int signal)
{
    kill(child, signal);
}

/* An interruption ends the command, and so this program, which then closes its handle in good order. */
static int run_command(char **command)
{
    const struct sigaction action = {.sa_handler = pass_on};
    pid_t pid = 0;
    int status = 0;

    if (posix_spawnp(&pid, command[0], NULL, NULL, command, environ) != 0) {
        fprintf(stderr, "admin_demo: cannot run %s\n", command[0]);
        return 1;
    }
    child = pid;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return 1;
    return status != 0;
}

int main(int argc, char **argv)
{
    wpcron *cron = NULL;
    int status = 1;

    if (argc < 3) {
        fputs("usage: admin_demo DIRECTORY COMMAND...\n", stderr);
        return 2;
    }
    const wpcron_options options = {.path = argv[1], .name = "shop", .clock = read_clock, .flags = WPCRON_RELAXED};
    simulated = time(NULL) - 7 * DAY;
    if (wpcron_open(&cron, &options) >= 0 && open_shop(cron) && live_a_week(cron) && wpcron_start(cron, 3) >= 0)
        status = run_command(argv + 2);
    else
        fprintf(stderr, "admin_demo: %s\n", wpcron_error_message());
    return wpcron_close(cron) < 0 || status;
}
