/* The conformance suite passes the stores that keep the contract, and catches those that break it. */
#include "support/file_user.h"
#include "support/option_store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wpcron/conformance.h>

struct findings {
    int passed;
    char failed[4096];
};

static void note(const char *check, const char *problem, void *data)
{
    struct findings *findings = data;
    size_t size = strlen(findings->failed);

    if (problem)
        snprintf(findings->failed + size, sizeof findings->failed - size, "%s: %s\n", check, problem);
    else
        findings->passed++;
}

static void assert_passes(wpcron_store *store, int checks)
{
    struct findings findings = {0};
    int failures = wpcron_check_store(store, note, &findings);

    wpcron_free_store(store);
    assert_string_equal(findings.failed, "");
    assert_int_equal(failures, 0);
    assert_int_equal(findings.passed, checks);
}

static void the_memory_store_passes(void **)
{
    wpcron_store store;

    assert_ok(wpcron_memory_store(&store));
    assert_passes(&store, 27);
}

static void the_file_store_passes(void **state)
{
    wpcron_store store;

    assert_ok(wpcron_file_store(&store, *state, 0));
    assert_passes(&store, 28);
}

static void both_pass_without_their_journals(void **state)
{
    wpcron_store stores[2];

    assert_ok(wpcron_memory_store(&stores[0]));
    assert_ok(wpcron_file_store(&stores[1], *state, 0));
    for (int i = 0; i < 2; i++) {
        stores[i].append = NULL;
        stores[i].read = NULL;
        stores[i].fold = NULL;
        stores[i].sync = NULL;
        assert_passes(&stores[i], 17);
    }
}

static void stores_of_two_callbacks_pass(void **state)
{
    wpcron_store store;

    assert_ok(option_store(&store, *state));
    assert_passes(&store, 11);
    assert_ok(exclusive_store(&store, *state));
    assert_passes(&store, 7);
}

/* Each of these breaks one rule, on top of the memory store. */

static wpcron_store sound;

static int update_blindly(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                          uint64_t revision)
{
    int result = sound.update_option(data, name, bytes, size, expected, revision);

    return result == WPCRON_STORE_CONFLICT ? 0 : result;
}

static int update_as_a_string(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                              uint64_t revision)
{
    return sound.update_option(data, name, bytes, bytes ? strnlen(bytes, size) : 0, expected, revision);
}

/* Compares, and only later writes. */
static int update_in_two_steps(void *data, const char *name, const char *bytes, size_t size, uint64_t expected,
                               uint64_t revision)
{
    wpcron_option present = {0};
    int result = sound.get_option(data, name, &present);

    free(present.bytes);
    if (result || present.revision != expected)
        return result ? result : WPCRON_STORE_CONFLICT;
    sleep_ms(1);
    return update_blindly(data, name, bytes, size, expected, revision);
}

static int get_absent_as_an_error(void *data, const char *name, wpcron_option *option)
{
    int result = sound.get_option(data, name, option);

    return result || option->bytes ? result : wpcron_fail(WPCRON_NOT_FOUND, "no such row");
}

static int append_a_megabyte_at_most(void *data, const char *name, uint64_t revision, const char *bytes, size_t size,
                                     unsigned flags)
{
    return sound.append(data, name, revision, bytes, size < 1 << 20 ? size : 1 << 20, flags);
}

static int append_blindly(void *data, const char *name, uint64_t revision, const char *bytes, size_t size,
                          unsigned flags)
{
    int result = sound.append(data, name, revision, bytes, size, flags);

    return result == WPCRON_STORE_CONFLICT ? 0 : result;
}

static int append_silently(void *data, const char *name, uint64_t revision, const char *bytes, size_t size, unsigned)
{
    return sound.append(data, name, revision, bytes, size, 0);
}

static int read_without_gaps(void *data, const char *name, uint64_t after, unsigned flags, wpcron_record_visitor *visit,
                             void *context)
{
    return sound.read(data, name, after, flags | WPCRON_READ_SALVAGE, visit, context);
}

