# Completion for oomsim in bash. To use it, add this line to ~/.bashrc:
#   eval "$(oomsim completion bash)"

# _oomsim_after_dashes INDEX WORD: the words from INDEX on are a command of their own.
_oomsim_after_dashes() {
  if declare -F _command_offset >/dev/null; then # from the package bash-completion
    _command_offset "$1"
  elif ((COMP_CWORD == $1)); then
    _oomsim_add_lines < <(compgen -c -- "$2")
  else
    compopt -o default 2>/dev/null
  fi
}

_oomsim_add_lines() {
  local line
  while IFS= read -r line; do COMPREPLY+=("$line"); done
}

# _oomsim_add_paths files|folders WORD. Where nothing else matches, bash does this best by itself.
_oomsim_add_paths() {
  if ((${#COMPREPLY[@]} > 0)); then
    compopt -o filenames 2>/dev/null
    _oomsim_add_lines < <(compgen -f -- "$2")
  elif [[ $1 == folders ]]; then
    compopt -o dirnames 2>/dev/null
  else
    compopt -o default 2>/dev/null
  fi
}

_oomsim() {
  local program=${1/#\~\//$HOME/} current=$2 index paths='' typed='' word rest
  COMPREPLY=()
  for ((index = 1; index < COMP_CWORD; index++)); do
    if [[ ${COMP_WORDS[index]} == -- ]]; then
      _oomsim_after_dashes $((index + 1)) "$current"
      return
    fi
  done
  command -v "$program" >/dev/null || program=oomsim
  {
    read -r paths && read -r _ && IFS= read -r typed
    # bash starts a new word at '=' and ':' but not at ',', so only what is missing is added to it.
    while IFS=$'\t' read -r word _; do
      rest=${word#"$typed"}
      [[ -z $rest ]] || printf -v rest %q "$rest"
      COMPREPLY+=("$current$rest")
      [[ $word != *[=:/] ]] || compopt -o nospace 2>/dev/null
    done
  } < <(command "$program" completion --line="${COMP_LINE:0:COMP_POINT}" </dev/null 2>/dev/null)
  [[ $paths != files && $paths != folders ]] || _oomsim_add_paths "$paths" "$current"
}

complete -F _oomsim oomsim
