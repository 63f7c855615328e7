/* Requests to the admin handler: "METHOD TARGET", header lines, an empty line and a body.
 * Whatever comes, the answer is well formed and no server error, and only a POST changes the schedule. */
#include <stdlib.h>
#include <string.h>
#include <wpcron/queue.h>
#include <wpcron/store.h>
#include <wpcron/web.h>

#define NOW INT64_C(1893974400)
#define MOST_HEADERS 8

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void require(int condition)
{
    if (!condition)
        abort();
}

static int64_t read_clock(void *)
{
    return NOW;
}

static int allow(const wpcron_request *request, wpcron_access, void *)
{
    return !wpcron_request_header(request, "Stranger");
}

static int fail(wpcron *, const wpcron_event *event, void *)
{
    return wpcron_fail(WPCRON_FAILED, "%s failed", event->hook);
}

static wpcron *open_schedule(const wpcron_store *store)
{
    const wpcron_event events[] = {
        {.hook = "a", .schedule = "hourly"}, {.hook = "b", .cron = "0 3 * * *"}, {.hook = "c", .group = "g"}};
    wpcron *cron = NULL;

    require(wpcron_open(&cron, &(wpcron_options){.store = store, .clock = read_clock, .flags = WPCRON_NO_THREADS}) ==
            0);
    require(wpcron_add_action(cron, "a", fail, NULL, 10) == 0);
    require(wpcron_enqueue(cron, events, 3, NULL) == 3);
    require(wpcron_run_due(cron, NULL) == 1);
    return cron;
}

/* Ends the text at `*rest` before the separator, and moves past that. */
static char *cut(char **rest, char separator)
{
    char *text = *rest;
    char *end = strchr(text, separator);

    *rest = end ? end + 1 : text + strlen(text);
    if (end)
        *end = '\0';
    return text;
}

static wpcron_request read_request(char *text, size_t size, wpcron_header *headers)
{
    char *rest = text;
    wpcron_request request = {.headers = headers};

    request.method = cut(&rest, ' ');
    request.target = cut(&rest, '\n');
    for (char *line = cut(&rest, '\n'); *line && request.header_count < MOST_HEADERS; line = cut(&rest, '\n')) {
        headers[request.header_count].name = cut(&line, ':');
        headers[request.header_count++].value = line;
    }
    request.body = rest;
    request.body_size = size - (size_t)(rest - text);
    return request;
}

static void check_response(const wpcron_response *response)
{
    const wpcron_request echo = {.headers = response->headers, .header_count = response->header_count};

    require(response->status >= 200 && response->status != 500);
    require(wpcron_request_header(&echo, "Content-Security-Policy") != NULL);
    if (strcmp(wpcron_request_header(&echo, "Content-Type"), "application/json") == 0) {
        json_t *body = json_loadb(response->body, response->body_size, JSON_ALLOW_NUL, NULL);
        require(json_is_object(body));
        json_decref(body);
    }
}

static void try_request(wpcron *cron, const wpcron_request *request)
{
    wpcron_web *web = NULL;
    wpcron_response response;
    json_t *before = NULL;
    json_t *after = NULL;

    require(wpcron_web_open(&web, cron, &(wpcron_web_options){.authorize = allow, .path = "/m"}) == 0);
    require(wpcron_status(cron, &before) == 0);
    int status = wpcron_web_handle(web, request, &response);
    check_response(&response);
    require(wpcron_status(cron, &after) == 0);
    require(json_equal(before, after) || (status == 200 && strcmp(request->method, "POST") == 0));
    wpcron_web_finish(web, &response);
    wpcron_web_close(web);
    json_decref(before);
    json_decref(after);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    wpcron_header headers[MOST_HEADERS];
    wpcron_store store;
    char *text = calloc(1, size + 1);

    require(text && wpcron_memory_store(&store) == 0);
    memcpy(text, bytes, size);
    wpcron *cron = open_schedule(&store);
    wpcron_request request = read_request(text, size, headers);
    try_request(cron, &request);
    wpcron_close(cron);
    wpcron_free_store(&store);
    free(text);
    return 0;
}
