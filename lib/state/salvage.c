/* What can still be read of a damaged document. Its structure cannot be trusted, so parts are found by their looks. */
#include "state/parts.h"

#include "base/error.h"
#include "state/changes.h"

int document_drop(json_t *dropped, int error)
{
    enum {
        MOST_SENTENCES = 1000
    };
    char sentence[ERROR_SIZE];
    size_t count = json_array_size(dropped);

    if (error != WPCRON_CORRUPT || count >= MOST_SENTENCES)
        return error == WPCRON_CORRUPT ? 0 : error;
    error_copy(sentence);
    return json_array_insert_new(dropped, count, json_stringn(sentence, text_repair(sentence).size)) == 0
               ? 0
               : fail_memory();
}

/* Where the value of a top-level key begins, or the document's end. Hooks and args can have the same name, so a key
 * that begins a line, as these do when written or indented, is preferred. */
static const char *find_part(struct text document, enum part part)
{
    enum {
        WIDEST_INDENT = 4
    };
    struct text key = word_at(PARTS, (int)part);
    const char *end = document.bytes + document.size;
    const char *found = end;
    size_t column = 0;

    for (const char *at = document.bytes; (size_t)(end - at) > key.size + 3; at++) {
        column = *at == '\n' ? 0 : column + 1;
        if (*at != '"' || memcmp(at + 1, key.bytes, key.size) != 0 || at[key.size + 1] != '"' ||
            at[key.size + 2] != ':')
            continue;
        if (column <= WIDEST_INDENT + 1)
            return at + key.size + 3;
        found = found == end ? at + key.size + 3 : found;
    }
    return found;
}

static struct scan scan_from(struct text document, const char *at)
{
    return (struct scan){.at = at, .end = document.bytes + document.size};
}

static int salvage_heading(struct state *state, struct text document, struct heading *heading, json_t *dropped)
{
    int error = 0;

    for (enum part part = VERSION; part <= HISTORY && !error; part++) {
        struct scan scan = scan_from(document, find_part(document, part));

        document_read_part(&scan, state, part, heading);
        if (scan_out_of_memory(&scan))
            error = fail_memory();
        else if (part == VERSION)
            error = check_version(heading->version);
        else if (scan.problem && part >= SETTINGS)
            error = document_drop(dropped, wpcron_fail(WPCRON_CORRUPT, "the %s could not be read whole",
                                                       part == HISTORY ? "history" : "settings"));
        if (scan.problem && part == HISTORY)
            archive_free(&state->archive);
    }
    return error;
}

/* Claims are not salvaged, so what was running runs again, unless it had been unscheduled. Neither a finished run's
 * event nor its args must come back: they follow a string, where an event in the list follows a bracket or its like. */
static bool salvage_event(struct scan *scan, struct state *state, struct draft_room *room, char follows)
{
    bool list = *scan->at == '[' && follows == '"';

    if (!list && *scan->at != '{')
        return false;
    if (follows == '"') {
        /* The whole blob or its events can follow a stray quote too, but they do not go on as a run does. */
        json_decref(scan_json(scan));
        if (scan_element(scan) && list)
            scan_number(scan);
    } else {
        struct event *event = document_read_event(scan, state, room);
        if (event && event->canceled)
            state_delete(state, event);
    }
    return !scan->problem;
}

/* Events are looked for everywhere, and missed only from the start of their list on. */
static int salvage_events(struct state *state, struct text document, struct draft_room *room, json_t *dropped)
{
    const char *end = document.bytes + document.size;
    const char *from = find_part(document, EVENTS);
    const char *checksum = find_part(document, CHECKSUM);
    const char *to = checksum > from && checksum < end ? checksum - sizeof "\"checksum\"" : end;
    const char *lost = NULL;
    char follows = '\0';
    int error = 0;

    if (checksum == end)
        error = document_drop(
            dropped,
            wpcron_fail(WPCRON_CORRUPT, "the option is cut short at byte %zu: later events are lost", document.size));

    for (const char *at = document.bytes; at <= end && !error;) {
        struct scan scan = scan_from(document, at);
        bool found = at < end && salvage_event(&scan, state, room, follows);
        bool filler = at == end || byte_is_among(*at, "], \t\r\n");

        if (scan_out_of_memory(&scan))
            return fail_memory();
        if (lost && (found || at >= to)) {
            error = document_drop(dropped,
                                  wpcron_fail(WPCRON_CORRUPT, "bytes %td to %td of the option hold no legible event",
                                              lost - document.bytes, at - document.bytes));
            lost = NULL;
        }
        if (!found && !filler && !lost && at >= from && at < to && *at != '[')
            lost = at;
        if (!filler) /* damage in a list that comes last may end in a quote too */
            follows = (char)(lost && checksum > from ? '\0' : *at);
        at = found ? scan.at : at + 1;
    }
    return error;
}

int document_salvage(struct state *state, struct text document, json_t *dropped)
{
    struct heading heading = {0};
    int error = salvage_heading(state, document, &heading, dropped);

    if (!error)
        error = salvage_events(state, document, &heading.room, dropped);
    return document_conclude(state, &heading, document.size, error);
}
