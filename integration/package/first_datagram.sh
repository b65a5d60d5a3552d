#!/usr/bin/env bash
# With the installed tools and no daemon running, a user who is not root sends a datagram.
# shellcheck source=integration/package/support.sh
source "$(dirname "$0")/support.sh"
((EUID != 0)) || fail "this is about other users than root"

rds-recv --count 1 --timeout 60 127.0.0.2:4000 >"$work/received" 2>"$work/notices" &
await "the receiver" grep listening "$work/notices"
rds-send 127.0.0.2:4000 hello
wait $!
expect_same "what arrived" hello "$(<"$work/received")"
rdsctl run -- grep -q librdsd-preload /proc/self/maps || fail "the shim is not loaded"
rdsctl shutdown
