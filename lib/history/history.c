#include "history/history.h"

#include "base/error.h"
#include "state/document.h"

#include <stdlib.h>

enum {
    JOURNAL_SEGMENT = 768 << 10,
    OPTION_SEGMENT = 128 << 10,
    RESTING_SHARE = 32, /* of a segment: the tail that may stay in the blob and in memory between passes */
    FLOOD_SECONDS = 60, /* in which runs fill half a segment */
    FAILURES_AT = 1     /* in a segment's counts */
};

enum urgency {
    WHEN_FULL,
    WHEN_RESTING,
    AT_ONCE
};

/* What to publish, worked out under the lock. */
struct plan {
    struct buffer lines;
    int64_t latest; /* later runs are left to those who finished them, or a busy store would keep a caller for ever */
    struct segment segment;
    struct segment joined; /* a small one that it takes in, if that has a number */
};

static int64_t segment_size(const struct ledger *ledger)
{
    return min_i64(ledger->has_journal ? JOURNAL_SEGMENT : OPTION_SEGMENT, ledger->options.history_size / 8 + 1);
}

static bool plan_seal(const struct ledger *ledger, enum urgency urgency, struct plan *plan)
{
    const struct archive *archive = &ledger->state.archive;
    struct text tail = archive_tail(archive);
    int64_t size = (int64_t)tail.size;
    int64_t full = segment_size(ledger);
    int64_t yesterday = archive->seen - SECONDS_PER_DAY;

    if (size == 0 || (urgency == WHEN_FULL && size < full / 2))
        return false;
    struct runs runs;
    runs_open(&runs, tail);
    runs_next(&runs);
    if (runs.run.number > plan->latest)
        return false;

    int64_t began = runs.run.started_ms / 1000;
    if (urgency == WHEN_RESTING && size < full / RESTING_SHARE && began >= yesterday)
        return false;
    /* Only a flood needs the full size. A count by period reads every segment that a period's end cuts. */
    if (urgency == WHEN_FULL && size < full && began >= archive->seen - FLOOD_SECONDS)
        return false;

    if (size > full + full / 2) {
        const char *end = memchr(tail.bytes + full, '\n', tail.size - (size_t)full);
        tail.size = (size_t)(end - tail.bytes) + 1;
    }
    buffer_add(&plan->lines, tail.bytes, tail.size);
    plan->segment.age = archive->age;
    plan->segment.hooks = archive->tail_hooks;

    /* A trickle of runs must not make a long list; but a segment spans about a day at most, to age as one. */
    size_t count = 0;
    const struct segment *segments = archive_segments(archive, &count);
    if (count && segments[count - 1].size + size < full / 2 && segments[count - 1].oldest >= yesterday)
        plan->joined = segments[count - 1];
    return true;
}

static bool has_expired(const struct ledger *ledger, const struct segment *segment)
{
    const struct archive *archive = &ledger->state.archive;
    const wpcron_options *options = &ledger->options;
    int64_t days =
        segment->counts[FAILURES_AT] ? max_i64(options->failure_days, options->history_days) : options->history_days;

    /* A segment is sealed up to a day after its runs. */
    return archive->seen - segment->newest > days * SECONDS_PER_DAY &&
           archive->age - segment->age >= (days - 1) * SECONDS_PER_DAY;
}

static bool plan_drop(const struct ledger *ledger, struct plan *plan)
{
    size_t count = 0;
    const struct segment *segments = archive_segments(&ledger->state.archive, &count);
    int64_t total = 0;

    while (count--) {
        total += segments[count].size;
        if (total > ledger->options.history_size || has_expired(ledger, &segments[count]))
            plan->segment = segments[count];
    }
    return plan->segment.number != 0;
}

static int join(struct ledger *ledger, struct plan *plan)
{
    struct buffer both = {0};
    struct lines earlier;
    int error = segment_load(ledger, &plan->joined, &earlier);

    if (error) /* then it stands alone, and damage waits for a repair */
        return error == WPCRON_NOT_FOUND || error == WPCRON_CORRUPT ? 0 : error;
    buffer_format(&both, "@@", earlier.text, buffer_text(&plan->lines));
    free(earlier.owner);
    buffer_free(&plan->lines);
    plan->lines = both;
    plan->segment.first = plan->joined.first;

    plan->segment.hooks |= plan->joined.hooks;
    return buffer_check(&both);
}

/* 1 if there was something to do. `*latest` starts as NEVER. Dropping comes first, so that no load can starve it. */
static int maintain_once(struct history *history, enum urgency urgency, int64_t *latest)
{
    struct ledger *ledger = history->ledger;
    struct plan plan = {0};

    ledger_lock(ledger);
    plan.latest = *latest = min_i64(*latest, ledger->state.archive.runs);
    bool needed = ledger->loaded && (plan_drop(ledger, &plan) || plan_seal(ledger, urgency, &plan));
    plan.segment.number = ledger->state.archive.sealed + 1;
    ledger_leave(ledger, 0);

    int error = buffer_check(&plan.lines);
    if (!error && plan.joined.number)
        error = join(ledger, &plan);

    if (!error && needed)
        error = segment_publish(history, &plan.segment, buffer_text(&plan.lines));
    buffer_free(&plan.lines);
    return error < 0 ? error : needed;
}

