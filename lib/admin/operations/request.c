#include "admin/operations/request.h"

#include "admin/duration.h"
#include "admin/value.h"
#include "admin/when.h"
#include "base/clock.h"
#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

struct reading;

struct field {
    const char *name;
    /* New, or NULL: for want of memory unless it has set the reading's error. */
    json_t *(*read)(struct reading *reading, json_t *value);
    int64_t lowest;
    int64_t highest;
    const char *const *words;
};

struct reading {
    const struct field *field;
    const char *zone;
    int64_t now;
    int error;
};

/* In the order of their bits, of enum view and of wpcron_order. */
static const char *const statuses[] = {"pending", "in-progress", "complete", "failed", "canceled", "retried", NULL};
static const char *const views[] = {"all", "due", "running", "paused", "unhandled", "recurring", "duplicates", NULL};
static const char *const sorts[] = {"time", "id", "hook", "group", "priority", "interval", NULL};
static const char *const orders[] = {"asc", "desc", NULL};

const char *request_status_name(unsigned status)
{
    for (unsigned bit = 0; statuses[bit]; bit++)
        if (status & 1U << bit)
            return statuses[bit];
    return statuses[0];
}

static json_t *refuse(struct reading *reading, const char *expected)
{
    reading->error = wpcron_fail(WPCRON_INVALID_ARGUMENT, "'%s' must be %s", reading->field->name, expected);
    return NULL;
}

static json_t *read_text(struct reading *reading, json_t *value)
{
    struct text text = text_of(json_string_value(value));

    if (!json_is_string(value) || text.size != json_string_length(value) || !text_is_utf8(text))
        return refuse(reading, "UTF-8 text");
    return json_incref(value);
}

static bool as_integer(const json_t *value, int64_t *number)
{
    const char *digits = json_string_value(value);
    char *end = NULL;

    *number = json_integer_value(value);
    if (!digits)
        return json_is_integer(value);
    errno = 0;
    *number = strtoll(digits, &end, 10);
    return end > digits && end == digits + json_string_length(value) && errno == 0;
}

static json_t *read_integer(struct reading *reading, json_t *value)
{
    const struct field *field = reading->field;
    char expected[80];
    int64_t number = 0;

    if (as_integer(value, &number) && number >= field->lowest && number <= field->highest)
        return json_integer(number);
    if (field->highest == NEVER)
        snprintf(expected, sizeof expected, "a whole number, at least %" PRId64, field->lowest);
    else
        snprintf(expected, sizeof expected, "a whole number from %" PRId64 " to %" PRId64, field->lowest,
                 field->highest);
    return refuse(reading, expected);
}

static json_t *read_boolean(struct reading *reading, json_t *value)
{
    const char *word = json_is_string(value) ? json_string_value(value) : "";

    if (json_is_true(value) || strcmp(word, "true") == 0 || strcmp(word, "1") == 0)
        return json_true();
    if (json_is_false(value) || strcmp(word, "false") == 0 || strcmp(word, "0") == 0)
        return json_false();
    return refuse(reading, "true or false");
}

static json_t *read_time(struct reading *reading, json_t *value)
{
    int64_t time = 0;

    if (!as_integer(value, &time)) {
        if (!json_is_string(value))
            return refuse(reading, "a time");
        reading->error = when_parse(json_string_value(value), reading->now, reading->zone, &time);
    }
    if (reading->error >= 0 && (time < 1 || time > LAST_TIMESTAMP))
        reading->error = wpcron_fail(WPCRON_INVALID_TIMESTAMP,
                                     "%" PRId64 " is not Unix seconds (not milliseconds) from 1970 to 9999", time);
    return reading->error < 0 ? NULL : json_integer(time);
}

static json_t *read_duration(struct reading *reading, json_t *value)
{
    int64_t seconds = 0;

    if (!json_is_string(value) || as_integer(value, &seconds))
        return read_integer(reading, value);
    seconds = duration_parse(json_string_value(value));
    if (seconds > 0)
        return json_integer(seconds);
    reading->error = (int)seconds;
    return NULL;
}

static json_t *read_choice(struct reading *reading, json_t *value)
{
    const char *const *words = reading->field->words;
    char expected[160] = "one of";

    for (int i = 0; words[i]; i++) {
        size_t size = strlen(expected);

        if (json_is_string(value) && strcmp(json_string_value(value), words[i]) == 0)
            return json_integer(i);
        snprintf(expected + size, sizeof expected - size, "%s %s", i ? "," : ":", words[i]);
    }
    return refuse(reading, expected);
}

/* New: an array as it is, a string cut at its commas, and any other value as a list of one. */
static json_t *as_list(json_t *value)
{
    if (!json_is_string(value))
        return json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
    json_t *list = json_array();

    for (const char *item = json_string_value(value); list; item++) {
        size_t size = strcspn(item, ",");

        if (json_array_append_new(list, json_stringn_nocheck(item, size)) != 0)
            break;
        item += size;
        if (!*item)
            return list;
    }
    json_decref(list);
    return NULL;
}

