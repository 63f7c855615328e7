#!/bin/sh
# Programs built against tests/abi/baseline must go on working: the headers may only gain, and each library gives
# exactly the names in tests/abi/exports. `make baseline` records both anew, for a release.
# shellcheck disable=SC2046 # pkg-config's output is meant to be split
. tests/support/script.sh

baseline=$root/tests/abi/baseline

is_compatible() {
    (cd "$baseline" && printf '#include <%s>\n' wpcron.h wpcron/*.h) >includes.c
    cc -E -dD -I"$baseline" $(pkg-config --cflags jansson) includes.c | awk -f "$root/tests/abi/assertions.awk" |
        cat includes.c - >check.c
    cc -std=c23 -fsyntax-only -I"$1" $(pkg-config --cflags jansson) check.c
}

edit_baseline() {
    rm -rf edited
    cp -R "$baseline" edited
    sed -i "$2" "edited/$1"
    ! cmp -s "edited/$1" "$baseline/$1" || fail "'$2' changes nothing in $1"
}

is_caught() {
    edit_baseline "$1" "$2"
    if is_compatible edited 2>errors; then
        fail "'$2' went unnoticed"
    fi
    contains errors "$3"
}

the_headers_keep_the_baselines_abi() {
    is_compatible "$root/include"
}

a_break_is_caught() {
    is_caught wpcron.h 's/WPCRON_BUSY = -10/WPCRON_BUSY = -20/' 'WPCRON_BUSY has changed'
    is_caught wpcron.h 's/WPCRON_BY_ID,/WPCRON_BY_CHANCE, &/' 'WPCRON_BY_HOOK has changed'
    is_caught wpcron.h 's/reserved\[4\]/reserved[5]/' 'size of wpcron_event has changed'
    is_caught wpcron.h 's/int64_t since;/int64_t before; &/' 'offset of wpcron_query.until has changed'
    is_caught wpcron.h 's/int priority; /float priority; /' 'type of wpcron_event.priority has changed'
    is_caught wpcron.h 's/int wpcron_tick(/int64_t wpcron_tick(/' 'conflicting types.*wpcron_tick'
    is_caught wpcron.h 's/typedef int wpcron_action/typedef void wpcron_action/' wpcron_action
    is_caught wpcron/store.h 's/void (\*close)/int (*close)/' 'type of wpcron_store.close has changed'
    is_caught wpcron/store.h 's/define WPCRON_HINT_WORDS /&1/' 'WPCRON_HINT_WORDS has changed'
}

a_member_may_take_reserved_space() {
    edit_baseline wpcron.h 's/int64_t reserved\[4\]/int64_t added; int64_t reserved[3]/'
    is_compatible edited
}

each_library_gives_the_listed_names_and_no_others() {
    for library in "$build"/libwpcron*.so; do
        name=$(basename "$library" .so)
        awk -v name="$name" '$1 == name { print $2 }' "$root/tests/abi/exports" | sort >listed
        [ -s listed ] || fail "tests/abi/exports lacks $name"
        for symbols in "-D $library" "-g ${library%.so}.a"; do
            # Instrumented builds add names of the compiler's own, which begin with an underscore.
            nm --defined-only "${symbols%% *}" "${symbols#* }" | awk '$3 ~ /^[^_]/ { print $3 }' | sort | diff listed - ||
                fail "nm $symbols differs from tests/abi/exports"
        done
    done
}

run_cases \
    the_headers_keep_the_baselines_abi \
    a_break_is_caught \
    a_member_may_take_reserved_space \
    each_library_gives_the_listed_names_and_no_others
