/* A long fold or snapshot lets go of the lock between parts. Here each such pause is filled with other calls. */
#include "api/handle.h"
#include "support/actions.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    EVENTS = 20000, /* two pauses' worth */
    FAR = 18000     /* an id that neither pause has reached */
};

static thread_local void (*meanwhile)(struct site *site);
static struct site *paused_site;
static int pauses;

void __real_clock_sleep_ns(int64_t duration);
void __wrap_clock_sleep_ns(int64_t duration);
void __wrap_clock_sleep_ns(int64_t duration)
{
    void (*work)(struct site *) = duration == 1 ? meanwhile : NULL;

    if (!work) {
        __real_clock_sleep_ns(duration);
        return;
    }
    meanwhile = NULL;
    work(paused_site);
    pauses++;
    meanwhile = work;
}

static void in_each_pause(struct site *site, void (*work)(struct site *site))
{
    paused_site = site;
    meanwhile = work;
    pauses = 0;
}

/* Kept: a document's events by id, none of which may come twice. */
static json_t *events_in(const char *document, size_t size)
{
    json_t *whole = keep_json(json_loadb(document, size, 0, NULL));
    json_t *by_id = keep_json(json_object());
    json_t *event = NULL;
    size_t index = 0;

    json_array_foreach(json_object_get(whole, "events"), index, event)
    {
        char id[24];
        snprintf(id, sizeof id, "%lld", json_integer_value(json_object_get(event, "id")));
        assert_null(json_object_get(by_id, id));
        assert_ok(json_object_set(by_id, id, event));
    }
    return by_id;
}

static json_t *snapshot_of(wpcron *cron)
{
    char *document = NULL;
    size_t size = 0;

    assert_ok(wpcron_snapshot(cron, &document, &size));
    return events_in(keep(document), size);
}

static json_t *snapshot_amid(struct site *site, void (*work)(struct site *site))
{
    in_each_pause(site, work);
    json_t *during = snapshot_of(site->cron);
    meanwhile = NULL;
    return during;
}

static void fold_amid(struct site *site, void (*work)(struct site *site))
{
    struct ledger *ledger = &site->cron->ledger;

    in_each_pause(site, work);
    assert_ok(ledger_enter(ledger));
    assert_ok(ledger_leave(ledger, ledger_fold(ledger)));
    meanwhile = NULL;
}

/* Early and late ids each have a job and a series that are due, a series that is running, and a canceled run. */
static void fill(struct site *site)
{
    for (int half = 0; half < 2; half++) {
        add(site->cron, .hook = "job");
        add(site->cron, .hook = "job", .interval = HOUR);
        add(site->cron, .hook = "fails", .interval = HOUR);
        add(site->cron, .hook = "held", .interval = HOUR);
        add(site->cron, .hook = "undone");
        add_numbered(site->cron, EVENT(.hook = "later", .timestamp = T + DAY), half ? EVENTS - FAR : FAR + 100);
    }
    assert_result(wpcron_cancel(site->cron, QUERY(.hook = "undone")), 2);
    on(site->cron, "held", held, site);
    start_thread(site, run_pass, site->cron);
    start_thread(site, run_pass, site->cron);
    WAIT_UNTIL(site->inside == 2);
}

static void change_everything(struct site *site)
{
    wpcron *cron = site->cron;

    site->released = true;
    join_threads(site);
    site->now += HOUR;
    on(cron, "job", counted, site);
    on(cron, "fails", failing, site);
    assert_ok(wpcron_set_policy(cron, "fails", POLICY(.retries = 3)));
    assert_true(wpcron_run_due(cron, NULL) >= 6);
    assert_result(wpcron_retry(cron, QUERY(.hook = "undone", .status = WPCRON_STATUS_CANCELED)), pauses ? 0 : 2);
    for (int64_t id = 100 + 2 * pauses; id < EVENTS; id += FAR / 2) {
        assert_result(wpcron_cancel(cron, QUERY(.id = id)), 1);
        assert_result(wpcron_edit(cron, QUERY(.id = id + 1), EVENT(.group = "a"), WPCRON_EDIT_GROUP), 1);
        assert_result(wpcron_edit(cron, QUERY(.id = id + 1), EVENT(.group = "b"), WPCRON_EDIT_GROUP), 1);
    }
    add(cron, .hook = "new");
    assert_true(json_equal(snapshot_of(cron), snapshot_of(open_handle(site, OPTIONS(0)))));
}

static void a_snapshot_is_of_the_revision_at_which_it_began(struct site *site)
{
    fill(site);
    json_t *before = snapshot_of(site->cron);

    json_t *during = snapshot_amid(site, change_everything);
    assert_int_equal(pauses, 2);
    assert_true(json_equal(during, before));

    json_t *after = snapshot_of(site->cron);
    assert_false(json_equal(after, before));
    assert_true(json_equal(after, snapshot_of(open_handle(site, OPTIONS(0)))));
}

