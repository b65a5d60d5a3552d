#!/usr/bin/env bash
# Usage: exports.sh BUILD_FOLDER
# The libraries have versioned sonames, and export what their headers declare and nothing else.
# shellcheck source=integration/package/support.sh
source "$(dirname "$0")/support.sh"
libraries=$1/lib

declared_in() {
  cc -E -P -I"$root/api/include" "$root/api/include/rdsd/$1" | grep -oP '\brds_\w+(?=\()' | sort -u
}

for name in librdsd librdsd-embedded librdsd-preload librdsd-testing; do
  readelf --dynamic "$libraries/$name.so" | grep -E "SONAME.*\[$name\.so\.[0-9]+\]" ||
    fail "$name has no versioned soname"
done

# Our other libraries call these, under a symbol version that says that nobody else may.
private=$(nm --dynamic --defined-only "$libraries/librdsd.so" | grep -oP '\w+(?=@@RDSD_PRIVATE_)')
expect_same "librdsd's symbols" "$(sort <(declared_in rds.h) - <<<"$private")" \
  "$(exported_by "$libraries/librdsd.so")"
expect_among "librdsd exports what none of our libraries uses" "$private" \
  "$(nm --dynamic --undefined-only "$libraries"/librdsd-{embedded,testing}.so | grep -oP '\w+(?=@)')"

expect_same "librdsd-embedded's symbols" "$(comm -23 <(declared_in embedded.h) <(declared_in rds.h))" \
  "$(exported_by "$libraries/librdsd-embedded.so")"

# Through the one that is not the C library's, librdsd gets past the shim.
expect_among "the shim exports more than the calls that it stands in for" \
  "$(exported_by "$libraries/librdsd-preload.so")" \
  "$(exported_by "$(cc -print-file-name=libc.so.6)" && echo rdsd_private_unshimmed)"

names=$(nm --dynamic --defined-only --demangle "$libraries/librdsd-testing.so" | cut -d' ' -f3-)
! grep -Ev '^(rds::testing::(cluster|scope)::~?[a-z_]+\(.*|p?poll|__p?poll_chk|epoll_p?wait)$' \
  <<<"$names" || fail "librdsd-testing exports the names above, which are not public"

! readelf --dynamic "$libraries"/*.so "$libraries"/../bin/{rdsd,rdsctl,rds-send,rds-recv} |
  grep -E 'RUNPATH.*(\[:|::|:\])' || fail "an empty run path loads libraries from the current folder"
