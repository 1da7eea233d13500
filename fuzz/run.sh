#!/usr/bin/env bash
# Usage: CARGO_TARGET_DIR=DIR run.sh SECONDS
# Fuzzes the decoders with libFuzzer, on the stable compiler. The corpus and any failing input stay in DIR.
set -euo pipefail

seconds=${1:?usage: run.sh SECONDS}
mkdir -p "${CARGO_TARGET_DIR:?}/corpus"
coverage=(level=4 inline-8bit-counters pc-table trace-compares)
export RUSTFLAGS="-Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}"
# Naming the target keeps those flags away from build scripts.
cargo run --manifest-path "$(dirname "$0")/Cargo.toml" --target "$(rustc --print host-tuple)" -- \
    -max_total_time="$seconds" -rss_limit_mb=512 -timeout=5 -verbosity=0 -print_final_stats=1 \
    -artifact_prefix="$CARGO_TARGET_DIR/" "$CARGO_TARGET_DIR/corpus"
