/* A blog on libmicrohttpd that ticks on each request, as WordPress does. Jobs run on a background thread.
 *
 *     http DIRECTORY PORT [--no-ticks]       port 0 takes any free one
 *     curl -X POST 'http://127.0.0.1:PORT/posts?title=Hello&in=10'
 *     curl http://127.0.0.1:PORT/            lists the post once its ten seconds have passed */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wpcron.h>

struct blog {
    wpcron *cron;
    bool ticks;
    pthread_mutex_t lock; /* actions run beside requests; it guards the next two, which stand in for a database */
    json_t *posts;
    json_int_t heartbeats;
};

static int publish_post(wpcron *cron, const wpcron_event *event, void *data)
{
    struct blog *blog = data;
    const char *title = json_string_value(json_object_get(event->args, "title"));

    (void)cron;
    if (!title)
        return wpcron_fail(WPCRON_FAILED, "the post has no title");
    pthread_mutex_lock(&blog->lock);
    int result = json_array_append_new(blog->posts, json_string(title));
    pthread_mutex_unlock(&blog->lock);
    return result < 0 ? wpcron_fail(WPCRON_FAILED, "out of memory") : 0;
}

static int heartbeat(wpcron *cron, const wpcron_event *event, void *data)
{
    struct blog *blog = data;

    (void)cron;
    (void)event;
    pthread_mutex_lock(&blog->lock);
    blog->heartbeats++;
    pthread_mutex_unlock(&blog->lock);
    return 0;
}

/* Takes over `value`. */
static enum MHD_Result send_json(struct MHD_Connection *connection, unsigned status, json_t *value)
{
    char *text = json_dumps(value, 0);
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_COPY) : NULL;

    free(text);
    json_decref(value);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", "application/json");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_error(struct MHD_Connection *connection, unsigned status, const char *message)
{
    return send_json(connection, status, json_pack("{ss}", "error", message));
}

static enum MHD_Result show_front_page(struct blog *blog, struct MHD_Connection *connection)
{
    pthread_mutex_lock(&blog->lock);
    json_t *page = json_pack("{sosI}", "posts", json_deep_copy(blog->posts), "heartbeats", blog->heartbeats);
    pthread_mutex_unlock(&blog->lock);
    return send_json(connection, MHD_HTTP_OK, page);
}

/* The number that is all of `text`, if it is from 0 to `most`; otherwise -1. */
static long read_number(const char *text, long most)
{
    char *end = NULL;
    long number = strtol(text, &end, 10);

    return end == text || *end || number < 0 || number > most ? -1 : number;
}

static enum MHD_Result schedule_post(struct blog *blog, struct MHD_Connection *connection)
{
    const char *title = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "title");
    const char *in = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "in");
    long delay = in ? read_number(in, INT32_MAX) : 0;
    json_t *args = delay < 0 ? NULL : json_pack("{ss}", "title", title);

    if (!args)
        return send_error(connection, MHD_HTTP_BAD_REQUEST, "give title=TEXT, in UTF-8, and in=SECONDS");
    json_int_t when = wpcron_now(blog->cron) + delay;
    int result = wpcron_schedule_single_event(blog->cron, when, "publish_post", args);
    json_decref(args);
    if (result == WPCRON_DUPLICATE_EVENT)
        return send_error(connection, MHD_HTTP_CONFLICT, wpcron_error_message());
    if (result < 0)
        return send_error(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, wpcron_error_message());
    return send_json(connection, MHD_HTTP_ACCEPTED, json_pack("{sI}", "publish_at", when));
}

static enum MHD_Result handle(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *body, size_t *body_size, void **state)
{
    struct blog *blog = data;

    (void)version;
    (void)body;
    /* An answer given before the whole request has arrived would close the connection. */
    if (!*state || *body_size) {
        *state = blog;
        *body_size = 0;
        return MHD_YES;
    }
    if (blog->ticks)
        wpcron_tick(blog->cron);
    if (strcmp(method, "GET") == 0 && strcmp(path, "/") == 0)
        return show_front_page(blog, connection);
    if (strcmp(method, "POST") == 0 && strcmp(path, "/posts") == 0)
        return schedule_post(blog, connection);
    return send_error(connection, MHD_HTTP_NOT_FOUND, "no such page");
}

static void log_message(int level, const char *message, void *data)
{
    (void)data;
    fprintf(stderr, "%s: %s\n", level == WPCRON_LOG_ERROR ? "error" : "warning", message);
}

static bool open_schedule(struct blog *blog, const char *directory)
{
    wpcron_options options = {.path = directory, .spawn = WPCRON_SPAWN_THREAD, .log = log_message};

    if (wpcron_open(&blog->cron, &options) < 0 ||
        wpcron_add_schedule(blog->cron, "five_seconds", 5, "Every five seconds") < 0 ||
        wpcron_ensure_event(blog->cron, wpcron_now(blog->cron), "five_seconds", "heartbeat", NULL) < 0 ||
        wpcron_add_action(blog->cron, "heartbeat", heartbeat, blog, 10) < 0 ||
        wpcron_add_action(blog->cron, "publish_post", publish_post, blog, 10) < 0) {
        log_message(WPCRON_LOG_ERROR, wpcron_error_message(), NULL);
        return false;
    }
    return true;
}

/* Until SIGINT or SIGTERM, which the server's threads inherit as blocked. */
static bool serve(struct blog *blog, uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    sigset_t signals;
    int received = 0;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    struct MHD_Daemon *server = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ERROR_LOG, port, NULL, NULL,
                                                 handle, blog, MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    if (!server)
        return false;
    printf("Listening on http://127.0.0.1:%d/\n", MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    sigwait(&signals, &received);
    MHD_stop_daemon(server);
    return true;
}

int main(int argc, char **argv)
{
    long port = argc > 2 ? read_number(argv[2], UINT16_MAX) : -1;

    if (port < 0 || argc > 4 || (argc == 4 && strcmp(argv[3], "--no-ticks") != 0)) {
        fputs("usage: http DIRECTORY PORT [--no-ticks]\n", stderr);
        return 2;
    }
    struct blog blog = {.ticks = argc == 3, .lock = PTHREAD_MUTEX_INITIALIZER, .posts = json_array()};
    bool served = blog.posts && open_schedule(&blog, argv[1]) && serve(&blog, (uint16_t)port);
    int closed = wpcron_close(blog.cron);
    json_decref(blog.posts);
    return !served || closed < 0;
}
