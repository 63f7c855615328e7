/* Single durable writes, from one process and from eight. */
#include "harness/harness.h"
#include "peer/queue.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

constexpr int WRITERS = 8;
constexpr int RECORD_SIZE = 128;
constexpr int RAW_SIZE = 1 << 20;
constexpr int ROUND_MS = 200;

/* One connection to a store. Its events are all due at one time, later than any other. */
struct writer {
    const struct kind *kind;
    const char *path;
    int64_t due;
    int64_t serial; /* rises by WRITERS, so that no two writers add the same args */
    wpcron *cron;
    struct peer *peer;
    int file;
};

struct kind {
    void (*open)(struct writer *writer);
    void (*write)(struct writer *writer);
    void (*undo)(struct writer *writer, int64_t written); /* checks that all arrived, and restores the size */
    void (*close)(struct writer *writer);
};

static void our_open(struct writer *writer)
{
    writer->cron = bench_open(writer->path);
    BENCH_EQUAL(wpcron_next_scheduled(writer->cron, "written", NULL), 0);
}

static void our_write(struct writer *writer)
{
    json_t *args = json_pack("[I]", (json_int_t)writer->serial);

    BENCH_TRUE(args != NULL);
    BENCH_OK(wpcron_schedule_single_event(writer->cron, writer->due, "written", args));
    json_decref(args);
}

static void our_undo(struct writer *writer, int64_t written)
{
    BENCH_EQUAL(wpcron_unschedule_hook(writer->cron, "written"), written);
}

static void our_close(struct writer *writer)
{
    bench_close(writer->cron);
}

static void sqlite_open(struct writer *writer)
{
    writer->peer = peer_open(writer->path, PEER_BY_TIME);
}

static void sqlite_write(struct writer *writer)
{
    peer_add(writer->peer, &(struct peer_job){"written", "[12345]", writer->due}, 1);
}

static void sqlite_undo(struct writer *writer, int64_t written)
{
    BENCH_EQUAL(peer_remove_at(writer->peer, writer->due), written);
}

static void sqlite_close(struct writer *writer)
{
    peer_close(writer->peer);
}

