/* Listing and counting. A long scan lets go of the lock now and then, and no visitor is called under it. */
#include "api/handle.h"

static int check_conditions(const struct matcher *matcher, const wpcron_query *query)
{
    if (!query)
        return fail_null("the query");
    if (matcher_reads_fields(matcher) || query->since || query->until || query->after_run || query->status ||
        query->flags & ~(unsigned)WPCRON_DESCENDING)
        return 0;
    return fail_argument("the query has no condition, nor WPCRON_EVERYTHING");
}

int use_keys_for(wpcron *cron, const struct matcher *matcher)
{
    bool by_key = matcher->key.hook.bytes && matcher->key.args.size && matcher->query.status & WPCRON_STATUS_PENDING;

    return by_key ? ledger_use_keys(&cron->ledger) : 0;
}

int64_t with_matcher(wpcron *cron, const wpcron_query *query, void *request, unsigned status, enum purpose purpose,
                     matcher_work *work)
{
    struct matcher matcher;

    if (!cron)
        return fail_no_handle();

    int error = matcher_open(&matcher, &cron->ledger.state, query, status);
    if (!error && purpose == TO_CHANGE)
        error = check_conditions(&matcher, query);
    if (!error)
        error = use_keys_for(cron, &matcher);
    int64_t result = error ? error : work(cron, &matcher, request);
    matcher_close(&matcher);
    return result;
}

/* With the lock taken again: reads the store only if the state has been dropped meanwhile. */
static int resume(struct ledger *ledger)
{
    return ledger->loaded ? 0 : ledger_catch_up(ledger);
}

int walk_in_parts(wpcron *cron, bool (*part)(void *work, struct state *state), void *work)
{
    struct ledger *ledger = &cron->ledger;
    int error = ledger_enter(ledger);

    while (!error && !part(work, &ledger->state)) {
        ledger_pause(ledger);
        error = resume(ledger);
    }
    return (int)ledger_leave(ledger, error);
}

static bool collect(void *selection, struct state *state)
{
    return select_collect(selection, state);
}

/* 1 with a copy, or 0 if the event no longer matches. */
OUT_OF_LINE static int fetch(wpcron *cron, const struct matcher *matcher, const struct pick *pick, struct copy *copy)
{
    struct ledger *ledger = &cron->ledger;

    ledger_lock(ledger);
    int error = resume(ledger);
    const struct event *event = error ? NULL : state_event(&ledger->state, pick->id);
    bool matches = event && match_event(matcher, &ledger->state, event, pick->status);

    if (matches)
        error = match_copy(&ledger->state, event, pick->status, copy);
    ledger_leave(ledger, error);
    if (matches && !error)
        error = copy_parse(copy);
    return error ? error : matches;
}

/* A host's visitor, of one kind or the other. */
struct visitor {
    wpcron_action *event;
    wpcron_run_visitor *run;
    void *data;
};

static int64_t visit_page(wpcron *cron, struct selection *selection, const struct visitor *visitor)
{
    const struct pick *page = NULL;
    int64_t count = select_page(selection, &page);
    int64_t visited = 0;
    struct copy copy = {0};

    for (int64_t i = 0; i < count; i++) {
        int result = fetch(cron, selection->matcher, &page[i], &copy);
        if (result < 0)
            count = result;
        visited += result > 0;
        if (result > 0 && visitor->event(cron, &copy.event, visitor->data) != 0)
            break;
    }
    copy_free(&copy);
    return count < 0 ? count : visited;
}

static int64_t list_events(wpcron *cron, const struct matcher *matcher, const struct visitor *visitor)
{
    struct selection selection = {.walk.in_parts = true, .matcher = matcher};
    int64_t result = walk_in_parts(cron, collect, &selection);

    if (result == 0)
        result = visit_page(cron, &selection, visitor);
    buffer_free(&selection.picks);
    return result;
}

struct listing {
    struct search search;
    wpcron *cron;
    const struct visitor *visitor;
    struct view view;
};

static int show_run(struct search *search, const struct finished *run)
{
    struct listing *listing = (struct listing *)search;
    int error = view_fill(&listing->view, run);

    return error ? error : listing->visitor->run(listing->cron, &listing->view.run, listing->visitor->data) != 0;
}

