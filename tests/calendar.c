/* Cron expressions, through wpcron_preview(). */
#include "base/clock.h"
#include "base/text.h"
#include "support/check.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <wpcron/queue.h>

#define NEW_YEAR INT64_C(1798761600) /* Friday 1 January 2027 */

/* The next runs in UTC, as "2027-01-01 00:00" joined by ", ". */
static const char *runs(const char *expression, const char *zone, int64_t after, size_t count)
{
    static char text[256];
    int64_t times[8];
    int64_t found = wpcron_preview(expression, zone, after, times, count);
    size_t size = 0;

    if (found < 0)
        fail_msg("%s: %s", expression, wpcron_error_message());
    text[0] = '\0';
    for (int64_t i = 0; i < found; i++) {
        struct tm parts;
        gmtime_r(&(time_t){times[i]}, &parts);
        size += strftime(text + size, sizeof text - size, ", %Y-%m-%d %H:%M", &parts);
    }
    return found ? text + 2 : text;
}

static void assert_refused(const char *expression, const char *cause)
{
    assert_int_equal(wpcron_preview(expression, NULL, NEW_YEAR, NULL, 0), WPCRON_INVALID_SCHEDULE);
    if (!strstr(wpcron_error_message(), cause))
        fail_msg("\"%s\" gave: %s", expression, wpcron_error_message());
}

static void assert_same(const char *typed, const char *plain)
{
    int64_t left[40];
    int64_t right[40];

    assert_int_equal(wpcron_preview(typed, NULL, NEW_YEAR, left, 40), 40);
    assert_int_equal(wpcron_preview(plain, NULL, NEW_YEAR, right, 40), 40);
    assert_memory_equal(left, right, sizeof left);
}

static void recorded_cases_give_their_next_runs(void **)
{
    FILE *file = fopen("tests/data/calendar.jsonl", "r");
    int cases = 0;

    assert_non_null(file);
    for (json_t *line; (line = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL)); cases++) {
        const char *expression;
        const char *zone;
        json_int_t after;
        json_t *next;
        int64_t times[5];
        assert_int_equal(json_unpack(line, "{s:s, s:s, s:I, s:o}", "cron", &expression, "timezone", &zone, "after",
                                     &after, "next", &next),
                         0);
        assert_int_equal(wpcron_preview(expression, zone, after, times, 5), 5);
        for (size_t i = 0; i < 5; i++) {
            if (times[i] != json_integer_value(json_array_get(next, i)))
                fail_msg("line %d, run %zu: got %lld", cases + 1, i + 1, (long long)times[i]);
        }
        json_decref(line);
    }
    fclose(file);
    assert_int_equal(cases, 406);
}

static void spelling_does_not_matter(void **)
{
    assert_same(" \t0  8\t*\t *   MON-Fri \r\n", "0 8 * * 1-5");
    assert_same("00 08 ? January,SEPT tuesday,Thurs", "0 8 * 1,9 2,4");
    assert_same("0 0 * * 7", "0 0 * * 0");
    assert_same("0 0 * * fri-sun", "0 0 * * 0,5,6");
    assert_same("0 0 * * sun-sun", "0 0 * * 0");
    assert_same("0 0 l * ?", "0 0 L * *");
    assert_same("0 0 15w * *", "0 0 15W * *");
    assert_same("0 0 * * FRIl", "0 0 * * 5L");
    assert_same("0 0 * * 7#2,7L", "0 0 * * sun#2,0L");
    assert_same("*/60 */24 * * *", "0 0 * * *");
}

static void shorthands_stand_for_their_fields(void **)
{
    assert_same("@hourly", "0 * * * *");
    assert_same(" @Daily\n", "0 0 * * *");
    assert_same("@midnight", "0 0 * * *");
    assert_same("@WEEKLY", "0 0 * * 0");
    assert_same("@monthly", "0 0 1 * *");
    assert_same("@yearly", "0 0 1 1 *");
    assert_same("@annually", "0 0 1 1 *");
}

