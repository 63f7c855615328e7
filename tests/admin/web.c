/* The admin handler's JSON API, exports and endpoints for machines. */
#include "admin/support/web.h"

#include <dirent.h>
#include <string.h>

#define PAGE_FOLDER "lib/admin/web/page"

static void serves_each_file_of_the_page_as_it_is(struct site *site)
{
    DIR *folder = opendir(PAGE_FOLDER);
    int files = 0;

    assert_non_null(folder);
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        assert_string_equal(web_get(site, entry->d_name).body,
                            read_file(formatted(PAGE_FOLDER "/%s", entry->d_name), NULL));
        files++;
    }
    if (folder)
        closedir(folder);
    assert_true(files > 10);
    assert_contains(reply_header(web_get(site, "app.js"), "Content-Type"), "text/javascript");
}

static void the_session_tells_the_title_and_rights(struct site *site)
{
    const wpcron_request request = {.method = "GET", .target = "/api/session"};

    assert_json(exchange_with(site->cron, (wpcron_web_options){.title = "Shop"}, request, HEADERS("Rights", "1")).json,
                "{'title':'Shop','version':'%s','change':false,'trigger':false}", WPCRON_VERSION);
    assert_json(json_at(web_get(site, "api/session").json, "change"), "true");
}

static void a_list_is_a_page_of_fifty_unless_asked(struct site *site)
{
    add_numbered(site->cron, EVENT(.hook = "a"), 60);
    assert_int_equal(json_array_size(reply_rows(web_get(site, "api/event.list"), "id")), 50);
    assert_json(reply_rows(web_get(site, "api/event.list?offset=58&limit=1000"), "args"), "[[58],[59]]");
    assert_json(reply_rows(web_get(site, "api/event.count"), "count"), "[60]");
    assert_json(web_get(site, "api/history.list").json, "{'now':%lld,'rows':[]}", (long long)T);
}

static void a_query_is_form_decoded(struct site *site)
{
    const char *hook = formatted("\xc3\xa9 &=+%s", repeated('h', 249));

    add(site->cron, .hook = hook);
    add(site->cron, .hook = "other", .group = "g");
    assert_json(
        reply_rows(web_get(site, formatted("api/event.list?&hook=%%C3%%a9+%%26=%%2B%s&token=x&", hook + 6)), "hook"),
        "['%s']", hook);
    assert_json(reply_rows(web_get(site, "api/event.list?group"), "hook"), "['%s']", hook);
}

static void args_travel_as_exact_text(struct site *site)
{
    struct reply reply = web_post(site, "event.add", json("{'hook':'a','args':'[9007199254740993, 1.0, 1]'}"));

    assert_json(reply_rows(reply, "args_text"), "['[9007199254740993,1.0,1]']");
    assert_result(wpcron_next_scheduled(site->cron, "a", json("[9007199254740993,1.0,1]")), T);
}

static void errors_have_their_own_statuses(struct site *site)
{
    assert_reply(web_get(site, "api/event.get?id=7"), 404, "not_found");
    assert_reply(web_post(site, "event.add", json("{'hook':'a','cron':'61 * * * *'}")), 400, "invalid_schedule");
    assert_reply(web_post(site, "event.add", json("{'hook':'a','time':1893974400000}")), 400, "invalid_timestamp");
    assert_reply(web_post(site, "event.add", json("{'hook':'a','unique':true}")), 200, "pending");
    assert_reply(web_post(site, "event.add", json("{'hook':'a','unique':true}")), 409, "duplicate_event");
    /* The message quotes this name, and cuts it within a character. */
    assert_reply(web_get(site, formatted("api/status?%s%%C3%%A9=1", repeated('x', 59))), 400, "xxx");
    site->now = 1000;
    assert_reply(web_post(site, "event.add", json("{'hook':'a'}")), 503, "clock_not_set");
}

static void a_failing_store_is_reported_everywhere(struct site *site)
{
    static const char *const paths[] = {"health", "metrics", "api/overview", "api/event.list", "api/events.csv"};

    reopen_faulty(site, OPTIONS(0));
    inject(&site->faulty, (struct fault){.on = ON_ANY, .times = -1, .result = WPCRON_STORE_FAILED});
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_reply(web_get(site, paths[i]), 503, "injected fault");
    inject(&site->faulty, (struct fault){0});
}

static void the_trigger_answers_before_anything_runs(struct site *site)
{
    wpcron_web *web = NULL;
    wpcron_response response;

    on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_DISABLED)), "a", counted, site);
    add(site->cron, .hook = "a");
    add(site->cron, .hook = "a", .timestamp = T + 1);
    assert_ok(wpcron_web_open(&web, site->cron, &(wpcron_web_options){.authorize = by_rights_header}));
    assert_result(
        wpcron_web_handle(web, &(wpcron_request){.method = "GET", .target = "/wp-cron.php?doing_wp_cron"}, &response),
        200);
    assert_int_equal(site->runs, 0);
    wpcron_web_finish(web, &response);
    assert_json(history(site->cron, NULL, "trigger"), "['wp-cron.php']");
    site->now = T + 1;
    wpcron_web_finish(web, &response);
    assert_int_equal(site->runs, 1);
    wpcron_web_close(web);
}

