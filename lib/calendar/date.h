/* The Gregorian calendar from the year 1. Days count from 1 January 1970. */
#ifndef CALENDAR_DATE_H
#define CALENDAR_DATE_H

#include <stdint.h>

enum {
    FIRST_YEAR = 1970,
    LAST_YEAR = 9999
};

struct date {
    int year;
    int month; /* 1 to 12 */
    int day;   /* from 1 */
};

/* A day past the month's end runs on into the next months. */
int date_to_days(int year, int month, int day);
/* The date on which a count of seconds from 1970 falls. */
struct date date_of(int64_t seconds);
int date_second_of_day(int64_t seconds);
int date_month_length(int year, int month);
/* 0 is Sunday. */
int date_weekday(int days);

/* English names, in lower case, separated by blanks. */
extern const char date_month_names[];
extern const char date_weekday_names[];
/* The index of the name with which the text starts, in any case, whole or cut to three letters or more; then moves
 * past it. -1 if none. */
int date_read_name(const char **at, const char *names);

#endif
