/* Finds an expression's next match, a month at a time. In a set of days, bit n is the nth of the month. */
#include "calendar/expression.h"

#include "base/clock.h"
#include "calendar/date.h"

enum {
    SUNDAY = 0,
    SATURDAY = 6,
    NONE = 64
};

/* The lowest member from `from` on, or NONE. */
static int first_from(uint64_t set, int from)
{
    uint64_t rest = from < NONE ? set >> from : 0;

    return rest ? from + __builtin_ctzll(rest) : NONE;
}

/* Turns each week of `weekdays` so that it starts on the weekday of the 1st. */
static uint64_t days_of_weekdays(uint64_t weekdays, int first_weekday)
{
    uint64_t early = (UINT64_C(0x7f) >> first_weekday) * EVERY_WEEK;

    return ((weekdays >> first_weekday & early) | (weekdays << (7 - first_weekday) & ~early)) << 1;
}

/* Monday to Friday, without leaving the month. */
static int nearest_working_day(int day, int first_weekday, int length)
{
    int weekday = (first_weekday + day - 1) % 7;

    if (weekday == SATURDAY)
        return day == 1 ? 3 : day - 1;
    if (weekday == SUNDAY)
        return day == length ? day - 2 : day + 1;
    return day;
}

static uint64_t days_in_month(const struct expression *expression, int first_weekday, int length)
{
    uint64_t by_date = expression->values[DAY] | expression->days_from_end >> (31 - length);
    uint64_t last_week = UINT64_C(0x7f) << (length - 6);
    uint64_t by_weekday = days_of_weekdays(expression->weekdays, first_weekday) |
                          (days_of_weekdays(expression->last_weekdays * EVERY_WEEK, first_weekday) & last_week);
    uint64_t month = (UINT64_C(2) << length) - 2;

    for (uint64_t near = expression->near_days & (month | 1); near; near &= near - 1) {
        int day = __builtin_ctzll(near);
        by_date |= UINT64_C(1) << nearest_working_day(day ? day : length, first_weekday, length);
    }
    return (expression->either_day ? by_date | by_weekday : by_date & by_weekday) & month;
}

static bool has_year(const struct expression *expression, int year)
{
    for (int i = 0; i < expression->year_count; i++) {
        const struct range *range = &expression->years[i];
        if (year >= range->first && year <= range->last && (year - range->first) % range->step == 0)
            return true;
    }
    return expression->year_count == 0;
}

/* The midnight of the first matching day from `date` on, or NEVER. */
static int64_t first_day(const struct expression *expression, struct date date)
{
    for (; date.year <= expression->last_year; date = (struct date){date.year + 1, 1, 1}) {
        if (!has_year(expression, date.year))
            continue;
        for (int month = date.month; (month = first_from(expression->values[MONTH], month)) != NONE; month++) {
            int start = date_to_days(date.year, month, 1);
            uint64_t days = days_in_month(expression, date_weekday(start), date_month_length(date.year, month));
            int day = first_from(days, month == date.month ? date.day : 1);
            if (day != NONE)
                return (start + day - 1) * SECONDS_PER_DAY;
        }
    }
    return NEVER;
}

/* The first matching second of a day from the start of a minute on; -1 if none. */
static int first_time(const struct expression *expression, int from_minute)
{
    int hour = from_minute / 60;
    int minute = expression->values[HOUR] >> hour & 1 ? first_from(expression->values[MINUTE], from_minute % 60) : NONE;

    if (minute == NONE) {
        hour = first_from(expression->values[HOUR], hour + 1);
        minute = first_from(expression->values[MINUTE], 0);
    }
    return hour == NONE ? -1 : (hour * 60 + minute) * 60;
}

int64_t expression_match(const struct expression *expression, int64_t from)
{
    int second = date_second_of_day(from);
    int64_t today = from - second;
    int time_today = first_time(expression, (second + 59) / 60);
    int64_t day = first_day(expression, date_of(time_today < 0 ? today + SECONDS_PER_DAY : today));

    if (day == NEVER)
        return NEVER;
    return day + (day == today ? time_today : first_time(expression, 0));
}
