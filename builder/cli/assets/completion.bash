# Bash completion for cloche, as 'cloche generate completion' prints it.
# shellcheck shell=bash

_cloche() {
    # An option that takes a value ends in "=".
    local -A options_of=(
        [@COMMANDS@]=''
    )
    local options='@OPTIONS@'
    local command='' pending='' choices='' word words

    # COMP_WORDS is split at ":" and "=" too, which presets and variants hold.
    read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
    [[ ${COMP_LINE:COMP_POINT-1:1} != ' ' ]] || words+=('')
    local current=${words[-1]}

    for word in "${words[@]:1:${#words[@]}-2}"; do
        if [[ $pending ]]; then
            pending=
        elif [[ $word == -- ]]; then
            return
        elif [[ " $options " == *" $word= "* ]]; then
            pending=$word
        elif [[ ! $command && ${options_of[$word]+known} ]]; then
            command=$word
            options+=" ${options_of[$word]}"
        fi
    done

    # With no choices, bash completes file names.
    case $pending in
    --arch) choices='aarch64 x86_64' ;;
    --base) choices='@PRESETS@' ;;
    '')
        if [[ $current == -* ]]; then
            choices=${options//=/}
        elif [[ ! $command ]]; then
            choices="help ${!options_of[*]}"
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
    [[ $COMP_WORDBREAKS != *:* || $current != *:* ]] || COMPREPLY=("${COMPREPLY[@]#*:}")
}

complete -o default -F _cloche cloche
