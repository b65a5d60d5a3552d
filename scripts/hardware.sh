#!/usr/bin/env bash
# `./run hardware`: the delivery suite and the benchmark on this machine's RDMA devices.
set -euo pipefail
shopt -s nullglob
PATH=$PATH:/usr/sbin:/sbin

usage() {
  cat <<'END'
Usage: ./run hardware [OPTION]... ADDR ADDR...

Runs the delivery suite and the benchmark over RDMA, between nodes on this machine, and prints a
report. Each ADDR is an address that an RDMA interface of this machine already has. Two IPv4
addresses are enough for all but three tests, which need 3, 8, and 2 of IPv6.

It needs no root, and installs and configures nothing. It writes only to build-hardware/ and to a
temporary folder. While it runs, its nodes listen on the addresses, mostly without a key.
The report has the addresses, the devices and the system's versions. It is sent nowhere.

  --filter PATTERN   run only these tests, as --gtest_filter takes them
  --seconds SECONDS  the length of each measurement (default: 2)
  --programs FOLDER  use the programs that were built there, and build nothing

Exit status: 0 if all passed, 1 if not, 2 if the command or the machine is not fit for a run.
So far this has run only on Soft-RoCE.

Example: ./run hardware 192.0.2.1 192.0.2.2 | tee report.txt
END
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

filter='' seconds=2 programs='' ipv4=() ipv6=() obstacles=() left_out=() failures=()

say() { printf 'hardware: %s\n' "$*" >&2; }

refuse() {
  local each
  for each; do say "$each"; done
  exit 2
}

# joined SEPARATOR WORD...
joined() {
  local IFS=$1
  echo "${*:2}"
}

read_arguments() {
  while (($# > 0)); do
    case $1 in
    -h | --help) usage && exit ;;
    --filter | --seconds | --programs)
      (($# > 1)) || refuse "$1 needs a value"
      printf -v "${1#--}" %s "$2"
      shift
      ;;
    -*) refuse "there is no option '$1' (see ./run hardware --help)" ;;
    *)
      [[ " ${ipv4[*]} ${ipv6[*]} " != *" $1 "* ]] || refuse "$1 is given twice"
      if [[ $1 == *:* ]]; then ipv6+=("$1"); else ipv4+=("$1"); fi
      ;;
    esac
    shift
  done
  ((${#ipv4[@]} >= 2)) || refuse "name at least two IPv4 addresses (see ./run hardware --help)"
  [[ $seconds =~ ^[0-9]*\.?[0-9]+$ && $seconds =~ [1-9] ]] ||
    refuse "--seconds takes a number above 0, not '$seconds'"
}

# Checks

interface_of() {
  [[ $1 =~ ^[0-9a-fA-F:.]+$ ]] || return 0
  ip -oneline address show to "$1" 2>/dev/null | awk 'NR == 1 { print $2 }' || true
}

check_devices() {
  local devices=(/sys/class/infiniband/*) files=(/dev/infiniband/uverbs*) file limit
  if ((${#devices[@]} == 0)); then
    obstacles+=("this machine has no RDMA device: load its driver, and check with 'rdma link'")
    return
  fi
  ((${#files[@]} > 0)) || obstacles+=("there is no /dev/infiniband/uverbs*: load ib_uverbs")
  [[ -e /dev/infiniband/rdma_cm ]] ||
    obstacles+=("there is no /dev/infiniband/rdma_cm: load rdma_ucm")
  for file in /dev/infiniband/rdma_c[m] "${files[@]}"; do
    [[ -r $file && -w $file ]] || obstacles+=("this user may not read and write $file")
  done
  limit=$(ulimit -H -l)
  [[ $limit == unlimited ]] || ((limit >= 8192 || EUID == 0)) ||
    obstacles+=("this user may lock $limit KiB, and the tests need 8192: raise 'ulimit -l'")
}

check_addresses() {
  local address taken
  if ! command -v ip >/dev/null || ! command -v ss >/dev/null; then
    obstacles+=("ip or ss is missing: install iproute2")
    return
  fi
  taken=$(ss --no-header --listening --tcp --numeric 'sport = :16385' | awk '{ print $4 }')
  for address in "${ipv4[@]}" "${ipv6[@]}"; do
    if [[ -z $(interface_of "$address") ]]; then
      obstacles+=("no interface of this machine has the address $address")
    elif grep -qxF --regexp={"$address","[$address]",0.0.0.0,'[::]','*'}:16385 <<<"$taken"; then
      obstacles+=("TCP port 16385 of $address is in use, perhaps by rdsd or the module rds_tcp")
    fi
  done
}

check_programs() {
  local each missing=()
  if [[ -n $programs ]]; then
    for each in rdsd rdsctl delivery_tests; do
      [[ -x $programs/$each ]] || obstacles+=("there is no program $programs/$each")
    done
  elif command -v dpkg-query >/dev/null; then
    for each in $(packages_for build) $(packages_for hardware); do
      [[ $each == ccache ]] || is_installed "$each" || missing+=("$each")
    done
    ((${#missing[@]} == 0)) ||
      obstacles+=("packages are missing. As root: apt-get install ${missing[*]}")
  fi
}

build() {
  local folder=$root/build-hardware
  say "building in $folder, which takes some minutes"
  cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DBUILD_TESTING=ON >&2 || refuse "cannot configure. Debian's packages for this are:" \
    "$(packages_for build) $(packages_for hardware)"
  cmake --build "$folder" --parallel "${JOBS:-$(nproc)}" \
    --target rdsd_daemon rdsctl delivery_tests >&2 || refuse "cannot build"
  programs=$folder/bin
}

# Nodes

declare -A daemons=()
server=

# on NODE ARG...: rdsctl
on() { RDSD_SOCKET=$scratch/$1.sock "$programs/rdsctl" "${@:2}"; }

# await PID COMMAND...: until the command succeeds. It fails if the process ends, or after a minute.
await() {
  local deadline=$((SECONDS + 60))
  until "${@:2}" &>/dev/null; do
    kill -0 "$1" 2>/dev/null && ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

# start_node NODE TRANSPORT ADDR...
start_node() {
  local address flags=(--socket "$scratch/$1.sock" --transport "$2" --log-level warning)
  for address in "${@:3}"; do flags+=(--address "$address"); done
  "$programs/rdsd" "${flags[@]}" &>"$scratch/$1.log" &
  daemons[$1]=$!
  await $! on "$1" status
}

stop_nodes() {
  local node
  [[ -z $server ]] || { kill "$server" && wait "$server"; } 2>/dev/null || true
  for node in "${!daemons[@]}"; do
    on "$node" shutdown --timeout 0.1 &>/dev/null || kill "${daemons[$node]}" 2>/dev/null || true
    wait "${daemons[$node]}" || true
  done
  daemons=() server=
}

# The report

heading() { printf '\n== %s\n' "$*"; }
contents() { cat "$@" 2>/dev/null || echo -; }

describe_machine() {
  local device port address
  heading Machine
  echo "release    $("$programs/rdsd" --version)," \
    "$(git -C "$root" rev-parse --short HEAD 2>/dev/null || echo no commit)"
  echo "system     $(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release), $(uname -srm)"
  echo "processor  $(nproc) x $(awk -F ': ' '/^model name/ { print $2; exit }' /proc/cpuinfo)"
  echo "rdma-core  $(pkg-config --modversion libibverbs 2>/dev/null || echo -) (libibverbs)"
  echo "may lock   $(ulimit -H -l) KiB, as user $EUID"
  for device in /sys/class/infiniband/*; do
    echo "device     ${device##*/}: type $(contents "$device/hca_type")," \
      "board $(contents "$device/board_id"), firmware $(contents "$device/fw_ver")"
    # Soft-RoCE has this file, and no adapter does.
    [[ ! -e $device/parent ]] ||
      echo "           This is Soft-RoCE, whose figures say nothing of adapters."
    for port in "$device"/ports/*; do
      echo "           port ${port##*/}: $(contents "$port"/{link_layer,state,rate} | paste -sd ,)"
    done
  done
  for address in "${ipv4[@]}" "${ipv6[@]}"; do
    port=$(interface_of "$address")
    echo "address    $address on $port, MTU $(contents "/sys/class/net/$port/mtu")"
  done
}

# leave_out TESTS WHAT_THEY_NEED
leave_out() {
  left_out+=("$1")
  echo "not run    $1, which needs $2 addresses"
}

# Shortens GoogleTest's output. A test that does not pass keeps all that it has printed.
verdicts() {
  local line printed=
  while IFS= read -r line; do
    case $line in
    '[       OK ]'*) echo "$line" && printed= ;;
    '[  FAILED  ]'*' ms)' | '[  SKIPPED ]'*' ms)') echo "$printed$line" && printed= ;;
    '[  PASSED  ]'*) echo "$line" ;;
    '[ RUN      ]'*) printed=$line$'\n' ;;
    *) printed+=${printed:+    $line$'\n'} ;;
    esac
  done
  printf %s "$printed"
}

