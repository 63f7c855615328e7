#include "state/args.h"

#include "base/error.h"
#include "base/scan.h"

#include <stdlib.h>

enum {
    MOST_LEVELS = 32
};

struct writer {
    struct buffer *buffer;
    size_t start;
    size_t limit;
};

static int check_size(const struct writer *writer, size_t more)
{
    if (writer->buffer->size - writer->start + more > writer->limit)
        return wpcron_fail(WPCRON_LIMIT_EXCEEDED, "args are longer than the limit of %zu bytes", writer->limit);
    return buffer_check(writer->buffer);
}

static int write_string(const struct writer *writer, const char *format, struct text string)
{
    int error = check_size(writer, string.size);

    if (!error)
        error = text_check_utf8(string, "a string in args");
    if (!error)
        buffer_format(writer->buffer, format, string);
    return error;
}

/* The fewest digits that read back as the same number: that is one spelling in every version of jansson, and
 * it catches a dump that another thread's locale has garbled. */
static int write_real(struct buffer *buffer, const json_t *real)
{
    size_t start = buffer->size;

    for (size_t precision = 15; precision <= 17; precision++) {
        buffer->size = start;
        buffer_json(buffer, real, JSON_REAL_PRECISION(precision));
        if (buffer->failed)
            return fail_memory();

        json_t *read = json_loadb(buffer->bytes + start, buffer->size - start, JSON_DECODE_ANY, NULL);
        bool same = json_equal(read, real);
        json_decref(read);
        if (same)
            return 0;
    }
    return fail_argument("a real in args does not read back: memory is short, or threads' locales differ");
}

static int write_value(const struct writer *writer, const json_t *value, int level);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_LEVELS */
static int write_members(const struct writer *writer, json_t *object, int level)
{
    const char *format = "$:";
    int error = 0;

    for (void *member = json_object_iter(object); member && !error; member = json_object_iter_next(object, member)) {
        struct text key = {json_object_iter_key(member), json_object_iter_key_len(member)};
        if (memchr(key.bytes, '\0', key.size))
            return fail_argument("a key in args holds a NUL character");
        error = write_string(writer, format, key);
        if (!error)
            error = write_value(writer, json_object_iter_value(member), level);
        format = ",$:";
    }
    return error;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_LEVELS */
static int write_value(const struct writer *writer, const json_t *value, int level)
{
    struct buffer *buffer = writer->buffer;
    int error = 0;

    if (level == MOST_LEVELS && (json_is_array(value) || json_is_object(value)))
        return wpcron_fail(WPCRON_LIMIT_EXCEEDED, "args are nested deeper than the limit of %d levels", MOST_LEVELS);
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        buffer_byte(buffer, '{');
        error = write_members(writer, (json_t *)value, level + 1);
        buffer_byte(buffer, '}');
        break;
    case JSON_ARRAY:
        buffer_byte(buffer, '[');
        for (size_t i = 0, size = json_array_size(value); i < size && !error; i++) {
            if (i)
                buffer_byte(buffer, ',');
            error = write_value(writer, json_array_get(value, i), level + 1);
        }
        buffer_byte(buffer, ']');
        break;
    case JSON_STRING:
        error = write_string(writer, "$", (struct text){json_string_value(value), json_string_length(value)});
        break;
    case JSON_INTEGER:
        buffer_number(buffer, json_integer_value(value));
        break;
    case JSON_REAL:
        error = write_real(buffer, value);
        break;
    default:
        buffer_format(buffer, json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
    }
    return error ? error : check_size(writer, 0);
}

int args_write(struct buffer *buffer, const json_t *args, size_t limit)
{
    if (!args) {
        buffer_literal(buffer, "[]");
        return buffer_check(buffer);
    }
    if (!json_is_array(args) && !json_is_object(args))
        return fail_argument("args must be a JSON array or object, not a scalar");
    return write_value(&(struct writer){buffer, buffer->size, limit}, args, 0);
}

int args_parse(struct text args, json_t **value)
{
    struct scan scan = scan_of(args);

    *value = scan_parse(&scan, args);
    int error = scan_check(&scan, args);
    return error ? fail_within(error, "cannot read an event's args") : 0;
}

struct member {
    struct text key;
    struct text value;
};

static int compare_members(const void *left, const void *right)
{
    const struct text *first = &((const struct member *)left)->key;
    const struct text *second = &((const struct member *)right)->key;

    if (first->size != second->size)
        return first->size < second->size ? -1 : 1;
    return memcmp(first->bytes, second->bytes, first->size);
}

static bool has_object(struct text args)
{
    return args.size && memchr(args.bytes, '{', args.size);
}

/* The one spelling of all that is equal to `value`: keys sorted, and [] for {}.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_LEVELS */
static void write_identity(struct buffer *identity, struct text value, int level)
{
    if (!has_object(value) || value.bytes[0] == '"' || level > MOST_LEVELS) {
        buffer_add(identity, value.bytes, value.size);
        return;
    }

    struct member few[16];
    struct buffer members = BUFFER_ON(few);
    struct scan scan = scan_of(value);
    struct member member = {0};
    bool object = value.bytes[0] == '{' && value.size > 2;

    scan_open(&scan, value.bytes[0]);
    while (object ? scan_member(&scan, &member.key) : value.size > 2 && scan_element(&scan)) {
        member.value = scan_value(&scan);
        buffer_add(&members, &member, sizeof member);
    }

    struct member *all = (struct member *)members.bytes;
    size_t count = members.size / sizeof member;
    if (object)
        qsort(all, count, sizeof member, compare_members);
    buffer_byte(identity, object ? '{' : '[');
    for (size_t i = 0; i < count; i++) {
        if (i)
            buffer_byte(identity, ',');
        if (object)
            buffer_add(identity, all[i].key.bytes - 1, all[i].key.size + 3); /* with its quotes and colon */
        write_identity(identity, all[i].value, level + 1);
    }
    buffer_byte(identity, object ? '}' : ']');
    identity->failed |= members.failed;
    buffer_free(&members);
}

/* Members are summed, so that their order does not count, and nothing is allocated, so that nothing can fail.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_LEVELS */
static uint64_t hash_value(struct text value, uint64_t seed, int level)
{
    bool object = value.bytes[0] == '{';

    if (value.size <= 2)
        return text_hash(object ? TEXT("[]") : value, seed);
    if (value.bytes[0] == '"' || level > MOST_LEVELS ||
        (!has_object(value) && !memchr(value.bytes + 1, '[', value.size - 1)))
        return text_hash(value, seed);

    struct scan scan = scan_of(value);
    struct text key;
    uint64_t hash = seed;

    scan_open(&scan, value.bytes[0]);
    while (object ? scan_member(&scan, &key) : scan_element(&scan))
        hash += hash_value(scan_value(&scan), object ? text_hash(key, seed) : hash + 1, level + 1);
    return hash;
}

uint64_t args_hash(struct text args, uint64_t seed)
{
    return hash_value(args, seed, 0);
}

bool args_equal(struct text left, struct text right)
{
    if (text_equal(left, right))
        return true;
    if (left.size != right.size || (!has_object(left) && !has_object(right)))
        return false;

    char room[1024];
    struct buffer both = BUFFER_ON(room);
    write_identity(&both, left, 0);
    size_t half = both.size;
    write_identity(&both, right, 0);
    /* Callers have compared 64-bit hashes, which must do where memory has run out. */
    bool equal = both.failed || (both.size == 2 * half && memcmp(both.bytes, both.bytes + half, half) == 0);
    buffer_free(&both);
    return equal;
}