static void the_trigger_uses_the_hosts_thread(struct site *site)
{
    on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_THREAD)), "a", held, site);
    add(site->cron, .hook = "a");
    assert_reply(web_ask(site, "POST", "wp-cron.php", NULL, NULL), 200, "");
    WAIT_UNTIL(site->inside == 1);
    assert_json(reply_rows(web_get(site, "api/event.list?view=running"), "status"), "['in-progress']");
    site->released = true;
}

static void a_running_event_deleted_by_its_id_is_counted_once(struct site *site)
{
    for (int recurs = 0; recurs <= 1; recurs++) {
        site->released = false;
        on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_THREAD)), "a", held, site);
        add(site->cron, .hook = "a", .interval = recurs ? HOUR : 0);
        assert_reply(web_ask(site, "POST", "wp-cron.php", NULL, NULL), 200, "");
        WAIT_UNTIL(site->inside == 1);
        const json_t *request = json("{'ids':[%d]}", recurs + 1);
        assert_json(reply_rows(web_post(site, "event.delete", request), "count"), "[1]");
        assert_json(reply_rows(web_post(site, "event.delete", request), "count"), "[0]");
        site->released = true;
        WAIT_UNTIL(site->inside == 0);
    }
}

static void run_now_ticks_unless_ticks_are_disabled(struct site *site)
{
    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a", .timestamp = T + DAY, .schedule = "daily");
    assert_reply(web_post(site, "event.run", json("{'hook':'a','spawn':true}")), 400, "takes no 'spawn'");
    assert_json(reply_rows(web_post(site, "event.run", json("{'hook':'a'}")), "count"), "[1]");
    assert_int_equal(site->runs, 1);
    on(reopen(site, OPTIONS(.spawn = WPCRON_SPAWN_DISABLED)), "a", counted, site);
    assert_json(reply_rows(web_post(site, "event.run", json("{'hook':'a'}")), "count"), "[1]");
    assert_int_equal(site->runs, 1);
    assert_result(wpcron_run_due(site->cron, NULL), 1);
}

static void health_is_an_error_only_when_critical(struct site *site)
{
    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a", .timestamp = T + MINUTE);
    assert_reply(web_get(site, "health"), 200, "\"status\":\"ok\"");
    site->now = T + 2 * MINUTE;
    assert_reply(web_get(site, "health"), 200, "\"status\":\"warning\"");
    site->now = T + DAY;
    assert_reply(web_get(site, "health"), 503, "\"status\":\"critical\"");
    assert_reply(web_get(site, "metrics"), 200, "# TYPE");
}

static void stored_text_stays_text_in_metrics(struct site *site)
{
    add(site->cron, .hook = "a\"} 1\nforged{b=\"\\");
    struct reply reply = web_get(site, "metrics");

    assert_reply(reply, 200, "hook=\"a\\\"} 1\\nforged{b=\\\"\\\\\"");
    assert_null(strstr(reply.body, "\nforged"));
    assert_contains(reply_header(reply, "Content-Type"), "version=0.0.4");
}

static void exports_hold_every_match_as_text(struct site *site)
{
    on(site->cron, "=1+1", failing, site);
    add(site->cron, .hook = "=1+1", .group = "@g", .args = json("['a,b']"), .schedule = "hourly");
    add_numbered(site->cron, EVENT(.hook = "many", .timestamp = T + DAY), 1200);
    assert_result(run_at(site, T), 1);
    struct reply reply = web_get(site, "api/events.csv?search=a%2Cb");

    assert_string_equal(
        reply.body, "id,hook,args,time_utc,time,schedule,interval,cron,timezone,group,priority,status,paused\n"
                    "1,'=1+1,\"[\"\"a,b\"\"]\",2030-01-07T01:00:00Z,1893978000,hourly,3600,,,'@g,10,pending,false\n");
    assert_contains(reply_header(reply, "Content-Disposition"), "attachment");
    assert_reply(web_get(site, "api/events.csv"), 200, ",many,[1199],");
    assert_reply(web_get(site, "api/history.csv"), 200,
                 "'@g,failed,failed,1,2030-01-07T00:00:00Z,2030-01-07T00:00:00Z,");
}

int main(void)
{
    static const struct site_case cases[] = {
        CASE(serves_each_file_of_the_page_as_it_is, ANY_ONE),
        CASE(the_session_tells_the_title_and_rights, ANY_ONE),
        CASE(a_list_is_a_page_of_fifty_unless_asked, ANY_ONE),
        CASE(a_query_is_form_decoded, ANY_ONE),
        CASE(args_travel_as_exact_text, ANY_ONE),
        CASE(errors_have_their_own_statuses, ANY_ONE),
        CASE(a_failing_store_is_reported_everywhere, ANY_ONE),
        CASE(the_trigger_answers_before_anything_runs, ANY_ONE),
        CASE(the_trigger_uses_the_hosts_thread, ANY_ONE),
        CASE(a_running_event_deleted_by_its_id_is_counted_once, ANY_ONE),
        CASE(run_now_ticks_unless_ticks_are_disabled, ANY_ONE),
        CASE(health_is_an_error_only_when_critical, ANY_ONE),
        CASE(stored_text_stays_text_in_metrics, ANY_ONE),
        CASE(exports_hold_every_match_as_text, ANY_ONE),
    };

    return run_on_every_store(cases);
}
