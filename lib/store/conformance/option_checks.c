/* The option tier. */
#include "store/conformance/trial.h"

#include <stdio.h>
#include <stdlib.h>

struct name {
    char text[2 * NAME_SIZE];
};

static struct name beside(const struct trial *trial, const char *suffix)
{
    struct name name;

    snprintf(name.text, sizeof name.text, "%s.%s", trial->name, suffix);
    return name;
}

static void an_absent_option_is_no_error(struct trial *trial)
{
    struct user *user = join(trial);

    must_get(user, trial->name, 0, 0);
    must_get(user, beside(trial, "history.1").text, 0, 0);
}

static void a_value_is_replaced_whole(struct trial *trial)
{
    const size_t sizes[] = {SMALL, LARGE, 5000, SMALL};
    struct user *user = join(trial);

    for (uint64_t i = 0; i < COUNT_OF(sizes); i++) {
        must_update(user, trial->name, i, i + 1, sizes[i], 0);
        must_get(user, trial->name, i + 1, sizes[i]);
    }
    part(user);
    must_get(join(trial), trial->name, COUNT_OF(sizes), SMALL);
}

static void a_stale_update_is_refused(struct trial *trial)
{
    struct user *first = join(trial);
    struct user *second = join(trial);

    must_update(first, trial->name, 1, 2, SMALL, WPCRON_STORE_CONFLICT);
    must_update(first, trial->name, 0, 1, SMALL, 0);
    must_update(second, trial->name, 0, 1, SMALL + 1, WPCRON_STORE_CONFLICT);
    must_update(second, trial->name, 1, 2, SMALL, 0);
    must_update(first, trial->name, 1, 2, SMALL + 1, WPCRON_STORE_CONFLICT);
    must_update(first, trial->name, 3, 4, SMALL + 1, WPCRON_STORE_CONFLICT);
    must_get(first, trial->name, 2, SMALL);
}

static void revisions_may_jump_past_32_bits(struct trial *trial)
{
    const uint64_t far = UINT64_C(1) << 40;
    struct user *user = join(trial);

    must_update(user, trial->name, 0, far + 1, SMALL, 0);
    must_update(user, trial->name, 1, 2, SMALL, WPCRON_STORE_CONFLICT);
    must_update(user, trial->name, far + 1, far + 2, SMALL, 0);
    must_get(user, trial->name, far + 2, SMALL);
}

static void other_options_are_saved_and_removed(struct trial *trial)
{
    struct name first = beside(trial, "history.1");
    struct name tenth = beside(trial, "history.10");
    struct user *user = join(trial);

    must_update(user, first.text, 0, 1, LARGE, 0);
    must_update(user, tenth.text, 0, 1, SMALL, 0);
    part(user);
    user = join(trial);
    must_get(user, trial->name, 0, 0);
    must_get(user, first.text, 1, LARGE);
    must_update(user, first.text, 1, 0, 0, 0);
    must_get(user, first.text, 0, 0);
    must_get(user, tenth.text, 1, SMALL);
    must_update(user, first.text, 0, 1, SMALL, 0);
    must_get(user, first.text, 1, SMALL);
    must_update(user, first.text, 1, 0, 0, 0);
    must_update(user, tenth.text, 1, 0, 0, 0);
}

static void other_options_are_saved_once(struct trial *trial)
{
    struct name name = beside(trial, "history.1");
    struct user *first = join(trial);
    struct user *second = join(trial);

    must_update(first, name.text, 0, 1, SMALL, 0);
    must_update(second, name.text, 0, 1, SMALL + 1, WPCRON_STORE_CONFLICT);
    must_update(second, name.text, 0, 0, 0, WPCRON_STORE_CONFLICT);
    must_get(second, name.text, 1, SMALL);
    must_update(second, name.text, 1, 0, 0, 0);
    must_update(first, name.text, 1, 0, 0, WPCRON_STORE_CONFLICT);
}

static void the_longest_names_are_kept_apart(struct trial *trial)
{
    size_t size = strlen(trial->name);

    memset(trial->name + size, '_', 128 - size);

    struct name first = beside(trial, "history.10000000000000000000001");
    struct name second = beside(trial, "history.10000000000000000000002");
    struct user *user = join(trial);
    must_update(user, first.text, 0, 1, SMALL, 0);
    must_get(user, second.text, 0, 0);
    must_get(user, first.text, 1, SMALL);
    must_update(user, first.text, 1, 0, 0, 0);
}

static void keep_bytes(struct user *user, const char *name, const char *bytes, size_t size)
{
    struct trial *trial = user->trial;
    wpcron_option option = {0};

    if (trial->failed ||
        !require_result(trial, "update_option", 0, user->store->update_option(user->data, name, bytes, size, 0, 1), 0))
        return;
    require_result(trial, "get_option", 1, user->store->get_option(user->data, name, &option), 0);
    require(trial, option.bytes && text_equal((struct text){option.bytes, option.size}, (struct text){bytes, size}),
            "get_option did not give back a value of %zu arbitrary bytes", size);
    free(option.bytes);
    must_update(user, name, 1, 0, 0, 0);
}

static void a_damaged_copy_holds_any_bytes(struct trial *trial)
{
    struct user *user = join(trial);
    char bytes[512];

    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)(i + 1);
    keep_bytes(user, beside(trial, "damaged.1").text, bytes, sizeof bytes);
    keep_bytes(user, beside(trial, "damaged.2").text, "", 0);
}

const struct check option_checks[] = {
    CHECK(an_absent_option_is_no_error, 0),
    CHECK(a_value_is_replaced_whole, NEEDS_NO_JOURNAL),
    CHECK(a_stale_update_is_refused, NEEDS_NO_JOURNAL | NEEDS_SHARING),
    CHECK(revisions_may_jump_past_32_bits, NEEDS_NO_JOURNAL | NEEDS_SHARING),
    CHECK(other_options_are_saved_and_removed, 0),
    CHECK(other_options_are_saved_once, NEEDS_SHARING),
    CHECK(the_longest_names_are_kept_apart, 0),
    CHECK(a_damaged_copy_holds_any_bytes, 0),
    {0},
};
