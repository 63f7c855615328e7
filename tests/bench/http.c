/* examples/http.c under wrk on loopback: with ticks, while they run jobs, and without. */
#include "harness/harness.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wpcron/queue.h>

enum {
    SECONDS = 1, /* of load in a round */
    JOBS_A_SECOND = 200,
    JOBS = JOBS_A_SECOND * (SECONDS + 1)
};

struct server {
    bool ticks;
    pid_t process;
    FILE *output;
    struct bench_text address;
    wpcron *cron; /* on the server's store */
};

static struct server start_server(int64_t size, bool ticks)
{
    static const char greeting[] = "Listening on http://127.0.0.1:";
    struct bench_path program = bench_built("examples/http");
    struct bench_path path = bench_filled_store(size);
    struct server server = {.ticks = ticks};
    char line[100] = "";

    server.process =
        bench_spawn((const char *[]){program.text, path.text, "0", ticks ? NULL : "--no-ticks", NULL}, &server.output);
    BENCH_TRUE(fgets(line, sizeof line, server.output) != NULL && strncmp(line, greeting, strlen(greeting)) == 0);
    server.address = bench_format("http://127.0.0.1:%ld/", strtol(line + strlen(greeting), NULL, 10));
    server.cron = bench_open(path.text);
    return server;
}

static void stop_server(const struct server *server)
{
    bench_close(server->cron);
    BENCH_EQUAL(kill(server->process, SIGTERM), 0);
    bench_join(server->process);
    (void)fclose(server->output);
}

static double requests_a_second(const struct server *server)
{
    static const char label[] = "Requests/sec:";
    struct bench_text duration = bench_format("%ds", SECONDS);
    FILE *output = NULL;
    char line[200];
    double rate = 0;
    pid_t load = bench_spawn(
        (const char *[]){"wrk", "-t", "1", "-c", "16", "-d", duration.text, server->address.text, NULL}, &output);

    while (fgets(line, sizeof line, output) != NULL) {
        if (strstr(line, "Non-2xx") != NULL || strstr(line, "Socket errors") != NULL)
            bench_fail("wrk: %s", line);
        if (strncmp(line, label, strlen(label)) == 0)
            rate = strtod(line + strlen(label), NULL);
    }
    (void)fclose(output);
    bench_join(load);
    BENCH_TRUE(rate > 0);
    return rate;
}

/* Both servers get the same jobs, some due at once and some during the load. Only ticks run them. */
static double serve_requests(void *data)
{
    const struct server *server = data;
    wpcron_event *jobs = bench_allocate(JOBS, sizeof *jobs);
    int64_t now = time(NULL);

    for (int i = 0; i < JOBS; i++)
        jobs[i] = (wpcron_event){.hook = "heartbeat", .group = "load", .timestamp = now + i / JOBS_A_SECOND};
    BENCH_EQUAL(wpcron_enqueue(server->cron, jobs, JOBS, NULL), JOBS);
    free(jobs);
    double rate = requests_a_second(server);
    int64_t left = BENCH_OK(wpcron_cancel(server->cron, &(wpcron_query){.group = "load"}));
    BENCH_TRUE(server->ticks ? left <= JOBS_A_SECOND : left == JOBS);
    return 1 / rate;
}

static void under_load(int64_t size)
{
    struct server ticking = start_server(size, true);
    struct server plain = start_server(size, false);

    bench_compare("HTTP example with ticks and jobs, a request", size,
                  (struct bench_side){"", serve_requests, &ticking},
                  (struct bench_side){"without ticks", serve_requests, &plain}, 0.95);
    stop_server(&ticking);
    stop_server(&plain);
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"wrk", under_load, {10000}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
