#!/usr/bin/env bash
# Runs a command with INFERWATCH_TEST_POSTGRES naming a throwaway PostgreSQL server on loopback.
#   scripts/with-postgres.sh cargo test --workspace
set -euo pipefail

bin=$(find /usr/lib/postgresql -name initdb -printf '%h\n' 2>/dev/null | sort -V | tail -n 1 || true)
[[ -n $bin ]] || bin=$(dirname "$(command -v initdb)")
folder=$(mktemp -d)
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')

# PostgreSQL refuses to run as root.
as_owner=()
if ((EUID == 0)); then
    chown postgres "$folder"
    as_owner=(runuser -u postgres --)
fi
pg() { (cd "$folder" && "${as_owner[@]}" "$bin/$1" -D "$folder/data" "${@:2}" >/dev/null); }
trap 'pg pg_ctl stop -m immediate; rm -rf "$folder"' EXIT

pg initdb --username=postgres --auth=trust --encoding=UTF8 --no-sync
pg pg_ctl start --wait --log="$folder/log" -o "-h 127.0.0.1 -p $port -k $folder -c max_connections=300"
INFERWATCH_TEST_POSTGRES=postgres://postgres@127.0.0.1:$port "$@"