static int64_t list_runs(wpcron *cron, const struct matcher *matcher, const struct visitor *visitor)
{
    struct listing listing = {.search = {.matcher = matcher, .visit = show_run}, .cron = cron, .visitor = visitor};
    int64_t result = history_search(&cron->history, &listing.search);

    view_free(&listing.view);
    return result;
}

static int64_t list(wpcron *cron, struct matcher *matcher, void *request)
{
    const struct visitor *visitor = request;
    struct frame frame;

    if (!visitor->event && !visitor->run)
        return fail_null("the visitor");
    if (!(matcher->query.status & (visitor->event ? LIVE : FINISHED)))
        return fail_argument("wpcron_each() lists events, and wpcron_each_run() finished runs");

    hooks_enter(&cron->hooks, &frame);
    int64_t result = visitor->event ? list_events(cron, matcher, visitor) : list_runs(cron, matcher, visitor);
    hooks_leave(&cron->hooks, &frame);
    return result;
}

int64_t wpcron_each(wpcron *cron, const wpcron_query *query, wpcron_action *visit, void *data)
{
    return with_matcher(cron, query, &(struct visitor){visit, NULL, data}, WPCRON_STATUS_PENDING, TO_READ, list);
}

int64_t wpcron_get_ready_cron_jobs(wpcron *cron, wpcron_action *visit, void *data)
{
    return wpcron_each(cron, &(wpcron_query){.until = max_i64(wpcron_now(cron), 1)}, visit, data);
}

int64_t wpcron_each_run(wpcron *cron, const wpcron_query *query, wpcron_run_visitor *visit, void *data)
{
    return with_matcher(cron, query, &(struct visitor){NULL, visit, data}, FINISHED, TO_READ, list);
}

struct counter {
    struct walk walk;
    struct search search;
};

static enum step count_event(struct walk *walk, const struct match *match)
{
    search_count(&((struct counter *)walk)->search, match->timestamp, 1);
    return STEP_ON;
}

static void count_lane(struct walk *walk, const struct lane *lane)
{
    struct search *search = &((struct counter *)walk)->search;
    const wpcron_query *query = &search->matcher->query;
    const struct entry *first = NULL;

    for (int64_t end = query->since - 1;
         (first = sorted_seek(&lane->events, end + 1, 0, NULL)) && first->major <= query->until;) {
        end = search_period_end(search, first->major);
        search_count(search, first->major, (int64_t)sorted_count(&lane->events, first->major, end));
    }
}

static bool count_part(void *work, struct state *state)
{
    struct counter *counter = work;

    return match_walk(counter->search.matcher, state, &counter->walk);
}

struct periods {
    int64_t step;
    int64_t *counts;
    int64_t size;
};

static int64_t count(wpcron *cron, struct matcher *matcher, void *request)
{
    const struct periods *periods = request;
    struct counter counter = {
        .walk = {.visit = count_event, .visit_lane = count_lane, .in_parts = true},
        .search.matcher = matcher,
    };

    if (periods) {
        counter.search.step = periods->step;
        counter.search.counts = periods->counts;
        matcher->query.until = min_i64(matcher->query.until, matcher->query.since + periods->step * periods->size - 1);
    }

    int error = matcher->query.status & LIVE ? walk_in_parts(cron, count_part, &counter) : 0;
    if (error)
        return error;
    return matcher->query.status & FINISHED ? history_search(&cron->history, &counter.search) : counter.search.found;
}

int64_t wpcron_count(wpcron *cron, const wpcron_query *query)
{
    return with_matcher(cron, query, NULL, WPCRON_STATUS_PENDING, TO_READ, count);
}

int64_t wpcron_histogram(wpcron *cron, const wpcron_query *query, int64_t step, int64_t *counts, size_t size)
{
    enum {
        MOST_PERIODS = 1 << 20
    };

    if (!query || !counts)
        return query ? fail_no_place(cron, "counts") : fail_null("the query");
    if (step < 1 || step > LAST_TIMESTAMP || size < 1 || size > MOST_PERIODS || query->since < 0)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "a histogram has 1 to %d periods of 1 s or more, from 1970 on",
                           MOST_PERIODS);
    memset(counts, 0, size * sizeof *counts);
    return with_matcher(cron, query, &(struct periods){step, counts, (int64_t)size}, WPCRON_STATUS_PENDING, TO_READ,
                        count);
}
