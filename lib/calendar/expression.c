/* Reads cron expressions. */
#include "calendar/expression.h"

#include "base/error.h"
#include "base/text.h"
#include "calendar/date.h"

#define BLANKS " \t\r\n"

enum {
    QUOTED_SIZE = 64 /* how much of the input a message repeats */
};

static const struct {
    char name[13];
    uint16_t lowest;
    uint16_t highest;
} fields[FIELD_COUNT] = {
    {"minute", 0, 59}, {"hour", 0, 23},       {"day of month", 1, 31},
    {"month", 1, 12},  {"day of week", 0, 7}, {"year", FIRST_YEAR, LAST_YEAR},
};

/* Reads one field, which ends in a blank or NUL. The first problem sticks. */
struct parser {
    struct expression *expression;
    enum field field;
    const char *at;
    int error;
};

static void refuse(struct parser *parser, const char *problem)
{
    if (!parser->error)
        parser->error = wpcron_fail(WPCRON_INVALID_SCHEDULE, "%s", problem);
}

/* A capital letter stands for both cases. */
static bool take(struct parser *parser, char sign)
{
    bool found = *parser->at == sign || (sign >= 'A' && *parser->at == (sign | 0x20));

    parser->at += found;
    return found;
}

/* Always within the bounds, also after a problem. */
static int read_number(struct parser *parser, const char *what, int lowest, int highest)
{
    int value = text_read_number(&parser->at, lowest, highest);

    if (value >= 0)
        return value;
    if (!parser->error)
        parser->error = wpcron_fail(WPCRON_INVALID_SCHEDULE, "expected %s from %d to %d", what, lowest, highest);
    return lowest;
}

static int read_value(struct parser *parser)
{
    enum field field = parser->field;
    const char *names = field == MONTH ? date_month_names : field == WEEKDAY ? date_weekday_names : NULL;
    int index = date_read_name(&parser->at, names);

    if (index >= 0)
        return index + fields[field].lowest;
    return read_number(parser, names ? "a name or a number" : "a number", fields[field].lowest, fields[field].highest);
}

static void add_years(struct parser *parser, struct range range)
{
    struct expression *expression = parser->expression;

    if (expression->year_count == MOST_YEAR_RANGES) {
        refuse(parser, "it lists more than 16 years or ranges");
        return;
    }
    if (expression->year_count == 0 || range.last > expression->last_year)
        expression->last_year = range.last;
    expression->years[expression->year_count++] = range;
}

static void add_range(struct parser *parser, struct range range)
{
    struct expression *expression = parser->expression;
    uint64_t bits = 0;

    if (parser->field == YEAR) {
        add_years(parser, range);
        return;
    }
    for (int value = range.first; value <= range.last; value += range.step)
        bits |= UINT64_C(1) << value;
    if (parser->field == WEEKDAY)
        expression->weekdays |= ((bits | bits >> 7) & 0x7f) * EVERY_WEEK;
    else
        expression->values[parser->field] |= bits;
}

/* "L", "L-3" or "LW". */
static bool read_month_end(struct parser *parser)
{
    if (parser->field != DAY || !take(parser, 'L'))
        return false;
    if (take(parser, 'W')) {
        parser->expression->near_days |= 1;
        return true;
    }
    int before = take(parser, '-') ? read_number(parser, "a number", 0, 30) : 0;
    parser->expression->days_from_end |= UINT64_C(1) << (31 - before);
    return true;
}

/* What may follow a single day: "15W", "5L" or "1#2". */
static bool read_day_suffix(struct parser *parser, int day)
{
    struct expression *expression = parser->expression;

    if (parser->field == DAY && take(parser, 'W'))
        expression->near_days |= UINT64_C(1) << day;
    else if (parser->field == WEEKDAY && take(parser, 'L'))
        expression->last_weekdays |= UINT64_C(1) << day % 7;
    else if (parser->field == WEEKDAY && take(parser, '#'))
        expression->weekdays |= UINT64_C(1) << (7 * (read_number(parser, "a week", 1, 5) - 1) + day % 7);
    else
        return false;
    return true;
}

