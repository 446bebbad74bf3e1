#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS]. Runs each libFuzzer target for that long (600), in build-fuzz/, where findings stay.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"
seconds=${1:-600}
cd "$root"

install_dependencies clang libclang-rt-dev libomp-dev
cmake --preset fuzz --log-level=WARNING
cmake --build --preset fuzz

# fuzz TARGET SEED_FILE...
fuzz() {
  local name=$1 corpus=build-fuzz/corpus/$1
  shift
  mkdir -p "$corpus"
  cp "$@" "$corpus"
  "build-fuzz/tests/fuzz/fuzz_$name" "$corpus" "-max_total_time=$seconds" -timeout=10 -verbosity=0 \
    -print_final_stats=1 "-artifact_prefix=build-fuzz/$name-"
}

fuzz config configs/*.yaml tests/fixtures/*.yaml
fuzz checkpoint tests/fixtures/{checkpoint_format_1,l1}.safetensors
