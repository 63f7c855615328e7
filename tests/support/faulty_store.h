/* A store around any other, which counts its calls and makes chosen ones go wrong. */
#ifndef SUPPORT_FAULTY_STORE_H
#define SUPPORT_FAULTY_STORE_H

#include <pthread.h>
#include <wpcron/store.h>

enum {
    ON_GET = 1,
    ON_UPDATE = 2, /* of the handle's own option */
    ON_SIDE = 4,   /* an update of any other */
    ON_APPEND = 8,
    ON_READ = 16,
    ON_FOLD = 32,
    ON_SYNC = 64,
    ON_LOCK = 128,
    OPERATION_KINDS = 8,

    ON_COMMIT = ON_UPDATE | ON_APPEND,
    ON_WRITE = ON_COMMIT | ON_SIDE | ON_FOLD,
    ON_ANY = 255
};

struct fault {
    unsigned on;
    int after;                  /* so many such calls go well first */
    int times;                  /* default once; negative is for ever */
    int result;                 /* the error to give, with the sentence "injected fault"; or 0 */
    bool performed;             /* the call takes effect all the same */
    const wpcron_option *stale; /* what get_option gives in place of the present value */
    void (*meanwhile)(void *);  /* called just before the call returns */
    void *data;
};

struct faulty_store {
    wpcron_store table; /* for wpcron_options.store; needs no release */
    wpcron_store inner;
    pthread_mutex_t mutex;
    pthread_t owner;
    struct fault fault;
    int calls[OPERATION_KINDS];
    _Atomic int injected;
    _Atomic int foreign_calls; /* from other threads than the one that wrapped the store */
};

void wrap_store(struct faulty_store *store, const wpcron_store *inner);
/* Replaces the fault; an empty one heals the store. */
void inject(struct faulty_store *store, struct fault fault);
int count_calls(struct faulty_store *store, unsigned on);

#endif
