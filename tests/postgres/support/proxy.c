#include "proxy.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    SERVER_PORT = 5432, /* these two only name sockets in the cluster's directory */
    PROXY_PORT = 5433,
    CHUNK_SIZE = 256 * 1024
};

struct link {
    int client;
    int server;
    unsigned seed;
    char bytes[CHUNK_SIZE];
};

static struct proxy *proxy;

static struct sockaddr_un address_of(int port)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    assert_in_range(snprintf(address.sun_path, sizeof address.sun_path, "%s/.s.PGSQL.%d", cluster.directory, port), 1,
                    sizeof address.sun_path - 1);
    return address;
}

static bool pass(int to, const char *bytes, ssize_t size)
{
    return size > 0 && (proxy->silent || send(to, bytes, (size_t)size, MSG_NOSIGNAL) == size);
}

static bool carries_object(const char *bytes, ssize_t size)
{
    for (ssize_t i = 0; i + 1 < size; i++)
        if (bytes[i] == '{' && bytes[i + 1] == '"')
            return true;
    return false;
}

/* Whether it ends in a Sync message, which the server will answer. */
static bool ends_request(const char *bytes, ssize_t size)
{
    return size >= 5 && memcmp(bytes + size - 5, "S\0\0\0\4", 5) == 0;
}

static int choose_cut(struct link *link, ssize_t size)
{
    bool commits = carries_object(link->bytes, size);
    int one_in = proxy->one_in;
    int cut = commits ? atomic_exchange(&proxy->next_cut, CUT_NONE) : CUT_NONE;

    if (one_in && rand_r(&link->seed) % one_in == 0)
        cut = 1 + rand_r(&link->seed) % (CUT_KINDS - 1);
    proxy->cuts[cut] += commits;
    return cut;
}

static bool pass_request(struct link *link)
{
    ssize_t size = recv(link->client, link->bytes, sizeof link->bytes, 0);
    bool whole = ends_request(link->bytes, size);
    int cut = whole ? choose_cut(link, size) : CUT_NONE;

    proxy->requests += whole;
    if (cut == CUT_DELAYED) {
        shutdown(link->client, SHUT_RDWR);
        sleep_ms(rand_r(&link->seed) % 20);
        WAIT_UNTIL(!proxy->delaying);
    }
    if (cut == CUT_BEFORE || !pass(link->server, link->bytes, size))
        return false;
    if (cut != CUT_NONE && recv(link->server, link->bytes, sizeof link->bytes, 0) > 0)
        proxy->answered_late += cut == CUT_DELAYED;
    return cut == CUT_NONE;
}

static void *relay(void *data)
{
    struct link *link = data;
    struct sockaddr_un address = address_of(SERVER_PORT);
    struct pollfd ends[] = {{.fd = link->client, .events = POLLIN}, {.fd = link->server, .events = POLLIN}};
    bool open = connect(link->server, (struct sockaddr *)&address, sizeof address) == 0;

    while (open && poll(ends, COUNT_OF(ends), -1) > 0) {
        if (ends[0].revents)
            open = pass_request(link);
        else
            open = pass(link->client, link->bytes, recv(link->server, link->bytes, sizeof link->bytes, 0));
    }
    close(link->client);
    close(link->server);
    free(link);
    return NULL;
}

[[noreturn]] static void serve(int listener)
{
    for (;;) {
        struct link *link = malloc(sizeof *link);
        pthread_t thread;

        assert_non_null(link);
        link->client = accept(listener, NULL, NULL);
        link->server = socket(AF_UNIX, SOCK_STREAM, 0);
        link->seed = (unsigned)++proxy->connections;
        assert_int_equal(pthread_create(&thread, NULL, relay, link), 0);
        pthread_detach(thread);
    }
}

const char *proxy_conninfo(void)
{
    return conninfo_at(PROXY_PORT);
}

struct proxy *go_through_proxy(struct site *site)
{
    struct sockaddr_un address = address_of(PROXY_PORT);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);

    assert_true(listener >= 0);
    close_handle(site, site->cron);
    wpcron_free_store(&site->store);
    proxy = proxy ? proxy : shared_memory(sizeof *proxy);
    *proxy = (struct proxy){0};
    unlink(address.sun_path);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(listener, 128), 0);
    if (start_child() == 0)
        serve(listener);
    close(listener);
    assert_ok(wpcron_postgres_store(&site->store, proxy_conninfo(), NULL));
    site->cron = open_handle(site, (wpcron_options){0});
    return proxy;
}
