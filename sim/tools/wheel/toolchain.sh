#!/bin/sh
# Installs the packages of toolchain.txt in the given folder: a gcc that links against an old glibc,
# and static archives of zlib and libyaml. Their licences go to licenses/ in that folder.
set -eu
folder=$1
packages=$(grep -v '^#' "$(dirname "$0")/toolchain.txt")

fail() {
  echo "make wheel: $1" >&2
  exit 1
}

find_conda() {
  for name in micromamba mamba conda; do
    command -v "$name" && return
  done
  fail 'it needs micromamba, mamba or conda, to fetch a compiler for an old glibc from conda-forge'
}

# conda checks each download against the channel's hash, and notes that hash in conda-meta/.
check_hashes() {
  echo "$packages" | while read -r name version build hash; do
    grep -qF "$hash" "$folder/conda-meta/$name-$version-$build.json" ||
      fail "the SHA-256 of $name $version isn't the one in sim/tools/wheel/toolchain.txt"
  done
}

# copy_licence PACKAGE NAME. A licence isn't installed with its package, but stays in conda's cache.
copy_licence() {
  cached=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$folder/conda-meta/$1"-[0-9]*.json)
  cat "$cached"/info/licenses/* >"$folder/licenses/$2.txt"
}

[ "$(uname -sm)" = 'Linux x86_64' ] || fail 'the wheel is built on x86-64 Linux only'
conda=$(find_conda)
rm -rf "$folder"
# shellcheck disable=SC2046 # one word a package
"$conda" create --quiet --yes --no-deps --prefix "$folder" --override-channels -c conda-forge \
  $(echo "$packages" | awk '{ print $1 "=" $2 "=" $3 }') >&2
check_hashes
mkdir "$folder/licenses"
copy_licence zlib zlib
copy_licence yaml libyaml
# This file would write the folder's path into the program, as a place to look for libraries.
rm "$folder"/lib/gcc/*/*/specs
