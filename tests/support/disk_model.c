#include "disk_model.h"

#include "check.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_FILES = 512,
    MOST_CHANGES = 4096,
    SECTOR = 512
};

struct bytes {
    char *data;
    size_t size;
};

struct file {
    int descriptor; /* keeps its inode's number from being reused */
    ino_t inode;
    bool is_control; /* changed through a mapping, so `durable` is just some earlier state of it */
    struct bytes durable;
};

struct write {
    struct file *file; /* NULL once synced */
    struct bytes bytes;
    size_t offset;
    bool abandoned;
};

/* From now on the name stands for the file, or for nothing. */
struct naming {
    char name[256];
    struct file *file;
    bool joined; /* atomic with the one before */
};

static struct {
    const char *path;
    bool is_new; /* the directory's own entry is not durable */
    struct file files[MOST_FILES];
    struct write writes[MOST_CHANGES];
    struct naming namings[MOST_CHANGES];
    size_t file_count;
    size_t write_count;
    size_t naming_count;
    size_t durable_namings;
    unsigned seed;
} model;

void model_seed(unsigned seed)
{
    model.seed = seed;
}

unsigned model_random(unsigned below)
{
    return (unsigned)rand_r(&model.seed) / 16 % below;
}

static const char *path_of(const char *name)
{
    static char path[1024];

    snprintf(path, sizeof path, "%s/%s", model.path, name);
    return path;
}

static void resize(struct bytes *bytes, size_t size)
{
    char *data = realloc(bytes->data, size + 1);

    if (!data)
        abort();
    if (size > bytes->size)
        memset(data + bytes->size, 0, size - bytes->size);
    *bytes = (struct bytes){data, size};
}

static void put(struct bytes *bytes, const char *data, size_t size, size_t offset)
{
    resize(bytes, offset + size > bytes->size ? offset + size : bytes->size);
    if (size)
        memcpy(bytes->data + offset, data, size);
}

static void read_whole(const struct file *file, struct bytes *bytes)
{
    assert_true(file->descriptor >= 0);

    off_t size = lseek(file->descriptor, 0, SEEK_END);
    assert_true(size >= 0);
    resize(bytes, (size_t)size);
    assert_int_equal(pread(file->descriptor, bytes->data, bytes->size, 0), bytes->size);
}

static struct file *file_with(ino_t inode)
{
    for (size_t i = 0; i < model.file_count; i++)
        if (model.files[i].inode == inode)
            return &model.files[i];
    return NULL;
}

static ino_t inode_at(const char *name)
{
    struct stat status;

    return stat(path_of(name), &status) == 0 ? status.st_ino : 0;
}

static void add_naming(const char *name, struct file *file, bool joined)
{
    assert_true(model.naming_count < MOST_CHANGES);

    struct naming *naming = &model.namings[model.naming_count++];
    *naming = (struct naming){.file = file, .joined = joined};
    snprintf(naming->name, sizeof naming->name, "%s", name);
    if (file && strstr(name, ".control"))
        file->is_control = true;
}

void model_created(const char *name)
{
    assert_true(model.file_count < MOST_FILES);

    struct file *file = &model.files[model.file_count++];
    *file = (struct file){.descriptor = open(path_of(name), O_RDONLY | O_CLOEXEC), .inode = inode_at(name)};
    read_whole(file, &file->durable);
    add_naming(name, file, false);
}

void model_renamed(const char *old_name, const char *new_name)
{
    add_naming(old_name, NULL, false);
    if (new_name)
        add_naming(new_name, file_with(inode_at(new_name)), true);
}

void model_made_directory(void)
{
    model.is_new = true;
}

