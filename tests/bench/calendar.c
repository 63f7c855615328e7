/* The next run of a cron expression. wpcron_preview() parses its expression on every call, so the cost of one
 * more run is the difference between a long preview and a short one, and the rest of the short one is parsing. */
#include "harness/harness.h"

#include <wpcron/queue.h>

constexpr int CALLS = 4000;
constexpr int MORE_RUNS = 20;
constexpr int YEAR = 365 * 86400;

enum {
    NEXT,
    PARSE
};

struct preview {
    const char *expression;
    const char *zone;
};

/* From starts all over the coming year, so that changes of offset are among them. */
static double time_previews(const struct preview *preview, size_t count)
{
    int64_t now = bench_future();
    double start = bench_cpu_time();

    for (uint64_t i = 0; i < CALLS; i++) {
        int64_t times[1 + MORE_RUNS];
        int64_t after = now + (int64_t)(bench_scramble(i) % YEAR);

        BENCH_EQUAL(wpcron_preview(preview->expression, preview->zone, after, times, count), count);
        BENCH_TRUE(times[0] > after);
    }
    return (bench_cpu_time() - start) / CALLS;
}

static struct bench_costs split_costs(void *data)
{
    double one = time_previews(data, 1);
    double next = (time_previews(data, 1 + MORE_RUNS) - one) / MORE_RUNS;

    return (struct bench_costs){{[NEXT] = next, [PARSE] = one - next}};
}

static void measure_in(const char *zone, double limit)
{
    static const char *const expressions[] = {"*/5 * * * *", "30 2 * * *",    "*/15 9-17 * * mon-fri",
                                              "0 0 L * *",   "0 9 * * fri#3", "0 0 29 2 *"};
    const char *place = zone != NULL ? zone : "UTC";
    struct bench_samples parsing = {0};

    for (size_t i = 0; i < BENCH_COUNT(expressions); i++) {
        struct bench_text work = bench_format("Next run of `%s` in %s", expressions[i], place);
        struct preview preview = {expressions[i], zone};
        struct bench_costs costs;

        bench_interleave_stages(&(struct bench_staged_side){split_costs, &preview}, 1, &costs);
        bench_report(&(struct bench_result){.work = work.text, .ours = costs.of[NEXT], .limit = limit});
        bench_add(&parsing, costs.of[PARSE]);
    }
    bench_report(&(struct bench_result){.work = bench_format("Parsing one of them in %s, median", place).text,
                                        .ours = bench_percentile(&parsing, 50)});
    bench_free_samples(&parsing);
}

static void in_utc(int64_t)
{
    measure_in(NULL, 250e-9);
}

static void in_zone(int64_t)
{
    measure_in("America/New_York", 500e-9);
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"utc", in_utc, {0}}, {"zone", in_zone, {0}}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
