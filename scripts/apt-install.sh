#!/usr/bin/env bash
# Installs those of the named Debian or Ubuntu packages that are missing, and says which. Usage: apt-install.sh PACKAGE...
set -euo pipefail

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

# Usage: find_missing PACKAGE...
find_missing() {
  missing=()
  local package
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
}

find_missing "$@"
[ ${#missing[@]} -gt 0 ] || exit 0

# Several jobs install at once, and apt fails if another is at work. The one that waited may find its packages there.
exec 9<"$0"
flock 9
find_missing "$@"
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq 9<&-
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null 9<&-
