/* The members of rows, and their values as plain text. */
#ifndef ADMIN_VALUE_H
#define ADMIN_VALUE_H

#include "base/buffer.h"

#include <errno.h>

static inline int64_t member_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

/* NULL unless it is a string. */
static inline const char *member_string(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static inline bool member_is_true(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

static inline bool member_equals(const json_t *object, const char *name, const char *string)
{
    const char *member = member_string(object, name);

    return member && strcmp(member, string) == 0;
}

/* Takes over `value`. A failure releases the object and leaves NULL, which sticks, so that callers check once. */
static inline void member_put(json_t **object, const char *name, json_t *value)
{
    if (json_object_set_new_nocheck(*object, name, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

/* New: the value, or NULL if it is malformed. Negative only for want of memory, in which case jansson can drop a
 * character and report success. */
static inline int value_parse(struct text text, size_t flags, json_t **value, json_error_t *problem)
{
    errno = 0;
    *value = json_loadb(text.bytes, text.size, flags | JSON_ALLOW_NUL, problem);
    if (errno != ENOMEM)
        return 0;
    json_decref(*value);
    *value = NULL;
    return -1;
}

/* Appends a string as it is, nothing for null or NULL, and any other value as JSON. */
static inline void value_add(struct buffer *output, const json_t *value)
{
    if (json_is_string(value))
        buffer_add(output, json_string_value(value), json_string_length(value));
    else if (json_is_integer(value))
        buffer_number(output, json_integer_value(value));
    else if (value && !json_is_null(value))
        buffer_format(output, "&", value);
}

#endif
