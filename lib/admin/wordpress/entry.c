#include "admin/wordpress/entry.h"

#include "admin/wordpress/notice.h"
#include "admin/wordpress/php.h"
#include "base/clock.h"
#include "base/error.h"

enum {
    MOST_NAME = 255,
    MOST_REPAIRS = 4 /* the timestamp, the args, the interval and the key */
};

struct draft {
    wpcron_event event; /* owns its args */
    char hook[MOST_NAME + 1];
    const char *repairs[MOST_REPAIRS];
    int repair_count;
};

static void tell(const struct destination *destination, const struct place *place, int kind, const char *what)
{
    const struct text *time = &place->keys[PLACE_TIME];
    const struct text *hook = &place->keys[PLACE_HOOK];
    const char *verb = kind == WPCRON_NOTICE_SKIPPED ? "Skipped" : "Repaired";
    int time_size = (int)min_i64((int64_t)time->size, MOST_NAME);

    if (place->depth > PLACE_HOOK)
        notice_give(destination->options, kind, "%s '%.*s' at '%.*s': %s.", verb,
                    (int)min_i64((int64_t)hook->size, MOST_NAME), hook->bytes, time_size, time->bytes, what);
    else
        notice_give(destination->options, kind, "%s '%.*s': %s.", verb, time_size, time->bytes, what);
}

void entry_skip(struct destination *destination, const struct place *place, const char *reason)
{
    destination->skipped++;
    tell(destination, place, WPCRON_NOTICE_SKIPPED, reason);
}

static int refuse(const char *reason)
{
    wpcron_fail(WPCRON_INVALID_ARGUMENT, "%s", reason);
    return WPCRON_INVALID_ARGUMENT;
}

static void repaired(struct draft *draft, const char *how)
{
    draft->repairs[draft->repair_count++] = how;
}

/* The whole part of a decimal number, which stops growing once past any timestamp; false for other text. */
static bool read_number(struct text text, int64_t *value, bool *whole)
{
    bool negative = text.size > 1 && text.bytes[0] == '-';

    *value = 0;
    *whole = true;
    for (size_t i = negative; i < text.size; i++) {
        char sign = text.bytes[i];
        if (sign == '.' && *whole)
            *whole = false;
        else if (sign < '0' || sign > '9')
            return false;
        else if (*whole && *value <= LAST_TIMESTAMP)
            *value = *value * 10 + (sign - '0');
    }
    *value = negative ? -*value : *value;
    return text.size > 0;
}

static int read_timestamp(struct draft *draft, struct text key)
{
    int64_t time;
    bool whole;

    if (!read_number(key, &time, &whole))
        return refuse("its timestamp is not a number");
    if (time > LAST_TIMESTAMP)
        return refuse("its timestamp is past the year 9999, as milliseconds would be");
    /* Not the present time, which would differ when the import is repeated. */
    if (time < 1)
        repaired(draft, "its timestamp is now 1, which is also due at once");
    else if (!whole)
        repaired(draft, "its timestamp lost a fraction of a second");
    draft->event.timestamp = max_i64(time, 1);
    return 0;
}

static int read_hook(struct draft *draft, struct text key)
{
    if (key.size > MOST_NAME || memchr(key.bytes, '\0', key.size))
        return refuse("its hook is longer than 255 bytes or holds a NUL");
    memcpy(draft->hook, key.bytes, key.size);
    draft->event.hook = draft->hook;
    return 0;
}

static int read_args(struct draft *draft, json_t *args, struct text key)
{
    char expected[PHP_KEY_SIZE];

    if (!json_is_array(args) && !json_is_object(args)) {
        bool absent = !args || json_is_null(args);
        repaired(draft, absent ? "it had no args, and now has []" : "its args were a bare value, now a list of one");
        draft->event.args = absent ? json_array() : json_pack("[O]", args);
        return draft->event.args ? 0 : fail_memory();
    }
    draft->event.args = json_incref(args);

    int error = php_event_key(args, expected);
    if (!error && !text_equal(key, text_of(expected)))
        repaired(draft, "its MD5 key did not fit its args, which are kept as they are");
    return error;
}

