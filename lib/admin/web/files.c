/* The page's files, each as a string. */
#include "admin/web/exchange.h"

#define HTML "text/html; charset=utf-8"
#define CSS "text/css; charset=utf-8"
#define SVG "image/svg+xml"
#define SCRIPT "text/javascript; charset=utf-8"

/* clang-format off */
static const struct {
    const char *name;
    const char *type;
    const unsigned char *content;
} files[] = {
    {"index.html", HTML, (const unsigned char[]){
#embed "page/index.html" suffix(, 0)
    }},
    {"icon.svg", SVG, (const unsigned char[]){
#embed "page/icon.svg" suffix(, 0)
    }},
    {"base.css", CSS, (const unsigned char[]){
#embed "page/base.css" suffix(, 0)
    }},
    {"controls.css", CSS, (const unsigned char[]){
#embed "page/controls.css" suffix(, 0)
    }},
    {"lists.css", CSS, (const unsigned char[]){
#embed "page/lists.css" suffix(, 0)
    }},
    {"overview.css", CSS, (const unsigned char[]){
#embed "page/overview.css" suffix(, 0)
    }},
    {"api.js", SCRIPT, (const unsigned char[]){
#embed "page/api.js" suffix(, 0)
    }},
    {"app.js", SCRIPT, (const unsigned char[]){
#embed "page/app.js" suffix(, 0)
    }},
    {"args.js", SCRIPT, (const unsigned char[]){
#embed "page/args.js" suffix(, 0)
    }},
    {"charts.js", SCRIPT, (const unsigned char[]){
#embed "page/charts.js" suffix(, 0)
    }},
    {"dom.js", SCRIPT, (const unsigned char[]){
#embed "page/dom.js" suffix(, 0)
    }},
    {"editor.js", SCRIPT, (const unsigned char[]){
#embed "page/editor.js" suffix(, 0)
    }},
    {"events.js", SCRIPT, (const unsigned char[]){
#embed "page/events.js" suffix(, 0)
    }},
    {"feedback.js", SCRIPT, (const unsigned char[]){
#embed "page/feedback.js" suffix(, 0)
    }},
    {"format.js", SCRIPT, (const unsigned char[]){
#embed "page/format.js" suffix(, 0)
    }},
    {"history.js", SCRIPT, (const unsigned char[]){
#embed "page/history.js" suffix(, 0)
    }},
    {"overview.js", SCRIPT, (const unsigned char[]){
#embed "page/overview.js" suffix(, 0)
    }},
    {"pauses.js", SCRIPT, (const unsigned char[]){
#embed "page/pauses.js" suffix(, 0)
    }},
    {"route.js", SCRIPT, (const unsigned char[]){
#embed "page/route.js" suffix(, 0)
    }},
    {"schedules.js", SCRIPT, (const unsigned char[]){
#embed "page/schedules.js" suffix(, 0)
    }},
    {"widgets.js", SCRIPT, (const unsigned char[]){
#embed "page/widgets.js" suffix(, 0)
    }},
};
/* clang-format on */

int answer_file(struct exchange *exchange)
{
    struct text name = exchange->name.size > 0 ? exchange->name : TEXT("index.html");

    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (text_equal(name, text_of(files[i].name)))
            return respond_with(exchange, 200, files[i].type, text_of((const char *)files[i].content));
    return refuse(exchange, 404, "not_found", "there is nothing at this path");
}
