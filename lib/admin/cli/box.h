/* A boxed table for a terminal. Its first rows settle the widths, and a cell that is wider goes on below. */
#ifndef ADMIN_CLI_BOX_H
#define ADMIN_CLI_BOX_H

#include "base/buffer.h"

enum {
    BOX_MOST_COLUMNS = 32
};

/* Begin with the first three members alone. */
struct box {
    size_t columns;
    size_t room; /* the terminal's width */
    bool colour;
    size_t widths[BOX_MOST_COLUMNS];
    struct buffer cells; /* those not yet printed, each ending in NUL */
    size_t cell_count;
    bool begun;
};

/* Cells come row by row, the header first. Each must be printable. */
void box_add(struct box *box, struct text cell);
/* Prints what is left and releases the table; 0 or WPCRON_NO_MEMORY. */
int box_finish(struct box *box);

#endif
