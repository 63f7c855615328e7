/* A prefork server. The handle is opened once, before fork(), and every worker then schedules and runs events:
 * each visit queues a receipt, which one worker sends, whichever ticks first.
 *
 *     prefork DIRECTORY       prints its address, and serves until SIGINT or SIGTERM */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wpcron.h>

enum {
    WORKERS = 4,
    REQUEST_TIMEOUT_MS = 5000
};

static int send_receipt(wpcron *, const wpcron_event *event, void *)
{
    dprintf(STDOUT_FILENO, "Receipt %lld sent by worker %ld\n", (long long)event->id, (long)getpid());
    return 0;
}

/* Whatever the request says, it counts as a visit. */
static void answer(wpcron *cron, int client)
{
    struct pollfd input = {.fd = client, .events = POLLIN};
    char request[4096];
    int64_t id = 0;

    if (poll(&input, 1, REQUEST_TIMEOUT_MS) <= 0 || read(client, request, sizeof request) <= 0)
        return;
    if (wpcron_enqueue(cron, &(wpcron_event){.hook = "send_receipt"}, 1, &id) < 0)
        dprintf(client, "HTTP/1.0 500 Internal Server Error\r\n\r\n%s\n", wpcron_error_message());
    else
        dprintf(client, "HTTP/1.0 200 OK\r\n\r\nReceipt %lld is on its way\n", (long long)id);
}

/* Until the parent closes its end of the `alive` pipe. */
static int work(wpcron *cron, int listener, int alive)
{
    struct pollfd inputs[] = {{.fd = listener, .events = POLLIN}, {.fd = alive, .events = POLLIN}};

    while (poll(inputs, 2, -1) > 0 && !inputs[1].revents) {
        int client = accept(listener, NULL, NULL);
        if (client < 0)
            continue; /* another worker took it */
        answer(cron, client);
        close(client);
        wpcron_tick(cron); /* inline, but the visitor already has the answer */
    }
    return wpcron_close(cron) < 0;
}

static int listen_on_any_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        fcntl(listener, F_SETFL, O_NONBLOCK) != 0 || getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        return -1;
    dprintf(STDOUT_FILENO, "Listening on http://127.0.0.1:%d/\n", ntohs(address.sin_port));
    return listener;
}

/* The exit status, in the parent and in each worker. */
static int serve(wpcron *cron, const sigset_t *signals)
{
    int listener = listen_on_any_port();
    int alive[2];
    int status = 0;

    if (listener < 0 || pipe(alive) != 0) {
        perror("prefork");
        wpcron_close(cron);
        return 1;
    }
    int failed = 0;
    for (int i = 0; i < WORKERS && !failed; i++) {
        pid_t worker = fork();
        if (worker == 0) {
            close(alive[1]);
            return work(cron, listener, alive[0]);
        }
        failed = worker < 0;
    }
    if (failed)
        perror("fork");
    else
        sigwait(signals, &status);
    close(alive[1]);
    while (wait(&status) > 0)
        failed |= status != 0;
    return wpcron_close(cron) < 0 || failed;
}

int main(int argc, char **argv)
{
    wpcron *cron = NULL;
    sigset_t signals;

    if (argc != 2) {
        fputs("usage: prefork DIRECTORY\n", stderr);
        return 2;
    }
    if (wpcron_open(&cron, &(wpcron_options){.path = argv[1]}) < 0 ||
        wpcron_add_action(cron, "send_receipt", send_receipt, NULL, 10) < 0) {
        fprintf(stderr, "%s\n", wpcron_error_message());
        wpcron_close(cron);
        return 1;
    }
    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return serve(cron, &signals);
}
