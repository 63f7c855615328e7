#include "state/state.h"

#include <stdlib.h>

/* The numbers come first, in the order of struct terms. */
#define KEYS "id started renewed length beat machine pid alone once runner trigger runs steps"

enum {
    RUNNER = offsetof(struct terms, runner) / sizeof(int64_t),
    TRIGGER,
    RUNS
};

struct lease *state_lease(const struct state *state, int64_t id)
{
    struct lease *lease = state->leases;

    while (lease && lease->terms.id != id)
        lease = lease->next;
    return lease;
}

struct claim *lease_claim(const struct state *state, struct lease *lease, int64_t id)
{
    struct claim *claim = lease->finger;

    if (claim->id != id && (++claim == lease->claims + lease->count || claim->id != id)) {
        const struct event *event = state_event(state, id);
        if (!event || !(claim = event->claim) || claim->lease != lease)
            return NULL;
    }
    lease->finger = claim;
    return claim->event ? claim : NULL;
}

void terms_write(struct buffer *buffer, const struct terms *terms, const char *list)
{
    buffer_byte(buffer, '{');
    for (int key = 0; key < RUNNER; key++) {
        int64_t number = *number_at(terms, (size_t)key * sizeof number);
        if (number)
            buffer_format(buffer, "$:#,", word_at(KEYS, key), number);
    }
    buffer_format(buffer, "\"runner\":$,\"trigger\":$,$:[", terms->runner, terms->trigger, text_of(list));
}

struct lease *lease_read(struct scan *scan)
{
    struct lease *lease = calloc(1, sizeof *lease);
    struct buffer claims = {0};
    int key = 0;

    if (!lease) {
        scan_fail_memory(scan);
        return NULL;
    }
    for (scan_open(scan, '{'); (key = scan_key(scan, KEYS)) >= 0;) {
        if (key < RUNNER) {
            *number_at(&lease->terms, (size_t)key * sizeof(int64_t)) = scan_number(scan);
        } else if (key < RUNS) {
            *(key == RUNNER ? &lease->terms.runner : &lease->terms.trigger) =
                name_read(scan, lease->names[key - RUNNER]);
        } else {
            struct claim claim = {.lease = lease};
            for (scan_open(scan, '['); scan_element(scan);) {
                claim.id = scan_step(scan, key == RUNS ? 0 : claim.id, LAST_ID);
                claim.timestamp = scan_next_integer(scan, LAST_TIMESTAMP);
                buffer_add(&claims, &claim, sizeof claim);
            }
        }
    }
    lease->claims = lease->finger = (struct claim *)claims.bytes;
    lease->count = claims.size / sizeof(struct claim);
    if (claims.failed)
        scan_fail_memory(scan);
    if (!scan->problem)
        return lease;
    lease_free(lease);
    return NULL;
}

void lease_free(struct lease *lease)
{
    free(lease->claims);
    free(lease);
}
