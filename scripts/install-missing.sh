#!/usr/bin/env bash
# Usage: install-missing.sh build|server|pooler|python|venv|rails|lint
# Installs the Debian or Ubuntu packages that a job lacks, and says so first. No cluster is created, and no service
# is started or stopped.
set -euo pipefail

pg_config=${PG_CONFIG:-pg_config}
packages=()

fail() { echo "$*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }
has_postgres_file() { [[ -f $("$pg_config" "$1" 2>/dev/null)/$2 ]]; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# NN in a package's name stands for the major version, which may be unknown until apt has its lists.
find_missing_for_build() {
    has cargo || fail "cargo is not on the PATH. Install Rust first, for example with rustup."
    [[ $pg_config == pg_config ]] || has "$pg_config" || fail "PG_CONFIG is $pg_config, but there is no such program."
    has cc || packages+=(build-essential)
    has pkg-config || packages+=(pkg-config)
    [[ -n ${LIBCLANG_PATH:-} ]] || compgen -G '/usr/lib*/libclang.so' >/dev/null ||
        compgen -G '/usr/lib/llvm*/lib/libclang.so' >/dev/null || packages+=(libclang-dev)
    has_postgres_file --includedir-server postgres.h || packages+=(postgresql-server-dev-NN postgresql-common)
}

postgres_major() {
    { "$pg_config" --version 2>/dev/null || apt-cache depends postgresql; } | grep -oE -m 1 '[0-9]+' | sed -n 1p
}

# Writes a file that lasts until this script ends, unless the machine has its own.
temporary_files=()
write_temporary() {
    [[ ! -e $1 ]] || return 0
    temporary_files+=("$1")
    trap 'as_root rm -f "${temporary_files[@]}"' EXIT
    printf '%b\n' "$2" | as_root install -D -m 755 /dev/stdin "$1"
}

install_packages() {
    local names=${packages[*]//-NN/}
    has apt-get || fail "Install your system's equivalent of these Debian packages, then try again: $names"
    ((EUID == 0)) || has sudo || fail "Installing these packages needs root or sudo: $names"
    echo "Installing missing packages with apt-get: $names" >&2
    as_root apt-get update -qq
    [[ ${packages[*]} != *-NN* ]] || packages=("${packages[@]/%-NN/-$(postgres_major)}")
    if [[ ${packages[*]} == *postgresql* || ${packages[*]} == *pgbouncer* ]]; then
        # Left alone, Debian's packages create a cluster named main, and start every cluster and the pooler.
        write_temporary /etc/postgresql-common/createcluster.d/tagsim.conf 'create_main_cluster = false'
        write_temporary /usr/sbin/policy-rc.d '#!/bin/sh\nexit 101'
    fi
    as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get install -qq --no-install-recommends --no-upgrade "${packages[@]}" >&2
    # The pooler would otherwise start at the next boot.
    [[ ${packages[*]} != *pgbouncer* ]] || as_root update-rc.d pgbouncer disable >&2
}

install_rust_component() {
    echo "Installing the missing Rust component $1 with rustup" >&2
    rustup component add "$1"
}

case ${1:-} in
build) find_missing_for_build ;;
server)
    find_missing_for_build
    has_postgres_file --bindir initdb || packages+=(postgresql-NN)
    ;;
pooler) has pgbouncer || [[ -x /usr/sbin/pgbouncer ]] || packages+=(pgbouncer) ;;
python) has python3 || packages+=(python3) ;;
venv) python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv) ;;
rails)
    for gem in railties pg acts-as-taggable-on; do
        ruby -e "gem '$gem'" 2>/dev/null || packages+=("ruby-$gem")
    done
    ;;
lint)
    has shellcheck || packages+=(shellcheck)
    cargo fmt --version &>/dev/null || install_rust_component rustfmt
    cargo clippy --version &>/dev/null || install_rust_component clippy
    ;;
*) fail "usage: install-missing.sh build|server|pooler|python|venv|rails|lint" ;;
esac
((${#packages[@]} == 0)) || install_packages
