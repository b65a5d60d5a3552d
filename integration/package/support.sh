# shellcheck shell=bash
# What the checks in this folder share. Each gets a folder, $work, that goes when it ends.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
root=$(realpath "$here/../..")
work=$(mktemp -d)
export LC_ALL=C.UTF-8

clean_up() {
  local pid
  for pid in $(jobs -p); do kill "$pid" 2>/dev/null || true; done
  wait
  rm -rf --one-file-system "$work"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

step() { printf '== %4d s: %s\n' "$SECONDS" "$*"; }

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# quietly COMMAND...: shows the output only after a failure.
quietly() {
  "$@" >"$work/output" 2>&1 && return
  cat "$work/output" >&2
  fail "$*"
}

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + ${patience:-60}))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting for $1"
    sleep "${pause:-0.1}"
  done
}

# expect_same WHAT EXPECTED FOUND
expect_same() {
  [[ $2 == "$3" ]] || fail "$1:"$'\n'"$(diff <(echo "$2") <(echo "$3"))"
}

# expect_among WHAT WANTED FOUND: each has a word on a line, and something must be wanted.
expect_among() {
  [[ -n $2 ]] || fail "$1: found nothing to look for"
  local missing
  missing=$(comm -23 <(sort -u <<<"$2") <(sort -u <<<"$3"))
  [[ -z $missing ]] || fail "$1: ${missing//$'\n'/ }"
}

# exported_by LIBRARY: its symbols, without their versions.
exported_by() {
  nm --dynamic --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u
}

# make_repository FOLDER: the sources as they are now, committed or not.
make_repository() {
  mkdir -p "$1"
  tar -C "$root" --anchored --exclude='./build*' --exclude=./.git --exclude='./.*cache' -c . |
    tar -C "$1" --no-same-owner -x
  export GIT_CONFIG_GLOBAL=/dev/null
  git -C "$1" init --quiet --initial-branch=main
  git -C "$1" add --all
  git -C "$1" -c user.name=rdsd -c user.email=tests@rdsd.example commit --quiet --message=Snapshot
}

# start_node RDSD: on an $address of its own, as the node of all clients from here on.
start_node() {
  address=127.$((1 + RANDOM % 250)).$((RANDOM % 250)).$((1 + RANDOM % 250))
  export RDSD_SOCKET=$work/rdsd.sock
  "$1" --address "$address" --transport tcp --log-level warning &
  await "the daemon" "${1%/*}/rdsctl" status
}
