/* One request on its way to a response, as the handler's files share it. */
#ifndef ADMIN_WEB_EXCHANGE_H
#define ADMIN_WEB_EXCHANGE_H

#include "base/buffer.h"

#include <wpcron/web.h>

#define JSON_TYPE "application/json"

enum {
    WEB_SETTING_SIZE = 256
};

enum spawning {
    SPAWNING_UNKNOWN,
    SPAWNING_HERE,
    SPAWNING_ELSEWHERE
};

struct wpcron_web {
    wpcron *cron;
    _Atomic(enum spawning) spawning;
    wpcron_authorizer *authorize;
    void *authorize_data;
    char path[WEB_SETTING_SIZE];         /* without a final slash, so "" at the root */
    char location[WEB_SETTING_SIZE + 3]; /* the page, relative to `path`, so that it holds behind a proxy too */
    char title[WEB_SETTING_SIZE];
    char origin[WEB_SETTING_SIZE];
};

/* What wpcron_web_finish() has left to do. */
enum sequel {
    SEQUEL_NONE,
    SEQUEL_TICK,
    SEQUEL_SPAWN
};

struct exchange {
    wpcron_web *web;
    const wpcron_request *request;
    wpcron_response *response;
    struct text name; /* the path below the mount point */
    struct text query;
    struct buffer body;
};

/* request.c */

bool request_is(const wpcron_request *request, const char *method);
bool request_is_json(const wpcron_request *request);
/* Whether a browser sent it for a page of another origin. */
bool request_is_foreign(const wpcron_web *web, const wpcron_request *request);
/* New: an object, from the body of a POST and otherwise from the query. */
int request_parameters(const struct exchange *exchange, json_t **parameters);

/* response.c. Those that return a status complete the response. */

void response_header(struct exchange *exchange, const char *name, const char *value);
/* `body` is static. */
int respond_with(struct exchange *exchange, int status, const char *type, struct text body);
/* Sends what was added to `exchange->body`. */
int respond(struct exchange *exchange, int status, const char *type);
/* Takes over `value`, which is NULL for want of memory. */
int respond_json(struct exchange *exchange, int status, json_t *value);
int refuse(struct exchange *exchange, int status, const char *error, const char *message);
/* Reports one of the library's error codes, with this thread's error sentence. */
int respond_error(struct exchange *exchange, int64_t code);

/* The answers, in api.c, machines.c and files.c. Each returns the status. */

int answer_session(struct exchange *exchange);
int answer_operation(struct exchange *exchange, const char *name);
int answer_events_csv(struct exchange *exchange);
int answer_history_csv(struct exchange *exchange);
int answer_trigger(struct exchange *exchange);
int answer_health(struct exchange *exchange);
int answer_metrics(struct exchange *exchange);
int answer_file(struct exchange *exchange);

/* Whether the host allows this request that access. */
static inline bool is_allowed(const struct exchange *exchange, wpcron_access access)
{
    return exchange->web->authorize(exchange->request, access, exchange->web->authorize_data) == 1;
}

#endif
