#include "admin/support/web.h"

#include <stdlib.h>
#include <string.h>

int by_rights_header(const wpcron_request *request, wpcron_access access, void *)
{
    const char *rights = wpcron_request_header(request, "rights");

    return !rights || strtol(rights, NULL, 10) == (long)access;
}

static struct reply copy_response(const wpcron_response *response)
{
    struct reply reply = {.status = response->status,
                          .body = keep(strndup(response->body, response->body_size)),
                          .headers = keep_json(json_object())};

    for (size_t i = 0; i < response->header_count; i++) {
        assert_null(json_object_get(reply.headers, response->headers[i].name));
        json_object_set_new(reply.headers, response->headers[i].name, json_string(response->headers[i].value));
    }
    if (strcmp(reply_header(reply, "Content-Type"), "application/json") == 0)
        reply.json = keep_json(json_loads(reply.body, JSON_ALLOW_NUL, NULL));
    return reply;
}

struct reply exchange_with(wpcron *cron, wpcron_web_options options, wpcron_request request, const char *const *headers)
{
    wpcron_header pairs[8];
    wpcron_web *web = NULL;
    wpcron_response response;

    for (; headers && *headers; headers += 2)
        pairs[request.header_count++] = (wpcron_header){headers[0], headers[1]};
    request.headers = pairs;
    if (!options.authorize)
        options.authorize = by_rights_header;
    assert_ok(wpcron_web_open(&web, cron, &options));
    int status = wpcron_web_handle(web, &request, &response);
    struct reply reply = copy_response(&response);
    assert_int_equal(status, reply.status);
    wpcron_web_finish(web, &response);
    wpcron_web_close(web);
    return reply;
}

struct reply web_ask(struct site *site, const char *method, const char *path, const char *const *headers,
                     const char *body)
{
    wpcron_request request = {
        .method = method, .target = formatted(MOUNT "/%s", path), .body = body, .body_size = body ? strlen(body) : 0};

    return exchange_with(site->cron, (wpcron_web_options){.path = MOUNT}, request, headers);
}

struct reply web_get(struct site *site, const char *path)
{
    return web_ask(site, "GET", path, NULL, NULL);
}

struct reply web_post(struct site *site, const char *operation, const json_t *fields)
{
    return web_ask(site, "POST", formatted("api/%s", operation), HEADERS(AS_JSON), keep(json_dumps(fields, 0)));
}

const char *reply_header(struct reply reply, const char *name)
{
    const char *value = json_string_value(json_object_get(reply.headers, name));

    return value ? value : "";
}

json_t *reply_rows(struct reply reply, const char *fields)
{
    assert_reply(reply, 200, "rows");
    return pick(json_object_get(reply.json, "rows"), fields);
}

void check_reply(struct reply reply, int status, const char *cause, const char *file, int line)
{
    check_contains(formatted("status %d: %s", reply.status, reply.body), formatted("status %d:", status), file, line);
    check_contains(reply.body, cause, file, line);
}
