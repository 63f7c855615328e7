/* The commands and the endpoints, on the site's handle. A row's name is what is typed or sent, in which ID stands
 * for the event that the row has added, and FILE for a file of the site's. */
#include "sweep.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <wpcron/admin.h>

enum {
    MOST_WORDS = 8,
    CRITICAL = 2 /* an exit status of `health` */
};

static struct bench_text spell_out(const struct trial *trial)
{
    const char *name = trial->call->name;
    const char *id = strstr(name, "ID");
    const char *file = strstr(name, "FILE");

    if (id != NULL)
        return bench_format("%.*s%lld%s", (int)(id - name), name, (long long)trial->id, id + strlen("ID"));
    if (file != NULL)
        return bench_format("%.*s%s/backup", (int)(file - name), name, trial->site->path.text);
    return bench_format("%s", name);
}

/* Returns a copy of what the descriptor was. */
static int replace_descriptor(int descriptor, int replacement)
{
    int kept = dup(descriptor);

    BENCH_TRUE(kept >= 0 && replacement >= 0 && dup2(replacement, descriptor) >= 0 && close(replacement) == 0);
    return kept;
}

static int run_line(wpcron *cron, struct bench_text line)
{
    char *words[MOST_WORDS + 1] = {0};
    char *rest = NULL;
    int count = 0;

    while (count < MOST_WORDS && (words[count] = strtok_r(count ? NULL : line.text, " ", &rest)) != NULL)
        count++;
    BENCH_OK(fflush(stdout));
    int output = replace_descriptor(STDOUT_FILENO, open("/dev/null", O_WRONLY));
    int errors = replace_descriptor(STDERR_FILENO, open("/dev/null", O_WRONLY));
    int status = wpcron_cli(cron, count, words);
    close(replace_descriptor(STDOUT_FILENO, output));
    close(replace_descriptor(STDERR_FILENO, errors));
    return status;
}

static void command(struct trial *trial)
{
    int status = run_line(trial->cron, spell_out(trial));

    if (status > (strstr(trial->call->name, "health") ? CRITICAL : 0))
        bench_fail("`%s` gave the status %d", trial->call->name, status);
}

static int allow(const wpcron_request *, wpcron_access, void *)
{
    return 1;
}

static void endpoint(struct trial *trial)
{
    struct bench_text line = spell_out(trial);
    wpcron_request request = {.headers = &(wpcron_header){"Content-Type", "application/json"}, .header_count = 1};
    wpcron_response response;
    wpcron_web *web = NULL;
    char *body = NULL;

    request.method = strtok_r(line.text, " ", &body);
    request.target = strtok_r(NULL, " ", &body);
    request.body = body;
    request.body_size = body ? strlen(body) : 0;
    BENCH_OK(wpcron_web_open(&web, trial->cron, &(wpcron_web_options){.authorize = allow}));
    int status = wpcron_web_handle(web, &request, &response);
    if (status >= 300 && !(status == 503 && strcmp(request.target, "/health") == 0))
        bench_fail("%s gave %d: %.*s", trial->call->name, status, (int)response.body_size, response.body);
    wpcron_web_finish(web, &response);
    wpcron_web_close(web);
}

static void add(struct trial *trial)
{
    wpcron_event event = {.hook = "admin", .args = trial->fresh.event.args, .timestamp = bench_future()};

    BENCH_EQUAL(wpcron_enqueue(trial->cron, &event, 1, &trial->id), 1);
}

static void drop(struct trial *trial)
{
    BENCH_EQUAL(wpcron_unschedule_hook(trial->cron, "admin"), 1);
}

static void add_and_drop(struct trial *trial)
{
    add(trial);
    drop(trial);
}

static void pause_hook(struct trial *trial)
{
    BENCH_EQUAL(wpcron_pause(trial->cron, "admin", NULL), 1);
}

static void resume_hook(struct trial *trial)
{
    BENCH_EQUAL(wpcron_resume(trial->cron, "admin", NULL), 1);
}

