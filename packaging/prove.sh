#!/usr/bin/env bash
# Usage: prove.sh PACKAGE...
# Installs each .deb, tarball or git URL into a copy of PostgreSQL outside the checkout, and runs the example of the
# README that came with it.
set -euo pipefail

scripts=$(realpath "$(dirname "$0")/../scripts")
work=$(mktemp -d /tmp/tagsim-proof.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod a+rx "$work"

for package in "$@"; do
    rm -rf "$work/root" "$work/unpacked"
    bindir=$("$scripts/copy-postgres.sh" "$work/root")
    case $package in
    *.deb)
        if [[ $bindir != "$work"/root/usr/lib/postgresql/* ]]; then
            echo "SKIPPED: $package, because the server is not laid out as Debian's." >&2
            continue
        fi
        apt-get install --simulate -qq "$(realpath "$package")" >/dev/null
        dpkg-deb --extract "$package" "$work/root"
        readme=$work/root/usr/share/doc/$(dpkg-deb --field "$package" Package)/README.md
        ;;
    *.tar.gz)
        mkdir "$work/unpacked"
        tar --extract --strip-components=1 --file "$package" -C "$work/unpacked"
        PG_CONFIG=$bindir/pg_config "$work/unpacked/install.sh" >/dev/null
        readme=$work/unpacked/README.md
        ;;
    *)
        git clone --quiet "$package" "$work/unpacked"
        make -C "$work/unpacked" install DESTDIR="$work/root"
        readme=$work/unpacked/README.md
        ;;
    esac

    awk '/^```sql/ { inside = 1; next } inside && /^```/ { exit } inside' "$readme" >"$work/example.sql"
    # An example that ran but made no space, or an empty one, has shown nothing.
    verdict=$(cd "$work" && TAGSIM_BINDIR=$bindir "$scripts/with-cluster.sh" \
        psql --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 --file=example.sql \
        --command='SELECT bool_and(tags > 0 AND NOT EXISTS (SELECT FROM tagsim.verify(space))) FROM tagsim.spaces')
    [[ $verdict == *$'\n't ]] || { printf '%s\n' "$verdict" "$package: the README's example failed" >&2; exit 1; }
    echo "$package: the README's example runs"
done
