/* Adding and removing callbacks, and a hook's policy. */
#include "api/handle.h"

#include <stdio.h>

enum {
    MOST_RETRIES = 1000,
    MOST_REPLAYED = 1000
};

static int check_hook(const wpcron *cron, const char *hook)
{
    return cron ? check_string(hook, "the hook") : fail_no_handle();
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

static int change_binding(wpcron *cron, struct binding *binding, enum change change)
{
    int error = hooks_change(&cron->hooks, binding, change);

    if (error)
        return error;
    if (binding->filter == ACTION)
        error = set_local(cron, binding->hook, NULL); /* needs memory only for a hook that is new */
    if (change == REMOVE)
        return hooks_await(&cron->hooks, binding->serial);
    if (!error)
        return 0;
    hooks_change(&cron->hooks, binding, REMOVE);
    return fail_memory();
}

static int change_action(wpcron *cron, const char *hook, wpcron_action *action, void *data, int priority,
                         enum change change)
{
    struct binding binding = {ACTION, priority, text_of(hook), (any_function *)action, data, 0};
    int error = action ? check_hook(cron, hook) : fail_null("the action");

    return error ? error : change_binding(cron, &binding, change);
}

int wpcron_add_action(wpcron *cron, const char *hook, wpcron_action *action, void *data, int priority)
{
    return change_action(cron, hook, action, data, priority, ADD);
}

int wpcron_remove_action(wpcron *cron, const char *hook, wpcron_action *action, void *data, int priority)
{
    return change_action(cron, hook, action, data, priority, REMOVE);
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
        char key[24];
        snprintf(key, sizeof key, "%lld", (long long)(os_random() >> 1));
        event.idempotency_key = key;
        event.timestamp = ledger_now(&cron->ledger);
        event.args = args ? json_incref((json_t *)args) : json_array();
        struct named name = {subject.key.hook, text_hash(subject.key.hook, cron->hooks.seed)};
        result = event.args ? hooks_run(&cron->hooks, cron, &event, &name, failure) : fail_memory();
        json_decref(event.args);
        if (result > 0 && failure[0])
            result = wpcron_fail(WPCRON_FAILED, "%s", failure);
    }
    subject_close(&subject);
    return result;
}

static int change_filter(wpcron *cron, const char *name, wpcron_filter *filter, void *data, int priority,
                         enum change change)
{
    struct binding binding = {0, priority, {0}, (any_function *)filter, data, 0};

    if (!cron || !name || !filter)
        return fail_missing(cron, name ? "the filter" : "the filter's name");

    int index = word_index(FILTER_NAMES, text_of(name));
    if (index < 0)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "\"%.80s\" is none of the filters: %s", name, FILTER_NAMES);
    binding.filter = (enum filter)index;
    return change_binding(cron, &binding, change);
}

int wpcron_add_filter(wpcron *cron, const char *name, wpcron_filter *filter, void *data, int priority)
{
    return change_filter(cron, name, filter, data, priority, ADD);
}

int wpcron_remove_filter(wpcron *cron, const char *name, wpcron_filter *filter, void *data, int priority)
{
    return change_filter(cron, name, filter, data, priority, REMOVE);
}

static bool is_up_to(int64_t value, int64_t highest)
{
    return value >= 0 && value <= highest;
}

static bool is_valid(const wpcron_policy *policy)
{
    return is_up_to(policy->retries, MOST_RETRIES) && is_up_to(policy->replay, MOST_REPLAYED) &&
           policy->concurrency >= 0 && policy->missed <= WPCRON_MISSED_SKIP &&
           is_up_to(policy->backoff, LAST_TIMESTAMP) && is_up_to(policy->max_backoff, LAST_TIMESTAMP) &&
           is_up_to(policy->time_limit_ms, LAST_TIMESTAMP) && is_up_to(policy->grace, LAST_TIMESTAMP);
}

int wpcron_set_policy(wpcron *cron, const char *hook, const wpcron_policy *policy)
{
    const wpcron_policy *chosen = policy ? policy : &(wpcron_policy){0};
    int error = check_hook(cron, hook);

    if (error)
        return error;
    if (!is_valid(chosen))
        return fail_argument("a policy's value is negative or too large; retries and replay go up to 1,000");
    return set_local(cron, text_of(hook), chosen);
}
