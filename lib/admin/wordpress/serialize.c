/* Writes PHP-serialized text, byte for byte as PHP 7.1 and later do, since WordPress looks events up by its MD5. */
#include "admin/wordpress/php.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <md5.h>
#include <stdio.h>
#include <stdlib.h>

/* PHP writes a real without an exponent while that of its first digit is within these. */
enum {
    LOWEST_PLAIN = -4,
    HIGHEST_PLAIN = 16
};

/* digits * 10^exponent. Written so, it has no decimal point for the locale to change. */
struct decimal {
    int64_t digits;
    int exponent;
};

static struct decimal rounded(double value, int precision)
{
    struct decimal decimal = {0, 0};
    char text[48];
    char *at = text;

    snprintf(text, sizeof text, "%.*e", precision - 1, value);
    for (; *at != 'e'; at++) {
        if (*at >= '0' && *at <= '9')
            decimal.digits = decimal.digits * 10 + (*at - '0');
    }
    decimal.exponent = (int)strtol(at + 1, NULL, 10) - (precision - 1);
    return decimal;
}

static double value_of(struct decimal decimal)
{
    char text[48];

    snprintf(text, sizeof text, "%" PRId64 "e%d", decimal.digits, decimal.exponent);
    return strtod(text, NULL);
}

/* The fewest digits that read back as a positive `value`, perhaps followed by zeros. */
static struct decimal shortest(double value)
{
    for (int precision = value < DBL_MIN ? 1 : DBL_DIG; precision < DBL_DECIMAL_DIG; precision++) {
        struct decimal decimal = rounded(value, precision);
        /* Doubles lie twice as far apart above a power of two, so there the nearest decimal can miss where the next
         * one up does not. */
        if (value_of(decimal) < value)
            decimal.digits++;
        if (value_of(decimal) == value)
            return decimal;
    }
    return rounded(value, DBL_DECIMAL_DIG);
}

static void add_magnitude(struct buffer *buffer, double value)
{
    static const char zeros[] = "0000000000000000";
    struct decimal decimal = shortest(value);
    char digits[24];
    char text[64];
    int count = snprintf(digits, sizeof digits, "%" PRId64, decimal.digits);
    int whole = count + decimal.exponent; /* how many digits come before the point */

    while (digits[count - 1] == '0')
        digits[--count] = '\0';
    if (whole - 1 < LOWEST_PLAIN || whole - 1 > HIGHEST_PLAIN)
        snprintf(text, sizeof text, "%c.%sE%+d", digits[0], count > 1 ? digits + 1 : "0", whole - 1);
    else if (whole <= 0)
        snprintf(text, sizeof text, "0.%.*s%s", -whole, zeros, digits);
    else if (whole >= count)
        snprintf(text, sizeof text, "%s%.*s", digits, whole - count, zeros);
    else
        snprintf(text, sizeof text, "%.*s.%s", whole, digits, digits + whole);
    buffer_add(buffer, text, strlen(text));
}

static void add_real(struct buffer *buffer, double value)
{
    buffer_literal(buffer, "d:");
    if (signbit(value))
        buffer_byte(buffer, '-');
    if (value == 0)
        buffer_byte(buffer, '0');
    else
        add_magnitude(buffer, value < 0 ? -value : value);
    buffer_byte(buffer, ';');
}

static void add_integer(struct buffer *buffer, int64_t value)
{
    buffer_format(buffer, "i:#;", value);
}

static void add_string(struct buffer *buffer, struct text text)
{
    buffer_format(buffer, "s:#:\"@\";", (int64_t)text.size, text);
}

/* PHP turns a key into an integer if that integer would be written the same. */
static void add_key(struct buffer *buffer, const char *key)
{
    char written[24];
    long long value = strtoll(key, NULL, 10);

    snprintf(written, sizeof written, "%lld", value);
    if (strcmp(written, key) == 0)
        add_integer(buffer, value);
    else
        add_string(buffer, text_of(key));
}

static void add_array(struct buffer *buffer, const json_t *array)
{
    size_t index;
    const char *key;
    json_t *value;

    buffer_format(buffer, "a:#:{", (int64_t)(json_array_size(array) + json_object_size(array)));
    json_array_foreach(array, index, value)
    {
        add_integer(buffer, (int64_t)index);
        php_serialize(buffer, value);
    }
    json_object_foreach((json_t *)array, key, value)
    {
        add_key(buffer, key);
        php_serialize(buffer, value);
    }
    buffer_byte(buffer, '}');
}

void php_serialize(struct buffer *buffer, const json_t *value)
{
    if (json_is_string(value))
        add_string(buffer, (struct text){json_string_value(value), json_string_length(value)});
    else if (json_is_integer(value))
        add_integer(buffer, json_integer_value(value));
    else if (json_is_real(value))
        add_real(buffer, json_real_value(value));
    else if (json_is_boolean(value))
        buffer_add(buffer, json_is_true(value) ? "b:1;" : "b:0;", 4);
    else if (json_is_null(value))
        buffer_literal(buffer, "N;");
    else
        add_array(buffer, value);
}

int php_event_key(const json_t *args, char key[PHP_KEY_SIZE])
{
    char room[512];
    struct buffer serialized = BUFFER_ON(room);

    php_serialize(&serialized, args);

    int error = buffer_check(&serialized);
    if (!error)
        MD5Data((const uint8_t *)serialized.bytes, serialized.size, key);
    buffer_free(&serialized);
    return error;
}
