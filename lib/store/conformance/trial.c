/* The steps that checks are made of. */
#include "store/conformance/trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    STOPPED = 77 /* a visitor's own result */
};

bool require(struct trial *trial, bool holds, const char *format, ...)
{
    va_list arguments;

    if (holds || atomic_exchange(&trial->failed, true))
        return !trial->failed;
    va_start(arguments, format);
    vsnprintf(trial->problem, sizeof trial->problem, format, arguments);
    va_end(arguments);
    return false;
}

static const char *result_name(int result)
{
    static const char *const names[] = {"0", "WPCRON_STORE_CONFLICT", "WPCRON_STORE_GAP", "WPCRON_STORE_MUST_FOLD"};

    if (result < 0)
        return wpcron_error_name(result);
    return result < (int)COUNT_OF(names) ? names[result] : "an unknown result";
}

bool require_result(struct trial *trial, const char *call, uint64_t revision, int result, int wanted)
{
    return require(trial, result == wanted, "%s at revision %llu gave %s and not %s%s%s", call,
                   (unsigned long long)revision, result_name(result), result_name(wanted), result < 0 ? ": " : "",
                   result < 0 ? wpcron_error_message() : "");
}

struct user *join_with(struct trial *trial, int64_t busy_ms, unsigned flags, int wanted)
{
    const wpcron_store *store = trial->store;
    struct user *user = &trial->users[trial->user_count++];

    *user = (struct user){trial, store, {.name = trial->name, .flags = flags, .busy_ms = busy_ms}, .data = store->data};
    if (trial->failed || !store->open)
        return user;

    int result = store->open(store->data, &user->session);
    user->open = result == 0;
    if (user->session.data)
        user->data = user->session.data;
    require_result(trial, "open", 0, result, wanted);
    return user;
}

struct user *join(struct trial *trial)
{
    return join_with(trial, PATIENT_MS, 0, 0);
}

void part(struct user *user)
{
    if (user->open && user->store->close)
        user->store->close(user->data);
    user->open = false;
}

