# shellcheck shell=bash
# Completes weft's commands and options by asking its --help, so they are those of the weft at hand.

# The words that may come here. With none, bash completes the name of a file.
_weft_choices() {
  local weft=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} help
  if ((COMP_CWORD == 1)); then
    "$weft" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
    echo --help --version
    return
  fi
  help=$("$weft" "$command" --help 2>/dev/null)
  [[ $help == *"Usage: weft $command "* ]] || return
  if [[ $word == -* ]]; then
    sed -n 's/^  \(-[^ ]*\).*/\1/p' <<<"$help" | tr , '\n' | grep -e ^--
  elif [[ $previous == -* && $help =~ [\ ,]"$previous"(,[^\ ]*)?\ ([^\ ]+) ]]; then
    # A placeholder in lower case is a list of values.
    [[ ${BASH_REMATCH[2]} == *[A-Z]* ]] || echo "${BASH_REMATCH[2]//|/ }"
  elif [[ $command == ctl ]]; then
    echo configure start stop read status list logs download
  fi
}

_weft() {
  local i
  for ((i = 2; i < COMP_CWORD; ++i)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    # What follows is another program's. The function is bash-completion's.
    if declare -F _command_offset >/dev/null; then _command_offset $((i + 1)); fi
    return
  done
  mapfile -t COMPREPLY < <(compgen -W "$(_weft_choices "$@")" -- "$2")
}

complete -o default -F _weft weft
