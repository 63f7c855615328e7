/* A blog on libmicrohttpd that ticks on each request, as WordPress does. Jobs run on a background thread.
 *
 *     http DIRECTORY PORT [--no-ticks]       port 0 takes any free one
 *     curl -X POST 'http://127.0.0.1:PORT/posts?title=Hello&in=10'
 *     curl http://127.0.0.1:PORT/            lists the post once its ten seconds have passed
 *
 * With BLOG_PASSWORD set, the user "admin" can sign in to the admin page at /admin/cron/. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wpcron/web.h>

#define ADMIN_PATH "/admin/cron"
#define MOST_HEADERS 100

struct blog {
    wpcron *cron;
    wpcron_web *admin;
    bool ticks;
    pthread_mutex_t lock; /* actions run beside requests; it guards the next two, which stand in for a database */
    json_t *posts;
    json_int_t heartbeats;
};

static int publish_post(wpcron *, const wpcron_event *event, void *data)
{
    struct blog *blog = data;
    const char *title = json_string_value(json_object_get(event->args, "title"));

    if (!title)
        return wpcron_fail(WPCRON_FAILED, "the post has no title");
    pthread_mutex_lock(&blog->lock);
    int result = json_array_append_new(blog->posts, json_string(title));
    pthread_mutex_unlock(&blog->lock);
    return result < 0 ? wpcron_fail(WPCRON_FAILED, "out of memory") : 0;
}

static int heartbeat(wpcron *, const wpcron_event *, void *data)
{
    struct blog *blog = data;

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

/* A request for the admin page, from its first line until its response has been sent. */
struct admin_visit {
    bool begun;
    bool signed_in;
    wpcron_header headers[MOST_HEADERS];
    wpcron_request request;
    wpcron_response response;
    char *body;
    char target[];
};

/* The blog's own login. The comparison takes as long wherever the first difference is. */
static bool signs_in(struct MHD_Connection *connection)
{
    const char *secret = getenv("BLOG_PASSWORD");
    char *password = NULL;
    char *user = MHD_basic_auth_get_username_password(connection, &password);
    bool fits =
        secret && *secret && user && password && strcmp(user, "admin") == 0 && strlen(password) == strlen(secret);
    int difference = 0;

    for (size_t i = 0; fits && secret[i]; i++)
        difference |= password[i] ^ secret[i];
    MHD_free(user);
    MHD_free(password);
    return fits && difference == 0;
}

/* As in WordPress, anyone may ping wp-cron.php, which starts only what is due. */
static int authorize(const wpcron_request *request, wpcron_access access, void *)
{
    const struct admin_visit *visit = request->data;

    return visit->signed_in || access == WPCRON_ACCESS_TRIGGER;
}

/* Only here does libmicrohttpd show the target as it was sent. The result becomes the request's state. */
static void *begin_visit(void *, const char *target, struct MHD_Connection *)
{
    if (!target || strncmp(target, ADMIN_PATH, strlen(ADMIN_PATH)) != 0)
        return NULL;
    struct admin_visit *visit = calloc(1, sizeof(*visit) + strlen(target) + 1);
    if (visit) {
        memcpy(visit->target, target, strlen(target) + 1);
        visit->request = (wpcron_request){.target = visit->target, .headers = visit->headers, .data = visit};
    }
    return visit;
}

static enum MHD_Result keep_header(void *data, enum MHD_ValueKind, const char *name, const char *value)
{
    struct admin_visit *visit = data;

    if (visit->request.header_count < MOST_HEADERS)
        visit->headers[visit->request.header_count++] = (wpcron_header){name, value};
    return MHD_YES;
}

/* Past the limit a body is only counted: the handler refuses it by its size. */
static enum MHD_Result keep_body(struct admin_visit *visit, const char *bytes, size_t *size)
{
    size_t total = visit->request.body_size + *size;

    if (*size > 0 && total <= WPCRON_WEB_MAX_BODY) {
        char *grown = realloc(visit->body, total);
        if (!grown)
            return MHD_NO;
        memcpy(grown + visit->request.body_size, bytes, *size);
        visit->request.body = visit->body = grown;
    }
    visit->request.body_size = total;
    visit->begun = true;
    *size = 0;
    return MHD_YES;
}

static enum MHD_Result show_admin_page(struct blog *blog, struct MHD_Connection *connection, const char *method,
                                       struct admin_visit *visit)
{
    const wpcron_response *answer = &visit->response;

    if (MHD_get_connection_values(connection, MHD_HEADER_KIND, keep_header, visit) > MOST_HEADERS)
        return send_error(connection, MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE, "too many headers");
    visit->request.method = method;
    visit->signed_in = signs_in(connection);
    wpcron_web_handle(blog->admin, &visit->request, &visit->response);

    struct MHD_Response *response =
        MHD_create_response_from_buffer(answer->body_size, (void *)answer->body, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < answer->header_count; i++)
        MHD_add_response_header(response, answer->headers[i].name, answer->headers[i].value);
    enum MHD_Result result = answer->status == MHD_HTTP_FORBIDDEN && !visit->signed_in
                                 ? MHD_queue_basic_auth_fail_response(connection, "Blog", response)
                                 : MHD_queue_response(connection, (unsigned)answer->status, response);
    MHD_destroy_response(response);
    return result;
}

static void end_visit(void *data, struct MHD_Connection *, void **state, enum MHD_RequestTerminationCode)
{
    struct blog *blog = data;

    if (*state && *state != blog) {
        struct admin_visit *visit = *state;

        wpcron_web_finish(blog->admin, &visit->response);
        free(visit->body);
        free(visit);
    }
}

static enum MHD_Result handle(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *, const char *body, size_t *body_size, void **state)
{
    struct blog *blog = data;

    if (*state && *state != blog) {
        struct admin_visit *visit = *state;

        if (!visit->begun || *body_size)
            return keep_body(visit, body, body_size);
        return show_admin_page(blog, connection, method, visit);
    }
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

static void log_message(int level, const char *message, void *)
{
    fprintf(stderr, "%s: %s\n", level == WPCRON_LOG_ERROR ? "error" : "warning", message);
}

static bool open_schedule(struct blog *blog, const char *directory)
{
    wpcron_options options = {.path = directory, .spawn = WPCRON_SPAWN_THREAD, .log = log_message};
    wpcron_web_options admin = {.authorize = authorize, .path = ADMIN_PATH, .title = "Blog"};

    if (wpcron_open(&blog->cron, &options) < 0 ||
        wpcron_add_schedule(blog->cron, "five_seconds", 5, "Every five seconds") < 0 ||
        wpcron_ensure_event(blog->cron, wpcron_now(blog->cron), "five_seconds", "heartbeat", NULL) < 0 ||
        wpcron_add_action(blog->cron, "heartbeat", heartbeat, blog, 10) < 0 ||
        wpcron_add_action(blog->cron, "publish_post", publish_post, blog, 10) < 0 ||
        wpcron_web_open(&blog->admin, blog->cron, &admin) < 0) {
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
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ERROR_LOG, port, NULL, NULL, handle, blog,
                         MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_URI_LOG_CALLBACK, begin_visit, NULL,
                         MHD_OPTION_NOTIFY_COMPLETED, end_visit, blog, MHD_OPTION_END);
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
    wpcron_web_close(blog.admin);
    int closed = wpcron_close(blog.cron);
    json_decref(blog.posts);
    return !served || closed < 0;
}
