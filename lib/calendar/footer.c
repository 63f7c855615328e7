#include "calendar/footer.h"

#include "base/clock.h"
#include "calendar/date.h"

enum {
    HOUR = 3600,
    MOST_OFFSET_HOURS = 24,
    MOST_CHANGE_HOURS = 167
};

/* Nothing here moves past the newline. */
struct reader {
    const char *at;
    bool failed;
};

OUT_OF_LINE static bool take(struct reader *reader, char sign)
{
    bool found = *reader->at == sign;

    reader->at += found;
    return found;
}

/* With `sign` 0, nothing comes before the number. */
static int read_number(struct reader *reader, char sign, int lowest, int highest)
{
    reader->failed |= sign && !take(reader, sign);

    int value = text_read_number(&reader->at, lowest, highest);
    reader->failed |= value < 0;
    return value;
}

/* [+-]hours[:minutes[:seconds]] */
static int read_duration(struct reader *reader, int most_hours)
{
    bool negative = !take(reader, '+') && take(reader, '-');
    int seconds = read_number(reader, 0, 0, most_hours) * HOUR;

    for (int unit = 60; unit > 0 && *reader->at == ':'; unit /= 60)
        seconds += read_number(reader, ':', 0, 59) * unit;
    return negative ? -seconds : seconds;
}

static void skip_abbreviation(struct reader *reader)
{
    const char *start = reader->at;

    if (take(reader, '<')) {
        while (*reader->at != '>' && *reader->at != '\n')
            reader->at++;
        reader->failed |= !take(reader, '>');
        return;
    }
    while ((*reader->at | 0x20) >= 'a' && (*reader->at | 0x20) <= 'z')
        reader->at++;
    reader->failed |= reader->at == start;
}

static void read_change(struct reader *reader, struct footer_change *change)
{
    reader->failed |= !take(reader, ',');
    if (take(reader, 'M')) {
        change->month = read_number(reader, 0, 1, 12);
        change->week = read_number(reader, '.', 1, 5);
        change->day = read_number(reader, '.', 0, 6);
    } else if (take(reader, 'J')) {
        /* This form never counts 29 February, so its 60th day is always 1 March. */
        int day = read_number(reader, 0, 1, 365);
        change->month = day < 60 ? 1 : 3;
        change->day = day < 60 ? day : day - 59;
    } else {
        change->month = 1;
        change->day = read_number(reader, 0, 0, 365) + 1;
    }
    change->time = take(reader, '/') ? read_duration(reader, MOST_CHANGE_HOURS) : 2 * HOUR;
}

bool footer_parse(struct footer *footer, const char *text)
{
    struct reader reader = {text, false};
    struct footer_change *summer = &footer->changes[0];
    struct footer_change *standard = &footer->changes[1];

    *footer = (struct footer){0};
    skip_abbreviation(&reader);
    standard->offset = -read_duration(&reader, MOST_OFFSET_HOURS); /* POSIX counts westwards */
    if (*reader.at != '\n') {
        skip_abbreviation(&reader);
        summer->offset = *reader.at == ',' ? standard->offset + HOUR : -read_duration(&reader, MOST_OFFSET_HOURS);
        read_change(&reader, summer);
        read_change(&reader, standard);
    }
    return !reader.failed && *reader.at == '\n';
}

/* By the clock before the change. */
static int64_t wall_time_of(const struct footer_change *change, int year)
{
    int start = date_to_days(year, change->month, 1);
    int day = change->day;

    if (change->week) {
        day = 1 + (change->day + 7 - date_weekday(start)) % 7 + 7 * (change->week - 1);
        if (day > date_month_length(year, change->month))
            day -= 7;
    }
    return (start + day - 1) * SECONDS_PER_DAY + change->time;
}

struct span footer_span(const struct footer *footer, int64_t time)
{
    const struct footer_change *changes = footer->changes;
    struct span span = {-NEVER, NEVER, changes[1].offset};

    if (changes[0].month == 0)
        return span;

    /* A change can lie a week outside its year. Of two at one instant the later year's wins, which is how daylight
     * time that lasts all year is written. */
    int this_year = date_of(time).year;
    span.end = time + 366 * SECONDS_PER_DAY;
    for (int year = this_year - 1; year <= this_year + 1; year++) {
        for (int i = 0; i < 2; i++) {
            int64_t instant = wall_time_of(&changes[i], year) - changes[!i].offset;
            if (instant > time)
                span.end = min_i64(span.end, instant);
            else if (instant >= span.start)
                span = (struct span){instant, span.end, changes[i].offset};
        }
    }
    return span;
}
