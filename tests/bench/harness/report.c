/* Results as lines of a Markdown table. */
#include "harness.h"

#include <stdarg.h>
#include <stdio.h>

struct bench_text bench_format(const char *format, ...)
{
    struct bench_text result;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

/* Three significant digits, and never an exponent. */
static struct bench_text format_number(double value, const char *suffix)
{
    int decimals = (value < 99.95) + (value < 9.995);

    if (value >= 1000)
        return bench_format("%s%s", bench_format_count((int64_t)value).text, suffix);
    return bench_format("%.*f%s", decimals, value, suffix);
}

struct bench_text bench_format_cost(double cost, enum bench_unit unit)
{
    static const char *const times[] = {" ns", " us", " ms", " s"};
    static const char *const sizes[] = {" B", " kB", " MB", " GB"};
    size_t step = 0;

    if (unit == BENCH_SHARE)
        return format_number(cost * 100, "%");
    if (unit == BENCH_SECONDS)
        cost *= 1e9;
    for (; cost >= 999.5 && step + 1 < BENCH_COUNT(times); step++)
        cost /= 1000;
    return format_number(cost, unit == BENCH_SECONDS ? times[step] : sizes[step]);
}

struct bench_text bench_format_count(int64_t count)
{
    struct bench_text groups = {""};

    for (; count >= 1000; count /= 1000)
        groups = bench_format(",%03d%s", (int)(count % 1000), groups.text);
    return bench_format("%lld%s", (long long)count, groups.text);
}

void bench_print_heading(void)
{
    printf("| Work | Size | Ours | Peer | Ratio | Goal | Result |\n|---|--:|--:|---|--:|---|---|\n");
}

void bench_report(const struct bench_result *result)
{
    struct bench_text peer = {""};
    struct bench_text ratio = {""};
    struct bench_text goal = {""};
    const char *verdict = "";

    if (result->peer > 0 && result->ours > 0) {
        peer = bench_format("%s %s", result->peer_name, bench_format_cost(result->peer, result->unit).text);
        ratio = format_number(result->peer / result->ours, "x");
        if (result->ratio_goal > 0) {
            goal = bench_format("at least %gx", result->ratio_goal);
            verdict = result->peer >= result->ours * result->ratio_goal ? "met" : "MISSED";
        }
    }
    if (result->limit > 0) {
        goal = bench_format("at most %s", bench_format_cost(result->limit, result->unit).text);
        verdict = result->ours <= result->limit ? "met" : "MISSED";
    }
    printf("| %s | %s | %s | %s | %s | %s | %s |\n", result->work,
           result->size > 0 ? bench_format_count(result->size).text : "",
           bench_format_cost(result->ours, result->unit).text, peer.text, ratio.text, goal.text, verdict);
    (void)fflush(stdout);
}

void bench_compare(const char *work, int64_t size, struct bench_side ours, struct bench_side peer, double ratio_goal)
{
    double medians[2];

    bench_interleave((struct bench_side[]){ours, peer}, 2, medians);
    bench_report(&(struct bench_result){.work = work,
                                        .size = size,
                                        .ours = medians[0],
                                        .peer_name = peer.name,
                                        .peer = medians[1],
                                        .ratio_goal = ratio_goal});
}
