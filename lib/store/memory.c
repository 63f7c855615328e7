/* The memory store: options and their journals on the heap, behind one mutex. */
#include <wpcron/store.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/os.h"

#include <stdlib.h>

struct option {
    uint64_t head; /* the revision word */
    struct option *next;
    struct user *users;
    struct user *holder; /* of the lock */
    wpcron_option value;
    struct buffer records; /* those after the value's revision, each between two copies of its size */
    uint64_t hint[WPCRON_HINT_WORDS];
    char name[];
};

/* A handle's session; or the table's own data, which has no option. */
struct user {
    struct memory *memory;
    struct option *option;
    struct user *next;
    struct bell bell;
    int64_t busy_ms;
};

struct memory {
    struct user table;
    struct option *options;
    pthread_mutex_t mutex;
    pthread_cond_t unlocked;
};

static struct option *add_option(struct memory *memory, const char *name)
{
    size_t size = strlen(name) + 1;
    struct option *added = calloc(1, sizeof *added + size);

    if (added) {
        memcpy(added->name, name, size);
        added->next = memory->options;
        memory->options = added;
    }
    return added;
}

/* Takes the mutex, and finds the option or adds an empty one. leave() follows even where this gives NULL. */
static struct option *enter(const struct user *user, const char *name)
{
    struct memory *memory = user->memory;

    pthread_mutex_lock(&memory->mutex);
    if (user->option && strcmp(user->option->name, name) == 0)
        return user->option;
    for (struct option *option = memory->options; option; option = option->next)
        if (strcmp(option->name, name) == 0)
            return option;
    return add_option(memory, name);
}

static void drop(struct memory *memory, struct option *option)
{
    struct option **link = &memory->options;

    while (*link != option)
        link = &(*link)->next;
    *link = option->next;
    buffer_free(&option->records);
    free(option->value.bytes);
    free(option);
}

static int leave(struct user *user, struct option *option, int result)
{
    struct memory *memory = user->memory;

    if (option && !option->head && !option->value.bytes && !option->users && !option->holder)
        drop(memory, option);
    pthread_mutex_unlock(&memory->mutex);
    return option ? result : fail_memory();
}

static int await_lock(struct user *user, struct option *option)
{
    if (!option)
        return WPCRON_NO_MEMORY;
    if (!option->holder || option->holder == user)
        return 0;

    int64_t deadline = clock_monotonic_ns() + user->busy_ms * NS_PER_MS;
    if (!user->option)
        deadline = 0; /* nothing would keep the option alive meanwhile */
    while (option->holder)
        if (!clock_wait(&user->memory->unlocked, &user->memory->mutex, deadline) && option->holder)
            return wpcron_fail(WPCRON_BUSY, "another handle holds the lock on option %s", option->name);
    return 0;
}

/* `bytes` may be NULL, for no value. */
static int copy_value(wpcron_option *value, const char *bytes, size_t size, uint64_t revision)
{
    char *copy = bytes ? malloc(size + 1) : NULL;

    if (bytes && !copy)
        return fail_memory();
    free(value->bytes);
    *value = copy ? (wpcron_option){memcpy(copy, bytes, size), size, revision} : (wpcron_option){0};
    return 0;
}

static size_t size_at(const char *place)
{
    size_t size = 0;

    memcpy(&size, place, sizeof size);
    return size;
}

/* Where the record that follows `after` begins. Readers are mostly near the head, so count from there. */
static size_t offset_after(const struct option *option, uint64_t after)
{
    size_t offset = option->records.size;

    for (uint64_t revision = option->head; revision > after; revision--)
        offset -= size_at(option->records.bytes + offset - sizeof(size_t)) + 2 * sizeof(size_t);
    return offset;
}

static int replace_value(struct option *option, const char *bytes, size_t size, uint64_t revision)
{
    struct buffer *records = &option->records;
    bool keeps_records = bytes && revision >= option->value.revision && revision < option->head;
    int error = copy_value(&option->value, bytes, size, revision);

    if (error)
        return error;
    if (keeps_records) {
        size_t dropped = offset_after(option, revision);
        records->size -= dropped;
        memmove(records->bytes, records->bytes + dropped, records->size);
    } else {
        buffer_reset(records);
        __atomic_store_n(&option->head, option->value.revision, __ATOMIC_RELEASE);
    }
    return 0;
}

static int memory_get(void *data, const char *name, wpcron_option *value)
{
    struct option *option = enter(data, name);

    value->bytes = NULL;
    int error = option ? copy_value(value, option->value.bytes, option->value.size, option->value.revision) : 0;
    return leave(data, option, error);
}

static int memory_update(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                         uint64_t revision)
{
    struct option *option = enter(data, name);
    int result = await_lock(data, option);

    if (!result)
        result = option->head == expected ? replace_value(option, bytes, size, revision) : WPCRON_STORE_CONFLICT;
    return leave(data, option, result);
}

