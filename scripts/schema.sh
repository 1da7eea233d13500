#!/usr/bin/env bash
# Usage: with-cluster.sh schema.sh record|check VERSION
#   record  keeps the install script, and dumps of the samples in tests/schema, in sql/released/VERSION
#   check   demands that each record, once updated or restored, has the definitions of fresh samples
# tests/server/upgrades.rs checks how the recorded spaces behave.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."

action=${1:-} version=${2:?usage: schema.sh record|check VERSION}
fail() { printf '%s\n' "$@" >&2; exit 1; }
[[ -n ${TAGSIM_THROWAWAY:-} ]] || fail "schema.sh changes the server's files, so run it through with-cluster.sh."
export PGOPTIONS='-c client_min_messages=warning'
# The shards come before their coordinator.
samples=(site labels shard0 shard1 coordinator)

sql() { psql --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 --dbname="$1" "${@:2}"; }

# Without comments, psql's random key and this server's socket directory.
dump() { pg_dump "$@" | sed -E "/^(--|\\\\(un)?restrict |$)/d; s|$PGHOST|/nonexistent|"; }

# A sed script that replaces each space's id by its name. A feed is named after its id, so an option stands in.
id_names() {
    sql "$1" --command="SELECT format('s/%s/<%s>/g', substring(pg_get_viewdef(space) FROM 'tagsim\.(\w+)_tags'),
                          regexp_replace(space::text, '.*_feed$', 'feed ' || max_tags_per_item))
                        FROM tagsim.spaces"
}

# pg_dump orders objects by name, and so by the ids.
sort_statements() { sed -E 's/;$/;\x00/' | sort --zero-terminated | tr -d '\0'; }

# All definitions. pg_dump leaves out an extension's members, so this lists them and then disowns them.
describe() {
    local names
    names=$(id_names "$1")
    sql "$1" --command="WITH member AS (DELETE FROM pg_depend WHERE deptype = 'e' AND objid >= 16384
                            AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'tagsim') RETURNING *),
                          privileges AS (DELETE FROM pg_init_privs WHERE (classoid, objoid) IN (SELECT classid, objid FROM member))
                        SELECT pg_describe_object(classid, objid, 0) FROM member ORDER BY 1"
    dump --schema-only "$1" | sed "$names" | sort_statements
}

# Describes all databases, which spoils them, and so drops them.
describe_all() {
    local database
    for database in "${databases[@]}"; do describe "$database" | sed "s/^/$database: /"; done
    for database in "${databases[@]}"; do dropdb --force "$database"; done
}

create_samples() {
    local database
    for database in "${databases[@]}"; do
        createdb "$database"
        sql "$database" --file="tests/schema/samples/${database%[0-9]}.sql" >/dev/null
    done
    for database in "${databases[@]}"; do sql "$database" --file=tests/schema/note.sql; done
}

record() {
    local database databases=("${samples[@]}")
    ! git rev-parse --quiet --verify "refs/tags/v$version" >/dev/null ||
        fail "Version $version is released. Raise the version, and write an upgrade script."
    [[ $(pg_config --version) == 'PostgreSQL 15.'* ]] || fail "Record with PostgreSQL 15, which must load the dumps too."
    create_samples
    mkdir -p "sql/released/$version"
    cp "$(pg_config --sharedir)/extension/tagsim--$version.sql" "sql/released/$version/install.sql"
    for database in "${databases[@]}"; do dump "$database" >"sql/released/$version/$database.sql"; done
    echo "Recorded sql/released/$version"
}

load() {
    createdb "$1"
    sql "$1" --single-transaction "${@:2}" --file=tests/schema/find_shards.sql >/dev/null
}

updated() {
    load "$2" --set=version="$1" --set=dump="sql/released/$1/$2.sql" --file=tests/schema/as_released.sql
    sql "$2" --command='ALTER EXTENSION tagsim UPDATE' ||
        fail "Version $1 cannot be updated. Write or mend sql/tagsim--$1--$version.sql."
}

restored() { load "$2" --file="sql/released/$1/$2.sql"; }

check_record() {
    local old=$1 way database databases=() fresh found
    # A sample may be newer than the release.
    for database in "${samples[@]}"; do [[ ! -f sql/released/$old/$database.sql ]] || databases+=("$database"); done
    ((${#databases[@]})) || fail "sql/released/$old has no dumps."
    create_samples
    fresh=$(describe_all)
    for way in updated restored; do
        for database in "${databases[@]}"; do "$way" "$old" "$database"; done
        found=$(describe_all)
        diff --unified --label="$old, $way" --label="$version, fresh" <(echo "$found") <(echo "$fresh") ||
            fail "The schema has changed since $old, and the $way databases lack that change." \
                "Make it there too, or run \`make record-schema\` if $old is not released yet. See docs/releasing.md."
        echo "Version $old, $way, equals a fresh $version"
    done
}

check() {
    local file record
    for file in "Cargo.toml:version = \"$version\"" "META.json:  \"version\": \"$version\"," "CHANGELOG.md:## $version"; do
        grep -qxF "${file#*:}" "${file%%:*}" || fail "${file%%:*} lacks the line: ${file#*:}"
    done
    compgen -G 'sql/released/*' >/dev/null || fail "No schema is recorded. Run \`make record-schema\`."
    scripts/offer-releases.sh "$TAGSIM_BINDIR"
    for record in sql/released/*; do check_record "${record##*/}"; done
}

case $action in
record | check)
    sql postgres --file=tests/schema/roles.sql
    "$action"
    ;;
*) fail "usage: schema.sh record|check VERSION" ;;
esac
