/* The lines that record finished runs. A run has its own, but for plain successes that began together: the first of
 * those begins a line, and each of the others follows in short form after a tab. */
#include "state/archive.h"

#include "base/clock.h"
#include "base/error.h"

#define OUTCOMES "complete\0failed\0canceled\0interrupted\0skipped\0stored\0"
#define STATUSES "pending\0in-progress\0complete\0failed\0canceled\0retried\0"

/* Its place among the words, which end with an empty one. */
static unsigned read_word(struct scan *scan, const char *words)
{
    char room[16];
    struct text word = scan_string(scan, room, sizeof room);

    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): the list ends with an empty word */
    for (unsigned place = 0; *words; place++) {
        struct text known = text_of(words);
        if (text_equal(word, known))
            return place;
        words += known.size + 1;
    }
    scan_fail(scan, "a key or a word is unknown");
    return 0;
}

const char *outcome_name(enum outcome outcome)
{
    return string_at(OUTCOMES, (int)outcome);
}

void outcome_write(struct buffer *buffer, enum outcome outcome, struct text note)
{
    if (outcome != COMPLETE || note.size)
        buffer_format(buffer, note.size ? ",$,@" : ",$", text_of(outcome_name(outcome)), note);
}

enum outcome outcome_read(struct scan *scan)
{
    return (enum outcome)read_word(scan, OUTCOMES);
}

const char *status_name(unsigned status)
{
    return string_at(STATUSES, __builtin_ctz(status));
}

struct text note_read(struct scan *scan, bool trusted)
{
    struct text note = {0};

    while (scan_element(scan)) {
        struct text value = scan_value(scan);
        if (!trusted)
            json_decref(scan_parse(scan, value));
        if (scan->problem)
            break;
        note.bytes = note.bytes ? note.bytes : value.bytes;
        note.size = (size_t)(scan->at - note.bytes);
    }
    return note;
}

struct text name_read(struct scan *scan, char room[LONGEST_NAME + 1])
{
    struct text name = scan_string(scan, room, LONGEST_NAME);

    scan_fail_with(scan, text_check_utf8(name, "a name"), "a name is not UTF-8");
    return (struct text){text_keep(room, name), name.size};
}

void finished_write(struct buffer *lines, const struct finished *finished)
{
    if (finished->before.id && !lines->failed) {
        lines->bytes[lines->size - 1] = '\t';
        buffer_byte(lines, '[');
        buffer_item(lines, finished->duration_us);
        draft_write_short(lines, &finished->event, OF_A_RUN, finished->before);
    } else {
        buffer_format(lines, "[#,$,#,#,$,$,", finished->number, text_of(status_name(finished->status)),
                      finished->started_ms, finished->duration_us, finished->trigger, finished->runner);
        draft_write(lines, &finished->event, OF_A_RUN);
        outcome_write(lines, finished->outcome, finished->note);
        buffer_byte(lines, ']');
    }
    buffer_literal(lines, ",\n");
}

static unsigned status_read(struct scan *scan)
{
    return 1U << read_word(scan, STATUSES);
}

static void read_run(struct scan *scan, struct runs *runs)
{
    struct finished *run = &runs->run;

    scan_open(scan, '[');
    int64_t number = scan_next_number(scan);
    if (scan_peek(scan_next(scan)) != '"') {
        if (!run->event.id || run->outcome != COMPLETE || run->note.size)
            scan_fail(scan, "a run in short form follows no plain success");
        run->number += run->number != 0; /* without a history, none has a number */
        run->duration_us = number;
        run->before = (struct origin){run->event.id, run->event.timestamp};
        draft_read_short(scan, &run->event, &runs->room);
        return;
    }
    run->number = number;
    run->before.id = 0;
    run->status = status_read(scan);
    run->started_ms = scan_next_number(scan);
    run->duration_us = scan_next_number(scan);
    run->trigger = name_read(scan_next(scan), runs->trigger);
    run->runner = name_read(scan_next(scan), runs->runner);
    draft_read(scan_next(scan), &run->event, &runs->room);
    run->outcome = COMPLETE;
    run->note = (struct text){0};
    if (scan_element(scan)) {
        run->outcome = outcome_read(scan);
        run->note = note_read(scan, runs->room.trusted);
    }
}

void runs_open(struct runs *runs, struct text lines)
{
    memset(runs, 0, offsetof(struct runs, room.names));
    runs->lines = lines;
    runs->scan = scan_of(lines);
    runs->room.trusted = true;
}

