/* A host that is its own command line: every command of wpcron(1), with its callbacks and schedules loaded.
 * Installed as myapp:
 *
 *     myapp event schedule remove_stale_uploads now quarter_hourly --args='["/srv/uploads",86400]'
 *     myapp run                      one pass, as in service.crontab
 *     myapp run --watch --workers=4  a daemon, as in service.service
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wpcron/admin.h>
#include <wpcron/queue.h>

/* The args are a directory and an age in seconds. Only its "*.part" files are ever removed. */
static int remove_stale_uploads(wpcron *cron, const wpcron_event *event, void *)
{
    const char *path = NULL;
    json_int_t age = 0;
    int removed = 0;

    if (json_unpack(event->args, "[sI]", &path, &age) != 0)
        return wpcron_fail(WPCRON_FAILED, "the args must be [directory, seconds]");
    DIR *directory = opendir(path);

    if (!directory)
        return wpcron_fail(WPCRON_FAILED, "cannot read %s: %s", path, strerror(errno));
    for (const struct dirent *entry = NULL; !wpcron_should_stop(cron) && (entry = readdir(directory));) {
        const char *suffix = strrchr(entry->d_name, '.');
        int folder = dirfd(directory);
        struct stat facts;

        if (folder >= 0 && suffix && strcmp(suffix, ".part") == 0 &&
            fstatat(folder, entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            wpcron_now(cron) - facts.st_mtime >= age)
            removed += unlinkat(folder, entry->d_name, 0) == 0;
    }
    closedir(directory);
    wpcron_log(cron, "Files removed from %s: %d", path, removed);
    return 0;
}

int main(int argc, char **argv)
{
    const char *state = getenv("STATE_DIRECTORY"); /* systemd sets it */
    const wpcron_options options = {.path = state ? state : "/var/lib/myapp", .spawn = WPCRON_SPAWN_THREAD};
    wpcron *cron = NULL;
    int status = 1;

    if (wpcron_open(&cron, &options) < 0 || wpcron_add_schedule(cron, "quarter_hourly", 900, "Every 15 minutes") < 0 ||
        wpcron_add_action(cron, "remove_stale_uploads", remove_stale_uploads, NULL, 10) < 0)
        fprintf(stderr, "%s\n", wpcron_error_message());
    else
        status = wpcron_cli(cron, argc, argv);
    wpcron_close(cron);
    return status;
}
