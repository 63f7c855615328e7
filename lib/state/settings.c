/* The small part of the state, kept as jansson objects: pauses, stored schedules, what runners have announced,
 * and which hooks are failing. */
#include "state/state.h"

#include "base/error.h"
#include "base/object.h"

enum {
    MOST_FAILING_HOOKS = 256
};

json_t *setting(const struct state *state, enum section section, const char *name)
{
    return state->settings[section] ? json_object_get(state->settings[section], name) : NULL;
}

int settings_set(struct state *state, enum section section, struct text name, json_t *value)
{
    json_t **settings = &state->settings[section];
    const struct hook *hook = section == PAUSED_HOOKS ? state_hook(state, name) : NULL;
    size_t place = 0;

    for (struct lane *lane = NULL; section <= PAUSED_GROUPS && (section != PAUSED_HOOKS || hook) &&
                                   (lane = lanes_next(state, hook, lane, &place));) {
        if (section != PAUSED_GROUPS || text_equal(lane->group, name))
            lane_touch(state, lane);
    }

    json_object_del(*settings, name.bytes); /* first, so that the object is in the order of change */
    return json_is_null(value) ? 0 : object_put(settings, name.bytes, value);
}

void settings_write(struct buffer *buffer, const struct state *state, enum section end)
{
    const char *format = "$:&";

    for (int section = 0; section < (int)end; section++) {
        if (json_object_size(state->settings[section])) {
            buffer_format(buffer, format, word_at(SECTION_NAMES, section), state->settings[section]);
            format = ",$:&";
        }
    }
}

void settings_read(struct scan *scan, struct state *state)
{
    int section = 0;

    for (scan_open(scan, '{'); (section = scan_key(scan, SECTION_NAMES)) >= 0;) {
        json_t *settings = scan_json(scan);
        if (json_is_object(settings)) {
            json_decref(state->settings[section]);
            state->settings[section] = settings;
        } else {
            json_decref(settings);
            scan_fail(scan, "a section of the settings is not an object");
        }
    }
}

OUT_OF_LINE int settings_count_failure(struct state *state, const struct hook *hook, bool failed, int64_t now)
{
    const json_t *earlier = setting(state, FAILURES, hook->name.bytes);
    const char *oldest = NULL;

    if (!failed)
        return earlier ? settings_set(state, FAILURES, hook->name, json_null()) : 0;

    json_int_t count = min_i64(object_integer(earlier, "count"), LAST_ID) + 1;
    json_t *all = state->settings[FAILURES];
    if (!earlier && json_object_size(all) >= MOST_FAILING_HOOKS && object_next(all, &oldest))
        json_object_del(all, oldest);
    return settings_set(state, FAILURES, hook->name, json_pack("{sIsI}", "count", count, "last", (json_int_t)now));
}

bool state_knows_runners(const struct state *state)
{
    return state->fingerprint || json_object_size(state->settings[RUNNERS]);
}

enum callback hook_callback(const struct state *state, const struct hook *hook)
{
    const char *fingerprint = NULL;
    const json_t *runner = NULL;

    if (hook->has_callback)
        return CALLBACK_HERE;
    while ((runner = object_next(state->settings[RUNNERS], &fingerprint))) {
        if (json_object_get(json_object_get(runner, "hooks"), hook->name.bytes))
            return CALLBACK_ELSEWHERE;
    }
    return state_knows_runners(state) ? CALLBACK_NONE : CALLBACK_UNKNOWN;
}

unsigned lane_flags(const struct state *state, const struct lane *lane)
{
    return (lane->paused ? WPCRON_PAUSED : 0U) |
           (hook_callback(state, lane->hook) == CALLBACK_NONE ? WPCRON_UNHANDLED : 0U);
}
