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

bool add_to(json_t *counts, const char *name, int64_t more)
{
    json_t *count = json_object_get(counts, name);

    return count ? json_integer_set(count, json_integer_value(count) + more) == 0
                 : json_object_set_new_nocheck(counts, name, json_integer(more)) == 0;
}

static bool add_tally(json_t *counts, const struct tally *tally)
{
    return add_to(counts, "pending", tally->pending) && add_to(counts, "due", tally->due) &&
           add_to(counts, "in-progress", tally->running) && add_to(counts, "paused", tally->paused);
}

static bool add_hooks(json_t *hooks, json_t *counts, const struct state *state, int64_t now)
{
    static const char callbacks[][10] = {"here", "elsewhere", "none", "unknown"};
    bool added = add_tally(counts, &(struct tally){0}) && add_to(counts, "unhandled", 0);
    size_t place = 0;

    for (const struct hook *hook = NULL; added && (hook = table_next(&state->hooks, &place));) {
        if (!hook->lanes && !hook->has_callback)
            continue;

        struct tally tally = tally_hook(state, hook, now);
        enum callback callback = hook_callback(state, hook);
        json_t *entry = json_object();
        added = json_object_set_new_nocheck(hooks, hook->name.bytes, entry) == 0 && add_tally(entry, &tally) &&
                add_to(entry, "next", tally.next == NEVER ? 0 : tally.next) &&
                add_to(entry, "failures",
                       json_integer_value(json_object_get(setting(state, FAILURES, hook->name.bytes), "count"))) &&
                json_object_set_new_nocheck(entry, "callback", json_string(callbacks[callback])) == 0 &&
                add_tally(counts, &tally) && add_to(counts, "unhandled", callback == CALLBACK_NONE ? tally.pending : 0);
    }
    return added;
}

json_t *schedules_in_use(const struct state *state)
{
    json_t *used = json_object();
    size_t place = 0;

    for (const struct rule *rule = NULL; (rule = table_next(&state->rules, &place));) {
        if (rule->schedule.size && !add_to(used, rule->schedule.bytes, (int64_t)rule->references)) {
            json_decref(used);
            return NULL;
        }
    }
    return used;
}

static json_t *names_in(json_t *section)
{
    json_t *names = json_array();

    for (void *member = json_object_iter(section); member; member = json_object_iter_next(section, member)) {
        if (json_array_append_new(names, json_string(json_object_iter_key(member))) != 0) {
            json_decref(names);
            return NULL;
        }
    }
    return names;
}

static bool add_finished(json_t *counts, const struct archive *archive)
{
    size_t count = 0;
    const struct segment *segments = archive_segments(archive, &count);
    struct segment total = {0};
    bool added = segment_summarize(&total, archive_tail(archive)) == 0;

    for (int status = 0; status < FINISHED_STATUSES && added; status++) {
        for (size_t i = 0; i < count; i++)
            total.counts[status] += segments[i].counts[status];
        added = add_to(counts, status_name((unsigned)WPCRON_STATUS_COMPLETE << status), total.counts[status]);
    }
    return added;
}

int wpcron_status(wpcron *cron, json_t **status)
{
    static const char modes[][10] = {"inline", "thread", "process", "callback", "disabled"};

    if (!cron || !status)
        return fail_null(cron ? "the place for the status" : "the handle");

    const struct state *state = &cron->ledger.state;
    int64_t now = ledger_now(&cron->ledger);
    int error = ledger_enter(&cron->ledger);
    *status = NULL;
    if (!error) {
        json_t *counts = json_object();
        json_t *hooks = json_object();
        if (!add_hooks(hooks, counts, state, now) || !add_finished(counts, &state->archive))
            error = fail_memory();
        *status =
            json_pack("{sIsIsssos{sbsoso}soso}", "now", (json_int_t)now, "last_pass", (json_int_t)last_pass(cron),
                      "spawn", modes[cron->ledger.options.spawn], "counts", counts, "paused", "all",
                      setting(state, PAUSED, "all") != NULL, "hooks", names_in(state->settings[PAUSED_HOOKS]), "groups",
                      names_in(state->settings[PAUSED_GROUPS]), "schedules", schedules_in_use(state), "hooks", hooks);
    }
    return (int)ledger_leave(&cron->ledger, give(status, error));
}
