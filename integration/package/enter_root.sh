#!/usr/bin/env bash
# Usage, as root: enter_root.sh FOLDER COMMAND [ARG]...
# Runs a command with FOLDER as its root. Its mounts and processes end with it.
set -euo pipefail

if (($$ != 1)); then
  exec unshare --mount --pid --kill-child "$0" "$@"
fi

mount --bind "$1" "$1"
cd "$1"
mount -t proc proc proc
mount --rbind /sys sys
mount --rbind /dev dev
mount -t tmpfs tmpfs run
# After a chroot, no user namespace could be made.
pivot_root . mnt
umount --lazy /mnt
# This shell stays, to reap orphans.
env -i PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive \
  ${http_proxy:+"http_proxy=$http_proxy"} "${@:2}"
exit
