/* The worst single latency that a request sees while something long happens to its handle. Three threads stand
 * for requests: one ticks, one looks an event up and one writes, so that none hides behind another's wait. */
#include "sweep.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    TICK,
    LOOK_UP,
    WRITE,
    REQUESTS
};

constexpr int CHURN = 100;
constexpr int PAUSE_US = 500;
constexpr int LEAST_MS = 100; /* of requests, however short the disturbance */

struct requests {
    struct site *site;
    atomic_bool stop;
    struct bench_event found;
};

struct requester {
    struct requests *requests;
    int kind;
    pthread_t thread;
    double worst;
};

struct disturbance {
    const char *name;
    void (*before)(struct site *site); /* with no request meanwhile; either may be NULL */
    void (*during)(struct site *site);
};

static void request(struct requests *requests, int kind)
{
    wpcron *cron = requests->site->cron;

    if (kind == TICK)
        BENCH_OK(wpcron_tick(cron));
    else if (kind == LOOK_UP)
        BENCH_OK(wpcron_next_scheduled(cron, requests->found.hook, requests->found.event.args));
    else
        BENCH_EQUAL(wpcron_enqueue(cron, &(wpcron_event){.hook = "request", .timestamp = bench_future()}, 1, NULL), 1);
}

static void *make_requests(void *data)
{
    struct requester *requester = data;

    do {
        double start = bench_now();
        request(requester->requests, requester->kind);
        double elapsed = bench_now() - start;
        if (elapsed > requester->worst)
            requester->worst = elapsed;
        bench_sleep(PAUSE_US * 1e-6);
    } while (!requester->requests->stop);
    return NULL;
}

static struct bench_costs worst_latencies(struct site *site, const struct disturbance *disturbance)
{
    struct requests requests = {.site = site};
    struct requester requesters[REQUESTS];
    struct bench_costs worst = {{0}};

    site->shape->make(&requests.found, 0, site->start);
    if (disturbance->before != NULL)
        disturbance->before(site);
    for (int kind = 0; kind < REQUESTS; kind++) {
        requesters[kind] = (struct requester){.requests = &requests, .kind = kind};
        BENCH_EQUAL(pthread_create(&requesters[kind].thread, NULL, make_requests, &requesters[kind]), 0);
    }
    if (disturbance->during != NULL)
        disturbance->during(site);
    bench_sleep(LEAST_MS * 1e-3);
    requests.stop = true;
    for (int kind = 0; kind < REQUESTS; kind++) {
        BENCH_EQUAL(pthread_join(requesters[kind].thread, NULL), 0);
        worst.of[kind] = requesters[kind].worst;
    }
    BENCH_TRUE(wpcron_unschedule_hook(site->cron, "request") > 0);
    json_decref(requests.found.event.args);
    return worst;
}

static void churn(wpcron *cron, json_t *args)
{
    wpcron_event events[CHURN];

    for (int i = 0; i < CHURN; i++)
        events[i] = (wpcron_event){.hook = "churn", .args = args, .timestamp = bench_future()};
    BENCH_EQUAL(wpcron_enqueue(cron, events, CHURN, NULL), CHURN);
    BENCH_EQUAL(wpcron_unschedule_hook(cron, "churn"), CHURN);
}

/* Without a journal, every write saves the whole. */
static void churn_until_fold(const struct site *site, wpcron *cron)
{
    int64_t folds = site_folds();
    json_t *args = json_pack("[o]", json_sprintf("%200s", "")); /* to fill the journal sooner */

    BENCH_TRUE(args != NULL);
    do
        churn(cron, args);
    while (site->store.fold != NULL && site_folds() == folds);
    json_decref(args);
}

static void fold_here(struct site *site)
{
    churn_until_fold(site, site->cron);
}

static void fold_elsewhere(struct site *site)
{
    wpcron *other = site_handle(site, WPCRON_SPAWN_DISABLED);

    churn_until_fold(site, other);
    bench_close(other);
}

