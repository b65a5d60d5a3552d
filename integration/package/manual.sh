#!/usr/bin/env bash
# Usage: manual.sh BUILD_FOLDER
# The manual pages and bash completion name every flag, command, setting and public function.
# shellcheck source=integration/package/support.sh
source "$(dirname "$0")/support.sh"
build=$1
quietly cmake --install "$build" --prefix "$work/prefix"
PATH=$work/prefix/bin:$PATH

# page SECTIONS NAME...
page() { MANWIDTH=120 man --manpath "$work/prefix/share/man" --warnings=w --sections "$@" 2>>"$work/warnings"; }
flags_in() { grep -oP -- '--[a-z][a-z-]*[a-z]\b(?!-)'; }

# offers PROGRAM [WORD]... LAST: what completion makes of the last word.
offers() (
  COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
  # shellcheck source=/dev/null
  source "$work/prefix/share/bash-completion/completions/$1"
  read -r _ _ function _ < <(complete -p "$1")
  # shellcheck disable=SC2317 # The completion calls it.
  compopt() { echo "compopt $*"; }
  "$function" "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
  printf '%s\n' "${COMPREPLY[@]}"
)

# check_flags TEXT_OF_THE_PAGE PROGRAM [COMMAND]
check_flags() {
  local help listed
  help=$("${@:2}" --help)
  expect_among "the page of ${*:2} lacks" "$(grep -oP '[\w-]+' <<<"$help" | grep -vxE 'Usage|or|Examples?')" \
    "$(grep -oP '[\w-]+' <<<"$1")"
  # Prose and examples also name the flags of other programs.
  listed=$(grep -oP '^(Usage:.*|[ *] {1,5}(-\w, )?--\S+)' <<<"$help" | flags_in || echo --help)
  expect_among "the completion of ${*:2} lacks" "$listed" "$(offers "${@:2}" --)"
}

step "Flags"
for program in rdsd rds-send rds-recv rdsctl; do
  check_flags "$(page 1:8 "$program")" "$program"
done

step "Commands"
commands=$(grep -oP '(?<=\{")[a-z]+(?=", \w+_command\})' "$root/cli/rdsctl/main.cpp")
expect_among "rdsctl's completion lacks" "$commands" "$(offers rdsctl '')"
rdsctl_page=$(page 1 rdsctl)
for command in $commands; do
  section=$(awk -v name="$command" '/^ ? ? ?[^ ]/ { is_its = $0 ~ "^   (.*, )?" name "(,|$)" } is_its' \
    <<<"$rdsctl_page")
  check_flags "$section" rdsctl "$command"
done
expect_same "after link" $'drain\ndisable' "$(offers rdsctl link d)"
expect_same "a file's name" "compopt -o default" "$(offers rdsd --config '')"
expect_same "a flag's value" "" "$(offers rdsctl get --node '')"

step "Settings"
settings=$(grep -oP '^    \{"\K[a-z-]+' "$root/actors/config/table.cpp")
expect_among "rdsd.conf(5) lacks" "$settings" "$(page 5 rdsd.conf | grep -oP '^ {7}\K[a-z-]+')"
expect_among "rdsd's completion lacks" "$settings" "$(offers rdsd --no- | cut -c6-)"
expect_among "the completion of rdsctl get lacks" "$settings" "$(offers rdsctl get '')"
sed -E 's/^#([a-z-]+ = )/\1/' "$work/prefix/etc/rdsd/rdsd.conf" >"$work/uncommented.conf"
quietly rdsd --config "$work/uncommented.conf" --print-config

step "Functions"
for library in librdsd librdsd-embedded; do
  functions=$(exported_by "$build/lib/$library.so" | grep '^rds_')
  expect_among "$library(3) lacks" "$functions" "$(page 3 "$library" | grep -oP '\w+(?=\()')"
  for function in $functions; do
    grep -qx ".so man3/$library.3" "$work/prefix/share/man/man3/$function.3" ||
      fail "man $function does not lead to $library(3)"
  done
done

step "Links between the installed pages"
links=$(grep -roP --include='*.md' '\]\(\K(?!https?:)[^)#]+' "$work/prefix/share/doc")
while IFS=: read -r file target; do
  [[ -e ${file%/*}/$target ]] || fail "$file links to $target, which is not installed"
done <<<"$links"

page 7 rdsd-guarantees rdsd-library >/dev/null
expect_same "groff's warnings" "" "$(<"$work/warnings")"
