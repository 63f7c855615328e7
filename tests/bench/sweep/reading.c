/* The calls that store nothing. */
#include "sweep.h"

#include <stdlib.h>

enum {
    PAGE = 50
};

static json_t *keep_value(json_t *value, const json_t *, void *)
{
    return value;
}

static void now(struct trial *trial)
{
    BENCH_TRUE(wpcron_now(trial->cron) > 0);
}

static void doing_cron(struct trial *trial)
{
    BENCH_EQUAL(wpcron_doing_cron(trial->cron), 0);
}

static void add_action(struct trial *trial)
{
    BENCH_OK(wpcron_add_action(trial->cron, trial->found.hook, bench_count_event, &trial->count, 10));
}

static void remove_action(struct trial *trial)
{
    BENCH_OK(wpcron_remove_action(trial->cron, trial->found.hook, bench_count_event, &trial->count, 10));
}

static void has_action(struct trial *trial)
{
    BENCH_EQUAL(wpcron_has_action(trial->cron, trial->found.hook, NULL), 1);
}

static void do_action(struct trial *trial)
{
    BENCH_EQUAL(wpcron_do_action(trial->cron, trial->found.hook, trial->found.event.args), 1);
}

static void add_filter(struct trial *trial)
{
    BENCH_OK(wpcron_add_filter(trial->cron, "wp_next_scheduled", keep_value, NULL, 10));
}

static void remove_filter(struct trial *trial)
{
    BENCH_OK(wpcron_remove_filter(trial->cron, "wp_next_scheduled", keep_value, NULL, 10));
}

static void add_schedule(struct trial *trial)
{
    BENCH_OK(wpcron_add_schedule(trial->cron, "five_minutes", 300, NULL));
}

static void set_policy(struct trial *trial)
{
    BENCH_OK(wpcron_set_policy(trial->cron, "careful", &(wpcron_policy){.retries = 3}));
}

static void get_document(struct trial *trial, int (*get)(wpcron *cron, json_t **document))
{
    json_t *document = NULL;

    BENCH_OK(get(trial->cron, &document));
    BENCH_TRUE(json_object_size(document) > 0);
    json_decref(document);
}

static void get_schedules(struct trial *trial)
{
    get_document(trial, wpcron_get_schedules);
}

static void status(struct trial *trial)
{
    get_document(trial, wpcron_status);
}

static void health(struct trial *trial)
{
    get_document(trial, wpcron_health);
}

static void salvage(struct trial *trial)
{
    get_document(trial, wpcron_salvage);
}

static void next_scheduled(struct trial *trial)
{
    BENCH_TRUE(wpcron_next_scheduled(trial->cron, trial->found.hook, trial->found.event.args) > 0);
}

static void next_of_absent(struct trial *trial)
{
    BENCH_EQUAL(wpcron_next_scheduled(trial->cron, trial->fresh.hook, trial->fresh.event.args), 0);
}

static void get_schedule(struct trial *trial)
{
    char name[32];

    BENCH_OK(wpcron_get_schedule(trial->cron, trial->found.hook, trial->found.event.args, name, sizeof name));
}

static void get_event(struct trial *trial)
{
    wpcron_event *event = NULL;

    BENCH_OK(wpcron_get_scheduled_event(trial->cron, trial->found.hook, trial->found.event.args, 0, &event));
    trial->id = event->id;
    wpcron_free_event(event);
}

static int stop_after_page(wpcron *cron, const wpcron_event *event, void *data)
{
    bench_count_event(cron, event, data);
    return *(const int64_t *)data >= PAGE;
}

static void ready_jobs(struct trial *trial)
{
    BENCH_OK(wpcron_get_ready_cron_jobs(trial->cron, stop_after_page, &trial->count));
    BENCH_EQUAL(trial->count > 0, trial->site->shape->overdue);
}

static int64_t list(struct trial *trial, wpcron_query query)
{
    return BENCH_OK(wpcron_each(trial->cron, &query, bench_count_event, &trial->count));
}

static void by_id(struct trial *trial)
{
    BENCH_EQUAL(list(trial, (wpcron_query){.id = trial->id}), 1);
}

static void by_key(struct trial *trial)
{
    BENCH_EQUAL(list(trial, (wpcron_query){.hook = trial->found.hook, .args = trial->found.event.args}), 1);
}

static void first_page(struct trial *trial)
{
    BENCH_TRUE(list(trial, (wpcron_query){.limit = PAGE}) > 0);
}

static void last_page(struct trial *trial)
{
    BENCH_TRUE(list(trial, (wpcron_query){.flags = WPCRON_DESCENDING, .limit = PAGE}) > 0);
}

static void middle_page(struct trial *trial)
{
    BENCH_TRUE(list(trial, (wpcron_query){.offset = trial->site->size / 2, .limit = PAGE}) > 0);
}

static void page_of_hook(struct trial *trial)
{
    BENCH_TRUE(list(trial, (wpcron_query){.hook = trial->found.hook, .limit = PAGE}) > 0);
}

static void page_by_hook(struct trial *trial)
{
    BENCH_TRUE(list(trial, (wpcron_query){.order = WPCRON_BY_HOOK, .limit = PAGE}) > 0);
}

static void page_by_id(struct trial *trial)
{
    BENCH_TRUE(list(trial, (wpcron_query){.order = WPCRON_BY_ID, .flags = WPCRON_DESCENDING, .limit = PAGE}) > 0);
}

