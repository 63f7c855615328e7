/* The handler: finds a request's route, and lets it through the guards. */
#include "admin/web/exchange.h"

#include "admin/operations/operations.h"
#include "admin/value.h"
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <wpcron/queue.h>

#define API "api/"
#define LONGEST_OPERATION 31

struct route {
    const char *name;
    int (*answer)(struct exchange *exchange); /* NULL for an operation */
    wpcron_access access;
    bool linkable; /* another site may send a browser there */
    char operation[LONGEST_OPERATION + 1];
};

static const struct route routes[] = {
    {.name = "wp-cron.php", .answer = answer_trigger, .access = WPCRON_ACCESS_TRIGGER},
    {.name = "health", .answer = answer_health, .access = WPCRON_ACCESS_READ, .linkable = true},
    {.name = "metrics", .answer = answer_metrics, .access = WPCRON_ACCESS_READ, .linkable = true},
    {.name = API "session", .answer = answer_session, .access = WPCRON_ACCESS_READ},
    {.name = API "events.csv", .answer = answer_events_csv, .access = WPCRON_ACCESS_READ},
    {.name = API "history.csv", .answer = answer_history_csv, .access = WPCRON_ACCESS_READ},
};

static struct route find_route(struct text name)
{
    struct route route = {.access = WPCRON_ACCESS_READ};
    size_t skipped = strlen(API);

    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (text_equal(name, text_of(routes[i].name)))
            return routes[i];
    if (name.size > skipped && name.size - skipped <= LONGEST_OPERATION && memcmp(name.bytes, API, skipped) == 0)
        memcpy(route.operation, name.bytes + skipped, name.size - skipped);

    int access = operation_access(route.operation);
    if (access < 0)
        return (struct route){.answer = answer_file, .access = WPCRON_ACCESS_READ, .linkable = true};
    if (access == OPERATION_CHANGES)
        route.access = WPCRON_ACCESS_CHANGE;
    return route;
}

/* The methods that may be used, if this request's is not among them. */
static const char *other_methods(const wpcron_request *request, wpcron_access access)
{
    bool gets = request_is(request, "GET") || request_is(request, "HEAD");
    bool posts = request_is(request, "POST");

    if (access == WPCRON_ACCESS_READ)
        return gets ? NULL : "GET, HEAD";
    if (access == WPCRON_ACCESS_CHANGE)
        return posts ? NULL : "POST";
    return gets || posts ? NULL : "GET, HEAD, POST";
}

static int follow_route(struct exchange *exchange)
{
    static const char *const denials[] = {
        [WPCRON_ACCESS_READ] = "you are not allowed to see this schedule",
        [WPCRON_ACCESS_CHANGE] = "you are not allowed to change this schedule",
        [WPCRON_ACCESS_TRIGGER] = "you are not allowed to trigger this schedule",
    };
    struct route route = find_route(exchange->name);
    const char *methods = other_methods(exchange->request, route.access);

    if (!route.linkable && request_is_foreign(exchange->web, exchange->request))
        return refuse(exchange, 403, "cross_site", "the request came from a page of another site");
    if (!is_allowed(exchange, route.access))
        return refuse(exchange, 403, "forbidden", denials[route.access]);
    if (methods && route.answer == answer_file)
        return refuse(exchange, 404, "not_found", "nothing at this path takes this method");
    if (methods) {
        response_header(exchange, "Allow", methods);
        return refuse(exchange, 405, "method_not_allowed", "reading takes GET, and a change takes POST");
    }
    /* No form can send this type, and no other site's script can without our consent. */
    if (route.access == WPCRON_ACCESS_CHANGE && !request_is_json(exchange->request))
        return refuse(exchange, 415, "unsupported_type", "a change needs Content-Type: " JSON_TYPE);
    return route.answer ? route.answer(exchange) : answer_operation(exchange, route.operation);
}

static bool is_visible_ascii(const char *text)
{
    while (*text > ' ' && *text <= '~')
        text++;
    return *text == '\0';
}

