# shellcheck shell=bash
# Runs qperf inside two-hosts.

# qperf_figure CLIENT_HOST SERVER_HOST SERVER_ADDRESS QPERF_ARG...: prints the one figure of a test,
# in nanoseconds or bytes a second. It fails unless that is above 0.
qperf_figure() {
  local server output status
  "on-$2" qperf >&2 &
  server=$!
  # qperf's server tells the client a TCP port before it listens there, and so may refuse it.
  for _ in {1..50}; do
    status=0
    output=$(timeout 120 "on-$1" qperf --wait_server 60 --timeout 30 --unify_units "${@:3}" 2>&1) ||
      status=$?
    [[ $output == *"connect failed: Connection refused"* ]] || break
  done
  kill "$server"
  wait "$server" || true
  if ((status != 0)) || [[ ! $output =~ =\ +([1-9][0-9]*)\ (ns|bytes/sec) ]]; then
    echo "qperf ${*:3} failed on the $1 host: $output" >&2
    return 1
  fi
  echo "${BASH_REMATCH[1]} ${BASH_REMATCH[2]}"
}
