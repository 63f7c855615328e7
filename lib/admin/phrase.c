/* Reads a typed time: dates, times of day, offsets and distances, in any order. */
#include "admin/phrase.h"

#include "base/text.h"

#include <strings.h>
#include <wpcron.h>

#define SEPARATORS " \t\r\n,"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    MOST_DIGITS = 10 /* so that no sum of distances overflows */
};

struct unit {
    const char *words;
    enum scale scale;
    int size;
};

static const struct unit units[] = {
    {"s sec secs second seconds", SECONDS, 1},
    {"m min mins minute minutes", SECONDS, MINUTE},
    {"h hr hrs hour hours", SECONDS, HOUR},
    {"d day days", DAYS, 1},
    {"w wk wks week weeks", DAYS, 7},
    {"fortnight fortnights", DAYS, 14},
    {"mo month months", MONTHS, 1},
    {"y yr yrs year years", MONTHS, 12},
};

/* The first problem sticks. Each take_ function moves on only if it finds its thing. */
struct reader {
    struct phrase *phrase;
    const char *at;
    int error;
};

struct number {
    int64_t value;
    int digits;
};

static void refuse(struct reader *reader, const char *problem)
{
    if (!reader->error)
        reader->error = wpcron_fail(WPCRON_INVALID_TIMESTAMP, "%s", problem);
}

static void give(struct reader *reader, unsigned part)
{
    unsigned rivals = part & (GIVEN_DATE | GIVEN_NAMED_DAY) ? GIVEN_DATE | GIVEN_NAMED_DAY : part;

    if (reader->phrase->given & rivals)
        refuse(reader, "it gives more than one day, time of day or offset");
    reader->phrase->given |= part;
}

static bool is_digit(char sign)
{
    return sign >= '0' && sign <= '9';
}

static bool is_letter(char sign)
{
    return (sign | 0x20) >= 'a' && (sign | 0x20) <= 'z';
}

static const char *next_word(const struct reader *reader)
{
    return reader->at + strspn(reader->at, SEPARATORS);
}

/* One of `signs` that comes right before a digit; 0 if there is none. */
static char take_joint(struct reader *reader, const char *signs)
{
    if (!*reader->at || !strchr(signs, *reader->at) || !is_digit(reader->at[1]))
        return 0;
    return *reader->at++;
}

static struct number take_number(struct reader *reader)
{
    struct number number = {0, 0};

    for (; is_digit(*reader->at); reader->at++) {
        if (++number.digits > MOST_DIGITS)
            refuse(reader, "a number is too large");
        else
            number.value = number.value * 10 + (*reader->at - '0');
    }
    return number;
}

/* Which of the blank-separated `words` comes next, counting from 1; 0 if none. */
static int take_word(struct reader *reader, const char *words)
{
    const char *start = next_word(reader);

    for (int place = 1; *words; place++) {
        size_t size = strcspn(words, " ");
        if (strncasecmp(start, words, size) == 0 && !is_letter(start[size])) {
            reader->at = start + size;
            return place;
        }
        words += size + (words[size] == ' ');
    }
    return 0;
}

/* The same for a month or weekday, which may be cut short. */
static int take_name(struct reader *reader, const char *names)
{
    const char *at = next_word(reader);
    int index = date_read_name(&at, names);

    if (index < 0 || is_letter(*at))
        return 0;
    reader->at = at + (*at == '.');
    return index + 1;
}

static bool take_unit(struct reader *reader, int64_t count)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (take_word(reader, units[i].words)) {
            reader->phrase->distance[units[i].scale] += count * units[i].size;
            return true;
        }
    }
    return false;
}

static bool take_weekday(struct reader *reader, int direction)
{
    int place = take_name(reader, date_weekday_names);

    if (place) {
        give(reader, GIVEN_WEEKDAY);
        reader->phrase->weekday = place - 1;
        reader->phrase->direction = direction;
    }
    return place;
}

/* Times of day */

/* 0 for neither, 1 for am and 2 for pm. */
static int take_half_day(struct reader *reader)
{
    int place = take_word(reader, "am pm a.m. p.m.");

    return place > 2 ? place - 2 : place;
}

