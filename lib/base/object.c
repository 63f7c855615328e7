#include "base/object.h"

#include "base/error.h"
#include "base/text.h"

json_t *object_next(const json_t *object, const char **name)
{
    json_t *members = (json_t *)object;
    void *member = *name ? json_object_iter_next(members, json_object_key_to_iter(*name)) : json_object_iter(members);

    *name = json_object_iter_key(member);
    return json_object_iter_value(member);
}

int64_t object_integer(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

const char *object_string(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

int object_set(json_t *object, const char *name, json_t *value)
{
    return json_object_set_new_nocheck(object, name, value) == 0 ? 0 : fail_memory();
}

int object_put(json_t **object, const char *name, json_t *value)
{
    if (!*object)
        *object = json_object();
    return object_set(*object, name, value);
}

int object_keep(json_t **value, int result)
{
    if (result < 0) {
        json_decref(*value);
        *value = NULL;
    }
    return result;
}

json_t *string_or_false(const char *string)
{
    return string ? json_pack("s", string) : json_pack("b", 0);
}
