/* Writes WordPress's cron option as JSON, a timestamp at a time. */
#include "admin/value.h"
#include "admin/wordpress/notice.h"
#include "admin/wordpress/php.h"
#include "admin/wordpress/wordpress.h"
#include "base/error.h"

#include <wpcron/queue.h>

enum {
    DEFAULT_PRIORITY = 10,
    PROGRESS_STEP = 4096
};

enum loss {
    LOSS_TWIN,
    LOSS_CRON,
    LOSS_SCHEDULE,
    LOSS_GROUP,
    LOSS_PRIORITY,
    LOSS_PAUSE,
    LOSS_KINDS
};

static const struct {
    int kind;
    const char *reason;
} losses[LOSS_KINDS] = {
    [LOSS_TWIN] = {WPCRON_NOTICE_SKIPPED, "WordPress holds only one event with the same time, hook and args"},
    [LOSS_CRON] = {WPCRON_NOTICE_CHANGED, "WordPress has no cron expressions, so only the next run is kept"},
    [LOSS_SCHEDULE] = {WPCRON_NOTICE_CHANGED,
                       "WordPress will repeat it only if a cron_schedules filter adds its schedule"},
    [LOSS_GROUP] = {WPCRON_NOTICE_CHANGED, "WordPress has no groups"},
    [LOSS_PRIORITY] = {WPCRON_NOTICE_CHANGED, "WordPress has no priorities"},
    [LOSS_PAUSE] = {WPCRON_NOTICE_CHANGED, "WordPress has no pauses, and will run it when due"},
};

struct writer {
    FILE *output;
    const wpcron_transfer *options;
    json_t *schedules;
    json_t *tallies[LOSS_KINDS]; /* {hook: count}, so that a million events do not give a million notices */
    int64_t timestamp;
    json_t *hooks; /* at that timestamp: {hook: {key: the entry's text}} */
    struct buffer text;
    int64_t seen;
    int64_t total;
    int64_t written;
    bool no_memory;
};

static void tally(struct writer *writer, enum loss loss, const char *hook)
{
    json_t **counts = &writer->tallies[loss];

    if (!*counts)
        *counts = json_object();

    json_int_t count = json_integer_value(json_object_get(*counts, hook));
    writer->no_memory |= json_object_set_new(*counts, hook, json_integer(count + 1)) != 0;
}

static void give_notices(const struct writer *writer)
{
    for (enum loss loss = 0; loss < LOSS_KINDS; loss++) {
        const char *hook;
        json_t *value;
        json_object_foreach(writer->tallies[loss], hook, value)
        {
            long long count = json_integer_value(value);
            notice_give(writer->options, losses[loss].kind, "%s %lld event%s of '%s': %s.",
                        losses[loss].kind == WPCRON_NOTICE_SKIPPED ? "Skipped" : "Changed", count,
                        count == 1 ? "" : "s", hook, losses[loss].reason);
        }
    }
}

/* In WordPress every series has a schedule's name. One that came from code is taken to be in WordPress's code too. */
static void add_schedule(struct writer *writer, const wpcron_event *event)
{
    const char *name;
    json_t *schedule;

    if (event->schedule) {
        if (member_equals(json_object_get(writer->schedules, event->schedule), "source", "stored"))
            tally(writer, LOSS_SCHEDULE, event->hook);
        buffer_format(&writer->text, "$", text_of(event->schedule));
        return;
    }
    json_object_foreach(writer->schedules, name, schedule)
    {
        if (member_equals(schedule, "source", "built-in") && member_integer(schedule, "interval") == event->interval) {
            buffer_format(&writer->text, "$", text_of(name));
            return;
        }
    }
    tally(writer, LOSS_SCHEDULE, event->hook);
    buffer_format(&writer->text, "\"every_#_seconds\"", event->interval);
}

/* New: the entry's text, as a string. */
static json_t *entry_of(struct writer *writer, const wpcron_event *event)
{
    struct buffer *text = &writer->text;
    bool recurs = event->interval > 0 && !event->cron;

    text->size = 0;
    buffer_literal(text, "{\"schedule\":");
    if (recurs)
        add_schedule(writer, event);
    else
        buffer_literal(text, "false");
    buffer_format(text, ",\"args\":&", event->args);
    if (recurs)
        buffer_format(text, ",\"interval\":#", event->interval);
    buffer_byte(text, '}');
    return text->failed ? NULL : json_stringn_nocheck(text->bytes, text->size);
}

