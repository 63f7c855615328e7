/* When a series runs next, and what becomes of the runs that it missed. */
#include "runner/pass.h"

#include "calendar/calendar.h"

enum {
    DEFAULT_REPLAY = 10,
    DEFAULT_GRACE = 300,
    UNREADABLE_WAIT = 3600
};

int series_compile(struct rule *rule)
{
    return rule->cron.size && !rule->calendar ? calendar_open(&rule->calendar, rule->cron.bytes, rule->timezone.bytes)
                                              : 0;
}

int64_t series_after(const struct rule *rule, int64_t interval, int64_t anchor, int64_t after)
{
    if (rule->calendar)
        return calendar_next(rule->calendar, after);

    int64_t next = after + interval - ((after - anchor) % interval + interval) % interval;
    return next <= LAST_TIMESTAMP ? next : 0;
}

/* A name that is no longer registered goes on at the stored interval. */
static int64_t current_interval(const struct pass *pass, const struct state *state, const struct rule *rule)
{
    const char *name = rule->schedule.bytes;
    int64_t interval = 0;

    if (*name && !rule->cron.size && !(interval = schedule_built_in(name)) &&
        !(interval = schedules_interval(pass->schedules, name)))
        interval = schedules_interval(state->settings[SCHEDULES], name);
    return interval ? interval : rule->interval;
}

/* The earliest of the last `count` times from `first` to `now`. */
OUT_OF_LINE static int64_t first_replayed(const struct rule *rule, int64_t interval, int64_t first, int64_t now,
                                          int64_t count)
{
    if (!rule->calendar)
        return first + max_i64((now - first) / interval + 1 - count, 0) * interval;

    for (int64_t span = 60 * count;; span *= 2) {
        int64_t from = now - span < first ? first : calendar_next(rule->calendar, now - span);
        int64_t found = 0;

        for (int64_t time = from; time && time <= now; time = calendar_next(rule->calendar, time)) {
            if (++found > count)
                from = calendar_next(rule->calendar, from);
        }
        if (found >= count || now - span < first)
            return from;
    }
}

static void decline(struct batch *batch, struct item *item, enum outcome outcome, const char *message)
{
    item->stage = ITEM_DECLINED;
    item->outcome = outcome;
    batch_note(batch, item, message, (struct text){0});
}

/* The time of the run that is claimed, or 0 if it is skipped; and in `*next` that of the one after it. */
static int64_t choose_times(const struct event *event, int64_t interval, int64_t now, int64_t *next)
{
    const wpcron_policy *policy = &event->lane->hook->policy;
    const struct rule *rule = event->rule;
    int64_t timestamp = event->timestamp;
    bool replays = policy->missed == WPCRON_MISSED_REPLAY;

    if (event->resume) {
        *next = replays || event->resume > now ? event->resume : series_after(rule, interval, event->resume, now);
        return timestamp;
    }
    if (replays)
        timestamp = first_replayed(rule, interval, timestamp, now, policy->replay ? policy->replay : DEFAULT_REPLAY);
    *next = series_after(rule, interval, timestamp, replays ? timestamp : now);

    int64_t late = now - (policy->grace ? policy->grace : DEFAULT_GRACE);
    if (policy->missed != WPCRON_MISSED_SKIP || timestamp >= late)
        return timestamp;

    int64_t latest = series_after(rule, interval, timestamp, late - 1);
    return latest <= now ? latest : 0;
}

int series_advance(struct pass *pass, struct state *state, struct changes *changes, struct event *event,
                   struct item *item, int64_t *next)
{
    int64_t now = max_i64(changes->now, event->timestamp);
    int error = series_compile(event->rule);

    item->started_ms = now * 1000; /* in case it is declined */
    if (error == WPCRON_NO_MEMORY)
        return error;
    if (error) { /* the series must outlast a zone that this machine lacks */
        decline(pass->next, item, FAILED, wpcron_error_message());
        *next = min_i64(now + UNREADABLE_WAIT, LAST_TIMESTAMP);
        return 0;
    }

    int64_t interval = current_interval(pass, state, event->rule);
    int64_t timestamp = choose_times(event, interval, now, next);
    if (!timestamp) {
        decline(pass->next, item, SKIPPED, "it was missed, and its hook's policy is to skip");
        timestamp = event->timestamp;
    }
    if (interval != event->rule->interval || timestamp != event->timestamp) {
        struct draft draft;
        event_draft(event, &draft);
        draft.interval = interval;
        draft.timestamp = timestamp;
        changes_put(changes, state, &draft);
    }
    return 0;
}
