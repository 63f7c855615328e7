/* The calls that run events, and those for an action in progress. */
#include "api/handle.h"

#include "runner/pass.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

enum {
    LONGEST_LOG = 16 << 10,
    LONGEST_LINE = 4096
};

static int tick(wpcron *cron, bool forced)
{
    if (!cron)
        return fail_no_handle();

    wpcron_spawn_mode mode = cron->ledger.options.spawn;
    if (mode == WPCRON_SPAWN_DISABLED) {
        if (!forced)
            return 0;
        mode = WPCRON_SPAWN_INLINE;
    }
    return ledger_is_quiet(&cron->ledger, ledger_now(&cron->ledger)) ? 0 : runner_tick(&cron->runner, mode);
}

/* The usual case comes first, and by time(), which is coarse and ten times cheaper than the precise clock. */
FOR_SPEED int wpcron_tick(wpcron *cron)
{
    if (__builtin_expect(cron && !cron->ledger.options.clock && ledger_is_quiet(&cron->ledger, time(NULL)), 1))
        return 0;
    return tick(cron, false);
}

int wpcron_spawn(wpcron *cron)
{
    return tick(cron, true);
}

int64_t wpcron_run_due(wpcron *cron, const wpcron_limits *limits)
{
    wpcron_limits completed = {0};

    if (!cron)
        return fail_no_handle();
    if (limits)
        completed = *limits;
    if (!completed.trigger)
        completed.trigger = "run_due";
    if (completed.count < 0 || completed.time_ms < 0)
        return fail_argument("a limit is negative");

    int error = check_string(completed.trigger, "the trigger");
    return error ? error : runner_pass(&cron->runner, &completed, PASS_PLAIN);
}

int wpcron_doing_cron(wpcron *cron)
{
    return cron ? pass_current(&cron->runner) != NULL : fail_no_handle();
}

int wpcron_should_stop(wpcron *cron)
{
    if (!cron)
        return fail_no_handle();

    const struct pass *pass = pass_current(&cron->runner);
    if (pass ? pass_is_shutting_down(pass) : cron->runner.closing)
        return WPCRON_STOP_SHUTDOWN;
    return pass && pass->in_action && clock_monotonic_ns() >= pass->stop_ns ? WPCRON_STOP_TIME_LIMIT : 0;
}

WPCRON_PRINTF(2, 0) static int add_line(struct buffer *log, const char *format, va_list arguments)
{
    char line[LONGEST_LINE];

    if (log->size >= LONGEST_LOG)
        return WPCRON_LIMIT_EXCEEDED; /* the sentence may be the action's own, so it stays */
    if (vsnprintf(line, sizeof line, format, arguments) < 0)
        line[0] = '\0';
    buffer_format(log, log->size ? ",$" : "[$", text_repair(line));
    if (log->size >= LONGEST_LOG)
        buffer_literal(log, ",\"(the log is full)\"");
    return buffer_check(log);
}

int wpcron_log(wpcron *cron, const char *format, ...)
{
    va_list arguments;

    if (!cron || !format)
        return fail_missing(cron, "the format");

    struct pass *pass = pass_current(&cron->runner);
    if (!pass || !pass->in_action)
        return wpcron_fail(WPCRON_NOT_FOUND, "this thread is not running an event");

    va_start(arguments, format);
    int error = add_line(&pass->log, format, arguments);
    va_end(arguments);
    return error;
}

int wpcron_start(wpcron *cron, int workers)
{
    return cron ? runner_start(&cron->runner, workers) : fail_no_handle();
}

int wpcron_stop(wpcron *cron, int64_t timeout_ms)
{
    return cron ? runner_stop(&cron->runner, timeout_ms) : fail_no_handle();
}

int wpcron_descriptor(wpcron *cron)
{
    return cron ? ledger_descriptor(&cron->ledger) : fail_no_handle();
}

int64_t wpcron_timeout(wpcron *cron)
{
    struct bell bell;

    return cron ? ledger_timeout(&cron->ledger, &bell) : fail_no_handle();
}
