/* The same work on real WordPress, with a MariaDB server of its own on a Unix socket. Run it from the
 * repository's root; $WPCRON_BENCH_WORDPRESS names WordPress's folder, by default Debian's. */
#include "../harness/harness.h"

#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TICK,
    LOOK_UP,
    WRITE,
    RUN,
    STAGES
};

constexpr int DUE = 10; /* events that a round runs */
constexpr int LOOK_UPS = 100000;
constexpr int WRITES = 500;
constexpr int START_SECONDS = 60;

struct site {
    struct bench_path directory;
    pid_t server;
    FILE *server_output;
    wpcron *cron;
    int64_t runs;
};

struct option {
    char text[sizeof(struct bench_path) + 32];
};

static struct option path_option(const char *name, const struct site *site, const char *file)
{
    struct option option;

    (void)snprintf(option.text, sizeof option.text, "--%s=%s/%s", name, site->directory.text, file);
    return option;
}

static void discard_output(pid_t program, FILE *output)
{
    while (fgetc(output) != EOF)
        continue;
    (void)fclose(output);
    bench_join(program);
}

/* MariaDB's own defaults, so every commit is synced; only the packet limit is raised, for a large option. */
static void start_database(struct site *site)
{
    const struct passwd *user = getpwuid(geteuid());
    struct option data = path_option("datadir", site, "data");
    struct option socket = path_option("socket", site, "socket");
    struct option log = path_option("log-error", site, "log");
    FILE *output = NULL;

    BENCH_TRUE(user != NULL);
    struct bench_text as_user = bench_format("--user=%s", user->pw_name);
    pid_t installer = bench_spawn((const char *[]){"mariadb-install-db", "--no-defaults", data.text, log.text,
                                                   "--auth-root-authentication-method=normal", "--skip-test-db",
                                                   "--skip-name-resolve", NULL},
                                  &output);
    discard_output(installer, output);
    site->server = bench_spawn((const char *[]){"mariadbd", "--no-defaults", data.text, socket.text, log.text,
                                                as_user.text, "--skip-networking", "--max-allowed-packet=1G", NULL},
                               &site->server_output);
    for (double start = bench_now(); access(strchr(socket.text, '=') + 1, F_OK) != 0; bench_sleep(0.1))
        BENCH_TRUE(bench_now() - start < START_SECONDS);
}

static void stop_database(const struct site *site)
{
    BENCH_EQUAL(kill(site->server, SIGTERM), 0);
    discard_output(site->server, site->server_output);
}

/* Runs site.php, and gives the lines that it prints. */
static void run_script(const struct site *site, const char *command, int64_t count, struct bench_text *lines,
                       size_t line_count)
{
    const char *wordpress = getenv("WPCRON_BENCH_WORDPRESS");
    struct bench_text number = bench_format("%lld", (long long)count);
    FILE *output = NULL;
    pid_t php = bench_spawn((const char *[]){"php", "-d", "memory_limit=-1", "-d", "opcache.enable_cli=1", "-d",
                                             "allow_url_fopen=0", "tests/bench/wordpress/site.php",
                                             wordpress != NULL ? wordpress : "/usr/share/wordpress",
                                             site->directory.text, command, number.text, NULL},
                            &output);

    for (size_t i = 0; i < line_count; i++) {
        BENCH_TRUE(fgets(lines[i].text, sizeof lines[i].text, output) != NULL);
        lines[i].text[strcspn(lines[i].text, "\n")] = '\0';
    }
    discard_output(php, output);
}

static struct bench_costs wordpress_round(void *data)
{
    struct bench_text lines[STAGES];
    struct bench_costs costs = {{0}};

    run_script(data, "round", DUE, lines, STAGES);
    for (int stage = 0; stage < STAGES; stage++) {
        costs.of[stage] = strtod(lines[stage].text, NULL);
        BENCH_TRUE(costs.of[stage] > 0);
    }
    return costs;
}

static double time_look_ups(wpcron *cron)
{
    struct bench_event first;

    bench_plain(&first, 0, 0);
    double start = bench_now();
    for (int i = 0; i < LOOK_UPS; i++)
        BENCH_TRUE(wpcron_next_scheduled(cron, first.hook, first.event.args) > 0);
    double elapsed = bench_now() - start;
    json_decref(first.event.args);
    return elapsed / LOOK_UPS;
}

static double time_writes(wpcron *cron)
{
    double start = bench_now();

    for (int i = 0; i < WRITES; i++) {
        struct bench_event made;

        bench_plain(&made, i, bench_future());
        BENCH_OK(wpcron_schedule_single_event(cron, made.event.timestamp, "written", made.event.args));
        json_decref(made.event.args);
    }
    double elapsed = bench_now() - start;
    BENCH_EQUAL(wpcron_unschedule_hook(cron, "written"), WRITES);
    return elapsed / WRITES;
}

static double time_runs(struct site *site)
{
    site->runs = 0;
    bench_fill(site->cron, bench_plain, DUE, bench_past());
    double start = bench_now();
    BENCH_EQUAL(wpcron_run_due(site->cron, NULL), DUE);
    BENCH_EQUAL(site->runs, DUE);
    return (bench_now() - start) / DUE;
}

static struct bench_costs our_round(void *data)
{
    struct site *site = data;
    struct bench_costs costs = {{0}};

    costs.of[TICK] = bench_idle_ticks(site->cron);
    costs.of[LOOK_UP] = time_look_ups(site->cron);
    costs.of[WRITE] = time_writes(site->cron);
    costs.of[RUN] = time_runs(site);
    return costs;
}

static void compare(int64_t size)
{
    static const char *const names[STAGES] = {"Idle tick", "next_scheduled", "One durable write",
                                              "Run 10 due events among them, an event"};
    struct site site = {.directory = bench_new_path()};
    struct bench_text version;
    struct bench_costs medians[2];

    BENCH_EQUAL(mkdir(site.directory.text, 0700), 0);
    start_database(&site);
    run_script(&site, "install", size, &version, 1);
    site.cron = bench_open(bench_filled_store(size).text);
    bench_add_counters(site.cron, &site.runs);
    bench_interleave_stages((struct bench_staged_side[]){{our_round, &site}, {wordpress_round, &site}}, 2, medians);
    bench_close(site.cron);
    stop_database(&site);
    for (int stage = 0; stage < STAGES; stage++)
        bench_report(&(struct bench_result){.work = names[stage],
                                            .size = size,
                                            .ours = medians[0].of[stage],
                                            .peer_name = bench_format("WordPress %s", version.text).text,
                                            .peer = medians[1].of[stage]});
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"wordpress", compare, {20, 10000, 100000}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
