#include "state/match.h"

#include "base/error.h"
#include "state/args.h"

enum {
    LANE_FLAGS = WPCRON_ONLY_PAUSED | WPCRON_ONLY_UNHANDLED,
    EVENT_FLAGS = WPCRON_ONLY_RECURRING | WPCRON_ONLY_DUPLICATES,
    FEW = 16,
    PART = 16384 /* events that a scan reads at a time */
};

static int check_query(const struct matcher *matcher)
{
    const wpcron_query *query = &matcher->query;
    int error = query->hook ? check_string(query->hook, "the hook") : 0;

    if (!error && matcher->group.size)
        error = check_string(query->group, "the group");
    if (error || (error = text_check_utf8(matcher->text, "the text to look for")))
        return error;
    if (query->id_count && !query->ids)
        return fail_null("the list of ids");
    if (query->offset < 0 || query->limit < 0 || query->order > WPCRON_BY_INTERVAL ||
        query->status & ~(unsigned)(LIVE | FINISHED))
        return fail_argument("the query's offset, limit, order or status is out of range");
    return 0;
}

static int add_ids(struct matcher *matcher, const wpcron_query *query)
{
    const int64_t *ids = query->ids;
    size_t count = query->id_count;

    if (!ids) {
        if (!query->id)
            return 0;
        ids = &query->id;
        count = 1;
    }
    matcher->by_id = true;
    for (; count--; ids++) {
        if ((query->id && *ids != query->id) || sorted_find(&matcher->ids, *ids))
            continue;

        int error = sorted_add(&matcher->ids, *ids, 0, NULL);
        if (error)
            return error;
    }
    return 0;
}

int matcher_open(struct matcher *matcher, const struct state *state, const wpcron_query *query, unsigned status)
{
    struct buffer *strings = &matcher->strings;
    wpcron_query *own = &matcher->query;

    memset(matcher, 0, offsetof(struct matcher, room));
    *strings = BUFFER_ON(matcher->room);
    if (query)
        *own = *query;
    own->status = own->status ? own->status : status;
    own->since = max_i64(min_i64(own->since, LAST_TIMESTAMP + 1), 0);
    own->until = own->until ? max_i64(min_i64(own->until, LAST_TIMESTAMP), -1) : LAST_TIMESTAMP;
    matcher->key.hook = text_of(own->hook);
    matcher->group = text_of(own->group);
    matcher->text = text_of(own->text);

    int error = check_query(matcher);
    if (!error && own->args)
        error = args_write(strings, own->args, INT32_MAX);
    if (error)
        return error;

    size_t args_size = strings->size;
    if (matcher->text.size) {
        buffer_format(strings, "$", matcher->text);
        if ((error = buffer_check(strings)))
            return error;
        matcher->escaped = (struct text){strings->bytes + args_size + 1, strings->size - args_size - 2};
    }
    if (own->args)
        key_make(state, matcher->key.hook, (struct text){strings->bytes, args_size}, &matcher->key);
    return add_ids(matcher, own);
}

void matcher_for_key(struct matcher *matcher, const struct key *key, const char *group)
{
    memset(matcher, 0, offsetof(struct matcher, room));
    matcher->query.hook = key->hook.bytes;
    matcher->query.group = group;
    matcher->query.status = LIVE;
    matcher->query.until = LAST_TIMESTAMP;
    matcher->key = *key;
    matcher->group = text_of(group);
}

void matcher_close(struct matcher *matcher)
{
    sorted_free(&matcher->ids);
    buffer_free(&matcher->strings);
}

/* Whether events of one lane can differ in matching, other than by time. */
static bool reads_events(const struct matcher *matcher)
{
    return matcher->by_id || matcher->key.args.size || matcher->text.size || matcher->query.flags & EVENT_FLAGS;
}

bool matcher_reads_fields(const struct matcher *matcher)
{
    return reads_events(matcher) || matcher->key.hook.bytes || matcher->query.group;
}

bool match_status(const struct matcher *matcher, unsigned status, int64_t time)
{
    return status & matcher->query.status && time >= matcher->query.since && time <= matcher->query.until;
}

static bool match_names(const struct matcher *matcher, struct text hook, struct text group)
{
    return (!matcher->key.hook.bytes || text_equal(matcher->key.hook, hook)) &&
           (!matcher->query.group || text_equal(matcher->group, group));
}

static bool match_args(const struct matcher *matcher, const struct state *state, struct text args)
{
    struct key key;

    if (args.size != matcher->key.args.size)
        return false;
    key_make(state, matcher->key.hook, args, &key);
    return key.hash == matcher->key.hash && args_equal(args, matcher->key.args);
}

