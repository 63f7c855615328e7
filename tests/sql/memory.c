/* Each allocation of the SQL stores fails in turn. The sanitizers find what then leaks. */
#include "sql/support/user.h"

#include "store/sql/database.h"

#include <stdlib.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
char *__real_strdup(const char *text);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);
char *__wrap_strdup(const char *text);

static int countdown;

static bool fails(void)
{
    return countdown > 0 && --countdown == 0;
}

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return fails() ? NULL : __real_realloc(memory, size);
}

char *__wrap_strdup(const char *text)
{
    return fails() ? NULL : __real_strdup(text);
}

static int check_record(void *expected, uint64_t revision, const char *bytes, size_t size)
{
    struct text *record = expected;

    assert_int_equal(revision, 1);
    assert_true(text_equal(*record, (struct text){bytes, size}));
    record->size = 0;
    return 0;
}

static int use_session(const wpcron_store *store, const wpcron_session *session, struct text value)
{
    struct text unread = value;
    wpcron_option option = {0};
    int result = store->append(session->data, session->name, 1, value.bytes, value.size, 0);

    if (result == 0 && (result = store->lock(session->data, session->name)) == 0) {
        result = store->read(session->data, session->name, 0, 0, check_record, &unread);
        store->unlock(session->data, session->name);
    }
    if (result == 0)
        result = store->fold(session->data, session->name, 1, value.bytes, value.size);
    if (result == 0)
        result = store->get_option(session->data, session->name, &option);
    if (result == 0)
        assert_true(unread.size == 0 && text_equal(value, (struct text){option.bytes, option.size}));
    free(option.bytes);
    return result;
}

static int use_store(const struct site *site, const char *name, struct text value)
{
    wpcron_session session = {.name = name, .busy_ms = 20000};
    wpcron_store store;
    int result = make_store(site, &store, NULL);

    if (result == 0 && (result = store.open(store.data, &session)) == 0) {
        result = use_session(&store, &session, value);
        store.close(session.data);
    }
    wpcron_free_store(&store);
    return result;
}

static void a_failed_allocation_is_reported_or_harmless(struct site *site)
{
    struct text value = text_of(repeated('x', PART_SIZE + 1));
    int failures = 0;

    for (int allocation = 1, left = 0; left == 0; allocation++) {
        const char *name = formatted("try%d", allocation);

        countdown = allocation;
        int result = use_store(site, name, value);
        left = countdown;
        countdown = 0;
        assert_result(result, result == 0 || left ? 0 : WPCRON_NO_MEMORY);
        failures += result != 0;
    }
    assert_true(failures > SQL_OWN_FIRST);
}

int main(void)
{
    const struct site_case cases[] = {CASE(a_failed_allocation_is_reported_or_harmless, 0)};

    return run_on_every_store(cases);
}
