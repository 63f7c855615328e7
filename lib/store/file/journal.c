/* The journal's lines: ["CHECKSUM",REVISION,SYNCED,RECORD], and after the last of them spaces to write over. */
#include "store/file/session.h"

#include "base/scan.h"

#include <errno.h>
#include <unistd.h>

enum {
    LARGEST_READ = 128 * 1024
};

static uint64_t checksum(const struct record *record)
{
    return text_hash(record->text, record->revision ^ (record->synced << 32));
}

bool record_write(int file, const struct record *record, uint64_t *offset)
{
    char room[8192];
    struct buffer line = BUFFER_ON(room);
    struct text text = record->text;

    buffer_format(&line, "[^", checksum(record));
    buffer_integer(&line, ",", (int64_t)record->revision);
    buffer_integer(&line, ",", (int64_t)record->synced);
    buffer_byte(&line, ',');
    if (text.size < sizeof room - line.size - 4) {
        buffer_add(&line, text.bytes, text.size);
    } else {
        if (!file_write(file, room, line.size, *offset) ||
            !file_write(file, text.bytes, text.size, *offset + line.size))
            return false;
        *offset += line.size + text.size;
        line.size = 0;
    }
    buffer_literal(&line, "]\n");
    *offset += line.size;
    return file_write(file, room, line.size, *offset - line.size);
}

int record_fail(const struct session *session, uint64_t revision, uint64_t offset)
{
    return wpcron_fail(WPCRON_CORRUPT, "%s/%s: record %llu, at byte %llu, is damaged or missing", session->path,
                       session->journal_name, (unsigned long long)revision, (unsigned long long)offset);
}

/* Drops what a lost write leaves before a line (spaces or zeros), and what an editor may add around it. */
static struct text trim(const char *start, const char *end)
{
    while (start < end && (*start == ' ' || *start == '\0'))
        start++;
    if (end - start >= 3 && memcmp(start, "\xEF\xBB\xBF", 3) == 0)
        start += 3;
    while (start < end && (end[-1] == '\r' || end[-1] == ' '))
        end--;
    return (struct text){start, (size_t)(end - start)};
}

/* A record up to `after` is of no interest, and so is not checked. */
static bool parse(struct text line, uint64_t after, struct record *record)
{
    struct scan scan = scan_of(line);

    scan_open(&scan, '[');
    uint64_t sum = scan_hex(scan_next(&scan));
    record->revision = (uint64_t)scan_integer(scan_next(&scan), 1, INT64_MAX);
    record->synced = (uint64_t)scan_integer(scan_next(&scan), 0, INT64_MAX);
    if (scan.problem || scan.end - scan.at < 2 || *scan.at != ',' || scan.end[-1] != ']')
        return false;
    record->text = (struct text){scan.at + 1, (size_t)(scan.end - scan.at - 2)};
    return record->revision <= after || checksum(record) == sum;
}

void reader_begin(struct reader *reader, const struct session *session, int file, uint64_t offset)
{
    reader->session = session;
    reader->file = file;
    reader->error = 0;
    reader->passed_junk = false;
    reader->offset = offset;
    reader->passed = offset;
    reader->used = 0;
    reader->buffer = BUFFER_ON(reader->room);
}

/* Reads on: little at first, as most readers lag by a few records. False at the end. */
static bool refill(struct reader *reader)
{
    struct buffer *buffer = &reader->buffer;
    size_t wanted = buffer->size ? 2 * buffer->size + sizeof reader->room : sizeof reader->room - 1;
    ssize_t got = 0;

    wanted = wanted < LARGEST_READ ? wanted : LARGEST_READ;
    buffer->size -= reader->used;
    if (reader->used)
        memmove(buffer->bytes, buffer->bytes + reader->used, buffer->size);
    reader->used = 0;

    char *room = buffer_reserve(buffer, wanted);
    if (!room) {
        reader->error = fail_memory();
        return false;
    }
    do
        got = pread(reader->file, room, wanted, (off_t)(reader->offset + buffer->size));
    while (got < 0 && errno == EINTR);
    if (got < 0)
        reader->error = file_fail(reader->session, "read", reader->session->journal_name);
    else
        buffer->size += (size_t)got;
    return got > 0;
}

bool reader_next(struct reader *reader, uint64_t after, struct record *record)
{
    for (size_t searched = 0; reader->file >= 0;) {
        const char *start = reader->buffer.bytes + reader->used;
        size_t size = reader->buffer.size - reader->used;
        const char *end = size > searched ? memchr(start + searched, '\n', size - searched) : NULL;
        if (!end && refill(reader)) {
            searched = size;
            continue;
        }
        if (!end) {
            reader->passed_junk |= trim(reader->buffer.bytes, reader->buffer.bytes + size).size > 0;
            break;
        }

        struct text line = trim(start, end);
        record->start = reader->offset;
        reader->used += (size_t)(end - start) + 1;
        reader->offset += (size_t)(end - start) + 1;
        searched = 0;
        if (!parse(line, after, record))
            reader->passed_junk |= line.size > 0;
        else if (record->revision > after)
            return true;
        else if (record->revision == after)
            reader->passed = reader->offset;
    }
    return false;
}

int reader_end(struct reader *reader)
{
    buffer_free(&reader->buffer);
    return reader->error;
}
