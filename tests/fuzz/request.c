/* Any request, to any operation, is refused with a sentence or gives rows that are JSON and can be made printable.
 * The input is the operation's name, a space and the request. */
#include "admin/operations/operations.h"
#include "admin/printable.h"

#include <stdlib.h>
#include <wpcron/store.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int check_row(json_t *row, void *)
{
    struct buffer dumped = {0};
    struct buffer shown = {0};

    buffer_format(&dumped, "&", row);
    printable_add(&shown, buffer_text(&dumped), "");
    json_t *again = json_loadb(shown.bytes, shown.size, JSON_ALLOW_NUL, NULL);

    if (!json_equal(row, again))
        abort();
    json_decref(again);
    buffer_free(&dumped);
    buffer_free(&shown);
    return 0;
}

static int64_t fixed_clock(void *)
{
    return 1900000000;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const wpcron_event events[] = {{.hook = "a", .schedule = "hourly"}, {.hook = "b", .cron = "@daily", .group = "g"}};
    char *name = strndup((const char *)data, size);
    char *rest = name + strcspn(name, " ");
    json_t *request = json_loads(rest, JSON_ALLOW_NUL, NULL);
    wpcron_store store;
    wpcron *cron = NULL;

    *rest = '\0';
    if (wpcron_memory_store(&store) < 0 ||
        wpcron_open(&cron, &(wpcron_options){.store = &store, .clock = fixed_clock}) < 0 ||
        wpcron_enqueue(cron, events, COUNT_OF(events), NULL) < 0)
        abort();
    if (operation_run(cron, name, request, check_row, NULL) < 0 && !*wpcron_error_message())
        abort();
    if (operation_run(cron, "overview", NULL, check_row, NULL) != 1)
        abort();
    wpcron_close(cron);
    wpcron_free_store(&store);
    json_decref(request);
    free(name);
    return 0;
}
