/* Fails the Nth allocation or store call of an import or export, for every N, once and from then on. The linker
 * wraps the allocator for this program alone. A sanitizer or valgrind finds what is leaked on the way. */
#include "support/transfers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    EVENTS = 2, /* in each input */
    DISARMED = INT32_MAX
};

static thread_local int countdown = DISARMED;
static bool lasting;
static bool failed;

static bool fails(void)
{
    if (countdown == DISARMED || (countdown-- != 0 && !(lasting && failed)))
        return false;
    failed = true;
    errno = ENOMEM;
    return true;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return fails() ? NULL : __real_realloc(memory, size);
}

/* Kept: the same events, serialized, as JSON and as a backup. Their args outgrow every buffer on the stack. */
static void make_inputs(struct site *site, const char *inputs[3])
{
    inputs[0] = formatted("a:1:{i:9;a:1:{s:1:\"a\";a:2:{i:0;a:1:{s:4:\"args\";a:1:{i:0;s:5000:\"%s\";}}"
                          "i:1;a:2:{s:8:\"schedule\";s:5:\"daily\";s:4:\"args\";a:1:{s:1:\"k\";d:0.5;}}}}}",
                          repeated('x', 5000));
    assert_result(import_text(site->cron, inputs[0])->result, EVENTS);
    inputs[1] = export_text(site->cron, WPCRON_AS_WORDPRESS)->output;
    inputs[2] = export_text(site->cron, 0)->output;
    assert_result(wpcron_cancel(site->cron, ALL), EVENTS);
}

static void assert_all_or_nothing(struct site *site, int64_t result)
{
    wpcron *cron = reopen(site, OPTIONS(.flags = WPCRON_NO_HISTORY));
    int64_t stored = wpcron_count(cron, NULL);

    if (result == WPCRON_OUTCOME_UNKNOWN)
        assert_true(stored == 0 || stored == EVENTS);
    else
        assert_result(stored, result < 0 ? 0 : EVENTS);
    assert_result(wpcron_cancel(cron, ALL), stored);
}

static void import_short_of_memory(struct site *site, const char *text)
{
    int attempt = 0;

    do {
        FILE *input = fmemopen((void *)text, strlen(text), "r");
        failed = false;
        countdown = attempt++;
        int64_t result = wpcron_import(site->cron, input, NULL, NULL);
        countdown = DISARMED;
        fclose(input);
        if (result != EVENTS && result != WPCRON_OUTCOME_UNKNOWN)
            assert_error(result, WPCRON_NO_MEMORY, "memory");
        assert_all_or_nothing(site, result);
    } while (failed);
    assert_true(attempt > 10);
}

static void an_import_short_of_memory_adds_all_or_nothing(struct site *site)
{
    const char *inputs[3];

    make_inputs(site, inputs);
    for (size_t i = 0; i < 2 * COUNT_OF(inputs); i++) {
        lasting = i % 2;
        import_short_of_memory(site, inputs[i / 2]);
    }
}

static void export_short_of_memory(wpcron *cron, unsigned flags)
{
    const char *whole = export_text(cron, flags)->output;
    int attempt = 0;

    do {
        char *text = NULL;
        size_t size;
        FILE *output = open_memstream(&text, &size);
        failed = false;
        countdown = attempt++;
        int64_t result = wpcron_export(cron, output, &(wpcron_transfer){.flags = flags});
        countdown = DISARMED;
        fclose(output);
        if (result == EVENTS) {
            assert_string_equal(text, whole);
        } else {
            assert_error(result, WPCRON_NO_MEMORY, "memory");
            assert_null(json_loads(text, 0, NULL));
        }
        free(text);
    } while (failed);
    assert_true(attempt > 10);
}

static void an_export_short_of_memory_is_whole_or_no_json(struct site *site)
{
    const char *inputs[3];

    make_inputs(site, inputs);
    assert_result(import_text(site->cron, inputs[0])->result, EVENTS);
    for (int i = 0; i < 4; i++) {
        lasting = i % 2;
        export_short_of_memory(site->cron, i < 2 ? 0 : WPCRON_AS_WORDPRESS);
    }
}

static void an_import_into_a_failing_store_adds_all_or_nothing(struct site *site)
{
    const char *inputs[3];

    make_inputs(site, inputs);
    for (int times = -1; times <= 1; times += 2) {
        bool injected = true;
        for (int after = 0; injected; after++) {
            wpcron *cron = reopen_faulty(site, OPTIONS(.flags = WPCRON_NO_HISTORY));
            int before = site->faulty.injected;
            inject(&site->faulty,
                   (struct fault){.on = ON_ANY, .after = after, .times = times, .result = WPCRON_STORE_FAILED});
            int64_t result = import_text(cron, inputs[0])->result;
            injected = site->faulty.injected > before;
            inject(&site->faulty, (struct fault){0});
            if (result != EVENTS && result != WPCRON_OUTCOME_UNKNOWN)
                assert_error(result, WPCRON_STORE_FAILED, "injected fault");
            assert_true(injected || after > 0);
            assert_all_or_nothing(site, result);
        }
    }
}

int main(void)
{
    static const struct site_case cases[] = {
        CASE(an_import_short_of_memory_adds_all_or_nothing, ANY_ONE),
        CASE(an_export_short_of_memory_is_whole_or_no_json, ANY_ONE),
        CASE(an_import_into_a_failing_store_adds_all_or_nothing, 0),
    };

    return run_on_every_store(cases);
}
