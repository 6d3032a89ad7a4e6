#!/usr/bin/env bash
# Makes sure that the servers which the tests cannot do without are installed. The tests start and stop them.
set -euo pipefail

missing=()
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
    compgen -G '/usr/pgsql-*/bin/initdb' >/dev/null || missing+=(postgresql)
command -v redis-server >/dev/null || missing+=(redis-server)
[ ${#missing[@]} -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "The tests need ${missing[*]} on the PATH. With Homebrew: brew install postgresql redis" >&2
    exit 1
elif [ "$(id -u)" -ne 0 ]; then
    echo "The tests need servers that are not installed. Run: sudo apt-get install ${missing[*]}" >&2
    exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
