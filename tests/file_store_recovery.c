/* What the file store makes of files that a crash or an operator has changed. */
#include "support/file_user.h"

#include "base/os.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Leaves records 1 to `head`, of which each up to `synced` was synced before the next was written. */
static void prepare(void **state, uint64_t synced, uint64_t head)
{
    struct file_user user;

    file_user_open(&user, *state);
    file_user_write_to(&user, synced);
    for (uint64_t revision = synced + 1; revision <= head; revision++)
        assert_ok(file_user_append(&user, revision));
    file_user_close(&user);
}

/* Fills part of a record's line, counting from its start; gives that start. */
static size_t spoil(void **state, int revision, size_t offset, size_t count, char with)
{
    size_t size = 0;
    char *journal = read_file(PATH_OF("cron.journal"), &size);
    char *line = journal;

    while (--revision)
        line = strchr(line, '\n') + 1;
    memset(line + offset, with, count ? count : strcspn(line, "\n") + 1);
    write_file(PATH_OF("cron.journal"), journal, size);
    return (size_t)(line - journal);
}

static void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

static void assert_goes_on(const char *path, uint64_t folded, uint64_t head)
{
    struct file_user user;

    file_user_open(&user, path);
    assert_records(&user, folded, head);
    file_user_write_to(&user, head + 1);
    file_user_close(&user);
    assert_ok(unlink(formatted("%s/cron.control", path)));
    file_user_open(&user, path);
    assert_records(&user, folded, head + 1);
    file_user_close(&user);
}

static void an_unsynced_hole_drops_all_after_it_for_good(void **state)
{
    const char fillings[] = {' ', '\0', 'x'};

    for (size_t i = 0; i < sizeof fillings; i++) {
        unlink(PATH_OF("cron.journal"));
        prepare(state, 2, 5);
        spoil(state, 3, 0, 0, fillings[i]);
        assert_ok(unlink(PATH_OF("cron.control")));
        assert_goes_on(*state, 0, 2); /* the new record 3 fills the hole exactly, and 4 must not come back */
    }
    assert_contains(read_file(PATH_OF("cron.journal.torn"), NULL), "{\"n\":5}");
}

static void a_journal_cut_anywhere_keeps_its_whole_records(void **state)
{
    prepare(state, 3, 3);

    char *journal = read_file(PATH_OF("cron.journal"), NULL);
    uint64_t whole = 0;
    for (size_t size = 0; journal[size] != ' '; whole += journal[size++] == '\n') {
        write_file(PATH_OF("cron.journal"), journal, size);
        assert_goes_on(*state, 0, whole);
    }
}

static void any_changed_byte_of_a_synced_record_is_damage(void **state)
{
    struct file_user user;
    size_t size = 0;

    prepare(state, 4, 4);

    char *journal = read_file(PATH_OF("cron.journal"), &size);
    size_t length = strcspn(journal, "\n") + 1;
    for (size_t trial = 0; trial < 2 * length; trial++) {
        size_t offset = trial / 2;
        bool rebuilt = trial % 2;
        write_file(PATH_OF("cron.journal"), journal, size);
        file_user_open(&user, *state);
        file_user_close(&user);
        size_t start = spoil(state, 2, offset, 1, (char)(journal[length + offset] ^ 1));
        char *spoiled = read_file(PATH_OF("cron.journal"), NULL);
        if (rebuilt)
            assert_ok(unlink(PATH_OF("cron.control")));
        file_user_open(&user, *state);
        assert_error(file_user_read(&user, 0, 0), WPCRON_CORRUPT,
                     PATH_OF(formatted("cron.journal: record 2, at byte %zu,", start)));
        if (rebuilt)
            assert_error(file_user_append(&user, 5), WPCRON_CORRUPT, "record 2");
        file_user_close(&user);
        assert_string_equal(read_file(PATH_OF("cron.journal"), NULL), spoiled);
    }
}

