/* A search goes by run number, which stays true while segments are sealed, joined and dropped beside it. */
#include "history/history.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    ENDED = 1
};

struct searcher {
    struct history *history;
    struct search *search;
    const wpcron_query *query;
    bool descending;
    int64_t above; /* the runs still to be read lie above this number, and up to `through` */
    int64_t through;
    int64_t offset;
    struct buffer segments;
    struct buffer tail;
};

static int64_t count_in(const struct segment *segment, unsigned statuses)
{
    int64_t count = 0;

    for (int i = 0; i < FINISHED_STATUSES; i++)
        count += statuses & (unsigned)WPCRON_STATUS_COMPLETE << i ? segment->counts[i] : 0;
    return count;
}

bool segment_may_match(const struct segment *segment, const struct matcher *matcher)
{
    const wpcron_query *query = &matcher->query;
    int64_t names = (query->hook ? archive_hook_bit(matcher->key.hook) : 0) |
                    (query->group && *query->group ? archive_hook_bit(text_of(query->group)) : 0);

    return count_in(segment, query->status) && segment->newest >= query->since && segment->oldest <= query->until &&
           segment->last > query->after_run && (segment->hooks & names) == names;
}

int line_matches(const struct history *history, const struct matcher *matcher, struct text line, bool whole,
                 struct finished *run, struct finished_room *room)
{
    struct scan scan = scan_of(line);
    bool by_fields = matcher_reads_fields(matcher);

    finished_read_head(&scan, run);
    if (!scan.problem && (!match_status(matcher, run->status, run->started_ms / 1000) ||
                          run->number <= matcher->query.after_run || !match_might_contain(matcher, line)))
        return 0;
    room->event.trusted = true;
    if (whole || by_fields)
        finished_read_rest(&scan, run, room);
    if (scan.problem)
        return fail_within(scan_check(&scan, line), "cannot read a finished run");
    return !by_fields || match_fields(matcher, &history->ledger->state, &run->event, run->note);
}

void search_count(struct search *search, int64_t time, int64_t matches)
{
    search->found += matches;
    if (search->counts)
        search->counts[(time - search->matcher->query.since) / search->step] += matches;
}

int64_t search_period_end(const struct search *search, int64_t time)
{
    const wpcron_query *query = &search->matcher->query;

    if (!search->counts)
        return query->until;
    return min_i64(time - (time - query->since) % search->step + search->step - 1, query->until);
}

static int search_lines(struct searcher *searcher, struct text lines)
{
    struct search *search = searcher->search;
    struct finished_room room;
    struct finished run;
    struct text line;

    while (lines_take(&lines, searcher->descending, &line)) {
        int result =
            line_matches(searcher->history, search->matcher, line, search->visit && !searcher->offset, &run, &room);
        if (result < 0)
            return result;
        if (result == 0 || run.number <= searcher->above || run.number > searcher->through)
            continue;
        if (searcher->offset) {
            searcher->offset--;
            continue;
        }
        search_count(search, run.started_ms / 1000, 1);
        if (search->visit && ((result = search->visit(search, &run, line)) || search->found == searcher->query->limit))
            return result < 0 ? result : ENDED;
    }
    return 0;
}

/* Counts or skips a segment from its summary, where that says enough. */
static bool pass_over(struct searcher *searcher, const struct segment *segment)
{
    const wpcron_query *query = searcher->query;
    int64_t runs = count_in(segment, query->status);

    if (matcher_reads_fields(searcher->search->matcher) || segment->first <= searcher->above ||
        segment->last > searcher->through || segment->oldest < query->since || segment->newest > query->until)
        return false;
    if (searcher->search->visit) {
        if (runs > searcher->offset)
            return false;
        searcher->offset -= runs;
        return true;
    }
    if (segment->newest > search_period_end(searcher->search, segment->oldest))
        return false;
    search_count(searcher->search, segment->oldest, runs);
    return true;
}

static int search_segment(struct searcher *searcher, const struct segment *segment)
{
    struct lines lines;

    if (segment->last <= searcher->above || segment->first > searcher->through ||
        !segment_may_match(segment, searcher->search->matcher) || pass_over(searcher, segment))
        return 0;

    int result = segment_load(searcher->history->ledger, segment, &lines);
    if (result == 0)
        result = search_lines(searcher, lines.text);
    free(lines.owner);
    return result;
}

/* WPCRON_NOT_FOUND if a segment has gone, with the bounds moved past all that was read. */
static int search_listed(struct searcher *searcher)
{
    const struct segment *segments = (const struct segment *)searcher->segments.bytes;
    size_t size = searcher->segments.size / sizeof *segments;
    int result = searcher->descending ? search_lines(searcher, buffer_text(&searcher->tail)) : 0;

    for (size_t i = 0; i < size && result == 0; i++) {
        const struct segment *segment = &segments[searcher->descending ? size - 1 - i : i];
        if (searcher->descending)
            searcher->through = min_i64(searcher->through, segment->last);
        result = search_segment(searcher, segment);
        if (!searcher->descending && result == 0)
            searcher->above = max_i64(searcher->above, segment->last);
    }
    return result || searcher->descending ? result : search_lines(searcher, buffer_text(&searcher->tail));
}

static int take_list(struct searcher *searcher)
{
    struct ledger *ledger = searcher->history->ledger;
    const struct archive *archive = &ledger->state.archive;
    int error = ledger_enter(ledger);

    if (!error) {
        struct text tail = archive_tail(archive);
        searcher->segments.size = searcher->tail.size = 0;
        buffer_add(&searcher->segments, archive->segments.bytes, archive->segments.size);
        buffer_add(&searcher->tail, tail.bytes, tail.size);
        if (searcher->through == NEVER)
            searcher->through = searcher->search->latest = archive->runs;
        error = searcher->segments.failed ? fail_memory() : buffer_check(&searcher->tail);
    }
    return (int)ledger_leave(ledger, error);
}

int64_t history_search(struct history *history, struct search *search)
{
    const wpcron_query *query = &search->matcher->query;
    struct searcher searcher = {
        .history = history,
        .search = search,
        .query = query,
        .descending = query->flags & WPCRON_DESCENDING,
        .above = query->after_run,
        .through = NEVER,
        .offset = search->visit ? query->offset : 0,
    };
    int result = WPCRON_NOT_FOUND;

    while (result == WPCRON_NOT_FOUND && (result = take_list(&searcher)) == 0)
        result = search_listed(&searcher);
    buffer_free(&searcher.segments);
    buffer_free(&searcher.tail);
    return result < 0 ? result : search->found;
}