/* Whole seconds; under 1 if there is no telling. */
static int64_t seconds_of(const json_t *interval)
{
    double number = json_number_value(interval);
    int64_t seconds;
    bool whole;

    if (read_number((struct text){json_string_value(interval), json_string_length(interval)}, &seconds, &whole))
        return seconds;
    return number >= 1 && number <= (double)LAST_TIMESTAMP ? (int64_t)number : 0;
}

/* As PHP sees it, which is how WordPress tells a single event. Each getter gives 0 for a value of another type. */
static bool is_falsy(const json_t *value)
{
    return !json_is_true(value) && json_number_value(value) == 0 &&
           json_string_length(value) + json_array_size(value) + json_object_size(value) == 0;
}

static int read_recurrence(struct draft *draft, const json_t *entry, const json_t *schedules)
{
    const json_t *schedule = json_object_get(entry, "schedule");
    const json_t *interval = json_object_get(entry, "interval");
    const char *name = json_string_value(schedule);

    if (is_falsy(schedule)) {
        if (!is_falsy(interval))
            repaired(draft, "it has an interval but no schedule, so it runs once, as in WordPress");
        return 0;
    }
    if (!name || strlen(name) != json_string_length(schedule))
        return refuse("its schedule is not a name");

    draft->event.schedule = name;
    draft->event.interval = seconds_of(interval);
    if (draft->event.interval >= 1) {
        if (!json_is_integer(interval))
            repaired(draft, "its interval is now a whole number of seconds");
        return 0;
    }
    draft->event.interval = seconds_of(json_object_get(json_object_get(schedules, name), "interval"));
    repaired(draft, "it had no usable interval, and now has that of its schedule");
    return draft->event.interval >= 1 ? 0 : refuse("it has no usable interval, and its schedule is unknown here");
}

/* Two entries can have keys that differ and args that are equal here. The second would replace the first. */
static int enqueue_new(wpcron *scratch, const wpcron_event *event)
{
    wpcron_event *same = NULL;
    int error = wpcron_get_scheduled_event(scratch, event->hook, event->args, event->timestamp, &same);

    wpcron_free_event(same);
    if (error != WPCRON_NOT_FOUND)
        return error ? error : refuse("an earlier entry has the same time, hook and args");

    int64_t added = wpcron_enqueue(scratch, event, 1, NULL);
    return added < 0 ? (int)added : 0;
}

static int add(struct destination *destination, const struct place *place, const json_t *entry, struct draft *draft)
{
    int error = read_timestamp(draft, place->keys[PLACE_TIME]);

    if (!error && !json_object_get(entry, "schedule") && !json_object_get(entry, "args"))
        error = refuse("it has neither a schedule nor args, so it is no event");
    if (!error)
        error = read_hook(draft, place->keys[PLACE_HOOK]);
    if (!error)
        error = read_args(draft, json_object_get(entry, "args"), place->keys[PLACE_KEY]);
    if (!error)
        error = read_recurrence(draft, entry, destination->schedules);
    return error ? error : enqueue_new(destination->scratch, &draft->event);
}

int entry_add(struct destination *destination, const struct place *place, const json_t *entry)
{
    struct draft draft = {.event.flags = WPCRON_WORDPRESS};
    int error = add(destination, place, entry, &draft);

    json_decref(draft.event.args);
    switch (error) {
    case 0:
        destination->added++;
        for (int i = 0; i < draft.repair_count; i++)
            tell(destination, place, WPCRON_NOTICE_CHANGED, draft.repairs[i]);
        return 0;
    case WPCRON_INVALID_ARGUMENT:
    case WPCRON_INVALID_SCHEDULE:
    case WPCRON_INVALID_TIMESTAMP:
    case WPCRON_LIMIT_EXCEEDED:
        entry_skip(destination, place, wpcron_error_message());
        return 0;
    default:
        return error;
    }
}
