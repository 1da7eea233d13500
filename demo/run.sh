#!/usr/bin/env bash
# The demo, inside scripts/with-cluster.sh. DATA names a file to load in place of the sample; PSQL=1 stays in psql.
# docs/demo.md describes ITEM, TAG, USERS and SPLIT.
set -euo pipefail
: "${TAGSIM_THROWAWAY:?run this through make demo}"

demo=$(dirname "$0")
sql() { psql --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --pset=pager=off --pset=footer=off "$@"; }

tour_variables=()
sql -c 'CREATE TABLE annotations (photo_id text, tag text)'
if [[ -n ${DATA:-} ]]; then
    if [[ -n ${USERS:-} ]]; then
        sql -c 'ALTER TABLE annotations ADD user_id text'
        tour_variables=(--set=with_users=1)
    fi
    PYTHONPATH=$demo/.. python3 -m scripts.read_pairs "$DATA" "${ITEM:-}" "${TAG:-}" "${USERS:-}" "${SPLIT:-}" |
        sql -c 'COPY annotations FROM STDIN (FORMAT csv)'
else
    [[ -z ${ITEM:-}${TAG:-}${USERS:-}${SPLIT:-} ]] || echo 'Ignoring ITEM, TAG, USERS and SPLIT without DATA=file.' >&2
    sql -f "$demo/sample.sql"
    tour_variables=(--set='examples={sunset,waterfall,apple}' --set=newcomer=jaguar --set=model=porsche)
fi
sql -c 'CREATE INDEX ON annotations (photo_id)' -c 'CREATE INDEX ON annotations (tag)' -c 'ANALYZE annotations'
sql "${tour_variables[@]}" <"$demo/tour.sql"

if [[ ${PSQL:-0} != 0 ]]; then
    printf '%s\n' 'The tables are annotations and tag_cosines. \q leaves psql and removes the server.'
    psql --no-psqlrc
else
    echo 'Add PSQL=1 to stay in psql, or DATA=file to load your own item and tag pairs.'
fi
