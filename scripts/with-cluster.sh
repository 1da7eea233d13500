#!/usr/bin/env bash
# Usage: with-cluster.sh COMMAND...
# Runs COMMAND with the PG* variables and PATH set for a throwaway server that has tagsim installed.
# TAGSIM_SETTINGS may hold lines for its postgresql.conf.
# The server listens only on a Unix socket in a private directory, and is removed however COMMAND ends.
set -euo pipefail

[[ -n ${TAGSIM_BINDIR:-} ]] || exec "$(dirname "$0")/with-stage.sh" "$0" "$@"

# A leftover such as PGSERVICE or PGHOSTADDR would lead clients to a real server.
unset "${!PG@}"
# Not $TMPDIR: the server's user may not reach it, and a socket's path must be short.
cluster=$(mktemp -d /tmp/tagsim-cluster.XXXXXX)
export PGHOST=$cluster PGUSER=postgres PGDATABASE=postgres PGCLIENTENCODING=UTF8 PATH=$TAGSIM_BINDIR:$PATH
export TAGSIM_THROWAWAY=1

as_server() {
    local switch_user=()
    ((EUID != 0)) || switch_user=(runuser -u "$(stat -c %U "$cluster")" --)
    (cd "$cluster" && "${switch_user[@]}" "$TAGSIM_BINDIR/$1" --pgdata="$cluster/data" "${@:2}")
}

remove_cluster() {
    trap '' INT TERM HUP
    [[ ! -f $cluster/data/postmaster.pid ]] || as_server pg_ctl stop --silent --mode=immediate || true
    rm -rf "$cluster"
}
trap remove_cluster EXIT

# PostgreSQL refuses to run as root.
((EUID != 0)) || chown "$(id -u postgres 2>/dev/null || id -u nobody)" "$cluster"
as_server initdb --username="$PGUSER" --auth=trust --encoding=UTF8 --locale=C.UTF-8 --no-sync >/dev/null
cat >>"$cluster/data/postgresql.conf" <<CONF
listen_addresses = ''
unix_socket_directories = '$cluster'
shared_buffers = 1GB
max_wal_size = 4GB
${TAGSIM_SETTINGS:-}
CONF
as_server pg_ctl start --silent --log="$cluster/log" || { cat "$cluster/log" >&2; exit 1; }

"$@" || {
    status=$?
    # A client only sees its connection drop; the log says why.
    grep -E -A 3 'PANIC|terminated by signal' "$cluster/log" >&2 || true
    exit "$status"
}