const struct call admin_calls[] = {
    {"wpcron event list", CALL_SCANS, NULL, command, NULL},
    {"wpcron event list --limit=50", 0, NULL, command, NULL},
    {"wpcron event get ID", 0, add, command, drop},
    {"wpcron event schedule admin +1day", CALL_WRITES, NULL, command, drop},
    {"wpcron event edit ID --priority=2", CALL_WRITES, add, command, drop},
    {"wpcron event run admin", CALL_WRITES, add, command, drop},
    {"wpcron event delete admin", CALL_WRITES, add, command, NULL},
    {"wpcron event unschedule admin", CALL_WRITES, add, command, NULL},
    {"wpcron event cancel ID", CALL_WRITES, add, command, NULL},
    {"wpcron event retry ID --status=canceled", CALL_WRITES, add_and_drop, command, drop},
    {"wpcron event dedupe", 0, NULL, command, NULL},
    {"wpcron schedule list", 0, NULL, command, NULL},
    {"wpcron schedule add stored 90", CALL_WRITES, NULL, command, delete_schedule},
    {"wpcron schedule delete stored", CALL_WRITES, save_schedule, command, NULL},
    {"wpcron schedule preview @daily", 0, NULL, command, NULL},
    {"wpcron run", 0, NULL, command, NULL},
    {"wpcron history --limit=50", 0, NULL, command, NULL},
    {"wpcron pause admin", CALL_WRITES, NULL, command, resume_hook},
    {"wpcron resume admin", CALL_WRITES, pause_hook, command, NULL},
    {"wpcron status", 0, NULL, command, NULL},
    {"wpcron health", 0, NULL, command, NULL},
    {"wpcron test", 0, NULL, command, NULL},
    {"wpcron check", CALL_SCANS, NULL, command, NULL},
    {"wpcron export FILE", CALL_SCANS, NULL, command, NULL},
    {"wpcron import FILE", CALL_SCANS, NULL, command, NULL},
    {"GET /", 0, NULL, endpoint, NULL},
    {"GET /health", 0, NULL, endpoint, NULL},
    {"GET /metrics", 0, NULL, endpoint, NULL},
    {"GET /wp-cron.php", 0, NULL, endpoint, NULL},
    {"GET /api/session", 0, NULL, endpoint, NULL},
    {"GET /api/status", 0, NULL, endpoint, NULL},
    {"GET /api/health", 0, NULL, endpoint, NULL},
    {"GET /api/overview", 0, NULL, endpoint, NULL},
    {"GET /api/event.list", 0, NULL, endpoint, NULL},
    {"GET /api/event.list?search=777", CALL_SCANS, NULL, endpoint, NULL},
    {"GET /api/event.count", 0, NULL, endpoint, NULL},
    {"GET /api/event.views", 0, NULL, endpoint, NULL},
    {"GET /api/event.get?id=ID", 0, add, endpoint, drop},
    {"GET /api/events.csv", CALL_SCANS, NULL, endpoint, NULL},
    {"GET /api/history.list", 0, NULL, endpoint, NULL},
    {"GET /api/history.count", 0, NULL, endpoint, NULL},
    {"GET /api/history.csv?limit=50", 0, NULL, endpoint, NULL},
    {"GET /api/schedule.list", 0, NULL, endpoint, NULL},
    {"GET /api/schedule.preview?cron=@daily", 0, NULL, endpoint, NULL},
    {"GET /api/time.parse?time=tomorrow", 0, NULL, endpoint, NULL},
    {"POST /api/event.add {\"hook\":\"admin\",\"time\":\"+1day\"}", CALL_WRITES, NULL, endpoint, drop},
    {"POST /api/event.edit {\"id\":ID,\"priority\":2}", CALL_WRITES, add, endpoint, drop},
    {"POST /api/event.run {\"id\":ID}", CALL_WRITES, add, endpoint, drop},
    {"POST /api/event.delete {\"id\":ID}", CALL_WRITES, add, endpoint, NULL},
    {"POST /api/event.dedupe {}", 0, NULL, endpoint, NULL},
    {"POST /api/history.retry {\"id\":ID,\"status\":\"canceled\"}", CALL_WRITES, add_and_drop, endpoint, drop},
    {"POST /api/pause {\"hook\":\"admin\"}", CALL_WRITES, NULL, endpoint, resume_hook},
    {"POST /api/resume {\"hook\":\"admin\"}", CALL_WRITES, pause_hook, endpoint, NULL},
    {"POST /api/schedule.add {\"name\":\"stored\",\"interval\":90}", CALL_WRITES, NULL, endpoint, delete_schedule},
    {"POST /api/schedule.delete {\"name\":\"stored\"}", CALL_WRITES, save_schedule, endpoint, NULL},
    {"POST /api/history.clean {\"hook\":\"admin\"}", CALL_WRITES, add_and_drop, endpoint, NULL},
    {"wpcron clean --all", CALL_WRITES, add_and_drop, command, NULL},
    {0},
};
