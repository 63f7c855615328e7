#include "state/document.h"

#include "base/error.h"
#include "state/changes.h"

#include <stdarg.h>
#include <stdio.h>

/* In the order read, whatever the order written. */
#define PARTS "format version revision last_id last_pass claims identity tokens settings history events leases checksum"

enum part {
    FORMAT,
    VERSION,
    REVISION,
    LAST_GIVEN,
    LAST_PASS,
    CLAIMS,
    IDENTITY,
    TOKENS,
    SETTINGS,
    HISTORY,
    EVENTS,
    LEASES,
    CHECKSUM,
    PART_COUNT
};

static const char seal[] = ",\n\"checksum\":^}\n";

int document_seal(struct buffer *buffer)
{
    buffer_format(buffer, seal, text_hash(buffer_text(buffer), 0));
    return buffer_check(buffer);
}

struct text document_sealed(struct text document)
{
    enum {
        SEAL_SIZE = sizeof seal - sizeof "^" + sizeof "\"0123456789abcdef\"" - 1
    };
    char room[256];
    struct buffer expected = BUFFER_ON(room);

    if (document.size <= SEAL_SIZE)
        return (struct text){0};

    struct text summed = {document.bytes, document.size - SEAL_SIZE};
    buffer_format(&expected, seal, text_hash(summed, 0));
    return memcmp(room, summed.bytes + summed.size, SEAL_SIZE) == 0 ? summed : (struct text){0};
}

/* A snapshot gives a single event that is running as pending, and leaves out what was unscheduled. */
static void write_events(struct buffer *buffer, const struct state *state, bool snapshot)
{
    const char *separator = "\n";
    struct cursor cursor = {0};
    struct draft draft;

    for (const struct entry *entry = sorted_first(&state->events); entry;
         entry = sorted_next(&state->events, &cursor)) {
        const struct event *event = entry->item;

        sorted_prefetch(&state->events, cursor);
        if (snapshot && event->canceled)
            continue;
        event_draft(event, &draft);
        buffer_format(buffer, separator);
        draft_write(buffer, &draft);
        separator = ",\n";
    }
}

static void write_leases(struct buffer *buffer, const struct state *state)
{
    for (const struct lease *lease = state->leases; lease; lease = lease->next) {
        size_t open = lease->open;

        terms_write(buffer, &lease->terms);
        for (const struct claim *claim = lease->claims; open; claim++) {
            if (claim->event)
                buffer_format(buffer,
                              --open        ? "#,#,"
                              : lease->next ? "#,#]},\n"
                                            : "#,#]}",
                              claim->id, claim->timestamp);
        }
    }
}

int document_write(struct buffer *buffer, const struct state *state, bool snapshot)
{
    buffer_reserve(buffer, state->weight + state->weight / 8 + state->archive.tail.size + 1024);
    buffer_format(buffer, "{\"format\":\"wpcron\",\"version\":#,\"revision\":#,\"last_id\":#,\n\"settings\":{",
                  (int64_t)FORMAT_VERSION, state->revision, state->last_id);
    settings_write(buffer, state, snapshot ? RUNNERS : SECTIONS);
    if (!snapshot) {
        buffer_format(buffer, "},\n\"last_pass\":#,\"claims\":#,\"identity\":^,\"tokens\":[", state->last_pass,
                      state->claims, state->identity);
        for (int64_t back = 0; back < KEPT_TOKENS && back < state->revision; back++)
            buffer_format(buffer, back ? ",^" : "^", state->tokens[(state->revision - back) % KEPT_TOKENS]);
        buffer_format(buffer, "],\n\"history\":");
        archive_write(buffer, &state->archive);
        buffer_format(buffer, ",\n\"leases\":[");
        write_leases(buffer, state);
    }
    buffer_format(buffer, snapshot ? "},\n\"events\":[" : "],\n\"events\":[");
    write_events(buffer, state, snapshot);
    buffer_format(buffer, "\n]");
    return document_seal(buffer);
}

static void read_event(struct scan *scan, struct state *state, struct draft_room *room)
{
    struct draft draft;
    struct event *event = NULL;
    size_t before = state->events.count;

    draft_read(scan, &draft, room);
    if (!scan->problem)
        scan_fail_with(scan, state_put(state, &draft, &event), "an event has a bad name");
    if (state->events.count == before)
        scan_fail(scan, "two events have the same id");
}

