#!/usr/bin/env bash
# Usage: build.sh FILES VERSION DIST
# Packs the built extension in FILES into DIST: a tarball, and a .deb where the machine has Debian's tools.
set -euo pipefail
umask 022

files=${1:?usage: build.sh FILES VERSION DIST} version=$2 dist=$3
major=$(<"$files/postgresql-major")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist" "$work/doc"

cp LICENSE CHANGELOG.md README.md "$work/doc"
cp -R docs "$work/doc"
{
    echo 'The library is linked with these Rust crates, each under the licence beside it.'
    cargo tree --locked -p tagsim --edges normal,no-proc-macro --prefix none --no-dedupe --format '{p}: {l}' |
        grep -v '^tagsim' | sort -u
} >"$work/doc/THIRD-PARTY"

name=tagsim-$version-pg$major-linux-$(uname -m)
cp -R "$files" "$work/$name"
cp -R "$work/doc/." "$work/$name"
strip --strip-unneeded "$work/$name/tagsim.so"
tar --create --gzip --owner=0 --group=0 --sort=name --file "$dist/$name.tar.gz" -C "$work" "$name"
echo "$dist/$name.tar.gz"

if ! command -v dpkg-shlibdeps >/dev/null; then
    echo "No .deb was made, because dpkg-dev is not installed." >&2
    exit 0
fi
package=postgresql-$major-tagsim architecture=$(dpkg --print-architecture) root=$work/root
install -D -m 644 -t "$root/usr/lib/postgresql/$major/lib" "$work/$name/tagsim.so"
install -D -m 644 -t "$root/usr/share/postgresql/$major/extension" "$files/tagsim.control" "$files"/*.sql
mkdir -p "$root/usr/share/doc" "$root/DEBIAN"
mv "$work/doc/LICENSE" "$work/doc/copyright"
mv "$work/doc" "$root/usr/share/doc/$package"

# dpkg-shlibdeps insists on a source package around it.
install -D /dev/null "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O --warnings=0 "$root/usr/lib/postgresql/$major/lib/tagsim.so")
sed -e "s/@MAJOR@/$major/; s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/" \
    -e "s/@KILOBYTES@/$(du -sk "$root/usr" | cut -f 1)/; s/@LIBRARIES@/${libraries#shlibs:Depends=}/" \
    packaging/control >"$root/DEBIAN/control"
dpkg-deb --build --root-owner-group "$root" "$dist/${package}_$version-1_$architecture.deb" >/dev/null
echo "$dist/${package}_$version-1_$architecture.deb"
