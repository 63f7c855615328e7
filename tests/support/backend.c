#include "backend.h"

#include "option_store.h"

static int create_memory(wpcron_store *store, const char *)
{
    return wpcron_memory_store(store);
}

static int create_file(wpcron_store *store, const char *directory)
{
    return wpcron_file_store(store, directory, 0);
}

[[gnu::weak]] const struct backend *list_backends(void)
{
    static const struct backend backends[] = {
        {.name = "memory", .traits = HANDLES | JOURNAL | ANY_ONE, .create = create_memory},
        {.name = "file",
         .traits = HANDLES | PROCESSES | JOURNAL | FILE_STORE | SIGNAL | EDITABLE,
         .create = create_file},
        {.name = "option", .traits = HANDLES | PROCESSES | BLOB | EDITABLE, .create = option_store},
        {.name = "exclusive", .traits = BLOB | EXCLUSIVE | EDITABLE, .create = exclusive_store},
        {0},
    };

    return backends;
}
