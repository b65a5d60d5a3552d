#!/usr/bin/env bash
# Usage, as root: boot_root.sh FOLDER
# Boots the system that fresh_root.sh has made, in a virtual machine. There service.sh checks the
# service, and reboots. What the guest writes is thrown away.
system=$1

if (($$ == 1)); then
  set -e
  mount --bind "$system" "$system"
  cd "$system"
  mkdir -p job usr/lib/modules usr/lib/systemd/system-shutdown
  mount -t proc proc proc
  mount --bind /run/job job
  mount --bind /usr/lib/modules usr/lib/modules
  # What the checks start is left running up to the last moment of the reboot.
  cat >etc/systemd/system/checks.service <<'END'
[Unit]
DefaultDependencies=no
Wants=multi-user.target
After=multi-user.target
FailureAction=poweroff-immediate
[Service]
ExecStart=/srv/rdsd/integration/package/service.sh
KillMode=process
StandardOutput=tty
END
  # No udev would announce the console to its getty.
  ln -s /dev/null etc/systemd/system/getty.target
  pivot_root . mnt
  umount --lazy /mnt
  exec env -i /usr/lib/systemd/systemd --unit=checks.service --show-status=no
fi

# shellcheck source=integration/package/support.sh
source "$(dirname "$0")/support.sh"
RDSD_VM_CPUS=${RDSD_VM_CPUS:-1} RDSD_VM_TIMEOUT=${RDSD_VM_TIMEOUT:-1800} "$root/integration/vm/run-in-vm" \
  exec "$here/boot_root.sh" "$(realpath "$system")" | tee "$work/console"
seconds=$(grep -aoP 'The reboot took \K[0-9]+' "$work/console") || fail "the reboot did not finish"
# systemd waits 90 s for whatever does not end.
((seconds < 90)) || fail "the reboot was held up"
