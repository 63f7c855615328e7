/* An order pipeline: a follow-up mail, a flaky webhook with retries, and a nightly report in a local zone.
 *
 * Scheduling does not join the shop's SQL transaction, so each order writes its jobs to an outbox table in that
 * transaction. They are enqueued after the commit, and again at every start; a row stays until its job is done.
 *
 *     orders DIRECTORY [CUSTOMER [--crash]]       ends when the outbox is empty; --crash, just after the commit */
#include <poll.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wpcron/queue.h>

enum {
    FOLLOW_UP_SECONDS = 2 /* days, in a real shop */
};

static const char SCHEMA[] = "CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer TEXT);"
                             "CREATE TABLE IF NOT EXISTS outbox (order_id INTEGER, hook TEXT, due INTEGER);"
                             "CREATE TABLE IF NOT EXISTS warehouse (idempotency_key TEXT PRIMARY KEY)";

static int keep_number(void *number, int, char **values, char **)
{
    *(int *)number = (int)strtol(values[0], NULL, 10);
    return 0;
}

/* Runs SQL in sqlite3_mprintf()'s format. The number that it selects, 0 if none, or an error. */
static int sql(sqlite3 *shop, const char *format, ...)
{
    va_list arguments;
    char *message = NULL;
    int number = 0;

    va_start(arguments, format);
    char *text = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!text || sqlite3_exec(shop, text, keep_number, &number, &message) != SQLITE_OK)
        number = wpcron_fail(WPCRON_FAILED, "shop database: %s", message ? message : "out of memory");
    sqlite3_free(message);
    sqlite3_free(text);
    return number;
}

static int place_order(sqlite3 *shop, const char *customer, long long now)
{
    return sql(shop,
               "BEGIN IMMEDIATE; INSERT INTO orders (customer) VALUES (%Q);"
               "INSERT INTO outbox SELECT max(id), 'notify_warehouse', %lld FROM orders;"
               "INSERT INTO outbox SELECT max(id), 'follow_up_mail', %lld FROM orders; COMMIT",
               customer, now, now + FOLLOW_UP_SECONDS);
}

/* WPCRON_UNIQUE skips a job that is already queued, so a row can be relayed any number of times. */
static int relay_row(void *cron, int, char **values, char **)
{
    wpcron_event job = {.hook = values[1],
                        .args = json_pack("[I]", (json_int_t)strtoll(values[0], NULL, 10)),
                        .timestamp = strtoll(values[2], NULL, 10),
                        .group = "orders",
                        .flags = WPCRON_UNIQUE};

    int64_t added = job.args ? wpcron_enqueue(cron, &job, 1, NULL) : wpcron_fail(WPCRON_NO_MEMORY, "out of memory");
    json_decref(job.args);
    return added < 0;
}

static int relay_outbox(sqlite3 *shop, wpcron *cron)
{
    int result = sqlite3_exec(shop, "SELECT order_id, hook, due FROM outbox", relay_row, cron, NULL);

    if (result == SQLITE_OK)
        return 0;
    return wpcron_fail(WPCRON_FAILED, "cannot relay the outbox: %s",
                       result == SQLITE_ABORT ? wpcron_error_message() : sqlite3_errstr(result));
}

static long long order_of(const wpcron_event *job)
{
    return json_integer_value(json_array_get(job->args, 0));
}

static int mark_done(sqlite3 *shop, const wpcron_event *job)
{
    return sql(shop, "DELETE FROM outbox WHERE order_id = %lld AND hook = %Q", order_of(job), job->hook);
}

/* Stands in for a remote service that takes the order and then fails to answer. It knows a repeat by its key. */
static int call_warehouse(sqlite3 *shop, long long order, const char *key)
{
    int is_new = sql(shop, "INSERT OR IGNORE INTO warehouse VALUES (%Q) RETURNING 1", key);

    if (is_new < 0)
        return is_new;
    printf("  warehouse: %s order %lld\n", is_new ? "shipping" : "already shipped", order);
    return is_new ? wpcron_fail(WPCRON_FAILED, "the warehouse did not answer in time") : 0;
}

