/* The JSON API and the CSV exports: the operations' rows, rendered. */
#include "admin/web/exchange.h"

#include "admin/csv.h"
#include "admin/operations/operations.h"
#include "base/error.h"

#include <stdlib.h>
#include <time.h>

#define DEFAULT_ROWS 50
#define MOST_ROWS 1000

int answer_session(struct exchange *exchange)
{
    json_t *session =
        json_pack("{ss ss sb sb}", "title", exchange->web->title, "version", WPCRON_VERSION, "change",
                  is_allowed(exchange, WPCRON_ACCESS_CHANGE), "trigger", is_allowed(exchange, WPCRON_ACCESS_TRIGGER));

    return respond_json(exchange, 200, session);
}

/* A list in JSON is always a page of it, so that no request costs a million rows. */
static int bound_limit(json_t *parameters)
{
    const char *given = json_string_value(json_object_get(parameters, "limit"));
    char *end = NULL;

    if (!given)
        return json_object_set_new(parameters, "limit", json_integer(DEFAULT_ROWS)) == 0 ? 0 : fail_memory();
    long limit = strtol(given, &end, 10);
    if (*end || limit < 1 || limit > MOST_ROWS)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "limit must be from 1 to %d", MOST_ROWS);
    return 0;
}

/* JavaScript's parser rounds large integers and reads 1.0 as 1, so args also travel as text. */
static int add_args_text(json_t *row)
{
    const json_t *args = json_object_get(row, "args");
    char room[256];
    struct buffer text = BUFFER_ON(room);

    if (!args)
        return 0;
    buffer_format(&text, "&", args);
    int result = buffer_check(&text);
    if (result == 0 && json_object_set_new(row, "args_text", json_stringn(text.bytes, text.size)) < 0)
        result = fail_memory();
    buffer_free(&text);
    return result;
}

static int add_json_row(json_t *row, void *data)
{
    struct buffer *body = data;
    int result = buffer_check(body);

    if (result == 0)
        result = add_args_text(row);
    if (result == 0)
        buffer_format(body, body->bytes[body->size - 1] == '[' ? "&" : ",\n&", row);
    return result;
}

int answer_operation(struct exchange *exchange, const char *name)
{
    wpcron *cron = exchange->web->cron;
    json_t *parameters = NULL;
    int64_t result = request_parameters(exchange, &parameters);

    if (result == 0 && (strcmp(name, "event.list") == 0 || strcmp(name, "history.list") == 0))
        result = bound_limit(parameters);
    if (result == 0) {
        buffer_format(&exchange->body, "{\"now\":#,\"rows\":[", wpcron_now(cron));
        result = operation_run(cron, name, parameters, add_json_row, &exchange->body);
        buffer_literal(&exchange->body, "]}\n");
    }
    json_decref(parameters);
    if (result < 0)
        return respond_error(exchange, result);
    if (strcmp(name, "event.run") == 0 || strcmp(name, "history.retry") == 0)
        exchange->response->sequel = SEQUEL_TICK;
    return respond(exchange, 200, JSON_TYPE);
}

struct sheet {
    const char *operation;
    const char *disposition;
    const char *const *fields;
    struct buffer *output;
};

/* Adds a time in a form that people and spreadsheets read. */
static int add_utc(json_t *row, const char *key, json_int_t seconds)
{
    time_t moment = (time_t)seconds;
    struct tm parts;
    char text[32] = "";

    if (gmtime_r(&moment, &parts))
        strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
    return json_object_set_new(row, key, json_string(text)) == 0 ? 0 : fail_memory();
}

static int add_csv_row(json_t *row, void *data)
{
    const struct sheet *sheet = data;
    const json_t *started = json_object_get(row, "started_ms");
    int result = add_utc(row, "time_utc", json_integer_value(json_object_get(row, "time")));

    if (result == 0 && started)
        result = add_utc(row, "started_utc", json_integer_value(started) / 1000);
    if (result < 0)
        return result;
    csv_row(sheet->output, sheet->fields, row);
    return buffer_check(sheet->output);
}

static int answer_csv(struct exchange *exchange, struct sheet sheet)
{
    json_t *parameters = NULL;
    int64_t result = request_parameters(exchange, &parameters);

    if (result == 0) {
        sheet.output = &exchange->body;
        csv_header(sheet.output, sheet.fields);
        result = operation_run(exchange->web->cron, sheet.operation, parameters, add_csv_row, &sheet);
    }
    json_decref(parameters);
    if (result >= 0)
        result = buffer_check(&exchange->body);
    if (result < 0)
        return respond_error(exchange, result);
    response_header(exchange, "Content-Disposition", sheet.disposition);
    return respond(exchange, 200, "text/csv; charset=utf-8");
}

int answer_events_csv(struct exchange *exchange)
{
    static const char *const fields[] = {"id",   "hook",     "args",  "time_utc", "time",   "schedule", "interval",
                                         "cron", "timezone", "group", "priority", "status", "paused",   NULL};

    return answer_csv(exchange, (struct sheet){"event.list", "attachment; filename=cron-events.csv", fields, NULL});
}

int answer_history_csv(struct exchange *exchange)
{
    static const char *const fields[] = {"number",  "id",      "hook",     "args",        "group",       "status",
                                         "outcome", "attempt", "time_utc", "started_utc", "duration_us", "trigger",
                                         "runner",  "message", "log",      NULL};

    return answer_csv(exchange, (struct sheet){"history.list", "attachment; filename=cron-history.csv", fields, NULL});
}
