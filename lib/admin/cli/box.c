#include "admin/cli/box.h"

#include "admin/cli/say.h"
#include "admin/printable.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

enum {
    MEASURED_ROWS = 2000,
    NARROWEST = 8,
    LONGEST_WORD = 48 /* a longer one, such as compact JSON, is broken as readily as a sentence */
};

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Stored text is UTF-8 whatever the process's locale, which is the host's to choose. */
static size_t width_of(uint32_t character)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;

    if (character < 0x80)
        return 1;
    pthread_once(&loaded, load_unicode);
    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)character);

    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

/* The beginning of `cell` that fits in `room`, up to a space if that wastes little; and its width. */
static struct text fit(struct text cell, size_t room, size_t *width)
{
    struct text rest = cell;
    struct text whole_words = {0};
    size_t words_width = 0;

    for (*width = 0; rest.size;) {
        size_t taken = cell.size - rest.size;
        uint32_t character = printable_next(&rest);

        if (character == ' ' && *width > room / 3) {
            whole_words = (struct text){cell.bytes, taken};
            words_width = *width;
        }
        if (taken && *width + width_of(character) > room) {
            *width = whole_words.size ? words_width : *width;
            return whole_words.size ? whole_words : (struct text){cell.bytes, taken};
        }
        *width += width_of(character);
    }
    return cell;
}

static size_t larger(size_t one, size_t other)
{
    return one > other ? one : other;
}

static size_t widest_word(const char *cell)
{
    size_t widest = 0;

    while (*cell) {
        struct text word = {cell, strcspn(cell, " ")};
        size_t width = 0;

        fit(word, LONGEST_WORD, &width);
        widest = larger(widest, width);
        cell += word.size + (cell[word.size] == ' ');
    }
    return widest;
}

/* Takes from the widest columns that are above their floors, until the table fits. */
static void narrow(struct box *box, const size_t *floors)
{
    for (;;) {
        size_t total = 3 * box->columns + 1;
        size_t *widest = NULL;

        for (size_t i = 0; i < box->columns; i++) {
            total += box->widths[i];
            if (box->widths[i] > larger(floors[i], NARROWEST) && (!widest || box->widths[i] > *widest))
                widest = &box->widths[i];
        }
        if (total <= box->room || !widest)
            return;
        --*widest;
    }
}

/* Words are broken last, since a hook's name should be whole to be read or copied. */
static void settle_widths(struct box *box)
{
    static const size_t no_floors[BOX_MOST_COLUMNS];
    size_t words[BOX_MOST_COLUMNS] = {0};
    const char *cell = box->cells.bytes;

    for (size_t i = 0; i < box->cell_count; i++, cell += strlen(cell) + 1) {
        size_t column = i % box->columns;
        size_t width = 0;

        fit(text_of(cell), box->room, &width);
        box->widths[column] = larger(box->widths[column], width);
        words[column] = larger(words[column], widest_word(cell));
    }
    narrow(box, words);
    narrow(box, no_floors);
}

static void print_rule(const struct box *box)
{
    for (size_t i = 0; i < box->columns; i++) {
        putchar('+');
        for (size_t dash = 0; dash < box->widths[i] + 2; dash++)
            putchar('-');
    }
    puts("+");
}

static const char *colour_of(const char *cell)
{
    static const char *const colours[][2] = {
        {"failed", COLOUR_RED}, {"retried", COLOUR_YELLOW}, {"complete", COLOUR_GREEN}, {"now", COLOUR_YELLOW}};

    for (size_t i = 0; i < COUNT_OF(colours); i++)
        if (strcmp(cell, colours[i][0]) == 0)
            return colours[i][1];
    return NULL;
}

/* Prints a line's worth of `rest`, and takes that away. */
static void print_part(struct text *rest, size_t room, const char *colour)
{
    size_t width = 0;
    struct text part = fit(*rest, room, &width);
    size_t used = part.size + (part.size < rest->size && rest->bytes[part.size] == ' ');

    printf("| %s%.*s%s%*s ", colour ? colour : "", (int)part.size, part.bytes, colour ? COLOUR_OFF : "",
           (int)(room > width ? room - width : 0), "");
    *rest = (struct text){rest->bytes + used, rest->size - used};
}

/* Returns the first cell of the next row. */
static const char *print_row(const struct box *box, const char *cell)
{
    struct text rests[BOX_MOST_COLUMNS];
    const char *colours[BOX_MOST_COLUMNS] = {0};

    for (size_t i = 0; i < box->columns; i++) {
        rests[i] = (struct text){cell, strlen(cell)};
        if (box->colour)
            colours[i] = box->begun ? colour_of(cell) : COLOUR_BOLD;
        cell += rests[i].size + 1;
    }
    for (size_t left = 1; left;) {
        left = 0;
        for (size_t i = 0; i < box->columns; i++) {
            print_part(&rests[i], box->widths[i], colours[i]);
            left += rests[i].size;
        }
        puts("|");
    }
    return cell;
}

static void print_rows(struct box *box)
{
    const char *cell = box->cells.bytes;

    if (box->cells.failed)
        return;
    for (size_t row = 0; row < box->cell_count / box->columns; row++) {
        if (!box->begun) {
            settle_widths(box);
            print_rule(box);
        }
        cell = print_row(box, cell);
        if (!box->begun && box->cell_count > box->columns)
            print_rule(box);
        box->begun = true;
    }
    box->cells.size = 0;
    box->cell_count = 0;
}

void box_add(struct box *box, struct text cell)
{
    buffer_add(&box->cells, cell.bytes, cell.size);
    buffer_byte(&box->cells, '\0');
    if (++box->cell_count == MEASURED_ROWS * box->columns)
        print_rows(box);
}

int box_finish(struct box *box)
{
    int result = buffer_check(&box->cells);

    print_rows(box);
    if (box->begun)
        print_rule(box);
    buffer_free(&box->cells);
    return result;
}
