/* A finished run as a host sees it. */
#include "history/history.h"

#include "base/error.h"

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

int view_each(struct text lines, wpcron *cron, const wpcron_options *options)
{
    struct view view = {0};
    struct runs runs;
    int error = 0;

    for (runs_open(&runs, lines); runs_next(&runs);) {
        int result = view_fill(&view, &runs.run);
        if (result == 0 && options)
            options->observer(cron, &view.run, options->observer_data);
        error = error ? error : result;
    }
    view_free(&view);
    return error ? error : runs_check(&runs);
}

void view_free(struct view *view)
{
    json_decref(view->message);
    json_decref(view->run.log);
    copy_free(&view->copy);
}
