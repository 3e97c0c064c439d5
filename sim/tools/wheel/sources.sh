#!/bin/sh
# Unpacks the sources of Lua and cJSON in the given folder, as conda-forge has no static archive of
# either. They are the ones behind this Debian's or Ubuntu's packages, so they have its security
# fixes, and apt checks their hashes. apt gets lists of its own here, so this needs no root.
set -eu

fail() {
  echo "make wheel: $1" >&2
  exit 1
}

# The machine's own repositories, for sources in place of binaries.
write_source_lists() {
  mkdir -p apt/parts apt/lists/partial apt/cache
  for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
    [ -r "$list" ] || continue
    sed '/^deb-src /d; s/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" >"apt/parts/${list##*/}"
  done
}

own_apt() {
  apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/apt/parts" \
    -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache" "$@"
}

fetch() {
  write_source_lists
  own_apt update || true # a vendor's repository may have no sources
  own_apt source --download-only lua5.4 cjson &&
    dpkg-source -x lua5.4_*.dsc lua && dpkg-source -x cjson_*.dsc cjson
}

command -v dpkg-source >/dev/null || fail "it needs Debian or Ubuntu, with the package dpkg-dev"
rm -rf "$1"
mkdir -p "$1/licenses"
cd "$1"
fetch >fetch.log 2>&1 || fail "can't fetch the sources of Lua and cJSON:
$(cat fetch.log)"
rm -r apt lua/src/lua.c lua/src/luac.c
# Debian's build writes this header, for the paths of C modules. oomsim loads none.
echo '#define DEB_HOST_MULTIARCH ""' >lua/src/lua5.4-deb-multiarch.h
sed -n '/^\* Copyright/,/^\*\*\*/s/^\*\( \|$\)//p' lua/src/lua.h >licenses/Lua.txt
cp cjson/LICENSE licenses/cJSON.txt
