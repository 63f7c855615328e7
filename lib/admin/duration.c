#include "admin/duration.h"

#include "base/clock.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <wpcron.h>

static const struct unit {
    const char *name;
    const char *brief; /* spellings, with spaces between */
    int64_t seconds;
} units[] = {
    {"year", "y yr yrs", 365 * SECONDS_PER_DAY},
    {"month", "mo", 30 * SECONDS_PER_DAY},
    {"week", "w wk wks", 7 * SECONDS_PER_DAY},
    {"day", "d", SECONDS_PER_DAY},
    {"hour", "h hr hrs", 3600},
    {"minute", "m", 60},
    {"second", "s", 1},
};

const char *duration_words(int64_t seconds, char words[DURATION_SIZE])
{
    const struct unit *unit = units;

    if (seconds <= 0)
        return memcpy(words, "now", sizeof "now");
    while (unit->seconds > seconds)
        unit++;
    int64_t count = seconds / unit->seconds;
    int64_t rest = unit->seconds > 1 ? seconds % unit->seconds / unit[1].seconds : 0;
    int size = snprintf(words, DURATION_SIZE, "%" PRId64 " %s%s", count, unit->name, count == 1 ? "" : "s");

    if (rest)
        snprintf(words + size, (size_t)(DURATION_SIZE - size), " %" PRId64 " %s%s", rest, unit[1].name,
                 rest == 1 ? "" : "s");
    return words;
}

/* The seconds in a unit written briefly, or by three or more letters of its name, perhaps plural; 0 if unknown. */
static int64_t unit_seconds(const char *word, size_t size)
{
    size_t singular = size > 3 && tolower((unsigned char)word[size - 1]) == 's' ? size - 1 : size;
    char brief[3];

    for (size_t i = 0; i < size && i < sizeof brief; i++)
        brief[i] = (char)tolower((unsigned char)word[i]);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if ((size <= sizeof brief && word_index(units[i].brief, (struct text){brief, size}) >= 0) ||
            (singular >= 3 && strncasecmp(word, units[i].name, singular) == 0))
            return units[i].seconds;
    }
    return 0;
}

/* Reads a count and its unit, which only a `lone` count may leave out; negative if there is no such term. */
static int64_t read_term(const char **at, bool lone)
{
    char *word = NULL;
    size_t size = 0;

    if (!isdigit((unsigned char)**at))
        return -1;
    int64_t count = strtoll(*at, &word, 10);

    word += strspn(word, " ");
    while (isalpha((unsigned char)word[size]))
        size++;
    int64_t seconds = lone && !*word ? 1 : unit_seconds(word, size);

    *at = word + size + strspn(word + size, " ");
    return seconds && count <= LAST_TIMESTAMP / seconds ? count * seconds : -1;
}

int64_t duration_parse(const char *typed)
{
    const char *first = typed + strspn(typed, " ");
    int64_t total = 0;

    for (const char *at = first; *at && total >= 0;) {
        int64_t term = read_term(&at, at == first);
        total = term >= 0 && total + term <= LAST_TIMESTAMP ? total + term : -1;
    }
    if (total <= 0)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "'%.60s' is not a length of time such as 90, 5m or '2 hours'",
                           typed);
    return total;
}
