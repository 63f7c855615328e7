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

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

struct place {
    mode_t mode;
    char path[]; /* absolute */
};

static int fail_on_directory(const struct session *session, const char *verb)
{
    return fail_errno(WPCRON_STORE_FAILED, "cannot %s the directory %s", verb, session->path);
}

/* Unless it exists, makes it durably, and with this mode whatever the umask. */
static int make_directory(struct session *session, const char *path, mode_t mode)
{
    struct file *made = &session->directory;
    struct stat status;

    if (file_find(session, path) == 0)
        return 0;
    if (mkdir(path, mode) == 0)
        made->descriptor = openat(AT_FDCWD, path, DIRECTORY_FLAGS | O_NOFOLLOW);
    if (made->descriptor < 0)
        return errno == EEXIST ? 0 : fail_on_directory(session, "create");
    if (fstat(made->descriptor, &status) == 0)
        fchmod(made->descriptor, mode | (status.st_mode & S_ISGID));

    int error = rebuild_sync(session, "..");
    file_close(made);
    return error;
}

static int make_directories(struct session *session, const struct place *place)
{
    char path[PATH_MAX];
    int error = 0;

    for (const char *end = place->path; !error && *end;) {
        end += strcspn(end + 1, "/") + 1;
        snprintf(path, sizeof path, "%.*s", (int)(end - place->path), place->path);
        error = make_directory(session, path, place->mode);
    }
    return error;
}

static int open_directory(struct session *session, const struct place *place, bool must_exist)
{
    int directory = openat(AT_FDCWD, place->path, DIRECTORY_FLAGS);

    if (directory < 0 && errno == ENOENT) {
        if (must_exist)
            return fail_errno(WPCRON_NOT_FOUND, "there is no store at %s", place->path);

        int error = make_directories(session, place);
        if (error)
            return error;
        directory = openat(AT_FDCWD, place->path, DIRECTORY_FLAGS);
    }
    session->directory.descriptor = directory;
    return directory < 0 ? fail_on_directory(session, "open") : 0;
}

static int attach(struct session *session, const struct place *place, bool must_exist)
{
    int error = file_name(session->blob_name, session->name, "json");

    file_name(session->journal_name, session->name, "journal");
    file_name(session->control_name, session->name, "control");
    error = error ? error : open_directory(session, place, must_exist);
    if (error)
        return error;
    if (must_exist && file_find(session, session->control_name) == ABSENT &&
        file_find(session, session->blob_name) == ABSENT && file_find(session, session->journal_name) == ABSENT)
        return wpcron_fail(WPCRON_NOT_FOUND, "there is no option %s in %s", session->name, place->path);
    error = control_map(session);
    session->main.control = session->sync.control = session->control;
    return error ? error : rebuild_if_stale(session);
}

static void close_session(void *data)
{
    struct session *session = data;

    channel_close(&session->main);
    channel_close(&session->sync);
    file_close(&session->watch);
    file_close(&session->directory);
    if (session->control)
        munmap(session->control, sizeof *session->control);
    pthread_mutex_destroy(&session->sync_mutex);
    free(session);
}

static int open_session(void *data, wpcron_session *request)
{
    const struct place *place = data;
    struct session *session = calloc(1, sizeof *session);

    if (!session)
        return fail_memory();
    session->path = place->path;
    session->name = request->name;
    session->busy_ms = request->busy_ms;
    session->boot = os_boot();
    session->relaxed = request->flags & WPCRON_RELAXED;
    file_init(&session->directory, session, "");
    session->watch = session->directory;
    channel_init(&session->main, session);
    channel_init(&session->sync, session);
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
        int descriptor = session->tracked[i] - 1;
        if (descriptor >= 0 && descriptor != session->main.journal.descriptor) {
            close(descriptor);
            session->tracked[i] = 0;
        }
    }
    file_close(&session->watch);
    session->main.lock.descriptor = -1;
    session->main.locked = false;
    session->holder = NULL;
    channel_init(&session->sync, session);
    pthread_mutex_init(&session->sync_mutex, NULL);
}

static void unlock_session(void *data, const char *)
{
    struct session *session = data;

    control_unlock(&session->main);
}

static int lock_session(void *data, const char *name)
{
    struct session *session = data;
    int error = control_lock(&session->main);

    if (error)
        unlock_session(session, name);
    else
        session->holder = &errno;
    return error;
}

static int listen_session(void *data, const char *)
{
    struct session *session = data;
    int *watch = &session->watch.descriptor;

    if (*watch >= 0)
        os_watch_clear(*watch);
    else
        *watch = os_watch_open(session->directory.descriptor, session->control_name);
    return *watch;
}

int wpcron_file_store(wpcron_store *store, const char *path, unsigned mode)
{
    char room[PATH_MAX];

    if (!store)
        return fail_null("store");
    *store = (wpcron_store){0};
    if (!path)
        return fail_null("path");
    if (!*path || mode > 07777)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, *path ? "the mode is past 07777" : "the path is empty");

    const char *base = *path == '/' ? "" : getcwd(room, sizeof room);
    if (!base)
        return fail_errno(WPCRON_STORE_FAILED, "cannot find the working directory for %s", path);

    size_t size = strlen(base) + strlen(path) + 2;
    struct place *place = malloc(sizeof *place + size);
    if (!place)
        return fail_memory();
    place->mode = mode ? mode : 0700;
    snprintf(place->path, size, "%s/%s", base, path + (*path == '/'));
    *store = (wpcron_store){
        .version = WPCRON_STORE_VERSION,
        .flags = WPCRON_STORE_THREADS | WPCRON_STORE_CONCURRENT,
        .data = place,
        .get_option = option_get,
        .update_option = option_update,
        .append = append_record,
        .read = read_records,
        .fold = option_fold,
        .sync = sync_records,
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
