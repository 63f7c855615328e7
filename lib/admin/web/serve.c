/* Puts the handler on libmicrohttpd, behind tokens and a check of Host. */
#include "admin/web/serve.h"

#include "base/buffer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>
#include <wpcron/web.h>

#define TOKEN_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._~-"
#define BEARER "Bearer "
#define LONGEST_TOKEN 256
#define SECRET_SIZE 33
#define MOST_HEADERS 100
#define MOST_CONNECTIONS 128U
#define IDLE_SECONDS 30U

/* Whom a request comes from. */
enum role {
    OWNER,
    READER,
    PINGER,
    STRANGER
};

struct server {
    wpcron_web *web;
    const char *host;
    const char *tokens[STRANGER];
    /* Cookies go to every port of a host, so ours hold secrets that end with the process, and never a token. */
    char sessions[STRANGER][SECRET_SIZE];
    char random_token[SECRET_SIZE];
    char cookie[32];
    char address[INET6_ADDRSTRLEN + 2]; /* as in a URL */
    unsigned port;
};

/* One request, from its first line until its response has been sent. */
struct visit {
    enum role role;
    bool admitted;
    wpcron_header headers[MOST_HEADERS];
    size_t header_count;
    struct buffer body;
    size_t body_size; /* as announced or received, even if too large to keep */
    wpcron_response response;
    char target[];
};

/* Takes as long wherever the first difference is. */
static bool is_secret(const char *given, const char *secret)
{
    unsigned difference = 0;

    if (!given || !secret || strlen(given) != strlen(secret))
        return false;
    for (size_t i = 0; secret[i]; i++)
        difference |= (unsigned char)(given[i] ^ secret[i]);
    return difference == 0;
}

static enum role identify(const struct server *server, struct MHD_Connection *connection)
{
    const char *token = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token");
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
    const char *session = MHD_lookup_connection_value(connection, MHD_COOKIE_KIND, server->cookie);

    if (header && strncasecmp(header, BEARER, strlen(BEARER)) == 0)
        token = header + strlen(BEARER);
    for (enum role role = OWNER; role < STRANGER; role++)
        if (token ? is_secret(token, server->tokens[role]) : is_secret(session, server->sessions[role]))
            return role;
    return STRANGER;
}

static int authorize(const wpcron_request *request, wpcron_access access, void *)
{
    const struct visit *visit = request->data;

    return visit->role == OWNER || (visit->role == READER && access == WPCRON_ACCESS_READ) ||
           (visit->role == PINGER && access == WPCRON_ACCESS_TRIGGER);
}

/* Another name means that some site has pointed its own at this address. The port is free, for tunnels. */
static bool is_our_host(const struct server *server, const char *host)
{
    const char *const names[] = {"localhost", "127.0.0.1", "[::1]", server->address, server->host};

    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        size_t size = text_of(names[i]).size;
        if (size > 0 && strncasecmp(host, names[i], size) == 0 && (host[size] == '\0' || host[size] == ':'))
            return true;
    }
    return false;
}

static enum MHD_Result send_response(struct MHD_Connection *connection, const wpcron_response *response)
{
    struct MHD_Response *reply =
        MHD_create_response_from_buffer(response->body_size, (void *)response->body, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = reply ? MHD_YES : MHD_NO;

    for (size_t i = 0; result == MHD_YES && i < response->header_count; i++)
        result = MHD_add_response_header(reply, response->headers[i].name, response->headers[i].value);
    /* A pass may follow on this connection's thread, and the client's next request must not wait behind it. */
    if (result == MHD_YES && response->sequel)
        result = MHD_add_response_header(reply, "Connection", "close");
    if (result == MHD_YES)
        result = MHD_queue_response(connection, (unsigned)response->status, reply);
    if (reply)
        MHD_destroy_response(reply);
    return result;
}

static enum MHD_Result send_text(struct MHD_Connection *connection, int status, const char *text)
{
    wpcron_response response = {
        .status = status,
        .headers = {{"Content-Type", "text/plain"}, {"Cache-Control", "no-store"}, {"WWW-Authenticate", "Bearer"}},
        .header_count = status == 401 ? 3 : 2,
        .body = text,
        .body_size = strlen(text),
    };

