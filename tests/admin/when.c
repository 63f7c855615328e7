/* Times as people type them. */
#include "admin/when.h"

#include "support/check.h"

#include <string.h>
#include <time.h>

#define NOW INT64_C(1801391400) /* Sunday 31 January 2027, 10:30 UTC */

static void assert_means(const char *typed, int64_t now, const char *zone, const char *utc)
{
    int64_t time = 0;
    struct tm parts;
    char text[32];

    if (when_parse(typed, now, zone, &time) != 0)
        fail_msg("%s", wpcron_error_message());
    gmtime_r(&(time_t){time}, &parts);
    strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    if (strcmp(text, utc) != 0)
        fail_msg("'%s' gave %s, not %s", typed, text, utc);
}

static void assert_all_mean(const char *const (*cases)[2], size_t count, const char *zone)
{
    for (size_t i = 0; i < count; i++)
        assert_means(cases[i][0], NOW, zone, cases[i][1]);
}

static void distances_count_from_now(void **)
{
    static const char *const cases[][2] = {
        {"now", "2027-01-31 10:30:00"},
        {"", "2027-01-31 10:30:00"},
        {"0", "2027-01-31 10:30:00"},
        {" \tNOW\r\n", "2027-01-31 10:30:00"},
        {"+2 days", "2027-02-02 10:30:00"},
        {"+2days", "2027-02-02 10:30:00"},
        {"now + 2 Days", "2027-02-02 10:30:00"},
        {"1 hour 5 minutes", "2027-01-31 11:35:00"},
        {"-1 hour 5 minutes", "2027-01-31 09:35:00"},
        {"1 hour 5 minutes ago", "2027-01-31 09:25:00"},
        {"in an hour and 5 mins", "2027-01-31 11:35:00"},
        {"1h30m15s", "2027-01-31 12:00:15"},
        {"2 weeks from now", "2027-02-14 10:30:00"},
        {"7 days ago", "2027-01-24 10:30:00"},
        {"+1 month", "2027-02-28 10:30:00"},
        {"last month", "2026-12-31 10:30:00"},
        {"next year", "2028-01-31 10:30:00"},
    };

    assert_all_mean(cases, COUNT_OF(cases), NULL);
}

static void named_days_start_at_midnight(void **)
{
    static const char *const cases[][2] = {
        {"today", "2027-01-31 00:00:00"},
        {"tomorrow", "2027-02-01 00:00:00"},
        {"tomorrow 08:00", "2027-02-01 08:00:00"},
        {"8pm tomorrow", "2027-02-01 20:00:00"},
        {"yesterday at noon", "2027-01-30 12:00:00"},
        {"tomorrow 12 a.m.", "2027-02-01 00:00:00"},
        {"12:15 PM", "2027-01-31 12:15:00"},
        {"08:00 +2 days", "2027-02-02 08:00:00"},
        {"next monday", "2027-02-01 00:00:00"},
        {"sunday", "2027-01-31 00:00:00"},
        {"next sunday", "2027-02-07 00:00:00"},
        {"last sun", "2027-01-24 00:00:00"},
        {"this Fri 9:05", "2027-02-05 09:05:00"},
    };

    assert_all_mean(cases, COUNT_OF(cases), NULL);
}

static void dates_are_read_in_their_usual_spellings(void **)
{
    static const char *const cases[][2] = {
        {"@1800000000", "2027-01-15 08:00:00"},
        {"1800000000.25\n", "2027-01-15 08:00:00"},
        {"@100", "1970-01-01 00:01:40"},
        {"2027-03-04", "2027-03-04 00:00:00"},
        {"2027/3/4 8:00", "2027-03-04 08:00:00"},
        {"2027-03-04T08:00", "2027-03-04 08:00:00"},
        {"2027-03-04t08:00:01.123456789012z", "2027-03-04 08:00:01"},
        {"2027-03-04T08:00:00+05:45", "2027-03-04 02:15:00"},
        {"2027-03-04 08:00:00 -0330", "2027-03-04 11:30:00"},
        {"2027-03-04T08-03", "2027-03-04 11:00:00"},
        {"2027-03-04 08:00 GMT+2", "2027-03-04 06:00:00"},
        {"2027-03-04T24:00", "2027-03-05 00:00:00"},
        {"20270304T080102Z", "2027-03-04 08:01:02"},
        {"25/12/2027", "2027-12-25 00:00:00"},
        {"12/25/2027", "2027-12-25 00:00:00"},
        {"03.03.2027", "2027-03-03 00:00:00"},
        {"4th of March", "2027-03-04 00:00:00"},
        {"04-Mar-2028", "2028-03-04 00:00:00"},
        {"March 4, 2028 8:30am", "2028-03-04 08:30:00"},
        {"Thu, 04 Mar 2027 08:00:00 +0100", "2027-03-04 07:00:00"},
        {"Sat Mar  4 08:00:00 UTC 2028", "2028-03-04 08:00:00"},
        {"9999-12-31 23:59:59", "9999-12-31 23:59:59"},
    };

    assert_all_mean(cases, COUNT_OF(cases), NULL);
}

