# shellcheck shell=bash
# Bash completion for darkfield. It asks the program's help for every word, so it cannot go stale.

# Usage: _darkfield_listed PROGRAM HEADING COLUMN
_darkfield_listed() {
  "$1" help 2>/dev/null |
    awk -v heading="$2:" -v n="$3" '/^[^ ]/ { on = $0 == heading } on && /^  [^ ]/ { print $n }'
}

# Usage: _darkfield_keys PROGRAM JOB
_darkfield_keys() {
  local section
  if [ -f "$2" ]; then cat -- "$2"; else "$1" help "$2"; fi 2>/dev/null |
    sed -n 's/^\[\([a-z_]*\)\].*/\1/p' | sort -u |
    while read -r section; do "$1" help "$section" 2>/dev/null; done |
    sed -n 's/^  \([a-z][a-z0-9_]*\)\( = \|  (\).*/\1=/p' | sort -u
}

_darkfield() {
  local program=${1/#\~/$HOME} word=$2 before=$3 words=
  if [[ $word == -* ]]; then
    words=$(_darkfield_listed "$program" Options 1)
  elif ((COMP_CWORD == 1)); then
    words=$(_darkfield_listed "$program" Usage 2)
  elif [[ $before != @(-o|=|--dump-kernels) && ${COMP_WORDS[COMP_CWORD]} != = ]]; then
    case ${COMP_WORDS[1]}:$COMP_CWORD in
      help:2)
        words="tuning selftest bench reference net $(_darkfield_listed "$program" Jobs 1)"
        words+=" $(_darkfield_listed "$program" Sections 1)"
        ;;
      bench:* | selftest:*) words=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null | awk '{ print $1 }') ;;
      run:2 | train:2 | check:2) words=$(_darkfield_listed "$program" Jobs 1) ;;
      run:* | train:* | check:*) words=$(_darkfield_keys "$program" "${COMP_WORDS[2]}") ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
  if ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} != help && $word != -* && -n $words ]]; then
    mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -f -- "$word")
    if ((${#COMPREPLY[@]} == 1)); then
      if [[ ${COMPREPLY[0]} == *= ]]; then compopt -o nospace; else compopt -o filenames; fi 2>/dev/null
    fi
  fi
  return 0
}

complete -o default -F _darkfield darkfield
