/* The admin page on a server of its own. serve.c alone needs libmicrohttpd. */
#ifndef ADMIN_WEB_SERVE_H
#define ADMIN_WEB_SERVE_H

#include <wpcron.h>

enum {
    SERVE_SHORTEST_TOKEN = 16
};

/* A token is 16 to 256 of A-Z a-z 0-9 . _ ~ -, so that it stands in a URL as it is. */
struct serve_options {
    const char *address;       /* numeric, IPv4 or IPv6; default 127.0.0.1 */
    int port;                  /* 0: one that the system chooses */
    const char *host;          /* a name to accept in Host, besides the address and those of loopback */
    const char *title;         /* names the schedule on the page */
    const char *token;         /* allows everything; default a random one */
    const char *read_token;    /* if set, allows only reading */
    const char *trigger_token; /* if set, allows only wp-cron.php */

    /* Called on the caller's thread once the server listens; it serves until this returns. `link` opens the
     * page, and holds the token if that is a random one. The server's threads block every signal. */
    int (*listening)(const char *link, void *data);
    void *data;
};

/* What `listening` returned, or an error. */
WPCRON_API int web_serve(wpcron *cron, const struct serve_options *options);

#endif
