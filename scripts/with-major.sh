#!/usr/bin/env bash
# Usage: with-major.sh MAJOR COMMAND...
# Runs COMMAND with $PG_CONFIG and $TAGSIM_BINDIR naming conda-forge's PostgreSQL of that major version, which is
# downloaded once. It cannot be copied as stage.sh does, so `make install` goes straight into it, one run at a time.
# A server that $TAGSIM_BINDIR names becomes $TAGSIM_OLD_BINDIR, for the tests of pg_upgrade to start from.
set -euo pipefail

major=${1:?usage: with-major.sh MAJOR COMMAND...}
prefix=$("$(dirname "$0")/cache-dir.sh")/postgresql-$major

mkdir -p "$(dirname "$prefix")"
exec {lock}>"$prefix.lock"
flock "$lock"

if [[ ! -f $prefix/complete ]]; then
    if ! command -v micromamba >/dev/null; then
        [[ -z ${CI:-} ]] || { echo "PostgreSQL $major comes from conda-forge, so CI needs micromamba." >&2; exit 1; }
        echo "SKIPPED: PostgreSQL $major. Install micromamba, or set PG_CONFIG to a server of your own." >&2
        exit 0
    fi
    echo "Installing PostgreSQL $major from conda-forge into $prefix" >&2
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "postgresql=$major"
    # Its headers ask for this file, which glibc has merged into locale.h.
    echo '#include <locale.h>' >"$prefix/include/server/xlocale.h"
    touch "$prefix/complete"
fi

[[ -z ${TAGSIM_BINDIR:-} ]] || export TAGSIM_OLD_BINDIR=$TAGSIM_BINDIR
# A PG_CONFIG on the command line of an outer make would win over the environment.
env -u MAKEFLAGS -u DESTDIR PG_CONFIG="$prefix/bin/pg_config" TAGSIM_BINDIR="$prefix/bin" "${@:2}" {lock}>&-
