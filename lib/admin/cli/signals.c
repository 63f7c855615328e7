#include "admin/cli/signals.h"

#include "base/clock.h"

#include <stddef.h>
#include <time.h>

static sigset_t stopping(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

void signals_hold(sigset_t *before)
{
    sigset_t signals = stopping();

    pthread_sigmask(SIG_BLOCK, &signals, before);
}

void signals_release(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

bool signals_pending(void)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && (sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1);
}

bool signals_wait(int64_t timeout_ms)
{
    sigset_t signals = stopping();
    struct timespec timeout = {.tv_sec = (time_t)(timeout_ms / 1000), .tv_nsec = (long)(timeout_ms % 1000 * NS_PER_MS)};

    return sigtimedwait(&signals, NULL, &timeout) > 0;
}
