#!/usr/bin/env bash
# Prints the directory for downloads and builds that outlast a checkout. $TAGSIM_CACHE overrides it.
set -euo pipefail

# Root's servers run as another user, who cannot enter root's home.
if ((EUID == 0)); then caches=/var/cache; else caches=${XDG_CACHE_HOME:-$HOME/.cache}; fi
echo "${TAGSIM_CACHE:-$caches/tagsim}"
