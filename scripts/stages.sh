# shellcheck shell=bash
# How ./run builds, and the stages of `./run test`.
: "${root:?}" "${jobs:?}"

# All that `cmake --install` delivers.
programs=(rdsd_daemon rdsd_embedded rdsd_testing rds-send rds-recv rdsctl rdsd_manual)

# With these, every checkout of the same sources shares one compiler cache.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

# configure FOLDER [CMAKE_ARG]...
configure() {
  local folder=$root/$1 first_time=()
  shift
  if [[ ! -e $folder/CMakeCache.txt ]]; then
    ! command -v ninja >/dev/null || first_time+=(-G Ninja)
    ! command -v ccache >/dev/null || first_time+=(-DCMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache)
  fi
  cmake -S "$root" -B "$folder" --log-level=WARNING "${first_time[@]}" "$@" >&2 && return
  # A half-made cache would pass for a configured folder next time.
  ((${#first_time[@]} == 0)) || rm -f "$folder/CMakeCache.txt"
  return 1
}

# compile FOLDER TARGET...
compile() {
  cmake --build "$root/$1" --parallel "$jobs" --target "${@:2}" >&2
}

configure_release() {
  configure build-release -DCMAKE_BUILD_TYPE=Release -DRDSD_WERROR=ON
}

# Most of a file's cost is CAF's or GoogleTest's headers, so these builds take a dozen files at once.
# Within a target, no two files may therefore have the same private name. The release build does so
# only off the data path.
in_batches=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=12)

# configure_sanitized FOLDER SANITIZERS. Line numbers are all the debug information a report needs.
configure_sanitized() {
  configure "$1" -DRDSD_SANITIZE="$2" -DCMAKE_BUILD_TYPE=Debug "${in_batches[@]}" \
    -DCMAKE_{C,CXX}_FLAGS_DEBUG="-O1 -g1 -D_GLIBCXX_ASSERTIONS"
}

# run_tests FOLDER [CTEST_ARG]...: fails if that selects no test.
run_tests() {
  local launcher=()
  # GCC 12's sanitizers crash at start-up under the wide address randomization of newer kernels.
  if [[ $1 == *san ]] && setarch --addr-no-randomize true 2>/dev/null; then
    launcher=(setarch --addr-no-randomize)
  fi
  "${launcher[@]}" ctest --test-dir "$root/$1" --parallel "$jobs" --timeout 900 \
    --output-on-failure --no-tests=error "${@:2}"
}

# sources FIND_TEST...: the project's own files that match, each followed by a NUL.
sources() {
  find . \( -path './build*' -o -name .git -o -name '.*cache' \) -prune -o -type f \( "$@" \) -print0
}

shell_scripts() {
  sources -name '*.sh' -o -exec awk '{ exit !/^#!.*[ \/](ba)?sh$/ } END { if (!NR) exit 1 }' {} \;
}

stage_lint() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/rdsd
  cd "$root" || return
  sources -name '*.[ch]' -o -name '*.[ch]pp' | xargs -0 clang-format-19 --dry-run --Werror
  shell_scripts | xargs -0 shellcheck --external-sources
  sources -name '*.py' | xargs -0 mypy --strict --cache-dir "$cache/mypy"
  configure build-lint -DCMAKE_BUILD_TYPE=Release "${in_batches[@]}"
  sources -name '*.c' -o -name '*.cpp' |
    xargs -0 scripts/tidy.py --build build-lint --cache "$cache/tidy" --jobs "$jobs"
}

stage_release() {
  need_promtool
  configure_release
  compile build-release all
  run_tests build-release --label-exclude '^vm$'
}

stage_vm() {
  local report=$root/build-release/vm-tests.xml
  configure_release
  compile build-release all
  run_tests build-release --label-regex '^vm$' --parallel 1 --output-junit "$report"
  if grep -qE 'status="(notrun|disabled)"' "$report"; then
    say "a test on real verbs was skipped"
    return 1
  fi
}

stage_asan() {
  need_promtool
  configure_sanitized build-asan address,undefined
  compile build-asan all
  UBSAN_OPTIONS=print_stacktrace=1 run_tests build-asan --label-regex '^(unit|threads|integration)$'
}

stage_tsan() {
  configure_sanitized build-tsan thread
  compile build-tsan thread_tests embedded_tests delivery_tests testing_tests
  export TSAN_OPTIONS="halt_on_error=1 suppressions='$root/tests/tsan.supp'"
  run_tests build-tsan --label-regex '^threads$'
  RDSD_TEST_SLOW=1 run_tests build-tsan \
    --tests-regex '^(several_loops|embedded_node|driven_node|three_loops|loops|simulated_programs)\.'
}

# A build without tests, as `./run demo` makes. Its objects are the release stage's, from the cache.
stage_demo() {
  configure build-demo -DCMAKE_BUILD_TYPE=Release -DRDSD_WERROR=ON -DBUILD_TESTING=OFF
  compile build-demo "${programs[@]}"
  "$root/scripts/demo.sh" "$root/build-demo/bin"
  cmake --install "$root/build-demo" --prefix "$root/build-demo/installed" >/dev/null
}
