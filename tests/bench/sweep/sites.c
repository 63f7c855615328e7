/* The stores, and the shapes of schedule that are put in them. */
#include "sweep.h"

#include "support/option_store.h"
#ifdef WPCRON_HAVE_POSTGRES
#include "postgres/support/cluster.h"
#endif

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wpcron/postgres.h>
#include <wpcron/sqlite.h>

const char *const store_names[STORE_KINDS] = {"memory", "file", "two-callback", "sqlite", "postgres"};

static void replace_args(struct bench_event *made, json_t *args)
{
    BENCH_TRUE(args != NULL);
    json_decref(made->event.args);
    made->event.args = args;
}

/* A kilobyte that differs only at its end. */
static void long_args(struct bench_event *made, int64_t index, int64_t start)
{
    char text[1000];

    memset(text, 'x', sizeof text);
    bench_plain(made, index, start);
    replace_args(made, json_pack("[s%I]", text, sizeof text, (json_int_t)index));
}

/* Keys out of order, nesting, escapes and a real. */
static void object_args(struct bench_event *made, int64_t index, int64_t start)
{
    bench_plain(made, index, start);
    replace_args(made, json_pack("{sIsss{sfss}s[ss]}", "order", (json_int_t)index, "email", "zo\xc3\xab@example.org",
                                 "amount", "value", 19.99, "currency", "EUR", "tags", "gift", "\"urgent\""));
}

static void many_hooks(struct bench_event *made, int64_t index, int64_t start)
{
    bench_plain(made, index, start);
    (void)snprintf(made->hook, sizeof made->hook, "hook_%d", (int)(index % 10000));
}

/* Of ten, one is single and one is on a calendar. */
static void mostly_recurring(struct bench_event *made, int64_t index, int64_t start)
{
    static const char *const names[] = {"hourly", "twicedaily", "daily", "weekly"};

    bench_plain(made, index, start);
    if (index % 10 == 1) {
        made->event.cron = "30 2 * * *";
        made->event.timezone = "Europe/Berlin";
    } else if (index % 10 != 0) {
        made->event.schedule = names[index % 4];
    }
}

static void mixed_priorities(struct bench_event *made, int64_t index, int64_t start)
{
    static const char *const groups[] = {"mail", "billing", "search"};

    bench_scattered(made, index, start);
    made->event.group = groups[index % 3];
    made->event.priority = (int)(2 + index % 251);
}

static void backlog(struct bench_event *made, int64_t index, int64_t start)
{
    bench_plain(made, index, start);
    made->event.group = "bulk";
}

const struct shape shapes[SHAPES] = {
    {"plain", bench_plain, false},           {"long-args", long_args, false},
    {"object-args", object_args, false},     {"many-hooks", many_hooks, false},
    {"recurring", mostly_recurring, false},  {"random-times", bench_scattered, false},
    {"priorities", mixed_priorities, false}, {"backlog", backlog, true},
};

bool store_is_available(enum store_kind kind)
{
    bool built[STORE_KINDS] = {[STORE_MEMORY] = true, [STORE_FILE] = true, [STORE_OPTION] = true};

#ifdef WPCRON_HAVE_SQLITE
    built[STORE_SQLITE] = true;
#endif
#ifdef WPCRON_HAVE_POSTGRES
    built[STORE_POSTGRES] = true;
#endif
    return built[kind];
}

#ifdef WPCRON_HAVE_POSTGRES
static struct cluster cluster;

/* The connection string. */
static const char *start_postgres(void)
{
    const char *given = getenv("WPCRON_BENCH_POSTGRES");

    if (given != NULL)
        return given;
    cluster_create(&cluster, bench_scratch_parent(), true);
    return cluster.conninfo;
}
#endif

static int make_store(struct site *site)
{
    switch (site->kind) {
    case STORE_FILE:
        return wpcron_file_store(&site->store, site->path.text, 0);
    case STORE_OPTION:
        return option_store(&site->store, site->path.text);
#ifdef WPCRON_HAVE_SQLITE
    case STORE_SQLITE:
        return wpcron_sqlite_store(&site->store, bench_join_path(site->path.text, "cron.db").text, NULL);
#endif
#ifdef WPCRON_HAVE_POSTGRES
    case STORE_POSTGRES:
        return wpcron_postgres_store(&site->store, start_postgres(), "wpcron_sweep_");
#endif
    default:
        return wpcron_memory_store(&site->store);
    }
}

/* A process has one site at a time, whose store's own callback this is. */
static int (*store_fold)(void *data, const char *name, uint64_t revision, const char *bytes, size_t size);
static _Atomic int64_t folds;

static int count_fold(void *data, const char *name, uint64_t revision, const char *bytes, size_t size)
{
    int result = store_fold(data, name, revision, bytes, size);

    folds++;
    return result;
}

int64_t site_folds(void)
{
    return folds;
}

wpcron *site_handle(const struct site *site, wpcron_spawn_mode spawn)
{
    wpcron *cron = NULL;

    BENCH_OK(wpcron_open(&cron, &(wpcron_options){.store = &site->store, .name = site->name.text, .spawn = spawn}));
    return cron;
}

void site_open(struct site *site, enum store_kind kind, const struct shape *shape, int64_t size,
               wpcron_spawn_mode spawn)
{
    *site = (struct site){.kind = kind,
                          .shape = shape,
                          .size = size,
                          .start = shape->overdue ? bench_past() : bench_future(),
                          .path = bench_new_path(),
                          .name = bench_format("sweep-%lld-%ld", (long long)time(NULL), (long)getpid())};
    BENCH_EQUAL(mkdir(site->path.text, 0700), 0);
    BENCH_OK(make_store(site));
    store_fold = site->store.fold;
    if (store_fold != NULL)
        site->store.fold = count_fold;
    site->cron = site_handle(site, spawn);
    double start = bench_now();
    (kind == STORE_OPTION ? bench_fill_at_once : bench_fill)(site->cron, shape->make, size, site->start);
    site->fill_time = bench_now() - start;
}

void site_close(struct site *site)
{
    bench_close(site->cron);
    wpcron_free_store(&site->store);
    bench_remove(site->path.text);
#ifdef WPCRON_HAVE_POSTGRES
    if (cluster.server != 0)
        cluster_destroy(&cluster);
#endif
}
