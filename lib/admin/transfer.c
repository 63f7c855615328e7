/* Import and export. Both go through a scratch handle: an import fills one and merges it in a single commit, and an
 * export reads one that holds a snapshot, which no other writer can move. */
#include <wpcron/transfer.h>

#include "admin/wordpress/notice.h"
#include "admin/wordpress/wordpress.h"
#include "base/clock.h"
#include "base/error.h"

#include <iconv.h>
#include <stdlib.h>
#include <wpcron/queue.h>
#include <wpcron/store.h>

enum {
    READ_SIZE = 64 * 1024
};

struct scratch {
    wpcron *cron;
    struct text document;
    bool given;
    int64_t now;
};

static const wpcron_transfer no_options;

/* Scratch handles */

static int64_t stopped_clock(void *data)
{
    return ((const struct scratch *)data)->now;
}

/* The handle's own copy is all that is wanted, so its store gives the document once and keeps nothing. A handle asks
 * again only when it has had to drop that copy. */
static int give_document(void *data, const char *name, wpcron_option *option)
{
    struct scratch *scratch = data;
    struct text document = scratch->document;

    if (strchr(name, '.'))
        return 0;
    if (scratch->given)
        return fail_memory();
    scratch->given = true;
    if (!document.bytes)
        return 0;
    *option = (wpcron_option){.bytes = malloc(document.size), .size = document.size, .revision = 1};
    if (!option->bytes)
        return fail_memory();
    memcpy(option->bytes, document.bytes, document.size);
    return 0;
}

static int drop_option(void *, const char *, const char *, size_t, uint64_t, uint64_t)
{
    return 0;
}

static int drop_record(void *, const char *, uint64_t, const char *, size_t, unsigned)
{
    return 0;
}

static int drop_fold(void *, const char *, uint64_t, const char *, size_t)
{
    return 0;
}

static int read_nothing(void *, const char *, uint64_t, unsigned, wpcron_record_visitor *, void *)
{
    return 0;
}

/* Without a document it is empty. */
static int open_scratch(struct scratch *scratch, wpcron *like, struct text document)
{
    const wpcron_store store = {
        .version = WPCRON_STORE_VERSION,
        .data = scratch,
        .get_option = give_document,
        .update_option = drop_option,
        .append = drop_record,
        .read = read_nothing,
        .fold = drop_fold,
    };
    const wpcron_options options = {
        .store = &store,
        .flags = WPCRON_NO_HISTORY | WPCRON_NO_THREADS,
        .clock = stopped_clock,
        .clock_data = scratch,
        .max_events = NEVER, /* the destination's limit is the one that counts */
    };

    scratch->document = document;
    scratch->now = wpcron_now(like);
    return wpcron_open(&scratch->cron, &options);
}

static void close_scratch(struct scratch *scratch)
{
    char sentence[ERROR_SIZE];

    error_copy(sentence);
    wpcron_close(scratch->cron);
    wpcron_fail(0, "%s", sentence);
}

static int64_t count_events(wpcron *cron)
{
    return wpcron_count(cron, &(wpcron_query){.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS});
}

/* Reading a file */

static bool starts_with(struct text text, struct text start)
{
    return text.size >= start.size && memcmp(text.bytes, start.bytes, start.size) == 0;
}

static bool is_utf16(struct text file)
{
    return starts_with(file, TEXT("\xff\xfe")) || starts_with(file, TEXT("\xfe\xff"));
}

/* Without a byte order mark or leading white space. */
static struct text content_of(struct text file)
{
    struct text rest = text_without_mark(file);

    while (rest.size && byte_is_among(*rest.bytes, " \t\r\n"))
        rest = (struct text){rest.bytes + 1, rest.size - 1};
    return rest;
}

static bool is_serialized(struct text content)
{
    return starts_with(content, TEXT("a:"));
}

static bool is_known(struct text content)
{
    return is_serialized(content) || starts_with(content, TEXT("{")) || starts_with(content, TEXT("["));
}

/* Windows PowerShell saves redirected output so. */
static int convert_utf16(struct buffer *file)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return fail_errno(WPCRON_SYSTEM_FAILED, "cannot convert from UTF-16");

    struct buffer converted = {0};
    char *from = file->bytes;
    size_t room = file->size / 2 * 3;
    char *to = buffer_reserve(&converted, room);
    int error = buffer_check(&converted);
    if (!error && iconv(converter, &from, &file->size, &to, &room) == (size_t)-1)
        error = wpcron_fail(WPCRON_CORRUPT, "its UTF-16 is broken at byte %td", from - file->bytes);
    iconv_close(converter);
    buffer_free(file);
    *file = converted;
    file->size = error ? 0 : (size_t)(to - converted.bytes);
    return error;
}

