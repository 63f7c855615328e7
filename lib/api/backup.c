/* Snapshots, merging, and the calls that check and repair a store. */
#include "api/handle.h"

#include "state/document.h"

#include <stdlib.h>

int wpcron_snapshot(wpcron *cron, char **document, size_t *size)
{
    struct writing writing = {.snapshot = true};
    struct buffer *text = &writing.text;

    if (!cron || !document || !size)
        return fail_no_place(cron, "document");

    int error = ledger_enter(&cron->ledger);
    if (!error)
        error = ledger_document(&cron->ledger, &writing);
    ledger_leave(&cron->ledger, error);
    if (error)
        buffer_free(text);
    else
        text->bytes[text->size] = '\0'; /* a buffer always has a byte to spare */
    *document = text->bytes;
    *size = text->size;
    return error;
}

struct merging {
    wpcron *cron;
    bool dry_run;
    struct state source; /* with the target's seed, so that their hashes compare */
};

/* Equal for events of which one stands for the other. */
static int64_t signature_of(const struct event *event)
{
    const struct rule *rule = event->rule;
    uint64_t when = !rule                 ? (uint64_t)event->timestamp
                    : rule->schedule.size ? text_hash(rule->schedule, 0)
                                          : rule->hash;
    const uint64_t parts[] = {event->key, text_hash(event->lane->group, 0), when};

    return (int64_t)(text_hash((struct text){(const char *)parts, sizeof parts}, 0) >> 2);
}

static int list_present(struct sorted *present, const struct sorted *events)
{
    struct cursor cursor = {0};
    int error = 0;

    for (const struct entry *entry = sorted_first(events); entry && !error; entry = sorted_next(events, &cursor)) {
        if (!((const struct event *)entry->item)->canceled)
            error = sorted_add(present, signature_of(entry->item), entry->major, NULL);
    }
    return error;
}

/* Each event that is present answers for one of the source's, since a queue may hold the same job twice. */
static bool take_present(struct sorted *present, const struct event *event)
{
    int64_t signature = signature_of(event);
    const struct entry *entry = sorted_find(present, signature);

    if (entry)
        sorted_remove(present, signature, entry->minor);
    return entry != NULL;
}

static int merge_event(const struct merging *merging, struct state *state, struct changes *changes,
                       const struct event *event)
{
    struct key key = event_key(event);
    struct draft draft;

    if (event->args_size > merging->cron->ledger.options.max_args)
        return wpcron_fail(WPCRON_LIMIT_EXCEEDED, "the args of \"%s\" are longer than the limit", key.hook.bytes);
    event_draft(event, &draft);
    draft.id = ++changes->last_id;
    draft.wordpress = event->wordpress && !keys_like(state, &key, event->timestamp, NULL); /* it replaces nothing */
    if (!merging->dry_run)
        changes_put(changes, state, &draft);
    return 0;
}

static int merge_settings(const struct state *source, const struct state *state, struct changes *changes)
{
    for (enum section section = 0; section < RUNNERS; section++) {
        const json_t *value = NULL;
        for (const char *name = NULL; (value = object_next(source->settings[section], &name));) {
            if (setting(state, section, name))
                continue;

            int error = check_string(name, "a setting's name");
            if (error)
                return error;
            changes_set(changes, section, name, value);
        }
    }
    return 0;
}

static int64_t decide_merge(struct state *state, struct changes *changes, void *request)
{
    const struct merging *merging = request;
    const struct sorted *events = &merging->source.events;
    struct sorted present = {0};
    struct cursor cursor = {0};
    int error = list_present(&present, &state->events);

    for (const struct entry *entry = sorted_first(events); entry && !error; entry = sorted_next(events, &cursor)) {
        if (!take_present(&present, entry->item))
            error = merge_event(merging, state, changes, entry->item);
    }
    sorted_free(&present);
    if (!error && !merging->dry_run)
        error = merge_settings(&merging->source, state, changes);

    int64_t added = changes->last_id - state->last_id;
    if (!error)
        error = check_room(merging->cron, added);
    return error ? error : added;
}

int64_t wpcron_merge(wpcron *cron, wpcron *source, int dry_run)
{
    char *document = NULL;
    size_t size = 0;

    if (!cron)
        return fail_no_handle();

    struct merging merging = {.cron = cron, .source.seed = cron->ledger.state.seed, .dry_run = dry_run != 0};
    int64_t result = wpcron_snapshot(source, &document, &size);
    if (result == 0)
        result = document_read(&merging.source, (struct text){document, size}, false);
    free(document);
    if (result == 0)
        result = ledger_write(&cron->ledger, decide_merge, &merging);
    state_free(&merging.source);
    return result;
}

int64_t wpcron_verify(wpcron *cron)
{
    int64_t events = cron ? ledger_verify(&cron->ledger) : fail_no_handle();
    int error = events < 0 ? 0 : history_verify(&cron->history, NULL);

    return error ? error : events;
}

int wpcron_salvage(wpcron *cron, json_t **report)
{
    int64_t original = 0;

    if (!cron || !report)
        return fail_no_place(cron, "report");

    json_t *dropped = json_array();
    int damaged = dropped ? ledger_salvage(&cron->ledger, dropped, &original) : fail_memory();
    int segments = damaged < 0 ? damaged : history_verify(&cron->history, dropped);
    int64_t events = segments < 0 ? segments : ledger_verify(&cron->ledger);

    *report =
        json_pack("{sIsoso}", "events", (json_int_t)events, "original",
                  original > 0 ? json_sprintf("%s.damaged.%lld", cron->ledger.name, (long long)original) : json_null(),
                  "dropped", dropped);
    return give(report, events < 0 ? (int)events : damaged || segments);
}
