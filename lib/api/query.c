/* Listing and counting. A long scan lets go of the lock now and then, and no visitor is called under it. */
#include "api/handle.h"

#include <sched.h>

int walk_in_parts(wpcron *cron, bool (*part)(void *work, struct state *state), void *work)
{
    struct ledger *ledger = &cron->ledger;
    int error = ledger_enter(ledger);

    while (!error && !part(work, &ledger->state)) {
        ledger_leave(ledger, 0);
        sched_yield(); /* a mutex is not fair, so whoever waits for it is given the time to take it */
        ledger_lock(ledger);
        error = ledger->loaded ? 0 : ledger_catch_up(ledger);
    }
    return (int)ledger_leave(ledger, error);
}

static bool collect(void *selection, struct state *state)
{
    return select_collect(selection, state);
}

/* 1 with a copy, or 0 if the event no longer matches. */
static int fetch(wpcron *cron, const struct matcher *matcher, const struct pick *pick, struct copy *copy)
{
    struct ledger *ledger = &cron->ledger;

    ledger_lock(ledger);
    int error = ledger->loaded ? 0 : ledger_catch_up(ledger);
    const struct event *event = error ? NULL : state_event(&ledger->state, pick->id);
    bool matches = event && match_event(matcher, &ledger->state, event, pick->status);
    if (matches)
        error = match_copy(&ledger->state, event, pick->status, copy);
    ledger_leave(ledger, error);
    if (matches && !error)
        error = copy_parse(copy);
    return error ? error : matches;
}

static int64_t visit_page(wpcron *cron, struct selection *selection, wpcron_action *visit, void *data)
{
    const struct pick *page = NULL;
    int64_t count = select_page(selection, &page);
    int64_t visited = 0;
    struct copy copy = {0};
    struct frame frame;

    hooks_enter(&cron->hooks, &frame);
    for (int64_t i = 0; i < count; i++) {
        int result = fetch(cron, selection->matcher, &page[i], &copy);
        if (result < 0)
            count = result;
        visited += result > 0;
        if (result > 0 && visit(cron, &copy.event, data) != 0)
            break;
    }
    hooks_leave(&cron->hooks, &frame);
    copy_free(&copy);
    return count < 0 ? count : visited;
}

static int open_query(struct matcher *matcher, wpcron *cron, const wpcron_query *query, unsigned statuses,
                      unsigned usual)
{
    int error = matcher_open(matcher, &cron->ledger.state, query, usual);

    if (!error && !(matcher->query.status & statuses))
        error = wpcron_fail(WPCRON_INVALID_ARGUMENT, "wpcron_each() lists pending and running events, and "
                                                     "wpcron_each_run() finished runs");
    return error;
}

int64_t wpcron_each(wpcron *cron, const wpcron_query *query, wpcron_action *visit, void *data)
{
    struct matcher matcher;
    struct selection selection = {.walk.in_parts = true, .matcher = &matcher};

    if (!cron || !visit)
        return fail_null(cron ? "the visitor" : "the handle");

    int64_t result = open_query(&matcher, cron, query, LIVE, WPCRON_STATUS_PENDING);
    if (result == 0 && (result = walk_in_parts(cron, collect, &selection)) == 0)
        result = visit_page(cron, &selection, visit, data);
    buffer_free(&selection.picks);
    matcher_close(&matcher);
    return result;
}

int64_t wpcron_get_ready_cron_jobs(wpcron *cron, wpcron_action *visit, void *data)
{
    return cron ? wpcron_each(cron, &(wpcron_query){.until = max_i64(wpcron_now(cron), 1)}, visit, data)
                : fail_no_handle();
}

struct listing {
    struct search search;
    wpcron *cron;
    wpcron_run_visitor *visit;
    void *data;
    struct view view;
};

static int show_run(struct search *search, const struct finished *run, struct text line)
{
    struct listing *listing = (struct listing *)search;
    int error = view_fill(&listing->view, run);

    (void)line;
    return error ? error : listing->visit(listing->cron, &listing->view.run, listing->data) != 0;
}

