#compdef oomsim
# Completion for oomsim in zsh. To use it, add this line to ~/.zshrc, after compinit:
#   eval "$(oomsim completion zsh)"

_oomsim() {
  local dashes=${words[(ie)--]}
  if (( dashes < CURRENT )); then # the words after it are a command of their own
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
    return
  fi

  local program=${${(Q)words[1]}/#\~\//$HOME/} typed="${words[1,CURRENT-1]} $QIPREFIX$PREFIX"
  local line entry result=1
  local -a answer whole partial
  whence -p -- $program >/dev/null || program=oomsim
  answer=("${(@f)$(command $program completion --line=$typed </dev/null 2>/dev/null)}")
  compset -P "${(b)answer[2]}"
  for line in ${answer[4,-1]}; do
    entry=${${${line%%$'\t'*}//\\/\\\\}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}
    if [[ ${line%%$'\t'*} == *[=:/] ]]; then partial+=($entry); else whole+=($entry); fi
  done
  (( $#whole + $#partial )) && _describe -t values oomsim whole -- partial -S '' && result=0
  case $answer[1] in
    files) _files && result=0 ;;
    folders) _files -/ && result=0 ;;
  esac
  return result
}

if [[ $funcstack[1] == _oomsim ]]; then # loaded from a folder of $fpath
  _oomsim "$@"
else
  compdef _oomsim oomsim
fi
