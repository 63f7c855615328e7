/* history, clean */
#include "admin/cli/commands.h"
#include "admin/cli/listing.h"
#include "admin/cli/outcomes.h"
#include "admin/cli/say.h"
#include "admin/duration.h"
#include "base/clock.h"

#define DEFAULT_FIELDS "id,hook,started_gmt,status,duration,message"
constexpr int64_t FOLLOW_PAUSE = 250 * NS_PER_MS;

enum {
    SCREEN_ROWS = 50,
    FOLLOW_ROWS = 10
};

static json_t *started_gmt(struct cli *, const json_t *run)
{
    char date[DATE_SIZE];

    return json_string(say_date(member_integer(run, "started_ms") / 1000, false, date));
}

static json_t *started(struct cli *, const json_t *run)
{
    char date[DATE_SIZE];

    return json_string(say_date(member_integer(run, "started_ms") / 1000, true, date));
}

static const char *duration_of(const json_t *run, char words[DURATION_SIZE])
{
    int64_t milliseconds = (member_integer(run, "duration_us") + 500) / 1000;

    if (milliseconds >= 60000)
        return duration_words(milliseconds / 1000, words);
    snprintf(words, DURATION_SIZE, "%d.%03ds", (int)(milliseconds / 1000), (int)(milliseconds % 1000));
    return words;
}

static json_t *duration(struct cli *, const json_t *run)
{
    char words[DURATION_SIZE];

    return json_string(duration_of(run, words));
}

static const struct column columns[] = {
    {"id", NULL},
    {"hook", NULL},
    {"started_gmt", started_gmt},
    {"status", NULL},
    {"duration", duration},
    {"message", NULL},
    {"log", NULL},
    {"number", NULL},
    {"args", NULL},
    {"group", NULL},
    {"outcome", NULL},
    {"attempt", NULL},
    {"time", NULL},
    {"started", started},
    {"started_ms", NULL},
    {"duration_us", NULL},
    {"trigger", NULL},
    {"runner", NULL},
    {0},
};

/* A run as a line with its log below, which no table suits. */
static int tell_run(struct cli *cli, const json_t *run)
{
    const json_t *log = cli_switch(cli, "log") ? json_object_get(run, "log") : NULL;
    const char *message = member_string(run, "message");
    const char *colour = member_equals(run, "status", "failed") ? COLOUR_RED : COLOUR_YELLOW;
    char date[DATE_SIZE];
    char words[DURATION_SIZE];
    char label[16];

    snprintf(label, sizeof label, "%-8s", member_string(run, "status"));
    say_labelled(cli, member_equals(run, "status", "complete") ? COLOUR_GREEN : colour, label,
                 "%s GMT  %s (id %" PRId64 ", attempt %" PRId64 ", %s)%s%s",
                 say_date(member_integer(run, "started_ms") / 1000, false, date), member_string(run, "hook"),
                 member_integer(run, "id"), member_integer(run, "attempt"), duration_of(run, words),
                 message && *message ? ": " : "", message ? message : "");
    for (size_t i = 0; i < json_array_size(log); i++)
        say_result(cli, "    %s", json_string_value(json_array_get(log, i)));
    return 0;
}

struct reader {
    struct listing listing;
    bool as_lines;
    int64_t last_run;
};

static int take_run(json_t *run, void *data)
{
    struct reader *reader = data;

    reader->last_run = member_integer(run, "number");
    return reader->as_lines ? tell_run(reader->listing.cli, run) : listing_add(run, &reader->listing);
}

static int note_number(json_t *run, void *number)
{
    *(int64_t *)number = member_integer(run, "number");
    return 0;
}

/* As `tail -f`: the last few, then each as it comes, until interrupted or the output is closed. */
static int64_t follow(struct cli *cli, struct reader *reader)
{
    int64_t first = 0;

    if (!cli_flag(cli, "limit"))
        member_put(&cli->request, "limit", json_integer(FOLLOW_ROWS));
    int64_t result = cli_each(cli, "history.list", cli->request, note_number, &first);
    int64_t seen = max_i64(first - 1, 0);

    json_object_del(cli->request, "limit");
    cli_ask(cli, "order", "asc");
    while (result >= 0 && fflush(stdout) == 0) {
        int64_t newest = outcomes_last_run(cli);

        result = newest;
        if (newest > seen) {
            member_put(&cli->request, "after_run", json_integer(seen));
            result = cli_each(cli, "history.list", cli->request, take_run, reader);
            seen = max_i64(newest, reader->last_run);
        } else {
            clock_sleep_ns(FOLLOW_PAUSE);
        }
    }
    return result;
}

