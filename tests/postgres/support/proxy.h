/* A process between the store and the cluster, that counts round trips and cuts connections. */
#ifndef POSTGRES_SUPPORT_PROXY_H
#define POSTGRES_SUPPORT_PROXY_H

#include "backend.h"

/* What befalls a request that carries a JSON object, as every commit does. */
enum cut {
    CUT_NONE,
    CUT_BEFORE,  /* the server never gets it */
    CUT_AFTER,   /* the server carries it out, and the answer is lost */
    CUT_DELAYED, /* the client is cut off, and the server gets it once `delaying` is false */
    CUT_KINDS
};

/* In shared memory. */
struct proxy {
    _Atomic int next_cut; /* happens once */
    _Atomic int one_in;   /* the chance, for any request at all, of a cut of any kind; 0 for never */
    _Atomic bool delaying;
    _Atomic bool silent; /* passes nothing on, as a dead network does */
    _Atomic int answered_late;
    _Atomic int cuts[CUT_KINDS]; /* of requests with an object */
    _Atomic int connections;
    _Atomic int requests;
};

/* Replaces the site's store and handle with ones that go through a new proxy, which ends with the case. */
struct proxy *go_through_proxy(struct site *site);
const char *proxy_conninfo(void);

#endif
