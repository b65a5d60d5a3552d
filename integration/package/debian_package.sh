#!/usr/bin/env bash
# Usage: debian_package.sh BUILD_FOLDER
# The package has all its parts, and passes lintian and systemd's own checks.
# shellcheck source=integration/package/support.sh
source "$(dirname "$0")/support.sh"
unpacked=$work/unpacked

step "Packing"
quietly cpack -G DEB --config "$1/CPackConfig.cmake" -B "$work"
package=$(echo "$work"/rdsd_*.deb)
dpkg-deb --raw-extract "$package" "$unpacked"
files=$(find "$unpacked" ! -type d -printf '%f\n')

expect_among "the package lacks" "$(printf '%s\n' rdsd rdsctl rds-{send,recv} \
  librdsd{,-embedded,-preload,-testing}.so{,.0} rds.h embedded.h socket.hpp testing.hpp \
  rdsd{,-embedded,-testing}.pc echo.c \
  rdsdConfig{,Version}.cmake rdsd.8.gz rdsd.conf.5.gz rdsd.service install.md)" "$files"
expect_same "the conffiles" "$(cd "$unpacked" && find etc -type f -printf '/%p\n')" \
  "$(<"$unpacked/DEBIAN/conffiles")"
flags=$(cat "$(find "$unpacked" -name rdsd.pc)")
[[ $flags != *rpath* ]] || fail "programs need no run path to /usr"
! grep -E '(^|/)(rds-(gen|info|ping|rdma|sink|stress)|rds)(\.[0-9]\.gz|\.conf)?$' <<<"$files" ||
  fail "rds-tools has that name"

step "lintian"
lintian --allow-root --fail-on error "$package"

step "systemd-analyze"
# It looks for the programs and pages where the unit says, so here they must be under another root.
sed "s|\"/usr/bin/|\"$unpacked/usr/bin/|" "$unpacked/usr/lib/systemd/system/rdsd.service" \
  >"$work/rdsd.service"
# It only warns of a setting that it does not know.
complaints=$(MANPATH=$unpacked/usr/share/man systemd-analyze verify "$work/rdsd.service" 2>&1) ||
  fail "$complaints"
! grep rdsd <<<"$complaints" || fail "systemd finds fault with the unit"
quietly systemd-analyze security --offline=true --threshold=25 "$work/rdsd.service"
