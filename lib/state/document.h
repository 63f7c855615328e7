/* The state as one JSON document: the option's blob. */
#ifndef STATE_DOCUMENT_H
#define STATE_DOCUMENT_H

#include "state/state.h"

/* A snapshot leaves out the history and the claims, and gives what is running as pending. */
int document_write(struct buffer *buffer, const struct state *state, bool snapshot);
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
