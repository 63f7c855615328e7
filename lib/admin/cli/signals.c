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

static bool is_heeded(const sigset_t *pending, int number)
{
    struct sigaction action;

    return sigismember(pending, number) == 1 && sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN;
}

bool signals_pending(void)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && (is_heeded(&pending, SIGTERM) || is_heeded(&pending, SIGINT));
}

void signals_deliver(void)
{
    sigset_t signals = stopping();
    sigset_t before;

    pthread_sigmask(SIG_UNBLOCK, &signals, &before);
    signals_release(&before);
}

bool signals_wait(int64_t timeout_ms)
{
    sigset_t signals = stopping();
    struct timespec timeout = {.tv_sec = (time_t)(timeout_ms / 1000), .tv_nsec = (long)(timeout_ms % 1000 * NS_PER_MS)};

    return sigtimedwait(&signals, NULL, &timeout) > 0;
}
