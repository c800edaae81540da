#!/usr/bin/env bash
# Measures the verdict on reruns of one image, and fails if it misses a target. docs/verdicts.md gives the method.
# Usage: scripts/measure-verdicts.sh [FOLDER], where FOLDER holds one folder of results for each run.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
folder=$(realpath "${1:-$root/../shared/data/artifacts/fixed-seq}")

cd "$root"
cargo build --quiet --workspace --all-targets
exec "${CARGO_TARGET_DIR:-target}/debug/examples/verdict_accuracy" "$folder"