static void set_time(struct reader *reader, int64_t hour, int64_t minute, int64_t second, int half_day)
{
    bool hour_fits = half_day ? hour >= 1 && hour <= 12 : hour < 24 || (hour == 24 && minute + second == 0);

    if (!hour_fits || minute > 59 || second > 60) {
        refuse(reader, "there is no such time of day");
        return;
    }
    if (half_day)
        hour = hour % 12 + (half_day == 2 ? 12 : 0);
    give(reader, GIVEN_TIME);
    reader->phrase->time = (int)(hour * HOUR + minute * MINUTE + second);
}

static int64_t take_sixtieths(struct reader *reader)
{
    if (!take_joint(reader, ":"))
        return 0;

    struct number number = take_number(reader);
    if (number.digits != 2)
        refuse(reader, "minutes and seconds have two digits");
    return number.value;
}

static void skip_fraction(struct reader *reader)
{
    if (take_joint(reader, ".,"))
        reader->at += strspn(reader->at, DIGITS);
}

/* After its first number: "08:00", "8:00:00.5 pm", or ISO 8601's "0800" and "080000". */
static void read_time(struct reader *reader, struct number first)
{
    if (first.digits == 4 || first.digits == 6) {
        int64_t packed = first.digits == 4 ? first.value * 100 : first.value;
        if (first.digits == 6)
            skip_fraction(reader);
        set_time(reader, packed / 10000, packed / 100 % 100, packed % 100, 0);
        return;
    }

    int64_t minute = take_sixtieths(reader);
    bool has_second = *reader->at == ':';
    int64_t second = take_sixtieths(reader);
    if (has_second)
        skip_fraction(reader);
    set_time(reader, first.value, minute, second, take_half_day(reader));
}

/* After its sign and first number: "+01", "+0100" or "+01:00". */
static void read_offset(struct reader *reader, int sign, struct number first)
{
    int64_t hour = first.digits > 2 ? first.value / 100 : first.value;
    int64_t minute = first.digits > 2 ? first.value % 100 : take_sixtieths(reader);

    if (hour > 15 || minute > 59) {
        refuse(reader, "there is no such offset from UTC");
        return;
    }
    give(reader, GIVEN_OFFSET);
    reader->phrase->offset = sign * (int)(hour * HOUR + minute * MINUTE);
}

/* Dates */

static void set_date(struct reader *reader, int64_t year, int64_t month, int64_t day)
{
    give(reader, GIVEN_DATE);
    reader->phrase->date = (struct date){(int)year, (int)min_i64(month, 99), (int)min_i64(day, 99)};
}

/* After its first number: "2027-03-04", or "25/12/2027" where only one order makes sense. */
static void read_numeric_date(struct reader *reader, struct number first)
{
    struct number second = take_number(reader);
    struct number third = take_joint(reader, "-/.") ? take_number(reader) : (struct number){0, 0};

    if (first.digits == 4 && first.value > 0 && third.digits > 0)
        set_date(reader, first.value, second.value, third.value);
    else if (third.digits == 0 && take_unit(reader, 0))
        refuse(reader, "a distance takes whole numbers, as in '1 hour 30 minutes'");
    else if (third.digits != 4 || third.value == 0)
        refuse(reader, "the date is ambiguous or incomplete; write it as YYYY-MM-DD");
    else if (first.value > 12 || second.value > 12 || first.value == second.value)
        set_date(reader, third.value, min_i64(first.value, second.value), max_i64(first.value, second.value));
    else if (!reader->error)
        reader->error = wpcron_fail(
            WPCRON_INVALID_TIMESTAMP, "the date is ambiguous; write %d-%02d-%02d or %d-%02d-%02d", (int)third.value,
            (int)first.value, (int)second.value, (int)third.value, (int)second.value, (int)first.value);
}

/* After its number: "4 March", "4th of March" or "04-Mar-". */
static bool take_month_after(struct reader *reader, struct number day)
{
    struct reader ahead = *reader;

    take_word(&ahead, "st nd rd th");
    take_word(&ahead, "of");
    ahead.at += *ahead.at == '-' || *ahead.at == '.';

    int month = take_name(&ahead, date_month_names);
    if (month) {
        *reader = ahead;
        take_joint(reader, "-");
        set_date(reader, 0, month, day.value);
    }
    return month;
}

