#include "admin/prometheus.h"

#include "admin/printable.h"
#include "admin/ranking.h"
#include "admin/value.h"

#include <stdlib.h>
#include <wpcron/queue.h>

static void add(struct buffer *output, const char *string)
{
    buffer_add(output, string, strlen(string));
}

/* Even the finished runs are gauges, since retention takes from them. */
static void begin_gauge(struct buffer *output, const char *name, const char *help)
{
    const char *const parts[] = {"# HELP ", name, " ", help, "\n# TYPE ", name, " gauge\n"};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        add(output, parts[i]);
}

static void add_label(struct buffer *output, const char *label, const char *value)
{
    char room[256];
    struct buffer shown = BUFFER_ON(room);

    printable_add(&shown, text_of(value), "\n");
    buffer_format(output, "{@=\"", text_of(label));
    for (size_t i = 0; i < shown.size; i++) {
        if (strchr("\\\"\n", shown.bytes[i]))
            buffer_byte(output, '\\');
        buffer_add(output, shown.bytes[i] == '\n' ? "n" : shown.bytes + i, 1);
    }
    add(output, "\"}");
    output->failed |= shown.failed;
    buffer_free(&shown);
}

static void add_sample(struct buffer *output, const char *name, const char *label, const char *value, int64_t number)
{
    add(output, name);
    if (label)
        add_label(output, label, value);
    buffer_format(output, " #\n", number);
}

static void add_gauge(struct buffer *output, const char *name, const char *help, int64_t number)
{
    begin_gauge(output, name, help);
    add_sample(output, name, NULL, NULL, number);
}

static void add_counts(struct buffer *output, const json_t *counts)
{
    static const char *const events[] = {"pending", "in-progress"};
    static const char *const runs[] = {"complete", "failed", "canceled", "retried"};

    begin_gauge(output, "wpcron_events", "Events that wait or run.");
    for (size_t i = 0; i < COUNT_OF(events); i++)
        add_sample(output, "wpcron_events", "status", events[i], member_integer(counts, events[i]));
    add_gauge(output, "wpcron_events_due", "Pending events whose time has come, unless paused.",
              member_integer(counts, "due"));
    add_gauge(output, "wpcron_events_paused", "Pending events that are paused.", member_integer(counts, "paused"));
    add_gauge(output, "wpcron_events_unhandled", "Pending events for which no runner has a callback.",
              member_integer(counts, "unhandled"));
    begin_gauge(output, "wpcron_history_runs", "Finished runs that the history holds.");
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        add_sample(output, "wpcron_history_runs", "status", runs[i], member_integer(counts, runs[i]));
}

static void add_hooks(struct buffer *output, json_t *hooks)
{
    static const struct {
        const char *name;
        const char *member;
        const char *help;
    } gauges[] = {
        {"wpcron_hook_pending", "pending", "Pending events of a hook."},
        {"wpcron_hook_due", "due", "Due events of a hook."},
        {"wpcron_hook_in_progress", "in-progress", "Running events of a hook."},
        {"wpcron_hook_failures", "failures", "Failures of a hook in a row."},
        {"wpcron_hook_next_run_timestamp_seconds", "next", "When a hook is next due; 0 if never."},
    };
    struct ranked *ranking = ranking_by(hooks, NULL);

    output->failed |= !ranking;
    for (size_t i = 0; ranking && i < COUNT_OF(gauges); i++) {
        begin_gauge(output, gauges[i].name, gauges[i].help);
        for (const struct ranked *hook = ranking; hook->name; hook++)
            add_sample(output, gauges[i].name, "hook", hook->name, member_integer(hook->facts, gauges[i].member));
    }
    free(ranking);
}

/* Every kind is given, so that an alert sees 0 and not an absent series. */
static void add_findings(struct buffer *output, const json_t *findings)
{
    static const char *const kinds[] = {
        "late",  "missed",         "no_callback",      "unknown_schedule", "duplicate_series", "repeated_failures",
        "stuck", "no_recent_pass", "spawn_unanswered", "paused",
    };

    begin_gauge(output, "wpcron_health_findings", "Findings of the health report.");
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        int64_t count = 0;

        for (size_t i = 0; i < json_array_size(findings); i++)
            count += member_equals(json_array_get(findings, i), "kind", kinds[kind]);
        add_sample(output, "wpcron_health_findings", "kind", kinds[kind], count);
    }
}

int prometheus_render(wpcron *cron, struct buffer *output)
{
    json_t *status = NULL;
    json_t *health = NULL;
    int level = wpcron_status(cron, &status);

    if (level >= 0)
        level = wpcron_health(cron, &health);
    if (level >= 0) {
        add_gauge(output, "wpcron_health_status", "0 is well, 1 has warnings and 2 is critical.", level);
        add_findings(output, json_object_get(health, "findings"));
        add_gauge(output, "wpcron_last_pass_timestamp_seconds", "When a runner last made a pass; 0 if never.",
                  member_integer(status, "last_pass"));
        add_counts(output, json_object_get(status, "counts"));
        add_hooks(output, json_object_get(status, "hooks"));
    }
    json_decref(status);
    json_decref(health);
    return level >= 0 && output->failed ? buffer_check(output) : level;
}