static void raw_open(struct writer *writer)
{
    static const char page[4096];

    writer->file = open(writer->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    /* A page at a time: one large write can leave large pages in the cache, which are slower to write back. */
    for (size_t offset = 0; offset < RAW_SIZE; offset += sizeof page)
        BENCH_EQUAL(write(writer->file, page, sizeof page), sizeof page);
    BENCH_EQUAL(fsync(writer->file), 0);
}

static void raw_write(struct writer *writer)
{
    char record[RECORD_SIZE];
    off_t offset = writer->serial / WRITERS * RECORD_SIZE % RAW_SIZE;

    memset(record, 'x', sizeof record);
    BENCH_EQUAL(pwrite(writer->file, record, sizeof record, offset), sizeof record);
    BENCH_EQUAL(fdatasync(writer->file), 0);
}

static void raw_close(struct writer *writer)
{
    close(writer->file);
}

static const struct kind ours = {our_open, our_write, our_undo, our_close};
static const struct kind sqlite = {sqlite_open, sqlite_write, sqlite_undo, sqlite_close};
static const struct kind raw = {raw_open, raw_write, NULL, raw_close};

static struct writer new_writer(const struct kind *kind, const char *path)
{
    return (struct writer){.kind = kind, .path = path, .due = bench_future() + BENCH_SPREAD};
}

static struct bench_path filled_database(int64_t size)
{
    struct bench_path path = bench_new_path();
    struct peer *peer = peer_open(path.text, PEER_BY_TIME);

    peer_fill(peer, bench_settings.ours_only ? 1 : size, bench_future());
    peer_close(peer);
    return path;
}

/* The last write ends past the deadline, so a rate leaves it out. */
static int64_t write_until(struct writer *writer, double deadline)
{
    int64_t written = 0;

    do {
        writer->serial += WRITERS;
        writer->kind->write(writer);
        written++;
    } while (bench_now() < deadline);
    return written;
}

static double write_alone(void *data)
{
    struct writer *writer = data;
    double start = bench_now();
    int64_t written = write_until(writer, start + ROUND_MS * 1e-3);
    double elapsed = bench_now() - start;

    if (writer->kind->undo != NULL)
        writer->kind->undo(writer, written);
    return elapsed / (double)written;
}

static void one_writer(int64_t size)
{
    struct bench_path paths[] = {bench_filled_store(size), bench_new_path(), filled_database(size)};
    struct writer writers[] = {new_writer(&ours, paths[0].text), new_writer(&raw, paths[1].text),
                               new_writer(&sqlite, paths[2].text)};
    const struct bench_side sides[] = {{"", write_alone, &writers[0]},
                                       {"raw fdatasync", write_alone, &writers[1]},
                                       {"SQLite", write_alone, &writers[2]}};
    double medians[BENCH_COUNT(sides)];

    for (size_t i = 0; i < BENCH_COUNT(writers); i++)
        writers[i].kind->open(&writers[i]);
    bench_interleave(sides, BENCH_COUNT(sides), medians);
    for (size_t i = 0; i < BENCH_COUNT(writers); i++)
        writers[i].kind->close(&writers[i]);
    for (size_t i = 1; i < BENCH_COUNT(sides); i++)
        bench_report(&(struct bench_result){.work = "One durable write",
                                            .size = size,
                                            .ours = medians[0],
                                            .peer_name = sides[i].name,
                                            .peer = medians[i],
                                            .ratio_goal = writers[i].kind == &raw ? 0.85 : 0});
}

/* Processes that last through all the rounds, each with its own connection. */
struct crew {
    struct writer writer;
    int channels[WRITERS];
    pid_t members[WRITERS];
    int new_channel; /* the far end, for the member being started */
};

struct order {
    enum {
        WRITE,
        UNDO,
        QUIT
    } what;
    double deadline;
    int64_t written;
};

static void obey(void *data)
{
    struct crew *crew = data;
    struct writer *writer = &crew->writer;
    struct order order = {WRITE, 0, 0};

    writer->kind->open(writer);
    while (order.what != QUIT) {
        BENCH_EQUAL(write(crew->new_channel, &order.written, sizeof order.written), sizeof order.written);
        BENCH_EQUAL(read(crew->new_channel, &order, sizeof order), sizeof order);
        if (order.what == WRITE)
            order.written = write_until(writer, order.deadline);
        else if (order.what == UNDO)
            writer->kind->undo(writer, order.written);
    }
    writer->kind->close(writer);
}

static void give(const struct crew *crew, int members, struct order order)
{
    for (int i = 0; i < members; i++)
        BENCH_EQUAL(write(crew->channels[i], &order, sizeof order), sizeof order);
}

static int64_t collect(const struct crew *crew, int members)
{
    int64_t total = 0;

    for (int i = 0; i < members; i++) {
        int64_t written = 0;

        BENCH_EQUAL(read(crew->channels[i], &written, sizeof written), sizeof written);
        total += written;
    }
    return total;
}

static void hire(struct crew *crew)
{
    for (int i = 0; i < WRITERS; i++) {
        int ends[2];

        BENCH_EQUAL(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
        crew->channels[i] = ends[0];
        crew->new_channel = ends[1];
        crew->writer.serial = i;
        crew->members[i] = bench_fork(obey, crew);
        close(ends[1]);
    }
    collect(crew, WRITERS);
}

static void dismiss(const struct crew *crew)
{
    give(crew, WRITERS, (struct order){.what = QUIT});
    for (int i = 0; i < WRITERS; i++)
        bench_join(crew->members[i]);
}

/* Counts the writes within a fixed time, so that SQLite is not charged for a last writer's sleep. */
static double write_together(void *data)
{
    const struct crew *crew = data;
    double span = 2 * ROUND_MS * 1e-3;

    give(crew, WRITERS, (struct order){.what = WRITE, .deadline = bench_now() + span});
    int64_t written = collect(crew, WRITERS);
    give(crew, 1, (struct order){.what = UNDO, .written = written});
    collect(crew, 1);
    /* All take in that removal now, or the next round would time it. */
    give(crew, WRITERS, (struct order){.what = UNDO});
    collect(crew, WRITERS);
    return span / (double)(written > WRITERS ? written - WRITERS : 1);
}

static void eight_writers(int64_t size)
{
    struct bench_path store = bench_filled_store(size);
    struct bench_path database = filled_database(size);
    struct crew our_crew = {.writer = new_writer(&ours, store.text)};
    struct crew peer_crew = {.writer = new_writer(&sqlite, database.text)};

    hire(&our_crew);
    hire(&peer_crew);
    bench_compare("Durable writes from 8 processes", size, (struct bench_side){"", write_together, &our_crew},
                  (struct bench_side){"SQLite", write_together, &peer_crew}, 4);
    dismiss(&peer_crew);
    dismiss(&our_crew);
}

int main(int argc, char **argv)
{
    static const struct bench_row rows[] = {{"one", one_writer, BENCH_SIZES}, {"eight", eight_writers, BENCH_SIZES}};

    return bench_main(argc, argv, rows, BENCH_COUNT(rows));
}
