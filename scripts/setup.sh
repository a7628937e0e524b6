#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that a job lacks, and says which. Usage: setup.sh demo|test|lint
set -euo pipefail

job=${1:?usage: setup.sh demo|test|lint}
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }

install() {
  local missing=() package
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. \`sievert doctor\` names what is missing."
  exit 0
fi

packages=(build-essential cmake libclang-19-dev)
case $job in
  demo) ;;
  test)
    packages+=(clang-19 meson ninja-build autoconf automake libtool libgtest-dev git patch util-linux bsdutils)
    packages+=(libxml2-utils cmark-gfm python3-jsonschema python3-venv fonts-dejavu-core)
    packages+=(fp-compiler slurmctld slurmd slurm-client munge iproute2)
    command -v go >/dev/null || packages+=(golang-go)
    command -v chromium chromium-browser google-chrome >/dev/null || packages+=(chromium)
    command -v firefox-esr firefox >/dev/null || packages+=(firefox-esr)
    ;;
  lint) packages+=(clang-format-19 clang-tidy-19 shellcheck python3-venv) ;;
  *) echo "unknown job: $job" >&2 && exit 2 ;;
esac
[ "$job" = demo ] || command -v npm >/dev/null || packages+=(npm)
install "${packages[@]}"

# Usage: node_package NAME VERSION
node_package() {
  [ ! -d "target/node/node_modules/$1" ] || return 0
  echo "Installing $1 into target/node"
  npm install --prefix target/node --no-package-lock --silent "$1@$2"
}
[ "$job" != test ] || node_package mutation-testing-report-schema 3.9.0
# The browser tests run on these two, and are type-checked against them.
if [ "$job" != demo ]; then
  node_package puppeteer-core 24.43.1
  node_package axe-core 4.14.1
fi

# Meson's rules for tests differ between versions, so the tests use a current one beside Debian's.
new_meson=$HOME/.cache/sievert-tools/meson-1.13
if [ "$job" = test ] && [ ! -x "$new_meson/bin/meson" ]; then
  echo "Installing Meson 1.13 into $new_meson"
  python3 -m venv "$new_meson"
  "$new_meson/bin/pip" install --quiet 'meson==1.13.*'
fi

if [ "$job" = lint ]; then
  for component in clippy fmt; do
    cargo "$component" --version >/dev/null 2>&1 || rustup component add clippy rustfmt
  done
  node_package @biomejs/biome 2.6.11
  node_package typescript 5.9.3
  node_package @types/node 18.19.130
  if [ ! -x target/lint/bin/mypy ]; then
    echo "Installing ruff and mypy into target/lint"
    python3 -m venv target/lint
    target/lint/bin/pip install --quiet ruff mypy
  fi
fi
