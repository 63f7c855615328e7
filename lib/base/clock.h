/* The system's clocks, and waiting by them. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
#define SECONDS_PER_DAY INT64_C(86400)
#define LAST_TIMESTAMP INT64_C(253402300799) /* the end of the year 9999 */
#define NEVER (INT64_C(1) << 61)             /* later than any time, and safe to add to */

int64_t clock_wall_ms(void);
int64_t clock_monotonic_ns(void);
void clock_sleep_ns(int64_t duration);

/* A condition variable for clock_wait(). */
void clock_init_condition(pthread_cond_t *condition);
/* Waits until signalled or until a monotonic deadline, which may be NEVER; false once that has passed. */
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline_ns);

#endif
