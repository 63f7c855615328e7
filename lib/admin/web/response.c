/* Completes responses: the headers that all of them carry, bodies and errors. */
#include "admin/web/exchange.h"

#include "base/error.h"

/* Trusted Types make the browser refuse any text that a script tries to turn into markup. */
static const wpcron_header guards[] = {
    {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                                "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                                "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

void response_header(struct exchange *exchange, const char *name, const char *value)
{
    wpcron_response *response = exchange->response;

    response->headers[response->header_count++] = (wpcron_header){name, value};
}

int respond_with(struct exchange *exchange, int status, const char *type, struct text body)
{
    response_header(exchange, "Content-Type", type);
    for (size_t i = 0; i < COUNT_OF(guards); i++)
        response_header(exchange, guards[i].name, guards[i].value);
    exchange->response->body = body.bytes ? body.bytes : "";
    exchange->response->body_size = body.size;
    exchange->response->status = status;
    return status;
}

int respond(struct exchange *exchange, int status, const char *type)
{
    if (exchange->body.failed) {
        buffer_free(&exchange->body);
        return respond_with(exchange, 500, JSON_TYPE,
                            TEXT("{\"error\":\"no_memory\",\"message\":\"out of memory\"}\n"));
    }
    exchange->response->owned = exchange->body.bytes;
    return respond_with(exchange, status, type, buffer_text(&exchange->body));
}

int respond_json(struct exchange *exchange, int status, json_t *value)
{
    buffer_reset(&exchange->body);
    if (value)
        buffer_format(&exchange->body, "&\n", value);
    else
        exchange->body.failed = true;
    json_decref(value);
    return respond(exchange, status, JSON_TYPE);
}

int refuse(struct exchange *exchange, int status, const char *error, const char *message)
{
    return respond_json(exchange, status, json_pack("{ss ss}", "error", error, "message", message));
}

static int status_of(int64_t code)
{
    switch (code) {
    case WPCRON_INVALID_ARGUMENT:
    case WPCRON_INVALID_TIMESTAMP:
    case WPCRON_INVALID_SCHEDULE:
    case WPCRON_LIMIT_EXCEEDED:
        return 400;
    case WPCRON_NOT_FOUND:
        return 404;
    case WPCRON_DUPLICATE_EVENT:
    case WPCRON_FILTERED:
        return 409;
    case WPCRON_BUSY:
    case WPCRON_CLOCK_NOT_SET:
    case WPCRON_STORE_FAILED:
        return 503;
    default:
        return 500;
    }
}

int respond_error(struct exchange *exchange, int64_t code)
{
    char message[ERROR_SIZE];

    /* The sentence may quote bad input, or be cut within a character. */
    text_repair(error_copy(message));
    return refuse(exchange, status_of(code), wpcron_error_name(code), message);
}
