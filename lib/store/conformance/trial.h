/* One check's use of a store. The first problem sticks and makes every later step do nothing, so that a check
 * reads as a plain list of steps. Each step says what it must give. */
#ifndef STORE_CONFORMANCE_TRIAL_H
#define STORE_CONFORMANCE_TRIAL_H

#include <wpcron/conformance.h>

#include "base/buffer.h"
#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MOST_USERS = 8,
    NAME_SIZE = 161,
    SMALL = 100,
    LARGE = 3 * 1024 * 1024,
    PATIENT_MS = 30000
};

/* What a check needs of a store. */
enum {
    NEEDS_JOURNAL = 1,
    NEEDS_NO_JOURNAL = 2,
    NEEDS_SHARING = 4, /* it is not exclusive */
    NEEDS_THREADS = 8,
    NEEDS_CONCURRENT = 16,
    NEEDS_OPEN = 32,
    NEEDS_LOCK = 64,
    NEEDS_LISTEN = 128,
    NEEDS_CLOCK = 256,
    NEEDS_FORKED = 512
};

/* Stands for a handle. */
struct user {
    struct trial *trial;
    const wpcron_store *store;
    wpcron_session session;
    void *data;
    bool open;
    uint64_t revision; /* the last that it has seen */
};

struct trial {
    const wpcron_store *store;
    char name[NAME_SIZE]; /* an option that nothing has used */
    struct user users[MOST_USERS];
    int user_count;
    _Atomic bool failed;
    char problem[ERROR_SIZE];
};

struct check {
    const char *name; /* NULL ends a list */
    void (*run)(struct trial *trial);
    unsigned needs;
};

// clang-format off
#define CHECK(function, needs) {#function, function, needs}
// clang-format on

extern const struct check option_checks[];
extern const struct check journal_checks[];
extern const struct check extra_checks[];
extern const struct check race_checks[];

/* Records the problem unless `holds`; whether the trial goes on. */
bool require(struct trial *trial, bool holds, const char *format, ...) WPCRON_PRINTF(3, 4);
bool require_result(struct trial *trial, const char *call, uint64_t revision, int result, int wanted);

/* Opens a session on the trial's option. */
struct user *join(struct trial *trial);
struct user *join_with(struct trial *trial, int64_t busy_ms, unsigned flags, int wanted);
void part(struct user *user);
/* Runs `work` for each user on a thread of its own, and waits. */
void race(struct trial *trial, struct user **users, int count, void *(*work)(void *user));

/* Values and records are one line of JSON that follows from a revision and a size, with awkward characters. */
struct buffer sample(struct trial *trial, uint64_t revision, size_t size);
bool is_sample(struct trial *trial, const char *bytes, size_t size, uint64_t revision);

/* A size of 0 stands for no value. */
void must_get(struct user *user, const char *name, uint64_t revision, size_t size);
int try_update(struct user *user, const char *name, uint64_t expected, uint64_t revision, size_t size);
void must_update(struct user *user, const char *name, uint64_t expected, uint64_t revision, size_t size, int wanted);
int try_append(struct user *user, uint64_t revision, size_t size, unsigned flags);
void must_append(struct user *user, uint64_t revision, size_t size, int wanted);
void must_sync(struct user *user, uint64_t revision);
/* Reads on from the user's revision, which it advances. */
int try_read(struct user *user, unsigned flags, uint64_t stop_at);
void must_read(struct user *user, uint64_t after, uint64_t head);
void must_fold(struct user *user, uint64_t revision, size_t size);

/* On either tier: brings the user's revision up to date; and writes the next, giving the store's result. */
void catch_up(struct user *user);
int try_commit(struct user *user);

#endif
