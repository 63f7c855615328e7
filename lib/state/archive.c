#include "state/archive.h"

#include "base/clock.h"

enum {
    CLOCKS_APART = 1800
};

constexpr int64_t LONGEST_STEP = 8 * SECONDS_PER_DAY;

void segment_write(struct buffer *buffer, const char *before, const struct segment *segment)
{
    buffer_format(buffer, "@[#", text_of(before), segment->number);
    for (size_t at = sizeof(int64_t); at < sizeof *segment; at += sizeof(int64_t))
        buffer_format(buffer, ",#", *number_at(segment, at));
    buffer_byte(buffer, ']');
}

void segment_read(struct scan *scan, struct segment *segment)
{
    scan_open(scan, '[');
    for (size_t at = 0; at < sizeof *segment; at += sizeof(int64_t))
        *number_at(segment, at) = scan_next_number(scan);
    scan_close(scan);
}

struct segment *archive_segments(const struct archive *archive, size_t *count)
{
    *count = archive->segments.size / sizeof(struct segment);
    return (struct segment *)archive->segments.bytes;
}

struct text archive_tail(const struct archive *archive)
{
    if (archive->tail.size == archive->tail_start)
        return (struct text){0};
    return (struct text){archive->tail.bytes + archive->tail_start, archive->tail.size - archive->tail_start};
}

static int64_t name_bit(struct text name)
{
    return name.size ? INT64_C(1) << text_hash(name, 0) % 52 : 0;
}

int64_t archive_name_bits(struct text hook, struct text group)
{
    return name_bit(hook) | name_bit(group);
}

/* A leap counts as one day, so that a wrong clock cannot age the history away; and a small step back is
 * another host's clock, so the same minutes are not counted again. */
static void grow_older(struct archive *archive, int64_t now)
{
    int64_t step = now - archive->seen;

    if (step > 0)
        archive->age += step > LONGEST_STEP ? SECONDS_PER_DAY : step;
    if (step > 0 || step < -CLOCKS_APART)
        archive->seen = now;
}

int archive_add(struct archive *archive, struct finished *finished, int64_t name_bits, int64_t now)
{
    grow_older(archive, now);
    finished->number = ++archive->runs;
    archive->tail_hooks |= name_bits;
    finished_write(&archive->tail, finished);
    return buffer_check(&archive->tail);
}

static void cut_tail(struct archive *archive, int64_t last)
{
    if (last >= archive->runs)
        archive->tail_start = archive->tail.size;

    struct text rest = archive_tail(archive);
    struct text line;
    while (lines_take(&rest, false, &line)) {
        struct scan scan = scan_of(line);
        scan_open(&scan, '[');
        if (scan_number(&scan) > last)
            break;
        archive->tail_start += line.size;
    }

    rest = archive_tail(archive);
    if (rest.size == 0) {
        buffer_reset(&archive->tail);
        archive->tail_start = 0;
        archive->tail_hooks = 0;
    } else if (rest.size < archive->tail_start) {
        memmove(archive->tail.bytes, rest.bytes, rest.size);
        archive->tail.size = rest.size;
        archive->tail_start = 0;
    }
}

int archive_replace(struct archive *archive, const struct segment *segment)
{
    size_t count = 0;
    size_t place = 0;

    if (!buffer_reserve(&archive->segments, sizeof *segment))
        return buffer_check(&archive->segments);

    struct segment *segments = archive_segments(archive, &count);
    size_t listed = segment->size > 0;
    /* A drop finds its segment even in a list that was edited out of order, or it would be tried for ever. */
    while (place < count && (listed ? segments[place].last < segment->first : segments[place].first != segment->first))
        place++;
    size_t replaced = place < count && (!listed || segments[place].first <= segment->last);

    archive->sealed = segment->number;
    archive->discard[0] = replaced ? segments[place].number : 0;
    archive->discard[1] = listed ? 0 : segment->number; /* a rival may have saved an option under the number */
    memmove(segments + place + listed, segments + place + replaced, (count - place - replaced) * sizeof *segment);
    if (listed)
        segments[place] = *segment;
    archive->segments.size = (count + listed - replaced) * sizeof *segment;
    cut_tail(archive, segment->last);
    return 0;
}

void archive_write(struct buffer *buffer, const struct archive *archive)
{
    size_t count = 0;
    const struct segment *segments = archive_segments(archive, &count);

    buffer_format(buffer, "{\"runs\":#,\"sealed\":#,\"age\":#,\"seen\":#,\"discard\":[#,#],\"hooks\":#,\"segments\":[",
                  archive->runs, archive->sealed, archive->age, archive->seen, archive->discard[0], archive->discard[1],
                  archive->tail_hooks);
    for (size_t i = 0; i < count; i++)
        segment_write(buffer, i ? ",\n" : "\n", &segments[i]);
    lines_write(buffer, "],\"tail\":", archive_tail(archive));
    buffer_byte(buffer, '}');
}

void archive_read(struct scan *scan, struct archive *archive, bool trusted)
{
    static const uint8_t numbers[] = {offsetof(struct archive, runs), offsetof(struct archive, sealed),
                                      offsetof(struct archive, age), offsetof(struct archive, seen),
                                      offsetof(struct archive, tail_hooks)};
    enum {
        DISCARD = COUNT_OF(numbers),
        SEGMENTS,
        TAIL
    };
    struct segment segment;
    int key = 0;

    scan_open(scan, '{');
    while ((key = scan_key(scan, "runs sealed age seen hooks discard segments tail")) >= 0) {
        if (key < DISCARD) {
            *number_at(archive, numbers[key]) = scan_number(scan);
        } else if (key == TAIL) {
            lines_read(scan, &archive->tail, trusted);
        } else if (key == DISCARD) {
            scan_open(scan, '[');
            archive->discard[0] = scan_next_number(scan);
            archive->discard[1] = scan_next_number(scan);
            scan_close(scan);
        } else {
            for (scan_open(scan, '['); scan_element(scan);) {
                segment_read(scan, &segment);
                buffer_add(&archive->segments, &segment, sizeof segment);
            }
        }
    }
    scan_fail_with(scan, buffer_check(&archive->segments), "");
}

void archive_free(struct archive *archive)
{
    buffer_free(&archive->segments);
    buffer_free(&archive->tail);
    *archive = (struct archive){0};
}
