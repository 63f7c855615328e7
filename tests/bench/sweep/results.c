/* The sweep's figures, and how far each is from what it might be.
 *
 * A call's yardstick is its own cost on the same store with 20 plain events, plus a microsecond (the timer's
 * noise and a few cache misses), plus an allowance for each event if it has to go through them all. */
#include "sweep.h"

#include <stdlib.h>

enum {
    MOST_CALLS = 160,
    MOST_TABLES = 4 * SHAPES + 1,
    BASE_SIZE = 20,
    WORST_GAPS = 60
};

struct table {
    const struct shape *shape;
    int64_t size;
    bool measured[STORE_KINDS];
    double costs[STORE_KINDS][MOST_CALLS]; /* 0: not reached */
};

struct column {
    struct table *table;
    enum store_kind kind;
};

struct gap {
    struct column column;
    size_t call;
    double yardstick;
    double ratio;
};

static const struct call *calls[MOST_CALLS];
static size_t call_count;
static struct table *tables; /* shared with the rows; the first is the yardstick's */

void results_begin(void)
{
    const struct call *const lists[] = {reading_calls, writing_calls, running_calls, admin_calls};

    for (size_t i = 0; i < BENCH_COUNT(lists); i++) {
        for (const struct call *call = lists[i]; call->name != NULL; call++) {
            BENCH_TRUE(call_count < MOST_CALLS);
            calls[call_count++] = call;
        }
    }
    tables = bench_share(MOST_TABLES * sizeof *tables);
    tables[0].shape = &shapes[0];
    tables[0].size = BASE_SIZE;
}

static struct table *find_table(const struct shape *shape, int64_t size)
{
    struct table *table = tables;

    while (table->shape != NULL && (table->shape != shape || table->size != size))
        BENCH_TRUE(++table < tables + MOST_TABLES);
    table->shape = shape;
    table->size = size;
    return table;
}

static void measure_column(void *data)
{
    const struct column *column = data;
    struct table *table = column->table;
    struct bench_text work = bench_format("Fill, an event: %s, %s", store_names[column->kind], table->shape->name);
    struct site site;

    site_open(&site, column->kind, table->shape, table->size, WPCRON_SPAWN_INLINE);
    bench_report(
        &(struct bench_result){.work = work.text, .size = site.size, .ours = site.fill_time / (double)site.size});
    for (size_t i = 0; i < call_count; i++)
        table->costs[column->kind][i] = time_call(&site, calls[i]);
    site_close(&site);
}

static bool measure_once(struct column column)
{
    if (column.table->measured[column.kind])
        return true;
    column.table->measured[column.kind] = true;
    return bench_wait(bench_fork(measure_column, &column));
}

bool results_measure(enum store_kind kind, const struct shape *shape, int64_t size)
{
    bool has_yardstick = measure_once((struct column){&tables[0], kind});

    return measure_once((struct column){find_table(shape, size), kind}) && has_yardstick;
}

static void print_table(const struct table *table)
{
    struct bench_text names = {""};
    struct bench_text rule = {""};

    for (int kind = 0; kind < STORE_KINDS; kind++) {
        if (table->measured[kind]) {
            names = bench_format("%s %s |", names.text, store_names[kind]);
            rule = bench_format("%s--:|", rule.text);
        }
    }
    if (names.text[0] == '\0')
        return;
    printf("| %s events, %s |%s\n|---|%s\n", bench_format_count(table->size).text, table->shape->name, names.text,
           rule.text);
    for (size_t i = 0; i < call_count; i++) {
        printf("| %s |", calls[i]->name);
        for (int kind = 0; kind < STORE_KINDS; kind++) {
            double cost = table->costs[kind][i];

            if (table->measured[kind])
                printf(" %s |", cost > 0 ? bench_format_cost(cost, BENCH_SECONDS).text : "FAILED");
        }
        printf("\n");
    }
    printf("\n");
}

static double allowance_per_event(enum store_kind kind, unsigned flags)
{
    if ((flags & CALL_SCANS) != 0 || ((flags & CALL_WRITES) != 0 && kind == STORE_OPTION))
        return 1e-6;
    /* With only two callbacks, even a read gets a copy of the whole option. */
    return kind == STORE_OPTION ? 20e-9 : 0;
}

static struct gap gap_of(struct column column, size_t call)
{
    double allowance = allowance_per_event(column.kind, calls[call]->flags) * (double)column.table->size;
    double yardstick = tables[0].costs[column.kind][call] + 1e-6 + allowance;

    return (struct gap){column, call, yardstick, column.table->costs[column.kind][call] / yardstick};
}

/* A call's worst gap on one store, of all its sizes and shapes: one cause then takes one line. */
static struct gap worst_gap(enum store_kind kind, size_t call)
{
    struct gap worst = {.ratio = 0};

    for (struct table *table = tables + 1; table < tables + MOST_TABLES && table->shape != NULL; table++) {
        struct gap gap = gap_of((struct column){table, kind}, call);

        if (gap.ratio > worst.ratio)
            worst = gap;
    }
    return worst;
}

static int worse_first(const void *left, const void *right)
{
    double first = ((const struct gap *)left)->ratio;
    double second = ((const struct gap *)right)->ratio;

    return (first < second) - (first > second);
}

static void print_gaps(void)
{
    struct gap *gaps = bench_allocate(STORE_KINDS * call_count, sizeof *gaps);
    size_t count = 0;

    for (int kind = 0; kind < STORE_KINDS; kind++)
        for (size_t call = 0; call < call_count; call++)
            gaps[count++] = worst_gap((enum store_kind)kind, call);
    qsort(gaps, count, sizeof *gaps, worse_first);
    if (gaps[0].ratio > 0)
        printf("| Worst gaps | Store | Shape | Events | Cost | Yardstick | Gap |\n|---|---|---|--:|--:|--:|--:|\n");
    for (const struct gap *gap = gaps; gap < gaps + WORST_GAPS && gap->ratio > 0; gap++)
        printf("| %s | %s | %s | %s | %s | %s | %.1fx |\n", calls[gap->call]->name, store_names[gap->column.kind],
               gap->column.table->shape->name, bench_format_count(gap->column.table->size).text,
               bench_format_cost(gap->yardstick * gap->ratio, BENCH_SECONDS).text,
               bench_format_cost(gap->yardstick, BENCH_SECONDS).text, gap->ratio);
    free(gaps);
}

void results_print(void)
{
    for (const struct table *table = tables; table < tables + MOST_TABLES && table->shape != NULL; table++)
        print_table(table);
    print_gaps();
}
