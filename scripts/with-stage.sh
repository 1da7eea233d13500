#!/usr/bin/env bash
# Usage: with-stage.sh COMMAND...
# Runs COMMAND with $TAGSIM_BINDIR naming a temporary PostgreSQL that has tagsim installed.
# If it is set already, to what stage.sh printed, nothing is built.
set -euo pipefail

if [[ -z ${TAGSIM_BINDIR:-} ]]; then
    stage=$(mktemp -d /tmp/tagsim-stage.XXXXXX)
    trap 'rm -rf "$stage"' EXIT
    TAGSIM_BINDIR=$("$(dirname "$0")/stage.sh" "$stage")
    export TAGSIM_BINDIR
fi
"$@"
