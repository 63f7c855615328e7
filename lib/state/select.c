#include "state/select.h"

#include <stdlib.h>

/* Descending picks are kept negated, so that there is one order to sort by. */
static int compare_picks(const void *left, const void *right)
{
    const struct pick *first = left;
    const struct pick *second = right;

    if (first->order != second->order)
        return first->order < second->order ? -1 : 1;
    return (first->id > second->id) - (first->id < second->id);
}

static size_t sort(struct selection *selection)
{
    const struct pick *picks = (const struct pick *)selection->picks.bytes;
    size_t count = selection->picks.size / sizeof *picks;
    size_t in_order = 1;

    while (in_order < count && compare_picks(&picks[in_order - 1], &picks[in_order]) <= 0)
        in_order++;
    if (in_order < count)
        qsort(selection->picks.bytes, count, sizeof *picks, compare_picks);
    return count;
}

static int64_t order_of(wpcron_order order, const struct match *match)
{
    switch (order) {
    case WPCRON_BY_TIME:
        return match->timestamp;
    case WPCRON_BY_ID:
        return 0;
    case WPCRON_BY_INTERVAL:
        return match->event->rule ? match->event->rule->interval : 0;
    case WPCRON_BY_PRIORITY:
        return lane_order(match->lane->priority, match->timestamp);
    default:
        return lane_order(match->lane->rank, match->timestamp);
    }
}

static enum step take(struct walk *walk, const struct match *match)
{
    struct selection *selection = (struct selection *)walk;
    const wpcron_query *query = &selection->matcher->query;
    int64_t sign = walk->backwards ? -1 : 1;
    struct pick pick = {sign * order_of(query->order, match), sign * match->id, match->status};

    if (selection->bounded && compare_picks(&pick, &selection->worst) > 0)
        return walk->takes_all ? STEP_ON : STEP_PAST_LANE;
    buffer_add(&selection->picks, &pick, sizeof pick);

    size_t wanted = (size_t)(min_i64(query->offset, INT32_MAX / 8) + min_i64(query->limit, INT32_MAX / 8));
    if (query->limit && selection->picks.size / sizeof pick >= 2 * wanted + 16) {
        sort(selection);
        selection->picks.size = wanted * sizeof pick;
        selection->worst = ((const struct pick *)selection->picks.bytes)[wanted - 1];
        selection->bounded = true;
    }
    return selection->picks.failed ? STEP_STOP : STEP_ON;
}

struct ranked {
    const char *name;
    struct lane *lane;
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct ranked *)left)->name, ((const struct ranked *)right)->name);
}

static bool rank_lanes(struct state *state, bool by_hook)
{
    struct ranked *lanes = calloc(state->lanes.count + 1, sizeof *lanes);
    size_t place = 0;
    size_t count = 0;
    int64_t rank = 0;

    if (!lanes)
        return false;
    for (struct lane *lane = NULL; (lane = table_next(&state->lanes, &place));)
        lanes[count++] = (struct ranked){by_hook ? lane->hook->name.bytes : lane->group.bytes, lane};
    qsort(lanes, count, sizeof *lanes, compare_names);
    for (size_t i = 0; i < count; i++) {
        rank += i && compare_names(&lanes[i - 1], &lanes[i]);
        lanes[i].lane->rank = rank;
    }
    free(lanes);
    return true;
}

bool select_collect(struct selection *selection, struct state *state)
{
    const wpcron_query *query = &selection->matcher->query;
    struct walk *walk = &selection->walk;

    walk->visit = take;
    walk->backwards = query->flags & WPCRON_DESCENDING;
    if (query->order == WPCRON_BY_HOOK || query->order == WPCRON_BY_GROUP) {
        walk->in_parts = false; /* ranks last only as long as the lock */
        selection->picks.failed |= !rank_lanes(state, query->order == WPCRON_BY_HOOK);
    }
    walk->takes_all = (walk->in_parts && !query->limit && !query->group) || query->order == WPCRON_BY_ID ||
                      query->order == WPCRON_BY_INTERVAL;
    return match_walk(selection->matcher, state, walk);
}

int64_t select_page(struct selection *selection, const struct pick **page)
{
    const wpcron_query *query = &selection->matcher->query;
    struct pick *picks = (struct pick *)selection->picks.bytes;
    int error = buffer_check(&selection->picks);
    int64_t count = error ? 0 : (int64_t)sort(selection) - query->offset;

    if (count <= 0)
        return error;
    if (query->limit)
        count = min_i64(count, query->limit);
    picks += query->offset;
    for (int64_t i = 0; i < count; i++)
        picks[i].id = llabs(picks[i].id);
    *page = picks;
    return count;
}