static int notify_warehouse(wpcron *cron, const wpcron_event *job, void *shop)
{
    printf("Webhook for order %lld, attempt %d, key %s\n", order_of(job), job->attempt, job->idempotency_key);
    wpcron_log(cron, "POST /shipments, Idempotency-Key: %s", job->idempotency_key);
    int result = call_warehouse(shop, order_of(job), job->idempotency_key);
    return result < 0 ? result : mark_done(shop, job);
}

static int follow_up_mail(wpcron *, const wpcron_event *job, void *shop)
{
    printf("Mail about order %lld, Message-ID <%s@shop.example>\n", order_of(job), job->idempotency_key);
    return mark_done(shop, job);
}

static int nightly_report(wpcron *cron, const wpcron_event *, void *shop)
{
    int orders = sql(shop, "SELECT count(*) FROM orders");

    return orders < 0 ? orders : wpcron_log(cron, "%d orders so far", orders);
}

static int open_schedule(wpcron **cron, sqlite3 *shop)
{
    wpcron_event report = {
        .hook = "nightly_report", .cron = "30 2 * * *", .timezone = "Europe/Berlin", .flags = WPCRON_UNIQUE};
    char when[32];

    if (wpcron_open(cron, &(wpcron_options){.path = "schedule"}) < 0 || wpcron_enqueue(*cron, &report, 1, NULL) < 0 ||
        wpcron_add_action(*cron, "nightly_report", nightly_report, shop, 10) < 0 ||
        wpcron_add_action(*cron, "follow_up_mail", follow_up_mail, shop, 10) < 0 ||
        wpcron_add_action(*cron, "notify_warehouse", notify_warehouse, shop, 10) < 0 ||
        wpcron_set_policy(*cron, "notify_warehouse", &(wpcron_policy){.retries = 5, .backoff = 1}) < 0)
        return WPCRON_FAILED;
    time_t next = wpcron_next_scheduled(*cron, "nightly_report", NULL);
    if (next < 0)
        return WPCRON_FAILED;
    strftime(when, sizeof when, "%F %H:%M", gmtime(&next));
    printf("The next report is at %s UTC, which is 02:30 in Berlin\n", when);
    return 0;
}

/* Relaying comes before the workers start, so that no job finishes between the reading of its row and the enqueue. */
static int work_until_done(sqlite3 *shop, wpcron *cron)
{
    int left = 0;

    if (relay_outbox(shop, cron) < 0 || wpcron_start(cron, 2) < 0)
        return WPCRON_FAILED;
    while ((left = sql(shop, "SELECT count(*) FROM outbox")) > 0)
        poll(NULL, 0, 100);
    return left < 0 ? left : wpcron_stop(cron, 5000);
}

int main(int argc, char **argv)
{
    sqlite3 *shop = NULL;
    wpcron *cron = NULL;

    if (argc < 2 || argc > 4 || (argc == 4 && strcmp(argv[3], "--crash") != 0) || chdir(argv[1]) != 0) {
        fputs("usage: orders DIRECTORY [CUSTOMER [--crash]], where the directory exists\n", stderr);
        return 2;
    }
    sqlite3_open("shop.db", &shop); /* the first statement reports a failure */
    int failed = sql(shop, SCHEMA) < 0 || open_schedule(&cron, shop) < 0 ||
                 (argc > 2 && place_order(shop, argv[2], wpcron_now(cron)) < 0);
    if (!failed && argc == 4)
        _exit(3);
    failed = failed || work_until_done(shop, cron) < 0;
    if (failed)
        fprintf(stderr, "%s\n", wpcron_error_message());
    failed |= wpcron_close(cron) < 0;
    sqlite3_close(shop);
    return failed;
}
