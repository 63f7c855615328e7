/* Eight processes as eight hosts, with clocks minutes apart, all scheduling and running on one option. */
#include "postgres/support/proxy.h"
#include "support/actions.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    HOSTS = 8,
    LIVES = 256,
    JOBS = 200000,
    SECONDS = 8192,
    RUNS_KEPT = 8,
    LEASE_MS = 4500, /* outlasts a stall of seconds, but not the 5 s for which a frozen host keeps the lock */
    HOUR_BEFORE = 3600
};

enum answer {
    IN_DOUBT, /* also while the call lasts */
    ACKNOWLEDGED,
    REFUSED
};

/* A job, or an occurrence of the series. */
struct work {
    _Atomic int answer;
    _Atomic int64_t id;
    _Atomic int run_count;
    struct {
        _Atomic int life;
        _Atomic int64_t at_ms;
        _Atomic int64_t timestamp;
    } runs[RUNS_KEPT];
    int endings;   /* in the history */
    bool given_up; /* as a job is whose runner has died three times */
};

/* One process. */
struct life {
    pid_t pid;
    _Atomic int acknowledged;
    _Atomic int running;
    _Atomic bool quiet;
    int64_t struck_ms; /* killed or frozen from then, or 0 */
    int64_t spared_ms; /* until then */
};

static struct world {
    int64_t first_second;
    _Atomic bool ending;
    struct work *_Atomic long_job;
    _Atomic bool baited;       /* the next job to make its first run becomes the bait */
    struct work *_Atomic bait; /* which runs until its host has been struck */
    _Atomic int job_count;
    _Atomic int occurrence_count;
    struct life lives[LIVES];
    struct work jobs[JOBS];
    struct work occurrences[SECONDS];
    struct work *_Atomic first_due[SECONDS];
} *world;

static const int skews[HOSTS] = {0, 0, 0, 1, -120, 120, -300, 420};
static int life_of[HOSTS];
static int life_count;
static int this_life;

/* Stands in for the library's own, so that it cannot see how the other hosts' processes fare. */
uint64_t __wrap_os_machine(void);
uint64_t __wrap_os_machine(void)
{
    return (uint64_t)getpid() << 32;
}

static int64_t skewed_clock(void *skew)
{
    return time(NULL) + *(const int *)skew;
}

static struct work *job_of(const wpcron_event *event)
{
    return &world->jobs[json_integer_value(json_array_get(event->args, 0))];
}

/* By the key, since a host whose clock is behind makes an interrupted occurrence due at an earlier time. */
static struct work *occurrence_of(const wpcron_event *event)
{
    long number = strtol(strrchr(event->idempotency_key, '-') + 1, NULL, 10);
    int64_t second = event->timestamp - world->first_second;

    assert_in_range(number, 0, SECONDS - 1);
    assert_in_range(second, 0, SECONDS - 1);
    if (event->attempt == 1)
        assert_null(atomic_exchange(&world->first_due[second], &world->occurrences[number]));
    return &world->occurrences[number];
}

static int run(wpcron *, const wpcron_event *event, void *)
{
    struct work *work = event->interval ? occurrence_of(event) : job_of(event);
    int64_t id = atomic_exchange(&work->id, event->id);
    int place = work->run_count++;

    assert_true(id == 0 || id == event->id); /* else it was stored twice */
    assert_true(place < RUNS_KEPT);
    work->runs[place].life = this_life;
    work->runs[place].timestamp = event->timestamp;
    work->runs[place].at_ms = monotonic_ms();
    world->occurrence_count += event->interval != 0;
    world->lives[this_life].running++;
    sleep_ms(event->id % 16 == 0 ? 20 : 0);
    while (work == world->long_job && !world->ending)
        sleep_ms(5);
    if (!event->interval && event->attempt == 1 && atomic_exchange(&world->baited, false))
        for (world->bait = work; world->bait == work;)
            sleep_ms(1);
    world->lives[this_life].running--;
    return 0;
}

/* Some in a batch, some singly, and some by WordPress's call. All are due by every clock. */
static void schedule_some(wpcron *cron, int round)
{
    wpcron_event events[5];
    int count = round % 4 == 0 ? (int)COUNT_OF(events) : 1;
    int first = atomic_fetch_add(&world->job_count, count);

    assert_true(first + count <= JOBS);
    for (int i = 0; i < count; i++)
        events[i] =
            (wpcron_event){.hook = "job", .args = json_pack("[i]", first + i), .timestamp = world->first_second};
    int64_t result = round % 4 == 1 ? wpcron_schedule_single_event(cron, world->first_second, "job", events[0].args)
                                    : wpcron_enqueue(cron, events, (size_t)count, NULL);
    for (int i = 0; i < count; i++) {
        json_decref(events[i].args);
        if (result != WPCRON_OUTCOME_UNKNOWN)
            world->jobs[first + i].answer = result >= 0 ? ACKNOWLEDGED : REFUSED;
    }
    world->lives[this_life].acknowledged += result >= 0;
}

