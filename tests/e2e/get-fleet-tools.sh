#!/bin/sh
# Puts Prometheus, promtool and the validators of deploy/ under the given directory, without root.
set -eu
requirements=$(dirname "$0")/fleet-requirements.txt
mkdir -p "$1"
tools=$(cd "$1" && pwd)

if ! cmp -s "$requirements" "$tools/requirements.txt"; then
    "${PYTHON:-python3}" -m venv "$tools/python"
    "$tools/python/bin/pip" install -q -r "$requirements"
    cp "$requirements" "$tools/requirements.txt"
fi

# Only unpacked: installing Debian's package would start a server on every interface.
if [ ! -x "$tools/bin/prometheus" ] && command -v apt-get >/dev/null; then
    mkdir -p "$tools/bin" "$tools/debian/lists/partial"
    cd "$tools/debian"
    apt() {
        apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" \
            -o "APT::Sandbox::User=$(id -un)" "$@"
    }
    if apt update && apt download prometheus && dpkg -x prometheus_*.deb .; then
        # Later releases have promtool in a package of its own.
        [ -x usr/bin/promtool ] || { apt download promtool && dpkg -x promtool_*.deb .; }
        mv usr/bin/promtool usr/bin/prometheus "$tools/bin/"
    fi
    rm -rf "$tools/debian"
fi
