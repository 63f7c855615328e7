#include "user.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wpcron/conformance.h>

static void note_check(const char *check, const char *problem, void *passed)
{
    if (problem)
        print_error("%s: %s\n", check, problem);
    *(int *)passed += !problem;
}

void assert_conforms(const wpcron_store *store)
{
    int passed = 0;

    assert_int_equal(wpcron_check_store(store, note_check, &passed), 0);
    print_message("%d checks passed\n", passed);
    assert_true(passed > 20);
}

struct user open_user(const wpcron_store *store, const char *name, int64_t busy_ms)
{
    struct user user = {store, {.name = name, .busy_ms = busy_ms}};

    assert_ok(store->open(store->data, &user.session));
    return user;
}

void close_user(const struct user *user)
{
    user->store->close(user->session.data);
}

int append_as(const struct user *user, uint64_t revision, const char *record)
{
    return user->store->append(user->session.data, user->session.name, revision, record, strlen(record),
                               WPCRON_APPEND_WAKE);
}

int fold_as(const struct user *user, uint64_t revision, const char *value)
{
    return user->store->fold(user->session.data, user->session.name, revision, value, strlen(value));
}

int lock_as(const struct user *user)
{
    return user->store->lock(user->session.data, user->session.name);
}

void unlock_as(const struct user *user)
{
    user->store->unlock(user->session.data, user->session.name);
}

static int print_record(void *stream, uint64_t revision, const char *bytes, size_t size)
{
    assert_true(fprintf(stream, "%d:%.*s ", (int)revision, (int)size, bytes) > 0);
    return 0;
}

const char *read_as(const struct user *user, uint64_t after)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);

    assert_non_null(stream);
    int result = user->store->read(user->session.data, user->session.name, after, 0, print_record, stream);
    assert_int_equal(fclose(stream), 0);
    keep(text);
    if (result == WPCRON_STORE_GAP)
        return "gap";
    return result == 0 ? text : wpcron_error_name(result);
}

const char *load_as(const struct user *user)
{
    wpcron_option option = {0};

    assert_ok(user->store->get_option(user->session.data, user->session.name, &option));
    return option.bytes ? formatted("%.*s", (int)option.size, (char *)keep(option.bytes)) : NULL;
}