/* Changes to a tenth of the schedule's size, which is too few for a fold just after one. */
static void change_elsewhere(struct site *site)
{
    wpcron *other = site_handle(site, WPCRON_SPAWN_DISABLED);
    int64_t changes = 0;

    do {
        churn(other, NULL);
        changes += 2 * (int64_t)CHURN;
    } while (site->store.fold != NULL && changes < site->size / 10);
    bench_close(other);
}

static void list_all(struct site *site)
{
    BENCH_TRUE(wpcron_each(site->cron, NULL, bench_count_event, &(int64_t){0}) >= site->size);
}

static void list_sorted(struct site *site)
{
    wpcron_query query = {.order = WPCRON_BY_HOOK};

    BENCH_TRUE(wpcron_each(site->cron, &query, bench_count_event, &(int64_t){0}) >= site->size);
}

static void search(struct site *site)
{
    BENCH_EQUAL(wpcron_count(site->cron, &(wpcron_query){.text = "needle"}), 0);
}

static void check_health(struct site *site)
{
    json_t *report = NULL;

    BENCH_OK(wpcron_health(site->cron, &report));
    json_decref(report);
}

static void take_snapshot(struct site *site)
{
    char *document = NULL;
    size_t size = 0;

    BENCH_OK(wpcron_snapshot(site->cron, &document, &size));
    free(document);
}

static int count_atomically(wpcron *, const wpcron_event *, void *data)
{
    ++*(_Atomic int64_t *)data;
    return 0;
}

/* Once its hooks have callbacks, the ticks set the background thread on the backlog. */
static void drain_backlog(struct site *site)
{
    static _Atomic int64_t runs;
    /* Without a journal each batch saves the whole, and all of a deep backlog would take hours. */
    int64_t wanted = site->store.fold != NULL ? site->size : 1;

    bench_add_actions(site->cron, count_atomically, (void *)&runs);
    while (runs < wanted)
        bench_sleep(0.01);
}

static const struct disturbance disturbances[] = {
    {"the first look-up", NULL, NULL}, /* which indexes enqueued events by hook and args */
    {"nothing", NULL, NULL},
    {"a listing", NULL, list_all},
    {"a sorted listing", NULL, list_sorted},
    {"a search", NULL, search},
    {"a health report", NULL, check_health},
    {"a snapshot", NULL, take_snapshot},
    {"a fold", NULL, fold_here},
    {"a catch-up", change_elsewhere, NULL},
    {"a reload after a gap", fold_elsewhere, NULL},
    {"another handle's fold", NULL, fold_elsewhere},
    {"draining the backlog", NULL, drain_backlog},
};

static struct bench_text part_name(enum store_kind kind, const struct disturbance *disturbance)
{
    return bench_format("%s: %s", store_names[kind], disturbance->name);
}

static void report_stalls(struct site *site, const struct disturbance *disturbance)
{
    static const char *const names[REQUESTS] = {"tick", "look-up", "write"};
    struct bench_costs worst = worst_latencies(site, disturbance);

    for (int kind = 0; kind < REQUESTS; kind++)
        bench_report(&(struct bench_result){
            .work = bench_format("%s, the worst %s", part_name(site->kind, disturbance).text, names[kind]).text,
            .size = site->size,
            .ours = worst.of[kind]});
}

void measure_stalls(enum store_kind kind, int64_t size)
{
    struct site site = {.cron = NULL};

    for (size_t i = 0; i < BENCH_COUNT(disturbances); i++) {
        /* Without a journal nothing folds, and without a lock the requests' writes would starve the other handle's. */
        bool applies = kind != STORE_OPTION || disturbances[i].during != fold_elsewhere;

        if (!applies || !bench_is_wanted(part_name(kind, &disturbances[i]).text))
            continue;
        if (site.cron == NULL)
            site_open(&site, kind, &shapes[SHAPES - 1], size, WPCRON_SPAWN_THREAD);
        report_stalls(&site, &disturbances[i]);
    }
    if (site.cron != NULL)
        site_close(&site);
}