void race(struct trial *trial, struct user **users, int count, void *(*work)(void *user))
{
    pthread_t threads[MOST_USERS];
    int started = 0;

    while (started < count && !trial->failed) {
        int error = pthread_create(&threads[started], NULL, work, users[started]);
        require(trial, !error, "no thread could be started");
        started += !error;
    }
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

struct buffer sample(struct trial *trial, uint64_t revision, size_t size)
{
    struct buffer text = {0};
    char letters[1009]; /* a prime, so that parts out of order show */

    if (!size)
        return text;
    buffer_format(&text, "{\"revision\":#", (int64_t)revision);
    buffer_literal(&text, ", \"text\":\"\\\" ' %s \\\\ \\u0000 \xC3\xA9 \xF0\x9F\x95\x90 ");
    for (size_t i = 0; i < sizeof letters; i++)
        letters[i] = (char)('a' + (i + revision) % 26);
    while (text.size + 2 < size && !text.failed)
        buffer_add(&text, letters, (size_t)min_i64(sizeof letters, (int64_t)(size - text.size - 2)));
    buffer_literal(&text, "\"}");
    require(trial, !text.failed, "out of memory");
    return text;
}

bool is_sample(struct trial *trial, const char *bytes, size_t size, uint64_t revision)
{
    struct buffer wanted = sample(trial, revision, size);
    bool same = size && text_equal(buffer_text(&wanted), (struct text){bytes, size});

    buffer_free(&wanted);
    return same;
}

/* A journal's blob carries its revision within, and an exclusive store may ignore revisions. */
static bool reports_revision(const struct user *user, const char *name)
{
    return !(user->store->flags & WPCRON_STORE_EXCLUSIVE) && !(user->store->append && name == user->trial->name);
}

/* Whether there is an option to look at, and then to free. */
static bool get(struct user *user, const char *name, wpcron_option *option)
{
    int result = user->trial->failed ? WPCRON_FAILED : user->store->get_option(user->data, name, option);

    require_result(user->trial, "get_option", user->revision, result, 0);
    return result == 0;
}

void must_get(struct user *user, const char *name, uint64_t revision, size_t size)
{
    struct trial *trial = user->trial;
    wpcron_option option = {0};

    if (!get(user, name, &option))
        return;
    require(trial, size || (!option.bytes && !option.size), "get_option gave a value for an option that has none");
    require(trial, !size || (option.bytes && option.size == size && is_sample(trial, option.bytes, size, revision)),
            "get_option did not give the %zu bytes of revision %llu", size, (unsigned long long)revision);
    require(trial, option.revision == revision || !reports_revision(user, name),
            "get_option gave revision %llu and not %llu", (unsigned long long)option.revision,
            (unsigned long long)revision);
    free(option.bytes);
}

int try_update(struct user *user, const char *name, uint64_t expected, uint64_t revision, size_t size)
{
    struct buffer value = sample(user->trial, revision, size);
    int result = WPCRON_FAILED;

    if (!user->trial->failed)
        result = user->store->update_option(user->data, name, value.bytes, value.size, expected, revision);
    buffer_free(&value);
    return result;
}

void must_update(struct user *user, const char *name, uint64_t expected, uint64_t revision, size_t size, int wanted)
{
    require_result(user->trial, size ? "update_option" : "update_option, to remove,", expected,
                   try_update(user, name, expected, revision, size), wanted);
}

int try_append(struct user *user, uint64_t revision, size_t size, unsigned flags)
{
    struct buffer record = sample(user->trial, revision, size);
    int result = WPCRON_FAILED;

    if (!user->trial->failed)
        result = user->store->append(user->data, user->trial->name, revision, record.bytes, record.size, flags);
    buffer_free(&record);
    return result;
}

void must_append(struct user *user, uint64_t revision, size_t size, int wanted)
{
    require_result(user->trial, "append", revision, try_append(user, revision, size, 0), wanted);
}

void must_sync(struct user *user, uint64_t revision)
{
    if (user->store->sync && !user->trial->failed)
        require_result(user->trial, "sync", revision, user->store->sync(user->data, user->trial->name, revision), 0);
}

struct reading {
    struct user *user;
    uint64_t stop_at;
};

static int take_record(void *context, uint64_t revision, const char *bytes, size_t size)
{
    const struct reading *reading = context;
    struct user *user = reading->user;

    require(user->trial, !reading->stop_at || user->revision < reading->stop_at,
            "read went on after its visitor's non-zero result");
    require(user->trial, revision == user->revision + 1, "read gave record %llu after %llu",
            (unsigned long long)revision, (unsigned long long)user->revision);
    require(user->trial, is_sample(user->trial, bytes, size, revision), "read gave other bytes for record %llu",
            (unsigned long long)revision);
    user->revision = revision;
    return user->trial->failed || revision == reading->stop_at ? STOPPED : 0;
}

int try_read(struct user *user, unsigned flags, uint64_t stop_at)
{
    struct reading reading = {user, stop_at};

    if (user->trial->failed)
        return WPCRON_FAILED;

    int result = user->store->read(user->data, user->trial->name, user->revision, flags, take_record, &reading);
    require(user->trial, !stop_at || result == STOPPED, "read did not return its visitor's result");
    return result;
}

void must_read(struct user *user, uint64_t after, uint64_t head)
{
    user->revision = after;
    require_result(user->trial, "read", after, try_read(user, 0, 0), 0);
    require(user->trial, user->revision == head, "read ended at record %llu and not %llu",
            (unsigned long long)user->revision, (unsigned long long)head);
}

void must_fold(struct user *user, uint64_t revision, size_t size)
{
    struct trial *trial = user->trial;
    struct buffer blob = sample(trial, revision, size);

    if (!trial->failed)
        require_result(trial, "fold", revision,
                       user->store->fold(user->data, trial->name, revision, blob.bytes, blob.size), 0);
    buffer_free(&blob);
}

static void load(struct user *user)
{
    struct trial *trial = user->trial;
    wpcron_option option = {0};
    char start[32] = "";

    if (!get(user, trial->name, &option))
        return;
    if (option.bytes)
        memcpy(start, option.bytes, option.size < sizeof start ? option.size : sizeof start - 1);
    start[sizeof start - 1] = '\0';
    user->revision = strtoull(start + strlen("{\"revision\":"), NULL, 10);
    require(trial, !option.bytes || is_sample(trial, option.bytes, option.size, user->revision),
            "get_option gave a value that nobody saved");
    require(trial, option.revision == user->revision || !reports_revision(user, trial->name),
            "get_option gave one revision's number with another's bytes");
    free(option.bytes);
}

void catch_up(struct user *user)
{
    int result = user->store->read ? try_read(user, 0, 0) : WPCRON_STORE_GAP;

    for (int loads = 0; result == WPCRON_STORE_GAP && loads < 100; loads++) {
        load(user);
        result = user->store->read ? try_read(user, 0, 0) : 0;
    }
    require_result(user->trial, "read", user->revision, result, 0);
}

int try_commit(struct user *user)
{
    uint64_t next = user->revision + 1;
    int result = user->store->append ? try_append(user, next, SMALL, 0)
                                     : try_update(user, user->trial->name, user->revision, next, SMALL);

    user->revision += result == 0;
    return result;
}
