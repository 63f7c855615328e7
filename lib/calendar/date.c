#include "calendar/date.h"

#include "base/clock.h"

#include <string.h>

/* The arithmetic starts each year in March, so that a leap day comes last, and counts from March of the year 0, so
 * that nothing is negative. From March, every five months have 153 days. */
enum {
    DAYS_BEFORE_1970 = 719468,
    DAYS_PER_400_YEARS = 146097,
    DAYS_PER_4_YEARS = 1461,
    DAYS_PER_5_MONTHS = 153
};

const char date_month_names[] = "january february march april may june july august september october november december";
const char date_weekday_names[] = "sunday monday tuesday wednesday thursday friday saturday";

int date_to_days(int year, int month, int day)
{
    unsigned years = (unsigned)(year - (month < 3));
    unsigned months = (unsigned)(month < 3 ? month + 9 : month - 3);
    unsigned days = years * 365 + years / 4 - years / 100 + years / 400 + (months * DAYS_PER_5_MONTHS + 2) / 5;

    return (int)days + day - 1 - DAYS_BEFORE_1970;
}

struct date date_of(int64_t seconds)
{
    unsigned days = (unsigned)((seconds + DAYS_BEFORE_1970 * SECONDS_PER_DAY) / SECONDS_PER_DAY);
    unsigned centuries = (4 * days + 3) / DAYS_PER_400_YEARS;
    unsigned of_century = (4 * days + 3) % DAYS_PER_400_YEARS / 4;
    unsigned years = (4 * of_century + 3) / DAYS_PER_4_YEARS;
    unsigned of_year = (4 * of_century + 3) % DAYS_PER_4_YEARS / 4;
    unsigned months = (5 * of_year + 2) / DAYS_PER_5_MONTHS;

    return (struct date){
        .year = (int)(centuries * 100 + years + (months >= 10)),
        .month = (int)(months >= 10 ? months - 9 : months + 3),
        .day = (int)((5 * of_year + 2) % DAYS_PER_5_MONTHS / 5 + 1),
    };
}

int date_second_of_day(int64_t seconds)
{
    return (int)((seconds + DAYS_BEFORE_1970 * SECONDS_PER_DAY) % SECONDS_PER_DAY);
}

int date_month_length(int year, int month)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return 30 + (month + month / 8) % 2;
}

int date_weekday(int days)
{
    return (days + DAYS_BEFORE_1970 + 3) % 7;
}

int date_read_name(const char **at, const char *names)
{
    for (int index = 0; names && *names; index++) {
        size_t same = 0;
        while (names[same] > ' ' && ((*at)[same] | 0x20) == names[same])
            same++;
        if (same >= 3) {
            *at += same;
            return index;
        }
        names += strcspn(names, " ");
        names += *names == ' ';
    }
    return -1;
}
