#!/usr/bin/env bash
# Usage: client_only.sh FOLDER
# Other projects get the client library from a git URL, and nothing else of ours with it. Their
# clients run with FOLDER/bin/rdsd.
# shellcheck source=integration/package/support.sh
source "$(dirname "$0")/support.sh"
daemon=$1/bin/rdsd
make_repository "$work/repository"
url=file://$work/repository

# With these CMake finds no library, header or package, whatever this machine has.
options=(-G Ninja -DCMAKE_FIND_ROOT_PATH="$work/nothing"
  -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}'=ONLY' -DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON)
options+=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0) # Only to save time.

# expect_no_dependencies BUILD_FOLDER. The compiler finds what CMake does not, so ask what it has read.
expect_no_dependencies() {
  local headers
  mapfile -t headers < <(ninja -C "$1" -t deps | grep -oP '^ +\K/usr/.*' | xargs realpath | sort -u)
  expect_among "the library includes headers of" \
    "$(dpkg-query --search "${headers[@]}" | sed -E 's/:.*//; s/-[0-9]+-dev/-dev/')" \
    "$(printf '%s\n' libc6-dev linux-libc-dev libgcc-dev libstdc++-dev)"
  expect_among "the library links" \
    "$(readelf --dynamic "$(find "$1" -name librdsd.so)" | grep -oP 'NEEDED.*\[\K(lib[^.]+)')" \
    "$(printf '%s\n' libc libm libgcc_s libstdc++)"
}

step "FetchContent"
build=$work/fetching
quietly cmake -S "$here/fetch_content" -B "$build" "${options[@]}" -DRDSD_URL="$url"
quietly cmake --build "$build" --parallel 1
expect_no_dependencies "$build"
start_node "$daemon"
expect_same "the client's output" hello "$("$build/client" "$address")"

command=$(ninja -C "$build" -t commands client | grep -F 'CMakeFiles/client.dir' | grep -F ' -c ')
expect_same "flags that the project did not ask for" "" \
  "$(grep -oP ' \K-(W|O|f|D|std)\S*' <<<"$command")"
expect_same "its build type" CMAKE_BUILD_TYPE:STRING= "$(grep ^CMAKE_BUILD_TYPE: "$build/CMakeCache.txt")"
expect_same "its tests" "Total Tests: 0" "$(ctest --test-dir "$build" --show-only | tail -n 1)"
expect_same "what it has built" $'client\nlibrdsd.so' \
  "$(find "$build" \( -name CMakeFiles -o -name '*-src' \) -prune -o -type f -executable -printf '%f\n' |
    sed 's/\.so\..*/.so/' | sort)"
expect_same "files of ours in its folder" "" \
  "$(find "$build" -maxdepth 1 -name 'CPack*' -o -name compile_commands.json)"

step "A clone, built and installed with RDSD_CLIENT_ONLY"
git clone --quiet "$url" "$work/clone"
build=$work/alone
quietly cmake -S "$work/clone" -B "$build" "${options[@]}" -DRDSD_CLIENT_ONLY=ON -DCMAKE_BUILD_TYPE=None
quietly cmake --build "$build" --parallel 1
quietly cmake --install "$build" --prefix "$work/prefix"
rm -rf "$build" "$work/clone"
"$here/use_installed.sh" "$work/prefix" "$daemon"