/* An empty list is refused: as no condition at all, it would match everything. */
static json_t *read_list(struct reading *reading, json_t *value, json_t *(*read)(struct reading *, json_t *))
{
    json_t *items = as_list(value);
    json_t *list = NULL;

    if (items)
        list = json_array_size(items) ? json_array() : refuse(reading, "a list of at least one");
    for (size_t i = 0; list && i < json_array_size(items); i++) {
        if (json_array_append_new(list, read(reading, json_array_get(items, i))) != 0) {
            json_decref(list);
            list = NULL;
        }
    }
    json_decref(items);
    return list;
}

static json_t *read_ids(struct reading *reading, json_t *value)
{
    return read_list(reading, value, read_integer);
}

static json_t *read_statuses(struct reading *reading, json_t *value)
{
    json_t *bits = read_list(reading, value, read_choice);
    unsigned mask = 0;

    if (!bits)
        return NULL;
    for (size_t i = 0; i < json_array_size(bits); i++)
        mask |= 1U << json_integer_value(json_array_get(bits, i));
    json_decref(bits);
    return json_integer(mask);
}

static json_t *read_args(struct reading *reading, json_t *value)
{
    json_error_t problem = {.text = "it is neither"};
    char expected[sizeof problem.text + 80];
    struct text text = {json_string_value(value), json_string_length(value)};
    json_t *args = NULL;

    if (json_is_array(value) || json_is_object(value))
        return json_incref(value);
    if (text.bytes && (value_parse(text, JSON_REJECT_DUPLICATES, &args, &problem) < 0 || args))
        return args;
    snprintf(expected, sizeof expected, "a JSON array or object, such as [42,\"text\"]: %s", problem.text);
    return refuse(reading, expected);
}

static const struct field known[] = {
    {.name = "id", .read = read_integer, .lowest = 1, .highest = NEVER},
    {.name = "ids", .read = read_ids, .lowest = 1, .highest = NEVER},
    {.name = "offset", .read = read_integer, .highest = NEVER},
    {.name = "limit", .read = read_integer, .highest = NEVER},
    {.name = "after_run", .read = read_integer, .highest = NEVER},
    {.name = "priority", .read = read_integer, .lowest = 1, .highest = 255},
    {.name = "count", .read = read_integer, .lowest = 1, .highest = 10000},
    {.name = "periods", .read = read_integer, .lowest = 1, .highest = 1000},
    {.name = "hooks", .read = read_integer, .highest = 100},
    {.name = "interval", .read = read_duration, .lowest = 1, .highest = LAST_TIMESTAMP},
    {.name = "ahead", .read = read_duration, .lowest = 1, .highest = LAST_TIMESTAMP},
    {.name = "behind", .read = read_duration, .lowest = 1, .highest = LAST_TIMESTAMP},
    {.name = "time", .read = read_time},
    {.name = "since", .read = read_time},
    {.name = "until", .read = read_time},
    {.name = "after", .read = read_time},
    {.name = "args", .read = read_args},
    {.name = "status", .read = read_statuses, .words = statuses},
    {.name = "view", .read = read_choice, .words = views},
    {.name = "sort", .read = read_choice, .words = sorts},
    {.name = "order", .read = read_choice, .words = orders},
    {.name = "unique", .read = read_boolean},
    {.name = "wordpress", .read = read_boolean},
    {.name = "everything", .read = read_boolean},
};

static bool is_allowed(const char *name, const char *allowed)
{
    for (const char *end = NULL; (end = strchr(allowed, ' ')); allowed = end + 1)
        if (text_equal(text_of(name), (struct text){allowed, (size_t)(end - allowed)}))
            return true;
    return false;
}

static int read_field(struct reading reading, const char *name, json_t *value, json_t *fields)
{
    const struct field text = {.name = name, .read = read_text};

    reading.field = &text;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(known[i].name, name) == 0)
            reading.field = &known[i];
    if (json_object_set_new(fields, name, reading.field->read(&reading, value)) != 0)
        return reading.error < 0 ? reading.error : fail_memory();
    return 0;
}

int request_read(const json_t *request, const char *allowed, int64_t now, json_t **fields)
{
    struct reading reading = {.zone = member_string(request, "zone"), .now = now};
    const char *name = NULL;
    json_t *value = NULL;
    int result = 0;

    if (request && !json_is_object(request))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the request must be a JSON object");
    *fields = json_object();
    if (!*fields)
        return fail_memory();
    json_object_foreach((json_t *)request, name, value)
    {
        if (!is_allowed(name, allowed))
            result = wpcron_fail(WPCRON_INVALID_ARGUMENT, "this operation takes no '%.60s'", name);
        else if (!json_is_null(value))
            result = read_field(reading, name, value, *fields);
        if (result < 0) {
            json_decref(*fields);
            *fields = NULL;
            break;
        }
    }
    return result;
}
