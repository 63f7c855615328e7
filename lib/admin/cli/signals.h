/* SIGTERM and SIGINT, held back and waited for, so that no handler is needed. */
#ifndef ADMIN_CLI_SIGNALS_H
#define ADMIN_CLI_SIGNALS_H

#include <signal.h>
#include <stdint.h>

/* For this thread and those that it goes on to start. */
void signals_hold(sigset_t *before);
/* A signal that is still pending then takes its usual course. */
void signals_release(const sigset_t *before);
/* Whether one that is not ignored is being held. */
bool signals_pending(void);
/* Lets those take their course, which unless the host handles them ends the process. */
void signals_deliver(void);
/* Takes one, if it comes in time. */
bool signals_wait(int64_t timeout_ms);

#endif
