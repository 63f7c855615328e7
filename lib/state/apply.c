/* What each change means. A change to something that is gone does nothing, since an earlier change of the same
 * record may have replaced it. */
#include "state/changes.h"

#include "base/error.h"

enum change {
    PUT,
    COMPLETIONS,
    FINISH,
    CANCEL,
    CLAIM,
    RENEW,
    RELEASE,
    SET,
    SEGMENT,
    CLOCK,
    FOLD
};

struct applier {
    struct scan scan;
    struct state *state;
    int64_t now;
    int64_t lease; /* the one last named */
    bool history;
    struct buffer *notices;
    struct draft put; /* the last */
    struct draft_room room;
};

/* `timestamp` is that of the occurrence. */
static int record(struct applier *applier, const struct event *event, int64_t timestamp, struct finished *finished)
{
    bool kept = applier->history && finished->outcome != STORED;
    int error = 0;

    event_draft(event, &finished->event);
    finished->event.timestamp = timestamp;
    if (kept)
        error = archive_add(&applier->state->archive, finished, event->lane->bits, applier->now);
    if (applier->notices)
        finished_write(applier->notices, finished);
    finished->before = (struct origin){event->id, timestamp};
    return error;
}

/* Of a step that is no run. */
static int record_step(struct applier *applier, const struct event *event, unsigned status, enum outcome outcome)
{
    struct finished step = {.status = status, .outcome = outcome, .started_ms = applier->now * 1000};

    return record(applier, event, event->timestamp, &step);
}

/* Events of WordPress's kind are unique by timestamp, hook and args. A running one keeps the run that it owes. */
static int replace_like(struct state *state, const struct event *event)
{
    struct key key = event_key(event);
    struct event *like = event->wordpress && !event->resume ? keys_like(state, &key, event->timestamp, event) : NULL;

    if (like && like->claim)
        return state_move(state, like, 0);
    if (like)
        state_delete(state, like);
    return 0;
}

static int put(struct applier *applier)
{
    struct draft *draft = &applier->put;
    struct event *event = NULL;

    if (applier->scan.problem)
        return 0;

    bool added = draft->id > applier->state->last_id; /* one that is only moved replaces nothing */
    draft->canceled = 0;
    int error = state_put(applier->state, draft, &event);
    if (!error && applier->notices)
        error = record_step(applier, event, WPCRON_STATUS_PENDING, STORED);
    return error || !added ? error : replace_like(applier->state, event);
}

static int apply_cancel(struct applier *applier)
{
    struct event *event = state_event(applier->state, scan_next_number(&applier->scan));
    int error = 0;

    scan_close(&applier->scan);
    if (!event || event->canceled || applier->scan.problem)
        return 0;
    if (!event->claim || event->rule) /* the end of its claim will tell what became of a single event */
        error = record_step(applier, event, WPCRON_STATUS_CANCELED, CANCELED);
    if (event->claim)
        event->canceled = true;
    else
        state_delete(applier->state, event);
    return error;
}

OUT_OF_LINE static int advance(struct applier *applier, struct event *event, int64_t next)
{
    struct state *state = applier->state;

    if (event->requested) { /* it stays due for another run that an operator asked for */
        event->requested--;
        return 0;
    }
    event->resume = 0;
    event->advanced = applier->now;
    state->latest_advance = max_i64(state->latest_advance, applier->now);
    int error = state_move(state, event, next);
    return error || !next ? error : replace_like(state, event);
}

static void add_lease(struct state *state, struct lease *lease)
{
    if (lease->open) {
        lease->next = state->leases;
        state->leases = lease;
    } else {
        lease_free(lease);
    }
}

static struct event *take_claim(struct state *state, struct claim *claim, struct cursor *previous)
{
    const struct entry *entry = sorted_find_after(&state->events, claim->id, previous);
    struct event *event = entry ? entry->item : NULL;

    if (!event || event->claim)
        return NULL;
    state_claim(state, event, claim);
    return event;
}

OUT_OF_LINE void state_restore_lease(struct state *state, struct lease *lease)
{
    for (struct claim *claim = lease->claims; claim < lease->claims + lease->count; claim++) {
        claim->timestamp = max_i64(claim->timestamp, 1);
        take_claim(state, claim, &(struct cursor){0});
    }
    add_lease(state, lease);
}

static int apply_claim(struct applier *applier)
{
    struct state *state = applier->state;
    struct lease *lease = lease_read(scan_next(&applier->scan));
    struct cursor cursor = {0};
    int error = 0;

    scan_close(&applier->scan);
    if (!lease)
        return 0;
    for (size_t i = 0; i < lease->count && !error; i++) {
        struct claim *claim = &lease->claims[i];
        struct event *event = take_claim(state, claim, &cursor);
        int64_t next = claim->timestamp;

        if (event)
            claim->timestamp = event->timestamp;
        if (event && event->rule)
            error = advance(applier, event, next);
    }
    add_lease(state, lease);
    state->last_pass = applier->now;
    state->claims++;
    return error;
}

