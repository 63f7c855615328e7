#!/bin/sh
# Runs each program in examples/ as its opening comment says.
. tests/support/script.sh

use() {
    example=$build/examples/$1
    [ -x "$example" ] || skip "examples/$1.c was not built"
}

# Starts the example, with its output in `out`; it is killed if the case fails.
start() {
    : >out # or an earlier server's words could be read before the new one's shell has emptied it
    "$example" "$@" >out &
    server=$!
    trap 'kill -KILL $server' EXIT
}

start_server() {
    start "$@"
    wait_until grep -qs '^Listening' out
    url=$(sed -n 's|^Listening on \(http://127.0.0.1:[0-9]*\)/.*|\1|p' out)
}

stop() {
    trap - EXIT
    kill -TERM "$server"
    wait "$server" || fail "the example ended with status $?"
}

request() {
    path=$1
    shift
    curl --silent --show-error --noproxy '*' --max-time 30 "$@" "$url$path"
}

post() {
    request "$1" -X POST -o /dev/null -w '%{http_code}'
}

front_page_has() {
    request / | grep -q "$1"
}

printed_at_least() {
    [ "$(grep -c "$2" out)" -ge "$1" ]
}

hello_greets_once_an_hour() {
    use hello
    "$example" >out
    contains out '^Hello, world! Again in 3[56].. seconds'
    "$example" >out
    same "$(cat out)" ''
    same "$(grep -c '^{"id".*"greet"' schedule/cron.json)" 1
}

hello_is_the_readme_example() {
    # shellcheck disable=SC2016
    sed -n '/^```c$/,/^```$/p' "$root/README.md" | sed '1d; /^```$/,$d' | diff - "$root/examples/hello.c"
}

http_publishes_a_post_across_a_restart() {
    use http
    start_server schedule 0 --no-ticks
    same "$(post '/posts?title=Caf%C3%A9&in=1')" 202
    same "$(post '/posts?title=Caf%C3%A9&in=2')" 409
    same "$(post '/posts?title=Tomorrow&in=86400')" 202
    same "$(post '/posts?title=%FF')" 400
    same "$(post '/posts?title=Late&in=soon')" 400
    same "$(request /)" '{"posts": [], "heartbeats": 0}'
    stop
    start_server schedule 0
    wait_until front_page_has '"posts": \["Café"\]'
    wait_until front_page_has '"heartbeats": [2-9]'
    stop
}

options_table_keeps_the_schedule_in_the_hosts_table() {
    use options-table
    "$example" site.db >out
    contains out '^Checking for updates'
    "$example" site.db >out
    same "$(grep -c '^Checking for updates' out)" 0
    contains out '"check_for_updates"'
}

options_table_passes_the_conformance_suite() {
    use options-table
    "$example" site.db --check >out || fail "$(cat out)"
    contains out '^passed'
}

cgi_answers_and_leaves_the_job_to_a_child() {
    use cgi
    SITE_DIRECTORY=$PWD "$example" >out
    printf 'Content-Type: text/plain\r\n\r\nWelcome.\n' >page
    wait_until test -s sitemap.txt
    cmp out page
}

first_receipts() {
    awk '/^Receipt/ && $2 <= 40 { print $2 }' out | sort -n
}

# A tick that runs out of time leaves the rest to the next visit.
receipts_are_sent() {
    [ "$(first_receipts | wc -l)" -ge 40 ] || { request / >/dev/null && false; }
}

prefork_sends_each_receipt_once() {
    use prefork
    start_server schedule
    request '/[1-40]' --parallel --parallel-immediate --no-progress-meter >answers
    wait_until receipts_are_sent
    stop
    same "$(first_receipts | xargs)" "$(awk '{ print $2 }' answers | sort -nu | xargs)"
}

libuv_runs_a_series_and_what_another_process_adds() {
    use libuv
    [ -x "$build/wpcron" ] || skip "the wpcron program was not built"
    start schedule
    wait_until grep -qs '^two_seconds' out
    "$build/wpcron" --store=schedule event schedule announce --0=hello >/dev/null
    wait_until printed_at_least 1 '^once \["hello"\]'
    wait_until printed_at_least 2 '^two_seconds'
    stop
}

orders_survive_a_crash_and_ship_once() {
    use orders
    "$example" . "O'Brien" --crash >/dev/null || same $? 3
    "$example" . >out
    contains out 'next report is at .*\( 0[01]:30\|-03-[23]. 01:00\) UTC' # once a year, Berlin has no 02:30
    same "$(grep warehouse: out | xargs)" 'warehouse: shipping order 1 warehouse: already shipped order 1'
    same "$(grep -c '^Mail about order 1' out)" 1
    same "$(grep -c '^{"id".*"cron": *"30 2' schedule/cron.json)" 1
}

demo_finishes_the_job_of_a_killed_process() {
    use demo
    "$example" schedule >out
    contains out 'resize_image *attempt 1 interrupted'
    contains out 'resize_image *attempt . complete'
    contains out 'call_webhook *attempt 2 complete'
    contains out 'publish_post *attempt . complete'
}

admin_demo_fills_a_week_of_history() {
    use admin_demo
    [ -x "$build/wpcron" ] || skip "the wpcron program was not built"
    "$example" shop "$build/wpcron" --store=shop --name=shop history --status=failed --format=count >out
    contains out '^[1-9]'
}

run_cases \
    hello_greets_once_an_hour \
    hello_is_the_readme_example \
    http_publishes_a_post_across_a_restart \
    options_table_keeps_the_schedule_in_the_hosts_table \
    options_table_passes_the_conformance_suite \
    cgi_answers_and_leaves_the_job_to_a_child \
    prefork_sends_each_receipt_once \
    libuv_runs_a_series_and_what_another_process_adds \
    orders_survive_a_crash_and_ship_once \
    demo_finishes_the_job_of_a_killed_process \
    admin_demo_fills_a_week_of_history
