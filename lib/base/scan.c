#include "base/scan.h"

#include "base/error.h"

#include <errno.h>

static const char no_memory[] = "out of memory";
static const char cut_short[] = "the text is cut short";

void scan_fail(struct scan *scan, const char *problem)
{
    if (!scan->problem)
        scan->problem = problem;
    scan->end = scan->at;
}

void scan_fail_memory(struct scan *scan)
{
    scan_fail(scan, no_memory);
}

void scan_fail_with(struct scan *scan, int error, const char *problem)
{
    if (error)
        scan_fail(scan, error == WPCRON_NO_MEMORY ? no_memory : problem);
}

bool scan_out_of_memory(const struct scan *scan)
{
    return scan->problem == no_memory;
}

static void fail_expecting(struct scan *scan, const char *what)
{
    if (!scan->problem)
        scan->expected = scan->at != scan->end;
    scan_fail(scan, scan->expected ? what : cut_short);
}

static void skip_space(struct scan *scan)
{
    while (scan->at < scan->end && byte_is_among(*scan->at, " \n\r\t"))
        scan->at++;
}

/* The next byte that is not white space, or 0 at the end. */
INLINE char peek(struct scan *scan)
{
    if (scan->at == scan->end || *scan->at <= ' ') {
        skip_space(scan);
        if (scan->at == scan->end)
            return '\0';
    }
    return *scan->at;
}

char scan_peek(struct scan *scan)
{
    return peek(scan);
}

static bool take(struct scan *scan, char wanted)
{
    if (peek(scan) != wanted)
        return false;
    scan->at++;
    return true;
}

void scan_open(struct scan *scan, char bracket)
{
    if (!take(scan, bracket))
        fail_expecting(scan, bracket == '{' ? "an object" : "an array");
    scan->first = true;
}

static bool next_item(struct scan *scan, char closing)
{
    bool first = scan->first;
    char byte = peek(scan);

    scan->first = false;
    if (byte == closing || (byte == ',' && !first)) {
        scan->at++;
        return byte == ',';
    }
    if (!first)
        fail_expecting(scan, "a comma or a closing bracket");
    return !scan->problem;
}

bool scan_element(struct scan *scan)
{
    return next_item(scan, ']');
}

struct scan *scan_next(struct scan *scan)
{
    if (!scan_element(scan))
        scan_fail(scan, "an array has too few values");
    return scan;
}

void scan_close(struct scan *scan)
{
    if (scan_element(scan))
        scan_fail(scan, "an array has too many values");
}

void scan_finish(struct scan *scan)
{
    skip_space(scan);
    if (scan->at != scan->end)
        scan_fail(scan, "more text follows the end");
}

/* From just inside a string to its closing quote, or to `end`. A NUL counts as an escape. */
INLINE const char *closing_quote(const char *at, const char *end, bool *escaped)
{
    for (; at < end && *at != '"'; at++) {
        if (*at == '\\' || *at == '\0') {
            *escaped = true;
            at += at + 1 < end;
        }
    }
    return at;
}

/* What stands between the next two quotes. */
static inline struct text quoted(struct scan *scan, bool *escaped)
{
    if (!take(scan, '"')) {
        fail_expecting(scan, "a string");
        return TEXT("");
    }

    const char *start = scan->at;
    scan->at = closing_quote(start, scan->end, escaped);
    if (scan->at == scan->end) {
        scan_fail(scan, cut_short);
        return TEXT("");
    }
    return (struct text){start, (size_t)(scan->at++ - start)};
}

bool scan_member(struct scan *scan, struct text *key)
{
    bool escaped = false;

    if (!next_item(scan, '}'))
        return false;
    *key = quoted(scan, &escaped);
    if (!take(scan, ':'))
        fail_expecting(scan, "a colon");
    return !scan->problem;
}

static int known(struct scan *scan, const char *words, struct text word)
{
    int index = word_index(words, word);

    if (index < 0)
        scan_fail(scan, "a key or a word is unknown");
    return scan->problem ? -1 : index;
}

int scan_key(struct scan *scan, const char *words)
{
    struct text key;

    return scan_member(scan, &key) ? known(scan, words, key) : -1;
}

bool scan_skip(struct scan *scan, struct text key)
{
    if ((size_t)(scan->end - scan->at) < key.size || memcmp(scan->at, key.bytes, key.size) != 0)
        return false;
    scan->at += key.size;
    scan->first = false;
    return true;
}

int scan_word(struct scan *scan, const char *words)
{
    bool escaped = false;

    return known(scan, words, quoted(scan, &escaped));
}

struct text scan_value(struct scan *scan)
{
    peek(scan);
    const char *start = scan->at;
    const char *at = start;
    const char *end = scan->end;
    size_t depth = 0;
    bool escaped = false;