/* People look both for what a string holds and for JSON as it is shown. */
bool match_might_contain(const struct matcher *matcher, struct text json)
{
    return text_contains(json, matcher->text) ||
           (matcher->escaped.size != matcher->text.size && text_contains(json, matcher->escaped));
}

bool match_fields(const struct matcher *matcher, const struct state *state, const struct draft *draft, struct text note)
{
    return (!matcher->by_id || sorted_find(&matcher->ids, draft->id)) &&
           match_names(matcher, draft->hook, draft->group) &&
           (!(matcher->query.flags & EVENT_FLAGS) || draft_recurs(draft)) &&
           (!matcher->key.args.size || match_args(matcher, state, draft->args)) &&
           (!matcher->text.size || text_contains(draft->hook, matcher->text) ||
            text_contains(draft->group, matcher->text) || match_might_contain(matcher, draft->args) ||
            match_might_contain(matcher, note));
}

static bool match_lane(const struct matcher *matcher, const struct state *state, const struct lane *lane)
{
    static_assert((unsigned)WPCRON_ONLY_PAUSED == WPCRON_PAUSED && (unsigned)WPCRON_ONLY_UNHANDLED == WPCRON_UNHANDLED);
    unsigned wanted = matcher->query.flags & LANE_FLAGS;

    return match_names(matcher, lane->hook->name, lane->group) &&
           (!wanted || (lane_flags(state, lane) & wanted) == wanted);
}

static int64_t shown_time(const struct event *event, unsigned status)
{
    return event->claim && (status == WPCRON_STATUS_IN_PROGRESS || !event->rule) ? event->claim->timestamp
                                                                                 : event->timestamp;
}

bool match_event(const struct matcher *matcher, const struct state *state, const struct event *event, unsigned status)
{
    struct draft draft;

    if (!(status == WPCRON_STATUS_PENDING ? event_is_pending(event) : event_is_running(event)) ||
        !match_status(matcher, status, shown_time(event, status)) || !match_lane(matcher, state, event->lane))
        return false;
    if (!reads_events(matcher))
        return true;
    event_draft(event, &draft);
    return match_fields(matcher, state, &draft, (struct text){0}) &&
           (!(matcher->query.flags & WPCRON_ONLY_DUPLICATES) || keys_repeats(state, event));
}

int match_copy(const struct state *state, const struct event *event, unsigned status, struct copy *copy)
{
    struct draft draft;

    event_draft(event, &draft);
    draft.timestamp = shown_time(event, status);
    int error = copy_fill(copy, &draft, status);
    copy->event.flags |= lane_flags(state, event->lane);
    return error;
}

struct walker {
    const struct matcher *matcher;
    const struct state *state;
    struct walk *walk;
    bool stopped;
};

static enum step visit(struct walker *walker, const struct match *match)
{
    enum step step = walker->stopped ? STEP_STOP : walker->walk->visit(walker->walk, match);

    walker->stopped = step == STEP_STOP;
    return step;
}

static enum step offer(struct walker *walker, struct event *event)
{
    enum step step = STEP_ON;

    for (unsigned status = WPCRON_STATUS_PENDING; event && status & LIVE; status <<= 1) {
        if (match_event(walker->matcher, walker->state, event, status))
            step = visit(walker, &(struct match){event, event->lane, event->id, shown_time(event, status), status});
        if (!event->claim)
            break;
    }
    return step;
}

static void walk_key(struct walker *walker)
{
    const struct matcher *matcher = walker->matcher;

    for (int series = 0; series < 2; series++) {
        struct event *event = NULL;
        while ((event = keys_next(walker->state, &matcher->key, series, matcher->query.since, event)) &&
               event->timestamp <= matcher->query.until) {
            if (!event->claim && offer(walker, event) == STEP_STOP)
                return;
        }
    }
}

static const struct entry *step_on(const struct sorted *events, bool backwards, struct cursor *cursor)
{
    return backwards ? sorted_previous(events, cursor) : sorted_next(events, cursor);
}

/* The first entry from the key on or, backwards, the last before it. */
static const struct entry *start_at(const struct sorted *events, int64_t key, bool backwards, struct cursor *cursor)
{
    const struct entry *entry = sorted_seek(events, key, 0, cursor);

    return backwards ? sorted_previous(events, cursor) : entry;
}

