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
    ALWAYS_WRITTEN = 4,
    ID_BITS = 53
};

/* clang-format off */
#define FIELDS(X) \
    X(id, NUMBER, ID_BITS) X(timestamp, NUMBER, TIME_BITS) X(hook, NAME, 0) X(args, ARGS, 0) \
    X(wordpress, NUMBER, 1) X(group, NAME, 1) X(priority, NUMBER, 8) \
    X(schedule, NAME, 2) X(interval, NUMBER, TIME_BITS) X(cron, NAME, 3) X(timezone, NAME, 4) \
    X(occurrence, NUMBER, 32) X(advanced, NUMBER, TIME_BITS) X(resume, NUMBER, TIME_BITS) X(requested, NUMBER, 8) \
    X(attempts, NUMBER, 16) X(failures, NUMBER, 16) X(interruptions, NUMBER, 8) \
    X(alone, NUMBER, 1) X(canceled, NUMBER, 1)
/* clang-format on */
#define AS_KEY(name, kind, bits) " " #name
#define AS_FIELD(name, kind, bits) {offsetof(struct draft, name), kind, bits},
#define KEYS (&FIELDS(AS_KEY)[1])

static const struct field fields[] = {FIELDS(AS_FIELD)};

INLINE void *value_of(const struct draft *draft, const struct field *field)
{
    return (char *)draft + field->offset;
}

void draft_clear_recurrence(struct draft *draft)
{
    draft->schedule = draft->cron = draft->timezone = (struct text){0};
    draft->interval = draft->resume = draft->requested = 0;
}

void draft_write(struct buffer *buffer, const struct draft *draft)
{
    buffer_format(buffer, "{\"id\":#,\"timestamp\":#,\"hook\":$,\"args\":@", draft->id, draft->timestamp, draft->hook,
                  draft->args);
    for (int key = ALWAYS_WRITTEN; key < (int)COUNT_OF(fields); key++) {
        const struct field *field = &fields[key];

        const int64_t *number = value_of(draft, field);
        const struct text *text = value_of(draft, field);

        if (field->kind == NUMBER && *number)
            buffer_format(buffer, ",$:#", word_at(KEYS, key), *number);
        else if (field->kind == NAME && text->size)
            buffer_format(buffer, ",$:$", word_at(KEYS, key), *text);
    }
    buffer_byte(buffer, '}');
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
        char bytes[13];
    } spellings[ALWAYS_WRITTEN] = {{5, "\"id\":"}, {13, ",\"timestamp\":"}, {8, ",\"hook\":"}, {8, ",\"args\":"}};

    if (likely < ALWAYS_WRITTEN && scan_skip(scan, (struct text){spellings[likely].bytes, spellings[likely].size}))
        return likely;
    return scan_key(scan, KEYS);
}

void draft_read(struct scan *scan, struct draft *draft, struct draft_room *room)
{
    int key = 0;

    *draft = (struct draft){.args = TEXT("[]")};
    scan_open(scan, '{');
    for (int next = 0; (key = next_key(scan, next)) >= 0; next = key + 1) {
        const struct field *field = &fields[key];

        if (field->kind == NUMBER)
            *(int64_t *)value_of(draft, field) =
                scan_integer(scan, 0, field->bits == TIME_BITS ? LAST_TIMESTAMP : (INT64_C(1) << field->bits) - 1);
        else if (field->kind == NAME)
            *(struct text *)value_of(draft, field) = scan_string(scan, room->names[field->bits], LONGEST_NAME);
        else
            draft->args = read_args(scan, room);
    }
    if (!draft->id || !draft->timestamp || !draft->hook.size)
        scan_fail(scan, "an event lacks its id, timestamp or hook");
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
    *event = (wpcron_event){
        .id = draft->id,
        .timestamp = draft->timestamp,
        .interval = draft->interval,
        .priority = draft->priority ? (int)draft->priority : DEFAULT_PRIORITY,
        .flags = draft->wordpress ? WPCRON_WORDPRESS : 0,
        .status = status,
        .attempt = (int)draft->attempts + attempted,
    };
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
