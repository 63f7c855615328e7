/* The endpoints for crontabs, pingers and monitors. They ignore the query, where a token or ?doing_wp_cron may be. */
#include "admin/web/exchange.h"

#include "admin/prometheus.h"

#include <wpcron/queue.h>

#define CRITICAL 2

int answer_trigger(struct exchange *exchange)
{
    exchange->response->sequel = SEQUEL_SPAWN;
    return respond(exchange, 200, "text/plain");
}

int answer_health(struct exchange *exchange)
{
    json_t *report = NULL;
    int level = wpcron_health(exchange->web->cron, &report);

    if (level < 0)
        return respond_error(exchange, level);
    return respond_json(exchange, level == CRITICAL ? 503 : 200, report);
}

int answer_metrics(struct exchange *exchange)
{
    int result = prometheus_render(exchange->web->cron, &exchange->body);

    if (result < 0)
        return respond_error(exchange, result);
    return respond(exchange, 200, PROMETHEUS_CONTENT_TYPE);
}
