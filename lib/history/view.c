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

int view_fill(struct view *view, const struct finished *finished)
{
    struct scan note = scan_of(finished->note);
    wpcron_run *run = &view->run;

    json_decref(view->message);
    json_decref(run->log);
    view->message = finished->note.size ? scan_json(&note) : NULL;
    run->log = note.at < note.end ? scan_json(scan_next(&note)) : json_array();
    run->number = finished->number;
    run->outcome = outcome_name(finished->outcome);
    run->started_ms = finished->started_ms;
    run->duration_us = finished->duration_us;
    run->trigger = finished->trigger.bytes;
    run->runner = finished->runner.bytes;
    run->message = json_string_value(view->message);
    if (!run->message)
        run->message = "";

    int error = scan_check(&note, finished->note);
    if (!error)
        error = run->log ? copy_fill(&view->copy, &finished->event, finished->status) : fail_memory();
    if (!error)
        error = copy_parse(&view->copy);
    run->event = view->copy.event;
    return error;
}

int view_read(struct view *view, struct text line)
{
    struct finished run;
    int error = line_read(line, &run, &view->room);

    return error ? error : view_fill(view, &run);
}

void view_free(struct view *view)
{
    json_decref(view->message);
    json_decref(view->run.log);
    copy_free(&view->copy);
}
