#include "state/draft.h"

#include "base/clock.h"
#include "base/error.h"
#include "state/args.h"

#include <wpcron/queue.h>

enum kind {
    NUMBER,
    NAME,
    ARGS
};

struct field {
    uint8_t offset;
    uint8_t kind;
    uint8_t bits; /* that a number may have; for a name, its place in the room */
};

enum {
    HOOK = 2,
    ALWAYS_WRITTEN = 4,
    ID_BITS = 53
};

/* clang-format off */
#define FIELDS(X) \
    X(id, NUMBER, ID_BITS) X(timestamp, NUMBER, TIME_BITS) X(hook, NAME, 0) X(args, ARGS, 0) \
    X(wordpress, NUMBER, 1) X(group, NAME, 1) X(priority, NUMBER, 8) \
    X(schedule, NAME, 2) X(interval, NUMBER, TIME_BITS) X(cron, NAME, 3) X(timezone, NAME, 4) \
    X(occurrence, NUMBER, 32) X(attempts, NUMBER, 16) \
    X(advanced, NUMBER, TIME_BITS) X(resume, NUMBER, TIME_BITS) X(requested, NUMBER, 8) \
    X(failures, NUMBER, 16) X(interruptions, NUMBER, 8) \
    X(alone, NUMBER, 1) X(canceled, NUMBER, 1)
/* clang-format on */
#define AS_KEY(name, kind, bits) " " #name
#define AS_FIELD(name, kind, bits) {offsetof(struct draft, name), kind, bits},
#define KEYS (&FIELDS(AS_KEY)[1])

static const struct field fields[] = {FIELDS(AS_FIELD)};

static_assert(COUNT_OF(fields) == WHOLE_EVENT);

INLINE void *value_of(const struct draft *draft, const struct field *field)
{
    return (char *)draft + field->offset;
}

INLINE bool is_given(const struct draft *draft, const struct field *field)
{
    const void *value = value_of(draft, field);

    return field->kind == NUMBER ? *(const int64_t *)value != 0 : ((const struct text *)value)->size != 0;
}

void draft_clear_recurrence(struct draft *draft)
{
    draft->schedule = draft->cron = draft->timezone = (struct text){0};
    draft->interval = draft->resume = draft->requested = 0;
}

/* A comma, the key if there is one, and the value. */
static void write_field(struct buffer *buffer, const struct draft *draft, int key, bool named)
{
    const void *value = value_of(draft, &fields[key]);

    buffer_byte(buffer, ',');
    if (named)
        buffer_format(buffer, "$:", word_at(KEYS, key));
    if (fields[key].kind == NUMBER)
        buffer_number(buffer, *(const int64_t *)value);
    else
        buffer_string(buffer, *(const struct text *)value);
}

void draft_write(struct buffer *buffer, const struct draft *draft, enum extent extent)
{
    buffer_format(buffer, "{\"id\":#,\"timestamp\":#,\"hook\":$,\"args\":@", draft->id, draft->timestamp, draft->hook,
                  draft->args);
    for (int key = ALWAYS_WRITTEN; key < (int)extent; key++) {
        if (is_given(draft, &fields[key]))
            write_field(buffer, draft, key, true);
    }
    buffer_byte(buffer, '}');
}

void draft_write_short(struct buffer *buffer, const struct draft *draft, enum extent extent, struct origin before)
{
    static struct draft none; /* not const, which would take room in the file */
    size_t optional = sizeof none - offsetof(struct draft, wordpress);
    int last = memcmp(&draft->wordpress, &none, optional) == 0 ? 0 : (int)extent - 1;

    buffer_item(buffer, draft->id - before.id);
    buffer_item(buffer, draft->timestamp - before.timestamp);
    buffer_string(buffer, draft->hook);
    buffer_byte(buffer, ',');
    buffer_add(buffer, draft->args.bytes, draft->args.size);
    while (last >= ALWAYS_WRITTEN && !is_given(draft, &fields[last]))
        last--;
    for (int key = ALWAYS_WRITTEN; key <= last; key++)
        write_field(buffer, draft, key, false);
    buffer_byte(buffer, ']');
}

static struct text read_args(struct scan *scan, struct draft_room *room)
{
    if (room->trusted)
        return scan_value(scan);

    json_t *args = scan_json(scan);
    room->args.size = 0;
    if (args)
        scan_fail_with(scan, args_write(&room->args, args, INT32_MAX), "args are a scalar, or nested too deep");
    json_decref(args);
    return buffer_text(&room->args);
}

/* The library's own spelling of the first keys is known at a glance. */
static int next_key(struct scan *scan, int likely)
{
    static const struct {
        uint8_t size;
        char bytes[15];
    } spellings[ALWAYS_WRITTEN] = {{5, "\"id\":"}, {13, ",\"timestamp\":"}, {8, ",\"hook\":"}, {8, ",\"args\":"}};

    if (likely < ALWAYS_WRITTEN && scan_skip(scan, (struct text){spellings[likely].bytes, spellings[likely].size}))
        return likely;
    return scan_key(scan, KEYS);
}

