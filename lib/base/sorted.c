#include "base/sorted.h"

#include "base/error.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* A lone block grows to this capacity; once there are several, all have it. */
enum {
    FULL = 256
};

/* How many of the entries, at least one, precede the key. Ids and
 * times are mostly spread evenly, so the search goes on from where the key should be, and halves only if that is far
 * out. */
static size_t rank_in(const struct entry *entries, size_t count, int64_t major, int64_t minor)
{
    enum {
        NEAR = 8
    };
    size_t low = 0;
    size_t high = count - 1;

    if (!entry_precedes(entries, major, minor))
        return 0;
    if (entry_precedes(&entries[high], major, minor))
        return count;

    uint64_t first = (uint64_t)entries->major;
    uint64_t at = 1 + ((uint64_t)major - first) * (count - 2) / (((uint64_t)entries[high].major - first + 1) | 1);
    for (int step = 0; high - low > 1; step++) {
        if (step > NEAR || at >= high)
            at = (low + high) / 2;
        if (entry_precedes(&entries[at], major, minor))
            low = at++;
        else
            high = at--;
    }
    return high;
}

INLINE struct block *block_at(const struct sorted *sorted, uint32_t place)
{
    return sorted->fences[place].item;
}

/* Where the key is or belongs, which may be just past the end of a block. There must be a block. */
static struct cursor locate(const struct sorted *sorted, int64_t major, int64_t minor)
{
    uint32_t place = sorted->blocks - 1;
    const struct block *block = block_at(sorted, place);

    if (entry_precedes(&block->entries[block->start + block->count - 1], major, minor)) /* a queue grows here */
        return (struct cursor){place, block->count};
    if (place)
        place = (uint32_t)rank_in(sorted->fences + 1, place, major, minor + 1);
    block = block_at(sorted, place);
    return (struct cursor){place, (uint32_t)rank_in(block->entries + block->start, block->count, major, minor)};
}

static struct entry *arrive(const struct sorted *sorted, struct cursor *cursor)
{
    struct block *block = block_at(sorted, cursor->block);

    if (cursor->index < block->count)
        return &block->entries[block->start + cursor->index];
    *cursor = (struct cursor){cursor->block + 1, 0};
    return sorted_at(sorted, *cursor);
}

struct entry *sorted_seek(const struct sorted *sorted, int64_t major, int64_t minor, struct cursor *cursor)
{
    struct cursor found = {0};
    struct entry *entry = NULL;

    if (sorted->blocks) {
        found = locate(sorted, major, minor);
        entry = arrive(sorted, &found);
    }
    if (cursor)
        *cursor = found;
    return entry;
}

struct entry *sorted_find(const struct sorted *sorted, int64_t major)
{
    return sorted_find_after(sorted, major, &(struct cursor){UINT32_MAX, 0});
}

struct entry *sorted_find_after(const struct sorted *sorted, int64_t major, struct cursor *cursor)
{
    struct entry *entry = cursor->block < sorted->blocks ? sorted_next(sorted, cursor) : NULL;

    if (!entry || entry->major != major)
        entry = sorted_seek(sorted, major, 0, cursor);
    return entry && entry->major == major ? entry : NULL;
}

struct entry *sorted_next(const struct sorted *sorted, struct cursor *cursor)
{
    cursor->index++;
    return arrive(sorted, cursor);
}

struct entry *sorted_previous(const struct sorted *sorted, struct cursor *cursor)
{
    if (cursor->index == 0) {
        if (cursor->block == 0)
            return NULL;
        cursor->index = block_at(sorted, --cursor->block)->count;
    }
    cursor->index--;
    return sorted_at(sorted, *cursor);
}

size_t sorted_count(const struct sorted *sorted, int64_t lowest, int64_t highest)
{
    if (sorted->blocks == 0 || lowest > highest)
        return 0;

    struct cursor from = locate(sorted, lowest, INT64_MIN);
    struct cursor to = locate(sorted, highest + 1, INT64_MIN);
    size_t count = to.index;
    for (uint32_t place = from.block; place < to.block; place++)
        count += block_at(sorted, place)->count;
    return count - from.index;
}

static void shift(struct entry *to, const struct entry *from, uint32_t count)
{
    if (count)
        memmove(to, from, count * sizeof *to);
}

