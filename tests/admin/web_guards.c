/* What the admin handler refuses, and that a refusal changes nothing. */
#include "admin/support/web.h"

#include <string.h>

#define DELETION "{\"hook\":\"a\"}"
#define WEB_OPTIONS(...) (&(wpcron_web_options){.authorize = by_rights_header, __VA_ARGS__})

static const char *const changes[] = {"event.add", "event.edit",    "event.delete",   "event.dedupe",
                                      "event.run", "history.retry", "history.clean",  "pause",
                                      "resume",    "schedule.add",  "schedule.delete"};
static const char *const readings[] = {"",
                                       "app.js",
                                       "health",
                                       "metrics",
                                       "api/session",
                                       "api/overview",
                                       "api/event.list",
                                       "api/history.list",
                                       "api/events.csv",
                                       "api/history.csv"};

static struct reply delete_with(struct site *site, const char *const *headers)
{
    return web_ask(site, "POST", "api/event.delete", headers, DELETION);
}

static struct reply visit(struct site *site, const char *mount, const char *target)
{
    return exchange_with(site->cron, (wpcron_web_options){.path = mount},
                         (wpcron_request){.method = "GET", .target = target}, NULL);
}

static void needs_an_authorization_callback(struct site *site)
{
    wpcron_web *web = (wpcron_web *)site;

    assert_error(wpcron_web_open(&web, site->cron, &(wpcron_web_options){.path = "/a"}), WPCRON_INVALID_ARGUMENT,
                 "authorization callback");
    assert_null(web);
    assert_error(wpcron_web_open(&web, site->cron, NULL), WPCRON_INVALID_ARGUMENT, "authorization callback");
}

static void refuses_bad_options(struct site *site)
{
    wpcron_web *web = NULL;

    assert_error(wpcron_web_open(NULL, site->cron, WEB_OPTIONS(.path = "/")), WPCRON_INVALID_ARGUMENT, "NULL");
    assert_error(wpcron_web_open(&web, NULL, WEB_OPTIONS(.path = "/")), WPCRON_INVALID_ARGUMENT, "handle");
    assert_error(wpcron_web_open(&web, site->cron, WEB_OPTIONS(.path = "admin")), WPCRON_INVALID_ARGUMENT, "path");
    assert_error(wpcron_web_open(&web, site->cron, WEB_OPTIONS(.path = "/a\r\nb")), WPCRON_INVALID_ARGUMENT, "path");
    assert_error(wpcron_web_open(&web, site->cron, WEB_OPTIONS(.title = repeated('t', 256))), WPCRON_INVALID_ARGUMENT,
                 "255 bytes");
    assert_error(wpcron_web_open(&web, site->cron, WEB_OPTIONS(.title = "\xff")), WPCRON_INVALID_ARGUMENT, "UTF-8");
    assert_error(wpcron_web_open(&web, site->cron, WEB_OPTIONS(.origin = "example.org")), WPCRON_INVALID_ARGUMENT,
                 "origin");
}

static int answer_given(const wpcron_request *request, wpcron_access, void *data)
{
    assert_ptr_equal(request->data, data);
    return *(int *)data;
}

static void only_an_answer_of_one_allows(struct site *site)
{
    for (int answer = -2; answer <= 2; answer++) {
        wpcron_web_options options = {.authorize = answer_given, .authorize_data = &answer};
        wpcron_request request = {.method = "GET", .target = "/", .data = &answer};

        assert_int_equal(exchange_with(site->cron, options, request, NULL).status, answer == 1 ? 200 : 403);
    }
}

static void each_right_opens_only_its_own_doors(struct site *site)
{
    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a");
    for (int right = 0; right <= WPCRON_ACCESS_TRIGGER; right++) {
        const char *const *headers = HEADERS(AS_JSON, "Rights", formatted("%d", right));

        for (size_t i = 0; i < COUNT_OF(readings); i++)
            assert_int_equal(web_ask(site, "GET", readings[i], headers, NULL).status,
                             right == WPCRON_ACCESS_READ ? 200 : 403);
        for (size_t i = 0; i < COUNT_OF(changes); i++)
            assert_int_equal(web_ask(site, "POST", formatted("api/%s", changes[i]), headers, "{}").status == 403,
                             right != WPCRON_ACCESS_CHANGE);
        assert_int_equal(site->runs, 0);
        assert_int_equal(web_ask(site, "GET", "wp-cron.php", headers, NULL).status,
                         right == WPCRON_ACCESS_TRIGGER ? 200 : 403);
    }
    assert_int_equal(site->runs, 1);
}

