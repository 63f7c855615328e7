/* The journal's lines: ["CHECKSUM",REVISION,SYNCED,RECORD], and after the last of them spaces to write over. */
#include "store/file/session.h"

#include "base/scan.h"

enum {
    FIRST_READ = 4096,
    LARGEST_READ = 128 * 1024
};

struct record {
    uint64_t revision;
    uint64_t synced;
    struct text text;
};

struct reader {
    struct buffer buffer;
    size_t used;     /* where the next line is in the buffer */
    uint64_t offset; /* where the buffer is in the file */
    int error;
};

static uint64_t checksum(uint64_t revision, struct text text, uint64_t synced)
{
    return text_hash(text, revision ^ (synced << 32));
}

int journal_format(struct buffer *lines, uint64_t revision, struct text text, uint64_t synced)
{
    buffer_format(lines, "[^,#,#,@]\n", checksum(revision, text, synced), (int64_t)revision, (int64_t)synced, text);
    return buffer_check(lines);
}

int journal_fail(const struct file *journal, const struct walk *walk, uint64_t offset)
{
    return wpcron_fail(WPCRON_CORRUPT, "%s/%s: record %llu, at byte %llu, is damaged or missing",
                       journal->session->path, journal->name, (unsigned long long)walk->revision + 1,
                       (unsigned long long)offset);
}

/* Drops what a lost write leaves before a line (spaces or zeros), and what an editor may add around it. */
OUT_OF_LINE static struct text trim(const char *start, const char *end)
{
    while (start < end && (*start == ' ' || *start == '\0'))
        start++;
    while (start < end && (end[-1] == '\r' || end[-1] == ' '))
        end--;
    return text_without_mark((struct text){start, (size_t)(end - start)});
}

/* A record up to `after` is of no interest, and so is not checked. */
static bool parse(struct text line, uint64_t after, struct record *record)
{
    struct scan scan = scan_of(line);

    scan_open(&scan, '[');
    uint64_t sum = scan_hex(scan_next(&scan));
    record->revision = (uint64_t)scan_integer(scan_next(&scan), 1, INT64_MAX);
    record->synced = (uint64_t)scan_next_integer(&scan, INT64_MAX);
    if (scan.problem || scan.end - scan.at < 2 || *scan.at != ',' || scan.end[-1] != ']')
        return false;
    record->text = (struct text){scan.at + 1, (size_t)(scan.end - scan.at - 2)};
    return record->revision <= after || checksum(record->revision, record->text, record->synced) == sum;
}

/* Reads on: little at first, as most readers lag by a few records. False at the end. */
static bool refill(struct reader *reader, const struct file *journal)
{
    struct buffer *buffer = &reader->buffer;
    size_t wanted = (size_t)min_i64(2 * (int64_t)buffer->size + FIRST_READ, LARGEST_READ);
    size_t kept = buffer->size - reader->used;

    if (reader->used)
        memmove(buffer->bytes, buffer->bytes + reader->used, kept);
    buffer->size = kept;
    reader->offset += reader->used;
    reader->used = 0;
    reader->error = file_read(journal, buffer, reader->offset + kept, wanted);
    return buffer->size > kept;
}

/* False at the end of the file, and `line` is then whatever follows the last whole one. */
static bool next_line(struct reader *reader, const struct file *journal, struct text *line)
{
    const struct buffer *buffer = &reader->buffer;
    size_t searched = 0;
    const char *end = NULL;

    do {
        size_t size = buffer->size - reader->used;
        if (size > searched)
            end = memchr(buffer->bytes + reader->used + searched, '\n', size - searched);
        searched = size;
    } while (!end && refill(reader, journal));
    *line = trim(buffer->bytes + reader->used, end ? end : buffer->bytes + buffer->size);
    if (end)
        reader->used = (size_t)(end - buffer->bytes) + 1;
    return end != NULL;
}

int journal_walk(struct channel *channel, struct walk *walk)
{
    char room[FIRST_READ + 1];
    int result = 0;

    if (channel->revision > walk->revision)
        channel->offset = 0;

    struct reader reader = {.buffer = BUFFER_ON(room), .offset = channel->offset};
    for (bool more = channel->journal.descriptor >= 0; more && walk->revision < walk->last;) {
        struct record record;
        struct text line;
        more = next_line(&reader, &channel->journal, &line);
        if (!more || !parse(line, walk->revision, &record)) {
            walk->torn |= line.size > 0;
            continue;
        }
        if (record.revision > walk->revision) {
            walk->torn = record.revision > walk->revision + 1 && !walk->past_gaps;
            if (!walk->torn && walk->visit)
                result = walk->visit(walk->context, record.revision, record.text.bytes, record.text.size);
            if (walk->torn || result)
                break;
            walk->revision = record.revision;
            walk->end = reader.offset + reader.used;
            walk->synced = record.synced > walk->synced ? record.synced : walk->synced;
        }
        if (record.revision == walk->revision)
            channel->offset = reader.offset + reader.used;
    }
    channel->revision = walk->revision;
    buffer_free(&reader.buffer);
    return result ? result : reader.error;
}
