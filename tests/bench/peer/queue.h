/* The peer: a job queue written by hand on SQLite, at its best. It has WAL, synchronous=FULL, prepared
 * statements, a cache that holds everything, one index and no history. It takes and gives args as text, so
 * unlike the library it spends nothing on JSON. */
#ifndef BENCH_PEER_QUEUE_H
#define BENCH_PEER_QUEUE_H

#include "../harness/harness.h"

struct peer;

enum peer_layout {
    PEER_BY_TIME, /* indexed by due time, for adding and draining; runners claim what they run */
    PEER_BY_KEY,  /* indexed by hook, args and due time, for look-ups */
    /* Stripped to one tree in due order, with no ids to find a job by and no claims, so that it serves one
     * connection only. It does less than the library must, and bounds what SQLite can do. */
    PEER_BARE
};

struct peer_job {
    char hook[32];
    char args[32];
    int64_t due;
};

/* The args must be short. */
struct peer_job peer_job_of(const wpcron_event *event);
/* Event `index` of the plain shape. */
struct peer_job peer_plain_job(int64_t index, int64_t start);

/* The database is in the directory at `path`; both are created if absent. */
struct peer *peer_open(const char *path, enum peer_layout layout);
void peer_close(struct peer *peer);
/* One durable commit. */
void peer_add(struct peer *peer, const struct peer_job *jobs, size_t count);
/* Adds plain jobs 0 to `count` - 1. */
void peer_fill(struct peer *peer, int64_t count, int64_t start);
/* The earliest due time of the job's hook and args; 0 if none. */
int64_t peer_next_scheduled(struct peer *peer, const struct peer_job *job);
/* The earliest due time of all; 0 if none. */
int64_t peer_next_due(struct peer *peer);
/* Runs what is due, a thousand to a commit; how many. */
int64_t peer_drain(struct peer *peer, void (*action)(const struct peer_job *job, void *data), void *data);
/* Removes the jobs due at this time; how many. */
int64_t peer_remove_at(struct peer *peer, int64_t due);

#endif
