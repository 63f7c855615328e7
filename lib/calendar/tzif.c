#include "calendar/tzif.h"

#include "base/clock.h"
#include "base/error.h"
#include "calendar/footer.h"

#include <stdlib.h>

enum {
    HEADER_SIZE = 44,
    VERSION_AT = 4,
    COUNTS_AT = 20,
    TYPE_SIZE = 6
};

/* A header's counts, in its order. */
enum {
    UT_FLAGS,
    STANDARD_FLAGS,
    LEAP_SECONDS,
    TIMES,
    TYPES,
    LETTERS,
    COUNTS
};

struct transition {
    int64_t time;
    int64_t offset;
};

/* Allocated zeroed, so that equal zones have equal bytes from `count` on. */
struct tzif {
    const struct tzif *older; /* stays, since other threads may still be using it */
    size_t count;
    bool has_footer;
    struct footer footer;
    struct transition transitions[]; /* the first is at -NEVER */
};

/* A header and its data. From version 2, a file has a second one with wider times. */
struct block {
    int64_t counts[COUNTS];
    int time_size;
    const char *data;
    const char *end;
};

static int refuse(const char *problem)
{
    return wpcron_fail(WPCRON_INVALID_SCHEDULE, "%s", problem);
}

/* Signed and big-endian. */
static int64_t integer_at(const char *bytes, int size)
{
    int64_t value = (bytes[0] & 0x7f) - (bytes[0] & 0x80);

    for (int i = 1; i < size; i++)
        value = value * 256 + (unsigned char)bytes[i];
    return value;
}

/* False unless the whole block lies before `end`. */
static bool find_block(struct block *block, const char *start, const char *end, int time_size)
{
    const int item_sizes[COUNTS] = {1, 1, time_size + 4, time_size + 1, TYPE_SIZE, 1};
    int64_t size = HEADER_SIZE;

    if (end - start < HEADER_SIZE || memcmp(start, "TZif", 4) != 0)
        return false;
    for (size_t i = 0; i < COUNTS; i++) {
        block->counts[i] = (uint32_t)integer_at(start + COUNTS_AT + 4 * i, 4);
        size += block->counts[i] * item_sizes[i];
    }
    if (size > end - start)
        return false;
    block->time_size = time_size;
    block->data = start + HEADER_SIZE;
    block->end = start + size;
    return true;
}

static bool read_transitions(struct tzif *tzif, const struct block *block)
{
    const char *indexes = block->data + block->counts[TIMES] * block->time_size;
    const char *types = indexes + block->counts[TIMES];
    int64_t previous = -NEVER;

    for (int64_t i = -1; i < block->counts[TIMES]; i++) {
        int64_t type = i < 0 ? 0 : (unsigned char)indexes[i];
        int64_t time = i < 0 ? -NEVER : integer_at(block->data + i * block->time_size, block->time_size);
        if (type >= block->counts[TYPES])
            return false;

        struct transition transition = {max_i64(min_i64(time, NEVER), -NEVER), integer_at(types + type * TYPE_SIZE, 4)};
        if (transition.time < previous || llabs(transition.offset) >= OFFSET_BOUND)
            return false;
        tzif->transitions[tzif->count++] = transition;
        previous = transition.time;
    }
    return true;
}

/* A line between two newlines, which may be empty. */
static bool read_footer(struct tzif *tzif, const char *start, const char *end)
{
    if (end - start < 2 || start[0] != '\n' || !memchr(start + 1, '\n', (size_t)(end - start - 1)))
        return false;
    tzif->has_footer = start[1] != '\n';
    return !tzif->has_footer || footer_parse(&tzif->footer, start + 1);
}

int tzif_parse(struct tzif **tzif, struct text file)
{
    const char *end = file.bytes + file.size;
    struct block block;

    if (!find_block(&block, file.bytes, end, 4) || (file.bytes[VERSION_AT] && !find_block(&block, block.end, end, 8)))
        return refuse("not a whole TZif file");
    if (block.counts[LEAP_SECONDS])
        return refuse("it counts leap seconds");

    struct tzif *parsed = calloc(1, sizeof *parsed + (size_t)(block.counts[TIMES] + 1) * sizeof(struct transition));
    if (!parsed)
        return fail_memory();
    if (!read_transitions(parsed, &block) || (block.time_size == 8 && !read_footer(parsed, block.end, end))) {
        free(parsed);
        return refuse("its TZif file is damaged");
    }
    *tzif = parsed;
    return 0;
}

static struct text contents_of(const struct tzif *tzif)
{
    const char *start = (const char *)tzif + offsetof(struct tzif, count);

    return (struct text){start, (size_t)((const char *)&tzif->transitions[tzif->count] - start)};
}

bool tzif_supersede(struct tzif *tzif, const struct tzif *older)
{
    tzif->older = older;
    return !older || !text_equal(contents_of(tzif), contents_of(older));
}

struct span tzif_span(const struct tzif *tzif, int64_t time)
{
    if (!tzif)
        return (struct span){-NEVER, NEVER, 0};

    const struct transition *found = tzif->transitions;
    for (size_t count = tzif->count; count > 1; count -= count / 2)
        found += found[count / 2].time <= time ? count / 2 : 0;
    if (found < &tzif->transitions[tzif->count - 1])
        return (struct span){found->time, found[1].time, found->offset};
    if (!tzif->has_footer)
        return (struct span){found->time, NEVER, found->offset};

    struct span span = footer_span(&tzif->footer, time);
    span.start = max_i64(span.start, found->time);
    return span;
}