static int apply_renew(struct applier *applier)
{
    struct lease *lease = state_lease(applier->state, scan_next_number(&applier->scan));
    int64_t renewed_ms = scan_next_number(&applier->scan);
    int64_t beat_ms = scan_next_number(&applier->scan);

    scan_close(&applier->scan);
    if (lease) {
        lease->terms.renewed_ms = renewed_ms;
        lease->terms.beat_ms = beat_ms;
        lease->seen_ns = lease->spared_until = 0;
    }
    return 0;
}

static void read_lease(struct applier *applier)
{
    int64_t named = scan_next_number(&applier->scan);

    applier->lease = named ? named : applier->lease;
}

static struct claim *find_claim(const struct applier *applier, int64_t id)
{
    enum {
        AHEAD = 4
    };
    struct lease *lease = state_lease(applier->state, applier->lease);
    struct claim *claim = lease ? lease_claim(applier->state, lease, id) : NULL;

    if (claim && lease->claims + lease->count - claim > AHEAD && claim[AHEAD].event)
        table_prefetch(&applier->state->keys, claim[AHEAD].event->key);
    return claim;
}

static struct claim *read_claim(struct applier *applier)
{
    read_lease(applier);
    return find_claim(applier, scan_next_number(&applier->scan));
}

/* Makes the claimed occurrence due again. A series runs it out of turn, and remembers where to resume. */
static int take_back(struct state *state, struct event *event, int64_t timestamp)
{
    if (event->rule && !event->resume)
        event->resume = event->timestamp;
    else if (event->rule && event->requested < UINT8_MAX)
        event->requested++;
    state_unclaim(state, event);
    int error = state_move(state, event, timestamp);
    return error ? error : state_queue(state, event);
}

static int retry(struct applier *applier, struct event *event, enum outcome outcome, int64_t timestamp)
{
    if (event->attempts < UINT16_MAX)
        event->attempts++;
    if (outcome == INTERRUPTED) {
        if (event->claim->lease->terms.alone && event->interruptions < UINT8_MAX)
            event->interruptions++;
        event->alone = true;
    } else if (event->failures < UINT16_MAX) {
        event->failures++;
    }
    event->advanced = applier->now; /* so that a time reckoned by a wrong clock can be put right */
    applier->state->latest_advance = max_i64(applier->state->latest_advance, applier->now);
    return take_back(applier->state, event, timestamp);
}

static int conclude(struct state *state, struct event *event, enum outcome outcome)
{
    if (!event->rule || event->canceled) {
        state_delete(state, event);
        return 0;
    }
    event->occurrence++;
    event->attempts = event->failures = event->interruptions = 0;
    event->alone = outcome == INTERRUPTED;
    state_unclaim(state, event);
    return state_queue(state, event);
}

static int finish(struct applier *applier, const struct claim *claim, struct finished *run, int64_t retry_at)
{
    static const uint8_t statuses[] = {[COMPLETE] = WPCRON_STATUS_COMPLETE, [FAILED] = WPCRON_STATUS_FAILED,
                                       [CANCELED] = WPCRON_STATUS_CANCELED, [INTERRUPTED] = WPCRON_STATUS_FAILED,
                                       [SKIPPED] = WPCRON_STATUS_CANCELED,  [STORED] = WPCRON_STATUS_CANCELED};

    if (!claim || applier->scan.problem)
        return 0;

    struct event *event = claim->event;
    bool again = retry_at && !event->canceled;
    run->status = again ? WPCRON_STATUS_RETRIED : statuses[run->outcome];
    run->trigger = claim->lease->terms.trigger;
    run->runner = claim->lease->terms.runner;

    int error = record(applier, event, claim->timestamp, run);
    bool failed = run->outcome == FAILED || run->status == WPCRON_STATUS_FAILED;
    if (!error && (failed || run->outcome == COMPLETE))
        error = settings_count_failure(applier->state, event->lane->hook, failed, applier->now);
    if (error)
        return error;
    return again ? retry(applier, event, run->outcome, retry_at) : conclude(applier->state, event, run->outcome);
}

static int apply_completions(struct applier *applier)
{
    struct scan *scan = &applier->scan;
    struct finished run = {0};
    int error = 0;

    read_lease(applier);
    run.started_ms = scan_next_number(scan);
    for (int64_t id = 0; !error && scan_element(scan);) {
        id = scan_step(scan, id, LAST_ID);
        run.duration_us = scan_next_number(scan);
        error = finish(applier, find_claim(applier, id), &run, 0);
    }
    return error;
}

