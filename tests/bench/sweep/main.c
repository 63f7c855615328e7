/* The sweep's rows. -m narrows them by store, shape or disturbance: -m "sqlite long-args". */
#include "sweep.h"

static void sweep(const struct shape *first, const struct shape *end, int64_t size)
{
    bool sound = true;

    for (const struct shape *shape = first; shape < end; shape++)
        for (enum store_kind kind = 0; kind < STORE_KINDS; kind++)
            if (store_is_available(kind) && bench_is_wanted(bench_format("%s %s", store_names[kind], shape->name).text))
                sound = results_measure(kind, shape, size) && sound;
    if (!sound)
        bench_fail("a call failed; its column is marked from there on");
}

static void plain(int64_t size)
{
    sweep(&shapes[0], &shapes[1], size);
}

static void other_shapes(int64_t size)
{
    sweep(&shapes[1], &shapes[SHAPES], size);
}

struct stalls {
    enum store_kind kind;
    int64_t size;
};

static void stalls_on_store(void *data)
{
    const struct stalls *stalls = data;

    measure_stalls(stalls->kind, stalls->size);
}

static void stalls(int64_t size)
{
    bool sound = true;

    for (enum store_kind kind = 0; kind < STORE_KINDS; kind++)
        if (store_is_available(kind))
            sound = bench_wait(bench_fork(stalls_on_store, &(struct stalls){kind, size})) && sound;
    if (!sound)
        bench_fail("a request or a disturbance failed");
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {
        {"calls", plain, BENCH_SIZES}, {"shapes", other_shapes, {100000}}, {"stalls", stalls, {10000, 1000000}}};

    results_begin();
    int status = bench_main(argc, argv, rows, BENCH_COUNT(rows));
    results_print();
    return status;
}
