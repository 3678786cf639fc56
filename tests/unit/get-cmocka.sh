#!/bin/sh
# get-cmocka.sh DIRECTORY [ARCHITECTURE]
# Unpacks Debian's cmocka into the directory, without root, unless the machine has one.
set -eu
if [ -d "$1/usr" ] ||
    { [ $# = 1 ] && echo '#include <cmocka.h>' | ${CC:-cc} -E - >/dev/null 2>&1; }; then
    exit 0
fi
mkdir -p "$1/lists/partial"
cd "$1"
apt="apt-get -qq -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD -o APT::Sandbox::User=$(id -un)"
apt="$apt -o Acquire::Languages=none ${2:+-o APT::Architecture=$2 -o APT::Architectures=$2}"
if command -v apt-get >/dev/null && $apt update && $apt download libcmocka0 libcmocka-dev; then
    for package in *.deb; do
        dpkg -x "$package" .
    done
fi
rm -rf lists ./*.bin
