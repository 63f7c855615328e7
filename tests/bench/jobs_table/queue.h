/* The peer: a row-per-job queue with one index and no history, whose workers take a thousand jobs at a time with
 * FOR UPDATE SKIP LOCKED. A worker has two ways:
 *
 * With leases, as job queues usually do and as we do, it commits a claim that counts the attempt, and deletes the jobs
 * in the commit of its next claim. Without, it deletes them at once and keeps the transaction open during the
 * callbacks. That is the fastest that such a queue can be, but it cannot count crashes or free a frozen worker's jobs.
 */
#ifndef BENCH_JOBS_TABLE_QUEUE_H
#define BENCH_JOBS_TABLE_QUEUE_H

#include "postgres/support/cluster.h"

#include <wpcron.h>

/* Replaces its table with an empty one. */
void queue_create(const struct cluster *cluster, bool leases);
PGconn *queue_connect(const struct cluster *cluster);
/* One commit: a prepared INSERT for one event, COPY for more. Only a single event can `notify`. */
void queue_add(PGconn *connection, const wpcron_event *events, size_t count, bool notify);
/* Runs what is due, by priority and time. */
void queue_drain(PGconn *connection, bool leases, wpcron_action *action, void *data);
/* Does so, without leases, whenever it is notified. */
[[noreturn]] void queue_work(PGconn *connection, wpcron_action *action, void *data);

#endif
