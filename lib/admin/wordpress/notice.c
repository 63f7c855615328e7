#include "admin/wordpress/notice.h"

#include "base/text.h"

#include <stdarg.h>

void notice_give(const wpcron_transfer *options, int kind, const char *format, ...)
{
    char message[2048];
    va_list arguments;

    if (!options->notice)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_repair(message);
    options->notice(kind, message, options->data);
}

void notice_progress(const wpcron_transfer *options, int64_t done, int64_t total)
{
    if (options->progress)
        options->progress(done, total, options->data);
}
