#include "state/changes.h"

void changes_begin(struct changes *changes, const struct state *state, uint64_t token, bool history)
{
    struct buffer *text = &changes->text;

    buffer_reset(text);
    changes->count = changes->interrupted = 0;
    changes->last_id = state->last_id;
    changes->lease = 0;
    changes->wake = changes->bulk = false;
    buffer_integer(text, "{\"version\":", FORMAT_VERSION);
    buffer_hex(text, ",\"token\":", token);
    buffer_integer(text, ",\"time\":", changes->now);
    if (!history)
        buffer_literal(text, ",\"history\":0");
    buffer_literal(text, ",\"changes\":[");
}

int changes_end(struct changes *changes)
{
    buffer_literal(&changes->text, "]}");
    return buffer_check(&changes->text);
}

/* `opening` has a comma first, which the first change does without. */
static const char *next(struct changes *changes, const char *opening)
{
    return changes->count++ ? opening : opening + 1;
}

void changes_put(struct changes *changes, struct state *state, const struct draft *draft)
{
    if (!changes->wake && draft->timestamp <= changes->horizon) {
        const struct lane *lane = lane_find(state, draft);
        const struct entry *first = lane ? sorted_first(&lane->events) : NULL;
        changes->wake = !first || first->major > draft->timestamp;
    }
    draft_write(&changes->text, next(changes, ",[\"put\","), draft);
    buffer_byte(&changes->text, ']');
}

static void add_numbers(struct changes *changes, const char *opening, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_integer(&changes->text, i ? "," : next(changes, opening), numbers[i]);
}

static void add_change(struct changes *changes, const char *opening, const int64_t *numbers, size_t count)
{
    add_numbers(changes, opening, numbers, count);
    buffer_byte(&changes->text, ']');
}

void changes_cancel(struct changes *changes, int64_t id)
{
    add_change(changes, ",[\"cancel\",", &id, 1);
}

void changes_claim(struct changes *changes, const struct terms *terms, const int64_t *pairs, size_t count)
{
    terms_write(&changes->text, next(changes, ",[\"claim\","), terms);
    for (size_t i = 0; i < 2 * count; i++)
        buffer_integer(&changes->text, i ? "," : "", pairs[i]);
    buffer_literal(&changes->text, "]}]");
}

void changes_renew(struct changes *changes, int64_t lease, int64_t renewed_ms, int64_t beat_ms)
{
    add_change(changes, ",[\"renew\",", (int64_t[]){lease, renewed_ms, beat_ms}, 3);
}

void changes_finish(struct changes *changes, int64_t lease, const struct ending *ending)
{
    struct buffer *text = &changes->text;

    /* A run of changes for one lease names it once. */
    add_numbers(changes, ",[\"finish\",",
                (int64_t[]){lease == changes->lease ? 0 : lease, ending->id, ending->started_ms, ending->duration_us},
                4);
    changes->lease = lease;
    if (ending->outcome != COMPLETE || ending->note.size) {
        buffer_integer(text, ",", ending->retry_at);
        buffer_string(text, ",", text_of(outcome_name(ending->outcome)));
        changes->wake |= ending->retry_at && ending->retry_at <= changes->horizon;
    }
    if (ending->note.size) {
        buffer_byte(text, ',');
        buffer_add(text, ending->note.bytes, ending->note.size);
    }
    buffer_byte(text, ']');
}

void changes_release(struct changes *changes, int64_t lease, int64_t id)
{
    add_change(changes, ",[\"release\",", (int64_t[]){lease == changes->lease ? 0 : lease, id}, 2);
    changes->lease = lease;
    changes->wake = true;
}

void changes_set(struct changes *changes, enum section section, const char *name, const json_t *value)
{
    buffer_string(&changes->text, next(changes, ",[\"set\","), word_at(SECTION_NAMES, (int)section));
    buffer_string(&changes->text, ",", text_of(name));
    buffer_json(&changes->text, ",", value);
    buffer_byte(&changes->text, ']');
    changes->wake |= section <= PAUSED_GROUPS;
}

void changes_segment(struct changes *changes, const struct segment *segment)
{
    segment_write(&changes->text, next(changes, ",[\"segment\","), segment);
    buffer_byte(&changes->text, ']');
}

static void add_bare(struct changes *changes, const char *change)
{
    change = next(changes, change);
    buffer_add(&changes->text, change, strlen(change));
}

void changes_clock(struct changes *changes)
{
    add_bare(changes, ",[\"clock\"]");
}

void changes_fold(struct changes *changes)
{
    add_bare(changes, ",[\"fold\"]");
}
