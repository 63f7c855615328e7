/* Requests to the admin handler, without a server. */
#ifndef ADMIN_SUPPORT_WEB_H
#define ADMIN_SUPPORT_WEB_H

#include "support/actions.h"

#include <wpcron/web.h>

#define MOUNT "/admin/cron"
#define HEADERS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define AS_JSON "Content-Type", "application/json"

/* All of it is kept. */
struct reply {
    int status;
    char *body;
    json_t *json;    /* the body, if it is JSON */
    json_t *headers; /* an object */
};

/* Allows everything, or only the access whose number is in the request's "Rights" header. */
wpcron_authorizer by_rights_header;

/* One request to a new handler, which is then finished. `headers` are names and values in turn, or NULL. */
struct reply exchange_with(wpcron *cron, wpcron_web_options options, wpcron_request request,
                           const char *const *headers);
/* These take a path below MOUNT. */
struct reply web_ask(struct site *site, const char *method, const char *path, const char *const *headers,
                     const char *body);
struct reply web_get(struct site *site, const char *path);
struct reply web_post(struct site *site, const char *operation, const json_t *fields);

const char *reply_header(struct reply reply, const char *name);
/* Kept: pick() from the rows of a reply that must have succeeded. */
json_t *reply_rows(struct reply reply, const char *fields);

/* The reply has this status, and its body holds `cause`. */
#define assert_reply(reply, status, cause) check_reply((reply), (status), (cause), __FILE__, __LINE__)
void check_reply(struct reply reply, int status, const char *cause, const char *file, int line);

#endif
