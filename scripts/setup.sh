#!/usr/bin/env bash
# Installs what a job lacks on Debian or Ubuntu, and says what. Several jobs may do so at once.
# Usage: setup.sh build|rust|demo|test|lint|book
set -euo pipefail
cd "$(dirname "$0")/.."

job=${1:?usage: setup.sh build|rust|demo|test|lint|book}
tools=$HOME/.cache/sievert-tools
for_mutation=(build-essential cmake libclang-19-dev libgtest-dev)

install_rust_linters() {
  if ! cargo clippy --version >/dev/null 2>&1 || ! cargo fmt --version >/dev/null 2>&1; then
    rustup component add clippy rustfmt
  fi
}

# The browser tests run on the first two, and are type-checked against them. The rest are for one job each, but
# both jobs install all: a second call of npm would change the folder under the first job's feet.
install_node_packages() {
  local wanted=(
    puppeteer-core@24.43.1 axe-core@4.14.1 mutation-testing-report-schema@3.9.0
    @biomejs/biome@2.6.11 typescript@5.9.3 @types/node@18.19.130
  )
  command -v npm >/dev/null || scripts/apt-install.sh npm
  mkdir -p target/node
  (
    flock 9
    for package in "${wanted[@]}"; do
      if [ ! -d "target/node/node_modules/${package%@*}" ]; then
        echo "Installing ${wanted[*]} into target/node"
        npm install --prefix target/node --no-package-lock --no-audit --no-fund --silent "${wanted[@]}"
        break
      fi
    done
  ) 9>target/node.lock
}

install_test_packages() {
  local packages=("${for_mutation[@]}")
  packages+=(clang-19 meson ninja-build autoconf automake libtool git patch util-linux bsdutils)
  packages+=(catch2 doctest-dev libboost-test-dev libcmocka-dev check libcriterion-dev libglib2.0-dev pkgconf)
  packages+=(libxml2-utils cmark-gfm python3-jsonschema python3-venv fonts-dejavu-core)
  packages+=(fp-compiler slurmctld slurmd slurm-client munge iproute2)
  packages+=(nginx-light python3-yaml)
  command -v go >/dev/null || packages+=(golang-go)
  command -v chromium chromium-browser google-chrome >/dev/null || packages+=(chromium)
  command -v firefox-esr firefox >/dev/null || packages+=(firefox-esr)
  scripts/apt-install.sh "${packages[@]}"
}

# Meson's rules for tests differ between versions, so the tests use a current one beside Debian's.
install_current_meson() {
  local folder=$tools/meson-1.13
  [ ! -x "$folder/bin/meson" ] || return 0
  echo "Installing Meson 1.13 into $folder"
  python3 -m venv "$folder"
  "$folder/bin/pip" install --quiet 'meson==1.13.*'
}

install_python_linters() {
  [ ! -x target/lint/bin/mypy ] || return 0
  echo "Installing ruff and mypy into target/lint"
  python3 -m venv target/lint
  target/lint/bin/pip install --quiet --no-compile ruff mypy
}

install_mdbook() {
  local folder=$tools/mdbook
  [ ! -x "$folder/bin/mdbook" ] || return 0
  echo "Installing mdBook into $folder"
  if command -v micromamba >/dev/null; then
    mkdir -p "$tools"
    # scripts/setup-jvm.sh takes the same lock, since both write to conda's cache.
    flock "$tools" micromamba create --yes --quiet --prefix "$folder" --channel conda-forge mdbook=0.5
  else
    cargo install --locked --root "$folder" --version '^0.5' mdbook
  fi
}

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. \`sievert doctor\` names what is missing."
  exit 0
fi

case $job in
  build) scripts/apt-install.sh build-essential ;;
  rust)
    scripts/apt-install.sh build-essential
    install_rust_linters
    ;;
  demo) scripts/apt-install.sh "${for_mutation[@]}" ;;
  test)
    install_test_packages
    install_node_packages
    install_current_meson
    ;;
  lint)
    install_node_packages
    install_mdbook
    scripts/apt-install.sh "${for_mutation[@]}" clang-format-19 clang-tidy-19 shellcheck python3-venv
    install_rust_linters
    install_python_linters
    ;;
  book) install_mdbook ;;
  *) echo "unknown job: $job" >&2 && exit 2 ;;
esac
