#!/bin/sh
# Installs what the JVM tests and linters need on Debian or Ubuntu. With the argument `demo`, only what the demo needs.
set -eu

tools=$HOME/.cache/sievert-tools

# Debian lacks a current Gradle, the oldest and newest JDKs that the agent supports, and actionlint.
from_conda_forge() {
    [ ! -x "$tools/$1/bin/$2" ] || return 0
    conda=$(command -v micromamba || command -v mamba || command -v conda) || {
        echo "error: $3 comes from conda-forge; install micromamba, mamba or conda first" >&2
        exit 1
    }
    echo "Installing $3 from conda-forge into $tools/$1"
    mkdir -p "$tools"
    flock "$tools" "$conda" create --yes --quiet --prefix "$tools/$1" --channel conda-forge "$3"
}
if [ "${1:-}" != demo ]; then
    from_conda_forge gradle gradle gradle=9
    from_conda_forge jdk8 java openjdk=8
    from_conda_forge jdk25 java openjdk=25
    from_conda_forge actionlint actionlint actionlint
fi

packages=
need() { command -v "$1" >/dev/null || packages="$packages $2"; }
need javac default-jdk-headless
need mvn maven
if [ "${1:-}" != demo ]; then
    need ant ant
    [ -f /usr/share/ant/lib/ant-junitlauncher.jar ] || packages="$packages ant-optional"
fi
# shellcheck disable=SC2086 # It is a list of words.
"$(dirname "$0")/apt-install.sh" $packages
