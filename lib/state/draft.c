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
    char format[20]; /* ,"name": and a mark for buffer_format() */
    uint8_t size;    /* of the name */
    uint8_t offset;
    uint8_t kind;
    uint8_t bits; /* that a number may have; for a name, its place in the room */
};

#define FIELD(name, mark, kind, bits)                                                                                  \
    {                                                                                                                  \
        ",\"" #name "\":" mark, sizeof #name - 1, offsetof(struct draft, name), kind, bits                             \
    }
#define NUMBER_FIELD(name, bits) FIELD(name, "#", NUMBER, bits)
#define NAME_FIELD(name, place) FIELD(name, "$", NAME, place)

enum {
    ALWAYS_WRITTEN = 4,
    ID_BITS = 53
};

/* In the order written, which is the order tried in reading. */
static const struct field fields[] = {
    NUMBER_FIELD(id, ID_BITS),
    NUMBER_FIELD(timestamp, TIME_BITS),
    NAME_FIELD(hook, 0),
    FIELD(args, "@", ARGS, 0),
    NUMBER_FIELD(wordpress, 1),
    NAME_FIELD(group, 1),
    NUMBER_FIELD(priority, 8),
    NAME_FIELD(schedule, 2),
    NUMBER_FIELD(interval, TIME_BITS),
    NAME_FIELD(cron, 3),
    NAME_FIELD(timezone, 4),
    NUMBER_FIELD(occurrence, 32),
    NUMBER_FIELD(advanced, TIME_BITS),
    NUMBER_FIELD(resume, TIME_BITS),
    NUMBER_FIELD(requested, 8),
    NUMBER_FIELD(attempts, 16),
    NUMBER_FIELD(failures, 16),
    NUMBER_FIELD(interruptions, 8),
    NUMBER_FIELD(alone, 1),
    NUMBER_FIELD(canceled, 1),
};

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
    for (const struct field *field = fields + ALWAYS_WRITTEN; field < fields + COUNT_OF(fields); field++) {
        const int64_t *number = value_of(draft, field);
        const struct text *text = value_of(draft, field);

        if (field->kind == NUMBER && *number)
            buffer_format(buffer, field->format, *number);
        else if (field->kind == NAME && text->size)
            buffer_format(buffer, field->format, *text);
    }
    buffer_byte(buffer, '}');
}

static const struct field *find_field(struct text key, const struct field *likely)
{
    for (size_t tried = 0; tried < COUNT_OF(fields); tried++, likely++) {
        if (likely == fields + COUNT_OF(fields))
            likely = fields;
        if (key.size == likely->size && memcmp(key.bytes, likely->format + 2, key.size) == 0)
            return likely;
    }
    return NULL;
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

void draft_read(struct scan *scan, struct draft *draft, struct draft_room *room)
{
    const struct field *field = fields;
    struct text key;

    *draft = (struct draft){.args = TEXT("[]")};
    scan_open(scan, '{');
    for (; scan_member(scan, &key); field++) {
        field = find_field(key, field);
        if (!field) {
            scan_fail(scan, "an event has an unknown key");
            return;
        }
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