static int fold_too_much(void *data, const char *name, uint64_t revision, const char *bytes, size_t size)
{
    return sound.fold(data, name, revision + 1, bytes, size);
}

static int lock_nothing(void *, const char *)
{
    return 0;
}

static int open_with_a_dead_word(void *data, wpcron_session *session)
{
    static const uint64_t word = 0;
    int result = sound.open(data, session);

    session->revision = &word;
    return result;
}

static int clock_in_seconds(void *, int64_t *now_ms, int64_t *up_since_ms)
{
    *now_ms = 1900000000;
    *up_since_ms = 0;
    return 0;
}

static void assert_caught(const wpcron_store *store, const char *check)
{
    struct findings findings = {0};

    assert_true(wpcron_check_store(store, note, &findings) > 0);
    assert_contains(findings.failed, check);
}

#define ASSERT_CAUGHT(store, member, broken, check)                                                                    \
    do {                                                                                                               \
        wpcron_store changed = (store);                                                                                \
        changed.member = (broken);                                                                                     \
        assert_caught(&changed, (check));                                                                              \
    } while (0)

static void broken_option_stores_are_caught(void **)
{
    assert_ok(wpcron_memory_store(&sound));

    wpcron_store plain = {WPCRON_STORE_VERSION, WPCRON_STORE_THREADS, sound.data, sound.get_option,
                          .update_option = sound.update_option};
    ASSERT_CAUGHT(plain, update_option, update_blindly, "a_stale_update_is_refused");
    ASSERT_CAUGHT(plain, update_option, update_as_a_string, "a_damaged_copy_holds_any_bytes");
    ASSERT_CAUGHT(plain, update_option, update_in_two_steps, "competing_writers_lose_nothing");
    ASSERT_CAUGHT(plain, get_option, get_absent_as_an_error, "not_found and not 0: no such row");
    ASSERT_CAUGHT(plain, get_option, NULL, "the_table_is_whole");
    ASSERT_CAUGHT(plain, append, sound.append, "the_table_is_whole");
    wpcron_free_store(&sound);
}

static void broken_journals_and_extras_are_caught(void **)
{
    assert_ok(wpcron_memory_store(&sound));
    ASSERT_CAUGHT(sound, append, append_a_megabyte_at_most, "records_may_have_any_size");
    ASSERT_CAUGHT(sound, append, append_blindly, "only_the_next_revision_is_appended");
    ASSERT_CAUGHT(sound, append, append_silently, "a_listener_hears_each_wake");
    ASSERT_CAUGHT(sound, read, read_without_gaps, "a_late_reader_gets_every_record_or_a_gap");
    ASSERT_CAUGHT(sound, fold, fold_too_much, "a_fold_keeps_later_records");
    ASSERT_CAUGHT(sound, lock, lock_nothing, "a_wait_for_the_lock_ends_in_busy");
    ASSERT_CAUGHT(sound, open, open_with_a_dead_word, "the_revision_word_and_the_hint_are_shared");
    ASSERT_CAUGHT(sound, clock, clock_in_seconds, "the_clock_gives_unix_milliseconds");
    ASSERT_CAUGHT(sound, flags, WPCRON_STORE_THREADS, "a_session_works_on_both_sides_of_a_fork");
    wpcron_free_store(&sound);
}

static void without_a_report_the_first_problem_is_the_error_message(void **)
{
    assert_error(wpcron_check_store(&(wpcron_store){0}, NULL, NULL), 1, "the_table_is_whole: its version");
    assert_error(wpcron_check_store(NULL, NULL, NULL), WPCRON_INVALID_ARGUMENT, "store is NULL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_memory_store_passes),
        cmocka_unit_test(the_file_store_passes),
        cmocka_unit_test(both_pass_without_their_journals),
        cmocka_unit_test(stores_of_two_callbacks_pass),
        cmocka_unit_test(broken_option_stores_are_caught),
        cmocka_unit_test(broken_journals_and_extras_are_caught),
        cmocka_unit_test(without_a_report_the_first_problem_is_the_error_message),
    };

    return cmocka_run_group_tests(tests, set_up_directory, tear_down_directory);
}
