#!/usr/bin/env bash
# Packs a release archive, and prints its path. Usage: dist.sh SIEVERT FOLDER
set -euo pipefail

sievert=$(realpath "${1:?usage: dist.sh SIEVERT FOLDER}")
folder=$(realpath "${2:?usage: dist.sh SIEVERT FOLDER}")
name=$("$sievert" --version | tr ' ' -)-$(uname -m)-linux
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
top=$stage/$name
cd "$(dirname "$0")/.."

install -D -s "$sievert" "$top/bin/sievert"
jars=$("$sievert" jvm path)
install -D -m 644 -t "$top/bin/sievert-jvm/$(basename "$jars")" "$jars"/*.jar "$jars"/*.gradle
"$sievert" man "$top/share/man/man1"
"$sievert" completions bash | install -D -m 644 /dev/stdin "$top/share/bash-completion/completions/sievert"
"$sievert" completions zsh | install -D -m 644 /dev/stdin "$top/share/zsh/site-functions/_sievert"
"$sievert" completions fish | install -D -m 644 /dev/stdin "$top/share/fish/vendor_completions.d/sievert.fish"
mkdir -p "$top/share/doc/sievert"
cp -r README.md CONTRIBUTING.md LICENSE-* docs "$top/share/doc/sievert"

tar -czf "$folder/$name.tar.gz" --owner=0 --group=0 -C "$stage" "$name"
echo "$folder/$name.tar.gz"
