#include "backend.h"

#include <stdlib.h>

struct cluster cluster;

const char *conninfo_at(int port)
{
    return formatted("%s port=%d", cluster.conninfo, port);
}

int64_t run_sql(const struct site *, const char *sql)
{
    return cluster_sql(&cluster, sql);
}

int make_store(const struct site *, wpcron_store *store, const char *prefix)
{
    return wpcron_postgres_store(store, cluster.conninfo, prefix);
}

static int create(wpcron_store *store, const char *)
{
    if (!cluster.server)
        cluster_start(&cluster);
    cluster_sql(&cluster, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    return make_store(NULL, store, NULL);
}

static int start(void)
{
    const char *parent = getenv("TMPDIR");

    cluster_create(&cluster, parent ? parent : "/tmp", false);
    return 0;
}

static void stop(void)
{
    cluster_destroy(&cluster);
}

const struct backend *list_backends(void)
{
    static const struct backend backends[] = {
        {.name = "postgres",
         .traits = HANDLES | PROCESSES | JOURNAL | SIGNAL,
         .create = create,
         .start = start,
         .stop = stop},
        {0},
    };

    return backends;
}
