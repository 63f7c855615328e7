#include "calendar/zone.h"

#include "base/error.h"
#include "base/os.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef WPCRON_ZONE_DIRECTORY
#define WPCRON_ZONE_DIRECTORY "/usr/share/zoneinfo"
#endif

enum {
    BUCKETS = 64,
    MOST_NAME = 255,
    MOST_FILE = 64 * 1024 /* real ones stay under 4 KiB */
};

struct zone {
    struct zone *next;
    _Atomic(struct tzif *) version;
    atomic_uint period; /* in which the file was last read; a word, since wider atomics may need a lock */
    const char *name;   /* the end of the path */
    char path[];
};

static _Atomic(struct zone *) buckets[BUCKETS];

static unsigned period_of(int64_t now_ns)
{
    return (unsigned)(now_ns / ZONE_RECHECK_NS);
}

/* With no dots and no empty parts, a name stays in the directory and has one spelling. "localtime" is a link out of
 * it, and means something else on each machine. */
static bool is_zone_name(struct text name)
{
    size_t size = plain_name_size(name.bytes, "+/");

    return size && size <= MOST_NAME && name.bytes[0] != '/' && !text_contains(name, TEXT("//")) &&
           !text_spells(name, "localtime");
}

static int parse_file(struct tzif **tzif, const char *path)
{
    char *bytes = malloc(MOST_FILE);
    if (!bytes)
        return fail_memory();

    ssize_t size = os_read_start(path, bytes, MOST_FILE);
    int error;
    if (size >= 0)
        error = tzif_parse(tzif, (struct text){bytes, (size_t)size});
    else if (errno == ENOENT || errno == ENOTDIR || errno == EISDIR)
        error = wpcron_fail(WPCRON_INVALID_SCHEDULE, "there is no file %s", path);
    else
        error = fail_errno(WPCRON_SYSTEM_FAILED, "cannot read %s", path);
    free(bytes);
    return error;
}

/* Makes the file's present contents the zone's newest version, unless they already are. */
static int load(struct zone *zone)
{
    struct tzif *older = atomic_load(&zone->version);
    struct tzif *version = NULL;
    int error = parse_file(&version, zone->path);

    if (!version || !tzif_supersede(version, older) || !atomic_compare_exchange_strong(&zone->version, &older, version))
        free(version);
    return error;
}

/* Threads that race may each add the same zone, which does no harm. */
static int add(struct zone **added, _Atomic(struct zone *) *bucket, const char *directory, const char *name)
{
    size_t name_at = strlen(directory) + 1;
    size_t size = name_at + strlen(name) + 1;
    struct zone *zone = calloc(1, sizeof *zone + size);
    if (!zone)
        return fail_memory();

    snprintf(zone->path, size, "%s/%s", directory, name);
    zone->name = zone->path + name_at;
    zone->period = period_of(clock_monotonic_ns());
    int error = load(zone);
    if (error) {
        free(zone);
        return error;
    }
    do {
        zone->next = atomic_load(bucket);
    } while (!atomic_compare_exchange_weak(bucket, &zone->next, zone));
    *added = zone;
    return 0;
}

static bool is_at(const struct zone *zone, const char *directory, const char *name)
{
    struct text own_directory = {zone->path, (size_t)(zone->name - zone->path - 1)};

    return strcmp(zone->name, name) == 0 && text_equal(own_directory, text_of(directory));
}

int zone_find(struct zone **zone, const char *name)
{
    struct text spelling = text_of(name);

    *zone = NULL;
    if (!spelling.size || text_spells(spelling, "UTC") || text_spells(spelling, "Etc/UTC"))
        return 0;

    const char *directory = getenv("TZDIR");
    if (!directory || !*directory)
        directory = WPCRON_ZONE_DIRECTORY;

    _Atomic(struct zone *) *bucket = &buckets[text_hash(spelling, 0) % BUCKETS];
    for (*zone = atomic_load(bucket); *zone; *zone = (*zone)->next) {
        if (is_at(*zone, directory, name))
            return 0;
    }

    int error = is_zone_name(spelling) ? add(zone, bucket, directory, name)
                                       : wpcron_fail(WPCRON_INVALID_SCHEDULE, "not an IANA name such as Europe/Berlin");
    if (error == WPCRON_INVALID_SCHEDULE)
        return fail_within(error, "unknown time zone \"%.64s\"", name);
    return error;
}

const struct tzif *zone_offsets(struct zone *zone, int64_t now_ns)
{
    if (!zone)
        return NULL;

    unsigned period = period_of(now_ns);
    if (atomic_load(&zone->period) != period && atomic_exchange(&zone->period, period) != period) {
        /* Nothing fails for the caller, whose error sentence may be that of an action. */
        char sentence[ERROR_SIZE];
        error_copy(sentence);
        if (load(zone))
            wpcron_fail(0, "%s", sentence);
    }
    return atomic_load(&zone->version);
}
