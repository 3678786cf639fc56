#!/usr/bin/env bash
# Runs a command beside a Wine server of its own, in a network that has only loopback.
# usage: wine.sh PREFIX COMMAND...
set -euo pipefail

if [ -z "${GPUTIME_WINE_IS_APART-}" ]; then
    [ "$(id -u)" = 0 ] || as_root=--map-root-user
    GPUTIME_WINE_IS_APART=1 exec unshare --net ${as_root-} "$0" "$@"
fi
ip link set lo up

export WINEPREFIX="$1" WINEDEBUG=-all LC_ALL=C.UTF-8
# Otherwise Wine offers to download Mono and Gecko, and adds to the desktop's menus.
export WINEDLLOVERRIDES="mscoree=;mshtml=;winemenubuilder.exe="
unset DISPLAY WAYLAND_DISPLAY
shift

mkdir -p "$WINEPREFIX"
wineserver --persistent
trap 'wineserver --kill; wineserver --wait' EXIT
trap 'exit 130' INT TERM
# Its services would keep the pipes of whichever program came first.
{ wineboot && wine winecfg -v win10; } </dev/null >"$WINEPREFIX/boot.log" 2>&1
# Under Wine, Python does not start with a file for a standard stream.
: | "$@" 2>&1 | cat
