/* Pointers in the order of a two-part key, in blocks under one array: a B-tree of two levels. Keys are
 * unique and stand beside the pointers, so a search touches no item. All zero is empty. */
#ifndef BASE_SORTED_H
#define BASE_SORTED_H

#include "base/text.h"

#include <stddef.h>
#include <stdint.h>

struct entry {
    int64_t major;
    int64_t minor;
    void *item;
};

struct block {
    uint32_t start; /* taking the first entry moves nothing */
    uint32_t count;
    uint32_t capacity;
    struct entry entries[];
};

struct sorted {
    struct entry *fences; /* a block each, never empty, with a key that parts it from the one before */
    uint32_t blocks;
    uint32_t capacity;
    size_t count;
};

/* A place in the order, until the next change. All zero is the beginning. */
struct cursor {
    uint32_t block;
    uint32_t index;
};

INLINE bool entry_precedes(const struct entry *entry, int64_t major, int64_t minor)
{
    return entry->major != major ? entry->major < major : entry->minor < minor;
}

/* NULL past the end. */
static inline struct entry *sorted_at(const struct sorted *sorted, struct cursor cursor)
{
    if (cursor.block >= sorted->blocks)
        return NULL;

    struct block *block = sorted->fences[cursor.block].item;
    return &block->entries[block->start + cursor.index];
}

static inline struct entry *sorted_first(const struct sorted *sorted)
{
    return sorted_at(sorted, (struct cursor){0});
}

/* For a walk that reads the items: asks for one some way ahead. */
INLINE void sorted_prefetch(const struct sorted *sorted, struct cursor cursor)
{
    enum {
        AHEAD = 8
    };
    const struct block *block = sorted->fences[cursor.block].item;

    if (cursor.index + AHEAD < block->count) {
        const char *item = block->entries[block->start + cursor.index + AHEAD].item;
        __builtin_prefetch(item);
        __builtin_prefetch(item + 64);
    }
}

/* The first entry at or after the key, or NULL; `cursor` may be NULL. */
struct entry *sorted_seek(const struct sorted *sorted, int64_t major, int64_t minor, struct cursor *cursor);
/* The first entry with this major key and a minor one from 0, or NULL. */
struct entry *sorted_find(const struct sorted *sorted, int64_t major);
/* The same where major keys are unique. It is quick for the entry after `cursor`, which may be out of date. */
struct entry *sorted_find_after(const struct sorted *sorted, int64_t major, struct cursor *cursor);
/* Steps from an entry to its neighbour, or to NULL. */
struct entry *sorted_next(const struct sorted *sorted, struct cursor *cursor);
struct entry *sorted_previous(const struct sorted *sorted, struct cursor *cursor);
/* How many entries have a major key from `lowest` to `highest`. */
size_t sorted_count(const struct sorted *sorted, int64_t lowest, int64_t highest);
int sorted_add(struct sorted *sorted, int64_t major, int64_t minor, void *item);
void sorted_remove(struct sorted *sorted, int64_t major, int64_t minor);
void sorted_free(struct sorted *sorted);

#endif