static void absent_group(struct trial *trial)
{
    BENCH_EQUAL(list(trial, (wpcron_query){.group = "absent"}), 0);
}

static void in_progress(struct trial *trial)
{
    BENCH_EQUAL(list(trial, (wpcron_query){.status = WPCRON_STATUS_IN_PROGRESS}), 0);
}

static void search(struct trial *trial)
{
    BENCH_EQUAL(list(trial, (wpcron_query){.text = "needle"}), 0);
}

static void duplicates(struct trial *trial)
{
    BENCH_EQUAL(list(trial, (wpcron_query){.flags = WPCRON_ONLY_DUPLICATES}), 0);
}

static void everything(struct trial *trial)
{
    BENCH_EQUAL(list(trial, (wpcron_query){0}), trial->site->size);
}

static void count_all(struct trial *trial)
{
    BENCH_EQUAL(wpcron_count(trial->cron, &(wpcron_query){0}), trial->site->size);
}

static void count_hook(struct trial *trial)
{
    BENCH_TRUE(wpcron_count(trial->cron, &(wpcron_query){.hook = trial->found.hook}) > 0);
}

static void histogram(struct trial *trial)
{
    int64_t counts[72];

    BENCH_EQUAL(
        wpcron_histogram(trial->cron, &(wpcron_query){.since = trial->site->start}, 3600, counts, BENCH_COUNT(counts)),
        trial->site->size);
}

static void snapshot(struct trial *trial)
{
    char *document = NULL;
    size_t size = 0;

    BENCH_OK(wpcron_snapshot(trial->cron, &document, &size));
    BENCH_TRUE(size > (size_t)trial->site->size);
    free(document);
}

static void verify(struct trial *trial)
{
    BENCH_EQUAL(wpcron_verify(trial->cron), trial->site->size);
}

static void open_and_close(struct trial *trial)
{
    bench_close(site_handle(trial->site, WPCRON_SPAWN_INLINE));
}

static void open_and_count(struct trial *trial)
{
    trial->other = site_handle(trial->site, WPCRON_SPAWN_INLINE);
    BENCH_EQUAL(wpcron_count(trial->other, &(wpcron_query){0}), trial->site->size);
}

static void merge(struct trial *trial)
{
    BENCH_EQUAL(wpcron_merge(trial->cron, trial->other, 0), 0);
}

const struct call reading_calls[] = {
    {"now", 0, NULL, now, NULL},
    {"doing_cron", 0, NULL, doing_cron, NULL},
    {"add_action", 0, NULL, add_action, remove_action},
    {"remove_action", 0, add_action, remove_action, NULL},
    {"has_action", 0, add_action, has_action, remove_action},
    {"do_action", 0, add_action, do_action, remove_action},
    {"add_filter", 0, NULL, add_filter, remove_filter},
    {"remove_filter", 0, add_filter, remove_filter, NULL},
    {"add_schedule", 0, NULL, add_schedule, NULL},
    {"set_policy", 0, NULL, set_policy, NULL},
    {"get_schedules", 0, NULL, get_schedules, NULL},
    {"next_scheduled", 0, NULL, next_scheduled, NULL},
    {"next_scheduled, absent", 0, NULL, next_of_absent, NULL},
    {"next_scheduled, filtered", 0, add_filter, next_scheduled, remove_filter},
    {"get_schedule", 0, NULL, get_schedule, NULL},
    {"get_scheduled_event", 0, NULL, get_event, NULL},
    {"get_ready_cron_jobs, the first 50", 0, NULL, ready_jobs, NULL},
    {"each, by id", 0, get_event, by_id, NULL},
    {"each, by hook and args", 0, NULL, by_key, NULL},
    {"each, in progress", 0, NULL, in_progress, NULL},
    {"each, the first page", 0, NULL, first_page, NULL},
    {"each, the last page", 0, NULL, last_page, NULL},
    {"each, a page of one hook", 0, NULL, page_of_hook, NULL},
    {"each, the middle page", CALL_SCANS, NULL, middle_page, NULL},
    {"each, a page in order of hook", CALL_SCANS, NULL, page_by_hook, NULL},
    {"each, a page in order of id", CALL_SCANS, NULL, page_by_id, NULL},
    {"each, an empty group", CALL_SCANS, NULL, absent_group, NULL},
    {"each, a text search", CALL_SCANS, NULL, search, NULL},
    {"each, duplicates", CALL_SCANS, NULL, duplicates, NULL},
    {"each, all", CALL_SCANS, NULL, everything, NULL},
    {"count, all", 0, NULL, count_all, NULL},
    {"count, one hook", 0, NULL, count_hook, NULL},
    {"histogram", CALL_SCANS, NULL, histogram, NULL},
    {"status", CALL_SCANS, NULL, status, NULL},
    {"health", CALL_SCANS, NULL, health, NULL},
    {"snapshot", CALL_SCANS, NULL, snapshot, NULL},
    {"verify", CALL_SCANS, NULL, verify, NULL},
    {"salvage, sound", CALL_SCANS, NULL, salvage, NULL},
    {"merge, nothing new", CALL_SCANS, open_and_count, merge, NULL},
    {"open and close", 0, NULL, open_and_close, NULL},
    {"open and first query", CALL_SCANS, NULL, open_and_count, NULL},
    {0},
};
