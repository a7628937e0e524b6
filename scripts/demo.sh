#!/usr/bin/env bash
# Mutation-tests a copy of the bundled C example. Usage: demo.sh SIEVERT
set -euo pipefail

sievert=$(realpath "${1:?usage: demo.sh SIEVERT}")
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r "$(dirname "$0")/../examples/ring-buffer/." "$copy"

echo
echo "== How good are the tests of examples/ring-buffer?"
echo "\$ sievert mutate"
"$sievert" -C "$copy" mutate
