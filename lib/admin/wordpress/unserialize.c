/* Reads PHP-serialized text. */
#include "admin/wordpress/php.h"

#include <errno.h>
#include <stdio.h>

enum {
    MOST_DEPTH = 64 /* bounds the recursion; the limit on args is lower */
};

/* A scalar, the head of an array or object, or the '}' that ends one. */
struct token {
    char type;
    struct text text; /* a string's bytes, or a number's digits */
    int64_t length;   /* of an array */
};

static const char cut_short[] = "the text is cut short";
static const char malformed[] = "this is not what PHP's serialize() writes";

static char peek(struct scan *scan)
{
    while (scan->at < scan->end && *scan->at && strchr(" \t\r\n", *scan->at))
        scan->at++;
    return (char)(scan->at < scan->end ? *scan->at : '\0');
}

static void expect(struct scan *scan, char sign)
{
    if (scan->at == scan->end)
        scan_fail(scan, cut_short);
    else if (*scan->at == sign)
        scan->at++;
    else if (*scan->at == '\\')
        scan_fail(scan, "the quotes are still escaped as in an SQL dump (take the value from the database), first");
    else
        scan_fail(scan, malformed);
}

static int64_t read_length(struct scan *scan)
{
    expect(scan, ':');

    int64_t length = scan_integer(scan, 0, INT64_MAX);
    expect(scan, ':');
    return length;
}

/* A length and so many bytes, as in `:3:"abc"`. Then comes `after`, unless that is 0. */
static struct text read_counted(struct scan *scan, const char *brackets, char after)
{
    const char *start = scan->at;
    int64_t length = read_length(scan);

    expect(scan, brackets[0]);

    const char *bytes = scan->at;
    bool fits = scan->end - bytes >= length + 1 + (after != 0);
    if (scan->problem)
        return TEXT("");
    if (fits && bytes[length] == brackets[1] && (!after || bytes[length + 1] == after)) {
        scan->at += length + 1 + (after != 0);
        return (struct text){bytes, (size_t)length};
    }

    /* A string that never closes was cut. One that closes elsewhere was edited. */
    bool closes = fits || text_contains((struct text){bytes, (size_t)(scan->end - bytes)}, TEXT("\";"));
    scan->at = start - (*start == ':');
    scan_fail(scan, closes
                        ? "a string does not have its stated length, as happens when a search-and-replace or a change "
                          "of encoding or line ends is applied to serialized text,"
                        : cut_short);
    return TEXT("");
}

static struct text read_scalar(struct scan *scan)
{
    expect(scan, ':');

    const char *start = scan->at;
    while (scan->at < scan->end && *scan->at && strchr("0123456789+-.eEINFA", *scan->at))
        scan->at++;

    struct text text = {start, (size_t)(scan->at - start)};
    if (text.size == 0 && scan->at < scan->end)
        scan_fail(scan, malformed);
    expect(scan, ';');
    return text;
}

static struct token read_token(struct scan *scan)
{
    struct token token = {.type = peek(scan), .text = TEXT("")};

    if (!token.type || !strchr("}NbidrRsEaOC", token.type)) {
        scan_fail(scan, scan->at == scan->end ? cut_short : malformed);
        return token;
    }
    scan->at++;
    switch (token.type) {
    case '}':
        break;
    case 'N':
        expect(scan, ';');
        break;
    case 's':
    case 'E': /* a case of an enumeration */
        token.text = read_counted(scan, "\"\"", ';');
        break;
    case 'C': /* an object that serialized itself */
        read_counted(scan, "\"\"", 0);
        read_counted(scan, "{}", 0);
        break;
    case 'O':
    case 'a':
        if (token.type == 'O')
            read_counted(scan, "\"\"", 0);
        token.length = read_length(scan);
        expect(scan, '{');
        break;
    default:
        token.text = read_scalar(scan);
    }
    return token;
}

struct text php_value(struct scan *scan)
{
    int64_t depth = 0;

    if (peek(scan) == '}')
        scan_fail(scan, "an array does not have its stated length");

    const char *start = scan->at;
    do {
        char type = read_token(scan).type;
        depth += (type == 'a' || type == 'O') - (type == '}');
    } while (depth > 0 && !scan->problem);
    return (struct text){start, (size_t)(scan->at - start)};
}