static void so_is_a_fold_and_the_journal_keeps_the_rest(struct site *site)
{
    fill(site);
    json_t *before = snapshot_of(site->cron);

    fold_amid(site, change_everything);
    assert_int_equal(pauses, 2);

    wpcron_option blob = stored_option(site, "cron");
    assert_true(json_equal(events_in(blob.bytes, blob.size), before));
    json_t *after = snapshot_of(site->cron);
    assert_true(json_equal(after, snapshot_of(reopen(site, OPTIONS(0)))));
    assert_result(wpcron_verify(site->cron), (int64_t)json_object_size(after));
}

static void have_it_read_anew(struct site *site)
{
    assert_result(wpcron_cancel(open_handle(site, OPTIONS(0)), QUERY(.id = 1)), 1);
    assert_result(wpcron_count(site->cron, NULL), EVENTS - 1);
}

static void it_begins_again_if_the_state_is_read_anew(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "later"), EVENTS);
    json_t *during = snapshot_amid(site, have_it_read_anew);
    assert_int_equal(pauses, 1);
    assert_int_equal(json_object_size(during), EVENTS - 1);
}

/* The child's own snapshot pauses, so it has not been left with the parent's. */
static void count_pauses_in_a_child(struct site *site)
{
    assert_result(wpcron_edit(site->cron, QUERY(.id = FAR), EVENT(.group = "a"), WPCRON_EDIT_GROUP), 1);
    pid_t child = start_child();
    if (child == 0) {
        in_each_pause(site, join_threads);
        _exit(json_object_size(snapshot_of(site->cron)) == EVENTS ? pauses : 0);
    }
    assert_int_equal(wait_for_child(child), 2);
}

static void a_child_that_is_forked_in_a_pause_has_every_event(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "later"), EVENTS);
    json_t *during = snapshot_amid(site, count_pauses_in_a_child);
    assert_int_equal(pauses, 2);
    assert_int_equal(json_object_size(during), EVENTS);
}

static void add_more_than_a_part(struct site *site)
{
    if (pauses < 8)
        add_numbered(site->cron, EVENT(.hook = "later"), EVENTS);
}

static void writers_cannot_keep_a_snapshot_from_ending(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "later"), EVENTS);
    json_t *during = snapshot_amid(site, add_more_than_a_part);
    assert_int_equal(pauses, 2);
    assert_int_equal(json_object_size(during), EVENTS);
    assert_int_equal(json_object_size(snapshot_of(site->cron)), 3 * EVENTS);
}

static void nor_a_listing(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "later"), EVENTS);
    in_each_pause(site, add_more_than_a_part);
    int64_t listed = wpcron_each(site->cron, NULL, counted, site);
    meanwhile = NULL;
    assert_int_equal(pauses, 1);
    assert_result(listed, EVENTS);
}

static void cancel_all(struct site *site)
{
    assert_result(wpcron_cancel(site->cron, ALL), EVENTS);
}

static void what_is_left_behind_in_a_pause_is_folded_away_later(struct site *site)
{
    reopen(site, OPTIONS(.flags = WPCRON_NO_HISTORY));
    add_numbered(site->cron, EVENT(.hook = "later"), EVENTS);
    fold_amid(site, cancel_all);
    add(site->cron, .hook = "next");
    assert_true(stored_option(site, "cron").size < 10000);
}

static void fail_to_save(struct site *site)
{
    inject(&site->faulty, (struct fault){.on = ON_UPDATE, .result = WPCRON_STORE_FAILED});
    assert_result(wpcron_cancel(site->cron, QUERY(.id = FAR)), WPCRON_STORE_FAILED);
}

static void it_begins_again_if_the_state_is_only_dropped(struct site *site)
{
    add_numbered(reopen_faulty(site, OPTIONS(0)), EVENT(.hook = "later"), EVENTS);
    json_t *during = snapshot_amid(site, fail_to_save);
    assert_int_equal(pauses, 1);
    assert_int_equal(json_object_size(during), EVENTS);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(a_snapshot_is_of_the_revision_at_which_it_began, JOURNAL),
        CASE(so_is_a_fold_and_the_journal_keeps_the_rest, JOURNAL),
        CASE(it_begins_again_if_the_state_is_read_anew, BLOB | HANDLES),
        CASE(a_child_that_is_forked_in_a_pause_has_every_event, JOURNAL | PROCESSES),
        CASE(writers_cannot_keep_a_snapshot_from_ending, ANY_ONE),
        CASE(nor_a_listing, ANY_ONE),
        CASE(what_is_left_behind_in_a_pause_is_folded_away_later, JOURNAL),
        CASE(it_begins_again_if_the_state_is_only_dropped, BLOB | HANDLES),
    };

    return run_on_every_store(cases);
}
