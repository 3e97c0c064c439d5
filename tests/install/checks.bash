# What the tests of an install share. It gives them $project and an empty folder, $scratch.
set -Eeuo pipefail
trap 'echo "$0, line $LINENO failed: $BASH_COMMAND" >&2' ERR
# shellcheck disable=SC2034 # for the scripts that read this file
project=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "$0: $1" >&2
  exit 1
}

# expect TEXT COMMAND...: the command succeeds and prints the text.
expect() {
  local printed
  printed=$("${@:2}" 2>&1) || fail "'${*:2}' failed: $printed"
  [[ $printed == *"$1"* ]] || fail "'${*:2}' didn't print '$1': $printed"
}

# use_installed_program PREFIX, from an empty folder.
use_installed_program() (
  PATH="$1/bin:$PATH"
  cd "$(mktemp -d "$scratch/empty.XXXXXX")"
  local job=(run trainer --model_name_or_path gpt2 --seq 128 --gpu a100-40)
  expect 'oomsim ' oomsim --version
  expect '"peak_reserved"' oomsim "${job[@]}" --json
  oomsim "${job[@]}" --plot memory.svg --html report.html >/dev/null
  expect '</svg>' cat memory.svg
  expect '</html>' cat report.html
  expect 'round' oomsim learn
  expect '512' oomsim learn rounding
  oomsim check >/dev/null
  expect '--alloc-conf' man -l "$1/share/man/man1/oomsim.1"
  expect OK python3 -B "$project/tests/install/shells_test.py" "$1"
)
