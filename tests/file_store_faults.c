/* The file store's callbacks on a disk that fails, or loses power, at each operation in turn. Two sessions share a
 * history of appends, syncs, folds and segments; every state that it leaves must hold all that was acknowledged. */
#include "base/clock.h"
#include "store/file/session.h"
#include "support/disk.h"
#include "support/file_user.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_RECORDS = 256,
    TEXT_SIZE = 12000
};

enum presence {
    MISSING,
    PRESENT,
    EITHER
};

/* What the callers were told. */
static struct {
    const char *path;
    uint64_t head;
    uint64_t durable;
    uint64_t fold_tried;
    int tags[MOST_RECORDS]; /* each write has its own, so that a record from a lost past is recognized */
    int next_tag;
    enum presence segment;
} told;

/* Its size depends on the revision alone, so that a new record covers a lost one exactly. */
static size_t spell(char *text, const char *key, uint64_t revision, int tag)
{
    const size_t sizes[] = {60, 700, 60, 130, 9000, 60, 2000};
    size_t size = sizes[revision % COUNT_OF(sizes)];
    size_t start = (size_t)snprintf(text, size, "{\"%s\":%d,\"tag\":%d,\"text\":\"", key, (int)revision, tag);

    memset(text + start, 'a' + tag % 26, size - start);
    text[size - 2] = '"';
    text[size - 1] = '}';
    return size;
}

static bool succeeded(int result)
{
    EXPECT(result <= 0);
    return disk_succeeded(result);
}

static int check_record(void *context, uint64_t revision, const char *bytes, size_t size)
{
    struct file_user *user = context;
    char text[TEXT_SIZE];

    EXPECT(revision == ++user->seen && revision <= told.head);
    EXPECT(size == spell(text, "n", revision, told.tags[revision]) && memcmp(text, bytes, size) == 0);
    return 0;
}

static int load(struct file_user *user)
{
    wpcron_option blob = {0};
    char text[TEXT_SIZE];
    int result = user->store.get_option(user->session.data, "cron", &blob);

    user->seen = blob.revision;
    EXPECT(blob.revision <= told.fold_tried);
    EXPECT(!blob.bytes || (blob.size == spell(text, "revision", blob.revision, told.tags[blob.revision]) &&
                           memcmp(text, blob.bytes, blob.size) == 0));
    free(blob.bytes);
    return result ? result : user->store.read(user->session.data, "cron", user->seen, 0, check_record, user);
}

static void catch_up(struct file_user *user)
{
    int result = user->store.read(user->session.data, "cron", user->seen, 0, check_record, user);

    if (succeeded(result == WPCRON_STORE_GAP ? load(user) : result))
        EXPECT(user->seen == told.head);
}

static void acknowledge(uint64_t revision)
{
    told.durable = revision > told.durable ? revision : told.durable;
}

static bool fold(struct file_user *user, uint64_t revision)
{
    char text[TEXT_SIZE];
    size_t size = spell(text, "revision", revision, told.tags[revision]);

    told.fold_tried = revision > told.fold_tried ? revision : told.fold_tried;
    if (!succeeded(user->store.fold(user->session.data, "cron", revision, text, size)))
        return false;
    acknowledge(revision);
    return true;
}

static void append(struct file_user *user)
{
    char text[TEXT_SIZE];
    size_t size = spell(text, "n", told.head + 1, ++told.next_tag);
    int result = user->store.append(user->session.data, "cron", told.head + 1, text, size, WPCRON_APPEND_WAKE);

    if (result == WPCRON_STORE_MUST_FOLD) {
        if (!fold(user, told.head))
            return;
        result = user->store.append(user->session.data, "cron", told.head + 1, text, size, 0);
    }
    if (succeeded(result))
        told.tags[++told.head] = told.next_tag;
}

static void toggle_segment(struct file_user *user)
{
    char text[TEXT_SIZE];
    bool saving = told.segment == MISSING;
    size_t size = spell(text, "segment", 4, 0);
    int result = user->store.update_option(user->session.data, "cron.history.1", saving ? text : NULL, size,
                                           saving ? 0 : 1, saving ? 1 : 0);

    if ((result == WPCRON_STORE_CONFLICT && told.segment == EITHER) || succeeded(result))
        told.segment = saving ? PRESENT : MISSING;
    else if (result == WPCRON_OUTCOME_UNKNOWN)
        told.segment = EITHER;
}

static void step(struct file_user *user, char action)
{
    if (action == 'a')
        append(user);
    else if (action == 's' && succeeded(file_user_sync(user, told.head)))
        acknowledge(told.head);
    else if (action == 'r')
        catch_up(user);
    else if (action == 'f' || action == 't')
        fold(user, action == 't' && told.head > 2 ? told.head - 2 : told.head);
    else if (action == 'h')
        toggle_segment(user);
}

/* Append, sync, read, fold, fold but for a tail, history segment, close; capitals are the other session's. */
static void play(const char *script)
{
    struct file_user users[2];
    bool open[2] = {false, false};

    for (; *script; script++) {
        int which = *script < 'a';
        char action = (char)(*script | 0x20);
        open[which] = open[which] || succeeded(file_user_try(&users[which], told.path, 0, 1000));
        if (open[which] && action == 'c') {
            file_user_close(&users[which]);
            open[which] = false;
        } else if (open[which]) {
            step(&users[which], action);
        }
    }
    for (int which = 0; which < 2; which++)
        if (open[which])
            file_user_close(&users[which]);
}