static void days_count_from_the_end_of_the_month(void **)
{
    assert_string_equal(runs("0 0 L-2 * *", NULL, NEW_YEAR, 2), "2027-01-29 00:00, 2027-02-26 00:00");
    assert_string_equal(runs("0 0 L-30 * *", NULL, NEW_YEAR, 2), "2027-03-01 00:00, 2027-05-01 00:00");
    assert_string_equal(runs("0 0 LW * *", NULL, NEW_YEAR, 3), "2027-01-29 00:00, 2027-02-26 00:00, 2027-03-31 00:00");
    assert_string_equal(runs("0 0 1,L 2 *", NULL, NEW_YEAR, 4),
                        "2027-02-01 00:00, 2027-02-28 00:00, 2028-02-01 00:00, 2028-02-29 00:00");
}

static void a_nearest_weekday_stays_in_its_month(void **)
{
    assert_string_equal(runs("0 0 1W 5 *", NULL, NEW_YEAR, 1), "2027-05-03 00:00");
    assert_string_equal(runs("0 0 31W 1 *", NULL, NEW_YEAR, 1), "2027-01-29 00:00");
}

static void day_fields_combine_as_in_vixie_cron(void **)
{
    assert_string_equal(runs("0 0 13 * fri", NULL, NEW_YEAR, 2), "2027-01-08 00:00, 2027-01-13 00:00");
    assert_string_equal(runs("0 0 */12 * fri", NULL, NEW_YEAR, 2), "2027-06-25 00:00, 2027-08-13 00:00");
}

static void a_sixth_field_names_years(void **)
{
    assert_string_equal(runs("0 0 1 1 * 2030,2028", NULL, NEW_YEAR, 3), "2028-01-01 00:00, 2030-01-01 00:00");
    assert_string_equal(runs("0 0 1 1 * 2020-2035/5", NULL, NEW_YEAR, 3), "2030-01-01 00:00, 2035-01-01 00:00");
    assert_string_equal(runs("0 0 1 1 * 2000/4000", "Asia/Tokyo", NEW_YEAR, 3), "5999-12-31 15:00");
    assert_string_equal(runs("* * * * * 2020", "Europe/Berlin", NEW_YEAR, 3), "");
    assert_refused("0 0 12 * * *", "seconds");
    assert_refused("0 0 12 * * ?", "seconds");
    assert_refused("0 30 9 * * MON", "seconds");
    assert_refused("* * * * * */5", "seconds");
    assert_refused("* * * * * 30", "seconds");
    assert_refused("0 0 1 1 * 2001,2002,2003,2004,2005,2006,2007,2008,2009,2010,2011,2012,2013,2014,2015,2016,2017",
                   "more than 16");
}

