/* A directory for each row, on a real disk. */
#include "harness.h"

#include <errno.h>
#include <ftw.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

static struct bench_path root;

const char *bench_scratch_parent(void)
{
    const char *parent = getenv("WPCRON_BENCH_DIR");

    return parent != NULL ? parent : "/var/tmp";
}

void bench_begin_scratch(void)
{
    const char *parent = bench_scratch_parent();
    struct statfs system;

    if (statfs(parent, &system) != 0)
        bench_fail("%s: %s", parent, strerror(errno));
    if (system.f_type == TMPFS_MAGIC)
        bench_fail("%s is in memory, where a sync costs nothing; set WPCRON_BENCH_DIR to a directory on a disk",
                   parent);
    root = bench_join_path(parent, "wpcron-bench.XXXXXX");
    if (mkdtemp(root.text) == NULL)
        bench_fail("%s: %s", root.text, strerror(errno));
}

void bench_end_scratch(void)
{
    bench_remove(root.text);
}

struct bench_path bench_join_path(const char *directory, const char *name)
{
    struct bench_path path;

    BENCH_TRUE(snprintf(path.text, sizeof path.text, "%s/%s", directory, name) < (int)sizeof path.text);
    return path;
}

struct bench_path bench_new_path(void)
{
    static int made;

    return bench_join_path(root.text, bench_format("%ld-%d", (long)getpid(), ++made).text);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

void bench_remove(const char *path)
{
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT)
        bench_fail("removing %s: %s", path, strerror(errno));
}
