/* The sorted list and the hash table, against plain arrays. Each game grows its container and then drains it. */
#include "base/sorted.h"
#include "base/table.h"
#include "support/check.h"

#include <stdlib.h>

enum {
    KEYS = 4096,
    MINORS = 4,
    STEPS = 12000
};

static unsigned seed;
static bool present[KEYS]; /* an item is the address of its flag */

static int below(int bound)
{
    return rand_r(&seed) % bound;
}

/* Queues use their keys in order, either way, and indexes at random. */
static int choose_key(int game, int step)
{
    int rising = (step * 2 / 3 + below(3)) % KEYS;

    return game % 3 == 0 ? below(KEYS) : game % 3 == 1 ? rising : KEYS - 1 - rising;
}

static bool wants_more(int step)
{
    return below(16) < (step < STEPS / 2 ? 15 : 1);
}

static int64_t major_of(int key)
{
    return key / MINORS - 100;
}

static int64_t minor_of(int key)
{
    return key % MINORS - 2;
}

/* The nearest key that is present, from `key` in one direction. */
static void check_entry(const struct entry *entry, int key, int direction)
{
    while (key >= 0 && key < KEYS && !present[key])
        key += direction;
    if (key < 0 || key >= KEYS) {
        assert_null(entry);
        return;
    }
    assert_true(entry && entry->item == &present[key] && entry->major == major_of(key) &&
                entry->minor == minor_of(key));
}

static int key_of(const struct entry *entry)
{
    return (int)((bool *)entry->item - present);
}

static void check_near(const struct sorted *sorted, int key)
{
    struct cursor cursor;
    const struct entry *entry = sorted_seek(sorted, major_of(key), minor_of(key), &cursor);
    struct cursor back = cursor;
    int first = key - key % MINORS;
    int last = first + below(200) * MINORS + MINORS - 1;
    size_t count = 0;

    check_entry(entry, key, 1);
    check_entry(sorted_previous(sorted, &back), key - 1, -1);
    if (entry)
        check_entry(sorted_next(sorted, &cursor), key_of(entry) + 1, 1);
    for (int other = first; other <= last && other < KEYS; other++)
        count += present[other];
    assert_int_equal(sorted_count(sorted, major_of(first), major_of(last)), count);
}

static void check_whole(const struct sorted *sorted)
{
    struct cursor cursor = {0};
    const struct entry *entry = sorted_first(sorted);
    size_t count = 0;

    for (check_entry(entry, 0, 1); entry; count++) {
        int key = key_of(entry);

        entry = sorted_next(sorted, &cursor);
        check_entry(entry, key + 1, 1);
    }
    assert_int_equal(sorted->count, count);
}

static void a_sorted_list_agrees_with_an_array(void **)
{
    for (int game = 0; game < soak(6, 600); game++) {
        struct sorted sorted = {0};

        seed = (unsigned)game;
        for (int step = 0; step < STEPS + KEYS; step++) {
            int key = step < STEPS ? choose_key(game, step) : (step - STEPS) * (game % 2 ? 1 : 1237) % KEYS;
            bool wanted = step < STEPS && wants_more(step);

            if (!wanted)
                sorted_remove(&sorted, major_of(key), minor_of(key));
            else if (!present[key])
                assert_ok(sorted_add(&sorted, major_of(key), minor_of(key), &present[key]));
            present[key] = wanted;
            check_near(&sorted, step % 2 ? key : below(KEYS));
            if (step % 256 == 0)
                check_whole(&sorted);
        }
        assert_true(sorted.count == 0 && sorted.blocks == 0);
        sorted_free(&sorted);
    }
}

/* Four keys share a hash. In some games the hashes also crowd around the table's end, where probes wrap. */
static uint64_t hash_of(int game, int key)
{
    uint64_t group = (uint64_t)key / 4;

    return game % 2 ? group * UINT64_C(0x9e3779b97f4a7c15) >> 7 : group * 9 - 64;
}

static void check_hash(const struct table *table, int game, int key)
{
    int found[4] = {0};
    int first = key - key % 4;

    for (const struct slot *slot = NULL; (slot = table_find(table, hash_of(game, key), slot));) {
        assert_in_range((bool *)slot->item - present, first, first + 3);
        found[(bool *)slot->item - present - first]++;
    }
    for (int i = 0; i < 4; i++)
        assert_int_equal(found[i], present[first + i]);
}

static void check_items(const struct table *table)
{
    int found[KEYS] = {0};
    size_t place = 0;
    size_t count = 0;

    for (const bool *item = NULL; (item = table_next(table, &place)); count++)
        found[item - present]++;
    for (int key = 0; key < KEYS; key++)
        assert_int_equal(found[key], present[key]);
    assert_int_equal(table->count, count);
}

static void a_table_agrees_with_an_array(void **)
{
    for (int game = 0; game < soak(6, 600); game++) {
        struct table table = {0};

        seed = (unsigned)game;
        for (int step = 0; step < STEPS + KEYS; step++) {
            int key = step < STEPS ? choose_key(game, step) : (step - STEPS) * 1237 % KEYS;
            bool wanted = step < STEPS && wants_more(step);

            if (!wanted)
                table_remove(&table, hash_of(game, key), &present[key]);
            else if (!present[key])
                assert_ok(table_add(&table, hash_of(game, key), &present[key]));
            present[key] = wanted;
            check_hash(&table, game, key);
            check_hash(&table, game, below(KEYS));
            if (step % 256 == 0)
                check_items(&table);
        }
        assert_true(table.count == 0 && table.size < KEYS / 4);
        table_free(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sorted_list_agrees_with_an_array),
        cmocka_unit_test(a_table_agrees_with_an_array),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
