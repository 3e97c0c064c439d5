#!/bin/sh
# Prints the man page, made from the help texts of the given program.
set -eu
program=$1

to_roff() { printf '%s\n' "$1" | awk -f "$(dirname "$0")/man.awk"; }

overview=$("$program" --help)
cat <<EOF
.TH OOMSIM 1 "" "$("$program" --version)" "User Commands"
.nh
.ad l
.SH NAME
$(printf '%s\n' "$overview" | sed -n '1{s/ / \\- /;s/\.$//;p;}')
.SH DESCRIPTION
EOF
to_roff "$overview"

for command in $(printf '%s\n' "$overview" | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
  # With a scenario named, the help lists its options too.
  [ "$command" = run ] && scenario=train || scenario=
  help=$("$program" "$command" ${scenario:+"$scenario"} --help)
  echo ".SH \"oomsim $command\""
  to_roff "$help"
done
