#!/usr/bin/env bash
# Usage: use_installed.sh PREFIX RDSD
# Builds a client of the library under PREFIX in each of the two ways, and runs it with that daemon.
# shellcheck source=integration/package/support.sh
source "$(dirname "$0")/support.sh"
prefix=$1
start_node "$2"

step "find_package"
quietly cmake -S "$here/find_package" -B "$work/build" -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
grep -qF "rdsd_DIR:PATH=$prefix/" "$work/build/CMakeCache.txt" || fail "it has found another rdsd"
quietly cmake --build "$work/build"
expect_same "the C++ client's output" hello "$("$work/build/client" "$address")"

step "pkg-config"
folder=$(dirname "$(find "$prefix"/lib* -name rdsd.pc)")
flags=$(PKG_CONFIG_LIBDIR=$folder pkg-config --cflags --libs rdsd)
# shellcheck disable=SC2086
quietly cc -std=c99 -Wall -Wextra -Wpedantic -Werror "$here/client.c" -o "$work/client" $flags
expect_same "the C client's output" hello "$("$work/client" "$address")"
