#!/usr/bin/env bash
# Mutation-tests copies of the bundled examples in C and C++. Usage: demo.sh SIEVERT
set -euo pipefail

sievert=$(realpath "${1:?usage: demo.sh SIEVERT}")
copies=$(mktemp -d)
trap 'rm -rf "$copies"' EXIT

for example in ring-buffer schedule; do
  cp -r "$(dirname "$0")/../examples/$example" "$copies"
  echo
  echo "== How good are the tests of examples/$example?"
  echo "\$ sievert mutate"
  "$sievert" -C "$copies/$example" mutate
done