static void records_that_only_a_fold_synced_are_not_taken_for_a_torn_end(void **state)
{
    struct file_user user;

    prepare(state, 0, 4);
    file_user_open(&user, *state);
    assert_ok(file_user_fold(&user, 1));
    file_user_close(&user);
    spoil(state, 1, 25, 1, '#');
    assert_ok(unlink(PATH_OF("cron.control")));
    file_user_open(&user, *state);
    assert_error(file_user_read(&user, 1, 0), WPCRON_CORRUPT, "record 2, at byte 0,");
    file_user_close(&user);
}

static void salvage_keeps_a_copy_and_reads_past_damage(void **state)
{
    struct file_user user;

    prepare(state, 5, 5);
    spoil(state, 2, 25, 1, '#');
    assert_ok(unlink(PATH_OF("cron.control")));

    char *spoiled = read_file(PATH_OF("cron.journal"), NULL);
    file_user_open(&user, *state);
    assert_ok(file_user_read(&user, 0, WPCRON_READ_SALVAGE));
    assert_int_equal(user.visits, 4);
    assert_ok(file_user_fold(&user, 6));
    file_user_close(&user);

    char *copy = strstr(list_directory(*state), "cron.journal.damaged.");
    assert_non_null(copy);
    assert_string_equal(read_file(PATH_OF(formatted("%.*s", (int)strcspn(copy, " "), copy)), NULL), spoiled);
    assert_goes_on(*state, 6, 6);
}

static void a_stale_short_or_garbage_control_file_is_rebuilt(void **state)
{
    size_t size = 0;

    prepare(state, 2, 2);

    char *stale = read_file(PATH_OF("cron.control"), &size);
    prepare(state, 4, 4);
    write_file(PATH_OF("cron.control"), stale, size);
    assert_goes_on(*state, 0, 4);
    write_file(PATH_OF("cron.control"), stale, 20);
    assert_goes_on(*state, 0, 5);
    write_file(PATH_OF("cron.control"), "", 0);
    assert_goes_on(*state, 0, 6);
    write_file(PATH_OF("cron.control"), repeated('\xff', size), size);
    assert_goes_on(*state, 0, 7);
    write_file(PATH_OF("cron.control"), repeated('\x02', 9000), 9000);
    assert_goes_on(*state, 0, 8);
}

static void a_restored_blob_gives_the_head_however_it_is_laid_out(void **state)
{
    const char *const blobs[] = {
        "{\"revision\":41}",
        "\xEF\xBB\xBF{\r\n\t\"events\" : [ {\"revision\": 9} ],\r\n\t\"revision\" : 41\r\n}\r\n",
        formatted("{\"a\":\"%s\",\"revision\":41}", repeated('x', 100000)),
        formatted("{\"a\":\"%s\",\"revision\":41}", repeated('x', 4096 - 20)), /* the 4 is its 4096th byte */
    };

    for (size_t i = 0; i < COUNT_OF(blobs); i++) {
        unlink(PATH_OF("cron.journal"));
        write_text(PATH_OF("cron.json"), blobs[i]);
        assert_goes_on(*state, 41, 41);
    }
}

static void the_hint_lasts_until_the_blob_is_edited(void **state)
{
    struct file_user user;

    file_user_open(&user, *state);
    file_user_write_to(&user, 3);
    assert_ok(file_user_fold(&user, 2));
    user.session.hint[WPCRON_HINT_WORDS - 1] = 99;
    file_user_reopen(&user, *state);
    assert_int_equal(user.session.hint[WPCRON_HINT_WORDS - 1], os_boot() ? 99 : 0);
    write_text(PATH_OF("cron.json"), "{\"revision\": 2}");
    file_user_reopen(&user, *state);
    assert_int_equal(user.session.hint[WPCRON_HINT_WORDS - 1], 0);
    assert_records(&user, 2, 3);
    file_user_close(&user);
}

