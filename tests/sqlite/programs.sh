#!/bin/sh
# The wpcron program and the multi-site example, on an SQLite database.
. tests/support/script.sh

wpcron() {
    [ -x "$build/wpcron" ] || skip "the wpcron program is not built"
    "$build/wpcron" "$@"
}

has_lines() {
    [ "$(grep -c -- "$2" "$1")" -eq "$3" ]
}

one_runner_serves_many_sites() {
    [ -x "$build/examples/multisite" ] || skip "the example is not built"
    wpcron --store=sqlite:sites.db --name=site7 event schedule publish --0=early >/dev/null
    : >out
    # shellcheck disable=SC2046 # a word for each site
    "$build/examples/multisite" sites.db $(seq -f site%g 100) >out &
    runner=$!
    trap 'kill $runner 2>/dev/null || :' EXIT
    wait_until has_lines out ': tidy' 100
    wpcron --store=sqlite:sites.db --name=site42 event schedule publish --0=late >/dev/null
    wait_until has_lines out ': publish' 2
    kill $runner
    wait $runner
    contains out '^site7: publish \["early"\]'
    contains out '^site42: publish \["late"\]'
    same "$(sort -u out | wc -l)" 102
}

a_schedule_moves_to_a_database_and_back() {
    wpcron --store=first event schedule report '+1 hour' daily --0=sales >/dev/null
    wpcron --store=first event schedule remind '+2 hours' >/dev/null
    wpcron --store=first export | wpcron --store=sqlite:moved.db import - >/dev/null
    wpcron --store=sqlite:moved.db export | wpcron --store=last import - >/dev/null
    for store in first last; do
        wpcron --store=$store event list --fields=hook,time,schedule,args --format=csv >$store.csv
    done
    has_lines first.csv '^re' 2
    cmp first.csv last.csv
}

run_cases one_runner_serves_many_sites a_schedule_moves_to_a_database_and_back