static int add_record(struct option *option, const char *bytes, size_t size, unsigned flags)
{
    struct buffer *records = &option->records;
    char *room = buffer_reserve(records, size + 2 * sizeof size);

    records->failed = false;
    if (!room)
        return fail_memory();
    memcpy(room, &size, sizeof size);
    memcpy(room + sizeof size, bytes, size);
    memcpy(room + sizeof size + size, &size, sizeof size);
    records->size += size + 2 * sizeof size;
    __atomic_store_n(&option->head, option->head + 1, __ATOMIC_RELEASE);
    for (struct user *user = option->users; user && (flags & WPCRON_APPEND_WAKE); user = user->next)
        if (user->bell.descriptor >= 0)
            os_bell_ring(&user->bell);
    return 0;
}

static int memory_append(void *data, const char *name, uint64_t revision, const char *bytes, size_t size,
                         unsigned flags)
{
    struct option *option = enter(data, name);
    int result = await_lock(data, option);

    if (!result)
        result = option->head + 1 == revision ? add_record(option, bytes, size, flags) : WPCRON_STORE_CONFLICT;
    return leave(data, option, result);
}

static int memory_read(void *data, const char *name, uint64_t after, unsigned flags, wpcron_record_visitor *visit,
                       void *context)
{
    struct option *option = enter(data, name);

    if (option && (flags & WPCRON_READ_SALVAGE) && after < option->value.revision)
        after = option->value.revision;
    if (!option || after < option->value.revision || after > option->head)
        return leave(data, option, flags & WPCRON_READ_SALVAGE ? 0 : WPCRON_STORE_GAP);

    int result = 0;
    for (size_t offset = offset_after(option, after); !result && after < option->head;) {
        const char *record = option->records.bytes + offset;
        offset += size_at(record) + 2 * sizeof(size_t);
        result = visit(context, ++after, record + sizeof(size_t), size_at(record));
    }
    return leave(data, option, result);
}

static int memory_fold(void *data, const char *name, uint64_t revision, const char *bytes, size_t size)
{
    struct option *option = enter(data, name);
    int error = option && revision >= option->value.revision ? replace_value(option, bytes, size, revision) : 0;

    return leave(data, option, error);
}

static int memory_lock(void *data, const char *name)
{
    struct user *user = data;
    struct option *option = enter(user, name);
    int error = await_lock(user, option);

    if (!error)
        option->holder = user;
    return leave(user, option, error);
}

static void release(const struct user *user, struct option *option)
{
    if (option && option->holder == user) {
        option->holder = NULL;
        pthread_cond_broadcast(&user->memory->unlocked);
    }
}

static void memory_unlock(void *data, const char *name)
{
    struct option *option = enter(data, name);

    release(data, option);
    leave(data, option, 0);
}

static int memory_listen(void *data, const char *name)
{
    struct user *user = data;
    struct option *option = enter(user, name);

    if (user->bell.descriptor >= 0)
        os_bell_clear(&user->bell);
    else if (user->option)
        os_bell_open(&user->bell);
    return leave(user, option, user->bell.descriptor);
}

static int memory_open(void *data, wpcron_session *session)
{
    struct option *option = enter(data, session->name);

    if (option && !option->head && (session->flags & WPCRON_MUST_EXIST))
        return leave(data, option, wpcron_fail(WPCRON_NOT_FOUND, "there is no option %s", session->name));

    struct user *user = option ? malloc(sizeof *user) : NULL;
    if (!user)
        return leave(data, option, fail_memory());
    *user = (struct user){((struct user *)data)->memory, option, option->users, {-1, -1, -1}, session->busy_ms};
    option->users = user;
    session->data = user;
    session->revision = &option->head;
    session->hint = option->hint;
    return leave(data, option, 0);
}

static void memory_close(void *data)
{
    struct user *user = data;
    struct user **link = &user->option->users;

    pthread_mutex_lock(&user->memory->mutex);
    release(user, user->option);
    while (*link != user)
        link = &(*link)->next;
    *link = user->next;
    os_bell_close(&user->bell);
    leave(user, user->option, 0);
    free(user);
}

/* The child's copy is a store of its own, whose appends are nothing to the parent's listeners. */
static void memory_forked(void *data)
{
    struct user *user = data;

    os_bell_close(&user->bell);
    user->option->holder = NULL;
}

static void memory_destroy(void *data)
{
    struct memory *memory = data;

    while (memory->options)
        drop(memory, memory->options);
    pthread_cond_destroy(&memory->unlocked);
    pthread_mutex_destroy(&memory->mutex);
    free(memory);
}

int wpcron_memory_store(wpcron_store *store)
{
    if (!store)
        return fail_null("store");
    *store = (wpcron_store){0};

    struct memory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return fail_memory();
    memory->table = (struct user){.memory = memory, .bell = {-1, -1, -1}};
    pthread_mutex_init(&memory->mutex, NULL);
    clock_init_condition(&memory->unlocked);
    *store = (wpcron_store){
        .version = WPCRON_STORE_VERSION,
        .flags = WPCRON_STORE_THREADS | WPCRON_STORE_IN_MEMORY,
        .data = memory,
        .get_option = memory_get,
        .update_option = memory_update,
        .append = memory_append,
        .read = memory_read,
        .fold = memory_fold,
        .lock = memory_lock,
        .unlock = memory_unlock,
        .listen = memory_listen,
        .open = memory_open,
        .close = memory_close,
        .forked = memory_forked,
        .destroy = memory_destroy,
    };
    return 0;
}
