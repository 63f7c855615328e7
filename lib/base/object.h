/* Members of jansson's objects. NULL, or a value of another type, has none. */
#ifndef BASE_OBJECT_H
#define BASE_OBJECT_H

#include <jansson.h>
#include <stdint.h>

/* Borrowed: the member after `*name`, which starts as NULL and becomes that member's; NULL at the end. */
json_t *object_next(const json_t *object, const char **name);
/* 0 if it is absent, or no integer. */
int64_t object_integer(const json_t *object, const char *name);
/* Borrowed; NULL if it is absent, or no string. */
const char *object_string(const json_t *object, const char *name);
/* Takes over `value`; `name` must be UTF-8. A NULL object or value is a failed allocation. */
int object_set(json_t *object, const char *name, json_t *value);
/* The same, where a NULL `*object` is one that has yet to be made. */
int object_put(json_t **object, const char *name, json_t *value);
/* New, or NULL if it is not UTF-8. As json_string(), but of NULL it makes false. */
json_t *string_or_false(const char *string);
/* Returns `result`. If that is an error, it releases `*value` and leaves NULL. */
int object_keep(json_t **value, int result);

#endif