/* "March 4" or "March 4th". */
static bool take_month_first(struct reader *reader)
{
    int month = take_name(reader, date_month_names);
    if (!month)
        return false;

    reader->at = next_word(reader);
    struct number day = take_number(reader);
    if (day.digits == 0 || day.digits > 2 || *reader->at == ':')
        refuse(reader, "the month needs a day");
    take_word(reader, "st nd rd th");
    set_date(reader, 0, month, day.value);
    return true;
}

/* The parts of a phrase */

static void read_after_number(struct reader *reader, struct number number)
{
    struct phrase *phrase = reader->phrase;
    struct reader ahead = *reader;
    bool lacks_year = phrase->given & GIVEN_DATE && phrase->date.year == 0;

    if (take_unit(reader, number.value) || take_month_after(reader, number))
        return;
    if (number.digits <= 2 && (*reader->at == ':' || take_half_day(&ahead)))
        read_time(reader, number);
    else if (number.digits == 4 && number.value > 0 && lacks_year)
        phrase->date.year = (int)number.value;
    else if (take_joint(reader, "-/."))
        read_numeric_date(reader, number);
    else if (number.digits == 8 && number.value >= 10000 && (*reader->at | 0x20) == 't')
        set_date(reader, number.value / 10000, number.value / 100 % 100, number.value % 100);
    else
        refuse(reader, "a number needs a unit, as in '2 days', or is a time, as in '08:00' or '8pm'");
}

/* A sign binds to one term. With a unit that is a distance, and without one an offset from UTC. */
static void read_signed(struct reader *reader)
{
    int sign = *reader->at++ == '-' ? -1 : 1;

    reader->at = next_word(reader);
    struct number number = take_number(reader);
    if (number.digits > 0 && take_unit(reader, sign * number.value))
        return;
    if (number.digits > 0 && reader->phrase->given & GIVEN_TIME)
        read_offset(reader, sign, number);
    else
        refuse(reader, "a sign needs a whole number and a unit, as in '+2 days'");
}

static bool take_named_time(struct reader *reader)
{
    int day = take_word(reader, "yesterday today tomorrow");
    int hour = day ? 0 : take_word(reader, "midnight noon midday");

    if (day) {
        give(reader, GIVEN_NAMED_DAY);
        reader->phrase->distance[DAYS] += day - 2;
    } else if (hour) {
        set_time(reader, hour == 1 ? 0 : 12, 0, 0, 0);
    }
    return day || hour;
}

/* "next monday", "last week", "an hour", and the "ago" that turns all distances so far. */
static bool take_relative(struct reader *reader)
{
    int place = take_word(reader, "last this next a an");
    int count = place > 3 ? 1 : place - 2;

    if (place && !take_unit(reader, count) && !take_weekday(reader, count))
        refuse(reader, "a unit or a weekday is missing, as in 'next week' or 'next monday'");
    if (place || !take_word(reader, "ago"))
        return place;
    for (enum scale scale = SECONDS; scale < SCALES; scale++)
        reader->phrase->distance[scale] = -reader->phrase->distance[scale];
    return true;
}

static bool take_utc(struct reader *reader)
{
    if (!take_word(reader, "z utc gmt"))
        return false;

    char sign = take_joint(reader, "+-");
    read_offset(reader, sign == '-' ? -1 : 1, sign ? take_number(reader) : (struct number){0, 0});
    return true;
}

static void read_part(struct reader *reader)
{
    if (is_digit(*reader->at))
        read_after_number(reader, take_number(reader));
    else if (*reader->at == '+' || *reader->at == '-')
        read_signed(reader);
    else if (take_joint(reader, "Tt"))
        read_time(reader, take_number(reader));
    else if (!take_word(reader, "now in at on and from") && !take_named_time(reader) && !take_relative(reader) &&
             !take_weekday(reader, 0) && !take_month_first(reader) && !take_utc(reader))
        reader->error = wpcron_fail(WPCRON_INVALID_TIMESTAMP,
                                    "'%.*s' is not understood; write a time such as '+2 days', 'tomorrow 08:00' or "
                                    "'2030-01-31T08:00+01:00'",
                                    (int)strcspn(reader->at, SEPARATORS), reader->at);
}

int phrase_parse(struct phrase *phrase, const char *text)
{
    struct reader reader = {phrase, text, 0};

    *phrase = (struct phrase){0};
    while (!reader.error && *(reader.at = next_word(&reader)))
        read_part(&reader);
    return reader.error;
}
