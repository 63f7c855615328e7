/* The kinds of store on which the core's suites run. */
#ifndef SUPPORT_BACKEND_H
#define SUPPORT_BACKEND_H

#include <wpcron/store.h>

/* Without Linux's own calls a handle polls, an open reads the store, and a runner is known only by its lease. */
#if defined(__linux__) && !defined(WPCRON_PORTABLE)
#define ON_LINUX 1
#else
#define ON_LINUX 0
#endif

/* What a kind of store offers, and so what a case can ask for. */
enum {
    HANDLES = 1,             /* several handles can use it at once */
    PROCESSES = 2,           /* and so can forked children, which open its table or inherit a handle */
    JOURNAL = 4,             /* it has the journal tier */
    BLOB = 8,                /* it has the option tier alone */
    EXCLUSIVE = 16,          /* it has WPCRON_STORE_EXCLUSIVE */
    ANY_ONE = 32,            /* it is the one that takes the cases in which the store plays no part */
    FILE_STORE = 64,         /* it is the file store, in the directory that it was given */
    SIGNAL = ON_LINUX * 128, /* its listen() tells of other handles' work */
    EDITABLE = 256           /* a case can replace its blob: it has BLOB or FILE_STORE */
};

struct backend {
    const char *name; /* NULL ends a list */
    unsigned traits;
    /* Fills in the table of a new, empty store, for wpcron_free_store(). `directory` is empty, the store's own,
     * and lasts as long. */
    int (*create)(wpcron_store *store, const char *directory);
    /* Optional, around all the cases of one program. If `start` returns non-zero, the program fails. */
    int (*start)(void);
    void (*stop)(void);
};

/* Memory, file, two callbacks and exclusive. The definition is weak: link a suite with another one, and its cases
 * run on other stores. */
const struct backend *list_backends(void);

#endif