    for (; at < end; at++) {
        char byte = *at;
        if (byte == '"') {
            at = closing_quote(at + 1, end, &escaped);
            if (at == end) {
                depth = 1;
                break;
            }
        } else if ((byte | 0x20) == '{') {
            depth++;
        } else if ((byte | 0x20) == '}') {
            if (depth == 0)
                break;
            if (--depth == 0) {
                at++;
                break;
            }
        } else if (depth == 0 && (byte == ',' || (unsigned char)byte <= ' ')) {
            break;
        }
    }
    scan->at = at;
    if (depth > 0 || at == start) {
        fail_expecting(scan, "a value");
        return TEXT("");
    }
    return (struct text){start, (size_t)(at - start)};
}

FOR_SPEED int64_t scan_integer(struct scan *scan, int64_t lowest, int64_t highest)
{
    enum {
        MOST_DIGITS = 18
    };

    peek(scan);
    const char *at = scan->at;
    const char *end = scan->end;
    uint64_t value = 0;

    for (unsigned digit = 0; at < end && (digit = (unsigned)*at - '0') < 10; at++)
        value = value * 10 + digit;
    if (at == scan->at || at - scan->at > MOST_DIGITS || (int64_t)value < lowest || (int64_t)value > highest) {
        fail_expecting(scan, "a whole number within its limits");
        return lowest;
    }
    scan->at = at;
    return (int64_t)value;
}

int64_t scan_step(struct scan *scan, int64_t origin, int64_t highest)
{
    if (take(scan, '-'))
        return origin - scan_integer(scan, 0, origin - 1);
    return origin + scan_integer(scan, !origin, highest - origin);
}

int64_t scan_number(struct scan *scan)
{
    return scan_integer(scan, 0, LAST_ID);
}

int64_t scan_next_number(struct scan *scan)
{
    return scan_next_integer(scan, LAST_ID);
}

int64_t scan_next_integer(struct scan *scan, int64_t highest)
{
    return scan_integer(scan_next(scan), 0, highest);
}

uint64_t scan_hex(struct scan *scan)
{
    bool valid = scan_peek(scan) == '"' && scan->end - scan->at >= 18 && scan->at[17] == '"';
    uint64_t value = 0;

    for (int i = 1; valid && i <= 16; i++) {
        unsigned digit = (unsigned char)scan->at[i]; /* without branches, which random digits would mislead */
        valid = (digit - '0' < 10) | (digit - 'a' < 6);
        value = value << 4 | ((digit & 15) + (digit >> 6) * 9);
    }
    if (valid)
        scan->at += 18;
    else
        scan_fail(scan, "16 hexadecimal digits were expected");
    return value;
}

static json_t *parse(struct scan *scan, struct text text, size_t flags)
{
    if (scan->problem)
        return NULL;

    errno = 0; /* short of memory, jansson can drop a character and report success */
    json_t *value = json_loadb(text.bytes, text.size, flags | JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, NULL);
    if (value && errno != ENOMEM)
        return value;
    scan->at = text.bytes;
    scan_fail(scan, errno == ENOMEM ? no_memory : "a value is not valid JSON");
    json_decref(value);
    return NULL;
}

json_t *scan_parse(struct scan *scan, struct text value)
{
    bool bracketed = value.size && (*value.bytes | 0x20) == '{'; /* and so known to end with its text */

    return parse(scan, value, JSON_ALLOW_NUL | (bracketed ? JSON_DISABLE_EOF_CHECK : 0));
}

json_t *scan_json(struct scan *scan)
{
    return scan_parse(scan, scan_value(scan));
}

struct text scan_string(struct scan *scan, char *room, size_t size)
{
    bool escaped = false;
    struct text text = quoted(scan, &escaped);
    json_t *decoded = NULL;

    if (escaped && memchr(text.bytes, '\0', text.size))
        scan_fail(scan, "a string holds a NUL");
    if (escaped && !scan->problem) {
        decoded = parse(scan, (struct text){text.bytes - 1, text.size + 2}, 0);
        text = (struct text){room, json_string_length(decoded)};
    }
    if (text.size > size) {
        scan_fail(scan, "a string is too long");
        text = TEXT("");
    } else if (decoded) {
        memcpy(room, json_string_value(decoded), text.size);
    }
    json_decref(decoded);
    return text;
}

int scan_check(const struct scan *scan, struct text whole)
{
    size_t line = 1;

    if (!scan->problem)
        return 0;
    if (scan->problem == no_memory)
        return fail_memory();

    size_t offset = whole.size ? (size_t)(scan->at - whole.bytes) : 0;
    for (size_t i = 0; i < offset; i++)
        line += whole.bytes[i] == '\n';
    wpcron_fail(WPCRON_CORRUPT, "%s%s at line %zu, byte %zu", scan->problem, scan->expected ? " was expected" : "",
                line, offset);
    return WPCRON_CORRUPT;
}