static void read_list(struct scan *scan, struct state *state, enum part part, struct draft_room *room)
{
    int64_t back = 0;

    for (scan_open(scan, '['); scan_element(scan); back++) {
        if (part == EVENTS) {
            read_event(scan, state, room);
        } else if (part == TOKENS) {
            uint64_t token = scan_hex(scan);
            if (back < KEPT_TOKENS && back < state->revision)
                state->tokens[(state->revision - back) % KEPT_TOKENS] = token;
        } else {
            struct lease *lease = lease_read(scan);
            if (lease)
                state_restore_lease(state, lease);
        }
    }
}

/* What is read apart from the state, or put there last. */
struct heading {
    int64_t version;
    int64_t last_id;
    struct draft_room room;
};

static void read_part(struct scan *scan, struct state *state, enum part part, struct heading *heading)
{
    int64_t *const numbers[] = {&heading->version, &state->revision, &heading->last_id, &state->last_pass,
                                &state->claims};

    if (part == FORMAT && !text_equal(scan_value(scan), TEXT("\"wpcron\"")))
        scan_fail(scan, "the format is not \"wpcron\"");
    else if (part >= VERSION && part <= CLAIMS)
        *numbers[part - VERSION] = scan_integer(scan, part == VERSION, LAST_ID);
    else if (part == IDENTITY)
        state->identity = scan_hex(scan);
    else if (part == SETTINGS)
        settings_read(scan, state);
    else if (part == HISTORY)
        archive_read(scan, &state->archive, heading->room.trusted);
    else if (part == TOKENS || part == EVENTS || part == LEASES)
        read_list(scan, state, part, &heading->room);
}

/* Finds the parts, and gets past an unknown one, since the version may yet explain it. */
static const char *find_parts(struct scan *scan, struct text parts[PART_COUNT], bool sealed)
{
    const char *unknown = NULL;
    struct text key;

    for (scan_open(scan, '{'); scan_member(scan, &key);) {
        int part = word_index(PARTS, key);
        if (part == EVENTS && sealed) { /* they are the last but for the checksum, so need not be passed twice */
            parts[part] = (struct text){scan->at, (size_t)(scan->end - scan->at)};
            return unknown;
        }

        struct text value = scan_value(scan);
        if (part < 0 || parts[part].size)
            unknown = unknown ? unknown : key.bytes;
        else
            parts[part] = value;
    }
    scan_finish(scan);
    return unknown;
}

static struct text without_mark(struct text document)
{
    static const char mark[] = "\xEF\xBB\xBF"; /* which editors put before UTF-8 */

    if (document.size >= 3 && memcmp(document.bytes, mark, 3) == 0)
        return (struct text){document.bytes + 3, document.size - 3};
    return document;
}

static int conclude(struct state *state, struct heading *heading, size_t size, int error)
{
    buffer_free(&heading->room.args);
    state->last_id = max_i64(state->last_id, heading->last_id);
    state->stored = size;
    return error ? error : state_settle(state);
}

int document_read(struct state *state, struct text document, bool verify)
{
    struct heading heading = {.room.trusted = !verify && document_sealed(document).size};
    struct text parts[PART_COUNT] = {0};
    struct scan whole = scan_of(without_mark(document));
    const char *unknown = find_parts(&whole, parts, heading.room.trusted);
    int error = 0;

    if (!whole.problem && (!parts[FORMAT].size || !parts[VERSION].size))
        return wpcron_fail(WPCRON_CORRUPT,
                           "it is JSON, but not a libwpcron schedule; WordPress's own must be imported");
    for (int part = 0; part < CHECKSUM && !error; part++) {
        struct scan scan = scan_of(parts[part]);
        if (parts[part].size)
            read_part(&scan, state, (enum part)part, &heading);
        if (parts[part].size && part != EVENTS)
            scan_finish(&scan);
        error = scan_check(&scan, document);
        if (error || part != VERSION)
            continue;

        if (unknown)
            whole = (struct scan){.at = unknown, .problem = "a key is unknown or repeated"};
        if (!parts[EVENTS].size)
            scan_fail(&whole, "the events are missing");
        error = check_version(heading.version);
        if (!error)
            error = scan_check(&whole, document);
    }
    return conclude(state, &heading, document.size, error);
}

