/* Any file is refused and changes nothing, or is imported, adds nothing the second time, and can be exported. */
#include <stdlib.h>
#include <wpcron/queue.h>
#include <wpcron/store.h>
#include <wpcron/transfer.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_notice(int, const char *message, void *)
{
    json_t *text = json_string(message);

    if (!text)
        abort();
    json_decref(text);
}

static int64_t import(wpcron *cron, const void *bytes, size_t size)
{
    FILE *input = fmemopen((void *)bytes, size, "r");
    int64_t result = wpcron_import(cron, input, &(wpcron_transfer){.notice = check_notice}, NULL);

    fclose(input);
    return result;
}

static void check_export(wpcron *cron)
{
    char *text;
    size_t size;
    FILE *output = open_memstream(&text, &size);

    if (wpcron_export(cron, output, &(wpcron_transfer){.flags = WPCRON_AS_WORDPRESS, .notice = check_notice}) < 0)
        abort();
    fclose(output);

    json_t *option = json_loadb(text, size, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    if (!option)
        abort();
    json_decref(option);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    wpcron_store store;
    wpcron *cron;

    if (size == 0)
        return 0;
    if (wpcron_memory_store(&store) || wpcron_open(&cron, &(wpcron_options){.store = &store}))
        abort();

    int64_t added = import(cron, data, size);
    if (wpcron_count(cron, NULL) != (added < 0 ? 0 : added) || (added > 0 && import(cron, data, size) != 0))
        abort();
    if (added > 0)
        check_export(cron);
    wpcron_close(cron);
    wpcron_free_store(&store);
    return 0;
}
