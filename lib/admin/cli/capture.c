#include "admin/cli/capture.h"

#include <inttypes.h>
#include <wpcron/queue.h>

void capture_add(struct capture *capture, struct text output)
{
    while (output.size) {
        size_t size = output.size < CAPTURE_TAIL ? output.size : CAPTURE_TAIL;
        size_t room = sizeof capture->bytes - capture->size;
        size_t excess = size > room ? size - room : 0;
        char *tail = capture->bytes + CAPTURE_HEAD;

        if (excess) {
            memmove(tail, tail + excess, capture->size - CAPTURE_HEAD - excess);
            capture->size -= excess;
            capture->dropped += (int64_t)excess;
        }
        for (size_t i = 0; i < size; i++)
            capture->bytes[capture->size++] = (char)(output.bytes[i] ? output.bytes[i] : '?');
        output = (struct text){output.bytes + size, output.size - size};
    }
}

static void log_lines(wpcron *cron, struct text rest, struct text *last)
{
    while (rest.size) {
        const char *end = memchr(rest.bytes, '\n', rest.size);
        struct text line = {rest.bytes, end ? (size_t)(end - rest.bytes) : rest.size};
        size_t used = line.size + (end != NULL);

        if (line.size && line.bytes[line.size - 1] == '\r')
            line.size--;
        if (line.size) {
            wpcron_log(cron, "%.*s", (int)line.size, line.bytes);
            *last = line;
        }
        rest = (struct text){rest.bytes + used, rest.size - used};
    }
}

struct text capture_log(const struct capture *capture, wpcron *cron)
{
    size_t head = capture->dropped ? CAPTURE_HEAD : capture->size;
    struct text last = TEXT("");

    log_lines(cron, (struct text){capture->bytes, head}, &last);
    if (capture->dropped)
        wpcron_log(cron, "[%" PRId64 " bytes of output left out]", capture->dropped);
    log_lines(cron, (struct text){capture->bytes + head, capture->size - head}, &last);
    return last;
}