bool php_open(struct scan *scan, int64_t *remaining)
{
    if (peek(scan) != 'a')
        return false;
    *remaining = read_token(scan).length;
    return true;
}

bool php_member(struct scan *scan, int64_t *remaining, struct text *key)
{
    char type = peek(scan);

    if (type && (type == '}') != (*remaining == 0))
        scan_fail(scan, "an array does not have its stated length");
    else if (type && !strchr("}is", type))
        scan_fail(scan, "an array's key is neither a string nor an integer");
    *key = read_token(scan).text;
    return !scan->problem && (*remaining)-- > 0;
}

/* Decoding */

static json_t *made(struct scan *scan, json_t *value)
{
    if (!value)
        scan_fail_memory(scan);
    return value;
}

static json_t *refused(struct scan *scan, const char *problem)
{
    scan_fail(scan, problem);
    return NULL;
}

/* PHP writes a finite number as JSON does, and jansson reads that in any locale. */
static json_t *decode_number(struct scan *scan, struct text digits, bool real)
{
    size_t flags = JSON_DECODE_ANY | (real ? JSON_DECODE_INT_AS_REAL : 0);

    errno = 0;
    json_t *number = json_loadb(digits.bytes, digits.size, flags, NULL);
    if (errno != ENOMEM && (real ? json_is_real(number) : json_is_integer(number)))
        return number;

    bool no_memory = errno == ENOMEM;
    json_decref(number);
    return no_memory ? made(scan, NULL) : refused(scan, "it holds a number that JSON cannot, such as INF or NAN");
}

static json_t *decode_string(struct scan *scan, struct text text)
{
    errno = 0;
    json_t *string = json_stringn(text.bytes, text.size);

    return string || errno == ENOMEM ? made(scan, string) : refused(scan, "it holds a string that is not UTF-8");
}

static json_t *list_of_values(json_t *object)
{
    json_t *list = json_array();
    const char *key;
    json_t *value;

    json_object_foreach(object, key, value)
    {
        if (json_array_append(list, value) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static void add_member(struct scan *scan, json_t *object, struct text key, json_t *value)
{
    errno = 0;
    if (memchr(key.bytes, '\0', key.size)) {
        json_decref(value);
        scan_fail(scan, "it holds a key with a NUL in it");
    } else if (value && json_object_setn_new(object, key.bytes, key.size, value) != 0) {
        if (errno == ENOMEM)
            scan_fail_memory(scan);
        scan_fail(scan, "it holds a key that is not UTF-8");
    }
}

static json_t *decode(struct scan *scan, int depth);

/* An array whose keys count up from 0 is a list. As in PHP, a repeated key replaces the earlier value. */
static json_t *decode_array(struct scan *scan, int64_t remaining, int depth)
{
    json_t *object = depth < MOST_DEPTH ? made(scan, json_object()) : refused(scan, "it is nested too deeply");
    bool is_list = true;
    struct text key;

    while (php_member(scan, &remaining, &key)) {
        char index[24];
        if (is_list && !json_object_getn(object, key.bytes, key.size)) {
            snprintf(index, sizeof index, "%zu", json_object_size(object));
            is_list = text_equal(key, text_of(index));
        }
        add_member(scan, object, key, decode(scan, depth + 1));
    }

    json_t *value = scan->problem ? NULL : is_list ? made(scan, list_of_values(object)) : json_incref(object);
    json_decref(object);
    return value;
}

static json_t *decode(struct scan *scan, int depth)
{
    struct token token = read_token(scan);

    if (scan->problem)
        return NULL;
    switch (token.type) {
    case 'N':
        return json_null();
    case 'b':
        return json_boolean(!text_equal(token.text, TEXT("0")));
    case 'i':
    case 'd':
        return decode_number(scan, token.text, token.type == 'd');
    case 's':
        return decode_string(scan, token.text);
    case 'a':
        return decode_array(scan, token.length, depth);
    case '}':
        return refused(scan, "an array does not have its stated length");
    default:
        return refused(scan, "it holds a PHP object or reference");
    }
}

json_t *php_decode(struct scan *scan)
{
    return decode(scan, 0);
}