# run_suite TITLE FILTER
run_suite() {
  local log=$scratch/suite.log status=0
  heading "$1"
  RDSD_TEST_TRANSPORT=rdma RDSD_TEST_ADDRESSES=$(joined , "${ipv4[@]}") \
    RDSD_TEST_ADDRESSES6=$(joined , "${ipv6[@]}") "$programs/delivery_tests" --gtest_color=no \
    --gtest_filter="$2$([[ $2 == *-* ]] && echo : || echo -)$(joined : "${left_out[@]}")" 2>&1 |
    tee "$log" | verdicts || status=$?
  if ((status != 0)) || grep -q '^\[  SKIPPED' "$log"; then
    failures+=("$1")
  elif ! grep -q '^\[  PASSED  \] [1-9]' "$log"; then
    failures+=("$1: no test matches")
  fi
}

# measure TRANSPORT
measure() {
  start_node near "$1" "${ipv4[0]}" && start_node far "$1" "${ipv4[1]}" || return
  RDSD_SOCKET=$scratch/far.sock "$programs/rdsctl" bench --serve --timeout 60 "${ipv4[1]}" \
    2>"$scratch/server.log" &
  server=$!
  await "$server" grep listening "$scratch/server.log" || return
  on near bench --seconds "$seconds" --timeout 60 --size 64,1K,64K,1M "${ipv4[1]}" \
    2>"$scratch/client.log" || return
  [[ $(on near get 'links/*/transport') == *"$1"* ]] || return
  [[ $1 != rdma ]] || on near get 'counters/rdma_*'
}