/* Opens the store on a sound disk, and takes what it finds as the new truth. */
static void inspect(bool after_crash)
{
    struct file_user user;
    wpcron_option segment = {0};
    char text[TEXT_SIZE];

    disk_plan(FAIL_ONCE, 0);
    EXPECT(file_user_try(&user, told.path, 0, 1000) == 0);
    EXPECT(load(&user) == 0);
    EXPECT(user.seen == file_user_head(&user));
    EXPECT(user.seen >= (after_crash ? told.durable : told.head));
    told.head = user.seen;
    EXPECT(user.store.get_option(user.session.data, "cron.history.1", &segment) == 0);
    EXPECT(told.segment == EITHER || told.segment == (segment.bytes ? PRESENT : MISSING));
    EXPECT(!segment.bytes ||
           (segment.size == spell(text, "segment", 4, 0) && !memcmp(text, segment.bytes, segment.size)));
    free(segment.bytes);
    file_user_close(&user);
}

static void crash(void)
{
    disk_crash();
    inspect(true);
}

static const char history[] = "asaAaSRaaatrAshaSFRascaaHAsfaaTaasaaa";

static bool trial(const char *path, enum disk_trouble trouble, unsigned variant)
{
    memset(&told, 0, sizeof told);
    told.path = path;
    play(history);

    bool troubled = disk_troubled();
    if (trouble != POWER_OFF && variant % 2)
        inspect(false);
    else
        disk_crash();
    /* Recovery itself may lose power; and what follows it must not bring the lost past back. */
    if (trouble == POWER_OFF && variant % 2) {
        disk_plan(POWER_OFF, 1 + (int)(variant / 2) % 8);
        play("c");
        disk_crash();
    }
    inspect(trouble == POWER_OFF || variant % 2 == 0);
    play(variant % 3 ? "asa" : "aa");
    crash();
    play("asf");
    EXPECT(told.durable == told.head);
    crash();
    return troubled;
}

static void power_loss_at_any_point_loses_nothing_acknowledged(void **state)
{
    disk_try_everywhere(*state, trial, POWER_OFF, soak(8, 300), 80);
}

static void any_operation_may_fail_once(void **state)
{
    disk_try_everywhere(*state, trial, FAIL_ONCE, soak(2, 40), 250);
}

static void any_operation_may_fail_with_all_after_it(void **state)
{
    disk_try_everywhere(*state, trial, FAIL_FROM_THEN_ON, soak(2, 20), 250);
}

static void after_a_failed_sync_nobody_writes_before_a_fold(void **state)
{
    struct file_user first;
    struct file_user second;

    file_user_open(&first, *state);
    file_user_write_to(&first, 1);
    assert_ok(file_user_append(&first, 2));
    disk_begin(*state, 0);
    disk_plan(POWER_OFF, 1);
    assert_error(file_user_sync(&first, 2), WPCRON_STORE_FAILED, "cron.journal: Input/output error");
    disk_end();

    file_user_open(&second, *state);
    assert_error(file_user_sync(&second, 2), WPCRON_STORE_FAILED, "an earlier sync");
    assert_result(file_user_append(&second, 3), WPCRON_STORE_MUST_FOLD);
    assert_ok(file_user_fold(&second, 1));
    assert_ok(file_user_sync(&first, 2));
    file_user_write_to(&first, 3);
    assert_records(&second, 1, 3);
    file_user_close(&second);
    file_user_close(&first);
}

static void a_sync_of_what_is_durable_touches_no_file(void **state)
{
    struct file_user user;

    file_user_open(&user, *state);
    file_user_write_to(&user, 2);
    disk_begin(*state, 0);
    disk_plan(FAIL_FROM_THEN_ON, 1);
    assert_ok(file_user_sync(&user, 2));
    assert_false(disk_troubled());
    disk_end();
    file_user_close(&user);
}

static void a_writer_whose_company_does_not_return_syncs_by_itself(void **state)
{
    struct file_user user;

    file_user_open(&user, *state);
    file_user_write_to(&user, 8);
    disk_begin(*state, 0);
    assert_ok(file_user_append(&user, 9));
    disk_plan(POWER_OFF, 1);

    /* Set by hand, since real writes count as company only if they come within microseconds. */
    struct control *control = ((struct session *)user.session.data)->control;
    control->expected = 8;
    control->gathered = (uint64_t)(clock_monotonic_ns() + NS_PER_MS);
    assert_error(file_user_sync(&user, 9), WPCRON_STORE_FAILED, "cannot sync");
    disk_end();
    file_user_close(&user);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_DIRECTORY(after_a_failed_sync_nobody_writes_before_a_fold),
        IN_DIRECTORY(a_sync_of_what_is_durable_touches_no_file),
        IN_DIRECTORY(a_writer_whose_company_does_not_return_syncs_by_itself),
        IN_DIRECTORY(power_loss_at_any_point_loses_nothing_acknowledged),
        IN_DIRECTORY(any_operation_may_fail_once),
        IN_DIRECTORY(any_operation_may_fail_with_all_after_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
