#include "admin/cli/say.h"

#include "admin/printable.h"
#include "base/clock.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

constexpr int64_t PROGRESS_DELAY = 500 * NS_PER_MS;
constexpr int64_t PROGRESS_PAUSE = 100 * NS_PER_MS;

/* The variadic functions differ in their stream and label alone. */
#define SAY(stream, colour, label)                                                                                     \
    do {                                                                                                               \
        va_list arguments;                                                                                             \
        va_start(arguments, format);                                                                                   \
        say(cli, stream, colour, label, format, arguments);                                                            \
        va_end(arguments);                                                                                             \
    } while (0)

bool say_is_terminal(FILE *stream)
{
    return isatty(fileno(stream)) == 1;
}

static bool understands_escapes(FILE *stream)
{
    const char *kind = getenv("TERM");

    return say_is_terminal(stream) && !(kind && strcmp(kind, "dumb") == 0);
}

bool say_has_colour(const struct cli *cli, FILE *stream)
{
    const json_t *choice = json_object_get(cli->flags, "color");
    const char *refusal = getenv("NO_COLOR");

    return choice ? json_is_true(choice) : !(refusal && *refusal) && understands_escapes(stream);
}

size_t say_width(FILE *stream)
{
    struct winsize size = {0};

    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 120;
}

WPCRON_PRINTF(2, 0) static void add_formatted(struct buffer *text, const char *format, va_list arguments)
{
    va_list again;

    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, arguments);
    char *room = size < 0 ? NULL : buffer_reserve(text, (size_t)size + 1);

    if (room)
        text->size += (size_t)vsnprintf(room, (size_t)size + 1, format, again);
    va_end(again);
}

/* Its arrays hold any error sentence, so that want of memory can be told. */
WPCRON_PRINTF(5, 0)
static void say(struct cli *cli, FILE *stream, const char *colour, const char *label, const char *format,
                va_list arguments)
{
    char text_room[2 * ERROR_SIZE];
    char line_room[2 * ERROR_SIZE];
    struct buffer text = BUFFER_ON(text_room);
    struct buffer line = BUFFER_ON(line_room);
    bool coloured = colour && say_has_colour(cli, stream);

    add_formatted(&text, format, arguments);
    printable_add(&line, buffer_text(&text), "");
    say_end_progress(cli);
    if (stream == stderr)
        fflush(stdout);
    fprintf(stream, "%s%s%s%s%.*s\n", coloured ? colour : "", label, coloured ? COLOUR_OFF : "", *label ? " " : "",
            (int)line.size, line.bytes);
    buffer_free(&text);
    buffer_free(&line);
}

void say_result(struct cli *cli, const char *format, ...)
{
    SAY(stdout, NULL, "");
}

void say_labelled(struct cli *cli, const char *colour, const char *label, const char *format, ...)
{
    SAY(stdout, colour, label);
}

void say_remark(struct cli *cli, const char *format, ...)
{
    if (!cli_switch(cli, "quiet"))
        SAY(stdout, NULL, "");
}

int say_success(struct cli *cli, const char *format, ...)
{
    if (!cli_switch(cli, "quiet"))
        SAY(stdout, COLOUR_GREEN, "Success:");
    return 0;
}

void say_warning(struct cli *cli, const char *format, ...)
{
    SAY(stderr, COLOUR_YELLOW, "Warning:");
}

void say_debug(struct cli *cli, const char *format, ...)
{
    if (cli_switch(cli, "debug"))
        SAY(stderr, COLOUR_BOLD, "Debug:");
}

void say_hint(struct cli *cli, const char *format, ...)
{
    SAY(stderr, NULL, "");
}

int say_error(struct cli *cli, const char *format, ...)
{
    SAY(stderr, COLOUR_RED, "Error:");
    return 1;
}

/* A capital only for a first word that is plainly English, and not a name or a path. */
static const char *last_sentence(char sentence[ERROR_SIZE + 1])
{
    const char *message = wpcron_error_message();
    size_t size = strlen(message);
    size_t letters = strspn(message, "abcdefghijklmnopqrstuvwxyz");

    snprintf(sentence, ERROR_SIZE + 1, "%s%s", message, size && strchr(".?!", message[size - 1]) ? "" : ".");
    if (letters && message[letters] == ' ')
        sentence[0] = (char)(sentence[0] - 'a' + 'A');
    return sentence;
}

int say_last_error(struct cli *cli)
{
    char sentence[ERROR_SIZE + 1];

    return say_error(cli, "%s", last_sentence(sentence));
}

int say_cause(struct cli *cli)
{
    char sentence[ERROR_SIZE + 1];

    say_hint(cli, "%s", last_sentence(sentence));
    return 1;
}

void say_progress(struct cli *cli, const char *label, int64_t done, int64_t total)
{
    static const char full[] = "========================================";
    int64_t now = clock_monotonic_ns();

    if (now - cli->began_ns < PROGRESS_DELAY || (cli->progress_shown && now - cli->progress_ns < PROGRESS_PAUSE))
        return;
    if (total <= 0 || cli_switch(cli, "quiet") || !understands_escapes(stderr))
        return;
    int percent = (int)(min_i64(done, total) * 100 / total);
    int room = (int)max_i64(min_i64((int64_t)say_width(stderr) - (int64_t)strlen(label) - 10, sizeof full - 1), 0);

    fflush(stdout);
    fprintf(stderr, "\r%s %3d%% [%-*.*s]\033[K", label, percent, room, room * percent / 100, full);
    cli->progress_ns = now;
    cli->progress_shown = true;
}

void say_end_progress(struct cli *cli)
{
    if (atomic_exchange(&cli->progress_shown, false))
        fputs("\r\033[K", stderr);
}

const char *say_date(int64_t time, bool local, char date[DATE_SIZE])
{
    time_t seconds = (time_t)time;
    struct tm parts;

    if (!(local ? localtime_r : gmtime_r)(&seconds, &parts) || !strftime(date, DATE_SIZE, "%Y-%m-%d %H:%M:%S", &parts))
        snprintf(date, DATE_SIZE, "@%" PRId64, time);
    return date;
}
