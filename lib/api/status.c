/* The schedule in figures, in time that grows with the hooks and groups and not with the events. */
#include "api/handle.h"

struct tally tally_hook(const struct state *state, const struct hook *hook, int64_t now)
{
    struct tally tally = {.next = NEVER};

    for (const struct lane *lane = hook->lanes; lane; lane = lane->next) {
        const struct entry *first = sorted_first(&lane->events);
        tally.pending += (int64_t)lane->events.count;
        if (lane->paused)
            tally.paused += (int64_t)lane->events.count;
        else
            tally.due += (int64_t)sorted_count(&lane->events, 0, now);
        tally.next = min_i64(tally.next, first ? first->major : NEVER);
    }
    for (const struct lease *lease = hook->running ? state->leases : NULL; lease; lease = lease->next) {
        for (size_t i = 0; i < lease->count; i++) {
            const struct event *event = lease->claims[i].event;
            if (!event || event->lane->hook != hook)
                continue;
            tally.running += event_is_running(event);
            if (event_is_pending(event)) {
                tally.pending++;
                tally.paused += event->lane->paused;
                tally.next = min_i64(tally.next, event->timestamp);
            }
        }
    }
    return tally;
}

/* Takes over `value`, and fails as add_to() does. */
static void put(json_t **object, const char *name, json_t *value)
{
    give(object, object_set(*object, name, value));
}

void add_to(json_t **counts, const char *name, int64_t more)
{
    put(counts, name, json_integer(object_integer(*counts, name) + more));
}

static void add_tally(json_t **counts, const struct tally *tally)
{
    add_to(counts, "pending", tally->pending);
    add_to(counts, "due", tally->due);
    add_to(counts, "in-progress", tally->running);
    add_to(counts, "paused", tally->paused);
}

/* New. Their sums are added to `counts`. */
static json_t *describe_hooks(const struct state *state, int64_t now, json_t **counts)
{

    json_t *hooks = json_object();
    struct tally tally = {0};
    int64_t unhandled = 0;
    size_t place = 0;

    add_tally(counts, &tally);
    for (const struct hook *hook = NULL; (hook = table_next(&state->hooks, &place));) {
        if (!hook->lanes && !hook->has_callback)
            continue;

        enum callback callback = hook_callback(state, hook);
        json_t *entry = json_object();
        tally = tally_hook(state, hook, now);
        add_tally(counts, &tally);
        add_tally(&entry, &tally);
        add_to(&entry, "next", tally.next == NEVER ? 0 : tally.next);
        add_to(&entry, "failures", object_integer(setting(state, FAILURES, hook->name.bytes), "count"));
        put(&entry, "callback", string_or_false(string_at("here\0elsewhere\0none\0unknown", (int)callback)));
        put(&hooks, hook->name.bytes, entry);
        unhandled += callback == CALLBACK_NONE ? tally.pending : 0;
    }
    add_to(counts, "unhandled", unhandled);
    return hooks;
}

json_t *schedules_in_use(const struct state *state)
{
    json_t *used = json_object();
    size_t place = 0;

    for (const struct rule *rule = NULL; (rule = table_next(&state->rules, &place));) {
        if (rule->schedule.size)
            add_to(&used, rule->schedule.bytes, (int64_t)rule->references);
    }
    return used;
}

static json_t *names_in(const json_t *section)
{
    json_t *names = json_array();

    for (const char *name = NULL; object_next(section, &name);)
        give(&names, json_array_insert_new(names, json_array_size(names), string_or_false(name)));
    return names;
}

static int add_finished(json_t **counts, const struct archive *archive)
{
    size_t count = 0;
    const struct segment *segments = archive_segments(archive, &count);
    struct segment tail = {0};
    int error = lines_summarize(archive_tail(archive), &tail);

    for (int status = 0; status < FINISHED_STATUSES; status++) {
        int64_t total = tail.counts[status];
        for (size_t i = 0; i < count; i++)
            total += segments[i].counts[status];
        add_to(counts, status_name((unsigned)WPCRON_STATUS_COMPLETE << status), total);
    }
    return error;
}

/* Under the lock. */
static int describe(const wpcron *cron, int64_t now, json_t **status)
{
    const char *mode = string_at("inline\0thread\0process\0callback\0disabled", (int)cron->ledger.options.spawn);
    const struct state *state = &cron->ledger.state;
    json_t *counts = json_object();
    json_t *hooks = describe_hooks(state, now, &counts);
    int error = add_finished(&counts, &state->archive);

    *status = json_pack("{sIsIsssos{sbsoso}soso}", "now", (json_int_t)now, "last_pass", (json_int_t)last_pass(cron),
                        "spawn", mode, "counts", counts, "paused", "all", setting(state, PAUSED, "all") != NULL,
                        "hooks", names_in(state->settings[PAUSED_HOOKS]), "groups",
                        names_in(state->settings[PAUSED_GROUPS]), "schedules", schedules_in_use(state), "hooks", hooks);
    return give(status, error);
}

int wpcron_status(wpcron *cron, json_t **status)
{
    if (!cron || !status)
        return fail_no_place(cron, "status");

    int64_t now = ledger_now(&cron->ledger);
    int error = ledger_enter(&cron->ledger);
    *status = NULL;
    return (int)ledger_leave(&cron->ledger, error ? error : describe(cron, now, status));
}
