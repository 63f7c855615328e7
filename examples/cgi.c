/* A CGI program. It lives for one request, so due events run in a detached child and the visitor does not wait.
 * The web server's configuration names a writable folder in SITE_DIRECTORY.
 *
 *     SITE_DIRECTORY=/tmp cgi */
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>
#include <wpcron.h>

/* Renamed into place, so that a second run after a crash does no harm. */
static int write_sitemap(wpcron *, const wpcron_event *event, void *)
{
    FILE *file = fopen("sitemap.new", "w");

    if (!file)
        return wpcron_fail(WPCRON_FAILED, "cannot create sitemap.new");
    fprintf(file, "The sitemap that was due at %lld\n", (long long)event->timestamp);
    if (fclose(file) != 0 || rename("sitemap.new", "sitemap.txt") != 0)
        return wpcron_fail(WPCRON_FAILED, "cannot write sitemap.txt");
    return 0;
}

/* The child has no stderr, since the web server would wait for it to close. */
static void log_message(int level, const char *message, void *)
{
    syslog(level == WPCRON_LOG_ERROR ? LOG_ERR : LOG_WARNING, "schedule: %s", message);
}

int main(void)
{
    const char *directory = getenv("SITE_DIRECTORY");
    wpcron_options options = {.path = "schedule", .spawn = WPCRON_SPAWN_PROCESS, .log = log_message};
    wpcron *cron = NULL;

    if (!directory || chdir(directory) != 0) {
        fputs("SITE_DIRECTORY must name a folder\n", stderr);
        return 1;
    }
    fputs("Content-Type: text/plain\r\n\r\nWelcome.\n", stdout);

    /* Trouble with the schedule is no reason to fail the request. */
    if (wpcron_open(&cron, &options) < 0 ||
        wpcron_ensure_event(cron, wpcron_now(cron), "daily", "write_sitemap", NULL) < 0 ||
        wpcron_add_action(cron, "write_sitemap", write_sitemap, NULL, 10) < 0 || wpcron_tick(cron) < 0)
        log_message(WPCRON_LOG_ERROR, wpcron_error_message(), NULL);
    wpcron_close(cron);
    return 0;
}