static void a_blob_that_does_not_fit_its_journal_spoils_nothing(void **state)
{
    const char *const blobs[] = {"{\"revision\":1}", "{\"revis", ""};
    struct file_user user;

    file_user_open(&user, *state);
    file_user_write_to(&user, 3);
    assert_ok(file_user_fold(&user, 3));
    file_user_write_to(&user, 4);
    for (size_t i = 0; i < COUNT_OF(blobs); i++) {
        write_text(PATH_OF("cron.json"), blobs[i]);
        file_user_reopen(&user, *state);
        assert_error(file_user_append(&user, 5), WPCRON_CORRUPT, i ? "cron.json has no legible" : "record 2");
    }
    file_user_close(&user);
    write_text(PATH_OF("cron.json"), "{\"revision\":3}");
    assert_goes_on(*state, 3, 4);
    write_text(PATH_OF("cron.json"), "{\"revision\":70}");
    assert_goes_on(*state, 70, 70);
}

static void a_journal_that_an_editor_saved_is_still_read(void **state)
{
    const char *saved = "\xEF\xBB\xBF";

    prepare(state, 3, 3);
    for (const char *at = read_file(PATH_OF("cron.journal"), NULL); *at != ' '; at++)
        saved = *at == '\n' ? formatted("%s \r\n\r\n", saved) : formatted("%s%c", saved, *at);
    write_text(PATH_OF("cron.journal"), saved);
    assert_goes_on(*state, 0, 3);
}

static void a_copy_made_during_use_is_a_store_of_its_own(void **state)
{
    const char *const names[] = {"cron.control", "cron.json", "cron.journal"};
    struct file_user user;
    size_t size = 0;

    file_user_open(&user, PATH_OF("copy"));
    file_user_reopen(&user, *state);
    file_user_write_to(&user, 2);
    assert_ok(file_user_fold(&user, 1));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        file_user_write_to(&user, 3 + i);
        char *bytes = read_file(PATH_OF(names[i]), &size);
        write_file(PATH_OF(formatted("copy/%s", names[i])), bytes, size);
    }
    assert_goes_on(PATH_OF("copy"), 1, 5);
    assert_records(&user, 1, 5);
    file_user_close(&user);
}

static void a_session_whose_control_file_is_removed_stops_writing(void **state)
{
    struct file_user old;

    file_user_open(&old, *state);
    file_user_write_to(&old, 1);
    assert_ok(unlink(PATH_OF("cron.control")));
    prepare(state, 2, 2);
    assert_error(file_user_append(&old, 2), WPCRON_STORE_FAILED, "cron.control was removed or replaced");
    assert_error(file_user_fold(&old, 1), WPCRON_STORE_FAILED, "cron.control was removed or replaced");
    file_user_close(&old);
    assert_goes_on(*state, 0, 2);
}

static void a_journal_removed_during_use_calls_for_a_fold(void **state)
{
    struct file_user user;

    prepare(state, 2, 2);
    file_user_open(&user, *state);
    assert_ok(unlink(PATH_OF("cron.journal")));
    assert_result(file_user_append(&user, 3), WPCRON_STORE_MUST_FOLD);
    assert_ok(file_user_fold(&user, 2));
    file_user_close(&user);
    assert_goes_on(*state, 2, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_DIRECTORY(an_unsynced_hole_drops_all_after_it_for_good),
        IN_DIRECTORY(a_journal_cut_anywhere_keeps_its_whole_records),
        IN_DIRECTORY(any_changed_byte_of_a_synced_record_is_damage),
        IN_DIRECTORY(records_that_only_a_fold_synced_are_not_taken_for_a_torn_end),
        IN_DIRECTORY(salvage_keeps_a_copy_and_reads_past_damage),
        IN_DIRECTORY(a_stale_short_or_garbage_control_file_is_rebuilt),
        IN_DIRECTORY(a_restored_blob_gives_the_head_however_it_is_laid_out),
        IN_DIRECTORY(the_hint_lasts_until_the_blob_is_edited),
        IN_DIRECTORY(a_blob_that_does_not_fit_its_journal_spoils_nothing),
        IN_DIRECTORY(a_journal_that_an_editor_saved_is_still_read),
        IN_DIRECTORY(a_copy_made_during_use_is_a_store_of_its_own),
        IN_DIRECTORY(a_session_whose_control_file_is_removed_stops_writing),
        IN_DIRECTORY(a_journal_removed_during_use_calls_for_a_fold),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
