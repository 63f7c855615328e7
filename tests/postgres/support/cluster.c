#define _DEFAULT_SOURCE
#include "cluster.h"

#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

enum {
    PATH_SIZE = 512
};

[[noreturn]] static void give_up(const struct cluster *cluster, const char *what)
{
    char line[PATH_SIZE];

    snprintf(line, sizeof line, "%s/log", cluster->directory);
    FILE *log = fopen(line, "re");
    while (log && fgets(line, sizeof line, log))
        fputs(line, stderr);
    fprintf(stderr, "PostgreSQL in %s: %s (`make deps test` installs the server)\n", cluster->directory, what);
    exit(1);
}

static void find_program(const struct cluster *cluster, const char *name, char path[PATH_SIZE])
{
    char folder[PATH_SIZE / 2];
    FILE *output =
        popen("pg_config --bindir", "r"); /* NOLINT(cert-env33-c,bugprone-command-processor): a fixed command */

    if (!output || !fgets(folder, sizeof folder, output))
        give_up(cluster, "pg_config does not say where its programs are");
    pclose(output);
    snprintf(path, PATH_SIZE, "%.*s/%s", (int)strcspn(folder, "\n"), folder, name);
}

/* PostgreSQL refuses to run as root. */
static const struct passwd *stand_in(void)
{
    return geteuid() == 0 ? getpwnam("nobody") : NULL;
}

pid_t cluster_spawn(const struct cluster *cluster, const char *const *arguments)
{
    const struct passwd *user = stand_in();
    pid_t child = fork();

    if (child < 0)
        give_up(cluster, "cannot fork");
    if (child > 0)
        return child;
    if (chdir(cluster->directory) != 0)
        _exit(126);
    if (user && (setgroups(0, NULL) != 0 || setgid(user->pw_gid) != 0 || setuid(user->pw_uid) != 0))
        _exit(126);
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGQUIT);
#endif
    int log = open("log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0 || dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
        _exit(126);
    execvp(arguments[0], (char *const *)arguments);
    perror(arguments[0]);
    _exit(127);
}

void cluster_await(const struct cluster *cluster, const char *conninfo, pid_t program)
{
    while (PQping(conninfo) != PQPING_OK) {
        if (waitpid(program, NULL, WNOHANG) != 0)
            give_up(cluster, "the server did not start");
        poll(NULL, 0, 10);
    }
}

void cluster_start(struct cluster *cluster)
{
    char program[PATH_SIZE];
    const char *syncs = cluster->syncs ? "--fsync=on" : "--fsync=off";
    const char *const arguments[] = {
        program, "-D", "data", "-k", cluster->directory, "-p", "5432", "--listen_addresses=", syncs, NULL};

    find_program(cluster, "postgres", program);
    cluster->server = cluster_spawn(cluster, arguments);
    cluster_await(cluster, cluster->conninfo, cluster->server);
}

void cluster_create(struct cluster *cluster, const char *parent, bool syncs)
{
    char program[PATH_SIZE];
    const char *const arguments[] = {program,       "--pgdata=data",   "--username=wpcron", "--auth=trust",
                                     "--no-locale", "--encoding=UTF8", "--no-sync",         NULL};
    const struct passwd *user = stand_in();
    int status = 0;

    *cluster = (struct cluster){.syncs = syncs};
    snprintf(cluster->directory, sizeof cluster->directory, "%s/wpcron-postgres-XXXXXX", parent);
    if (!mkdtemp(cluster->directory) || (user && chown(cluster->directory, user->pw_uid, user->pw_gid) != 0))
        give_up(cluster, "cannot make the directory");
    /* The port only names the socket. */
    snprintf(cluster->conninfo, sizeof cluster->conninfo, "host='%s' port=5432 user=wpcron dbname=postgres",
             cluster->directory);
    find_program(cluster, "initdb", program);
    if (waitpid(cluster_spawn(cluster, arguments), &status, 0) < 0 || status != 0)
        give_up(cluster, "initdb failed");
    cluster_start(cluster);
}

void cluster_crash(struct cluster *cluster)
{
    if (cluster->server > 0 && kill(cluster->server, SIGQUIT) == 0)
        waitpid(cluster->server, NULL, 0);
    cluster->server = 0;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void cluster_destroy(struct cluster *cluster)
{
    cluster_crash(cluster);
    nftw(cluster->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void ignore_notice(void *, const char *)
{
}

PGconn *cluster_connect(const struct cluster *cluster)
{
    PGconn *connection = PQconnectdb(cluster->conninfo);

    if (PQstatus(connection) != CONNECTION_OK)
        give_up(cluster, PQerrorMessage(connection));
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    return connection;
}

int64_t cluster_ask(PGconn *connection, const char *sql)
{
    PGresult *result = PQexec(connection, sql);

    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK) {
        fprintf(stderr, "%s: %s", sql, PQerrorMessage(connection));
        exit(1);
    }
    int64_t number = PQntuples(result) ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;
    PQclear(result);
    return number;
}

int64_t cluster_sql(const struct cluster *cluster, const char *sql)
{
    PGconn *connection = cluster_connect(cluster);
    int64_t number = cluster_ask(connection, sql);

    PQfinish(connection);
    return number;
}