static void walk_lane(struct walker *walker, const struct lane *lane)
{
    const wpcron_query *query = &walker->matcher->query;
    const struct sorted *events = &lane->events;
    bool whole = !reads_events(walker->matcher);
    bool backwards = walker->walk->backwards;
    struct cursor cursor;

    if (!match_lane(walker->matcher, walker->state, lane))
        return;
    if (whole && walker->walk->visit_lane) {
        walker->walk->visit_lane(walker->walk, lane);
        return;
    }

    const struct entry *entry = start_at(events, backwards ? query->until + 1 : query->since, backwards, &cursor);
    while (entry && entry->major >= query->since && entry->major <= query->until) {
        struct match match = {entry->item, lane, entry->minor, entry->major, WPCRON_STATUS_PENDING};
        if ((whole ? visit(walker, &match) : offer(walker, entry->item)) != STEP_ON)
            break;
        entry = step_on(events, backwards, &cursor);
    }
}

/* By id, which is the order in memory and the one order that lasts while the lock is let go. */
static bool scan_all(struct walker *walker)
{
    const struct sorted *events = &walker->state->events;
    struct cursor cursor;
    size_t read = 0;
    bool backwards = walker->walk->backwards;
    int64_t after = walker->walk->after;

    if (!after)
        walker->walk->last = walker->state->last_id;
    for (const struct entry *entry =
             start_at(events, backwards ? (after ? after : NEVER) : after + 1, backwards, &cursor);
         entry && entry->major <= walker->walk->last && !walker->stopped; entry = step_on(events, backwards, &cursor)) {
        if (walker->walk->in_parts && read++ == PART)
            return false;
        sorted_prefetch(events, cursor);
        offer(walker, entry->item);
        walker->walk->after = entry->major;
    }
    return true;
}

/* Whether so many events have to be read that a scan in parts is the better way. */
static bool needs_scan(const struct matcher *matcher, const struct state *state, const struct hook *hook, bool reads)
{
    size_t candidates = 0;
    size_t place = 0;

    if (!(reads || reads_events(matcher)) || (hook && matcher->key.args.size))
        return false;
    for (const struct lane *lane = NULL; (lane = lanes_next(state, hook, lane, &place));) {
        if (match_lane(matcher, state, lane))
            candidates += sorted_count(&lane->events, matcher->query.since, matcher->query.until);
    }
    return candidates > PART && candidates > state->events.count / 8;
}

/* How many events the query's group has; with `visit`, walks them too. */
static size_t walk_group(struct walker *walker, const struct hook *hook, bool visit)
{
    size_t count = 0;

    for (int64_t priority = hook->last_priority; priority > 0; priority--) {
        const struct lane *lane = state_lane(walker->state, hook, walker->matcher->group, priority);
        count += lane ? lane->references : 0;
        if (lane && visit)
            walk_lane(walker, lane);
    }
    return count;
}

static void walk_unclaimed(struct walker *walker, const struct hook *hook)
{
    const struct matcher *matcher = walker->matcher;
    bool by_group = hook && matcher->query.group;
    size_t place = 0;

    /* Either the args or the group may be what all of a hook's events share, so the rarer leads. */
    if (hook && matcher->key.args.size) {
        size_t with_key = keys_count(walker->state, &matcher->key);
        if (!by_group || with_key < FEW || with_key < walk_group(walker, hook, false)) {
            walk_key(walker);
            return;
        }
    }
    if (by_group) {
        walk_group(walker, hook, true);
        return;
    }
    for (const struct lane *lane = NULL; !walker->stopped && (lane = lanes_next(walker->state, hook, lane, &place));)
        walk_lane(walker, lane);
}

bool match_walk(const struct matcher *matcher, const struct state *state, struct walk *walk)
{
    struct walker walker = {matcher, state, walk, false};
    const struct hook *hook = matcher->key.hook.bytes ? state_hook(state, matcher->key.hook) : NULL;
    bool pending = matcher->query.status & WPCRON_STATUS_PENDING;
    struct cursor cursor = {0};

    if ((matcher->key.hook.bytes && !hook) || (matcher->query.flags & WPCRON_ONLY_DUPLICATES && !state->crowded))
        return true;
    if (matcher->by_id) {
        for (const struct entry *id = sorted_first(&matcher->ids); id; id = sorted_next(&matcher->ids, &cursor))
            offer(&walker, state_event(state, id->major));
        return true;
    }
    if (walk->after || (pending && needs_scan(matcher, state, hook, walk->takes_all)))
        return scan_all(&walker);

    if (pending)
        walk_unclaimed(&walker, hook);
    for (const struct lease *lease = !hook || hook->running ? state->leases : NULL; lease; lease = lease->next) {
        for (size_t i = 0; i < lease->count; i++) {
            struct event *event = lease->claims[i].event;
            if (event && (!hook || !matcher->key.args.size || event->key == matcher->key.hash))
                offer(&walker, event);
        }
    }
    return true;
}
