/* The admin page on a large schedule: what each view asks of the handler, and what the host suffers meanwhile. */
#include "harness/harness.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <wpcron/queue.h>
#include <wpcron/web.h>

#define VIEW_LIMIT 0.05
#define SEARCH_LIMIT 1.0
#define FAILURE_RATE 1000
#define EVENTS(query) "/api/event.list?limit=51&" query, "/api/event.views", "/api/status"
#define HISTORY(query) "/api/history.list?limit=51&" query, "/api/status"

/* The page sends a view's requests together; here they are timed one after another. */
struct view {
    const char *name;
    double limit;
    const char *expected; /* in the first answer */
    const char *targets[5];
};

static const struct view views[] = {
    {"Overview", VIEW_LIMIT, "\"hook_19\"", {"/api/overview", "/api/history.list?status=failed&limit=50"}},
    {"Overview of a week",
     VIEW_LIMIT,
     "\"hook_19\"",
     {"/api/overview?ahead=604800&behind=604800&periods=28", "/api/history.list?status=failed&limit=50"}},
    {"Events", VIEW_LIMIT, "\"pending\"", {EVENTS("view=all")}},
    {"Events, latest first", VIEW_LIMIT, "\"pending\"", {EVENTS("view=all&order=desc")}},
    {"Events, page 200", VIEW_LIMIT, "\"pending\"", {EVENTS("view=all&offset=9950")}},
    {"Events by hook", VIEW_LIMIT, "\"hook_0\"", {EVENTS("view=all&sort=hook")}},
    {"Events by group", VIEW_LIMIT, "\"pending\"", {EVENTS("view=all&sort=group")}},
    {"Events by interval", VIEW_LIMIT, "\"hourly\"", {EVENTS("view=all&sort=interval&order=desc")}},
    {"Events of one hook", VIEW_LIMIT, "\"hook_7\"", {EVENTS("view=all&hook=hook_7"), "/api/event.count?hook=hook_7"}},
    {"Events of one group", VIEW_LIMIT, "\"reports\"", {EVENTS("view=all&group=reports")}},
    {"Events past due", VIEW_LIMIT, "\"orphan\"", {EVENTS("view=due")}},
    {"Events running", VIEW_LIMIT, "\"rows\":[]", {EVENTS("view=running")}},
    {"Events paused", VIEW_LIMIT, "\"hook_3\"", {EVENTS("view=paused")}},
    {"Events without a callback", VIEW_LIMIT, "\"orphan\"", {EVENTS("view=unhandled")}},
    {"History", VIEW_LIMIT, "\"complete\"", {HISTORY("")}},
    {"History, page 200", VIEW_LIMIT, "\"complete\"", {HISTORY("offset=9950")}},
    {"History of failures", VIEW_LIMIT, "out of luck", {HISTORY("status=failed")}},
    {"History of one hook", VIEW_LIMIT, "\"hook_7\"", {HISTORY("hook=hook_7")}},
    {"History of a hook that ran once, long ago", VIEW_LIMIT, "\"report\"", {HISTORY("hook=report")}},
    {"History of a group that ran once, long ago", VIEW_LIMIT, "\"report\"", {HISTORY("group=reports")}},
    {"History of one run, long ago", VIEW_LIMIT, "\"report\"", {"/api/history.list?after_run=0&order=asc&limit=1"}},
    {"History up to yesterday", VIEW_LIMIT, "\"complete\"", {HISTORY("until=1+day+ago")}},
    {"Schedules", VIEW_LIMIT, "\"hourly\"", {"/api/schedule.list"}},
    {"health", VIEW_LIMIT, "\"findings\"", {"/health"}},
    {"metrics", VIEW_LIMIT, "hook_7", {"/metrics"}},
    {"Search of events for rare text", SEARCH_LIMIT, "\"[777]\"", {EVENTS("view=all&search=%5B777%5D")}},
    {"Search of events for common text",
     SEARCH_LIMIT,
     "77",
     {EVENTS("view=all&search=77"), "/api/event.count?search=77"}},
    {"Search of history for rare text", SEARCH_LIMIT, "\"[777]\"", {HISTORY("search=%5B777%5D")}},
    {"Search of history for one event", SEARCH_LIMIT, "\"report\"", {HISTORY("id=1")}},
};

struct site {
    struct bench_path path;
    int64_t size;
    int64_t start; /* of the history */
    int64_t runs;
    wpcron *cron;
    wpcron_web *web;
    const struct view *view;
    atomic_bool browsing;
};

/* Spreads the runs over the last week. */
static int64_t read_past_clock(void *data)
{
    const struct site *site = data;

    return site->start + site->runs * 7 * BENCH_SPREAD / (site->size + 1);
}

static int fail_rarely(wpcron *, const wpcron_event *, void *data)
{
    struct site *site = data;

    return ++site->runs % FAILURE_RATE == 0 ? wpcron_fail(WPCRON_FAILED, "out of luck") : 0;
}

static void make_history(void *data)
{
    struct site *site = data;
    wpcron_options options = {.path = site->path.text,
                              .clock = read_past_clock,
                              .clock_data = site,
                              .flags = WPCRON_RELAXED | WPCRON_NO_THREADS,
                              .lease_ms = INT64_C(30000) * BENCH_SPREAD};
    const wpcron_event report = {.hook = "report", .group = "reports", .priority = 1};
    wpcron *cron = NULL;
    int64_t id = 0;

    BENCH_OK(wpcron_open(&cron, &options));
    BENCH_OK(wpcron_add_action(cron, "report", fail_rarely, site, 10));
    bench_add_actions(cron, fail_rarely, site);
    BENCH_OK(wpcron_enqueue(cron, &report, 1, &id));
    BENCH_EQUAL(id, 1);
    bench_fill(cron, bench_plain, site->size - 1, site->start - 2 * BENCH_SPREAD);
    BENCH_EQUAL(wpcron_run_due(cron, NULL), site->size);
    bench_close(cron);
}

