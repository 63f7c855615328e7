#include "admin/cli/suggest.h"

#include "admin/cli/commands.h"
#include "admin/cli/say.h"

enum {
    LONGEST = 40
};

/* Insertions, deletions, substitutions and swaps of neighbours. */
static size_t distance_between(struct text one, struct text other)
{
    int64_t costs[LONGEST + 1][LONGEST + 1];

    for (size_t i = 0; i <= one.size; i++) {
        for (size_t j = 0; j <= other.size; j++) {
            if (i == 0 || j == 0) {
                costs[i][j] = (int64_t)(i + j);
                continue;
            }
            costs[i][j] = min_i64(min_i64(costs[i - 1][j], costs[i][j - 1]) + 1,
                                  costs[i - 1][j - 1] + (one.bytes[i - 1] != other.bytes[j - 1]));
            if (i > 1 && j > 1 && one.bytes[i - 1] == other.bytes[j - 2] && one.bytes[i - 2] == other.bytes[j - 1])
                costs[i][j] = min_i64(costs[i][j], costs[i - 2][j - 2] + 1);
        }
    }
    return (size_t)costs[one.size][other.size];
}

void suggest_consider(struct suggestion *suggestion, struct text candidate)
{
    struct text typed = text_of(suggestion->typed);

    if (typed.size > LONGEST || candidate.size > LONGEST)
        return;
    size_t distance = distance_between(typed, candidate);
    bool begins = typed.size >= 3 && typed.size < candidate.size && !memcmp(typed.bytes, candidate.bytes, typed.size);
    bool close = begins || (typed.size > 1 && distance <= (typed.size < 5 ? 1U : 2U));

    if (close && (!suggestion->best.size || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

int suggest_say(struct cli *cli, const struct suggestion *suggestion, const char *prefix)
{
    if (suggestion->best.size)
        say_hint(cli, "Did you mean '%s%.*s'?", prefix, (int)suggestion->best.size, suggestion->best.bytes);
    return 1;
}

int suggest_flag(struct cli *cli, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    const struct flag *flag = NULL;

    for (size_t i = 0; (flag = command_flag(cli->command, i)); i++)
        suggest_consider(&suggestion, text_of(flag->name));
    return suggest_say(cli, &suggestion, "--");
}