/* What follows a range's first value. A step after a single value goes on to the end of the field. */
static int read_range_end(struct parser *parser, int first)
{
    if (!take(parser, '-'))
        return *parser->at == '/' ? fields[parser->field].highest : first;

    int last = read_value(parser);
    if (parser->field == WEEKDAY && last == 0 && first > 0)
        return 7;
    if (last < first)
        refuse(parser, "a range runs backwards; write it as two");
    return last;
}

static void read_term(struct parser *parser)
{
    enum field field = parser->field;
    struct range range = {fields[field].lowest, fields[field].highest, 1};
    int size = range.last - range.first + 1;
    bool any = (field != YEAR && take(parser, '*')) || ((field == DAY || field == WEEKDAY) && take(parser, '?'));

    if (!any) {
        if (read_month_end(parser))
            return;
        range.first = read_value(parser);
        if (read_day_suffix(parser, range.first))
            return;
        range.last = read_range_end(parser, range.first);
    }
    if (take(parser, '/'))
        range.step = read_number(parser, "a step", 1, size);
    add_range(parser, range);
}

static int read_field(struct expression *expression, enum field field, struct text text)
{
    struct parser parser = {expression, field, text.bytes, 0};

    do {
        read_term(&parser);
    } while (!parser.error && take(&parser, ','));
    if (parser.at != text.bytes + text.size)
        refuse(&parser, "unexpected characters after a value");
    if (!parser.error)
        return 0;
    return fail_within(parser.error, "bad %s field \"%.*s\" in the cron expression%s", fields[field].name,
                       (int)min_i64((int64_t)text.size, QUOTED_SIZE), text.bytes,
                       field == YEAR ? " (a sixth field names years, not seconds)" : "");
}

static const char *past_blanks(const char *text)
{
    while (byte_is_among(*text, BLANKS))
        text++;
    return text;
}

/* How many words there are; FIELD_COUNT are kept, empty if absent, and one more is counted. */
static int split(const char *text, struct text *words)
{
    int count = 0;

    for (int i = 0; i < FIELD_COUNT; i++) {
        text = past_blanks(text);
        words[i] = (struct text){text, strcspn(text, BLANKS)};
        text += words[i].size;
        count += words[i].size > 0;
    }
    return count + (*past_blanks(text) != '\0');
}

/* The fields for which "@daily" or its kin stands; NULL for any other word. */
static const char *expand(struct text word)
{
    static const char shorthands[][2][10] = {
        {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},  {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
        {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"},
    };

    for (size_t i = 0; i < COUNT_OF(shorthands); i++) {
        if (text_spells(word, shorthands[i][0]))
            return shorthands[i][1];
    }
    return NULL;
}

static bool is_open(struct text word)
{
    return word.bytes[0] == '*' || word.bytes[0] == '?';
}

int expression_parse(struct expression *expression, const char *text)
{
    struct text words[FIELD_COUNT];
    int count = split(text, words);
    const char *expanded = count == 1 ? expand(words[0]) : NULL;

    if (expanded)
        count = split(expanded, words);
    if (count < YEAR || count > FIELD_COUNT)
        return wpcron_fail(WPCRON_INVALID_SCHEDULE,
                           "the cron expression \"%.*s\" needs five fields (minute, hour, day of month, month, day of "
                           "week), or a word such as @daily",
                           QUOTED_SIZE, text);

    *expression = (struct expression){
        .either_day = !is_open(words[DAY]) && !is_open(words[WEEKDAY]),
        .follows_clock = is_open(words[MINUTE]) || is_open(words[HOUR]),
        .last_year = LAST_YEAR + 1, /* which has begun in the east while UTC is still in the last one */
    };
    /* The year goes first: where seconds lead, it is the field that explains the others. */
    int error = count > YEAR ? read_field(expression, YEAR, words[YEAR]) : 0;
    for (enum field field = MINUTE; field < YEAR && !error; field++)
        error = read_field(expression, field, words[field]);
    return error;
}
