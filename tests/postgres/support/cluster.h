/* A PostgreSQL server of one's own, on a Unix socket in a temporary directory. The benchmarks use it too, so a
 * failure here prints its cause and ends the program. */
#ifndef POSTGRES_SUPPORT_CLUSTER_H
#define POSTGRES_SUPPORT_CLUSTER_H

#include <libpq-fe.h>
#include <stdint.h>
#include <sys/types.h>

struct cluster {
    char directory[200];
    char conninfo[300];
    bool syncs; /* a stop in immediate mode is a true test without: it loses what the server has not written */
    pid_t server;
};

/* Makes one under `parent`, and starts it. */
void cluster_create(struct cluster *cluster, const char *parent, bool syncs);
/* Returns once it takes connections. */
void cluster_start(struct cluster *cluster);
/* Stops it in immediate mode, so that the next start recovers as from a crash. */
void cluster_crash(struct cluster *cluster);
void cluster_destroy(struct cluster *cluster);

/* Starts a program as the cluster's owner, with its output in the cluster's log. It ends with the caller. */
pid_t cluster_spawn(const struct cluster *cluster, const char *const *arguments);
/* Returns once the program answers there. */
void cluster_await(const struct cluster *cluster, const char *conninfo, pid_t program);

PGconn *cluster_connect(const struct cluster *cluster);
/* Runs SQL; the number in its first field, or 0. */
int64_t cluster_ask(PGconn *connection, const char *sql);
/* The same on a connection of its own. */
int64_t cluster_sql(const struct cluster *cluster, const char *sql);

#endif
