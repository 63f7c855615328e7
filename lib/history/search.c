/* A search goes by run number, which stays true while segments are sealed, joined and dropped beside it. */
#include "history/history.h"

#include "base/error.h"

#include <stdlib.h>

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
    int64_t names = archive_name_bits(matcher->key.hook, matcher->group);

    return count_in(segment, query->status) && segment->newest >= query->since && segment->oldest <= query->until &&
           segment->last > query->after_run && (segment->hooks & names) == names;
}

bool run_matches(const struct history *history, const struct matcher *matcher, const struct finished *run)
{
    return match_status(matcher, run->status, run->started_ms / 1000) && run->number > matcher->query.after_run &&
           match_fields(matcher, &history->ledger->state, &run->event, run->note);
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

/* Counts or skips runs by their summary, where that says enough. */
OUT_OF_LINE static bool pass_over(struct searcher *searcher, const struct segment *segment)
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

/* Whether the runs of a segment, or of a line, have to be read. */
static bool needs_reading(struct searcher *searcher, const struct segment *summary)
{
    return summary->last > searcher->above && summary->first <= searcher->through &&
           segment_may_match(summary, searcher->search->matcher) && !pass_over(searcher, summary);
}

static int take_match(struct searcher *searcher, const struct finished *run)
{
    struct search *search = searcher->search;

    if (searcher->offset) {
        searcher->offset--;
        return 0;
    }
    search_count(search, run->started_ms / 1000, 1);
    if (!search->visit)
        return 0;

    int result = search->visit(search, run);
    return result < 0 ? result : result || search->found == searcher->query->limit;
}

static int search_lines(struct searcher *searcher, struct text lines);

/* A line reads only forwards. To turn it, the matches before its last run get a line each.
 * NOLINTNEXTLINE(misc-no-recursion): those need no turning */
static int search_line(struct searcher *searcher, struct text line)
{
    struct buffer apart = {0};
    struct runs runs;
    struct finished *run = &runs.run;
    int result = 0;

    for (runs_open(&runs, line); result == 0 && runs_next(&runs);) {
        if (run->number <= searcher->above || run->number > searcher->through ||
            !run_matches(searcher->history, searcher->search->matcher, run))
            continue;
        run->before.id = 0;
        if (searcher->descending && runs.scan.end - runs.scan.at > 2) /* more than the line's end follows */
            finished_write(&apart, run);
        else
            result = take_match(searcher, run);
    }
    if (result == 0 && (result = runs_check(&runs)) == 0 && (result = buffer_check(&apart)) == 0)
        result = search_lines(searcher, buffer_text(&apart));
    buffer_free(&apart);
    return result;
}

/* NOLINTNEXTLINE(misc-no-recursion): see search_line() */
static int search_lines(struct searcher *searcher, struct text lines)
{
    struct text line;
    int result = 0;

    while (result == 0 && lines_take(&lines, searcher->descending, &line)) {
        struct segment summary;

        if (!(searcher->query->status & WPCRON_STATUS_COMPLETE) && line_is_complete(line))
            continue;
        summary.first = summary.last = 0;
        summary.hooks = -1;
        if (match_might_contain(searcher->search->matcher, line) && (result = lines_summarize(line, &summary)) == 0 &&
            needs_reading(searcher, &summary))
            result = search_line(searcher, line);
    }
    return result;
}

static int search_segment(struct searcher *searcher, const struct segment *segment)
{
    struct lines lines;

    if (!needs_reading(searcher, segment))
        return 0;

    int result = segment_load(searcher->history->ledger, segment, &lines);
    if (result == 0)
        result = search_lines(searcher, lines.text);
    free(lines.owner);
    return result;
}

/* WPCRON_NOT_FOUND if a segment has gone, with the bounds moved past all that was read. */
OUT_OF_LINE static int search_listed(struct searcher *searcher)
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