[[noreturn]] static void be_host(struct site *site, int host)
{
    wpcron *cron = open_real_time(
        site, (wpcron_options){.clock = skewed_clock, .clock_data = (void *)&skews[host], .lease_ms = LEASE_MS});

    assert_ok(wpcron_add_schedule(cron, "second", 1, NULL));
    assert_ok(wpcron_add_action(cron, "job", run, NULL, 10));
    assert_ok(wpcron_add_action(cron, "series", run, NULL, 10));
    WAIT_UNTIL(wpcron_ensure_event(cron, world->first_second, "second", "series", NULL) >= 0);
    assert_ok(wpcron_start(cron, 2));
    for (int round = 0; !world->ending; round++) {
        schedule_some(cron, round);
        sleep_ms(40);
    }
    world->lives[this_life].quiet = true;
    while (!site->released)
        sleep_ms(5);
    assert_ok(wpcron_close(cron));
    _exit(0);
}

static struct life *host_life(int host)
{
    return &world->lives[life_of[host]];
}

static void start_host(struct site *site, int host)
{
    assert_true(life_count < LIVES);
    this_life = life_of[host] = life_count++;
    pid_t child = start_child();
    if (child == 0)
        be_host(site, host);
    host_life(host)->pid = child;
}

static void start_hosts(struct site *site)
{
    if (world)
        munmap(world, sizeof *world);
    world = shared_memory(sizeof *world);
    world->first_second = time(NULL) - HOUR_BEFORE;
    life_count = 0;
    for (int host = 0; host < HOSTS; host++)
        start_host(site, host);
}

/* A job that runs until the end, so that its lease has to hold through whatever happens meanwhile. */
static void start_long_job(struct site *site)
{
    int number = world->job_count++;

    world->long_job = &world->jobs[number];
    add(open_real_time(site, (wpcron_options){0}), .hook = "job", .args = json("[%d]", number),
        .timestamp = world->first_second);
    world->long_job->answer = ACKNOWLEDGED;
    WAIT_UNTIL(world->long_job->run_count > 0);
}

/* Which also shows that no host starves. */
static void await_writes_by_all(int count)
{
    int before[HOSTS];

    for (int host = 0; host < HOSTS; host++)
        before[host] = host_life(host)->acknowledged;
    for (int host = 0; host < HOSTS; host++)
        WAIT_UNTIL(host_life(host)->acknowledged >= before[host] + count);
}

/* A series does not overlap itself, so its occurrences end in order. */
static int note_ending(wpcron *, const wpcron_run *finished, void *next_occurrence)
{
    const wpcron_event *event = &finished->event;
    struct work *work = event->interval ? &world->occurrences[(*(int *)next_occurrence)++] : job_of(event);
    bool ran_then = false;

    for (int i = 0; i < work->run_count; i++)
        ran_then |= work->runs[i].timestamp == event->timestamp;
    work->given_up = event->status == WPCRON_STATUS_FAILED;
    assert_true(work->given_up ? strcmp(finished->outcome, "interrupted") == 0 && event->attempt >= 3 : ran_then);
    work->endings++;
    return 0;
}

/* A run is interrupted if its process was struck before the completion could be stored. */
static int count_undisturbed_runs(const struct work *work)
{
    int count = 0;

    for (int i = 0; i < work->run_count; i++) {
        const struct life *life = &world->lives[work->runs[i].life];
        int64_t at = work->runs[i].at_ms;

        count += at != 0 && !(life->struck_ms && at > life->struck_ms - LEASE_MS && at < life->spared_ms + LEASE_MS);
    }
    return count;
}

/* How many runs were repeats. */
static int check_work(const struct work *work, const char *kind, int number)
{
    bool lost = work->answer == ACKNOWLEDGED && work->run_count == 0;
    bool phantom = work->answer == REFUSED && work->run_count > 0;

    if (lost || phantom || count_undisturbed_runs(work) > !work->given_up || work->endings != (work->run_count > 0))
        fail_msg("%s %d, with answer %d, ran %d times and ended %d times", kind, number, work->answer, work->run_count,
                 work->endings);
    return work->run_count > 1 ? work->run_count - 1 : 0;
}

/* Lets the hosts finish, and holds what ran against what was acknowledged. How many runs were repeats. */
static int settle(struct site *site)
{
    const wpcron_query left = {.status = WPCRON_STATUS_PENDING | WPCRON_STATUS_IN_PROGRESS};
    const wpcron_query done = {.status = WPCRON_STATUS_COMPLETE | WPCRON_STATUS_FAILED};
    wpcron *cron = open_real_time(site, (wpcron_options){0});
    int repeats = 0;

    WAIT_UNTIL(world->occurrence_count >= 3);
    world->ending = true;
    for (int host = 0; host < HOSTS; host++)
        WAIT_UNTIL(host_life(host)->quiet);
    WAIT_UNTIL(wpcron_count(cron, &(wpcron_query){.hook = "series"}) == 1);
    WAIT_UNTIL(wpcron_count(cron, &left) == 1);
    int occurrences = world->occurrence_count; /* the series may be pending only as the repeat of an interrupted run */
    WAIT_UNTIL(world->occurrence_count > occurrences);
    site->released = true;
    for (int host = 0; host < HOSTS; host++)
        assert_int_equal(wait_for_child(host_life(host)->pid), 0);

    assert_true(wpcron_each_run(cron, &done, note_ending, &(int){0}) > 0);
    for (int i = 0; i < world->job_count; i++)
        repeats += check_work(&world->jobs[i], "job", i);
    for (int i = 0; i < SECONDS; i++)
        repeats += check_work(&world->occurrences[i], "occurrence", i);
    assert_result(wpcron_verify(cron), 1);
    print_message("%d jobs, %d runs of the series, %d repeats\n", world->job_count, world->occurrence_count, repeats);
    return repeats;
}

