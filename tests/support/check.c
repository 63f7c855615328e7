#include "check.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct kept {
    struct kept *next;
    void *memory;
    json_t *value;
};

static pthread_mutex_t kept_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct kept *kept;

void check_result(int64_t result, int64_t expected, const char *call, const char *file, int line)
{
    if (result == expected)
        return;
    print_error("%s gave %" PRId64 ", not %" PRId64 "\n", call, result, expected);
    if (result < 0)
        print_error("%s: %s\n", wpcron_error_name(result), wpcron_error_message());
    _fail(file, line);
}

void check_error(int64_t result, int64_t expected, const char *cause, const char *call, const char *file, int line)
{
    check_result(result, expected, call, file, line);
    check_contains(wpcron_error_message(), cause, file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(NULL)");
    _fail(file, line);
}

static const char *dumped(const json_t *value)
{
    return value ? keep(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS)) : "(NULL)";
}

void check_json(const json_t *value, const json_t *expected, const char *file, int line)
{
    if (json_equal(value, expected))
        return;
    print_error("   found %s\n", dumped(value));
    print_error("expected %s\n", dumped(expected));
    _fail(file, line);
}

static void remember(void *memory, json_t *value)
{
    struct kept *entry = malloc(sizeof(*entry));

    if (!entry || (!memory && !value))
        abort();
    pthread_mutex_lock(&kept_mutex);
    *entry = (struct kept){kept, memory, value};
    kept = entry;
    pthread_mutex_unlock(&kept_mutex);
}

void *keep(void *memory)
{
    assert_non_null(memory);
    remember(memory, NULL);
    return memory;
}

json_t *keep_json(json_t *value)
{
    assert_non_null(value);
    remember(NULL, value);
    return value;
}

void release_kept(void)
{
    while (kept) {
        struct kept *entry = kept;

        kept = entry->next;
        free(entry->memory);
        json_decref(entry->value);
        free(entry);
    }
}

WPCRON_PRINTF(1, 0) static char *formatted_list(const char *format, va_list arguments)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);

    assert_non_null(stream);
    assert_true(vfprintf(stream, format, arguments) >= 0);
    assert_int_equal(fclose(stream), 0);
    return keep(text);
}

char *formatted(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = formatted_list(format, arguments);
    va_end(arguments);
    return text;
}

char *repeated(char letter, size_t count)
{
    return memset(keep(calloc(count + 1, 1)), letter, count);
}

json_t *json(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = formatted_list(format, arguments);
    va_end(arguments);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    return keep_json(json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));
}

json_t *json_at(const json_t *value, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *inner =
        json_is_array(value) ? json_array_get(value, strtoul(path, NULL, 10)) : json_object_getn(value, path, length);

    return path[length] ? json_at(inner, path + length + 1) : inner;
}

int soak(int quick, int thorough)
{
    const char *setting = getenv("WPCRON_SOAK");

    return setting && strcmp(setting, "1") == 0 ? thorough : quick;
}
