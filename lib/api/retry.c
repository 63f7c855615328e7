/* What an operator does to finished runs. */
#include "api/handle.h"

#include <stdlib.h>

#define SEALED_MEANWHILE NEVER

/* The latest matching run of an event. */
struct candidate {
    int64_t number; /* 0 once the event is known to have run since */
    struct buffer line;
};

struct retrying {
    struct search search;
    wpcron *cron;
    struct sorted candidates; /* by id */
    int64_t checked;          /* later runs have yet to be looked through */
    struct runs runs;
};

static struct candidate *candidate_for(const struct retrying *retrying, const struct finished *run)
{
    const struct entry *entry = sorted_find(&retrying->candidates, run->event.id);

    return entry ? entry->item : NULL;
}

static int take_candidate(struct search *search, const struct finished *run)
{
    struct retrying *retrying = (struct retrying *)search;
    struct candidate *candidate = candidate_for(retrying, run);

    if (!candidate && (!(candidate = calloc(1, sizeof *candidate)) ||
                       sorted_add(&retrying->candidates, run->event.id, 0, candidate) != 0)) {
        free(candidate);
        return fail_memory();
    }
    if (candidate->number > run->number)
        return 0;
    candidate->number = run->number;
    candidate->line.size = 0;
    finished_write(&candidate->line, run);
    retrying->checked = min_i64(retrying->checked, run->number);
    return buffer_check(&candidate->line);
}

static int rule_out(struct search *search, const struct finished *run)
{
    struct candidate *candidate = candidate_for((struct retrying *)search, run);

    if (candidate && candidate->number < run->number)
        candidate->number = 0;
    return 0;
}

/* False if the run is not to be retried after all. */
static bool draft_retry(const struct state *state, const struct finished *run, int64_t now, struct draft *draft)
{
    const struct event *series = state_event(state, run->event.id);

    if (!series && run->status == WPCRON_STATUS_CANCELED && run->outcome == CANCELED) {
        *draft = run->event;
        draft->timestamp = max_i64(draft->timestamp, now);
    } else if (!series) {
        *draft = run->event;
        draft_clear_recurrence(draft);
        draft->timestamp = now;
    } else if (series->rule && !series->claim && !series->resume && series->occurrence == run->event.occurrence + 1) {
        event_draft(series, draft);
        draft->occurrence--; /* and so the same idempotency key */
        draft->resume = draft->timestamp;
        draft->timestamp = now;
    } else {
        return false;
    }
    draft->wordpress = series && series->wordpress; /* coming back must not replace anything */
    draft->attempts = min_i64(run->event.attempts + (run->status != WPCRON_STATUS_CANCELED), UINT16_MAX);
    return true;
}

/* Rules out the candidates that have run since the history was searched, if the tail goes back so far. */
static int64_t check_tail(struct retrying *retrying, const struct archive *archive, struct runs *runs)
{
    struct text tail = archive_tail(archive);
    struct text line;

    for (int64_t unchecked = archive->runs; unchecked > retrying->checked;) {
        if (!lines_take(&tail, true, &line))
            return SEALED_MEANWHILE;
        for (runs_open(runs, line); runs_next(runs); unchecked--)
            rule_out(&retrying->search, &runs->run);
        if (runs->scan.problem)
            return runs_check(runs);
    }
    return 0;
}

static int64_t decide_retry(struct state *state, struct changes *changes, void *request)
{
    struct retrying *retrying = request;
    struct runs *runs = &retrying->runs;
    struct cursor cursor = {0};
    struct draft draft;
    int64_t added = 0;
    int64_t result = check_tail(retrying, &state->archive, runs);

    for (const struct entry *entry = sorted_first(&retrying->candidates); entry && result == 0;
         entry = sorted_next(&retrying->candidates, &cursor)) {
        const struct candidate *candidate = entry->item;
        runs_open(runs, buffer_text(&candidate->line));
        if (!runs_next(runs)) {
            result = runs_check(runs);
        } else if (candidate->number && draft_retry(state, &runs->run, changes->now, &draft)) {
            added += !draft.resume;
            changes_put(changes, state, &draft);
        }
    }
    if (result == 0)
        result = check_room(retrying->cron, added);
    return result ? result : (int64_t)changes->count;
}

/* Rules out the candidates that have run since, and retries the others. */
static int64_t retry_candidates(wpcron *cron, struct matcher *later, void *request)
{
    struct retrying *retrying = request;
    int64_t result = SEALED_MEANWHILE;

    retrying->search = (struct search){.matcher = later, .visit = rule_out};
    while (result == SEALED_MEANWHILE) {
        later->query.after_run = retrying->checked;
        if ((result = history_search(&cron->history, &retrying->search)) >= 0) {
            retrying->checked = retrying->search.latest;
            result = ledger_write(&cron->ledger, decide_retry, retrying);
        }
    }
    return result;
}

static int64_t retry_matches(wpcron *cron, struct matcher *matcher, void *)
{
    struct retrying retrying = {
        .search = {.matcher = matcher, .visit = take_candidate}, .cron = cron, .checked = NEVER};
    struct cursor cursor = {0};
    int64_t result = check_clock(cron);

    matcher->query.status &= WPCRON_STATUS_FAILED | WPCRON_STATUS_CANCELED;
    if (result == 0 && (result = history_search(&cron->history, &retrying.search)) > 0)
        result = with_matcher(cron, NULL, &retrying, FINISHED, TO_READ, retry_candidates);
    for (struct entry *entry = sorted_first(&retrying.candidates); entry;
         entry = sorted_next(&retrying.candidates, &cursor)) {
        buffer_free(&((struct candidate *)entry->item)->line);
        free(entry->item);
    }
    sorted_free(&retrying.candidates);
    return result;
}

int64_t wpcron_retry(wpcron *cron, const wpcron_query *query)
{
    return with_matcher(cron, query, NULL, WPCRON_STATUS_FAILED, TO_CHANGE, retry_matches);
}

static int64_t clean_matches(wpcron *cron, struct matcher *matcher, void *)
{
    if (matcher->query.limit || matcher->query.offset)
        return fail_argument("cleaning takes no limit or offset");
    return history_clean(&cron->history, matcher);
}

int64_t wpcron_clean(wpcron *cron, const wpcron_query *query)
{
    return with_matcher(cron, query, NULL, FINISHED, TO_CHANGE, clean_matches);
}