static void without_faults_everything_runs_exactly_once(struct site *site)
{
    start_hosts(site);
    start_long_job(site);
    await_writes_by_all(soak(80, 400));
    assert_int_equal(settle(site), 0);
    for (int i = 0; i < world->job_count; i++)
        assert_int_equal(world->jobs[i].answer, ACKNOWLEDGED);
    assert_int_equal(site->logged, 0);
}

static int strike(int host, int signal)
{
    host_life(host)->struck_ms = host_life(host)->spared_ms = monotonic_ms();
    assert_int_equal(kill(host_life(host)->pid, signal), 0);
    return host;
}

/* One that was just seen in a run, though it may have stored the run's end by now. */
static int find_runner(void)
{
    int host = rand() % HOSTS;

    WAIT_UNTIL(host_life(host = (host + 1) % HOSTS)->running && !host_life(host)->struck_ms);
    return host;
}

/* One that stays in a run for as long as `world->bait` is set. */
static int hold_runner(void)
{
    int host = 0;

    world->bait = NULL;
    world->baited = true;
    WAIT_UNTIL(world->bait);
    while (life_of[host] != world->bait->runs[0].life)
        host++;
    return host;
}

static void kill_runner(struct site *site, int host)
{
    assert_int_equal(wait_for_child(host_life(strike(host, SIGKILL))->pid), -SIGKILL);
    start_host(site, host);
}

static void when_runners_are_killed_only_their_runs_repeat(struct site *site)
{
    start_hosts(site);
    for (int i = 0; i < soak(8, 100); i++) {
        await_writes_by_all(3);
        kill_runner(site, i % 4 ? find_runner() : hold_runner());
    }
    assert_true(settle(site) > 0);
}

static void when_runners_are_frozen_only_their_runs_repeat(struct site *site)
{
    int frozen[3];

    start_hosts(site);
    await_writes_by_all(5);
    for (size_t i = 0; i < COUNT_OF(frozen); i++)
        frozen[i] = strike(i ? find_runner() : hold_runner(), SIGSTOP);
    WAIT_UNTIL(world->bait->run_count > 1);
    world->bait = NULL;
    for (size_t i = 0; i < COUNT_OF(frozen); i++) {
        /* The first may have frozen with the lock, so that no run's end has been stored since. */
        host_life(frozen[i])->struck_ms = host_life(frozen[0])->struck_ms;
        host_life(frozen[i])->spared_ms = monotonic_ms();
        assert_int_equal(kill(host_life(frozen[i])->pid, SIGCONT), 0);
    }
    await_writes_by_all(5);
    assert_true(settle(site) > 0);
}

static void when_connections_are_cut_around_commits_nothing_repeats(struct site *site)
{
    struct proxy *proxy = go_through_proxy(site);

    start_hosts(site);
    start_long_job(site);
    proxy->one_in = 20;
    for (int round = 1; round <= soak(2, 30); round++)
        for (int cut = CUT_BEFORE; cut < CUT_KINDS; cut++)
            WAIT_UNTIL(proxy->cuts[cut] >= 10 * round);
    await_writes_by_all(5);
    proxy->one_in = 0;
    assert_int_equal(settle(site), 0);
}

static void when_the_server_crashes_nothing_is_lost_and_nothing_repeats(struct site *site)
{
    start_hosts(site);
    start_long_job(site);
    for (int i = 0; i < soak(2, 20); i++) {
        await_writes_by_all(10);
        cluster_crash(&cluster);
        sleep_ms(i % 2 ? LEASE_MS + 500 : 0); /* an outage in which every lease runs out */
        cluster_start(&cluster);
    }
    await_writes_by_all(5);
    assert_int_equal(settle(site), 0);
}

int main(void)
{
    const struct site_case cases[] = {
        CASE(without_faults_everything_runs_exactly_once, 0),
        CASE(when_runners_are_killed_only_their_runs_repeat, 0),
        CASE(when_runners_are_frozen_only_their_runs_repeat, 0),
        CASE(when_connections_are_cut_around_commits_nothing_repeats, 0),
        CASE(when_the_server_crashes_nothing_is_lost_and_nothing_repeats, 0),
    };

    return run_on_every_store(cases);
}