/* Stops early where the start shows that the rest, which may be endless, is of no use. */
static int read_file(struct buffer *file, FILE *input)
{
    for (char *room; (room = buffer_reserve(file, READ_SIZE));) {
        size_t size = fread(room, 1, READ_SIZE, input);
        file->size += size;
        if (size < READ_SIZE)
            break;
        if (file->size == READ_SIZE && !is_utf16(buffer_text(file)) && !is_known(content_of(buffer_text(file))))
            break;
    }
    if (file->failed)
        return fail_memory();
    if (ferror(input))
        return fail_errno(WPCRON_SYSTEM_FAILED, "cannot read the input");
    return is_utf16(buffer_text(file)) ? convert_utf16(file) : 0;
}

/* Its keys may have been put in any order. */
static bool is_backup(struct text content)
{
    struct scan scan = scan_of(content);
    struct text key;

    scan_open(&scan, '{');
    while (scan_member(&scan, &key)) {
        if (text_equal(scan_value(&scan), TEXT("\"wpcron\"")) && text_equal(key, TEXT("format")))
            return true;
    }
    return false;
}

/* Import */

static int load_wordpress(struct scratch *scratch, wpcron *cron, const struct wordpress_option *option,
                          const wpcron_transfer *options)
{
    json_t *schedules = NULL;
    int error = wpcron_get_schedules(cron, &schedules);

    if (!error)
        error = open_scratch(scratch, cron, (struct text){0});
    if (!error)
        error = wordpress_import(scratch->cron, option, schedules, options);
    json_decref(schedules);
    return error;
}

/* How many events the scratch handle then holds. */
static int64_t load(struct scratch *scratch, wpcron *cron, struct text file, const wpcron_transfer *options)
{
    struct text content = content_of(file);
    const struct wordpress_option option = {file, content, is_serialized(content)};

    if (content.size == 0)
        return wpcron_fail(WPCRON_CORRUPT, "it is empty");
    if (!is_known(content))
        return wpcron_fail(WPCRON_CORRUPT,
                           "it is neither a backup nor WordPress's cron option, serialized (a:N:{...}) or "
                           "as `wp option get cron --format=json` prints it");

    int error =
        is_backup(content) ? open_scratch(scratch, cron, file) : load_wordpress(scratch, cron, &option, options);
    return error ? error : count_events(scratch->cron);
}

int64_t wpcron_import(wpcron *cron, FILE *input, const wpcron_transfer *options, int64_t *found)
{
    struct scratch scratch = {0};
    struct buffer file = {0};

    if (!cron || !input)
        return fail_null(cron ? "the input" : "the handle");
    options = options ? options : &no_options;

    /* With the destination read first, any damage found later is the input's. */
    int64_t result = count_events(cron);
    if (result < 0)
        return result;

    result = read_file(&file, input);
    if (result == 0)
        result = load(&scratch, cron, buffer_text(&file), options);
    if (result == WPCRON_CORRUPT)
        result = fail_within(WPCRON_INVALID_ARGUMENT, "cannot import the input");
    if (result >= 0 && found)
        *found = result;

    int64_t size = (int64_t)file.size;
    buffer_free(&file); /* before the merge, which needs the most memory */
    if (result >= 0)
        result = wpcron_merge(cron, scratch.cron, (options->flags & WPCRON_DRY_RUN) != 0);
    if (result >= 0)
        notice_progress(options, size, size);
    close_scratch(&scratch);
    return result;
}

/* Export */

/* A backup too is first read back, so that one that is written can be restored. */
static int64_t write_snapshot(struct scratch *scratch, FILE *output, const wpcron_transfer *options)
{
    int64_t total = count_events(scratch->cron);
    int64_t result = total;

    if (total < 0)
        return total;
    if (options->flags & WPCRON_AS_WORDPRESS)
        result = wordpress_export(scratch->cron, total, output, options);
    else
        fwrite(scratch->document.bytes, 1, scratch->document.size, output);
    if (result < 0)
        return result;
    if (fflush(output) != 0 || ferror(output))
        return fail_errno(WPCRON_SYSTEM_FAILED, "cannot write the export");
    notice_progress(options, total, total);
    return result;
}

int64_t wpcron_export(wpcron *cron, FILE *output, const wpcron_transfer *options)
{
    struct scratch scratch = {0};
    char *document = NULL;
    size_t size = 0;

    if (!cron || !output)
        return fail_null(cron ? "the output" : "the handle");

    int64_t result = wpcron_snapshot(cron, &document, &size);
    if (result == 0)
        result = open_scratch(&scratch, cron, (struct text){document, size});
    if (result == 0)
        result = write_snapshot(&scratch, output, options ? options : &no_options);
    close_scratch(&scratch);
    free(document);
    return result;
}
