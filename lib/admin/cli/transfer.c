/* import, export */
#include "admin/cli/commands.h"
#include "admin/cli/say.h"
#include "admin/printable.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wpcron/transfer.h>

struct watcher {
    struct cli *cli;
    const char *label;
    int64_t skipped;
};

static void notice(int kind, const char *message, void *data)
{
    struct watcher *watcher = data;

    watcher->skipped += kind == WPCRON_NOTICE_SKIPPED;
    say_warning(watcher->cli, "%s", message);
}

static void progress(int64_t done, int64_t total, void *data)
{
    struct watcher *watcher = data;

    if (watcher->label)
        say_progress(watcher->cli, watcher->label, done, total);
}

static int fail_file(const char *verb, const char *path)
{
    return wpcron_fail(WPCRON_SYSTEM_FAILED, "cannot %s %s: %s", verb, path, strerror(errno));
}

static int import(struct cli *cli)
{
    const char *path = cli->operands[0];
    bool dry_run = cli_switch(cli, "dry-run");
    struct watcher watcher = {.cli = cli, .label = "Importing"};
    const wpcron_transfer options = {
        .flags = dry_run ? WPCRON_DRY_RUN : 0, .notice = notice, .progress = progress, .data = &watcher};
    FILE *input = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    char present[64] = "";
    char skipped[64] = "";
    int64_t found = 0;

    if (!input)
        return fail_file("read", path);
    int64_t added = wpcron_import(cli->cron, input, &options, &found);

    if (input != stdin)
        fclose(input);
    if (added < 0)
        return (int)added;
    if (found > added)
        snprintf(present, sizeof present, "; %" PRId64 " already present", found - added);
    if (watcher.skipped)
        snprintf(skipped, sizeof skipped, "; %" PRId64 " skipped", watcher.skipped);
    return say_success(cli, "%s %" PRId64 " event%s%s%s.", dry_run ? "Would import" : "Imported", added, plural(added),
                       present, skipped);
}

static const struct flag import_flags[] = {
    {"dry-run", NULL, NULL, "Say what would be imported, and change nothing"},
    {0},
};

const struct command command_import = {
    .name = "import",
    .operands = "<file>|-",
    .fewest = 1,
    .most = 1,
    .traits = COMMAND_CREATES | COMMAND_FILES,
    .run = import,
    .flags = {import_flags},
    .summary = "Add events from WordPress or from a backup",
    .details = "Takes WordPress's cron option, PHP-serialized or as JSON, and what 'export' writes. It is one commit, "
               "and adds only what is missing, so it can be repeated. Odd entries are repaired or skipped, and named.",
    .examples = "wp option get cron --format=json | wpcron import -\n"
                "wpcron import backup.json --dry-run\n",
};

static int64_t export_to(struct cli *cli, FILE *output)
{
    struct watcher watcher = {.cli = cli, .label = say_is_terminal(output) ? NULL : "Exporting"};
    const wpcron_transfer options = {
        .flags = member_equals(cli->flags, "format", "wordpress") ? WPCRON_AS_WORDPRESS : 0,
        .notice = notice,
        .progress = progress,
        .data = &watcher,
    };

    return wpcron_export(cli->cron, output, &options);
}

/* Stored text is escaped on its way to a terminal, which leaves JSON's meaning as it is. */
static int64_t export_to_terminal(struct cli *cli)
{
    struct buffer shown = {0};
    char *bytes = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    int64_t count = memory ? export_to(cli, memory) : fail_memory();

    if (memory && fclose(memory) != 0 && count >= 0)
        count = fail_memory();
    if (count >= 0)
        printable_add(&shown, (struct text){bytes, size}, "\n");
    say_end_progress(cli);
    if (shown.size && !shown.failed)
        fwrite(shown.bytes, 1, shown.size, stdout);
    count = shown.failed ? fail_memory() : count;
    buffer_free(&shown);
    free(bytes);
    return count;
}

/* Takes over `output`, which is NULL if it could not be opened. */
static int64_t export_and_close(struct cli *cli, FILE *output, const char *path, bool sync)
{
    if (!output)
        return fail_file("write", path);
    int64_t count = export_to(cli, output);

    if (count >= 0 && sync && fsync(fileno(output)) != 0)
        count = fail_file("write", path);
    if (fclose(output) != 0 && count >= 0)
        count = fail_file("write", path);
    return count;
}

/* An earlier backup is replaced only by a whole one. What is not a plain file is written in place. */
static int64_t export_to_file(struct cli *cli, const char *path)
{
    char temporary[PATH_MAX + 8];
    struct stat facts;

    if (lstat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return export_and_close(cli, fopen(path, "wb"), path, false);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int descriptor = mkstemp(temporary);

    if (descriptor < 0)
        return fail_file("write", path);
    FILE *output = fdopen(descriptor, "wb");
    int64_t count = export_and_close(cli, output, path, true);

    if (!output)
        close(descriptor);
    if (count >= 0 && rename(temporary, path) != 0)
        count = fail_file("write", path);
    if (count < 0)
        unlink(temporary);
    return count;
}

static int export_schedule(struct cli *cli)
{
    const char *path = cli_operand(cli, 0);

    if (!path || strcmp(path, "-") == 0)
        return (int)min_i64(say_is_terminal(stdout) ? export_to_terminal(cli) : export_to(cli, stdout), 0);
    int64_t count = export_to_file(cli, path);

    return count < 0 ? (int)count : say_success(cli, "Exported %" PRId64 " event%s to %s.", count, plural(count), path);
}

static const struct flag export_flags[] = {
    {"format", "json|wordpress", NULL, "A backup, the default; or WordPress's cron option as JSON"},
    {0},
};

const struct command command_export = {
    .name = "export",
    .operands = "[<file>]",
    .most = 1,
    .traits = COMMAND_FILES,
    .run = export_schedule,
    .flags = {export_flags},
    .summary = "Write a backup, or the schedule for WordPress",
    .details = "The backup is consistent even while the store is in use, and 'import' restores it. It goes to standard "
               "output unless a file is named. For WordPress, it warns of whatever that cannot hold.",
    .examples = "wpcron export backup.json\n"
                "wpcron export --format=wordpress | wp option update cron --format=json\n",
};
