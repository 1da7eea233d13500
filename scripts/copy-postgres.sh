#!/usr/bin/env bash
# Usage: copy-postgres.sh DIR
# Copies the PostgreSQL of $PG_CONFIG into DIR, without any tagsim that it has, and prints the copy's bindir.
# Under root the server runs as another user, so choose a DIR that everyone can reach, such as one in /tmp.
set -euo pipefail

root=$(realpath -m "${1:?usage: copy-postgres.sh DIR}")
pg_config=${PG_CONFIG:-pg_config}
[[ $root != / ]] || { echo "copy-postgres.sh: DIR must be a directory of its own, not /" >&2; exit 1; }

# The server finds its libraries and shared files relative to its own binary, so the layout must stay.
for part in --bindir --pkglibdir --sharedir; do
    original=$("$pg_config" "$part")
    mkdir -p "$root$original"
    cp -R --remove-destination --reflink=auto "$original/." "$root$original"
done
rm -f "$root$("$pg_config" --pkglibdir)/tagsim.so" "$root$("$pg_config" --sharedir)"/extension/tagsim[.-]*
chmod -R a+rX "$root"
bindir=$root$("$pg_config" --bindir)
if [[ $("$bindir/pg_config" --sharedir) != "$root"/* ]]; then
    echo "A copy of $pg_config's server would still use the original's files, as conda's do." >&2
    echo "Run \`make install\`, and set TAGSIM_BINDIR=$("$pg_config" --bindir) to use the original." >&2
    exit 1
fi
echo "$bindir"