/* A new block, for the caller to fill at once. */
static struct block *add_block(struct sorted *sorted, uint32_t place, const struct entry *key, uint32_t capacity)
{
    if (sorted->blocks == sorted->capacity) {
        uint32_t room = sorted->capacity * 2 + 1;
        struct entry *fences = realloc(sorted->fences, room * sizeof *fences);
        if (!fences)
            return NULL;
        sorted->fences = fences;
        sorted->capacity = room;
    }

    struct block *block = malloc(sizeof *block + capacity * sizeof(struct entry));
    if (!block)
        return NULL;
    *block = (struct block){.capacity = capacity};
    shift(&sorted->fences[place + 1], &sorted->fences[place], sorted->blocks++ - place);
    sorted->fences[place] = (struct entry){key->major, key->minor, block};
    return block;
}

static void remove_block(struct sorted *sorted, uint32_t place)
{
    free(block_at(sorted, place));
    shift(&sorted->fences[place], &sorted->fences[place + 1], --sorted->blocks - place);
}

static void pack(struct block *block)
{
    shift(block->entries, block->entries + block->start, block->count);
    block->start = 0;
}

/* The block, now with room at its end, in which `entry` belongs; `cursor` follows it there. */
static struct block *make_room(struct sorted *sorted, struct cursor *cursor, const struct entry *entry)
{
    struct block *block = block_at(sorted, cursor->block);

    if (block->start + block->count < block->capacity)
        return block;
    if (block->start) {
        pack(block);
        return block;
    }
    if (block->capacity < FULL) {
        struct block *grown = realloc(block, sizeof *block + sizeof *entry * 2 * block->capacity);
        if (grown) {
            grown->capacity *= 2;
            sorted->fences[cursor->block].item = grown;
        }
        return grown;
    }

    /* Keys that only rise leave full blocks behind them. */
    uint32_t kept = cursor->index == FULL && cursor->block + 1 == sorted->blocks ? FULL : FULL / 2;
    struct block *upper = add_block(sorted, cursor->block + 1, kept == FULL ? entry : &block->entries[kept], FULL);
    if (!upper)
        return NULL;
    upper->count = FULL - kept;
    block->count = kept;
    shift(upper->entries, block->entries + kept, upper->count);
    if (kept < FULL && cursor->index <= kept)
        return block;
    cursor->index -= kept;
    return upper;
}

int sorted_add(struct sorted *sorted, int64_t major, int64_t minor, void *item)
{
    struct entry entry = {major, minor, item};
    struct cursor cursor = sorted->blocks ? locate(sorted, major, minor) : (struct cursor){0};
    struct block *block = sorted->blocks ? make_room(sorted, &cursor, &entry) : add_block(sorted, 0, &entry, 2);

    if (!block)
        return fail_memory();

    struct entry *place = block->entries + block->start + cursor.index;
    shift(place + 1, place, block->count++ - cursor.index);
    *place = entry;
    sorted->count++;
    return 0;
}

/* Joins a block and the next where both are sparse, so that memory follows the count down. */
static void join_if_sparse(struct sorted *sorted, uint32_t place)
{
    struct block *lower = block_at(sorted, place);
    const struct block *upper = block_at(sorted, place + 1);

    if (lower->count + upper->count > FULL * 3 / 4)
        return;
    pack(lower);
    shift(lower->entries + lower->count, upper->entries + upper->start, upper->count);
    lower->count += upper->count;
    remove_block(sorted, place + 1);
}

void sorted_remove(struct sorted *sorted, int64_t major, int64_t minor)
{
    struct cursor cursor = {0};
    struct entry *entry = sorted_first(sorted); /* a queue shrinks here */

    if (entry && entry_precedes(entry, major, minor))
        entry = sorted_seek(sorted, major, minor, &cursor);
    if (!entry || entry->major != major || entry->minor != minor)
        return;

    struct block *block = block_at(sorted, cursor.block);
    sorted->count--;
    block->count--;
    if (cursor.index <= block->count / 2) {
        shift(entry - cursor.index + 1, entry - cursor.index, cursor.index);
        block->start++;
    } else {
        shift(entry, entry + 1, block->count - cursor.index);
    }

    if (block->count == 0)
        remove_block(sorted, cursor.block);
    else if (block->count < FULL / 4 && sorted->blocks > 1)
        join_if_sparse(sorted, cursor.block ? cursor.block - 1 : 0);
}

void sorted_free(struct sorted *sorted)
{
    for (uint32_t place = 0; place < sorted->blocks; place++)
        free(block_at(sorted, place));
    free(sorted->fences);
    *sorted = (struct sorted){0};
}
