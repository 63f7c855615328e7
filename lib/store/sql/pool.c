/* The connections of one table, shared by all its handles: a process with hundreds of options and one thread has one
 * connection. None of them is used on both sides of a fork. */
#include "store/sql/database.h"

#include "base/clock.h"
#include "base/error.h"

constexpr int64_t LONGEST_IDLE_NS = 60 * NS_PER_SECOND;

struct waiter {
    pthread_cond_t condition;
    bool reading;
    struct slot *slot; /* handed over directly, so that no newcomer overtakes */
    struct waiter *next;
};

static pthread_mutex_t registry_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct database *registry;

static void disconnect(const struct database *database, struct slot *slot)
{
    void *connection = atomic_exchange(&slot->connection, NULL);

    if (connection)
        database->driver->disconnect(connection);
}

static bool may_use(const struct database *database, const struct slot *slot, bool reading)
{
    return reading || slot < database->slots + POOL_SIZE - 1;
}

/* The lowest free slot, preferring one that is connected. Those above fall idle, and are closed. */
static struct slot *find_free(struct database *database, bool reading)
{
    struct slot *found = NULL;

    for (struct slot *slot = database->slots; slot < database->slots + POOL_SIZE; slot++) {
        if (slot->taken || !may_use(database, slot, reading))
            continue;
        if (slot->connection)
            return slot;
        if (!found)
            found = slot;
    }
    return found;
}

static struct slot *wait_for_slot(struct database *database, bool reading, int64_t timeout_ms)
{
    int64_t deadline = clock_monotonic_ns() + timeout_ms * NS_PER_MS;
    struct waiter waiter = {.reading = reading};
    struct waiter **link = &database->waiters;

    while (*link)
        link = &(*link)->next;
    *link = &waiter;
    clock_init_condition(&waiter.condition);
    while (!waiter.slot && clock_wait(&waiter.condition, &database->mutex, deadline)) {
    }
    pthread_cond_destroy(&waiter.condition);
    for (link = &database->waiters; *link != &waiter;)
        link = &(*link)->next;
    *link = waiter.next;
    return waiter.slot;
}

static void free_slot(struct database *database, struct slot *slot)
{
    struct waiter *waiter = database->waiters;

    while (waiter && (waiter->slot || !may_use(database, slot, waiter->reading)))
        waiter = waiter->next;
    slot->taken = waiter != NULL;
    if (waiter) {
        waiter->slot = slot;
        pthread_cond_signal(&waiter->condition);
    }
}

/* Called and returns with the mutex held. */
static void close_unused_since(struct database *database, int64_t time_ns)
{
    for (struct slot *slot = database->slots; slot < database->slots + POOL_SIZE; slot++) {
        if (slot->taken || !slot->connection || slot->used_ns > time_ns)
            continue;
        slot->taken = true;
        pthread_mutex_unlock(&database->mutex);
        disconnect(database, slot);
        pthread_mutex_lock(&database->mutex);
        free_slot(database, slot);
    }
}

int sql_give(const struct session *session, struct slot *slot, int result)
{
    struct database *database = session->database;
    int64_t now = clock_monotonic_ns();

    if (result < 0)
        disconnect(database, slot);
    pthread_mutex_lock(&database->mutex);
    slot->used_ns = now;
    free_slot(database, slot);
    close_unused_since(database, now - LONGEST_IDLE_NS);
    pthread_mutex_unlock(&database->mutex);
    return result;
}

int sql_take(const struct session *session, bool reading, struct slot **slot)
{
    struct database *database = session->database;

    pthread_mutex_lock(&database->mutex);
    struct slot *found = find_free(database, reading);
    if (found)
        found->taken = true;
    else
        found = wait_for_slot(database, reading, session->busy_ms);
    pthread_mutex_unlock(&database->mutex);
    if (!found) {
        wpcron_fail(WPCRON_BUSY, "all of the store's connections stayed in use for %lld ms",
                    (long long)session->busy_ms);
        return WPCRON_BUSY;
    }

    if (found->connection && !database->driver->usable(found->connection))
        disconnect(database, found);
    int result = found->connection ? 0 : database->driver->connect(session, found);
    if (result != 0)
        sql_give(session, found, result);
    else
        *slot = found;
    return result;
}

/* Keeps no pool's mutex: the core's handler may run next, and wait for a handle whose thread needs a connection. */
static void before_fork(void)
{
    pthread_mutex_lock(&registry_mutex);
    for (struct database *database = registry; database; database = database->next) {
        if (!database->driver->closes_before_fork)
            continue;
        pthread_mutex_lock(&database->mutex);
        close_unused_since(database, NEVER);
        pthread_mutex_unlock(&database->mutex);
    }
}

static void after_fork_in_parent(void)
{
    pthread_mutex_unlock(&registry_mutex);
}

static void disown_all(struct database *database)
{
    pthread_mutex_init(&database->mutex, NULL);
    database->waiters = NULL;
    for (struct slot *slot = database->slots; slot < database->slots + POOL_SIZE; slot++) {
        if (slot->connection)
            slot->connection = database->driver->disown(slot->connection);
        slot->taken = false;
    }
}

static void after_fork_in_child(void)
{
    for (struct database *database = registry; database; database = database->next)
        disown_all(database);
    for (struct database *database = registry; database; database = database->next)
        database->driver->forked(database);
    pthread_mutex_unlock(&registry_mutex);
}

int sql_pool_init(struct database *database)
{
    static bool watching;

    pthread_mutex_lock(&registry_mutex);
    watching = watching || pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0;
    bool watched = watching;
    if (watched) {
        pthread_mutex_init(&database->mutex, NULL);
        database->next = registry;
        registry = database;
    }
    pthread_mutex_unlock(&registry_mutex);
    return watched ? 0 : fail_memory();
}

/* Closes under the registry's mutex, so that no fork meanwhile carries a connection over unseen. */
void sql_pool_release(struct database *database)
{
    struct database **link = &registry;

    pthread_mutex_lock(&registry_mutex);
    for (int i = 0; i < POOL_SIZE; i++)
        disconnect(database, &database->slots[i]);
    while (*link != database)
        link = &(*link)->next;
    *link = database->next;
    pthread_mutex_unlock(&registry_mutex);
    pthread_mutex_destroy(&database->mutex);
}
