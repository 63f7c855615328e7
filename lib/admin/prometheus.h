/* A schedule's counts and health in Prometheus's text format. */
#ifndef ADMIN_PROMETHEUS_H
#define ADMIN_PROMETHEUS_H

#include "base/buffer.h"

#include <wpcron.h>

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Appends the metrics, and returns what wpcron_health() does: 0, 1, 2 or an error code. */
int prometheus_render(wpcron *cron, struct buffer *output);

#endif
