#include "base/clock.h"

#include "base/text.h"

#include <errno.h>
#include <time.h>

static struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){.tv_sec = nanoseconds / NS_PER_SECOND, .tv_nsec = nanoseconds % NS_PER_SECOND};
}

int64_t clock_wall_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / NS_PER_MS;
}

int64_t clock_monotonic_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void clock_sleep_ns(int64_t duration)
{
    struct timespec span = timespec_of(duration);

    nanosleep(&span, NULL);
}

void clock_init_condition(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;

    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns)
{
    struct timespec deadline = timespec_of(min_i64(deadline_ns, INT32_MAX * NS_PER_SECOND));

    return pthread_cond_timedwait(condition, mutex, &deadline) != ETIMEDOUT;
}