/* Where the value of a key of the library's own layout or of a reformatted one begins; NULL if it has none. */
static const char *find_key(struct text document, struct text key)
{
    const char *end = document.bytes + document.size;

    for (const char *at = document.bytes; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        if ((size_t)(end - at) > key.size + 3 && memcmp(at + 1, key.bytes, key.size) == 0 &&
            memcmp(at + 1 + key.size, "\":", 2) == 0)
            return at + key.size + 3;
    }
    return NULL;
}

int document_drop(json_t *dropped, const char *format, ...)
{
    enum {
        MOST_SENTENCES = 1000
    };
    char sentence[2 * ERROR_SIZE];
    va_list arguments;

    if (json_array_size(dropped) >= MOST_SENTENCES)
        return 0;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    return json_array_append_new(dropped, json_stringn(sentence, text_repair(sentence).size)) == 0 ? 0 : fail_memory();
}

/* Whatever reads as an event from `from` to `to`, is one. */
static int salvage_events(struct state *state, struct text document, const char *from, const char *to,
                          struct draft_room *room, json_t *dropped)
{
    const char *lost = NULL;
    int error = 0;

    for (const char *at = from; at <= to && !error;) {
        struct scan scan = scan_of((struct text){at, (size_t)(to - at)});
        bool found = false;
        if (at < to && *at == '{') {
            read_event(&scan, state, room);
            found = !scan.problem;
            error = scan_out_of_memory(&scan) ? fail_memory() : 0;
        }
        if (lost && (found || at == to) && !error) {
            error = document_drop(dropped, "bytes %td to %td of the option hold no event that can be read",
                                  lost - document.bytes, at - document.bytes);
            lost = NULL;
        }
        if (!found && !lost && at < to && (!*at || !strchr("[], \t\r\n", *at)))
            lost = at;
        at = found ? scan.at : at + 1;
    }
    return error;
}

int document_salvage(struct state *state, struct text document, json_t *dropped)
{
    struct heading heading = {0};
    const char *end = document.bytes + document.size;
    const char *events = find_key(document, TEXT("events"));
    const char *history = end;
    int error = 0;

    for (int part = VERSION; part <= HISTORY && !error; part++) {
        struct text name = word_at(PARTS, part);
        const char *at = find_key(document, name);
        struct scan scan = scan_of((struct text){at, at ? (size_t)(end - at) : 0});

        read_part(&scan, state, (enum part)part, &heading);
        if (part == HISTORY && at)
            history = at;
        if (scan_out_of_memory(&scan))
            error = fail_memory();
        else if (part == VERSION)
            error = check_version(heading.version);
        else if (scan.problem && part >= SETTINGS)
            error = document_drop(dropped, "the %.*s could not be read whole", (int)name.size, name.bytes);
        if (scan.problem && part == HISTORY)
            archive_free(&state->archive);
    }

    /* A finished run holds its event, which must not come back to life: so the history is kept out of the search. */
    const char *from = events ? events : document.bytes;
    for (const char *at = from; !events && (at = find_key((struct text){at, (size_t)(end - at)}, TEXT("leases")));)
        from = at;
    const char *to = history > from ? history : end;
    const char *checksum = find_key((struct text){from, (size_t)(to - from)}, TEXT("checksum"));
    if (checksum && end - checksum < 32)
        to = checksum - sizeof "\"checksum\":" + 1;
    if (!error && !checksum && to == end)
        error = document_drop(dropped, "the option is cut short at byte %zu: later events are lost", document.size);
    if (!error)
        error = salvage_events(state, document, from, to, &heading.room, dropped);

    /* Claims are not salvaged, so what was running runs again, unless it had been unscheduled. */
    for (const struct entry *entry = sorted_first(&state->events); entry && !error;) {
        int64_t id = entry->major;
        if (((struct event *)entry->item)->canceled)
            state_delete(state, entry->item);
        entry = sorted_seek(&state->events, id + 1, 0, NULL);
    }
    return conclude(state, &heading, document.size, error);
}
