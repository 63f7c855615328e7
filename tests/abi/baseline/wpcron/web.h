/* The admin page, its JSON API and the endpoints for machines, for any HTTP server: a request goes in and a
 * response comes out. Part of libwpcron-admin. The guide is wpcron-web(7). */
#ifndef WPCRON_WEB_H
#define WPCRON_WEB_H

#include <wpcron.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wpcron_web wpcron_web;

enum {
    WPCRON_WEB_MAX_TARGET = 8192,
    WPCRON_WEB_MAX_BODY = 1048576,
    WPCRON_WEB_MAX_HEADERS = 12 /* of a response */
};

typedef struct wpcron_header {
    const char *name;
    const char *value;
} wpcron_header;

typedef struct wpcron_request {
    const char *method;
    const char *target;           /* the path and query as on the request line, not decoded */
    const wpcron_header *headers; /* all of them, since the guard against other sites reads several */
    size_t header_count;
    const char *body; /* not read if `body_size` is above the limit, so a server need not keep such a body */
    size_t body_size;
    void *data; /* the host's own, for its authorization callback */
    int64_t reserved[4];
} wpcron_request;

/* The server adds Content-Length, and sends no body in answer to HEAD. */
typedef struct wpcron_response {
    int status;
    wpcron_header headers[WPCRON_WEB_MAX_HEADERS];
    size_t header_count;
    const char *body;
    size_t body_size;
    void *owned; /* for wpcron_web_finish() */
    int sequel;  /* non-zero if that may run a pass */
    int64_t reserved[4];
} wpcron_response;

typedef enum wpcron_access {
    WPCRON_ACCESS_READ = 1, /* the page and all that it shows, health and metrics */
    WPCRON_ACCESS_CHANGE,   /* add, edit, delete, pause, resume, retry, run now */
    WPCRON_ACCESS_TRIGGER   /* wp-cron.php, which runs only what is due anyway */
} wpcron_access;

/* 1 allows; anything else refuses. It may be asked about several kinds of access for one request. */
typedef int wpcron_authorizer(const wpcron_request *request, wpcron_access access, void *data);

typedef struct wpcron_web_options {
    wpcron_authorizer *authorize; /* required */
    void *authorize_data;
    const char *path;   /* where it is mounted, such as "/admin/cron"; default the root */
    const char *title;  /* names this schedule on the page */
    const char *origin; /* as browsers see it ("http://example.org"), if a proxy changes the Host header */
    int64_t reserved[6];
} wpcron_web_options;

/* `cron` must outlive the handler, which any number of threads may use at once. */
WPCRON_API int wpcron_web_open(wpcron_web **web, wpcron *cron, const wpcron_web_options *options);
/* NULL is ignored. */
WPCRON_API void wpcron_web_close(wpcron_web *web);

/* Always fills `response`, whatever goes wrong, and returns its status. It runs no action. */
WPCRON_API int wpcron_web_handle(wpcron_web *web, const wpcron_request *request, wpcron_response *response);
/* Call once the response has been sent: releases it, and begins the pass that the request asked for, if any. */
WPCRON_API void wpcron_web_finish(wpcron_web *web, wpcron_response *response);

/* The value of the request's first header of that name, in any case; or NULL. */
WPCRON_API const char *wpcron_request_header(const wpcron_request *request, const char *name);

#ifdef __cplusplus
}
#endif

#endif
