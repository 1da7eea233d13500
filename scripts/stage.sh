#!/usr/bin/env bash
# Usage: stage.sh DIR
# Does what copy-postgres.sh does, and installs tagsim in the copy.
set -euo pipefail

stage=$(realpath -m "${1:?usage: stage.sh DIR}")
bindir=$("$(dirname "$0")/copy-postgres.sh" "$stage")
make --silent --no-print-directory -C "$(dirname "$0")/.." build install DESTDIR="$stage" >/dev/null
echo "$bindir"
