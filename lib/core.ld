/* Added to GNU ld's own script for libwpcron.so, which is linked without start files and is never unloaded. */

SECTIONS { /DISCARD/ : { *libc_nonshared.a:*(.eh_frame) } } INSERT AFTER .rodata;
SECTIONS { HIDDEN(constants_end = .); } INSERT AFTER .eh_frame;
SECTIONS { HIDDEN(relro_start = .); } INSERT AFTER .tbss;

SECTIONS {
    /* What RELRO protects must end with a page. GNU ld gets there by a gap in the file; this leaves the gap in memory
     * alone, as other linkers do. Were the sum wrong, the file would only be larger. */
    HIDDEN(relro_end = ALIGN(ABSOLUTE(constants_end), 16) + (ABSOLUTE(.) - ABSOLUTE(relro_start)) + 8);
    .relro_padding (NOLOAD) : {
        /* All that is needed of the start files: pthread_atfork() reads it, and 0 stands for what stays loaded. */
        HIDDEN(__dso_handle = .);
        . += 8 + ((0 - relro_end) & (CONSTANT(MAXPAGESIZE) - 1));
    }
} INSERT AFTER .got;
