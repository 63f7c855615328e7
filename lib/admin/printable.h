/* Text that a terminal will show and not obey. */
#ifndef ADMIN_PRINTABLE_H
#define ADMIN_PRINTABLE_H

#include "base/buffer.h"

/* Takes the first character from `text`, which is not empty. A byte that is not UTF-8 gives U+FFFD. */
uint32_t printable_next(struct text *text);
/* Appends `text` with JSON's escapes in place of control characters (but for those in `kept`), changes of writing
 * direction and bytes that are not UTF-8. Compact JSON therefore keeps its meaning. */
void printable_add(struct buffer *output, struct text text, const char *kept);

#endif
