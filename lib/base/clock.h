/* The system's clocks, and waiting by them. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <pthread.h>
#include <stdint.h>

constexpr int64_t NS_PER_US = 1000;
constexpr int64_t NS_PER_MS = 1'000'000;
constexpr int64_t NS_PER_SECOND = 1'000'000'000;
constexpr int64_t SECONDS_PER_DAY = 86400;
constexpr int64_t LAST_TIMESTAMP = 253'402'300'799; /* the end of the year 9999 */
constexpr int64_t NEVER = INT64_C(1) << 61;         /* later than any time, and safe to add to */

int64_t clock_wall_ms(void);
int64_t clock_monotonic_ns(void);
void clock_sleep_ns(int64_t duration);

/* A condition variable for clock_wait(). */
void clock_init_condition(pthread_cond_t *condition);
/* Waits until signalled or until a monotonic deadline, which may be NEVER; false once that has passed. */
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns);

#endif
