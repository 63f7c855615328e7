/* Open addressing with linear probing; a removal shifts its followers back, so there are no tombstones. */
#include "base/table.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    SMALLEST = 16,
    WORTH_SHRINKING = 1024
};

INLINE size_t after(const struct table *table, size_t place)
{
    return (place + 1) & (table->size - 1);
}

struct slot *table_find(const struct table *table, uint64_t hash, const struct slot *previous)
{
    if (table->size == 0)
        return NULL;

    size_t place = previous ? after(table, (size_t)(previous - table->slots)) : table_home(table, hash);
    for (; table->slots[place].item; place = after(table, place)) {
        if (table->slots[place].hash == hash)
            return &table->slots[place];
    }
    return NULL;
}

static void settle(struct table *table, struct slot slot)
{
    size_t place = table_home(table, slot.hash);

    while (table->slots[place].item)
        place = after(table, place);
    table->slots[place] = slot;
}

static bool resize(struct table *table, size_t size)
{
    struct table resized = {calloc(size, sizeof(struct slot)), size, table->count};

    if (!resized.slots)
        return false;
    for (size_t place = 0; place < table->size; place++) {
        if (table->slots[place].item)
            settle(&resized, table->slots[place]);
    }
    free(table->slots);
    *table = resized;
    return true;
}

INLINE bool can_hold(size_t size, size_t count)
{
    return count <= size - size / 5;
}

int table_reserve(struct table *table, size_t count)
{
    size_t size = table->size ? table->size : SMALLEST;

    while (!can_hold(size, count))
        size *= 2;
    return size == table->size || resize(table, size) ? 0 : fail_memory();
}

int table_add(struct table *table, uint64_t hash, void *item)
{
    if (!can_hold(table->size, table->count + 1) && table_reserve(table, table->count + 1) != 0)
        return WPCRON_NO_MEMORY;
    settle(table, (struct slot){hash, item});
    table->count++;
    return 0;
}

void table_remove(struct table *table, uint64_t hash, const void *item)
{
    struct slot *slot = NULL;

    while ((slot = table_find(table, hash, slot)) && slot->item != item) {
    }
    if (slot)
        table_vacate(table, slot);
}

void table_vacate(struct table *table, const struct slot *slot)
{
    size_t mask = table->size - 1;
    size_t hole = (size_t)(slot - table->slots);
    for (size_t place = after(table, hole); table->slots[place].item; place = after(table, place)) {
        size_t home = table_home(table, table->slots[place].hash);
        if (((place - home) & mask) >= ((place - hole) & mask)) {
            table->slots[hole] = table->slots[place];
            hole = place;
        }
    }
    table->slots[hole].item = NULL;
    if (--table->count < table->size / 32 && table->size >= WORTH_SHRINKING)
        resize(table, table->size / 8); /* where this fails, the larger table serves */
}

void *table_next(const struct table *table, size_t *place)
{
    while (*place < table->size) {
        void *item = table->slots[(*place)++].item;
        if (item)
            return item;
    }
    return NULL;
}

void table_free(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}

void *table_named(const struct table *table, uint64_t seed, struct text name)
{
    return table_hashed(table, text_hash(name, seed), name);
}

void *table_hashed(const struct table *table, uint64_t hash, struct text name)
{
    struct slot *slot = NULL;

    do {
        slot = table_find(table, hash, slot);
    } while (slot && !text_equal(((const struct named *)slot->item)->name, name));
    return slot ? slot->item : NULL;
}

void *table_add_named(struct table *table, uint64_t seed, struct text name, size_t size)
{
    struct named *item = calloc(1, size + name.size + 1);

    if (!item)
        return NULL;
    item->name = (struct text){text_keep((char *)item + size, name), name.size};
    item->hash = text_hash(name, seed);
    if (table_add(table, item->hash, item) == 0)
        return item;
    free(item);
    return NULL;
}

void table_free_named(struct table *table, void *item)
{
    table_remove(table, ((const struct named *)item)->hash, item);
    free(item);
}
