#!/bin/sh
# Installs the files beside this script into the PostgreSQL of $PG_CONFIG, under $DESTDIR if that is set.
set -eu

files=$(dirname "$0")
pg_config=${PG_CONFIG:-pg_config}
wanted=$(cat "$files/postgresql-major")
command -v "$pg_config" >/dev/null || { echo "Set PG_CONFIG to the pg_config of PostgreSQL $wanted." >&2; exit 1; }
found=$("$pg_config" --version | grep -oE '[0-9]+' | head -n 1)
if [ "$found" != "$wanted" ]; then
    echo "These files are for PostgreSQL $wanted, but $pg_config belongs to $found. Set PG_CONFIG to the right one." >&2
    exit 1
fi

# install makes a new file, so sessions that have loaded the old library keep it.
install -D -m 755 -t "${DESTDIR:-}$("$pg_config" --pkglibdir)" "$files/tagsim.so"
install -D -m 644 -t "${DESTDIR:-}$("$pg_config" --sharedir)/extension" "$files/tagsim.control" "$files"/*.sql
echo "Installed tagsim for PostgreSQL $found${DESTDIR:+ under $DESTDIR}."