static void add_event(struct writer *writer, const wpcron_event *event)
{
    json_t *entries = json_object_get(writer->hooks, event->hook);
    char key[PHP_KEY_SIZE];

    if ((!entries && json_object_set_new(writer->hooks, event->hook, entries = json_object()) != 0) ||
        php_event_key(event->args, key) != 0) {
        writer->no_memory = true;
        return;
    }

    /* Of two twins, a series is worth more than a single event. */
    const char *twin = json_string_value(json_object_get(entries, key));
    if (twin) {
        tally(writer, LOSS_TWIN, event->hook);
        if (event->interval == 0 || strncmp(twin, "{\"schedule\":false", strlen("{\"schedule\":false")) != 0)
            return;
    }
    writer->written += !twin;
    writer->no_memory |= json_object_set_new_nocheck(entries, key, entry_of(writer, event)) != 0;
    if (event->cron)
        tally(writer, LOSS_CRON, event->hook);
    if (event->group)
        tally(writer, LOSS_GROUP, event->hook);
    if (event->priority != DEFAULT_PRIORITY)
        tally(writer, LOSS_PRIORITY, event->hook);
    if (event->flags & WPCRON_PAUSED)
        tally(writer, LOSS_PAUSE, event->hook);
}

/* Slashes are escaped as PHP does it, so that the result can be compared with what WordPress prints. */
static void write_text(struct writer *writer)
{
    const char *rest = writer->text.bytes;
    size_t size = writer->text.size;

    writer->text.size = 0;
    if (writer->text.failed)
        return;
    for (const char *slash; (slash = memchr(rest, '/', size)); rest = slash + 1) {
        fwrite(rest, 1, (size_t)(slash - rest), writer->output);
        fputs("\\/", writer->output);
        size -= (size_t)(slash + 1 - rest);
    }
    fwrite(rest, 1, size, writer->output);
}

static void write_hook(struct writer *writer, const char *before, const char *hook, json_t *entries)
{
    struct buffer *text = &writer->text;
    const char *separator = ":{";
    const char *key;
    json_t *entry;

    buffer_format(text, "@$", text_of(before), text_of(hook));
    json_object_foreach(entries, key, entry)
    {
        buffer_format(text, "@$:@", text_of(separator), text_of(key), text_of(json_string_value(entry)));
        write_text(writer);
        separator = ",";
    }
    fputc('}', writer->output);
}

static void write_timestamp(struct writer *writer)
{
    const char *separator = "";
    const char *hook;
    json_t *entries;

    if (json_object_size(writer->hooks) == 0)
        return;
    writer->text.size = 0;
    buffer_format(&writer->text, "\"#\":{", writer->timestamp);
    json_object_foreach(writer->hooks, hook, entries)
    {
        write_hook(writer, separator, hook, entries);
        separator = ",";
    }
    fputs("},", writer->output);
    json_object_clear(writer->hooks);
}

static int visit_pending(wpcron *, const wpcron_event *event, void *data)
{
    struct writer *writer = data;

    if (event->timestamp != writer->timestamp)
        write_timestamp(writer);
    writer->timestamp = event->timestamp;
    add_event(writer, event);
    if (++writer->seen % PROGRESS_STEP == 0)
        notice_progress(writer->options, writer->seen, writer->total);
    return writer->no_memory || ferror(writer->output);
}

static int64_t write_option(wpcron *cron, struct writer *writer)
{
    int64_t result = wpcron_get_schedules(cron, &writer->schedules);

    if (result < 0)
        return result;

    fputc('{', writer->output);
    result = wpcron_each(cron, NULL, visit_pending, writer);
    if (result < 0)
        return result;
    write_timestamp(writer);
    if (writer->no_memory || writer->text.failed)
        return fail_memory();
    if (ferror(writer->output))
        return 0;

    /* Only now is the text valid JSON, so that a failed export cannot pass for a whole one. */
    fputs("\"version\":2}\n", writer->output);
    give_notices(writer);
    return writer->written;
}

int64_t wordpress_export(wpcron *cron, int64_t total, FILE *output, const wpcron_transfer *options)
{
    struct writer writer = {.output = output, .options = options, .total = total, .hooks = json_object()};
    int64_t result = writer.hooks ? write_option(cron, &writer) : fail_memory();

    for (enum loss loss = 0; loss < LOSS_KINDS; loss++)
        json_decref(writer.tallies[loss]);
    json_decref(writer.schedules);
    json_decref(writer.hooks);
    buffer_free(&writer.text);
    return result;
}
