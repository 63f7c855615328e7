/* The rules of running, for the simulation: a list of jobs, searched from end to end. Where a fault leaves more than
 * one state possible, the model looks at the store, and accepts only those. */
#ifndef SUPPORT_MODEL_H
#define SUPPORT_MODEL_H

#include "actions.h"

enum {
    LEASE = 60,
    MOST_JOBS = 1024
};

/* A job's args are its place in the list. */
struct job {
    int64_t id;
    const char *hook; /* "once" runs at most once */
    int priority;
    int64_t due;
    int64_t interval;
    int64_t asked; /* the timestamp that was last given for it, and so its phase */
    enum {
        JOB_OVER,
        JOB_WAITING,
        JOB_RAN,     /* and the store does not show that yet */
        JOB_CANCELED /* and perhaps still claimed */
    } stage;
    bool claimed;   /* the store shows it as running, outside any pass */
    int mishaps;    /* passes that met a fault and left it so */
    int64_t ran_at; /* by the model's `travelled` */
    int64_t ran_clock;
    int64_t latest;   /* the furthest that the clock has been in its life */
    int64_t set_back; /* and the most that it has been behind that */
    int occurrences;
    char key[64];
};

struct model {
    int seed;
    int step;
    struct job jobs[MOST_JOBS];
    int count;
    bool paused; /* the hook "b" */
    int64_t now;
    int64_t travelled; /* seconds forward on either clock, by which a lease can run out */
};

#define EXPECT(model, condition) model_expect((model), (condition), #condition, __FILE__, __LINE__)

/* Fails with the seed and the step. */
void model_expect(const struct model *model, bool holds, const char *condition, const char *file, int line);
bool model_is_due(const struct model *model, const struct job *job);
/* An action is called: checks that it may be. */
struct job *model_run(struct model *model, const wpcron_event *event);
/* Between calls. `faulty` says that a pass has just met a fault. */
void model_compare(struct model *model, wpcron *cron, bool faulty);
/* At the end: no run is recorded twice, and none is missing but for a cause. */
void model_compare_history(const struct model *model, wpcron *cron);

#endif