static void changes_need_post(struct site *site)
{
    static const char *const methods[] = {"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "post"};

    add(site->cron, .hook = "a");
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        for (size_t j = 0; j < COUNT_OF(methods); j++) {
            struct reply reply =
                web_ask(site, methods[j], formatted("api/%s?hook=a", changes[i]), HEADERS(AS_JSON), DELETION);

            assert_reply(reply, 405, "method_not_allowed");
            assert_string_equal(reply_header(reply, "Allow"), "POST");
            assert_string_equal(reply_header(reply, "Access-Control-Allow-Origin"), "");
        }
    }
    assert_reply(web_ask(site, "POST", "api/event.list", HEADERS(AS_JSON), "{}"), 405, "method_not_allowed");
    assert_reply(web_ask(site, "DELETE", "wp-cron.php", NULL, NULL), 405, "method_not_allowed");
    assert_json(events(site->cron, NULL, "hook"), "['a']");
}

static void what_a_form_can_send_is_refused(struct site *site)
{
    static const char *const types[] = {"text/plain",          "application/x-www-form-urlencoded",
                                        "multipart/form-data", "text/plain; application/json",
                                        "application/jsonx",   ""};

    add(site->cron, .hook = "a");
    assert_reply(delete_with(site, NULL), 415, "application/json");
    for (size_t i = 0; i < COUNT_OF(types); i++)
        assert_reply(delete_with(site, HEADERS("Content-Type", types[i])), 415, "application/json");
    assert_json(reply_rows(delete_with(site, HEADERS("content-type", "Application/JSON; charset=utf-8")), "count"),
                "[1]");
}

static void other_sites_are_refused(struct site *site)
{
    static const char *const marks[][2] = {{"Sec-Fetch-Site", "cross-site"},
                                           {"Sec-Fetch-Site", "same-site"},
                                           {"Origin", "http://other.test"},
                                           {"Origin", "http://shop.test:8080"},
                                           {"Origin", "null"},
                                           {"Origin", "http://shop.test.other.test"}};

    on(site->cron, "a", counted, site);
    add(site->cron, .hook = "a");
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *const *headers = HEADERS(AS_JSON, "Host", "shop.test", marks[i][0], marks[i][1]);

        assert_reply(delete_with(site, headers), 403, "cross_site");
        assert_reply(web_ask(site, "GET", "wp-cron.php", headers, NULL), 403, "cross_site");
        assert_reply(web_ask(site, "GET", "api/events.csv", headers, NULL), 403, "cross_site");
        assert_reply(web_ask(site, "GET", "", headers, NULL), 200, "<!doctype html>");
    }
    assert_reply(delete_with(site, HEADERS(AS_JSON, "Origin", "http://shop.test")), 403, "cross_site");
    assert_int_equal(site->runs, 0);
    assert_json(
        reply_rows(delete_with(site, HEADERS(AS_JSON, "Host", "shop.test", "Origin", "http://shop.test")), "count"),
        "[1]");
}

static void a_proxy_may_change_the_host(struct site *site)
{
    const wpcron_web_options options = {.origin = "http://shop.test/"};
    const wpcron_request request = {.method = "POST", .target = "/wp-cron.php"};

    assert_reply(exchange_with(site->cron, options, request, HEADERS("Host", "inner", "Origin", "http://shop.test")),
                 200, "");
    assert_reply(exchange_with(site->cron, options, request, HEADERS("Host", "inner", "Origin", "http://inner")), 403,
                 "cross_site");
    assert_reply(delete_with(site, HEADERS(AS_JSON, "Host", "inner", "Origin", "https://shop.test", "Sec-Fetch-Site",
                                           "same-origin")),
                 200, "count");
}

static void oversized_requests_are_refused_unread(struct site *site)
{
    wpcron_request request = {.method = "POST", .target = "/api/event.add", .body_size = WPCRON_WEB_MAX_BODY + 1};
    char *longest = repeated(' ', WPCRON_WEB_MAX_BODY);

    assert_reply(exchange_with(site->cron, (wpcron_web_options){0}, request, HEADERS(AS_JSON)), 413, "1 MiB");
    assert_reply(visit(site, "/", formatted("/?%s", repeated('a', WPCRON_WEB_MAX_TARGET - 1))), 414, "8 KiB");
    assert_reply(visit(site, "/", formatted("/?%s", repeated('a', WPCRON_WEB_MAX_TARGET - 2))), 200, "html");
    memcpy(longest, DELETION, sizeof(DELETION) - 1);
    assert_reply(web_ask(site, "POST", "api/event.delete", HEADERS(AS_JSON), longest), 200, "count");
    assert_reply(web_post(site, "event.add", json("{'hook':'a','args':['%s']}", repeated('x', 70000))), 400,
                 "limit_exceeded");
    assert_reply(web_get(site, "api/event.list?limit=1001"), 400, "1 to 1000");
    assert_reply(web_get(site, "api/history.list?limit=0"), 400, "1 to 1000");
}