void model_begin(const char *path)
{
    DIR *directory = opendir(path);

    model.path = path;
    for (struct dirent *entry = NULL; directory && (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            model_created(entry->d_name);
    if (directory)
        closedir(directory);
    model.durable_namings = model.naming_count;
}

void model_end(void)
{
    for (size_t i = 0; i < model.file_count; i++) {
        close(model.files[i].descriptor);
        free(model.files[i].durable.data);
    }
    for (size_t i = 0; i < model.write_count; i++)
        free(model.writes[i].bytes.data);
    model.file_count = model.write_count = model.naming_count = 0;
    model.is_new = false;
}

void model_wrote(int file, const char *bytes, size_t size, size_t offset)
{
    struct stat status;

    assert_true(model.write_count < MOST_CHANGES);
    assert_ok(fstat(file, &status));

    struct write *write = &model.writes[model.write_count++];
    *write = (struct write){.file = file_with(status.st_ino), .offset = offset};
    if (bytes)
        put(&write->bytes, bytes, size, 0);
    for (size_t i = 0; i < model.file_count; i++)
        if (model.files[i].is_control && model_random(8) == 0)
            read_whole(&model.files[i], &model.files[i].durable);
}

static void apply(const struct write *write)
{
    if (write->bytes.data)
        put(&write->file->durable, write->bytes.data, write->bytes.size, write->offset);
    else
        resize(&write->file->durable, write->offset);
}

void model_synced(int file, bool succeeded)
{
    struct stat status;

    assert_ok(fstat(file, &status));
    if (succeeded && status.st_ino == inode_at("."))
        model.durable_namings = model.naming_count;
    if (succeeded && status.st_ino == inode_at(".."))
        model.is_new = false;
    for (struct write *write = model.writes; write < model.writes + model.write_count; write++) {
        if (!write->file || write->file->inode != status.st_ino || write->abandoned)
            continue;
        write->abandoned = !succeeded;
        if (succeeded) {
            apply(write);
            write->file = NULL;
        }
    }
}

/* Some of its sectors, or even of its bytes; and perhaps the size without them. */
static void tear(const struct write *write)
{
    struct bytes *durable = &write->file->durable;
    size_t longest = model_random(2) ? SECTOR : write->bytes.size / 2 + 1;

    for (size_t done = 0, size = 0; done < write->bytes.size; done += size) {
        size = longest - (write->offset + done) % longest;
        size = size < write->bytes.size - done ? size : write->bytes.size - done;
        if (model_random(2))
            put(durable, write->bytes.data + done, size, write->offset + done);
    }
    if (model_random(2))
        put(durable, NULL, 0, write->offset + write->bytes.size);
}

static void spoil_control(struct file *file)
{
    unsigned fate = model_random(6);

    if (fate < 2)
        read_whole(file, &file->durable);
    for (size_t i = 0; fate == 1 && i < file->durable.size; i++)
        file->durable.data[i] = (char)model_random(256);
    if (fate == 2)
        resize(&file->durable, model_random((unsigned)file->durable.size + 1));
}

/* In place, and only if it differs, so that nothing but the reboot gives the loss away. */
static void restore(const char *name, const struct file *file)
{
    struct bytes present = {0};

    if (!file || inode_at(name) != file->inode)
        unlink(path_of(name));
    if (!file)
        return;
    read_whole(file, &present);
    if (!inode_at(name) || present.size != file->durable.size ||
        memcmp(present.data, file->durable.data, present.size) != 0) {
        int target = open(path_of(name), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        assert_int_equal(pwrite(target, file->durable.data, file->durable.size, 0), file->durable.size);
        assert_ok(ftruncate(target, (off_t)file->durable.size));
        close(target);
    }
    free(present.data);
}

static void crash_names(void)
{
    static bool kept[MOST_CHANGES];
    bool lost_directory = model.is_new && model_random(2);

    for (size_t i = 0; i < model.naming_count; i++)
        kept[i] = model.namings[i].joined ? kept[i - 1] : i < model.durable_namings || model_random(2);
    for (size_t i = 0; i < model.naming_count; i++) {
        const struct file *file = NULL;
        bool first = true;
        for (size_t j = 0; j < model.naming_count && first; j++) {
            if (strcmp(model.namings[i].name, model.namings[j].name) != 0)
                continue;
            first = j >= i;
            file = kept[j] ? model.namings[j].file : file;
        }
        if (first)
            restore(model.namings[i].name, lost_directory ? NULL : file);
    }
    if (lost_directory)
        assert_ok(rmdir(model.path));
}

void model_crash(void)
{
    for (const struct write *write = model.writes; write < model.writes + model.write_count; write++) {
        unsigned fate = write->file ? model_random(4) : 0;
        if (fate == 1 && write->bytes.data)
            tear(write);
        else if (fate > 1)
            apply(write);
    }
    for (size_t i = 0; i < model.file_count; i++)
        if (model.files[i].is_control)
            spoil_control(&model.files[i]);
    crash_names();
}
