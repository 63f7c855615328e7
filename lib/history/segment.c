/* A segment is saved first and listed second. Its number is the next in the state, and it says itself which runs
 * it stands for; so whoever finds the number taken can list it for an author who died in between. */
#include "history/history.h"

#include "base/error.h"
#include "state/document.h"

#include <stdlib.h>

static int parse(struct text bytes, struct lines *lines, struct segment *stated)
{
    enum {
        VERSION,
        SEGMENT,
        RUNS
    };
    struct text sealed = document_sealed(bytes);
    struct scan scan = scan_of(bytes);
    struct buffer rewritten = {0};
    int error = 0;
    int key = 0;

    for (scan_open(&scan, '{'); !error && (key = scan_key(&scan, "version segment runs checksum")) >= 0;) {
        if (key == VERSION) {
            error = check_version(scan_integer(&scan, 1, LAST_ID));
        } else if (key == SEGMENT) {
            segment_read(&scan, stated);
        } else if (key != RUNS) {
            scan_value(&scan);
        } else if (sealed.size && sealed.bytes + sealed.size - scan.at > 3) {
            char *end = lines->owner + sealed.size;
            end[-2] = ','; /* in place of the list's end, so that the last line ends as the others do */
            end[-1] = '\n';
            lines->text = (struct text){scan.at + 2, (size_t)(end - scan.at) - 2};
            return 0;
        } else {
            lines_read(&scan, &rewritten, false);
        }
    }
    if (!rewritten.size)
        scan_fail(&scan, "it holds no runs");
    scan_finish(&scan);
    error = error ? error : scan_check(&scan, bytes);
    free(lines->owner);
    *lines = (struct lines){buffer_text(&rewritten), rewritten.bytes};
    return error;
}

/* 1, 0 or an error. */
static int is_listed(struct ledger *ledger, int64_t number)
{
    size_t count = 0;
    int result = ledger_enter(ledger);
    const struct segment *segments = archive_segments(&ledger->state.archive, &count);

    while (result == 0 && count--)
        result = segments[count].number == number;
    return (int)ledger_leave(ledger, result);
}

/* `stated` gets the summary that the segment gives of itself. */
static int load(struct ledger *ledger, int64_t number, struct lines *lines, struct segment *stated)
{
    wpcron_option option;
    int error = ledger_get_part(ledger, "history", number, &option);

    *lines = (struct lines){.owner = option.bytes};
    stated->number = 0;
    if (error)
        return error;
    if (option.bytes)
        error = parse((struct text){option.bytes, option.size}, lines, stated);
    else if ((error = is_listed(ledger, number)) >= 0)
        error = wpcron_fail(error ? WPCRON_CORRUPT : WPCRON_NOT_FOUND, "it is missing");
    if (!error && stated->number != number)
        error = wpcron_fail(WPCRON_CORRUPT, "it gives another number for itself");
    if (!error)
        return 0;
    free(lines->owner);
    *lines = (struct lines){0};
    fail_within(error, "cannot read the option \"%s.history.%lld\"", ledger->name, (long long)number);
    return error;
}

int segment_load(struct ledger *ledger, const struct segment *segment, struct lines *lines)
{
    struct segment stated;

    return load(ledger, segment->number, lines, &stated);
}

static int save(struct ledger *ledger, const struct segment *segment, struct text lines)
{
    struct buffer bytes = {0};

    buffer_reserve(&bytes, lines.size + 512);
    buffer_format(&bytes, "{\"version\":#", (int64_t)FORMAT_VERSION);
    segment_write(&bytes, ",\"segment\":", segment);
    lines_write(&bytes, ",\"runs\":", lines);
    int result = document_seal(&bytes);
    if (result == 0)
        result = ledger_put_part(ledger, "history", segment->number, buffer_text(&bytes));
    buffer_free(&bytes);
    return result;
}

/* Makes the state durable, as it must be before an option is saved or removed on its word, and removes what the
 * latest change left unlisted. */
static int sweep(struct history *history)
{
    struct ledger *ledger = history->ledger;
    int error = ledger_enter(ledger);
    struct archive archive = ledger->state.archive;
    int64_t revision = ledger->state.revision;

    ledger_leave(ledger, 0);
    if (!error)
        error = ledger_sync(ledger, revision);
    for (size_t i = 0; i < COUNT_OF(archive.discard) && error >= 0 && history->swept != archive.sealed; i++) {
        if (archive.discard[i])
            error = ledger_put_part(ledger, "history", archive.discard[i], (struct text){0});
    }
    if (error >= 0)
        history->swept = archive.sealed;
    return error < 0 ? error : 0;
}

static int64_t decide_listing(struct state *state, struct changes *changes, void *request)
{
    const struct segment *segment = request;

    if (segment->number != state->archive.sealed + 1)
        return 0;
    changes_segment(changes, segment);
    changes->bulk = true;
    return 1;
}

/* Takes the place of `segment` with the one that has its number. One that cannot be read only uses that up. */
static int adopt(struct ledger *ledger, struct segment *segment)
{
    struct lines lines;
    int64_t number = segment->number;
    int error = load(ledger, number, &lines, segment);

    free(lines.owner);
    if (error != WPCRON_CORRUPT && error != WPCRON_NOT_FOUND)
        return error;
    *segment = (struct segment){.number = number};
    return 0;
}

int segment_publish(struct history *history, struct segment *segment, struct text lines)
{
    struct ledger *ledger = history->ledger;
    int result = lines_summarize(lines, segment);

    if (result == 0)
        result = sweep(history);

    if (result == 0 && lines.size)
        result = save(ledger, segment, lines);
    bool own = result == 0;
    if (result == WPCRON_STORE_CONFLICT)
        result = adopt(ledger, segment);
    if (result == 0)
        result = (int)ledger_write(ledger, decide_listing, segment);
    if (result < 0)
        return result;
    if (result == 1) {
        sweep(history); /* the next one makes up for a failure */
        return own;
    }

    /* The number is used up. Unless it is listed, what was saved here came too late, and nobody knows of it. */
    if (own && lines.size && is_listed(ledger, segment->number) == 0 && sweep(history) == 0)
        ledger_put_part(ledger, "history", segment->number, (struct text){0});
    return 0;
}
