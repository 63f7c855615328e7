#include "admin/ranking.h"

#include "admin/value.h"

#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    const struct ranked *one = left;
    const struct ranked *other = right;

    if (one->rank != other->rank)
        return one->rank < other->rank ? -1 : 1;
    return strcmp(one->name, other->name);
}

struct ranked *ranking_by(json_t *object, const char *member)
{
    struct ranked *ranking = calloc(json_object_size(object) + 1, sizeof *ranking);
    const char *name = NULL;
    json_t *facts = NULL;
    size_t count = 0;

    if (!ranking)
        return NULL;
    json_object_foreach(object, name, facts) ranking[count++] =
        (struct ranked){name, facts, member ? member_integer(facts, member) : 0};
    qsort(ranking, count, sizeof *ranking, compare);
    return ranking;
}
