# shellcheck shell=bash
# The Debian 12 packages that each command and test stage of ./run needs.

packages_for() {
  local testing="libgtest-dev libgmock-dev libzmq3-dev libnng-dev iproute2 nftables"
  testing+=" qperf python3 libpython3.11-testsuite"
  case $1 in
  build)
    echo g++ cmake ninja-build ccache pkg-config libcaf-dev libibverbs-dev librdmacm-dev \
      ibverbs-providers libboost-program-options-dev libfmt-dev libspdlog-dev nlohmann-json3-dev \
      libssl-dev libinih-dev libmicrohttpd-dev libsystemd-dev python3
    ;;
  package) echo dpkg-dev file ;;
  bench) echo "$testing" ucx-utils ;;
  release) echo "$testing" ucx-utils dpkg-dev file git lintian man-db systemd ;;
  fresh-root) echo debootstrap git iproute2 ;;
  asan | tsan) echo "$testing" ;;
  fuzz) echo clang-19 libclang-rt-19-dev ;;
  hardware) echo libgtest-dev libgmock-dev libzmq3-dev iproute2 ;;
  lint) echo "$testing" clang-format-19 clang-tidy-19 shellcheck mypy ;;
  vm) echo "$testing" qemu-system-x86 busybox-static cpio kmod ;;
  esac
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# need_packages PURPOSE...: installs what is missing for them.
need_packages() {
  local purpose package wanted missing=() as_root=()
  read -rd '' -a wanted < <(for purpose; do packages_for "$purpose"; done | tr ' ' '\n' | sort -u) || true
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian, so install the counterparts of these yourself: ${wanted[*]}"
    return
  fi
  for package in "${wanted[@]}"; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "packages are missing, and so is sudo. As root, run: apt-get install ${missing[*]}"
      exit 1
    fi
    as_root=(sudo)
  fi
  say "installing missing packages${as_root[*]:+ with sudo}: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update >&2 || say "apt-get update failed, so the package lists may be old"
  "${apt[@]}" -o DPkg::Use-Pty=0 install --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# need_promtool: sets RDSD_PROMTOOL, without which a test of the metrics is skipped. Installing its
# package would start a Prometheus server, so that is only unpacked, into the cache.
need_promtool() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/rdsd scratch
  export RDSD_PROMTOOL=${RDSD_PROMTOOL:-$(command -v promtool || echo "$cache/promtool")}
  [[ ! -x $RDSD_PROMTOOL ]] || return 0
  if [[ $RDSD_PROMTOOL != "$cache/promtool" ]] || ! command -v apt-get >/dev/null; then
    say "there is no $RDSD_PROMTOOL: install Prometheus's promtool, or name it in RDSD_PROMTOOL"
    return 1
  fi
  say "fetching promtool into $cache"
  mkdir -p "$cache"
  scratch=$(mktemp -d "$cache/fetch.XXXXXX")
  # The system's package lists may be old or missing, and only root could update those.
  local apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch"
    -o "APT::Sandbox::User=$(id -un)")
  (
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" && mkdir -p lists/partial &&
      { apt-get -qq download prometheus 2>/dev/null ||
        { "${apt[@]}" update >&2 || true; "${apt[@]}" download prometheus >&2; }; } &&
      dpkg -x prometheus_*.deb unpacked && mv unpacked/usr/bin/promtool "$RDSD_PROMTOOL"
  )
}
