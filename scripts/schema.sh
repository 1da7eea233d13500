#!/usr/bin/env bash
# Usage: with-cluster.sh schema.sh record|check VERSION
#   record  keeps the install script, and a dump of a sample space, in sql/released/VERSION
#   check   demands that each record, once updated, equals a fresh install, and that its space still works
set -euo pipefail
cd "$(dirname "$0")/.."

action=${1:-} version=${2:?usage: schema.sh record|check VERSION}
fail() { printf '%s\n' "$@" >&2; exit 1; }
[[ -n ${TAGSIM_THROWAWAY:-} ]] || fail "schema.sh changes the server's files, so run it through with-cluster.sh."
extension=$(pg_config --sharedir)/extension
export PGOPTIONS='-c client_min_messages=warning'

sql() { psql --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 --dbname="$1" "${@:2}"; }

# Without what differs between two runs: comments, psql's random key, and the space's random id.
dump() { pg_dump "$@" | sed -E '/^(--|\\(un)?restrict |$)/d; s/s[0-9a-f]{8}([_'\''])/s00000000\1/g'; }

# All definitions. pg_dump leaves out an extension's members, so this lists them and then disowns them.
describe() {
    sql "$1" --command="WITH member AS (DELETE FROM pg_depend WHERE deptype = 'e' AND objid >= 16384 RETURNING *),
                          privileges AS (DELETE FROM pg_init_privs WHERE objoid >= 16384)
                        SELECT pg_describe_object(classid, objid, 0) FROM member ORDER BY 1"
    dump --schema-only "$1"
}

create_sample() {
    createdb "$1"
    sql "$1" --file=tests/schema/sample.sql >/dev/null
}

record() {
    ! git rev-parse --quiet --verify "refs/tags/v$version" >/dev/null ||
        fail "Version $version is released. Raise the version, and write an upgrade script."
    create_sample sample
    mkdir -p "sql/released/$version"
    cp "$extension/tagsim--$version.sql" "sql/released/$version/install.sql"
    dump sample >"sql/released/$version/sample.sql"
    echo "Recorded sql/released/$version"
}

check_record() {
    local old=$1 database=from_${1//./_}
    # Under a name of its own, since the current version's script has the plain one. An empty step leads on from it.
    cp "sql/released/$old/install.sql" "$extension/tagsim--recorded-$old.sql"
    touch "$extension/tagsim--recorded-$old--$old.sql"
    createdb "$database"
    sql "$database" --command="CREATE EXTENSION tagsim VERSION 'recorded-$old'" \
        --file="sql/released/$old/sample.sql" >/dev/null
    sql "$database" --command='ALTER EXTENSION tagsim UPDATE' ||
        fail "Version $old cannot be updated. Write or mend sql/tagsim--$old--$version.sql."
    createdb --template="$database" "${database}_in_use"
    diff --unified --label="$old, updated" --label="$version, fresh" <(describe "$database") <(echo "$fresh") ||
        fail "The schema has changed since $old, and no upgrade script makes that change." \
            "Write one, or run \`make record-schema\` if $old is not released yet. See docs/releasing.md."
    sql "${database}_in_use" --file=tests/schema/still_works.sql >/dev/null
    echo "Version $old, updated, equals a fresh $version"
}

check() {
    local file record
    for file in "Cargo.toml:version = \"$version\"" "META.json:  \"version\": \"$version\"," "CHANGELOG.md:## $version"; do
        grep -qxF "${file#*:}" "${file%%:*}" || fail "${file%%:*} lacks the line: ${file#*:}"
    done
    compgen -G 'sql/released/*' >/dev/null || fail "No schema is recorded. Run \`make record-schema\`."
    create_sample fresh
    fresh=$(describe fresh)
    trap 'rm -f "$extension"/tagsim--recorded-*.sql' EXIT
    for record in sql/released/*; do check_record "${record##*/}"; done
}

case $action in
record | check) "$action" ;;
*) fail "usage: schema.sh record|check VERSION" ;;
esac
