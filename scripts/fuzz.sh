# shellcheck shell=bash
# `./run fuzz`, and the stage of `./run test`. docs/fuzzing.md describes the targets.
: "${root:?}" "${jobs:?}"

fuzz_targets=(native kernel handshake channel requests services stored)
# Each takes a few seconds.
declare -A fuzz_stage_runs=([native]=2000 [kernel]=1500 [handshake]=2000 [channel]=2000
  [requests]=300 [services]=3000 [stored]=3000)

# build_fuzzers FOLDER OPTIMIZED TARGET...
build_fuzzers() {
  local targets=("${@:3}")
  configure "$1" -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DBUILD_TESTING=OFF \
    -DRDSD_FUZZ=ON -DRDSD_FUZZ_OPTIMIZED="$2" -DRDSD_SANITIZE=address,undefined \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=12 -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_{C,CXX}_FLAGS_DEBUG="-O0 -g1 -D_GLIBCXX_ASSERTIONS"
  compile "$1" "${targets[@]/#/fuzz_}"
}

# run_fuzzer FOLDER TARGET [LIBFUZZER_ARG]...: adds the seeds to the target's corpus, and fuzzes it.
run_fuzzer() {
  local folder=$root/$1 target=$2 input
  local program=$folder/bin/fuzz_$target corpus=$folder/corpus/$target log=$folder/$target.log
  mkdir -p "$corpus" "$folder/findings"
  export UBSAN_OPTIONS=print_stacktrace=1
  if "$program" --write-seeds "$corpus" 2>"$log" &&
    "$program" -max_len=4096 -timeout=20 -reload=0 -keep_seed=1 -len_control=20 -print_funcs=0 \
      -artifact_prefix="$folder/findings/$target-" "${@:3}" "$corpus" 2>"$log"; then
    awk -v target="$target" '$2 == "DONE" {
      printf "%-9s %9d executions %6d edges %6d features\n", target, substr($1, 2), $4, $6 }' "$log"
    return
  fi
  grep -v '^#[0-9]' "$log" | tail -n 80 >&2
  input=$(sed -nE 's/^(trying|.*Test unit written to) //p' "$log" | tail -n 1)
  say "the fuzz target $target failed, and its log is $log. To repeat that:"
  printf '  %q %q\n' "$program" "$input" >&2
  return 1
}

# fuzz_at_length [--seconds N] [TARGET]...
fuzz_at_length() {
  local seconds=600 targets=() target failed=0
  while (($# > 0)); do
    if [[ $1 == --seconds ]]; then
      [[ ${2:-} =~ ^[1-9][0-9]{0,8}$ ]] || bad_usage "--seconds takes a whole number above 0"
      seconds=$2
      shift
    else
      [[ $1 != *' '* && " ${fuzz_targets[*]} " == *" $1 "* ]] ||
        bad_usage "there is no fuzz target '$1'"
      targets+=("$1")
    fi
    shift
  done
  ((${#targets[@]} > 0)) || targets=("${fuzz_targets[@]}")
  need_packages build fuzz
  build_fuzzers build-fuzz ON "${targets[@]}"
  for target in "${targets[@]}"; do
    say "fuzzing $target for $seconds s"
    run_fuzzer build-fuzz "$target" -max_total_time="$seconds" -entropic_scale_per_exec_time=1 ||
      failed=1
  done
  return "$failed"
}

# Optimizing would cost more than these few runs do.
stage_fuzz() {
  local target failed=0
  build_fuzzers build-fuzz-stage OFF "${fuzz_targets[@]}"
  rm -rf "$root/build-fuzz-stage/corpus"
  for target in "${fuzz_targets[@]}"; do
    run_fuzzer build-fuzz-stage "$target" -seed=1 -runs="${fuzz_stage_runs[$target]}" || failed=1
  done
  return "$failed"
}
