/* Args as text: compact JSON in the host's own key order, which is what callbacks and WordPress get back. */
#ifndef STATE_ARGS_H
#define STATE_ARGS_H

#include "base/buffer.h"

/* Checks `args` (NULL is []) against the limits, and adds its text. Equal values are spelled alike. */
int args_write(struct buffer *buffer, const json_t *args, size_t limit);
/* New: the value of such a text. */
int args_parse(struct text args, json_t **value);

/* Both ignore the order of keys, and take {} for []. */
uint64_t args_hash(struct text args, uint64_t seed);
bool args_equal(struct text left, struct text right);

#endif
