#!/bin/sh
# Prints the compiler flags for Lua 5.4 and cJSON as make variables.
# On Debian and Ubuntu it installs whatever is missing; elsewhere it says what to install.
set -eu

packages='gcc libc6-dev pkg-config liblua5.4-dev libcjson-dev'

lua_module() {
  for name in lua5.4 lua-5.4 lua54 lua; do
    if pkg-config --exists "$name >= 5.4 $name < 5.5" 2>/dev/null; then
      echo "$name"
      return 0
    fi
  done
  return 1
}

all_present() {
  command -v "${CC%% *}" >/dev/null && lua_module >/dev/null && pkg-config --exists libcjson
}

install_packages() {
  command -v apt-get >/dev/null || return 1
  as_root=
  [ "$(id -u)" -eq 0 ] || as_root=sudo
  echo "oomsim needs Lua 5.4 and cJSON. Installing with: ${as_root:+sudo }apt-get install $packages"
  $as_root apt-get update -qq || true # one stale source shouldn't stop the install
  # shellcheck disable=SC2086 # one word a package
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $packages
}

if ! all_present && ! { install_packages >&2 && all_present; }; then
  cat >&2 <<EOF
oomsim needs a C compiler, pkg-config, Lua 5.4 and cJSON. Install them and run make again:
  Debian, Ubuntu  apt-get install $packages
  Fedora          dnf install gcc pkgconf lua-devel cjson-devel
  Arch            pacman -S gcc pkgconf lua54 cjson
  macOS           brew install pkgconf lua@5.4 cjson
EOF
  exit 1
fi

# As system headers, the libraries are spared our warnings.
echo "LIBRARY_CFLAGS = $(pkg-config --cflags "$(lua_module)" libcjson | sed 's/-I\//-isystem \//g')"
echo "LIBRARY_LIBS = $(pkg-config --libs "$(lua_module)" libcjson)"
