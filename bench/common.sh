# shellcheck shell=bash
# What the benchmarks share. Source it with the build folder as $1: it puts the programs on the PATH,
# and enters a scratch folder that is removed at the end.
set -euo pipefail
shopt -s inherit_errexit
bench=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
build=$(realpath "$1")
PATH=$build/bin:$build/bench:$bench/../tools:$PATH
export LC_ALL=C
scratch=$(mktemp -d "$build/bench/scratch-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

as_user() { setpriv --reuid 65534 --regid 65534 --clear-groups env -u XDG_RUNTIME_DIR "$@"; }

# calc EXPRESSION [DECIMALS]
calc() { awk "BEGIN { printf \"%.${2:-2}f\", $1 }"; }

# row WHAT FIGURE [TARGET CONDITION]
row() {
  local verdict=
  (($# < 4)) || verdict=$(awk "BEGIN { print ($4) ? \"met\" : \"MISSED\" }")
  printf '%-42s %-34s %-24s %s\n' "$1" "$2" "${3:-}" "$verdict"
}

# record ARG...: a figure from a run that lost events would mean nothing.
record() {
  if weft record --sources none "$@" 2>report && grep -q 'none lost' report; then return; fi
  cat report >&2
  return 1
}

# measure COMMAND...: sets `seconds` and `mb` to those of the median of three runs.
measure() {
  local began
  for _ in 1 2 3; do
    began=$EPOCHREALTIME
    command time -f %M -o usage "$@" >printed 2>said || { cat said >&2; exit 1; }
    awk "{ print $EPOCHREALTIME - $began, \$1 / 1000 }" usage
  done >runs
  # shellcheck disable=SC2034  # for the caller
  read -r seconds mb < <(sort -g runs | sed -n 2p)
}