static int handle(struct exchange *exchange)
{
    const wpcron_request *request = exchange->request;
    const char *target = request->target;
    size_t mount_size = strlen(exchange->web->path);

    if (strnlen(target, WPCRON_WEB_MAX_TARGET + 1) > WPCRON_WEB_MAX_TARGET)
        return refuse(exchange, 414, "target_too_long", "the path and query are longer than 8 KiB");
    if (request->body_size > WPCRON_WEB_MAX_BODY)
        return refuse(exchange, 413, "body_too_large", "the body is larger than 1 MiB");
    if (target[0] != '/' || !is_visible_ascii(target) || (request->body_size > 0 && !request->body))
        return refuse(exchange, 400, "malformed", "the target must be a percent-encoded path, and the body be there");

    size_t path_size = strcspn(target, "?");
    if (strncmp(target, exchange->web->path, mount_size) != 0 || (path_size > mount_size && target[mount_size] != '/'))
        return refuse(exchange, 404, "not_found", "the path is outside the admin page");
    if (path_size == mount_size) {
        /* The page's links are relative, so its own address must end in a slash. */
        response_header(exchange, "Location", exchange->web->location);
        return respond(exchange, 307, "text/plain");
    }
    exchange->name = (struct text){target + mount_size + 1, path_size - mount_size - 1};
    exchange->query = text_of(target[path_size] ? target + path_size + 1 : NULL);
    return follow_route(exchange);
}

int wpcron_web_handle(wpcron_web *web, const wpcron_request *request, wpcron_response *response)
{
    struct exchange exchange = {.web = web, .request = request, .response = response};

    if (!response)
        return fail_null("the response");
    *response = (wpcron_response){0};
    if (!web || !request || !request->method || !request->target)
        return respond_error(&exchange, fail_null("the handler, the request, its method or its target"));
    return handle(&exchange);
}

/* A status report takes time for every hook, so the handle is asked once. */
static enum spawning spawning_of(wpcron_web *web)
{
    json_t *status = NULL;

    if (web->spawning == SPAWNING_UNKNOWN && wpcron_status(web->cron, &status) >= 0) {
        bool here = member_equals(status, "spawn", "inline") || member_equals(status, "spawn", "disabled");
        web->spawning = here ? SPAWNING_HERE : SPAWNING_ELSEWHERE;
        json_decref(status);
    }
    return web->spawning;
}

/* A host that runs actions inline gets a whole pass, where a tick's would end after 50 ms: the next ping may be
 * minutes away, and nobody is waiting any more. */
static void spawn_pass(wpcron_web *web)
{
    if (spawning_of(web) == SPAWNING_HERE)
        wpcron_run_due(web->cron, &(wpcron_limits){.trigger = "wp-cron.php"});
    else
        wpcron_spawn(web->cron);
}

void wpcron_web_finish(wpcron_web *web, wpcron_response *response)
{
    if (!response)
        return;
    int sequel = web ? response->sequel : SEQUEL_NONE;
    free(response->owned);
    *response = (wpcron_response){0};
    if (sequel == SEQUEL_TICK)
        wpcron_tick(web->cron);
    else if (sequel == SEQUEL_SPAWN)
        spawn_pass(web);
}

static int copy_setting(char *setting, const char *value, const char *name)
{
    struct text text = text_of(value);

    if (text.size >= WEB_SETTING_SIZE || !text_is_utf8(text))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the %s must be UTF-8 of at most %d bytes", name,
                           WEB_SETTING_SIZE - 1);
    snprintf(setting, WEB_SETTING_SIZE, "%s", value ? value : "");
    return 0;
}

static void drop_final_slashes(char *text)
{
    for (size_t size = strlen(text); size > 0 && text[size - 1] == '/'; size--)
        text[size - 1] = '\0';
}

static int configure(wpcron_web *web, const wpcron_web_options *options)
{
    if (copy_setting(web->path, options->path, "path") < 0 || copy_setting(web->title, options->title, "title") < 0 ||
        copy_setting(web->origin, options->origin, "origin") < 0)
        return WPCRON_INVALID_ARGUMENT;
    drop_final_slashes(web->path);
    drop_final_slashes(web->origin);
    if (web->path[0] && (web->path[0] != '/' || !is_visible_ascii(web->path) || strpbrk(web->path, "?#\\")))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the path must be percent-encoded and like /admin/cron");

    const char *authority = strstr(web->origin, "://");
    if (web->origin[0] && (!authority || strchr(authority + 3, '/')))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the origin must be like http://example.org:8080, without a path");
    snprintf(web->location, sizeof(web->location), ".%.255s/", web->path[0] ? strrchr(web->path, '/') : "");
    return 0;
}

int wpcron_web_open(wpcron_web **web, wpcron *cron, const wpcron_web_options *options)
{
    if (!web)
        return fail_null("the place for the handler");
    *web = NULL;
    if (!cron)
        return fail_null("the handle");
    if (!options || !options->authorize)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the admin page needs an authorization callback");

    wpcron_web settings = {.cron = cron, .authorize = options->authorize, .authorize_data = options->authorize_data};
    int result = configure(&settings, options);
    if (result < 0)
        return result;
    *web = malloc(sizeof(settings));
    if (!*web)
        return fail_memory();
    **web = settings;
    return 0;
}

void wpcron_web_close(wpcron_web *web)
{
    free(web);
}
