/* The file store's journal. The first byte chooses the blob's revision. A line "!RS..." becomes a sound line of
 * revision R that says S was synced, since no mutation would find its checksum; other lines stay as they are. */
#include "base/buffer.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wpcron/store.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char directory[1024];

static const char *path_of(const char *name)
{
    static char path[2048];

    snprintf(path, sizeof path, "%s/%s", directory, name);
    return path;
}

static void save(const char *name, struct buffer *bytes)
{
    FILE *file = fopen(path_of(name), "w");

    REQUIRE(file && (!bytes->size || fwrite(bytes->bytes, bytes->size, 1, file) == 1) && fclose(file) == 0);
    buffer_free(bytes);
}

static void add_line(struct buffer *journal, struct text line)
{
    if (line.size < 4 || line.bytes[0] != '!' || line.bytes[line.size - 1] != '\n') {
        buffer_add(journal, line.bytes, line.size);
        return;
    }

    uint64_t revision = (uint64_t)line.bytes[1] % 16;
    uint64_t synced = (uint64_t)line.bytes[2] % 16;
    struct text record = {line.bytes + 3, line.size - 4};
    buffer_format(journal, "[^", text_hash(record, revision ^ (synced << 32)));
    buffer_format(journal, ",#,#,@]\n", (int64_t)revision, (int64_t)synced, record);
}

static void lay_out(uint64_t folded, const char *at, const char *end)
{
    const char *parent = getenv("TMPDIR");
    struct buffer bytes = {0};

    snprintf(directory, sizeof directory, "%s/wpcron-fuzz-XXXXXX", parent ? parent : P_tmpdir);
    REQUIRE(mkdtemp(directory));
    buffer_format(&bytes, "{\"revision\":#}", (int64_t)folded);
    save("cron.json", &bytes);
    for (const char *next = at; at < end; at = next) {
        next = memchr(at, '\n', (size_t)(end - at));
        next = next ? next + 1 : end;
        add_line(&bytes, (struct text){at, (size_t)(next - at)});
    }
    save("cron.journal", &bytes);
}

static void clear_away(void)
{
    DIR *entries = opendir(directory);

    REQUIRE(entries);
    for (struct dirent *entry = NULL; (entry = readdir(entries));)
        unlink(path_of(entry->d_name));
    closedir(entries);
    REQUIRE(rmdir(directory) == 0);
}

struct seen {
    uint64_t revision;
    uint64_t count;
    uint64_t hash;
};

static int visit(void *context, uint64_t revision, const char *bytes, size_t size)
{
    struct seen *seen = context;

    REQUIRE(revision > seen->revision);
    *seen = (struct seen){revision, seen->count + 1, text_hash((struct text){bytes, size}, seen->hash)};
    return 0;
}

/* The journal is either sound, or damaged and then salvaged; either way it takes a record and gives it back. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    wpcron_store store;
    wpcron_session session = {.name = "cron", .flags = WPCRON_RELAXED};
    uint64_t folded = size ? data[0] % 4 : 0;
    struct seen seen = {.revision = folded};

    lay_out(folded, (const char *)data + (size > 0), (const char *)data + size);
    REQUIRE(wpcron_file_store(&store, directory, 0) == 0 && store.open(store.data, &session) == 0);

    int result = store.read(session.data, "cron", folded, 0, visit, &seen);
    REQUIRE(seen.revision == folded + seen.count);
    if (result == WPCRON_CORRUPT) {
        char blob[64];
        REQUIRE(store.append(session.data, "cron", *session.revision + 1, "{}", 2, 0) == WPCRON_CORRUPT);
        REQUIRE(store.read(session.data, "cron", seen.revision, WPCRON_READ_SALVAGE, visit, &seen) == 0);
        REQUIRE(seen.revision == *session.revision);
        folded = seen.revision + 1;
        snprintf(blob, sizeof blob, "{\"revision\":%llu}", (unsigned long long)folded);
        result = store.fold(session.data, "cron", folded, blob, strlen(blob));
        seen = (struct seen){.revision = folded};
    }
    REQUIRE(result == 0 && store.append(session.data, "cron", seen.revision + 1, "{}", 2, 0) == 0);
    visit(&seen, seen.revision + 1, "{}", 2);
    store.close(session.data);

    struct seen again = {.revision = folded};
    REQUIRE(unlink(path_of("cron.control")) == 0 && store.open(store.data, &session) == 0);
    REQUIRE(store.read(session.data, "cron", folded, 0, visit, &again) == 0);
    REQUIRE(again.revision == seen.revision && again.hash == seen.hash);
    store.close(session.data);
    wpcron_free_store(&store);
    clear_away();
    return 0;
}