bool runs_next(struct runs *runs)
{
    struct scan *scan = &runs->scan;

    scan_skip(scan, TEXT(","));
    if (!scan_peek(scan))
        return false;
    read_run(scan, runs);
    return !scan->problem;
}

int runs_check(const struct runs *runs)
{
    int error = scan_check(&runs->scan, runs->lines);

    return error ? fail_within(error, "cannot read a finished run") : 0;
}

int lines_summarize(struct text lines, struct segment *summary)
{
    struct text line;

    summary->size = (int64_t)lines.size;
    summary->oldest = lines.size ? LAST_ID : 0;
    summary->newest = 0;
    memset(summary->counts, 0, sizeof summary->counts);
    while (lines_take(&lines, false, &line)) {
        struct scan scan = scan_of(line);
        int64_t count = 1;

        scan_open(&scan, '[');
        int64_t number = scan_next_number(&scan);
        unsigned status = status_read(scan_next(&scan));
        int64_t started = scan_next_number(&scan) / 1000;
        if (scan.problem || status < WPCRON_STATUS_COMPLETE)
            return wpcron_fail(WPCRON_CORRUPT, "cannot read a finished run");
        for (; (scan.at = memchr(scan.at, '\t', (size_t)(scan.end - scan.at))); scan.at++)
            count += scan.at[-1] == ','; /* earlier versions left the tabs in an indented note */
        summary->first = summary->first ? summary->first : number;
        summary->last = max_i64(summary->last, number + count - 1);
        summary->oldest = min_i64(summary->oldest, started);
        summary->newest = max_i64(summary->newest, started);
        summary->counts[__builtin_ctz(status / WPCRON_STATUS_COMPLETE)] += count;
    }
    return 0;
}

/* POSIX has no search that goes backwards, so stretches from the end are searched forwards. */
static const char *last_line(struct text lines)
{
    enum {
        STRETCH = 256
    };
    const char *start = NULL;

    for (size_t end = lines.size - 1, from = 0; end > 0 && !start; end = from) {
        from = end > STRETCH ? end - STRETCH : 0;
        for (const char *at = lines.bytes + from; (at = memchr(at, '\n', (size_t)(lines.bytes + end - at)));)
            start = ++at;
    }
    return start ? start : lines.bytes;
}

bool lines_take(struct text *lines, bool last, struct text *line)
{
    if (lines->size == 0)
        return false;

    if (last) {
        const char *start = last_line(*lines);
        *line = (struct text){start, lines->size - (size_t)(start - lines->bytes)};
    } else {
        const char *end = memchr(lines->bytes, '\n', lines->size);
        *line = (struct text){lines->bytes, end ? (size_t)(end - lines->bytes) + 1 : lines->size};
        lines->bytes += line->size;
    }
    lines->size -= line->size;
    return true;
}

bool line_is_complete(struct text line)
{
    struct scan scan = scan_of(line);

    scan.at = memchr(line.bytes, ',', line.size);
    return scan.at && scan_skip(&scan, TEXT(",\"complete\""));
}

void lines_write(struct buffer *buffer, const char *before, struct text lines)
{
    lines.size -= lines.size ? 2 : 0; /* the last has no comma */
    buffer_format(buffer, lines.size ? "@[\n@\n]" : "@[\n]", text_of(before), lines);
}

/* A retry makes an event of a run, so what is not trusted is checked as an event would be. */
void lines_read(struct scan *scan, struct buffer *lines, bool trusted)
{
    struct runs runs;
    const struct finished *run = &runs.run;

    runs_open(&runs, (struct text){0});
    runs.room.trusted = trusted;
    for (scan_open(scan, '['); scan_element(scan);) {
        size_t start = lines->size;

        read_run(scan, &runs);
        if (run->status < WPCRON_STATUS_COMPLETE)
            scan_fail(scan, "a run has not finished");
        if (!trusted && !scan->problem)
            scan_fail_with(scan, draft_check_names(&run->event), "an event has a bad name");
        if (scan->problem)
            break;
        finished_write(lines, run);
        for (; run->note.size && start + 1 < lines->size; start++) { /* a reformatted note has line ends and tabs */
            if ((unsigned char)lines->bytes[start] < ' ')
                lines->bytes[start] = ' ';
        }
    }
    buffer_free(&runs.room.args);
    scan_fail_with(scan, buffer_check(lines), "");
}
