/* Walks WordPress's cron option in either spelling. Only one entry at a time becomes a jansson value. */
#include "admin/wordpress/entry.h"
#include "admin/wordpress/notice.h"
#include "admin/wordpress/php.h"
#include "admin/wordpress/wordpress.h"
#include "base/error.h"

#include <errno.h>

enum {
    MOST_ENTRY = 4 * 1024 * 1024, /* leaves the largest args room for escapes and indentation */
    PROGRESS_STEP = 256 * 1024,
    MOST_ESCAPED_KEY = 6 * 255
};

struct walk {
    const struct wordpress_option *option;
    struct scan scan;
    struct place place;
    struct destination destination;
    const char *reported; /* how far the caller knows that the walk has come */
    bool has_version;
};

/* A PHP array being read. JSON shows one as a list if it is empty or its keys count up from 0. */
struct level {
    bool is_list;
    int64_t count; /* serialized: the members that remain; in a list: those passed */
    char key[MOST_ESCAPED_KEY];
};

static struct text take_value(struct scan *scan, bool serialized)
{
    return serialized ? php_value(scan) : scan_value(scan);
}

/* False, without moving, if the next value is no array. */
static bool enter(struct walk *walk, struct level *level)
{
    level->count = 0;
    if (walk->option->serialized)
        return php_open(&walk->scan, &level->count);
    for (const char *bracket = "{["; *bracket; bracket++) {
        struct scan inside = walk->scan;
        scan_open(&inside, *bracket);
        if (!inside.problem) {
            walk->scan = inside;
            level->is_list = *bracket == '[';
            return true;
        }
    }
    return false;
}

static bool next_member(struct walk *walk, struct level *level, struct text *key)
{
    if (walk->option->serialized)
        return php_member(&walk->scan, &level->count, key);
    if (level->is_list) {
        snprintf(level->key, sizeof level->key, "%lld", (long long)level->count++);
        *key = text_of(level->key);
        return scan_element(&walk->scan);
    }
    if (!scan_member(&walk->scan, key))
        return false;

    /* A key too long to decode is also too long for a name, and is refused as one. */
    if (key->size <= sizeof level->key && memchr(key->bytes, '\\', key->size)) {
        struct scan quoted = scan_of((struct text){key->bytes - 1, key->size + 2});
        *key = scan_string(&quoted, level->key, sizeof level->key);
        if (quoted.problem)
            walk->scan = quoted;
    }
    return !walk->scan.problem;
}

/* New. Where the entry is at fault it gives NULL and 0, and skips it. */
static int decode_entry(struct walk *walk, struct text text, json_t **entry)
{
    struct scan scan = scan_of(text);
    json_error_t problem;

    errno = 0;
    if (walk->option->serialized)
        *entry = php_decode(&scan);
    else
        *entry = json_loadb(text.bytes, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
    if (walk->option->serialized ? scan_check(&scan, text) == WPCRON_NO_MEMORY : errno == ENOMEM)
        return fail_memory();
    if (!*entry)
        entry_skip(&walk->destination, &walk->place, walk->option->serialized ? scan.problem : problem.text);
    return 0;
}

static int read_entry(struct walk *walk)
{
    struct text text = take_value(&walk->scan, walk->option->serialized);
    struct text file = walk->option->file;
    json_t *entry = NULL;

    if (walk->scan.problem)
        return 0;
    if (walk->scan.at - walk->reported >= PROGRESS_STEP) {
        walk->reported = walk->scan.at;
        notice_progress(walk->destination.options, walk->reported - file.bytes, (int64_t)file.size);
    }
    if (text.size > MOST_ENTRY) {
        entry_skip(&walk->destination, &walk->place, "its args are too large");
        return 0;
    }

    int error = decode_entry(walk, text, &entry);
    if (!error && entry)
        error = entry_add(&walk->destination, &walk->place, entry);
    json_decref(entry);
    return error;
}

/* Reads the value to which `depth` keys have led. */
static int read_level(struct walk *walk, int depth)
{
    struct level level;
    int error = 0;

    walk->place.depth = depth;
    if (depth == PLACE_DEPTH)
        return read_entry(walk);

    bool is_version = depth == 1 && text_equal(walk->place.keys[PLACE_TIME], TEXT("version"));
    walk->has_version |= is_version;
    if (is_version || !enter(walk, &level)) {
        take_value(&walk->scan, walk->option->serialized);
        if (!is_version && !walk->scan.problem)
            entry_skip(&walk->destination, &walk->place, "it is not a list of events");
        return 0;
    }
    while (!error && next_member(walk, &level, &walk->place.keys[depth]))
        error = read_level(walk, depth + 1);
    return error;
}

int wordpress_import(wpcron *scratch, const struct wordpress_option *option, const json_t *schedules,
                     const wpcron_transfer *options)
{
    struct walk walk = {
        .option = option,
        .scan = scan_of(option->text),
        .destination = {.scratch = scratch, .schedules = schedules, .options = options},
        .reported = option->file.bytes,
    };

    /* A quick pass first, so that a broken file gives its error before any notice or work. */
    struct scan outline = walk.scan;
    take_value(&outline, option->serialized);
    scan_finish(&outline);

    int error = scan_check(&outline, option->file);
    if (!error)
        error = read_level(&walk, 0);
    if (!error)
        error = scan_check(&walk.scan, option->file);
    if (!error && !walk.has_version && walk.destination.added == 0 && walk.destination.skipped > 0)
        return wpcron_fail(WPCRON_CORRUPT,
                           "it holds no event and no \"version\", so it is not WordPress's cron option");
    return error;
}
