/* The parts of the PostgreSQL store. */
#ifndef STORE_POSTGRES_SERVER_H
#define STORE_POSTGRES_SERVER_H

#include "store/sql/database.h"

#include <libpq-fe.h>

enum {
    SQL_SETTINGS = SQL_OWN_FIRST,
    SQL_PROBE,
    SQL_CREATE,
    SQL_CLOCK,
    SQL_LISTEN
};

struct connection {
    PGconn *_Atomic libpq;
    bool pooled; /* a pooler may give each transaction another backend, so nothing may be left in one */
    bool disowned;
    atomic_bool working;
    unsigned prepared; /* a bit for each statement */
    int64_t busy_ms;   /* these two as the backend has them */
    bool relaxed;
};

/* A session, and its wish to hear of appends. */
struct subscriber {
    struct session session;
    bool subscribed;
    int bell[2]; /* the end to wait on, and the end to ring */
    struct subscriber *next;
};

struct listener {
    pthread_mutex_t mutex;
    pthread_cond_t tried_once;
    struct subscriber *subscribers;
    bool started;
    bool tried;
    pthread_t thread;
    int stop[2];
    struct slot slot;
    pthread_mutex_t direct_mutex;
    struct slot direct; /* for handles that may start no thread */
};

struct server {
    struct database database;
    char *conninfo;
    struct listener listener;
    pthread_mutex_t mutex; /* over the rest */
    int64_t backoff_ns;    /* 0 while connecting works */
    int64_t retry_ns;
    char refusal[400];    /* why it does not */
    int64_t recovered_ns; /* the end of the last outage seen, or 0 */
};

static inline struct server *server_of(const struct session *session)
{
    return (struct server *)session->database;
}

/* connection.c */

/* Checks the string without repeating any of it, since it may hold a password. */
int postgres_check_conninfo(const char *conninfo);
int postgres_connect(const struct session *session, struct slot *slot);
bool postgres_usable(void *data);
void postgres_disconnect(void *data);
void *postgres_disown(void *data);
void postgres_note_outage(struct server *server);

/* exchange.c */

int postgres_run(const struct session *session, void *data, struct batch *batch);
/* Copies a message of libpq's as one line. */
void postgres_one_line(const char *message, char *line, size_t size);

/* listener.c */

/* Also in a forked child, which has neither the thread nor its subscribers. */
void postgres_listener_reset(struct listener *listener);
void postgres_listener_stop(struct listener *listener);
int postgres_listen(void *data, const char *name);
void postgres_unsubscribe(struct subscriber *subscriber);
/* The same where postgres_listener_reset() empties the list. It takes no lock. */
void postgres_drop_bell(struct subscriber *subscriber);

#endif