void history_maintain(struct history *history, bool more_follows)
{
    int64_t latest = NEVER;
    int result = 0;

    if (!atomic_compare_exchange_strong(&history->rounds, &(int){0}, 1))
        return;
    while ((result = maintain_once(history, more_follows ? WHEN_FULL : WHEN_RESTING, &latest)) > 0)
        history->rounds++;
    history->rounds = 0;
    if (result < 0) {
        fail_within(0, "the history was not tidied");
        ledger_log(history->ledger, WPCRON_LOG_WARNING);
    }
}

/* The first segment past a run, and the number that a replacement for it must have; 0 if there is none. */
static int64_t segment_after(struct ledger *ledger, int64_t run, struct segment *segment)
{
    int64_t result = ledger_enter(ledger);
    size_t count = 0;
    const struct segment *segments = archive_segments(&ledger->state.archive, &count);

    for (size_t i = 0; i < count && result == 0; i++) {
        *segment = segments[i];
        result = segment->last > run ? ledger->state.archive.sealed + 1 : 0;
    }
    return ledger_leave(ledger, result);
}

/* How many runs it erased; WPCRON_NOT_FOUND if the list changed under it. */
static int64_t clean_segment(struct history *history, const struct matcher *matcher, struct segment *segment,
                             int64_t number)
{
    struct buffer kept = {0};
    struct lines lines;
    struct runs runs;
    int64_t erased = 0;
    bool gap = false;
    int result = segment_load(history->ledger, segment, &lines);

    for (runs_open(&runs, lines.text); runs_next(&runs);) {
        if (gap)
            runs.run.before.id = 0;
        gap = run_matches(history, matcher, &runs.run);
        erased += gap;
        if (!gap)
            finished_write(&kept, &runs.run);
    }
    if (result == 0)
        result = runs_check(&runs);
    free(lines.owner);
    segment->number = number;
    if (result == 0)
        result = buffer_check(&kept);
    if (result == 0 && erased && (result = segment_publish(history, segment, buffer_text(&kept))) == 0)
        result = WPCRON_NOT_FOUND;
    buffer_free(&kept);
    return result < 0 ? result : erased;
}

int64_t history_clean(struct history *history, const struct matcher *matcher)
{
    struct ledger *ledger = history->ledger;
    struct segment segment = {0};
    int64_t erased = 0;
    int64_t result = ledger_enter(ledger);
    int64_t latest = ledger->state.archive.runs;

    ledger_leave(ledger, result);
    for (int64_t done = 0; result >= 0 && done < latest;) {
        result = segment_after(ledger, done, &segment);
        if (result == 0 && (result = maintain_once(history, AT_ONCE, &(int64_t){NEVER})) == 0)
            result = segment_after(ledger, done, &segment); /* another may have sealed the tail just now */
        else if (segment.last <= done)
            continue;
        if (result <= 0)
            break;

        int64_t last = segment.last;
        result = segment_may_match(&segment, matcher) ? clean_segment(history, matcher, &segment, result) : 0;
        if (result >= 0) {
            erased += result;
            done = last;
        }
        result = result == WPCRON_NOT_FOUND ? 0 : result;
    }
    return result < 0 ? result : erased;
}

static int check_segment(struct history *history, const struct segment *segment)
{
    struct lines lines;
    int error = segment_load(history->ledger, segment, &lines);

    if (!error && (error = view_each(lines.text, NULL, NULL)))
        fail_within(error, "in segment %lld of the history", (long long)segment->number);
    free(lines.owner);
    return error;
}

static int drop_damaged(struct history *history, struct segment *segment, int64_t number, json_t *dropped)
{
    wpcron_option option = {0};
    int64_t result = document_drop(dropped, fail_within(WPCRON_CORRUPT, "finished runs %lld to %lld",
                                                        (long long)segment->first, (long long)segment->last));

    if (result == 0)
        result = ledger_get_part(history->ledger, "history", segment->number, &option);
    if (option.bytes)
        result = ledger_keep_damaged(history->ledger, (struct text){option.bytes, option.size});
    free(option.bytes);
    segment->number = number;
    return result < 0 ? (int)result : segment_publish(history, segment, (struct text){0});
}

int history_verify(struct history *history, json_t *dropped)
{
    struct segment segment = {0};
    int64_t number = 0;
    int damaged = 0;

    for (int64_t done = 0; (number = segment_after(history->ledger, done, &segment)) > 0;) {
        int result = check_segment(history, &segment);
        if (result == 0)
            done = segment.last;
        if (result == WPCRON_CORRUPT && dropped) {
            result = drop_damaged(history, &segment, number, dropped);
            damaged++;
        }
        if (result < 0 && result != WPCRON_NOT_FOUND)
            return result;
    }
    return number < 0 ? (int)number : damaged;
}
