#!/usr/bin/env bash
# Runs in the virtual machine of boot_root.sh, and puts the installed rdsd.service through its life.
[[ -e /job/main ]] || { echo "service.sh: this reboots, so only boot_root.sh may run it" >&2 && exit 2; }
# shellcheck source=integration/package/support.sh
source "$(dirname "$0")/support.sh"
trap 'journalctl --no-pager --lines=60 --unit=rdsd; echo 1 >/job/status' EXIT
patience=180 pause=1
settings=/etc/rdsd/rdsd.conf

as() { setpriv --reuid="$1" --regid="$1" --init-groups "${@:2}"; }
property() { systemctl show --value --property="$1" rdsd; }
keepers() { grep -lsx rds-keeper /proc/[0-9]*/comm | cut -d/ -f3 || true; }
has_no_keeper() { [[ -z $(keepers) ]]; }
has_new_daemon() { [[ ! $(property MainPID) =~ ^(0|$daemon)$ && $(property ActiveState) == active ]]; }

start_receiver() {
  rm -f "$work/notices"
  as alice rds-recv 0.0.0.0:4000 >"$work/received" 2>"$work/notices" &
  await "the receiver" grep listening "$work/notices"
  daemon=$(property MainPID)
  keeper=$(keepers)
}

# expect_survival WORD: there is another daemon, with the same keeper and the same socket.
expect_survival() {
  await "a new daemon" has_new_daemon
  daemon=$(property MainPID)
  expect_same "the keeper" "$keeper" "$(keepers)"
  as bob rds-send 127.0.0.1:4000 "$1"
  await "the datagram" grep -x "$1" "$work/received"
}

step "It has started with the machine, as its own user"
expect_same "its state" active "$(property ActiveState)"
expect_same "its user" rdsd "$(stat --format=%U "/proc/$(property MainPID)")"
systemd-analyze verify --man=no rdsd.service
useradd bob
groupadd --users alice tenants
start_receiver

step "systemctl restart"
systemctl restart rdsd
expect_survival restarted

step "systemctl stop and start"
systemctl stop rdsd
expect_same "how it has stopped" success "$(property Result)"
systemctl start rdsd
expect_survival stopped

step "A crash"
kill -KILL "$daemon"
expect_survival killed

step "An upgrade"
quietly dpkg --install /srv/rdsd.deb
expect_survival upgraded

step "A daemon that hangs"
expect_same "restarts that nobody asked for" 0 "$(property NRestarts)"
kill -STOP "$daemon"
expect_survival frozen
quietly grep "Watchdog timeout" <(journalctl --unit=rdsd)

step "systemctl reload, with a key and a partition for a group"
rdsctl keygen | install --mode=640 --group=rdsd /dev/stdin /etc/rdsd/rdsd.key
sed -i 's/^#key-file/key-file/' $settings
echo 'partition = storage:7 @tenants' >>$settings
systemctl reload rdsd
quietly grep -F rdsd.key <(rdsctl get key-file)
quietly runuser --user rdsd -- rdsd --config $settings --check-config
RDSD_PARTITION=storage quietly as alice rdsctl ping --count 1 127.0.0.1
! RDSD_PARTITION=storage as bob rdsctl ping --count 1 127.0.0.1 || fail "bob is no tenant"

step "A reload that is refused"
printf '%s\n' 'address = 192.0.2.1' 'threads = 2' 'cpus = 0' 'metrics = 127.0.0.1:9464' >>$settings
! systemctl reload rdsd || fail "these settings need a restart"
expect_same "its state and process" "active $daemon" "$(property ActiveState) $(property MainPID)"

step "RDMA, on a device that comes later than the daemon"
modprobe --all dummy crc32_generic rdma_rxe rdma_ucm
ip link add roce0 up type dummy
ip address add 192.0.2.1/24 dev roce0
ip address add 192.0.2.2/24 dev roce0
systemctl restart rdsd
expect_survival reconfigured
rdma link add rxe0 type rxe netdev roce0
await "the daemon to notice the device" bash -c 'journalctl --unit=rdsd | grep "192.0.2.1.* RDMA links$"'
install --mode=600 /etc/rdsd/rdsd.key "$work/key"
RDSD_SOCKET=$work/peer.sock rdsd --address 192.0.2.2 --transport rdma --key-file "$work/key" \
  --connect-timeout 60000 --peer-timeout 60000 --log-level warning &
RDSD_SOCKET=$work/peer.sock await "the peer" rdsctl status
RDSD_SOCKET=$work/peer.sock rds-send --timeout $patience 192.0.2.1:4000 over-rdma
await "the datagram" grep -x over-rdma "$work/received"
quietly grep -E 'rdma +authenticated' <(rdsctl link list)
quietly grep -E 'Max locked memory +unlimited' "/proc/$daemon/limits"
RDSD_SOCKET=$work/peer.sock quietly rdsctl shutdown
! journalctl --unit=rdsd | grep -E 'Operation not permitted|not supported|notification message' ||
  fail "the hardening is in the daemon's way"

step "Removal ends the daemon and the keeper"
quietly dpkg --purge rdsd
await "the keeper's end" has_no_keeper
expect_same "its state" inactive "$(property ActiveState)"
expect_same "what is left" /etc/rdsd/rdsd.key "$(find /etc /run -path '*rdsd*' ! -path /etc/rdsd ! -path '/run/systemd/*')"

step "Installing starts it"
quietly dpkg --install /srv/rdsd.deb
expect_same "its state" "active enabled" "$(property ActiveState) $(property UnitFileState)"

step "A keeper with no daemon ends on SIGTERM, though it holds a socket"
start_receiver
systemctl stop rdsd
kill -TERM "$keeper"
await "the keeper's end" has_no_keeper

step "Rebooting, while a keeper holds a socket"
systemctl start rdsd
start_receiver
# This runs once every process has ended.
install /dev/stdin /usr/lib/systemd/system-shutdown/report <<END
#!/bin/sh
echo "The reboot took \$((\$(date +%s) - $(date +%s))) s" >/dev/console
END
trap - EXIT
echo 0 >/job/status
systemctl reboot
