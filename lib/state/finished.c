/* The line that records a finished run. */
#include "state/archive.h"

#include "base/clock.h"

enum {
    WORD_SIZE = 12
};

static const char outcomes[][WORD_SIZE] = {"complete", "failed", "canceled", "interrupted", "skipped", "stored"};
static const char statuses[][WORD_SIZE] = {"pending", "in-progress", "complete", "failed", "canceled", "retried"};

static unsigned read_word(struct scan *scan, const char words[][WORD_SIZE], unsigned count)
{
    char room[WORD_SIZE];
    struct text word = scan_string(scan, room, sizeof room - 1);

    for (unsigned i = 0; i < count; i++) {
        if (words[i][word.size] == '\0' && text_equal(word, (struct text){words[i], word.size}))
            return i;
    }
    scan_fail(scan, "a run has an unknown status or outcome");
    return 0;
}

const char *outcome_name(enum outcome outcome)
{
    return outcomes[outcome];
}

void outcome_write(struct buffer *buffer, enum outcome outcome, struct text note)
{
    if (outcome != COMPLETE || note.size)
        buffer_format(buffer, note.size ? ",$,@" : ",$", text_of(outcomes[outcome]), note);
}

enum outcome outcome_read(struct scan *scan)
{
    return (enum outcome)read_word(scan, outcomes, COUNT_OF(outcomes));
}

const char *status_name(unsigned status)
{
    return statuses[__builtin_ctz(status)];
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
    buffer_format(lines, "[#,$,#,#,$,$,", finished->number, text_of(status_name(finished->status)),
                  finished->started_ms, finished->duration_us, finished->trigger, finished->runner);
    draft_write(lines, &finished->event);
    outcome_write(lines, finished->outcome, finished->note);
    buffer_literal(lines, "],\n");
}

void finished_read_head(struct scan *scan, struct finished *finished)
{
    scan_open(scan, '[');
    finished->number = scan_next_number(scan);
    finished->status = 1U << read_word(scan_next(scan), statuses, COUNT_OF(statuses));
    finished->started_ms = scan_next_number(scan);
}

void finished_read_rest(struct scan *scan, struct finished *finished, struct finished_room *room)
{
    finished->duration_us = scan_next_number(scan);
    finished->trigger = name_read(scan_next(scan), room->trigger);
    finished->runner = name_read(scan_next(scan), room->runner);
    draft_read(scan_next(scan), &finished->event, &room->event);
    finished->outcome = COMPLETE;
    finished->note = (struct text){0};
    if (scan_element(scan)) {
        finished->outcome = outcome_read(scan);
        finished->note = note_read(scan, room->event.trusted);
    }
}

bool lines_take(struct text *lines, bool last, struct text *line)
{
    if (lines->size == 0)
        return false;

    if (last) {
        size_t start = lines->size - 1;
        while (start > 0 && lines->bytes[start - 1] != '\n')
            start--;
        *line = (struct text){lines->bytes + start, lines->size - start};
    } else {
        const char *end = memchr(lines->bytes, '\n', lines->size);
        *line = (struct text){lines->bytes, end ? (size_t)(end - lines->bytes) + 1 : lines->size};
        lines->bytes += line->size;
    }
    lines->size -= line->size;
    return true;
}

void lines_write(struct buffer *buffer, const char *before, struct text lines)
{
    lines.size -= lines.size ? 2 : 0; /* the last has no comma */
    buffer_format(buffer, lines.size ? "@[\n@\n]" : "@[\n]", text_of(before), lines);
}

/* A retry makes an event of a run, so what is not trusted is checked as an event would be. */
void lines_read(struct scan *scan, struct buffer *lines, bool trusted)
{
    struct finished_room room;
    struct finished finished;

    room.event.trusted = trusted;
    room.event.args = (struct buffer){0};
    for (scan_open(scan, '['); scan_element(scan);) {
        size_t start = lines->size;

        finished_read_head(scan, &finished);
        finished_read_rest(scan, &finished, &room);
        if (finished.status < WPCRON_STATUS_COMPLETE)
            scan_fail(scan, "a run in the history has not finished");
        if (!trusted && !scan->problem)
            scan_fail_with(scan, draft_check_names(&finished.event), "an event has a bad name");
        if (scan->problem)
            break;
        finished_write(lines, &finished);
        for (; finished.note.size && start + 1 < lines->size; start++) { /* a reformatted note spans lines */
            if (lines->bytes[start] == '\n')
                lines->bytes[start] = ' ';
        }
    }
    buffer_free(&room.event.args);
    scan_fail_with(scan, buffer_check(lines), "");
}
