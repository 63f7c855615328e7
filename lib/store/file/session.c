/* The file store's table, and the life of a session. */
#include "store/file/session.h"

#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct place {
    mode_t mode;
    char path[]; /* absolute */
};

static int open_directory(struct session *session, const struct place *place, bool must_exist)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    struct stat status;

    session->directory = open(place->path, flags);
    if (session->directory < 0 && errno == ENOENT) {
        if (must_exist)
            return fail_errno(WPCRON_NOT_FOUND, "there is no store at %s", place->path);

        bool made = mkdir(place->path, place->mode) == 0;
        if (!made && errno != EEXIST)
            return fail_errno(WPCRON_STORE_FAILED, "cannot create the directory %s", place->path);
        session->directory = open(place->path, flags | (made ? O_NOFOLLOW : 0));
        if (made && session->directory >= 0 && fstat(session->directory, &status) == 0)
            fchmod(session->directory, place->mode | (status.st_mode & S_ISGID)); /* whatever the umask */
    }
    return session->directory < 0 ? fail_errno(WPCRON_STORE_FAILED, "cannot open the directory %s", place->path) : 0;
}

static bool is_absent(const struct session *session, const char *name)
{
    struct stat status;

    return fstatat(session->directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT;
}

static int attach(struct session *session, const struct place *place, bool must_exist)
{
    int error = file_name(session->blob_name, session->name, "json");

    file_name(session->journal_name, session->name, "journal");
    file_name(session->control_name, session->name, "control");
    error = error ? error : open_directory(session, place, must_exist);
    if (!error && must_exist && is_absent(session, session->control_name) && is_absent(session, session->blob_name) &&
        is_absent(session, session->journal_name))
        return wpcron_fail(WPCRON_NOT_FOUND, "there is no option %s in %s", session->name, place->path);
    error = error ? error : control_map(session);
    return error ? error : rebuild_if_stale(session);
}

static void close_session(void *data)
{
    struct session *session = data;

    channel_close(session, &session->main);
    channel_close(session, &session->sync);
    file_close(session, &session->watch);
    file_close(session, &session->directory);
    if (session->control)
        munmap(session->control, sizeof *session->control);
    pthread_mutex_destroy(&session->sync_mutex);
    free(session);
}

static int open_session(void *data, wpcron_session *request)
{
    const struct place *place = data;
    struct session *session = malloc(sizeof *session);

    if (!session)
        return fail_memory();
    *session = (struct session){.path = place->path,
                                .name = request->name,
                                .busy_ms = request->busy_ms,
                                .boot = os_boot(),
                                .relaxed = request->flags & WPCRON_RELAXED,
                                .directory = -1,
                                .watch = -1,
                                .main = CLOSED_CHANNEL,
                                .sync = CLOSED_CHANNEL};
    pthread_mutex_init(&session->sync_mutex, NULL);

    int error = attach(session, place, request->flags & WPCRON_MUST_EXIST);
    if (error) {
        close_session(session);
        return error;
    }
    request->data = session;
    request->revision = (const uint64_t *)&session->control->head;
    request->hint = (uint64_t *)session->control->hint;
    return 0;
}

/* Closing, unlike unlocking, leaves the parent's locks alone. The journal that is being read can be shared. */
static void after_fork(void *data)
{
    struct session *session = data;

    for (int i = 0; i < MOST_TRACKED; i++) {
        int file = session->tracked[i] - 1;
        if (file != session->main.journal)
            file_close(session, &file);
    }
    file_close(session, &session->watch);
    session->main.lock = -1;
    session->main.locked = false;
    session->holder = NULL;
    session->sync = CLOSED_CHANNEL;
    pthread_mutex_init(&session->sync_mutex, NULL);
}

static void unlock_session(void *data, const char *name)
{
    struct session *session = data;

    (void)name;
    control_unlock(session, &session->main);
}

static int lock_session(void *data, const char *name)
{
    struct session *session = data;
    int error = control_lock(session, &session->main);

    if (error)
        unlock_session(session, name);
    else
        session->holder = &errno;
    return error;
}

static int listen_session(void *data, const char *name)
{
    struct session *session = data;

    (void)name;
    if (session->watch >= 0)
        os_watch_clear(session->watch);
    else
        session->watch = os_watch_open(session->directory, session->control_name);
    return session->watch;
}

int wpcron_file_store(wpcron_store *store, const char *path, unsigned mode)
{
    char here[PATH_MAX] = "";

    if (!store)
        return fail_null("store");
    *store = (wpcron_store){0};
    if (!path)
        return fail_null("path");
    if (!*path || mode > 07777)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, *path ? "the mode is past 07777" : "the path is empty");
    if (*path != '/' && !getcwd(here, sizeof here))
        return fail_errno(WPCRON_STORE_FAILED, "cannot find the directory that %s is relative to", path);

    size_t size = strlen(here) + strlen(path) + 2;
    struct place *place = malloc(sizeof *place + size);
    if (!place)
        return fail_memory();
    place->mode = mode ? mode : 0700;
    snprintf(place->path, size, "%s%s%s", here, *here ? "/" : "", path);
    *store = (wpcron_store){
        .version = WPCRON_STORE_VERSION,
        .flags = WPCRON_STORE_THREADS | WPCRON_STORE_CONCURRENT,
        .data = place,
        .get_option = file_get,
        .update_option = file_update,
        .append = file_append,
        .read = file_read,
        .fold = file_fold,
        .sync = file_sync,
        .lock = lock_session,
        .unlock = unlock_session,
        .listen = listen_session,
        .open = open_session,
        .close = close_session,
        .forked = after_fork,
        .destroy = free,
    };
    return 0;
}
