/* Adding and removing callbacks, and a hook's policy. */
#include "api/handle.h"

enum {
    MOST_RETRIES = 1000,
    MOST_REPLAYED = 1000
};

static int check_hook(const wpcron *cron, const char *hook)
{
    return cron ? check_name(text_of(hook), "the hook") : fail_no_handle();
}

/* Tells the state what this handle can run, as the registry has it by then. */
static int set_local(wpcron *cron, struct text hook, const wpcron_policy *policy)
{
    struct ledger *ledger = &cron->ledger;

    ledger_lock(ledger);
    int error = state_set_local(&ledger->state, hook, hooks_has(&cron->hooks, hook, NULL), policy);
    ledger_reconsider(ledger);
    if (ledger->loaded && state_settle(&ledger->state) != 0)
        ledger_unload(ledger);
    return (int)ledger_leave(ledger, error);
}

static int bind_action(struct binding *binding, const wpcron *cron, const char *hook, wpcron_action *action)
{
    binding->filter = ACTION;
    binding->hook = text_of(hook);
    binding->action = action;
    return action ? check_hook(cron, hook) : fail_null("the action");
}

int wpcron_add_action(wpcron *cron, const char *hook, wpcron_action *action, void *data, int priority)
{
    struct binding binding = {.data = data, .priority = priority};
    int error = bind_action(&binding, cron, hook, action);

    if (error || (error = hooks_add(&cron->hooks, &binding)))
        return error;
    error = set_local(cron, binding.hook, NULL);
    if (error)
        hooks_remove(&cron->hooks, &binding);
    return error ? fail_memory() : 0;
}

int wpcron_remove_action(wpcron *cron, const char *hook, wpcron_action *action, void *data, int priority)
{
    struct binding binding = {.data = data, .priority = priority};
    int error = bind_action(&binding, cron, hook, action);

    if (error || (error = hooks_remove(&cron->hooks, &binding)))
        return error;
    set_local(cron, binding.hook, NULL); /* the hook is known, so this needs no memory */
    return hooks_await(&cron->hooks, binding.serial);
}

int wpcron_has_action(wpcron *cron, const char *hook, wpcron_action *action)
{
    int error = check_hook(cron, hook);

    return error ? error : hooks_has(&cron->hooks, text_of(hook), action);
}

int wpcron_do_action(wpcron *cron, const char *hook, const json_t *args)
{
    char failure[ERROR_SIZE];
    struct subject subject;
    int result = subject_open(&subject, cron, hook, args);
    wpcron_event event = {
        .hook = hook, .priority = DEFAULT_PRIORITY, .status = WPCRON_STATUS_IN_PROGRESS, .attempt = 1};

    if (result == 0) {
        char room[128];
        struct buffer key = BUFFER_ON(room);
        buffer_integer(&key, "", (int64_t)(os_random() >> 1));
        buffer_byte(&key, '\0');
        event.idempotency_key = room;
        event.timestamp = ledger_now(&cron->ledger);
        event.args = args ? json_incref((json_t *)args) : json_array();
        result = event.args ? hooks_run(&cron->hooks, cron, &event, failure) : fail_memory();
        json_decref(event.args);
    }
    subject_close(&subject);
    return result > 0 && failure[0] ? wpcron_fail(WPCRON_FAILED, "%s", failure) : result;
}

static int bind_filter(struct binding *binding, const wpcron *cron, const char *name, wpcron_filter *filter)
{
    if (!cron || !name || !filter)
        return fail_null(!cron ? "the handle" : !name ? "the filter's name" : "the filter");

    int index = word_index(FILTER_NAMES, text_of(name));
    binding->filter = (enum filter)index;
    binding->function = filter;
    return index < 0 ? wpcron_fail(WPCRON_INVALID_ARGUMENT, "\"%.80s\" is none of the filters: %s", name, FILTER_NAMES)
                     : 0;
}

int wpcron_add_filter(wpcron *cron, const char *name, wpcron_filter *filter, void *data, int priority)
{
    struct binding binding = {.data = data, .priority = priority};
    int error = bind_filter(&binding, cron, name, filter);

    return error ? error : hooks_add(&cron->hooks, &binding);
}

int wpcron_remove_filter(wpcron *cron, const char *name, wpcron_filter *filter, void *data, int priority)
{
    struct binding binding = {.data = data, .priority = priority};
    int error = bind_filter(&binding, cron, name, filter);

    if (!error)
        error = hooks_remove(&cron->hooks, &binding);
    return error ? error : hooks_await(&cron->hooks, binding.serial);
}

int wpcron_set_policy(wpcron *cron, const char *hook, const wpcron_policy *policy)
{
    wpcron_policy chosen = {0};
    int error = check_hook(cron, hook);

    if (error)
        return error;
    if (policy)
        chosen = *policy;

    const int64_t times[] = {chosen.backoff, chosen.max_backoff, chosen.time_limit_ms, chosen.grace,
                             chosen.concurrency};
    bool valid = chosen.retries >= 0 && chosen.retries <= MOST_RETRIES && chosen.replay >= 0 &&
                 chosen.replay <= MOST_REPLAYED && chosen.missed <= WPCRON_MISSED_SKIP;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        valid = valid && times[i] >= 0 && times[i] <= LAST_TIMESTAMP;
    if (!valid)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT,
                           "a value in the policy is negative or too large; retries and replay "
                           "go up to 1,000");
    return set_local(cron, text_of(hook), &chosen);
}
