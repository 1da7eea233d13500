#!/usr/bin/env bash
# Usage: offer-releases.sh BINDIR
# Lets that server install each release in sql/released as version recorded-VERSION, for the tests of upgrades.
set -euo pipefail

extension=$("${1:?usage: offer-releases.sh BINDIR}/pg_config" --sharedir)/extension

# By a rename, because other tests may be reading the file.
offer() {
    cmp --silent "$1" "$extension/$2" || { install -m 644 "$1" "$extension/.$2.$$" && mv "$extension/.$2.$$" "$extension/$2"; }
}

for record in "$(dirname "$0")"/../sql/released/*; do
    version=${record##*/}
    # The plain name may be that of the current script. An empty step leads on to it.
    offer "$record/install.sql" "tagsim--recorded-$version.sql"
    offer /dev/null "tagsim--recorded-$version--$version.sql"
done
