#!/bin/bash
# check_exports.sh NM LIBRARY: fails if librdsd-testing exports anything but its interface.
set -euo pipefail

names=$("$1" --dynamic --defined-only --demangle "$2" | cut -d' ' -f3-)
grep -q '^rds::testing::cluster::advance(' <<<"$names"
public='^(rds::testing::(cluster|scope)::~?[a-z_]+\(.*|p?poll|__p?poll_chk|epoll_p?wait)$'
if grep -Ev "$public" <<<"$names"; then
  echo "the names above are exported, and not public" >&2
  exit 1
fi
