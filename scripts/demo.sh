#!/usr/bin/env bash
# Usage: demo.sh BIN_FOLDER
# Sends a file between two nodes, takes away the link that has data in flight, and compares the copy.
set -euo pipefail

PATH=$(cd "$1" && pwd):$PATH
# The C++ compiler proper is some 30 MB that are sure to be here.
file=$(g++ -print-prog-name=cc1plus 2>/dev/null) && [[ -f $file ]] || file=$(command -v rdsd)
size=$(stat --dereference --format=%s "$file")
work=$(mktemp -d /tmp/rdsd-demo.XXXXXX)
node_a=$work/a.sock
node_b=$work/b.sock

stop_all() {
  local pid socket
  for pid in $(jobs -p); do
    kill "$pid" 2>/dev/null || true
    kill -CONT "$pid" 2>/dev/null || true
  done
  wait
  # Keepers outlive their daemons.
  for socket in "$node_a" "$node_b"; do
    RDSD_SOCKET=$socket rdsctl shutdown >/dev/null 2>&1 || true
  done
}
trap 'stop_all; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

step() { printf '\n== %s\n' "$*"; }

fail() {
  echo "demo: $*" >&2
  tail --lines=20 "$work"/*.log >&2
  exit 1
}

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 60))
  until "${@:2}"; do
    ((SECONDS < deadline)) || fail "gave up waiting for $1"
    sleep 0.02
  done
}

# figure NAME: the first number of that name in the sending node's status, or 0.
figure() {
  [[ $(RDSD_SOCKET=$node_a rdsctl status --json) =~ \"$1\":\ *([0-9]+) ]] || true
  echo "${BASH_REMATCH[1]:-0}"
}

answers() { RDSD_SOCKET=$1 rdsctl status >/dev/null 2>&1; }
has_ended() { ! kill -0 "$1" 2>/dev/null; }
answers_or_ended() { answers "$1" || has_ended "$2"; }
some_acknowledged() { (($(figure datagrams_acknowledged) > 0)); }
some_in_flight() { (($(figure datagrams_sent) > $(figure datagrams_acknowledged))); }
has_standby() { [[ $(RDSD_SOCKET=$node_a rdsctl link list) == *standby* ]]; }

# start_node SOCKET HOST PEER TCP_PORT: a node on 127.0.0.HOST and 127.0.1.HOST.
start_node() {
  local network rails=()
  for network in 127.0.0 127.0.1; do
    rails+=(--address "$network.$2" --peer "$network.$3=$network.$3:$4")
  done
  rdsd --socket "$1" --transport tcp --listen-port "$4" "${rails[@]}" 2>"${1%.sock}.log" &
  await "the node on 127.0.0.$2" answers_or_ended "$1" $!
  answers "$1"
}

# On a TCP port of their own, so that a node which is already running is not in the way.
start_nodes() {
  local port
  for _ in 1 2 3 4 5; do
    port=$((20000 + RANDOM % 10000))
    start_node "$node_a" 1 2 "$port" &&
      start_node "$node_b" 2 1 "$port" && return
    stop_all
  done
  fail "cannot start the nodes"
}

step "Starting two nodes, each with two rails: 127.0.0.x and 127.0.1.x"
start_nodes
node_b_pid=$!

step "Sending $file ($size bytes) to 127.0.0.2:4000"
RDSD_SOCKET=$node_b rds-recv --file "$work/copy" 127.0.0.2:4000 2>"$work/receiver.log" &
receiver=$!
await "the receiver" grep -qs listening "$work/receiver.log"
# The whole transfer takes milliseconds. Feeding it through a pipe lets the break fall in its middle.
mkfifo "$work/pipe"
RDSD_SOCKET=$node_a rds-send --file - 127.0.0.2:4000 <"$work/pipe" 2>"$work/sender.log" &
sender=$!
exec 3>"$work/pipe"
head --bytes=$((size / 2)) "$file" >&3 || fail "the sender stopped early"
await "the first acknowledgement" some_acknowledged
await "the standby link" has_standby
RDSD_SOCKET=$node_a rdsctl link list

step "Freezing the receiving node, so that datagrams are caught on the wire"
kill -STOP "$node_b_pid"
tail --bytes=+$((size / 2 + 1)) "$file" >&3 &
exec 3>&-
await "datagrams in flight" some_in_flight
echo "$(figure datagrams_sent) datagrams have left, and $(figure datagrams_acknowledged) are acknowledged"

step "Taking their rail away: rdsctl link disable 127.0.0.1"
RDSD_SOCKET=$node_a rdsctl link disable 127.0.0.1
kill -CONT "$node_b_pid"
wait "$sender" || fail "the sender failed"
await "the end of the file" has_ended "$receiver"
wait "$receiver" || fail "the receiver failed"

step "The sending node's log, links and counters"
cat "$work/a.log"
echo
RDSD_SOCKET=$node_a rdsctl link list
echo
for name in failovers datagrams_{sent,resent,acknowledged,refused,in_doubt}; do
  printf '%-24s %s\n' "$name" "$(figure "$name")"
done
(($(figure failovers) > 0)) || fail "nothing failed over"

step "Comparing"
sha256sum "$file" "$work/copy"
cmp "$file" "$work/copy" || fail "the copy differs"
echo "The copy is identical, although its link went away on the way."
