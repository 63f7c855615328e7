/* A hash table of pointers. Items may share a hash, and callers tell them apart. All zero is empty. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/text.h"

struct slot {
    uint64_t hash;
    void *item; /* NULL in a free slot */
};

struct table {
    struct slot *slots;
    size_t size; /* 0 or a power of two */
    size_t count;
};

/* Hashes that differ in the lowest bit alone lie side by side, so that looking for both costs one cache miss. */
static inline size_t table_home(const struct table *table, uint64_t hash)
{
    return (size_t)(hash >> 1) & (table->size - 1);
}

/* Inline, as is sorted_prefetch(): gcc takes a function that only prefetches for one without effect, and drops its
 * calls. */
INLINE void table_prefetch(const struct table *table, uint64_t hash)
{
    if (table->size)
        __builtin_prefetch(&table->slots[table_home(table, hash)]);
}

/* The next slot with this hash after `previous` (NULL: the first), or NULL. Slots move at any change. */
struct slot *table_find(const struct table *table, uint64_t hash, const struct slot *previous);
/* Makes room for so many items in all. */
int table_reserve(struct table *table, size_t count);
int table_add(struct table *table, uint64_t hash, void *item);
void table_remove(struct table *table, uint64_t hash, const void *item);
void table_vacate(struct table *table, const struct slot *slot);
/* Iterates from `*place`, which starts at 0; NULL at the end. */
void *table_next(const struct table *table, size_t *place);
void table_free(struct table *table);

/* The first fields of an item that a table holds by name. Items of one name are told apart by their seeds. */
struct named {
    struct text name; /* with a NUL after it */
    uint64_t hash;
};

void *table_named(const struct table *table, uint64_t seed, struct text name);
/* The same, given the text_hash() of the name with its seed. */
void *table_hashed(const struct table *table, uint64_t hash, struct text name);
/* Adds a zeroed item of `size` bytes, with its name behind it; NULL for want of memory. */
void *table_add_named(struct table *table, uint64_t seed, struct text name, size_t size);
/* Removes such an item, and frees it. */
void table_free_named(struct table *table, void *item);

#endif