static void a_bad_expression_names_its_field(void **)
{
    static const char *const cases[][2] = {
        {"60 * * * *", "minute field \"60\""},
        {"*/0 * * * *", "minute field"},
        {"*/90 * * * *", "a step from 1 to 60"},
        {"? * * * *", "minute field"},
        {"1,,2 * * * *", "minute field"},
        {"1, * * * *", "minute field"},
        {"99999999999999999999 * * * *", "minute field"},
        {"* 24 * * *", "hour field"},
        {"* 22-2 * * *", "backwards"},
        {"* 8am * * *", "hour field"},
        {"* -1 * * *", "hour field"},
        {"* * 0 * *", "day of month field"},
        {"* * 32W * *", "day of month field"},
        {"* * L-31 * *", "day of month field"},
        {"* * 1-5W * *", "day of month field"},
        {"* * * 13 *", "bad month field"},
        {"* * * mon *", "bad month field"},
        {"* * * janx *", "bad month field"},
        {"* * * * 8", "day of week field"},
        {"* * * * mo", "day of week field"},
        {"* * * * 1#6", "day of week field"},
        {"* * * * L", "day of week field"},
        {"* * * * * 10000", "year field"},
        {"", "five fields"},
        {"* * * *", "five fields"},
        {"0 0 0 * * * 2030", "five fields"},
        {"@reboot", "@daily"},
        {"@daily 5", "five fields"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void only_an_impossible_date_is_refused(void **)
{
    assert_refused("0 0 30 2 *", "never");
    assert_refused("0 0 31 4,6,9,11 *", "never");
    assert_refused("0 0 30W 2 *", "never");
    assert_refused("0 0 29 2 * 2027", "never");
    assert_refused("0 0 */31 * 1#2", "never");
    assert_string_equal(runs("0 0 30 2 mon", NULL, NEW_YEAR, 1), "2027-02-01 00:00");
    assert_string_equal(runs("0 0 * 2 1#5", NULL, NEW_YEAR, 3), "2044-02-29 00:00, 2072-02-29 00:00, 2112-02-29 00:00");
}

static void a_skipped_time_runs_once_as_the_gap_ends(void **)
{
    const int64_t eve = 1804939200; /* noon on 13 March 2027 */

    assert_string_equal(runs("15,45 2 * * *", "America/New_York", eve, 2), "2027-03-14 07:00, 2027-03-15 06:15");
    assert_string_equal(runs("*/30 2 * * *", "America/New_York", eve, 1), "2027-03-15 06:00");
    assert_string_equal(runs("* 2 * 3 0#2", "America/New_York", eve, 1), "");
    /* Samoa left out 30 December 2011. */
    assert_string_equal(runs("0 12 30 12 *", "Pacific/Apia", 1300000000, 1), "2011-12-30 10:00");
}

static void a_repeated_time_runs_the_first_time_only(void **)
{
    const int64_t change = 1825567200; /* 06:00 on 7 November 2027 */

    assert_string_equal(runs("30 1 * * *", "America/New_York", change - 3600, 2), "2027-11-07 05:30, 2027-11-08 06:30");
    assert_string_equal(runs("30 1 * * *", "America/New_York", change + 60, 1), "2027-11-08 06:30");
    assert_string_equal(runs("*/40 1 7 11 * 2027", "America/New_York", NEW_YEAR, 5),
                        "2027-11-07 05:00, 2027-11-07 05:40, 2027-11-07 06:00, 2027-11-07 06:40");
}

static void runs_stay_within_the_range_of_timestamps(void **)
{
    int64_t time;

    assert_string_equal(runs("* * * * *", NULL, LAST_TIMESTAMP - 100, 3), "9999-12-31 23:59");
    assert_string_equal(runs("@yearly", "Asia/Tokyo", LAST_TIMESTAMP - 100000, 3), "9999-12-31 15:00");
    assert_string_equal(runs("0 20 * * *", "America/New_York", 0, 1), "1970-01-01 01:00");
    assert_int_equal(wpcron_preview("@daily", NULL, NEW_YEAR * 1000, &time, 1), WPCRON_INVALID_TIMESTAMP);
    assert_int_equal(wpcron_preview("@daily", NULL, -1, &time, 1), WPCRON_INVALID_TIMESTAMP);
    assert_int_equal(wpcron_preview(NULL, NULL, 0, &time, 1), WPCRON_INVALID_ARGUMENT);
    assert_int_equal(wpcron_preview("@daily", NULL, 0, NULL, 1), WPCRON_INVALID_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_cases_give_their_next_runs),
        cmocka_unit_test(spelling_does_not_matter),
        cmocka_unit_test(shorthands_stand_for_their_fields),
        cmocka_unit_test(days_count_from_the_end_of_the_month),
        cmocka_unit_test(a_nearest_weekday_stays_in_its_month),
        cmocka_unit_test(day_fields_combine_as_in_vixie_cron),
        cmocka_unit_test(a_sixth_field_names_years),
        cmocka_unit_test(a_bad_expression_names_its_field),
        cmocka_unit_test(only_an_impossible_date_is_refused),
        cmocka_unit_test(a_skipped_time_runs_once_as_the_gap_ends),
        cmocka_unit_test(a_repeated_time_runs_the_first_time_only),
        cmocka_unit_test(runs_stay_within_the_range_of_timestamps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
