#!/usr/bin/env bash
# Installs Sievert into a folder, from $SIEVERT_ARCHIVE or else from the source that this script came with.
# Usage: install.sh FOLDER, or install.sh --version for a line that changes whenever what it would install does.
set -euo pipefail

source=$(cd "$(dirname "$0")/../.." && pwd)
archive=${SIEVERT_ARCHIVE:-}

describe() {
  if [ -f "$archive" ]; then
    cat "$archive"
  elif [ -n "$archive" ]; then
    echo "$archive"
  else
    (cd "$source" && find Cargo.toml Cargo.lock src crates -type f -print0 | sort -z | xargs -0 sha256sum)
  fi
}

if [ "$1" = --version ]; then
  echo "version=$(describe | sha256sum | cut -c1-16)"
  exit
fi

folder=$1
[ ! -x "$folder/bin/sievert" ] || exit 0
mkdir -p "$folder"
if [ -f "$archive" ]; then
  tar -xf "$archive" --strip-components=1 -C "$folder"
elif [ -n "$archive" ]; then
  curl --fail --silent --show-error --location "$archive" | tar -xz --strip-components=1 -C "$folder"
else
  cargo install --locked --path "$source" --root "$folder" --target-dir "${CARGO_TARGET_DIR:-$folder-build}"
fi
