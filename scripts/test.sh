#!/usr/bin/env bash
# Installs what the tests need, builds them, and runs them all.
#
# `cargo test` runs one suite after another, and each ends with a long test beside idle cores. So this script keeps
# several suites going at once, and prints each one's output when it ends.
set -euo pipefail
cd "$(dirname "$0")/.."

# These start first, so that the short suites fill the gaps at the end.
longest_first=(selection java mutation reports operations)
suites_at_once=3

install_and_build() {
  scripts/setup.sh build
  # Installing mostly waits for the network, which leaves the cores to the compiler.
  scripts/setup.sh test &
  local native_tools=$!
  scripts/setup-jvm.sh &
  local jvm_tools=$!

  local status=0
  cargo test --workspace --locked --no-run || status=1
  wait $native_tools || status=1
  wait $jvm_tools || status=1
  return $status
}

# Prints the flags of `cargo test` that choose each suite, a line for each.
list_suites() {
  local targets
  targets=$(cargo metadata --no-deps --format-version 1 | python3 -c '
import json, sys
for package in json.load(sys.stdin)["packages"]:
    for target in package["targets"]:
        if target["kind"] == ["test"]:
            print(target["name"])')
  # shellcheck disable=SC2086 # It is a list of words.
  printf -- '--test %s\n' "${longest_first[@]}" $targets | awk '!seen[$0]++'
  echo "--lib --bins"
  echo "--doc"
}

# Usage: run_suite FLAG...
run_suite() {
  local output status=0 started=$SECONDS
  output=$(cargo test --workspace --locked --no-fail-fast "$@" 2>&1) || status=1
  printf '== cargo test %s (%s s)\n%s\n' "$*" $((SECONDS - started)) "$output"
  [ $status = 0 ] || echo "error: cargo test $* failed" >&2
  return $status
}

# An exported function would be in the tests' environment, so the script calls itself for each suite.
if [ $# -gt 0 ]; then
  run_suite "$@"
  exit
fi

install_and_build
echo "Installed and built in $SECONDS s."
suites=$(list_suites)
xargs --max-procs $suites_at_once --max-lines=1 scripts/test.sh <<<"$suites"