static void malformed_queries_name_the_cause(struct site *site)
{
    static const char *const cases[][2] = {
        {"hook=%", "hexadecimal"}, {"hook=%4", "hexadecimal"},    {"hook=%zz", "hexadecimal"},
        {"hook=a%00b", "NUL"},     {"hook=%ff", "UTF-8"},         {"hook=a&hook=b", "twice"},
        {"hok=a", "hok"},          {"offset=-1", "offset"},       {"view=odd", "one of"},
        {"hook=a b", "malformed"}, {"hook=\xc3\xa9", "malformed"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_reply(web_get(site, formatted("api/event.list?%s", cases[i][0])), 400, cases[i][1]);
    assert_reply(visit(site, "/", ""), 400, "malformed");
    assert_reply(visit(site, "/", NULL), 400, "NULL");
}

static void malformed_bodies_change_nothing(struct site *site)
{
    const char *const cases[][2] = {{"", "JSON object"},
                                    {"{\"hook\":\"a\"", "at byte 11"},
                                    {"[\"a\"]", "array"},
                                    {"{\"hook\":\"b\",\"hook\":\"a\"}", "duplicate"},
                                    {"{\"hook\":\"a\\u0000b\"}", "JSON object"},
                                    {"{\"hook\":\"a\xff\"}", "JSON object"},
                                    {"{\"hook\":\"a\",\"grop\":\"g\"}", "grop"},
                                    {"{\"ids\":[]}", "at least one"},
                                    {"{}", "invalid_argument"},
                                    {repeated('[', 100000), "depth"}};

    add(site->cron, .hook = "a");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_reply(web_ask(site, "POST", "api/event.delete", HEADERS(AS_JSON), cases[i][0]), 400, cases[i][1]);
    assert_reply(web_ask(site, "POST", "api/event.delete?group=g", HEADERS(AS_JSON), DELETION), 400, "in the body");
    assert_json(events(site->cron, NULL, "hook"), "['a']");
}

static void answers_only_below_its_mount_point(struct site *site)
{
    static const char *const outside[] = {"/",
                                          "/admin",
                                          "/admin/cronies/",
                                          "/admin/cron/../cron/",
                                          "/admin/cron//",
                                          "/admin/cron/api/",
                                          "/admin/cron/api/spawn",
                                          "/admin/cron/page/app.js"};
    struct reply reply = visit(site, MOUNT "/", MOUNT);

    assert_int_equal(reply.status, 307);
    assert_string_equal(reply_header(reply, "Location"), "./cron/");
    assert_reply(visit(site, MOUNT "/", MOUNT "/"), 200, "<!doctype html>");
    for (size_t i = 0; i < COUNT_OF(outside); i++)
        assert_reply(visit(site, MOUNT, outside[i]), 404, "not_found");
    assert_reply(web_post(site, "spawn", json("{}")), 404, "not_found");
    assert_reply(web_get(site, formatted("api/%s", repeated('a', 100))), 404, "not_found");
}

static void every_response_carries_the_policy(struct site *site)
{
    for (size_t i = 0; i <= COUNT_OF(readings); i++) {
        struct reply reply = web_get(site, i < COUNT_OF(readings) ? readings[i] : "missing");
        const char *policy = reply_header(reply, "Content-Security-Policy");

        assert_contains(policy, "default-src 'none'");
        assert_contains(policy, "frame-ancestors 'none'");
        assert_null(strstr(policy, "unsafe"));
        assert_string_equal(reply_header(reply, "X-Content-Type-Options"), "nosniff");
        assert_string_equal(reply_header(reply, "Cache-Control"), "no-store");
    }
}

int main(void)
{
    static const struct site_case cases[] = {
        CASE(needs_an_authorization_callback, ANY_ONE),
        CASE(refuses_bad_options, ANY_ONE),
        CASE(only_an_answer_of_one_allows, ANY_ONE),
        CASE(each_right_opens_only_its_own_doors, ANY_ONE),
        CASE(changes_need_post, ANY_ONE),
        CASE(what_a_form_can_send_is_refused, ANY_ONE),
        CASE(other_sites_are_refused, ANY_ONE),
        CASE(a_proxy_may_change_the_host, ANY_ONE),
        CASE(oversized_requests_are_refused_unread, ANY_ONE),
        CASE(malformed_queries_name_the_cause, ANY_ONE),
        CASE(malformed_bodies_change_nothing, ANY_ONE),
        CASE(answers_only_below_its_mount_point, ANY_ONE),
        CASE(every_response_carries_the_policy, ANY_ONE),
    };

    return run_on_every_store(cases);
}
