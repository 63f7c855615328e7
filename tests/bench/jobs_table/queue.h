/* The peer: a row-per-job queue, as fast as PostgreSQL allows one to be. It has one index, no history and no leases.
 * A worker deletes a batch with FOR UPDATE SKIP LOCKED, and commits after the callbacks, so a crash repeats them. */
#ifndef BENCH_JOBS_TABLE_QUEUE_H
#define BENCH_JOBS_TABLE_QUEUE_H

#include "postgres/support/cluster.h"

#include <wpcron.h>

/* Replaces its table with an empty one. */
void queue_create(const struct cluster *cluster);
PGconn *queue_connect(const struct cluster *cluster);
/* One commit: a prepared INSERT for one event, COPY for more. Only a single event can `notify`. */
void queue_add(PGconn *connection, const wpcron_event *events, size_t count, bool notify);
/* Runs what is due, by priority and time, a thousand a commit. */
void queue_drain(PGconn *connection, wpcron_action *action, void *data);
/* Does so whenever it is notified. */
_Noreturn void queue_work(PGconn *connection, wpcron_action *action, void *data);

#endif