static int history(struct cli *cli)
{
    bool following = cli_switch(cli, "follow");
    bool on_terminal = say_is_terminal(stdout);
    struct reader reader = {.listing = {.cli = cli, .endless = following}};
    int64_t result = listing_open(&reader.listing, cli_switch(cli, "log") ? DEFAULT_FIELDS ",log" : DEFAULT_FIELDS);
    bool plain = reader.listing.format == FORMAT_TABLE && !cli_flag(cli, "fields") && !reader.listing.bare;
    bool screenful = plain && on_terminal && !following && !cli_flag(cli, "limit");

    if (result < 0)
        return (int)result;
    if (following && (cli_flag(cli, "order") || cli_flag(cli, "offset") || reader.listing.format == FORMAT_COUNT))
        return say_error(cli, "--follow cannot be combined with --order, --offset or --format=count.");
    if (screenful)
        member_put(&cli->request, "limit", json_integer(SCREEN_ROWS));
    reader.as_lines = plain && (cli_switch(cli, "log") || (following && on_terminal));
    if (following || reader.as_lines) {
        result = following ? follow(cli, &reader) : cli_each(cli, "history.list", cli->request, take_run, &reader);
        if (!reader.as_lines)
            listing_close(&reader.listing, result);
    } else {
        result = listing_run(&reader.listing, "history.list", "history.count");
    }
    if (screenful && result >= 0 && max_i64(result, reader.listing.rows) == SCREEN_ROWS)
        say_remark(cli, "These are %d runs. --limit=0 shows all.", SCREEN_ROWS);
    return (int)min_i64(result, 0);
}

static const struct flag run_conditions[] = {
    {"status", "STATUSES", "status", "Any of complete, failed, canceled and retried, with commas between"},
    {"hook", "HOOK", "hook", "Only this hook"},
    {"id", "IDS", "ids", "Only the runs of these events"},
    {"group", "GROUP", "group", "Only this group"},
    {"args", "JSON", "args", "Only exactly these args"},
    {"search", "TEXT", "search", "Only with this in the hook, group, args, message or log"},
    {0},
};

static const struct flag history_flags[] = {
    {"since", "TIME", "since", "Only runs that began from then on"},
    {"until", "TIME", "until", "Only runs that began by then"},
    {"log", NULL, NULL, "Show each run's log"},
    {"follow", NULL, NULL, "Show the last 10, and then each as it finishes; JSON comes a run to a line"},
    {"order", "asc|desc", "order", "Default: desc, the newest first"},
    {"offset", "N", "offset", "Skip the first N"},
    {"limit", "N", "limit", "Show at most N, or with 0 all; default all, but 50 on a terminal"},
    {0},
};

const struct command command_history = {
    .name = "history",
    .run = history,
    .flags = {run_conditions, history_flags, listing_flags},
    .columns = columns,
    .summary = "List finished runs, with their logs",
    .examples = "wpcron history --status=failed --since=yesterday --log\n"
                "wpcron history --hook=sync_orders --follow\n"
                "wpcron history --id=42 --format=json --log\n",
};

static int clean(struct cli *cli)
{
    if (!cli_switch(cli, "all") && !cli_flag(cli, "before"))
        cli_ask(cli, "until", "31 days ago");
    if (!cli_switch(cli, "all") && !cli_flag(cli, "status"))
        cli_ask(cli, "status", "complete,canceled");
    bool dry_run = cli_switch(cli, "dry-run");

    if (!dry_run)
        cli_ask(cli, "everything", "true");
    int64_t count = cli_count(cli, dry_run ? "history.count" : "history.clean", cli->request);

    if (count < 0)
        return (int)count;
    return say_success(cli, "%s %" PRId64 " finished run%s.", dry_run ? "Would erase" : "Erased", count, plural(count));
}

static const struct flag clean_flags[] = {
    {"before", "TIME", "until", "Only runs that began by then; default '31 days ago'"},
    {"all", NULL, NULL, "Of any age and status, unless --before or --status says otherwise"},
    {"dry-run", NULL, NULL, "Only count them"},
    {0},
};

const struct command command_clean = {
    .name = "clean",
    .run = clean,
    .flags = {clean_flags, run_conditions},
    .summary = "Erase finished runs from the history",
    .details = "By default, complete and canceled runs older than 31 days. The history also trims itself.",
    .examples = "wpcron clean --before='7 days ago'\n"
                "wpcron clean --all --hook=send_receipt\n",
};
