/* Works out the instant that a phrase means, at a given time and in a zone. */
#include "admin/when.h"

#include "admin/phrase.h"
#include "base/error.h"
#include "calendar/zone.h"

#include <stdlib.h>

#define BLANKS " \t\r\n"

enum {
    MOST_TYPED = 200
};

static int refuse(const char *problem)
{
    return wpcron_fail(WPCRON_INVALID_TIMESTAMP, "%s", problem);
}

static int refuse_range(void)
{
    return refuse("it is not between 1970 and the year 9999");
}

static bool is_date(struct date date)
{
    return date.month >= 1 && date.month <= 12 && date.day >= 1 && date.day <= date_month_length(date.year, date.month);
}

/* Digits alone, perhaps after '@' or with a fraction. */
static bool is_unix_time(const char *text)
{
    const char *digits = text + (*text == '@');
    const char *rest = digits + strspn(digits, DIGITS);

    if (rest > digits && *rest == '.')
        rest += 1 + strspn(rest + 1, DIGITS);
    return rest > digits && rest[strspn(rest, BLANKS)] == '\0';
}

static int read_unix_time(const char *text, int64_t now, int64_t *time)
{
    bool marked = *text == '@';
    int64_t value = strtoll(text + marked, NULL, 10);
    struct date date = {(int)(value / 10000 % 10000), (int)(value / 100 % 100), (int)(value % 100)};

    if (value > LAST_TIMESTAMP)
        return refuse("a number is Unix time in seconds, and this looks like milliseconds or a finer unit");
    if (!marked && value < 100000000 && date.year >= FIRST_YEAR && is_date(date))
        return wpcron_fail(WPCRON_INVALID_TIMESTAMP, "it is ambiguous; write %d-%02d-%02d, or @%d for Unix time",
                           date.year, date.month, date.day, (int)value);
    if (!marked && value < 100 && strchr(text, '.'))
        return refuse("it is ambiguous; write a time as 08:30 and a date as YYYY-MM-DD");
    *time = value == 0 && !marked ? now : value;
    return 0;
}

/* As for cron expressions, a skipped time is the end of the gap, and a repeated time is its first turn. */
static int64_t instant_of(const struct tzif *tzif, int64_t wall_time)
{
    struct span span = tzif_span(tzif, wall_time - OFFSET_BOUND);

    while (wall_time - span.offset >= span.end)
        span = tzif_span(tzif, span.end);
    return max_i64(wall_time - span.offset, span.start);
}

static int days_to_weekday(const struct phrase *phrase, int from)
{
    int ahead = (phrase->weekday - date_weekday(from) + 7) % 7;

    if (phrase->direction < 0)
        return ahead - 7;
    return phrase->direction > 0 && ahead == 0 ? 7 : ahead;
}

/* The day that a phrase means, counted from 1970. A month after 31 January is the end of February. */
static int find_day(const struct phrase *phrase, struct date today, int64_t *day)
{
    struct date date = phrase->given & GIVEN_DATE ? phrase->date : today;

    if (date.year == 0)
        date.year = today.year;
    if (!is_date(date))
        return refuse("there is no such date");

    int start = date_to_days(date.year, date.month, date.day);
    int shift = phrase->given & GIVEN_WEEKDAY ? days_to_weekday(phrase, start) : 0;
    if (shift != 0 && phrase->given & GIVEN_DATE)
        return refuse("that date falls on another day of the week");

    int64_t months = date.year * 12 + date.month - 1 + phrase->distance[MONTHS];
    if (months / 12 < FIRST_YEAR - 1 || months / 12 > LAST_YEAR + 1)
        return refuse_range();
    date.year = (int)(months / 12);
    date.month = (int)(months % 12 + 1);
    date.day = (int)min_i64(date.day, date_month_length(date.year, date.month));
    *day = date_to_days(date.year, date.month, date.day) + shift + phrase->distance[DAYS];
    return *day < -1 || *day > LAST_TIMESTAMP / SECONDS_PER_DAY + 1 ? refuse_range() : 0;
}

/* Months and days move the wall clock; hours and less are time elapsed. */
static int resolve(const struct phrase *phrase, int64_t now, const struct tzif *tzif, int64_t *time)
{
    bool has_offset = phrase->given & GIVEN_OFFSET;
    int64_t wall_now = now + (has_offset ? phrase->offset : tzif_span(tzif, now).offset);
    int64_t day = 0;

    *time = now + phrase->distance[SECONDS];
    if (!phrase->given && !phrase->distance[MONTHS] && !phrase->distance[DAYS])
        return 0;

    int error = find_day(phrase, date_of(wall_now), &day);
    if (error)
        return error;

    bool from_midnight = phrase->given & ~(unsigned)GIVEN_OFFSET;
    int64_t wall_time = day * SECONDS_PER_DAY + (from_midnight ? phrase->time : date_second_of_day(wall_now));
    *time = (has_offset ? wall_time - phrase->offset : instant_of(tzif, wall_time)) + phrase->distance[SECONDS];
    return 0;
}

static int read_time(const char *text, int64_t now, const struct tzif *tzif, int64_t *time)
{
    struct phrase phrase;

    if (strnlen(text, MOST_TYPED + 1) > MOST_TYPED)
        return refuse("it is too long");
    if (is_unix_time(text))
        return read_unix_time(text, now, time);

    int error = phrase_parse(&phrase, text);
    return error ? error : resolve(&phrase, now, tzif, time);
}

int when_parse(const char *typed, int64_t now, const char *zone, int64_t *timestamp)
{
    struct zone *found;
    int64_t time = 0;

    if (!typed)
        return fail_null("the time");
    if (now < 0 || now > LAST_TIMESTAMP)
        return refuse("the clock is not between 1970 and the year 9999");

    int error = zone_find(&found, zone);
    if (error)
        return error;

    error = read_time(typed + strspn(typed, BLANKS), now, zone_offsets(found, clock_monotonic_ns()), &time);
    if (!error && (time < 1 || time > LAST_TIMESTAMP))
        error = refuse_range();
    if (error)
        return fail_within(error, "'%.*s' is not a valid datetime", MOST_TYPED, typed);
    *timestamp = time;
    return 0;
}
