/* The journal tier. */
#include "store/conformance/trial.h"

static struct user *join_after_appending(struct trial *trial, uint64_t head)
{
    struct user *user = join(trial);

    for (uint64_t revision = 1; revision <= head; revision++)
        must_append(user, revision, SMALL, 0);
    must_sync(user, head);
    return user;
}

static void records_are_read_from_any_revision(struct trial *trial)
{
    struct user *user = join_after_appending(trial, 12);

    must_read(user, 12, 12);
    must_read(user, 0, 12);
    must_read(user, 9, 12);
    must_read(user, 3, 12);
    part(user);
    user = join(trial);
    must_read(user, 5, 12);
    must_append(user, 13, SMALL, 0);
    must_read(user, 11, 13);
}

static void records_may_have_any_size(struct trial *trial)
{
    const size_t sizes[] = {SMALL, 4096, LARGE, SMALL, 8192, 65536, SMALL};
    struct user *user = join(trial);

    for (uint64_t i = 0; i < COUNT_OF(sizes); i++) {
        must_append(user, i + 1, sizes[i], 0);
        must_read(user, i, i + 1);
    }
    must_sync(user, COUNT_OF(sizes));
    must_read(user, 0, COUNT_OF(sizes));
}

static void only_the_next_revision_is_appended(struct trial *trial)
{
    struct user *first = join(trial);
    struct user *second = join(trial);

    must_append(first, 2, SMALL, WPCRON_STORE_CONFLICT);
    must_append(first, 1, SMALL, 0);
    must_append(second, 1, SMALL, WPCRON_STORE_CONFLICT);
    must_append(first, 1, SMALL, WPCRON_STORE_CONFLICT);
    must_append(second, 3, SMALL, WPCRON_STORE_CONFLICT);
    must_read(second, 0, 1);
    must_sync(second, 1);
    must_append(second, 2, SMALL, 0);
    must_read(first, 1, 2);
}

static void reading_past_the_head_is_a_gap(struct trial *trial)
{
    struct user *user = join(trial);

    must_read(user, 0, 0);
    user->revision = 1;
    require_result(trial, "read", 1, try_read(user, 0, 0), WPCRON_STORE_GAP);
    must_append(user, 1, SMALL, 0);
    user->revision = 2;
    require_result(trial, "read", 2, try_read(user, 0, 0), WPCRON_STORE_GAP);
}

static void a_visitor_can_end_a_read(struct trial *trial)
{
    struct user *user = join_after_appending(trial, 5);

    try_read(user, 0, 2);
    must_read(user, 1, 5);
}

static void a_fold_keeps_later_records(struct trial *trial)
{
    struct user *user = join_after_appending(trial, 6);

    must_fold(user, 4, LARGE);
    must_read(user, 4, 6);
    must_append(user, 7, SMALL, 0);
    must_sync(user, 7);
    part(user);
    user = join(trial);
    must_get(user, trial->name, 4, LARGE);
    must_read(user, 4, 7);
}

static void the_head_outlasts_its_record(struct trial *trial)
{
    struct user *user = join_after_appending(trial, 3);

    must_fold(user, 3, SMALL);
    must_sync(user, 3);
    part(user);
    user = join(trial);
    must_get(user, trial->name, 3, SMALL);
    must_read(user, 3, 3);
    must_append(user, 4, SMALL, 0);
    must_read(user, 3, 4);
}

static void folded_revisions_are_not_appended_again(struct trial *trial)
{
    struct user *late = join(trial);
    struct user *user = join_after_appending(trial, 2);

    must_fold(user, 2, SMALL);
    must_append(user, 3, SMALL, 0);
    must_fold(user, 3, SMALL);
    for (uint64_t revision = 1; revision <= 3; revision++)
        must_append(late, revision, SMALL, WPCRON_STORE_CONFLICT);
}

static void a_late_reader_gets_every_record_or_a_gap(struct trial *trial)
{
    struct user *late = join(trial);
    struct user *user = join_after_appending(trial, 2);

    must_read(late, 0, 2);
    for (uint64_t revision = 3; revision <= 5; revision++) {
        must_append(user, revision, SMALL, 0);
        must_fold(user, revision, SMALL);
    }
    catch_up(late);
    require(trial, late->revision == 5, "read gave neither the records nor WPCRON_STORE_GAP after a fold");
    must_append(user, 6, SMALL, 0);
    must_fold(user, 5, SMALL);
    must_read(late, 5, 6);
}

static void an_older_fold_does_nothing(struct trial *trial)
{
    struct user *user = join_after_appending(trial, 5);

    must_fold(user, 4, SMALL);
    must_fold(user, 2, SMALL);
    must_get(user, trial->name, 4, SMALL);
    must_read(user, 4, 5);
}

static void a_fold_past_the_head_becomes_the_head(struct trial *trial)
{
    const uint64_t far = UINT64_C(1) << 40;
    struct user *user = join_after_appending(trial, 2);

    must_fold(user, far, SMALL);
    must_get(user, trial->name, far, SMALL);
    must_read(user, far, far);
    must_append(user, far + 1, SMALL, 0);
    must_sync(user, far + 1);
    user->revision = 2;
    require_result(trial, "read", 2, try_read(user, 0, 0), WPCRON_STORE_GAP);
    must_read(user, far, far + 1);
}

static void salvage_gives_a_sound_journal_whole(struct trial *trial)
{
    struct user *user = join_after_appending(trial, 4);

    require_result(trial, "read, to salvage,", 0, try_read(user, WPCRON_READ_SALVAGE, 0), 0);
    require(trial, user->revision == 4, "salvage left out legible records");
    must_read(user, 0, 4);
}

const struct check journal_checks[] = {
    CHECK(records_are_read_from_any_revision, NEEDS_JOURNAL),
    CHECK(records_may_have_any_size, NEEDS_JOURNAL),
    CHECK(only_the_next_revision_is_appended, NEEDS_JOURNAL | NEEDS_SHARING),
    CHECK(reading_past_the_head_is_a_gap, NEEDS_JOURNAL),
    CHECK(a_visitor_can_end_a_read, NEEDS_JOURNAL),
    CHECK(a_fold_keeps_later_records, NEEDS_JOURNAL),
    CHECK(the_head_outlasts_its_record, NEEDS_JOURNAL),
    CHECK(folded_revisions_are_not_appended_again, NEEDS_JOURNAL | NEEDS_SHARING),
    CHECK(a_late_reader_gets_every_record_or_a_gap, NEEDS_JOURNAL | NEEDS_SHARING),
    CHECK(an_older_fold_does_nothing, NEEDS_JOURNAL),
    CHECK(a_fold_past_the_head_becomes_the_head, NEEDS_JOURNAL),
    CHECK(salvage_gives_a_sound_journal_whole, NEEDS_JOURNAL),
    {0},
};
