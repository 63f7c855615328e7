# Sourced by the test scripts. Each case is a function, run by `run_cases` in a subshell that stops at the first
# failing command, in a new folder.
# shellcheck shell=sh disable=SC2034

root=$PWD
build=$(cd "${WPCRON_BUILD:-build}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
SKIPPED=77

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*"
    exit $SKIPPED
}

same() {
    [ "$1" = "$2" ] || fail "expected '$2', got '$1'"
}

contains() {
    grep -q -- "$2" "$1" || fail "$1 lacks '$2': $(cat "$1")"
}

# Repeats a command until it succeeds, for up to a minute.
wait_until() {
    for _ in $(seq 1200); do
        if "$@"; then
            return 0
        fi
        sleep 0.05
    done
    fail "gave up waiting for: $*"
}

run_cases() {
    passed=0 failed=0 skipped=0
    for name in "$@"; do
        mkdir "$scratch/$name"
        (
            set -e
            cd "$scratch/$name"
            "$name"
        )
        case $? in
        0) passed=$((passed + 1)) verdict=ok ;;
        "$SKIPPED") skipped=$((skipped + 1)) verdict=skipped ;;
        *) failed=$((failed + 1)) verdict=FAILED ;;
        esac
        echo "$verdict: $name"
    done
    echo "$passed passed, $failed failed, $skipped skipped"
    [ $failed -eq 0 ]
}
