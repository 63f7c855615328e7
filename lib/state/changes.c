#include "state/changes.h"

enum {
    BEYOND_THE_CACHE = 30000, /* keys */
    FEW_CHANGES = 16,         /* past which a needless waking costs less than finding out */
    LONGEST_LIST = 64         /* completions, which become one line of the history */
};

void changes_begin(struct changes *changes, const struct state *state, uint64_t token, bool history)
{
    struct buffer *text = &changes->text;

    buffer_reset(text);
    changes->count = changes->interrupted = 0;
    changes->last_id = state->last_id;
    changes->lease = 0;
    changes->put = (struct origin){0};
    changes->completed.end = 0;
    changes->wake = changes->bulk = false;
    buffer_format(text, "{\"version\":#,\"token\":^,\"time\":#@,\"changes\":[", (int64_t)FORMAT_VERSION, token,
                  changes->now, history ? TEXT("") : TEXT(",\"history\":0"));
}

int changes_end(struct changes *changes)
{
    buffer_literal(&changes->text, "]}");
    return buffer_check(&changes->text);
}

/* `format` has a comma first, which the first change does without. */
OUT_OF_LINE static const char *next(struct changes *changes, const char *format)
{
    return changes->count++ ? format : format + 1;
}

void changes_put(struct changes *changes, struct state *state, const struct draft *draft)
{
    struct key key;

    if (!changes->wake && draft->timestamp <= changes->horizon) {
        const struct lane *lane = changes->count < FEW_CHANGES ? lane_find(state, draft) : NULL;
        const struct entry *first = lane ? sorted_first(&lane->events) : NULL;
        changes->wake = !first || first->major > draft->timestamp;
    }
    if (state->keys.count > BEYOND_THE_CACHE) {
        key_make(state, draft->hook, draft->args, &key);
        table_prefetch(&state->keys, key.hash); /* to arrive while the store is busy */
    }
    if (changes->count++)
        buffer_byte(&changes->text, ',');
    buffer_byte(&changes->text, '[');
    draft_write_short(&changes->text, draft, WHOLE_EVENT, changes->put);
    changes->put = (struct origin){draft->id, draft->timestamp};
}

void changes_cancel(struct changes *changes, int64_t id)
{
    buffer_format(&changes->text, next(changes, ",[\"cancel\",#]"), id);
}

void changes_claim(struct changes *changes, const struct terms *terms, struct text steps)
{
    buffer_format(&changes->text, next(changes, ",[\"claim\","));
    terms_write(&changes->text, terms, "steps");
    steps.size--;
    buffer_format(&changes->text, "@]}]", steps);
}

void changes_renew(struct changes *changes, int64_t lease, int64_t renewed_ms, int64_t beat_ms)
{
    buffer_format(&changes->text, next(changes, ",[\"renew\",#,#,#]"), lease, renewed_ms, beat_ms);
}

/* A run of changes for one lease names it once, and then says 0. */
static int64_t name_lease(struct changes *changes, int64_t lease)
{
    bool same = lease == changes->lease;

    changes->lease = lease;
    return same ? 0 : lease;
}

/* Plain successes that began in the same millisecond make one list. */
static void complete(struct changes *changes, int64_t lease, const struct ending *ending)
{
    struct buffer *text = &changes->text;

    if (changes->completed.end == text->size && !text->failed && lease == changes->lease &&
        ending->started_ms == changes->completed.started_ms && ++changes->completed.count < LONGEST_LIST) {
        text->bytes[text->size - 1] = ',';
    } else {
        buffer_format(text, next(changes, ",[\"complete\",#,#,"), name_lease(changes, lease), ending->started_ms);
        changes->completed.id = changes->completed.count = 0;
        changes->completed.started_ms = ending->started_ms;
    }
    buffer_item(text, ending->id - changes->completed.id);
    buffer_item(text, ending->duration_us);
    buffer_close(text);
    changes->completed.id = ending->id;
    changes->completed.end = text->size;
}

void changes_finish(struct changes *changes, int64_t lease, const struct ending *ending)
{
    if (ending->outcome == COMPLETE && !ending->note.size) {
        complete(changes, lease, ending);
        return;
    }
    buffer_format(&changes->text, next(changes, ",[\"finish\",#,#,#,#,#"), name_lease(changes, lease), ending->id,
                  ending->started_ms, ending->duration_us, ending->retry_at);
    outcome_write(&changes->text, ending->outcome, ending->note);
    buffer_byte(&changes->text, ']');
    changes->wake |= ending->retry_at && ending->retry_at <= changes->horizon;
}

void changes_release(struct changes *changes, int64_t lease, int64_t id)
{
    buffer_format(&changes->text, next(changes, ",[\"release\",#,#]"), name_lease(changes, lease), id);
    changes->wake = true;
}

void changes_set(struct changes *changes, enum section section, const char *name, const json_t *value)
{
    buffer_format(&changes->text, next(changes, ",[\"set\",$,$,&]"), word_at(SECTION_NAMES, (int)section),
                  text_of(name), value);
    changes->wake |= section <= PAUSED_GROUPS;
}

void changes_segment(struct changes *changes, const struct segment *segment)
{
    segment_write(&changes->text, next(changes, ",[\"segment\","), segment);
    buffer_byte(&changes->text, ']');
}

void changes_clock(struct changes *changes)
{
    buffer_format(&changes->text, next(changes, ",[\"clock\"]"));
}

void changes_fold(struct changes *changes)
{
    buffer_format(&changes->text, next(changes, ",[\"fold\"]"));
}
