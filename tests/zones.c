/* Time zones: their files, their names and the cache, with libc as the reference. */
#include "calendar/calendar.h"
#include "calendar/zone.h"
#include "support/system.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wpcron/queue.h>

#define SYSTEM_ZONES "/usr/share/zoneinfo"
#define YEAR_2027 INT64_C(1798761600)
#define YEAR_2101 INT64_C(4133980800)
#define HOUR INT64_C(3600)

static char *directory;
static int zones_seen;

static int use_own_directory(void **)
{
    directory = make_directory();
    return setenv("TZDIR", directory, 1);
}

static int drop_own_directory(void **)
{
    remove_directory(directory);
    release_kept();
    return unsetenv("TZDIR");
}

static void install(const char *name, const char *system_name)
{
    size_t size;
    const char *bytes = read_file(formatted(SYSTEM_ZONES "/%s", system_name), &size);

    write_file(formatted("%s/%s", directory, name), bytes, size);
}

static void use_in_libc(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

/* POSIX has no tm_gmtoff. */
static int64_t libc_offset(int64_t time)
{
    struct tm local;
    struct tm utc;

    localtime_r(&(time_t){time}, &local);
    gmtime_r(&(time_t){time}, &utc);
    int64_t days = local.tm_year != utc.tm_year ? local.tm_year - utc.tm_year : local.tm_yday - utc.tm_yday;
    return ((days * 24 + local.tm_hour - utc.tm_hour) * 60 + local.tm_min - utc.tm_min) * 60 + local.tm_sec -
           utc.tm_sec;
}

/* Both ends of every span, and samples between them in case libc knows a transition that we lack. */
static void assert_offsets_as_in_libc(const struct tzif *tzif, const char *name)
{
    int64_t stride = soak(150, 2) * SECONDS_PER_DAY;

    use_in_libc(name);
    for (int64_t time = 0; time < YEAR_2101;) {
        struct span span = tzif_span(tzif, time);
        assert_true(span.start <= time && time < span.end);
        if (span.offset != libc_offset(time))
            fail_msg("%s at %lld: offset %lld", name, (long long)time, (long long)span.offset);
        time = time == span.end - 1 ? span.end : min_i64(time + stride, span.end - 1);
    }
}

static const struct tzif *offsets_of(const char *name)
{
    struct zone *zone;

    assert_ok(zone_find(&zone, name));
    return zone_offsets(zone, clock_monotonic_ns());
}

static int check_zone_file(const char *path, const struct stat *, int type, struct FTW *)
{
    const char *name = path + sizeof SYSTEM_ZONES;

    if (type == FTW_D || name[0] < 'A' || name[0] > 'Z' || strchr(name, '.'))
        return 0;
    assert_offsets_as_in_libc(offsets_of(name), name);
    zones_seen++;
    return 0;
}

static void every_installed_zone_has_the_offsets_of_libc(void **)
{
    assert_ok(nftw(SYSTEM_ZONES, check_zone_file, 8, FTW_PHYS));
    print_message("%d zones\n", zones_seen);
    assert_true(zones_seen > 300);
}

/* A file with no transitions, as `zic -b slim` writes for a zone that has always had one rule. */
static int parse_footer(struct tzif **tzif, const char *footer)
{
    enum {
        BLOCK = 44 + 6
    };
    char bytes[256] = "";

    for (char *block = bytes; block < bytes + 2 * BLOCK; block += BLOCK) {
        memcpy(block, "TZif3", sizeof "TZif3");
        block[39] = 1; /* one type */
    }
    int size = snprintf(bytes + 2 * BLOCK, sizeof bytes - 2 * BLOCK, "\n%s\n", footer);
    return tzif_parse(tzif, (struct text){bytes, (size_t)(2 * BLOCK + size)});
}

static void footers_are_read_as_libc_reads_them(void **)
{
    static const char *const footers[] = {
        "<+0545>-5:45",
        "AAA5BBB,J59,J60/12:30:15",
        "AAA+5BBB3:30,59,300/0",
        "<-03>3<-02>,M3.5.0/-2,M10.5.0/-1",
        "AAA-2BBB,M3.4.4/50,M10.4.4/50",
        "AAA-1BBB0,M10.5.0,M3.5.0/1",
    };

    for (size_t i = 0; i < COUNT_OF(footers); i++) {
        struct tzif *tzif = NULL;
        assert_ok(parse_footer(&tzif, footers[i]));
        assert_offsets_as_in_libc(tzif, footers[i]);
        free(tzif);
    }
}

static void daylight_time_can_last_all_year(void **)
{
    struct tzif *tzif = NULL;

    assert_ok(parse_footer(&tzif, "EST5EDT,0/0,J365/25"));
    for (int64_t time = YEAR_2027; time < YEAR_2101; time = tzif_span(tzif, time).end)
        assert_int_equal(tzif_span(tzif, time).offset, -4 * HOUR);
    free(tzif);
}

static void a_damaged_file_is_refused(void **)
{
    static const char *const footers[] = {"EST",          "EST25", "<EST5", "EST5EDT", "EST5EDT,M13.1.0,M1.1.0",
                                          "EST5EDT,J0,J1"};
    struct tzif *tzif = NULL;
    size_t size;
    const char *bytes = read_file(SYSTEM_ZONES "/Europe/Berlin", &size);

    for (size_t i = 0; i < COUNT_OF(footers); i++)
        assert_error(parse_footer(&tzif, footers[i]), WPCRON_INVALID_SCHEDULE, "damaged");
    for (size_t cut = 0; cut < size; cut++)
        assert_error(tzif_parse(&tzif, (struct text){bytes, cut}), WPCRON_INVALID_SCHEDULE, "TZif");
    assert_null(tzif);
    release_kept();
}

/* The rules of wpcron_preview(3) for "0,30 0-3 * * *" and "0,30 * * * *", a minute at a time. */
static void assert_runs_around(const char *name, int64_t change, bool fixed)
{
    int64_t start = change - 6 * HOUR;
    int64_t reached = start + libc_offset(start);
    struct calendar *calendar;

    assert_ok(calendar_open(&calendar, fixed ? "0,30 0-3 * * *" : "0,30 * * * *", name));
    for (int64_t time = start + 60; time < change + 6 * HOUR; time += 60) {
        int64_t wall = time + libc_offset(time);
        bool runs = !fixed && wall % 1800 == 0;
        for (; fixed && reached < wall; reached += 60)
            runs |= (reached + 60) % 1800 == 0 && (reached + 60) % SECONDS_PER_DAY < 4 * HOUR;
        if (runs != (calendar_next(calendar, time - 1) == time))
            fail_msg("%s at %lld, from a second before", name, (long long)time);
        if (runs) {
            assert_int_equal(calendar_next(calendar, start), time);
            start = time;
        }
    }
    calendar_close(calendar);
}

static void runs_around_each_change_equal_a_search_by_the_minute(void **)
{
    static const char *const names[] = {"America/Havana", "America/Nuuk",        "America/St_Johns", "Antarctica/Troll",
                                        "Asia/Gaza",      "Australia/Lord_Howe", "Europe/Dublin",    "Pacific/Apia"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct tzif *tzif = offsets_of(names[i]);
        use_in_libc(names[i]);
        for (int64_t change = 500000000; (change = tzif_span(tzif, change).end) < 2300000000;) {
            assert_runs_around(names[i], change - change % 60, true);
            assert_runs_around(names[i], change - change % 60, false);
        }
    }
}

static int64_t first_noon(const char *zone)
{
    int64_t time;
    int64_t count = wpcron_preview("0 12 * * *", zone, YEAR_2027, &time, 1);

    return count == 1 ? (time - YEAR_2027) / HOUR : count;
}

static void zones_come_from_tzdir_and_utc_needs_no_file(void **)
{
    install("Office", "Asia/Tokyo");
    assert_result(first_noon("Office"), 3);
    assert_result(first_noon("UTC"), 12);
    assert_result(first_noon("utc"), 12);
    assert_result(first_noon("Etc/UTC"), 12);
    assert_error(first_noon("Asia/Tokyo"), WPCRON_INVALID_SCHEDULE, "unknown time zone \"Asia/Tokyo\"");
    unsetenv("TZDIR");
    assert_result(first_noon("Asia/Tokyo"), 3);
    assert_error(first_noon("Office"), WPCRON_INVALID_SCHEDULE, "unknown time zone");
}

static void a_name_stays_inside_the_directory(void **)
{
    assert_ok(mkdir(formatted("%s/zones", directory), 0700));
    assert_ok(mkdir(formatted("%s/zones/Area", directory), 0700));
    assert_ok(mkfifo(formatted("%s/zones/Pipe", directory), 0600));
    install("Outside", "Asia/Tokyo");
    install("zones/Area/Inside", "Asia/Tokyo");
    install("zones/localtime", "Asia/Tokyo");
    setenv("TZDIR", formatted("%s/zones", directory), 1);
    assert_result(first_noon("Area/Inside"), 3);

    const char *names[] = {"../Outside",
                           "Area/../../Outside",
                           formatted("%s/Outside", directory),
                           "/Area/Inside",
                           "Area//Inside",
                           "Area/Inside/",
                           "Area",
                           "localtime",
                           "Pipe",
                           repeated('a', 5000)};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_error(first_noon(names[i]), WPCRON_INVALID_SCHEDULE, "unknown time zone");
}

static void an_updated_file_is_picked_up_and_a_bad_one_ignored(void **)
{
    struct zone *zone;
    struct calendar *calendar;
    int64_t later = clock_monotonic_ns() + 10 * ZONE_RECHECK_NS;

    install("Office", "Asia/Tokyo");
    assert_ok(calendar_open(&calendar, "0 12 * * *", "Office"));
    assert_ok(zone_find(&zone, "Office"));
    const struct tzif *first = zone_offsets(zone, later);
    assert_ptr_equal(zone_offsets(zone, later += ZONE_RECHECK_NS), first);

    write_file(formatted("%s/Office", directory), "TZif", 4);
    wpcron_fail(WPCRON_FAILED, "the caller's own");
    assert_ptr_equal(zone_offsets(zone, later += ZONE_RECHECK_NS), first);
    assert_string_equal(wpcron_error_message(), "the caller's own");

    install("Office", "Asia/Dubai");
    assert_ptr_equal(zone_offsets(zone, later), first);
    assert_result(calendar_next(calendar, YEAR_2027), YEAR_2027 + 8 * HOUR);
    assert_result(tzif_span(first, YEAR_2027).offset, 9 * HOUR);
    calendar_close(calendar);
}

static void *use_many_zones(void *wrong)
{
    for (int round = 0; round < 2000; round++) {
        char name[16];
        struct zone *zone = NULL;
        snprintf(name, sizeof name, "Zone%d", round % 100);
        *(_Atomic int *)wrong += first_noon(name) != 3 || zone_find(&zone, name) != 0 ||
                                 tzif_span(zone_offsets(zone, round * ZONE_RECHECK_NS), YEAR_2027).offset != 9 * HOUR;
    }
    return NULL;
}

static void threads_and_a_forked_child_share_the_cache(void **)
{
    pthread_t threads[4];
    _Atomic int wrong = 0;

    for (int i = 0; i < 100; i++)
        install(formatted("Zone%d", i), "Asia/Tokyo");
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_ok(pthread_create(&threads[i], NULL, use_many_zones, &wrong));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong, 0);

    pid_t child = start_child();
    if (child == 0) {
        use_many_zones(&wrong);
        _exit(wrong != 0);
    }
    assert_int_equal(wait_for_child(child), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_installed_zone_has_the_offsets_of_libc),
        cmocka_unit_test(footers_are_read_as_libc_reads_them),
        cmocka_unit_test(daylight_time_can_last_all_year),
        cmocka_unit_test(a_damaged_file_is_refused),
        cmocka_unit_test(runs_around_each_change_equal_a_search_by_the_minute),
        cmocka_unit_test_setup_teardown(zones_come_from_tzdir_and_utc_needs_no_file, use_own_directory,
                                        drop_own_directory),
        cmocka_unit_test_setup_teardown(a_name_stays_inside_the_directory, use_own_directory, drop_own_directory),
        cmocka_unit_test_setup_teardown(an_updated_file_is_picked_up_and_a_bad_one_ignored, use_own_directory,
                                        drop_own_directory),
        cmocka_unit_test_setup_teardown(threads_and_a_forked_child_share_the_cache, use_own_directory,
                                        drop_own_directory),
    };

    unsetenv("TZDIR");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
