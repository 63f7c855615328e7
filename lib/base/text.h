/* Borrowed bytes with a size, and small arithmetic. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdint.h>
#include <string.h>

/* `bytes` is NULL only where the size is 0. */
struct text {
    const char *bytes;
    size_t size;
};

#define TEXT(literal) ((struct text){(literal), sizeof(literal) - 1})
/* The library is compiled for size. These exempt the few steps that must not become calls, or jumps. */
#define INLINE [[gnu::always_inline]] static inline
#if defined(__OPTIMIZE_SIZE__) && !defined(__clang__)
#define FOR_SPEED [[gnu::optimize("O2", "guess-branch-probability")]]
#else
#define FOR_SPEED
#endif
/* For a function that would slow or swell its callers. */
#define OUT_OF_LINE [[gnu::noinline]]
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline struct text text_of(const char *string)
{
    return (struct text){string, string ? strlen(string) : 0};
}

static inline bool text_equal(struct text left, struct text right)
{
    return left.size == right.size && (left.size == 0 || memcmp(left.bytes, right.bytes, left.size) == 0);
}

static inline int64_t min_i64(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static inline int64_t max_i64(int64_t left, int64_t right)
{
    return left > right ? left : right;
}

/* XXH64. With a fixed seed it is part of the stored formats. */
uint64_t text_hash(struct text text, uint64_t seed);
bool text_is_utf8(struct text text);
/* The same as an error, in which `what` is the noun. */
int text_check_utf8(struct text text, const char *what);
/* Drops the byte order mark that editors put before UTF-8. */
struct text text_without_mark(struct text text);
/* Makes a string UTF-8 in place, with '?' for each byte that is not. */
struct text text_repair(char *string);
/* Copies the text, and a NUL after it; returns `room`. */
char *text_keep(char *room, struct text text);
/* Lists of words that single spaces part: a word's place or -1, and the word at a place. */
int word_index(const char *words, struct text word);
struct text word_at(const char *words, int index);
/* Whether `needle` occurs in `text`, ignoring ASCII case. */
bool text_contains(struct text text, struct text needle);
/* Whether the text is `word`, ignoring ASCII case. */
bool text_spells(struct text text, const char *word);
/* Whether a byte is one of a string's; NUL is not. */
bool byte_is_among(char byte, const char *bytes);
/* A name's size if it holds only ASCII letters, digits, '_', '-' and the `others`; else 0. */
size_t plain_name_size(const char *name, const char *others);
/* The number with which a string starts, and moves past it; -1 unless that is within the bounds. */
int text_read_number(const char **at, int lowest, int highest);

#endif