static int apply_finish(struct applier *applier)
{
    struct scan *scan = &applier->scan;
    const struct claim *claim = read_claim(applier);
    struct finished run = {0};
    int64_t retry_at = 0;

    run.started_ms = scan_next_number(scan);
    run.duration_us = scan_next_number(scan);
    if (scan_element(scan)) {
        retry_at = scan_integer(scan, 0, LAST_TIMESTAMP);
        run.outcome = outcome_read(scan_next(scan));
        run.note = note_read(scan, applier->room.trusted);
    }
    return finish(applier, claim, &run, retry_at);
}

static int apply_release(struct applier *applier)
{
    const struct claim *claim = read_claim(applier);

    scan_close(&applier->scan);
    if (!claim || applier->scan.problem)
        return 0;

    struct event *event = claim->event;
    int64_t latest = event->rule && applier->now ? applier->now : NEVER; /* a series must not wait on a wrong clock */
    if (!event->canceled)
        return take_back(applier->state, event, min_i64(claim->timestamp, latest));
    int error = event->rule ? 0 : record_step(applier, event, WPCRON_STATUS_CANCELED, CANCELED);
    state_delete(applier->state, event);
    return error;
}

static int apply_set(struct applier *applier)
{
    struct scan *scan = &applier->scan;
    int section = scan_word(scan_next(scan), SECTION_NAMES);
    struct text name = name_read(scan_next(scan), applier->room.names[0]);
    json_t *value = scan_json(scan_next(scan));

    scan_close(scan);
    if (!name.size)
        scan_fail(scan, "a name is empty");
    if (!value)
        return 0;
    return settings_set(applier->state, (enum section)section, name, value);
}

static int apply_segment(struct applier *applier)
{
    struct segment segment;

    segment_read(scan_next(&applier->scan), &segment);
    scan_close(&applier->scan);
    return applier->scan.problem ? 0 : archive_replace(&applier->state->archive, &segment);
}

static int apply_change(struct applier *applier)
{
    struct state *state = applier->state;
    struct scan *scan = &applier->scan;

    scan_open(scan, '[');
    if (scan_peek(scan_next(scan)) != '"') {
        draft_read_short(scan, &applier->put, &applier->room);
        return put(applier);
    }
    switch (scan_word(scan, CHANGE_NAMES)) {
    case PUT:
        draft_read(scan_next(scan), &applier->put, &applier->room);
        scan_close(scan);
        return put(applier);
    case COMPLETIONS:
        return apply_completions(applier);
    case FINISH:
        return apply_finish(applier);
    case CANCEL:
        return apply_cancel(applier);
    case CLAIM:
        return apply_claim(applier);
    case RENEW:
        return apply_renew(applier);
    case RELEASE:
        return apply_release(applier);
    case SET:
        return apply_set(applier);
    case SEGMENT:
        return apply_segment(applier);
    case CLOCK:
        state->latest_advance = applier->now;
        state->last_pass = min_i64(state->last_pass, applier->now);
        break;
    case FOLD:
        state->stored = state->weight;
        break;
    default:
        break;
    }
    scan_close(&applier->scan);
    return 0;
}

int check_version(int64_t version)
{
    if (version <= FORMAT_VERSION)
        return 0;
    return wpcron_fail(WPCRON_TOO_NEW, "it is in format %lld, past this library's %d: upgrade libwpcron",
                       (long long)version, FORMAT_VERSION);
}

/* A record's keys have one order and one spelling. */
static struct scan *after(struct scan *scan, struct text key)
{
    if (!scan_skip(scan, key))
        scan_fail(scan, "a key is missing or unknown");
    return scan;
}

int state_apply(struct state *state, struct text record, struct buffer *notices, bool verify)
{
    struct applier applier;
    struct scan *scan = &applier.scan;

    applier.state = state;
    applier.scan = scan_of(record);
    applier.lease = applier.put.id = applier.put.timestamp = 0;

    applier.notices = notices;
    applier.room.trusted = !verify;
    applier.room.args = (struct buffer){0};
    state->stored += record.size;

    int error = check_version(scan_integer(after(scan, TEXT("{\"version\":")), 1, LAST_ID));
    uint64_t token = scan_hex(after(scan, TEXT(",\"token\":")));
    applier.now = scan_integer(after(scan, TEXT(",\"time\":")), 0, LAST_TIMESTAMP);
    applier.history = !scan_skip(scan, TEXT(",\"history\":0"));
    for (scan_open(after(scan, TEXT(",\"changes\":")), '['); !error && scan_element(scan);)
        error = apply_change(&applier);
    if (!error)
        after(scan, TEXT("}"));
    buffer_free(&applier.room.args);
    state->revision++;
    state->tokens[state->revision % KEPT_TOKENS] = token;
    state->identity = state->identity ? state->identity : token;
    if (error == WPCRON_TOO_NEW)
        return error;
    scan_fail_with(scan, error, "an event has a bad name");
    scan_finish(scan);
    return scan_check(scan, record);
}