static void add_pending(struct site *site)
{
    int64_t now = wpcron_now(site->cron);
    const wpcron_event odd_ones[] = {
        {.hook = "orphan", .timestamp = now - 600},
        {.hook = "hook_19", .timestamp = now + 3000, .schedule = "hourly", .group = "reports"},
    };

    bench_add_counters(site->cron, &site->runs);
    bench_fill(site->cron, bench_plain, site->size - 2, now + 3600);
    BENCH_OK(wpcron_enqueue(site->cron, odd_ones, 2, NULL));
    BENCH_OK(wpcron_pause(site->cron, "hook_3", NULL));
    BENCH_EQUAL(wpcron_count(site->cron, &(wpcron_query){0}), site->size);
    BENCH_EQUAL(wpcron_count(site->cron, &(wpcron_query){.status = WPCRON_STATUS_COMPLETE | WPCRON_STATUS_FAILED}),
                site->size);
}

static int allow(const wpcron_request *, wpcron_access access, void *)
{
    return access == WPCRON_ACCESS_READ;
}

static bool holds(const wpcron_response *response, const char *part)
{
    size_t size = strlen(part);

    for (size_t at = 0; at + size <= response->body_size; at++)
        if (memcmp(response->body + at, part, size) == 0)
            return true;
    return false;
}

static double time_view(void *data)
{
    const struct site *site = data;
    const struct view *view = site->view;
    double start = bench_now();

    for (size_t i = 0; view->targets[i]; i++) {
        wpcron_response response;
        int status =
            wpcron_web_handle(site->web, &(wpcron_request){.method = "GET", .target = view->targets[i]}, &response);

        if (i == 0 ? !holds(&response, view->expected) : status != 200)
            bench_fail("%s gave %d: %.*s", view->targets[i], status,
                       (int)(response.body_size < 300 ? response.body_size : 300), response.body);
        wpcron_web_finish(site->web, &response);
    }
    return bench_now() - start;
}

static void *browse(void *data)
{
    struct site *site = data;

    for (site->view = views; site->view < views + BENCH_COUNT(views); site->view++)
        if (bench_is_wanted(site->view->name))
            time_view(site);
    site->browsing = false;
    return NULL;
}

/* Ticks and makes a durable write each millisecond: while the views are loaded, or else for `duration`. */
static void be_host(struct site *site, double duration, struct bench_samples *ticks, struct bench_samples *writes)
{
    const wpcron_event event = {.hook = "hook_1", .timestamp = bench_future()};
    double end = bench_now() + duration;

    do {
        double start = bench_now();
        BENCH_OK(wpcron_tick(site->cron));
        double ticked = bench_now();
        BENCH_EQUAL(wpcron_enqueue(site->cron, &event, 1, NULL), 1);
        bench_add(writes, bench_now() - ticked);
        bench_add(ticks, ticked - start);
        bench_sleep(0.001);
    } while (site->browsing || bench_now() < end);
}

static void report_delays(const struct site *site, const char *work, struct bench_samples *samples)
{
    static const double percents[] = {50, 100};

    for (size_t i = 0; i < BENCH_COUNT(percents); i++) {
        struct bench_text name = bench_format("Page: the host's %s meanwhile, %s", work, i ? "worst" : "median");

        bench_report(&(struct bench_result){.work = name.text,
                                            .size = site->size,
                                            .ours = bench_percentile(&samples[0], percents[i]),
                                            .peer_name = "with the page closed",
                                            .peer = bench_percentile(&samples[1], percents[i]),
                                            .limit = i ? VIEW_LIMIT : 0});
    }
    bench_free_samples(&samples[0]);
    bench_free_samples(&samples[1]);
}

static void disturb_host(struct site *site)
{
    struct bench_samples ticks[2] = {0};
    struct bench_samples writes[2] = {0};
    pthread_t browser;
    double start = bench_now();

    site->browsing = true;
    BENCH_EQUAL(pthread_create(&browser, NULL, browse, site), 0);
    be_host(site, 0, &ticks[0], &writes[0]);
    pthread_join(browser, NULL);
    be_host(site, bench_now() - start, &ticks[1], &writes[1]);
    report_delays(site, "tick", ticks);
    report_delays(site, "write", writes);
}

static void page(int64_t size)
{
    struct site site = {.path = bench_new_path(), .size = size};

    site.cron = bench_open(site.path.text);
    site.start = wpcron_now(site.cron) - 7 * BENCH_SPREAD;
    bench_join(bench_fork(make_history, &site));
    add_pending(&site);
    BENCH_OK(wpcron_web_open(&site.web, site.cron, &(wpcron_web_options){.authorize = allow}));
    for (site.view = views; site.view < views + BENCH_COUNT(views); site.view++) {
        struct bench_text work = bench_format("Page: %s", site.view->name);
        double median = 0;

        if (!bench_is_wanted(site.view->name))
            continue;
        bench_interleave(&(struct bench_side){"", time_view, &site}, 1, &median);
        bench_report(
            &(struct bench_result){.work = work.text, .size = size, .ours = median, .limit = site.view->limit});
    }
    disturb_host(&site);
    wpcron_web_close(site.web);
    bench_close(site.cron);
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"page", page, {1000000}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
