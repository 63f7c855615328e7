/* The state as one JSON document: the option's blob. */
#ifndef STATE_DOCUMENT_H
#define STATE_DOCUMENT_H

#include "state/state.h"

/* Start it as zero, but for the first three. Free `text`. */
struct writing {
    bool snapshot; /* leaves out the history and the claims, and gives what is running as pending */
    /* If given, called between parts. The state may change meanwhile, and the document is still that of `revision`. */
    void (*pause)(void *context);
    void *context;
    int64_t revision;
    int64_t after; /* the id reached at the latest pause */
    struct buffer text;
};

/* 0 or an error; 1 if the state was dropped in a pause. */
int document_write(struct writing *writing, struct state *state);
/* Before an event that is not claimed changes: puts it into the document under way, if that still lacks it. */
void document_keep(struct state *state, struct event *event);
/* Into a clear state. With `verify`, args are parsed even where the checksum vouches for them. */
int document_read(struct state *state, struct text document, bool verify);
/* Into a clear state, whatever can be read; `dropped` gets a sentence for each part that cannot. */
int document_salvage(struct state *state, struct text document, json_t *dropped);
/* If `error` is WPCRON_CORRUPT, adds its sentence to those, up to a thousand, and gives 0; otherwise `error`. */
int document_drop(json_t *dropped, int error);

/* Ends an object with the checksum of all that the buffer holds. It marks a text as the library's own, which
 * can be read without parsing every value; one that has been edited or reformatted is as good, and slower. */
int document_seal(struct buffer *buffer);
/* What document_seal() summed, or nothing if the checksum does not hold. */
struct text document_sealed(struct text document);

#endif
