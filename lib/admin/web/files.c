/* The page's files, which the assembler copies into the library as they are. */
#include "admin/web/exchange.h"

#define HTML "text/html; charset=utf-8"
#define CSS "text/css; charset=utf-8"
#define SVG "image/svg+xml"
#define SCRIPT "text/javascript; charset=utf-8"

#define PAGE_FILES(FILE)                                                                                               \
    FILE(index, html, HTML)                                                                                            \
    FILE(icon, svg, SVG)                                                                                               \
    FILE(base, css, CSS)                                                                                               \
    FILE(controls, css, CSS)                                                                                           \
    FILE(lists, css, CSS)                                                                                              \
    FILE(overview, css, CSS)                                                                                           \
    FILE(api, js, SCRIPT)                                                                                              \
    FILE(app, js, SCRIPT)                                                                                              \
    FILE(args, js, SCRIPT)                                                                                             \
    FILE(charts, js, SCRIPT)                                                                                           \
    FILE(dom, js, SCRIPT)                                                                                              \
    FILE(editor, js, SCRIPT)                                                                                           \
    FILE(events, js, SCRIPT)                                                                                           \
    FILE(feedback, js, SCRIPT)                                                                                         \
    FILE(format, js, SCRIPT)                                                                                           \
    FILE(history, js, SCRIPT)                                                                                          \
    FILE(overview, js, SCRIPT)                                                                                         \
    FILE(pauses, js, SCRIPT)                                                                                           \
    FILE(route, js, SCRIPT)                                                                                            \
    FILE(schedules, js, SCRIPT)                                                                                        \
    FILE(widgets, js, SCRIPT)

/* Each file becomes a string. Its path is from the root of the source tree, where make runs. */
#define EMBED(stem, extension, type)                                                                                   \
    __asm__(".pushsection .rodata\n"                                                                                   \
            ".globl wpcron_page_" #stem "_" #extension "\n"                                                            \
            ".hidden wpcron_page_" #stem "_" #extension "\n"                                                           \
            "wpcron_page_" #stem "_" #extension ":\n"                                                                  \
            ".incbin \"lib/admin/web/page/" #stem "." #extension "\"\n"                                                \
            ".byte 0\n"                                                                                                \
            ".popsection");                                                                                            \
    extern const char wpcron_page_##stem##_##extension[] __attribute__((visibility("hidden")));

#define ENTRY(stem, extension, type) {#stem "." #extension, (type), wpcron_page_##stem##_##extension},

PAGE_FILES(EMBED)

static const struct {
    const char *name;
    const char *type;
    const char *content;
} files[] = {PAGE_FILES(ENTRY)};

int answer_file(struct exchange *exchange)
{
    struct text name = exchange->name.size > 0 ? exchange->name : TEXT("index.html");

    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (text_equal(name, text_of(files[i].name)))
            return respond_with(exchange, 200, files[i].type, text_of(files[i].content));
    return refuse(exchange, 404, "not_found", "there is nothing at this path");
}
