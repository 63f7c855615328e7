#include "state/parts.h"

#include "base/error.h"
#include "state/changes.h"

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
static void write_event(struct writing *writing, const struct event *event)
{
    struct buffer *buffer = &writing->text;
    struct draft draft;

    if (buffer->failed || (writing->snapshot && event->canceled))
        return;
    event_draft(event, &draft);
    buffer_format(buffer, buffer->bytes[buffer->size - 1] == '[' ? "\n" : ",\n");
    draft_write(buffer, &draft, WHOLE_EVENT);
}

void document_keep(struct state *state, struct event *event)
{
    if (state->writing && event && event->id > state->writing->after && !event->written) {
        write_event(state->writing, event);
        event->written = true;
    }
}

/* Claimed events change in many ways, so they are kept beforehand. False if the state was dropped. */
static bool pause_after(struct writing *writing, struct state *state, int64_t id)
{
    writing->after = id;
    for (const struct lease *lease = state->leases; lease; lease = lease->next) {
        for (size_t i = 0; i < lease->count; i++)
            document_keep(state, lease->claims[i].event);
    }
    writing->pause(writing->context);
    return state->writing == writing;
}

static bool write_events(struct writing *writing, struct state *state)
{
    enum {
        PART = 8192
    };
    bool pauses = writing->pause && !state->writing; /* the marks serve one document at a time */
    struct cursor cursor = {0};
    size_t count = 0;

    if (pauses)
        state->writing = writing;
    for (const struct entry *entry = sorted_first(&state->events); entry;) {
        struct event *event = entry->item;
        int64_t id = event->id;
        bool marked = pauses && event->written;

        sorted_prefetch(&state->events, cursor);
        if (marked)
            event->written = false;
        else
            write_event(writing, event);
        if (!pauses || marked || ++count % PART) /* new events do not count, or writers could outrun the walk */
            entry = sorted_next(&state->events, &cursor);
        else if (pause_after(writing, state, id))
            entry = sorted_seek(&state->events, id + 1, 0, &cursor);
        else
            return false;
    }
    if (pauses)
        state->writing = NULL;
    return true;
}

static void write_leases(struct buffer *buffer, const struct state *state)
{
    for (const struct lease *lease = state->leases; lease; lease = lease->next) {
        size_t open = lease->open;

        terms_write(buffer, &lease->terms, "runs");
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

int document_write(struct writing *writing, struct state *state)
{
    struct buffer *buffer = &writing->text;
    bool snapshot = writing->snapshot;

    writing->revision = state->revision;
    buffer_reset(buffer);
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
    if (!write_events(writing, state))
        return 1;
    buffer_format(buffer, "\n]");
    return document_seal(buffer);
}

struct event *document_read_event(struct scan *scan, struct state *state, struct draft_room *room)
{
    struct draft draft;
    struct event *event = NULL;
    size_t before = state->events.count;

    draft_read(scan, &draft, room);
    if (!scan->problem)
        scan_fail_with(scan, state_put(state, &draft, &event), "an event has a bad name");
    if (state->events.count == before)
        scan_fail(scan, "two events have the same id");
    return scan->problem ? NULL : event;
}

static void read_list(struct scan *scan, struct state *state, enum part part, struct draft_room *room)
{
    int64_t back = 0;

    for (scan_open(scan, '['); scan_element(scan); back++) {
        if (part == EVENTS) {
            document_read_event(scan, state, room);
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

void document_read_part(struct scan *scan, struct state *state, enum part part, struct heading *heading)
{
    int64_t *const numbers[] = {&state->revision, &heading->last_id, &state->last_pass, &state->claims};

    if (part == FORMAT && !text_equal(scan_value(scan), TEXT("\"wpcron\"")))
        scan_fail(scan, "the format is not \"wpcron\"");
    else if (part == VERSION)
        heading->version = scan_integer(scan, 1, LAST_ID);
    else if (part >= REVISION && part <= CLAIMS)
        *numbers[part - REVISION] = scan_number(scan);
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

int document_conclude(struct state *state, struct heading *heading, size_t size, int error)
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
    struct scan whole = scan_of(text_without_mark(document));
    const char *unknown = find_parts(&whole, parts, heading.room.trusted);
    int error = 0;

    if (!whole.problem && (!parts[FORMAT].size || !parts[VERSION].size))
        return wpcron_fail(WPCRON_CORRUPT, "it is not a libwpcron schedule; WordPress's must be imported");
    for (int part = 0; part < CHECKSUM && !error; part++) {
        struct scan scan = scan_of(parts[part]);
        if (parts[part].size)
            document_read_part(&scan, state, (enum part)part, &heading);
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
    return document_conclude(state, &heading, document.size, error);
}