    return send_response(connection, &response);
}

/* Trades the link's token for a cookie, so that it leaves the address bar. */
static enum MHD_Result sign_in(const struct server *server, struct MHD_Connection *connection, enum role role)
{
    char cookie[128];
    wpcron_response response = {
        .status = 303,
        .headers = {{"Location", "./"}, {"Set-Cookie", cookie}, {"Cache-Control", "no-store"}},
        .header_count = 3,
        .body = "",
    };

    snprintf(cookie, sizeof(cookie), "%s=%s; HttpOnly; SameSite=Lax", server->cookie, server->sessions[role]);
    return send_response(connection, &response);
}

static enum MHD_Result keep_header(void *data, enum MHD_ValueKind, const char *name, const char *value)
{
    struct visit *visit = data;

    if (visit->header_count < MOST_HEADERS)
        visit->headers[visit->header_count++] = (wpcron_header){name, value};
    return MHD_YES;
}

static enum MHD_Result hand_over(const struct server *server, struct MHD_Connection *connection, struct visit *visit,
                                 const char *method)
{
    wpcron_request request = {.method = method,
                              .target = visit->target,
                              .headers = visit->headers,
                              .header_count = visit->header_count,
                              .body = visit->body.bytes,
                              .body_size = visit->body_size,
                              .data = visit};

    wpcron_web_handle(server->web, &request, &visit->response);
    return send_response(connection, &visit->response);
}

/* Refuses what can be refused by its headers, before any of its body is read. */
static enum MHD_Result admit(const struct server *server, struct MHD_Connection *connection, struct visit *visit,
                             const char *method)
{
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");

    if (MHD_get_connection_values(connection, MHD_HEADER_KIND, keep_header, visit) > MOST_HEADERS)
        return send_text(connection, 431, "The request has too many headers.\n");
    if (!is_our_host(server, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
        return send_text(connection, 421, "This server does not answer to that name; see wpcron serve --host.\n");
    visit->role = identify(server, connection);
    if (visit->role == STRANGER)
        return send_text(connection, 401,
                         "A token is needed. Open the link that wpcron serve printed, or add "
                         "?token=TOKEN to this address.\n");
    if (strncmp(visit->target, "/?token=", strlen("/?token=")) == 0)
        return sign_in(server, connection, visit->role);
    if (length && strtoull(length, NULL, 10) > WPCRON_WEB_MAX_BODY) {
        visit->body_size = WPCRON_WEB_MAX_BODY + 1;
        return hand_over(server, connection, visit, method);
    }
    visit->admitted = true;
    return MHD_YES;
}

/* No answer can be given amid a body, so a chunked one that goes on far past the limit is cut off. */
static enum MHD_Result receive(struct visit *visit, const char *bytes, size_t *size)
{
    visit->body_size += *size;
    if (visit->body_size <= WPCRON_WEB_MAX_BODY)
        buffer_add(&visit->body, bytes, *size);
    *size = 0;
    return visit->body.failed || visit->body_size > 8 * (size_t)WPCRON_WEB_MAX_BODY ? MHD_NO : MHD_YES;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *, const char *method,
                                  const char *, const char *bytes, size_t *size, void **state)
{
    struct visit *visit = *state;

    if (!visit)
        return MHD_NO;
    if (!visit->admitted)
        return admit(data, connection, visit, method);
    return *size > 0 ? receive(visit, bytes, size) : hand_over(data, connection, visit, method);
}

/* Only here does libmicrohttpd show the target as it was sent. */
static void *on_first_line(void *, const char *target, struct MHD_Connection *)
{
    size_t size = text_of(target).size;
    struct visit *visit = calloc(1, sizeof(*visit) + size + 1);

    if (visit && target)
        memcpy(visit->target, target, size + 1);
    return visit;
}

static void on_sent(void *data, struct MHD_Connection *, void **state, enum MHD_RequestTerminationCode)
{
    const struct server *server = data;
    struct visit *visit = *state;

    if (!visit)
        return;
    wpcron_web_finish(server->web, &visit->response);
    buffer_free(&visit->body);
    free(visit);
    *state = NULL;
}

static int make_secret(char *secret)
{
    uint64_t bits[2];

    if (getentropy(bits, sizeof(bits)) < 0)
        return wpcron_fail(WPCRON_SYSTEM_FAILED, "no random bytes for a token: %s", strerror(errno));
    snprintf(secret, SECRET_SIZE, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return 0;
}

static bool is_token(const char *token)
{
    size_t size = strspn(token, TOKEN_LETTERS);

    return token[size] == '\0' && size >= SERVE_SHORTEST_TOKEN && size <= LONGEST_TOKEN;
}

static int prepare_tokens(struct server *server, const struct serve_options *options)
{
    int result = make_secret(server->random_token);

    server->tokens[OWNER] = options->token ? options->token : server->random_token;
    server->tokens[READER] = options->read_token;
    server->tokens[PINGER] = options->trigger_token;
    for (enum role role = OWNER; result == 0 && role < STRANGER; role++) {
        if (server->tokens[role] && !is_token(server->tokens[role]))
            return wpcron_fail(WPCRON_INVALID_ARGUMENT, "a token must be %d to %d of A-Z a-z 0-9 . _ ~ -",
                               SERVE_SHORTEST_TOKEN, LONGEST_TOKEN);
        for (enum role other = OWNER; other < role; other++)
            if (is_secret(server->tokens[role], server->tokens[other]))
                return wpcron_fail(WPCRON_INVALID_ARGUMENT, "tokens with different rights must differ");
        result = make_secret(server->sessions[role]);
    }
    return result;
}

/* The descriptor, or -1 with errno set. The port that it got is left in `place`. */
static int listen_at(struct addrinfo *place)
{
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (listener < 0)
        return -1;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, place->ai_addr, place->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, place->ai_addr, &place->ai_addrlen) == 0)
        return listener;
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

/* The socket is opened here because libmicrohttpd would not say why it failed. */
static int open_listener(struct server *server, const char *address, int port)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *place = NULL;
    char service[16];

    if (port < 0 || port > UINT16_MAX)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the port must be from 0 to 65535");
    snprintf(service, sizeof(service), "%d", port);
    if (getaddrinfo(address, service, &hints, &place) != 0)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "\"%s\" is not a numeric address, such as 127.0.0.1", address);
    int listener = listen_at(place);
    if (listener < 0)
        listener = wpcron_fail(WPCRON_SYSTEM_FAILED, "cannot listen on %s port %d: %s", address, port, strerror(errno));
    else
        getnameinfo(place->ai_addr, place->ai_addrlen, NULL, 0, service, sizeof(service), NI_NUMERICSERV);
    server->port = (unsigned)strtoul(service, NULL, 10);
    snprintf(server->address, sizeof(server->address), place->ai_family == AF_INET6 ? "[%s]" : "%s", address);
    snprintf(server->cookie, sizeof(server->cookie), "wpcron_%u", server->port);
    freeaddrinfo(place);
    return listener;
}

/* Threads inherit the mask, so signals go to the caller's. */
static struct MHD_Daemon *start_daemon(struct server *server, int listener)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL,
                         on_request, server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_URI_LOG_CALLBACK,
                         on_first_line, NULL, MHD_OPTION_NOTIFY_COMPLETED, on_sent, server, MHD_OPTION_CONNECTION_LIMIT,
                         MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return daemon;
}

static int run_server(struct server *server, const struct serve_options *options)
{
    int listener = open_listener(server, options->address ? options->address : "127.0.0.1", options->port);
    char link[256];

    if (listener < 0)
        return listener;
    /* The socket is libmicrohttpd's to close from here on. */
    struct MHD_Daemon *daemon = start_daemon(server, listener);
    if (!daemon)
        return wpcron_fail(WPCRON_SYSTEM_FAILED, "libmicrohttpd could not start");
    snprintf(link, sizeof(link), "http://%s:%u/%s%s", server->address, server->port,
             options->token ? "" : "?token=", options->token ? "" : server->random_token);
    int result = options->listening(link, options->data);
    MHD_stop_daemon(daemon);
    return result;
}

int web_serve(wpcron *cron, const struct serve_options *options)
{
    struct server server = {.host = options->host};
    int result = prepare_tokens(&server, options);

    if (result == 0)
        result =
            wpcron_web_open(&server.web, cron, &(wpcron_web_options){.authorize = authorize, .title = options->title});
    if (result == 0)
        result = run_server(&server, options);
    wpcron_web_close(server.web);
    return result;
}
