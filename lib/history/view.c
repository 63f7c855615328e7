/* A finished run as a host sees it. */
#include "history/history.h"

#include "base/error.h"

int line_read(struct text line, struct finished *run, struct finished_room *room)
{
    struct scan scan = scan_of(line);

    room->event.trusted = true;
    finished_read_head(&scan, run);
    finished_read_rest(&scan, run, room);
    return scan_check(&scan, line);
}

static const char *keep(char room[LONGEST_NAME + 1], struct text name)
{
    if (name.size)
        memcpy(room, name.bytes, name.size);
    room[name.size] = '\0';
    return room;
}

int view_fill(struct view *view, const struct finished *finished)
{
    struct scan note = scan_of(finished->note);

    json_decref(view->message);
    json_decref(view->run.log);
    view->message = finished->note.size ? scan_json(&note) : NULL;
    view->run.log = note.at < note.end ? scan_json(scan_next(&note)) : json_array();

    int error = scan_check(&note, finished->note);
    if (!error)
        error = view->run.log ? copy_fill(&view->copy, &finished->event, finished->status) : fail_memory();
    if (!error)
        error = copy_parse(&view->copy);
    view->run = (wpcron_run){
        .number = finished->number,
        .event = view->copy.event,
        .outcome = outcome_name(finished->outcome),
        .started_ms = finished->started_ms,
        .duration_us = finished->duration_us,
        .trigger = keep(view->names[0], finished->trigger),
        .runner = keep(view->names[1], finished->runner),
        .message = json_is_string(view->message) ? json_string_value(view->message) : "",
        .log = view->run.log,
    };
    return error;
}

int view_read(struct view *view, struct text line)
{
    struct finished_room room;
    struct finished run;
    int error = line_read(line, &run, &room);

    return error ? error : view_fill(view, &run);
}

void view_free(struct view *view)
{
    json_decref(view->message);
    json_decref(view->run.log);
    copy_free(&view->copy);
}
