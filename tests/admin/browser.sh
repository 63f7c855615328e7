#!/bin/sh
# The admin page in headless Chromium: tests/browser. CHROMIUM names the browser if it is not on PATH.

CHROMIUM=${CHROMIUM:-$(command -v chromium || command -v chromium-browser)}
export CHROMIUM
if [ -z "$CHROMIUM" ] || [ ! -d tests/browser/node_modules ] || [ ! -x "${WPCRON_BUILD:-build}/tests/browser/host" ]; then
    echo 'Skipped the browser tests: they need Chromium, npm and libmicrohttpd (make deps test)'
    exit 0
fi
exec node --test --test-reporter=spec tests/browser/*.test.js