static void the_zone_applies_unless_an_offset_is_given(void **)
{
    static const char *const cases[][2] = {
        {"tomorrow 08:00", "2027-02-01 13:00:00"},
        {"2027-07-01 08:00", "2027-07-01 12:00:00"},
        {"2027-07-01 08:00 UTC", "2027-07-01 08:00:00"},
        {"2027-03-14 02:30", "2027-03-14 07:00:00"},
        {"2027-11-07 01:30", "2027-11-07 05:30:00"},
        {"2027-03-13 12:00 +1 day", "2027-03-14 16:00:00"},
        {"2027-03-13 12:00 +24 hours", "2027-03-14 17:00:00"},
    };
    const int64_t second_half_past_one = 1825569000;
    int64_t time;

    assert_all_mean(cases, COUNT_OF(cases), "America/New_York");
    assert_means("+1 minute", second_half_past_one, "America/New_York", "2027-11-07 06:31:00");
    assert_means("today", NOW, "Pacific/Kiritimati", "2027-01-31 10:00:00");
    assert_error(when_parse("now", NOW, "Mars/Olympus", &time), WPCRON_INVALID_SCHEDULE, "Mars/Olympus");
}

static void a_refusal_says_why(void **)
{
    static const char *const cases[][2] = {
        {"03/04/2027", "ambiguous; write 2027-03-04 or 2027-04-03"},
        {"03-04-2027 08:00", "ambiguous"},
        {"03/04/27", "ambiguous"},
        {"3/4", "ambiguous"},
        {"8.30", "ambiguous"},
        {"20270304", "ambiguous; write 2027-03-04"},
        {"1800000000000", "milliseconds"},
        {"@99999999999999999999999", "milliseconds"},
        {"2027-02-29", "no such date"},
        {"2027-13-01", "no such date"},
        {"25:00", "no such time"},
        {"13pm", "no such time"},
        {"8:5", "two digits"},
        {"08:00+25", "no such offset"},
        {"Monday 2027-03-04", "another day of the week"},
        {"tomorrow 2027-03-04", "more than one"},
        {"08:00 noon", "more than one"},
        {"+3600", "unit"},
        {"-5", "unit"},
        {"tomorrow 8", "unit"},
        {"1.5 hours", "whole numbers"},
        {"+1.5 hours", "whole number"},
        {"next", "weekday"},
        {"March 2027", "needs a day"},
        {"08:00 EST", "'EST' is not understood"},
        {"soon", "'soon' is not a valid datetime"},
        {"1969-12-31", "between 1970"},
        {"@0", "between 1970"},
        {"+9999999999 years", "between 1970"},
        {"-9999999999 days", "between 1970"},
        {"+99999999999999999999 seconds", "too large"},
    };
    int64_t time = 7;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_error(when_parse(cases[i][0], NOW, NULL, &time), WPCRON_INVALID_TIMESTAMP, cases[i][1]);
    assert_error(when_parse(repeated('x', 100000), NOW, NULL, &time), WPCRON_INVALID_TIMESTAMP, "too long");
    assert_int_equal(time, 7);
    release_kept();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distances_count_from_now),
        cmocka_unit_test(named_days_start_at_midnight),
        cmocka_unit_test(dates_are_read_in_their_usual_spellings),
        cmocka_unit_test(the_zone_applies_unless_an_offset_is_given),
        cmocka_unit_test(a_refusal_says_why),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
