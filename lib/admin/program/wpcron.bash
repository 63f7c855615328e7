# shellcheck shell=bash
# Completion for wpcron. A host that calls wpcron_cli() can share it: complete -F _wpcron myhost

_wpcron()
{
    local line=${COMP_LINE:0:COMP_POINT} word
    local -a words

    # COMP_WORDS will not do: bash cuts it at every = and :, also within a flag or a hook.
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("")
    words=("${words[@]/#--store=\~/--store=$HOME}")

    # Bash replaces only what follows the last colon.
    local typed=${words[-1]#--*=} kept=
    [[ $typed == *:* && $COMP_WORDBREAKS == *:* ]] && kept=${typed%:*}:

    COMPREPLY=()
    while IFS= read -r word; do
        printf -v word %q "${word#"$kept"}"
        COMPREPLY+=("$word")
    done < <("${words[0]}" --complete "${words[@]:1}" 2>/dev/null)
    if [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == --*= ]]; then
        compopt -o nospace 2>/dev/null
    fi
    return 0
}

complete -o default -F _wpcron wpcron