int64_t wpcron_each_run(wpcron *cron, const wpcron_query *query, wpcron_run_visitor *visit, void *data)
{
    struct matcher matcher;
    struct listing listing = {
        .search = {.matcher = &matcher, .visit = show_run}, .cron = cron, .visit = visit, .data = data};
    struct frame frame;

    if (!cron || !visit)
        return fail_null(cron ? "the visitor" : "the handle");

    int64_t result = open_query(&matcher, cron, query, FINISHED, FINISHED);
    hooks_enter(&cron->hooks, &frame);
    if (result == 0)
        result = history_search(&cron->history, &listing.search);
    hooks_leave(&cron->hooks, &frame);
    view_free(&listing.view);
    matcher_close(&matcher);
    return result;
}

struct counter {
    struct walk walk;
    struct search search;
    int64_t total;
};

static enum step count_event(struct walk *walk, const struct match *match)
{
    struct counter *counter = (struct counter *)walk;
    const struct search *search = &counter->search;

    counter->total++;
    if (search->counts)
        search->counts[(match->timestamp - search->matcher->query.since) / search->step]++;
    return STEP_ON;
}

static void count_lane(struct walk *walk, const struct lane *lane)
{
    struct counter *counter = (struct counter *)walk;
    const struct search *search = &counter->search;
    const wpcron_query *query = &search->matcher->query;

    for (const struct entry *first = sorted_seek(&lane->events, query->since, 0, NULL);
         first && first->major <= query->until;) {
        int64_t period = search->counts ? (first->major - query->since) / search->step : 0;
        int64_t end =
            search->counts ? min_i64(query->since + (period + 1) * search->step - 1, query->until) : query->until;
        int64_t count = (int64_t)sorted_count(&lane->events, first->major, end);

        counter->total += count;
        if (search->counts)
            search->counts[period] += count;
        first = sorted_seek(&lane->events, end + 1, 0, NULL);
    }
}

static bool count_part(void *work, struct state *state)
{
    struct counter *counter = work;

    return match_walk(counter->search.matcher, state, &counter->walk);
}

static int64_t count(wpcron *cron, const wpcron_query *query, int64_t step, int64_t *counts, size_t size)
{
    struct matcher matcher;
    struct counter counter = {
        .walk = {.visit = count_event, .visit_lane = count_lane, .in_parts = true},
        .search = {.matcher = &matcher, .step = step},
    };
    int64_t result = matcher_open(&matcher, &cron->ledger.state, query, WPCRON_STATUS_PENDING);

    counter.search.counts = counts;
    if (counts)
        matcher.query.until = min_i64(matcher.query.until, matcher.query.since + step * (int64_t)size - 1);
    if (result == 0 && matcher.query.status & LIVE)
        result = walk_in_parts(cron, count_part, &counter);
    if (result == 0 && matcher.query.status & FINISHED)
        result = history_search(&cron->history, &counter.search);
    matcher_close(&matcher);
    return result < 0 ? result : result + counter.total;
}

int64_t wpcron_count(wpcron *cron, const wpcron_query *query)
{
    return cron ? count(cron, query, 0, NULL, 0) : fail_no_handle();
}

int64_t wpcron_histogram(wpcron *cron, const wpcron_query *query, int64_t step, int64_t *counts, size_t size)
{
    enum {
        MOST_PERIODS = 1 << 20
    };

    if (!cron || !query || !counts)
        return fail_null(!cron ? "the handle" : !query ? "the query" : "the place for the counts");
    if (step < 1 || step > LAST_TIMESTAMP || size < 1 || size > MOST_PERIODS || query->since < 0)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "a histogram has 1 to %d periods of a second or more, from 1970 on",
                           MOST_PERIODS);
    memset(counts, 0, size * sizeof *counts);
    return count(cron, query, step, counts, size);
}