run_benchmark() {
  heading "Benchmark over $1"
  rm -f "$scratch"/*.log
  if ! measure "$1"; then
    failures+=("Benchmark over $1")
    tail --verbose --lines 30 "$scratch"/*.log
  fi
  stop_nodes
}

device_counters() {
  grep -H '' /sys/class/infiniband/*/ports/*/{counters,hw_counters}/* /dev/null 2>/dev/null || true
}

report() {
  local before
  before=$(device_counters)
  echo "rdsd over RDMA, $(date -u '+%F %R UTC')"
  echo "All nodes are on one machine, so their traffic may never leave the adapter."
  describe_machine
  ((${#ipv4[@]} >= 3)) || leave_out 'congestion.senders_on_several_nodes*' "3 IPv4"
  ((${#ipv4[@]} >= 8)) || leave_out 'delivery.eight_nodes*' "8 IPv4"
  ((${#ipv6[@]} >= 2)) || leave_out 'delivery.ipv6*' "2 IPv6"
  run_suite "Delivery suite" "${filter:-*}"
  RDSD_TEST_KEY=1 run_suite "Delivery suite with a key" \
    "${filter:-*take_turns:*dialing_at_once*:*all_to_all*}"
  run_benchmark rdma
  run_benchmark tcp

  heading "What the devices have counted meanwhile, for all their users"
  awk -F : 'NR == FNR { was[$1] = $2; next }
    $2 != was[$1] { rise = $2 - was[$1]; sub(".*/infiniband/", ""); printf "%s %.0f\n", $1, rise }
  ' <(echo "$before") <(device_counters)
  heading Result
  ((${#failures[@]} == 0)) || { printf 'FAILED: %s\n' "${failures[@]}" && return 1; }
  echo "All that ran has passed."
}

read_arguments "$@"
check_devices
check_addresses
check_programs
((${#obstacles[@]} == 0)) || refuse "${obstacles[@]}"
[[ -n $programs ]] || build

# The path of a Unix socket is short, so TMPDIR may not do.
scratch=$(mktemp -d /tmp/rdsd-hardware.XXXXXX)
trap 'stop_nodes; rm -rf "$scratch"' EXIT
unset RDSD_CLASS RDSD_PARTITION RDSD_TEST_KEY
export TMPDIR=$scratch RDSD_SOCKET=$scratch/none.sock

# Only the connection manager knows for certain which addresses a device has.
start_node trial rdma "${ipv4[@]}" "${ipv6[@]}" || refuse "$(<"$scratch/trial.log")"
stop_nodes
report
