#include "faulty_store.h"

#include <stdlib.h>
#include <string.h>

struct session {
    struct faulty_store *store;
    const wpcron_store *inner;
    void *data;
    const char *name;
};

/* Counts a call, and gives the fault that it is to meet, which is empty for most. */
static struct fault begin(const struct session *session, unsigned on)
{
    struct faulty_store *store = session->store;
    struct fault met = {0};

    pthread_mutex_lock(&store->mutex);
    for (unsigned kind = 0; kind < OPERATION_KINDS; kind++)
        store->calls[kind] += on == 1U << kind;
    store->foreign_calls += !pthread_equal(store->owner, pthread_self());
    if ((store->fault.on & on) && store->fault.after > 0) {
        store->fault.after--;
    } else if (store->fault.on & on) {
        met = store->fault;
        store->injected++;
        if (store->fault.times >= 0 && --store->fault.times <= 0)
            store->fault.on = 0;
    }
    pthread_mutex_unlock(&store->mutex);
    return met;
}

static bool is_performed(const struct fault *fault)
{
    return fault->result == 0 || fault->performed;
}

static int end(const struct fault *fault, int result)
{
    if (fault->meanwhile)
        fault->meanwhile(fault->data);
    return fault->result ? wpcron_fail(fault->result, "injected fault") : result;
}

static int copy_option(wpcron_option *copy, const wpcron_option *option)
{
    char *bytes = malloc(option->size + 1);

    if (!bytes)
        return wpcron_fail(WPCRON_NO_MEMORY, "out of memory");
    *copy = (wpcron_option){memcpy(bytes, option->bytes, option->size), option->size, option->revision};
    return 0;
}

static int get_option(void *data, const char *name, wpcron_option *option)
{
    struct session *session = data;
    struct fault fault = begin(session, ON_GET);

    if (fault.stale)
        return end(&fault, copy_option(option, fault.stale));
    return end(&fault, fault.result ? 0 : session->inner->get_option(session->data, name, option));
}

static int update_option(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                         uint64_t revision)
{
    struct session *session = data;
    struct fault fault = begin(session, strcmp(name, session->name) == 0 ? ON_UPDATE : ON_SIDE);

    if (!is_performed(&fault))
        return end(&fault, 0);
    return end(&fault, session->inner->update_option(session->data, name, bytes, size, expected, revision));
}

static int append(void *data, const char *name, uint64_t revision, const char *bytes, size_t size, unsigned flags)
{
    struct session *session = data;
    struct fault fault = begin(session, ON_APPEND);

    if (!is_performed(&fault))
        return end(&fault, 0);
    return end(&fault, session->inner->append(session->data, name, revision, bytes, size, flags));
}

static int read_records(void *data, const char *name, uint64_t after, unsigned flags, wpcron_record_visitor *visit,
                        void *context)
{
    struct session *session = data;
    struct fault fault = begin(session, ON_READ);

    if (!is_performed(&fault))
        return end(&fault, 0);
    return end(&fault, session->inner->read(session->data, name, after, flags, visit, context));
}

static int fold(void *data, const char *name, uint64_t revision, const char *bytes, size_t size)
{
    struct session *session = data;
    struct fault fault = begin(session, ON_FOLD);

    return end(&fault, is_performed(&fault) ? session->inner->fold(session->data, name, revision, bytes, size) : 0);
}

static int sync_records(void *data, const char *name, uint64_t revision)
{
    struct session *session = data;
    struct fault fault = begin(session, ON_SYNC);

    return end(&fault, is_performed(&fault) ? session->inner->sync(session->data, name, revision) : 0);
}

static int lock(void *data, const char *name)
{
    struct session *session = data;
    struct fault fault = begin(session, ON_LOCK);

    return end(&fault, fault.result ? 0 : session->inner->lock(session->data, name));
}

static void unlock(void *data, const char *name)
{
    struct session *session = data;

    session->inner->unlock(session->data, name);
}

static int listen_for_work(void *data, const char *name)
{
    struct session *session = data;

    return session->inner->listen(session->data, name);
}

static int read_clock(void *data, int64_t *now_ms, int64_t *up_since_ms)
{
    struct session *session = data;

    return session->inner->clock(session->data, now_ms, up_since_ms);
}

static int open_session(void *data, wpcron_session *outer)
{
    struct faulty_store *store = data;
    struct session *session = malloc(sizeof(*session));

    if (!session)
        return wpcron_fail(WPCRON_NO_MEMORY, "out of memory");
    outer->data = store->inner.data;
    int result = store->inner.open ? store->inner.open(store->inner.data, outer) : 0;
    if (result != 0) {
        free(session);
        return result;
    }
    *session = (struct session){store, &store->inner, outer->data, outer->name};
    outer->data = session;
    return 0;
}

static void close_session(void *data)
{
    struct session *session = data;

    if (session->inner->close)
        session->inner->close(session->data);
    free(session);
}

static void forked(void *data)
{
    struct session *session = data;

    session->inner->forked(session->data);
}

void wrap_store(struct faulty_store *store, const wpcron_store *inner)
{
    *store = (struct faulty_store){.inner = *inner, .mutex = PTHREAD_MUTEX_INITIALIZER, .owner = pthread_self()};
    store->table = (wpcron_store){.version = inner->version,
                                  .flags = inner->flags,
                                  .data = store,
                                  .get_option = get_option,
                                  .update_option = update_option,
                                  .append = inner->append ? append : NULL,
                                  .read = inner->read ? read_records : NULL,
                                  .fold = inner->fold ? fold : NULL,
                                  .sync = inner->sync ? sync_records : NULL,
                                  .lock = inner->lock ? lock : NULL,
                                  .unlock = inner->unlock ? unlock : NULL,
                                  .listen = inner->listen ? listen_for_work : NULL,
                                  .clock = inner->clock ? read_clock : NULL,
                                  .open = open_session,
                                  .close = close_session,
                                  .forked = inner->forked ? forked : NULL};
}

void inject(struct faulty_store *store, struct fault fault)
{
    pthread_mutex_lock(&store->mutex);
    store->fault = fault;
    store->injected = 0;
    pthread_mutex_unlock(&store->mutex);
}

int count_calls(struct faulty_store *store, unsigned on)
{
    int count = 0;

    pthread_mutex_lock(&store->mutex);
    for (unsigned kind = 0; kind < OPERATION_KINDS; kind++)
        count += on & (1U << kind) ? store->calls[kind] : 0;
    pthread_mutex_unlock(&store->mutex);
    return count;
}
