#include "admin/cli/child.h"

#include "admin/cli/capture.h"
#include "admin/cli/signals.h"
#include "admin/duration.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

constexpr int64_t GRACE = 2 * NS_PER_SECOND; /* between SIGTERM and SIGKILL */

enum {
    VARIABLES = 5,
    LONGEST_PAUSE_MS = 50,
    LAST_READS = 64 /* what the child left in the pipe, but no more from one that it left behind */
};

struct child {
    pid_t pid;
    int input[2]; /* both ends stay open here, so that a child that reads nothing raises no SIGPIPE */
    int output[2];
    struct text unsent;
    struct capture capture;
    int status;
    bool out_of_time;
    int64_t terminated_ns; /* or 0 */
};

static void close_end(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* `ours` is the end that this process uses. */
static int open_pipe(int ends[2], int ours)
{
    if (pipe(ends) != 0 || fcntl(ends[0], F_SETFD, FD_CLOEXEC) != 0 || fcntl(ends[1], F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(ends[ours], F_SETFL, O_NONBLOCK) != 0)
        return errno;
    return 0;
}

static void add_variable(struct buffer *text, const char *prefix, const char *value)
{
    buffer_add(text, prefix, strlen(prefix));
    buffer_add(text, value, strlen(value) + 1);
}

static bool is_replaced(const char *variable, char *const *ours)
{
    for (size_t i = 0; i < VARIABLES; i++)
        if (strncmp(variable, ours[i], strcspn(ours[i], "=") + 1) == 0)
            return true;
    return false;
}

/* New, for free(), or NULL: the event's variables, whose strings go into `text`, and then this process's. */
static char **environment_of(const wpcron_event *event, struct buffer *text)
{
    size_t inherited = 0;
    size_t count = 0;

    add_variable(text, "WPCRON_HOOK=", event->hook);
    add_variable(text, "WPCRON_IDEMPOTENCY_KEY=", event->idempotency_key ? event->idempotency_key : "");
    buffer_format(text, "WPCRON_EVENT_ID=#", event->id);
    buffer_byte(text, '\0');
    buffer_format(text, "WPCRON_TIMESTAMP=#", event->timestamp);
    buffer_byte(text, '\0');
    buffer_format(text, "WPCRON_ATTEMPT=#", (int64_t)event->attempt);
    buffer_byte(text, '\0');
    while (environ[inherited])
        inherited++;
    char **variables = text->failed ? NULL : calloc(VARIABLES + inherited + 1, sizeof *variables);

    for (char *variable = text->bytes; variables && count < VARIABLES; variable += strlen(variable) + 1)
        variables[count++] = variable;
    for (size_t i = 0; variables && i < inherited; i++)
        if (!is_replaced(environ[i], variables))
            variables[count++] = environ[i];
    return variables;
}

/* In a process group of its own, so that what it starts can be ended with it; and with no signal held or ignored. */
static int spawn_with(struct child *child, const char *path, char **variables, posix_spawn_file_actions_t *actions)
{
    char *arguments[] = {(char *)path, NULL};
    posix_spawnattr_t attributes;
    sigset_t signals;
    int problem = posix_spawnattr_init(&attributes);

    if (problem)
        return problem;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    problem = posix_spawn(&child->pid, path, actions, &attributes, arguments, variables);
    posix_spawnattr_destroy(&attributes);
    return problem;
}

/* 0 or an errno. One at a time, or another worker's child could inherit a pipe before it is marked close-on-exec. */
static int spawn(struct child *child, const char *path, char **variables)
{
    static pthread_mutex_t spawning = PTHREAD_MUTEX_INITIALIZER;
    posix_spawn_file_actions_t actions;
    int problem = posix_spawn_file_actions_init(&actions);

    if (problem)
        return problem;
    pthread_mutex_lock(&spawning);
    problem = open_pipe(child->input, 1);
    if (!problem)
        problem = open_pipe(child->output, 0);
    for (int target = STDIN_FILENO; !problem && target <= STDERR_FILENO; target++)
        problem = posix_spawn_file_actions_adddup2(&actions, target ? child->output[1] : child->input[0], target);
    if (!problem)
        problem = spawn_with(child, path, variables, &actions);
    pthread_mutex_unlock(&spawning);
    posix_spawn_file_actions_destroy(&actions);
    close_end(&child->output[1]);
    return problem;
}

/* Feeds and reads the child for at most so long; whether any output came. */
static bool exchange(struct child *child, int timeout_ms)
{
    struct pollfd ends[] = {{.fd = child->output[0], .events = POLLIN}, {.fd = child->input[1], .events = POLLOUT}};
    char bytes[16384];
    ssize_t size = 0;

    if (poll(ends, COUNT_OF(ends), timeout_ms) <= 0)
        return false;
    if (ends[1].revents && (size = write(child->input[1], child->unsent.bytes, child->unsent.size)) > 0)
        child->unsent = (struct text){child->unsent.bytes + size, child->unsent.size - (size_t)size};
    if (child->unsent.size == 0)
        close_end(&child->input[1]);
    if (!ends[0].revents)
        return false;
    size = read(child->output[0], bytes, sizeof bytes);
    if (size > 0)
        capture_add(&child->capture, (struct text){bytes, (size_t)size});
    else if (size == 0 || (errno != EAGAIN && errno != EINTR))
        close_end(&child->output[0]);
    return size > 0;
}

static void enforce(struct child *child, const struct child_rules *rules, int64_t began_ns)
{
    int64_t now = clock_monotonic_ns();

    if (child->terminated_ns) {
        if (now - child->terminated_ns >= GRACE)
            kill(-child->pid, SIGKILL);
        return;
    }
    child->out_of_time = (now - began_ns) / NS_PER_SECOND >= rules->time_limit;
    if (child->out_of_time || (rules->impatient && signals_pending())) {
        kill(-child->pid, SIGTERM);
        child->terminated_ns = now;
    }
}

/* 0 or an errno. The child is reaped last, since until then its group's id cannot become another's. */
static int supervise(struct child *child, const struct child_rules *rules)
{
    int64_t began_ns = clock_monotonic_ns();
    int pause_ms = 0;

    for (;;) {
        siginfo_t ended = {0};

        /* The end of the output comes a moment before that of the process. */
        exchange(child, child->output[0] >= 0 ? LONGEST_PAUSE_MS : pause_ms);
        if (child->output[0] < 0 && pause_ms < LONGEST_PAUSE_MS)
            pause_ms++;
        if (waitid(P_PID, (id_t)child->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 && errno != EINTR)
            return errno;
        if (ended.si_pid)
            break;
        enforce(child, rules, began_ns);
    }
    if (child->terminated_ns)
        kill(-child->pid, SIGKILL);
    for (int reads = 0; reads < LAST_READS && exchange(child, 0);)
        reads++;
    return waitpid(child->pid, &child->status, 0) < 0 ? errno : 0;
}

static int judge(wpcron *cron, const struct child *child, const struct child_rules *rules)
{
    struct text last = capture_log(&child->capture, cron);
    char words[DURATION_SIZE];

    if (child->out_of_time)
        return wpcron_fail(WPCRON_FAILED, "killed at its time limit of %s", duration_words(rules->time_limit, words));
    if (child->terminated_ns)
        return wpcron_fail(WPCRON_FAILED, "killed because the runner was told to stop");
    if (WIFEXITED(child->status) && WEXITSTATUS(child->status) == 0)
        return 0;
    return wpcron_fail(WPCRON_FAILED, "%s %d%s%.*s", WIFEXITED(child->status) ? "exit status" : "killed by signal",
                       WIFEXITED(child->status) ? WEXITSTATUS(child->status) : WTERMSIG(child->status),
                       last.size ? ": " : "", (int)min_i64((int64_t)last.size, 200), last.bytes);
}

static int run_with(wpcron *cron, struct child *child, const char *path, char **variables,
                    const struct child_rules *rules)
{
    int problem = spawn(child, path, variables);

    if (problem)
        return wpcron_fail(WPCRON_FAILED, "cannot execute %s: %s%s", path, strerror(problem),
                           problem == ENOEXEC || problem == ENOENT
                               ? " (a script must begin with #! and an interpreter, and its lines end without CR)"
                               : "");
    problem = supervise(child, rules);
    if (problem)
        return wpcron_fail(WPCRON_FAILED, "cannot learn how %s ended: %s", path, strerror(problem));
    return judge(cron, child, rules);
}

void child_heed_signal(const struct child_rules *rules)
{
    if (!rules->impatient || !signals_pending())
        return;
    while (rules->running)
        clock_sleep_ns(NS_PER_MS);
    fflush(stdout);
    signals_deliver();
}

int child_run(wpcron *cron, const wpcron_event *event, const char *path, struct child_rules *rules)
{
    struct child child = {.input = {-1, -1}, .output = {-1, -1}};
    struct buffer args = {0};
    struct buffer text = {0};
    char **variables = environment_of(event, &text);

    buffer_format(&args, "&\n", event->args);
    child.unsent = buffer_text(&args);
    child_heed_signal(rules);
    rules->running++;
    int result = variables && !args.failed ? run_with(cron, &child, path, variables, rules) : fail_memory();

    rules->running--;
    if (child.terminated_ns && !child.out_of_time)
        child_heed_signal(rules);
    close_end(&child.input[0]);
    close_end(&child.input[1]);
    close_end(&child.output[0]);
    free((void *)variables);
    buffer_free(&text);
    buffer_free(&args);
    return result;
}
