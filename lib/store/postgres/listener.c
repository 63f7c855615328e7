/* One thread and one connection listen for all of a table's handles. A notification names its option, and rings only
 * that option's bells. Nothing depends on its arrival: the library polls as well. */
#include "store/postgres/server.h"

#include "base/clock.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr int64_t FIRST_WAIT_NS = 250 * NS_PER_MS;

enum {
    RETRY_MS = 250,
    BUSY_MS = 5000
};

static bool open_pair(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0;
}

static void close_pair(const int ends[2])
{
    close(ends[0]);
    close(ends[1]);
}

/* If the pair is full, it is readable already. */
static void ring(const int ends[2])
{
    send(ends[1], "", 1, MSG_NOSIGNAL);
}

/* Called with the mutex held. NULL is every option. */
static void ring_option(const struct listener *listener, const char *name)
{
    for (const struct subscriber *each = listener->subscribers; each; each = each->next)
        if (!name || strcmp(each->session.name, name) == 0)
            ring(each->bell);
}

static void hang_up(struct slot *slot)
{
    void *connection = atomic_exchange(&slot->connection, NULL);

    if (connection)
        postgres_disconnect(connection);
}

/* Replaces the slot's connection with one that listens; NULL if there is none to be had. */
static struct connection *dial_in(struct server *server, struct slot *slot)
{
    struct session session = {.database = &server->database, .busy_ms = BUSY_MS};
    struct batch batch = {.statements = {SQL_LISTEN}};

    hang_up(slot);
    if (postgres_connect(&session, slot) != 0 || postgres_run(&session, slot->connection, &batch) != 0)
        hang_up(slot);
    return slot->connection;
}

/* What was appended while nobody listened has gone unheard, so every handle then has another look. */
static struct connection *start_listening(struct server *server)
{
    struct listener *listener = &server->listener;
    struct connection *connection = dial_in(server, &listener->slot);

    pthread_mutex_lock(&listener->mutex);
    if (connection)
        ring_option(listener, NULL);
    listener->tried = true;
    pthread_cond_broadcast(&listener->tried_once);
    pthread_mutex_unlock(&listener->mutex);
    return connection;
}

/* False if the connection has ended. */
static bool pass_on(struct listener *listener, struct connection *connection)
{
    pthread_mutex_lock(&listener->mutex);
    connection->working = true;
    bool alive = PQconsumeInput(connection->libpq);
    for (PGnotify *notification; (notification = PQnotifies(connection->libpq));) {
        ring_option(listener, notification->extra);
        PQfreemem(notification);
    }
    connection->working = false;
    pthread_mutex_unlock(&listener->mutex);
    return alive;
}

/* Waits for the descriptor, which may be negative; false when the thread is to end. */
static bool await(const struct listener *listener, int descriptor, int timeout_ms)
{
    struct pollfd watched[] = {{.fd = listener->stop[0], .events = POLLIN}, {.fd = descriptor, .events = POLLIN}};

    poll(watched, COUNT_OF(watched), timeout_ms);
    return watched[0].revents == 0;
}

static void *listen_until_stopped(void *data)
{
    struct server *server = data;
    struct listener *listener = &server->listener;

    do {
        struct connection *connection = start_listening(server);
        while (connection && pass_on(listener, connection) && await(listener, PQsocket(connection->libpq), -1)) {
        }
    } while (await(listener, -1, RETRY_MS));
    return NULL;
}

/* Waits a little for the first LISTEN, so that where the server is well, no append after this call goes unheard. */
static bool start_thread(struct server *server)
{
    struct listener *listener = &server->listener;
    int64_t deadline = clock_monotonic_ns() + FIRST_WAIT_NS;
    sigset_t all;
    sigset_t before;

    if (!open_pair(listener->stop))
        return false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    listener->started = pthread_create(&listener->thread, NULL, listen_until_stopped, server) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!listener->started)
        close_pair(listener->stop);
    while (listener->started && !listener->tried && clock_wait(&listener->tried_once, &listener->mutex, deadline)) {
    }
    return listener->started;
}

static bool subscribe(struct subscriber *subscriber)
{
    struct server *server = server_of(&subscriber->session);
    struct listener *listener = &server->listener;

    pthread_mutex_lock(&listener->mutex);
    if ((listener->started || start_thread(server)) && open_pair(subscriber->bell)) {
        subscriber->subscribed = true;
        subscriber->next = listener->subscribers;
        listener->subscribers = subscriber;
    }
    pthread_mutex_unlock(&listener->mutex);
    return subscriber->subscribed;
}

/* Handles that may start no thread all wait on the socket of a connection that they share. */
static int listen_directly(struct server *server)
{
    struct listener *listener = &server->listener;

    pthread_mutex_lock(&listener->direct_mutex);
    struct connection *connection = listener->direct.connection;
    if (!connection || connection->disowned || !pass_on(listener, connection))
        connection = dial_in(server, &listener->direct);
    int descriptor = connection ? PQsocket(connection->libpq) : -1;
    pthread_mutex_unlock(&listener->direct_mutex);
    return descriptor;
}

int postgres_listen(void *data, const char *)
{
    struct subscriber *subscriber = data;
    char rings[512];

    if (subscriber->session.flags & WPCRON_NO_THREADS)
        return listen_directly(server_of(data));
    if (!subscriber->subscribed && !subscribe(subscriber))
        return -1;
    while (recv(subscriber->bell[0], rings, sizeof rings, 0) == sizeof rings) {
    }
    return subscriber->bell[0];
}

void postgres_drop_bell(struct subscriber *subscriber)
{
    if (subscriber->subscribed)
        close_pair(subscriber->bell);
    subscriber->subscribed = false;
}

void postgres_unsubscribe(struct subscriber *subscriber)
{
    struct listener *listener = &server_of(&subscriber->session)->listener;

    if (!subscriber->subscribed)
        return;
    pthread_mutex_lock(&listener->mutex);
    struct subscriber **link = &listener->subscribers;
    while (*link && *link != subscriber)
        link = &(*link)->next;
    if (*link)
        *link = subscriber->next;
    pthread_mutex_unlock(&listener->mutex);
    postgres_drop_bell(subscriber);
}

void postgres_listener_reset(struct listener *listener)
{
    if (listener->started)
        close_pair(listener->stop);
    if (listener->slot.connection)
        listener->slot.connection = postgres_disown(listener->slot.connection);
    if (listener->direct.connection)
        listener->direct.connection = postgres_disown(listener->direct.connection);
    listener->subscribers = NULL;
    listener->started = false;
    listener->tried = false;
    pthread_mutex_init(&listener->mutex, NULL);
    pthread_mutex_init(&listener->direct_mutex, NULL);
    clock_init_condition(&listener->tried_once);
}

void postgres_listener_stop(struct listener *listener)
{
    if (listener->started) {
        ring(listener->stop);
        pthread_join(listener->thread, NULL);
        close_pair(listener->stop);
        listener->started = false;
    }
    hang_up(&listener->slot);
    hang_up(&listener->direct);
}