static void read_field(struct scan *scan, struct draft *draft, int key, struct draft_room *room)
{
    const struct field *field = &fields[key];
    void *value = value_of(draft, field);

    if (field->kind == NUMBER)
        *(int64_t *)value =
            scan_integer(scan, 0, field->bits == TIME_BITS ? LAST_TIMESTAMP : (INT64_C(1) << field->bits) - 1);
    else if (field->kind == NAME)
        *(struct text *)value = scan_string(scan, room->names[field->bits], LONGEST_NAME);
    else
        draft->args = read_args(scan, room);
}

static void check_complete(struct scan *scan, struct draft *draft)
{
    if (!draft->args.size)
        draft->args = TEXT("[]");
    if (!draft->id || !draft->timestamp || !draft->hook.size)
        scan_fail(scan, "an event lacks its id, timestamp or hook");
}

void draft_read(struct scan *scan, struct draft *draft, struct draft_room *room)
{
    memset(draft, 0, sizeof *draft);
    scan_open(scan, '{');
    for (int key = 0; (key = next_key(scan, key)) >= 0; key++)
        read_field(scan, draft, key, room);
    check_complete(scan, draft);
}

void draft_read_short(struct scan *scan, struct draft *draft, struct draft_room *room)
{
    int64_t id = scan_step(scan, draft->id, LAST_ID);
    int64_t timestamp = scan_step(scan_next(scan), draft->timestamp, LAST_TIMESTAMP);

    memset(draft, 0, sizeof *draft);
    draft->id = id;
    draft->timestamp = timestamp;
    for (int key = HOOK; scan_element(scan); key++) {
        if (key < WHOLE_EVENT)
            read_field(scan, draft, key, room);
        else
            scan_fail(scan, "an array has too many values");
    }
    check_complete(scan, draft);
}

int check_name(struct text name, const char *what)
{
    if (!name.bytes)
        return fail_null(what);
    if (name.size == 0)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "%s is empty", what);
    if (name.size > LONGEST_NAME)
        return wpcron_fail(WPCRON_LIMIT_EXCEEDED, "%s is longer than the limit of %d bytes", what, LONGEST_NAME);
    return text_check_utf8(name, what);
}

int check_string(const char *name, const char *what)
{
    return check_name(text_of(name), what);
}

int check_timestamp(int64_t timestamp)
{
    if (timestamp >= 1 && timestamp <= LAST_TIMESTAMP)
        return 0;
    return wpcron_fail(WPCRON_INVALID_TIMESTAMP, "the timestamp %lld is %s", (long long)timestamp,
                       timestamp < 1 ? "not positive" : "past the year 9999: is it in milliseconds?");
}

int check_interval(int64_t interval, const char *schedule)
{
    if (interval >= 1 && interval <= LAST_TIMESTAMP)
        return 0;
    return wpcron_fail(WPCRON_INVALID_SCHEDULE,
                       "the interval of \"%s\" must be a whole number of seconds, from 1 to "
                       "8,000 years",
                       schedule);
}

static int check_optional(int error, const struct text *name, const char *what)
{
    return error || !name->size ? error : check_name(*name, what);
}

int draft_check_names(const struct draft *draft)
{
    int error = check_name(draft->hook, "the hook");

    error = check_optional(error, &draft->group, "the group");
    error = check_optional(error, &draft->schedule, "the schedule's name");
    error = check_optional(error, &draft->cron, "the cron expression");
    return check_optional(error, &draft->timezone, "the time zone");
}

static const char *keep_string(char **room, struct text text)
{
    const char *kept = text.size ? text_keep(*room, text) : NULL;

    *room += text.size + 1;
    return kept;
}

int copy_fill(struct copy *copy, const struct draft *draft, unsigned status)
{
    bool attempted = status != WPCRON_STATUS_PENDING && status != WPCRON_STATUS_CANCELED;
    char *room = buffer_reserve(&copy->strings, draft->hook.size + draft->group.size + draft->schedule.size +
                                                    draft->cron.size + draft->timezone.size + draft->args.size + 6);
    wpcron_event *event = &copy->event;

    if (!room) {
        buffer_reset(&copy->strings);
        return fail_memory();
    }
    json_decref(event->args);
    event->args = NULL;
    event->id = draft->id;
    event->timestamp = draft->timestamp;
    event->interval = draft->interval;
    event->priority = draft->priority ? (int)draft->priority : DEFAULT_PRIORITY;
    event->flags = draft->wordpress ? WPCRON_WORDPRESS : 0;
    event->status = status;
    event->attempt = (int)draft->attempts + attempted;
    event->hook = keep_string(&room, draft->hook);
    event->group = keep_string(&room, draft->group);
    event->schedule = keep_string(&room, draft->schedule);
    event->cron = keep_string(&room, draft->cron);
    event->timezone = keep_string(&room, draft->timezone);
    copy->args = (struct text){keep_string(&room, draft->args), draft->args.size};
    return 0;
}

int copy_parse(struct copy *copy)
{
    return args_parse(copy->args, &copy->event.args);
}

void copy_free(struct copy *copy)
{
    json_decref(copy->event.args);
    buffer_free(&copy->strings);
}
