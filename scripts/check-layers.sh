#!/usr/bin/env bash
# Fails if a module of src/ names one that is not below it. docs/architecture.md says what each layer does.
set -euo pipefail
cd "$(dirname "$0")/../src"

# The lowest first.
layers=(pg settings progress compute wakeup space source storage shards capture maintain readers lifecycle worker api)
status=0

for path in *; do
    module=${path%.rs}
    [[ $module != lib ]] || continue
    [[ " ${layers[*]} " == *" $module "* ]] || { echo "src/$path has no place in scripts/check-layers.sh" >&2; exit 1; }
    higher=$(sed -E "s/.*\b$module\b ?//; s/ /|/g" <<<"${layers[*]}")
    [[ -n $higher ]] || continue
    # A path from the crate's root, alone or in a list that may span lines, or one that climbs there.
    if grep -rlzP "(crate::|(super::)+)($higher)::|crate::($higher)\b|crate::\{[^;]*?(?<![:\w])($higher)\b" "$path" |
        sed "s|.*|src/& imports from a layer above $module|" | grep . >&2; then
        status=1
    fi
done
exit "$status"
