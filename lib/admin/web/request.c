/* Reads a request: its headers, where it came from, and its parameters. */
#include "admin/web/exchange.h"

#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

const char *wpcron_request_header(const wpcron_request *request, const char *name)
{
    if (!request || !request->headers || !name)
        return NULL;
    for (size_t i = 0; i < request->header_count; i++)
        if (request->headers[i].name && strcasecmp(request->headers[i].name, name) == 0)
            return request->headers[i].value;
    return NULL;
}

bool request_is(const wpcron_request *request, const char *method)
{
    return strcmp(request->method, method) == 0;
}

bool request_is_json(const wpcron_request *request)
{
    const char *type = wpcron_request_header(request, "Content-Type");

    return type && strcspn(type, "; \t") == strlen(JSON_TYPE) && strncasecmp(type, JSON_TYPE, strlen(JSON_TYPE)) == 0;
}

/* Browsers send Sec-Fetch-Site only over HTTPS and to loopback, and Origin with every POST; no page can forge either.
 * A client that sends neither is no browser, and so carries nobody else's credentials. */
bool request_is_foreign(const wpcron_web *web, const wpcron_request *request)
{
    const char *site = wpcron_request_header(request, "Sec-Fetch-Site");
    const char *origin = wpcron_request_header(request, "Origin");
    const char *host = wpcron_request_header(request, "Host");

    if (site)
        return strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
    if (!origin)
        return false;
    if (web->origin[0])
        return strcasecmp(origin, web->origin) != 0;
    const char *authority = strstr(origin, "://");
    return !authority || !host || strcasecmp(authority + 3, host) != 0;
}

/* Appends form-encoded text, decoded, and a NUL. */
static int decode(struct buffer *decoded, const char *at, const char *end)
{
    size_t start = decoded->size;

    for (; at < end; at++) {
        char byte = *at;
        if (byte == '+') {
            byte = ' ';
        } else if (byte == '%') {
            if (end - at < 3 || !isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
                return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the query has a %% without two hexadecimal digits");
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        if (byte == '\0')
            return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the query holds a NUL");
        buffer_byte(decoded, byte);
    }
    buffer_byte(decoded, '\0');
    if (decoded->failed)
        return fail_memory();
    if (!text_is_utf8(text_of(decoded->bytes + start)))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the query is not UTF-8");
    return 0;
}

static int set_parameter(json_t *parameters, const char *key, const char *value)
{
    /* That one is for the host's authorization callback. */
    if (strcmp(key, "token") == 0)
        return 0;
    if (json_object_get(parameters, key))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the query gives \"%s\" twice", key);
    return json_object_set_new(parameters, key, json_string(value)) == 0 ? 0 : fail_memory();
}

static int read_pair(json_t *parameters, const char *at, const char *end)
{
    const char *equals = memchr(at, '=', (size_t)(end - at));
    char room[256];
    struct buffer decoded = BUFFER_ON(room);
    int result = decode(&decoded, at, equals ? equals : end);
    size_t key_size = decoded.size;

    if (result == 0)
        result = decode(&decoded, equals ? equals + 1 : end, end);
    if (result == 0)
        result = set_parameter(parameters, decoded.bytes, decoded.bytes + key_size);
    buffer_free(&decoded);
    return result;
}

static int read_query(struct text query, json_t **parameters)
{
    int result = 0;

    *parameters = json_object();
    if (!*parameters)
        return fail_memory();
    for (size_t at = 0; result == 0 && at < query.size;) {
        size_t size = strcspn(query.bytes + at, "&");
        if (size > 0)
            result = read_pair(*parameters, query.bytes + at, query.bytes + at + size);
        at += size + 1;
    }
    return result;
}

static int read_body(const wpcron_request *request, json_t **parameters)
{
    json_error_t error;

    /* jansson can survive a failed allocation with a character missing. */
    errno = 0;
    *parameters = json_loadb(request->body ? request->body : "", request->body_size, JSON_REJECT_DUPLICATES, &error);
    if (errno == ENOMEM)
        return fail_memory();
    if (!*parameters)
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the body is not a JSON object: %s, at byte %d", error.text,
                           error.position);
    if (!json_is_object(*parameters))
        return wpcron_fail(WPCRON_INVALID_ARGUMENT, "the body is not a JSON object but an array");
    return 0;
}

int request_parameters(const struct exchange *exchange, json_t **parameters)
{
    int result = read_query(exchange->query, parameters);

    if (result == 0 && request_is(exchange->request, "POST")) {
        /* Ignoring a condition there would widen the change. */
        if (json_object_size(*parameters) > 0) {
            result = wpcron_fail(WPCRON_INVALID_ARGUMENT, "a POST takes its fields in the body, not in the query");
        } else {
            json_decref(*parameters);
            result = read_body(exchange->request, parameters);
        }
    }
    if (result < 0) {
        json_decref(*parameters);
        *parameters = NULL;
    }
    return result;
}
