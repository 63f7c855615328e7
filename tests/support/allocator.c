#include "allocator.h"

#include "check.h"

#include <errno.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void __real_free(void *memory);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);
void __wrap_free(void *memory);

static thread_local struct {
    bool on;
    bool for_ever;
    bool failed;
    int countdown;
    size_t count;
    uintptr_t live[4096];
} watch;

static bool fails(void)
{
    if (!watch.on || (watch.countdown-- != 0 && !(watch.failed && watch.for_ever)))
        return false;
    watch.failed = true;
    errno = ENOMEM;
    return true;
}

static void *remember(void *memory, bool wanted)
{
    if (memory && wanted) {
        assert_true(watch.count < COUNT_OF(watch.live));
        watch.live[watch.count++] = (uintptr_t)memory;
    }
    return memory;
}

static bool forget(const void *memory)
{
    for (size_t i = watch.count; i-- > 0;) {
        if (watch.live[i] == (uintptr_t)memory) {
            watch.live[i] = watch.live[--watch.count];
            return true;
        }
    }
    return false;
}

static void *allocate_surely(size_t size)
{
    return remember(__real_malloc(size), watch.on);
}

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : allocate_surely(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : remember(__real_calloc(count, size), watch.on);
}

void *__wrap_realloc(void *memory, size_t size)
{
    if (fails())
        return NULL;

    bool watched = forget(memory);
    return remember(__real_realloc(memory, size), watched || watch.on);
}

void __wrap_free(void *memory)
{
    forget(memory);
    __real_free(memory);
}

void watch_allocations(int after, bool for_ever)
{
    json_set_alloc_funcs(allocate_surely, __wrap_free);
    watch.on = true;
    watch.for_ever = for_ever;
    watch.failed = false;
    watch.countdown = after;
}

bool stop_watching_allocations(void)
{
    watch.on = false;
    return watch.failed;
}

size_t count_watched_allocations(void)
{
    return watch.count;
}
