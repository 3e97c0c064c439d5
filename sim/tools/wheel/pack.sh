#!/bin/sh
# pack.sh WHEEL FILES LICENCE... packs the folder FILES, which holds bin/ and share/, as a wheel.
# The wheel's name gives its version and its tags. The same files always give the same bytes.
set -eu
wheel=$1 files=$2
shift 2
command -v zip >/dev/null || { echo 'make wheel: it needs zip' >&2 && exit 1; }

IFS=- read -r name version python abi platforms <<EOF
$(basename "$wheel" .whl)
EOF
data=$name-$version.data info=$name-$version.dist-info

print_metadata() {
  printf 'Metadata-Version: 2.4\nName: %s\nVersion: %s\n' "$name" "$version"
  for licence; do echo "License-File: ${licence##*/}"; done
  cat "$(dirname "$0")/metadata.txt"
}

print_wheel_file() {
  printf 'Wheel-Version: 1.0\nGenerator: make wheel\nRoot-Is-Purelib: false\n'
  for platform in $(echo "$platforms" | tr . ' '); do echo "Tag: $python-$abi-$platform"; done
}

list_files() { find "$data" "$info" -type f ! -name RECORD | LC_ALL=C sort; }

print_record() {
  list_files | while read -r file; do
    hash=$(sha256sum "$file" | cut -c 1-64 | tr a-f A-F | basenc --base16 -d | basenc --base64url)
    echo "$file,sha256=${hash%=},$(wc -c <"$file")"
  done
  echo "$info/RECORD,,"
}

zip_contents() (
  cd "$contents"
  print_record >"$info/RECORD"
  chmod -R u=rwX,go=rX .
  export TZ=UTC
  find . -exec touch -t 198001010000 {} + # the earliest time that a zip file can hold
  { list_files && echo "$info/RECORD"; } | zip -q -X -9 -@ wheel.zip
)

contents=$(mktemp -d "$wheel.XXXXXX")
trap 'rm -rf "$contents"' EXIT
mkdir -p "$contents/$data/data" "$contents/$info/licenses"
cp -R "$files/bin" "$contents/$data/scripts"
cp -R "$files/share" "$contents/$data/data/share"
cp "$@" "$contents/$info/licenses"
print_metadata "$@" >"$contents/$info/METADATA"
print_wheel_file >"$contents/$info/WHEEL"
zip_contents
mv "$contents/wheel.zip" "$wheel"
