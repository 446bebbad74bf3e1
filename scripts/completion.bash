# shellcheck shell=bash
# Bash completion. Commands and flags are read from --help; where none fits, bash completes files.

_trainer() {
  local program=${COMP_WORDS[0]/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} command=train choices=
  [[ $COMP_CWORD == 1 || ${COMP_WORDS[1]} == -* || ${COMP_WORDS[2]} == = ]] || command=${COMP_WORDS[1]}
  if [[ $word == -* ]]; then
    choices=$("$program" "$command" --help 2>/dev/null | sed -nE 's/^ +(-[a-z], *)?(--[a-z-]+).*/\2/p')
  elif ((COMP_CWORD == 1)); then
    choices=$("$program" --help 2>/dev/null | sed -nE '/^subcommands:/I,/^$/s/^  ([a-z]+) .*/\1/p')
  else
    case ${COMP_WORDS[COMP_CWORD - 1]} in
      --split) choices="val test train" ;;
      --decimal) choices="point comma" ;;
      --task) choices="classification regression" ;;
      --date-order) choices="day_first month_first year_first" ;;
      --layout) choices="nchw nhwc" ;;
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _trainer trainer
