#include "base/text.h"

#include "base/error.h"

#include <errno.h>
#include <jansson.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Its steps are smaller inlined, and faster. */
[[gnu::flatten]] uint64_t text_hash(struct text text, uint64_t seed)
{
    if (!text.bytes)
        text = TEXT("");
    return XXH64(text.bytes, text.size, seed);
}

bool text_is_utf8(struct text text)
{
    unsigned char seen = 0;

    for (size_t i = 0; i < text.size; i++)
        seen |= (unsigned char)text.bytes[i];
    if (seen < 0x80)
        return true;

    errno = 0;
    json_t *string = json_stringn(text.bytes, text.size);
    bool valid = string != NULL;
    json_decref(string);
    return valid;
}

int text_check_utf8(struct text text, const char *what)
{
    if (text_is_utf8(text))
        return 0;
    return errno == ENOMEM ? fail_memory() : wpcron_fail(WPCRON_INVALID_ARGUMENT, "%s is not valid UTF-8", what);
}

struct text text_without_mark(struct text text)
{
    if (text.size >= 3 && memcmp(text.bytes, "\xEF\xBB\xBF", 3) == 0)
        return (struct text){text.bytes + 3, text.size - 3};
    return text;
}

struct text text_repair(char *string)
{
    struct text text = text_of(string);

    for (size_t at = text_is_utf8(text) ? text.size : 0; at < text.size;) {
        unsigned char lead = (unsigned char)string[at];
        size_t size = 1U + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
        if (size <= text.size - at && text_is_utf8((struct text){string + at, size}))
            at += size;
        else
            string[at++] = '?';
    }
    return text;
}

char *text_keep(char *room, struct text text)
{
    if (text.size)
        memmove(room, text.bytes, text.size); /* see buffer_add() */
    room[text.size] = '\0';
    return room;
}

int word_index(const char *words, struct text word)
{
    for (int index = 0;; index++) {
        size_t same = 0;
        while (same < word.size && words[same] > ' ' && words[same] == word.bytes[same])
            same++;
        if (same == word.size && words[same] <= ' ')
            return index;
        words += same;
        while (*words > ' ')
            words++;
        if (!*words++)
            return -1;
    }
}

struct text word_at(const char *words, int index)
{
    for (; index > 0; words++)
        index -= *words == ' ';
    return (struct text){words, strcspn(words, " ")};
}

static int fold_case(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
}

bool text_contains(struct text text, struct text needle)
{
    if (needle.size == 0)
        return true;

    int first = needle.bytes[0] | 0x20;
    for (size_t start = 0; start + needle.size <= text.size; start++) {
        if ((text.bytes[start] | 0x20) != first)
            continue;
        size_t same = 0;
        while (same < needle.size && fold_case(text.bytes[start + same]) == fold_case(needle.bytes[same]))
            same++;
        if (same == needle.size)
            return true;
    }
    return false;
}

bool text_spells(struct text text, const char *word)
{
    return text.size == strlen(word) && text_contains(text, (struct text){word, text.size});
}

bool byte_is_among(char byte, const char *bytes)
{
    while (*bytes && *bytes != byte)
        bytes++;
    return *bytes != '\0';
}

size_t plain_name_size(const char *name, const char *others)
{
    size_t size = 0;

    for (; name[size]; size++) {
        int letter = name[size] | 0x20;
        if ((letter < 'a' || letter > 'z') && !byte_is_among(name[size], "0123456789_-") &&
            !byte_is_among(name[size], others))
            return 0;
    }
    return size;
}

int text_read_number(const char **at, int lowest, int highest)
{
    const char *start = *at;
    int value = 0;

    while (**at >= '0' && **at <= '9' && value <= highest)
        value = value * 10 + (*(*at)++ - '0');
    return *at > start && value >= lowest && value <= highest ? value : -1;
}
