#!/usr/bin/env bash
# Usage: stage.sh DIR
# Copies the PostgreSQL of $PG_CONFIG into DIR, installs tagsim in the copy, and prints the copy's bindir.
# Under root the server runs as another user, so choose a DIR that everyone can reach, such as one in /tmp.
set -euo pipefail

stage=$(realpath -m "${1:?usage: stage.sh DIR}")
pg_config=${PG_CONFIG:-pg_config}
[[ $stage != / ]] || { echo "stage.sh: DIR must be a directory of its own, not /" >&2; exit 1; }

# The server finds its libraries and shared files relative to its own binary, so the layout must stay.
for part in --bindir --pkglibdir --sharedir; do
    original=$("$pg_config" "$part")
    mkdir -p "$stage$original"
    cp -R --remove-destination --reflink=auto "$original/." "$stage$original"
done
find "$stage$("$pg_config" --sharedir)/extension" -name 'tagsim--*.sql' -delete

make --silent --no-print-directory -C "$(dirname "$0")/.." build install PG_CONFIG="$pg_config" DESTDIR="$stage" >&2
chmod -R a+rX "$stage"
echo "$stage$("$pg_config" --bindir)"
