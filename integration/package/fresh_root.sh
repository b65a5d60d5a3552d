#!/usr/bin/env bash
# Usage, as root: fresh_root.sh PACKAGE | --readme
# Makes a minimal Debian 12 with debootstrap. In it, either installs and uses the package, or runs
# the README's two commands in a clone of this repository.
# shellcheck source=integration/package/support.sh
source "$(dirname "$0")/support.sh"
PATH=$PATH:/usr/sbin:/sbin
system=$work/system

inside() { "$here/enter_root.sh" "$system" "$@"; }
install_inside() { quietly inside apt-get install --yes --no-install-recommends "$@"; }

step "debootstrap"
quietly debootstrap --variant=minbase bookworm "$system"
cp /etc/hosts "$system/etc/hosts"
# An installed system gets security updates too.
sed 's| bookworm |-security bookworm-security |' "$system/etc/apt/sources.list" \
  >"$system/etc/apt/sources.list.d/security.list"
quietly inside apt-get update

if [[ $1 == --readme ]]; then
  git clone --quiet "file://$root" "$system/root/rdsd"
  commands=$(awk '/^```/ { if (seen++) exit; next } seen' "$system/root/rdsd/README.md")
  step "The README's commands:"$'\n'"$commands"
  inside bash -euc "cd /root/rdsd; $commands"
  step "They have succeeded"
  exit
fi

step "Installing the package"
install --mode=644 "$1" "$system/srv/rdsd.deb"
install_inside /srv/rdsd.deb
make_repository "$system/srv/rdsd"
chmod -R a+rX "$system/srv"
checks=/srv/rdsd/integration/package
inside useradd --create-home alice
# In a network of its own, so that no node of this machine is in the way.
as_alice() {
  unshare --net sh -ec 'ip link set lo up; exec "$@"' - \
    "$here/enter_root.sh" "$system" runuser --user alice -- "$@"
}

step "A datagram, as an ordinary user"
as_alice "$checks/first_datagram.sh"

step "The service, under systemd"
install_inside systemd ibverbs-providers iproute2 kmod
"$here/boot_root.sh" "$system"

step "Clients, on a system that has a compiler and none of the daemon's headers"
install_inside g++ cmake ninja-build git pkg-config
expect_same "headers that should be absent" "" \
  "$(find "$system/usr/include" -maxdepth 1 -regex '.*/\(caf\|boost\|infiniband\|fmt\|openssl\)')"
as_alice "$checks/use_installed.sh" /usr /usr/bin/rdsd
as_alice "$checks/client_only.sh" /usr
step "All is well"
