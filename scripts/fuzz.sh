#!/usr/bin/env bash
# Usage: fuzz.sh [SECONDS [TARGET...]]. Runs the libFuzzer targets, a core each, for that long (600). Findings and
# logs stay in build-fuzz/.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"
seconds=${1:-600}
cd "$root"

declare -A seeds=(
  [arrays]="tests/fuzz/seeds/*.npy tests/fuzz/seeds/*.idx*"
  [checkpoint]="tests/fixtures/checkpoint_format_1.safetensors tests/fixtures/l1.safetensors"
  [config]="configs/*.yaml tests/fixtures/*.yaml"
  [csv]="tests/fuzz/seeds/*.csv"
  [exported]="tests/fixtures/exported.pt2 tests/fixtures/exported_graph_1.json build-fuzz/archive/models/*.json build-fuzz/archive/data/*/*.json build-fuzz/graphs/*.json"
  [image]="tests/fuzz/seeds/*.jpg tests/fuzz/seeds/*.png tests/fuzz/seeds/*.webp tests/fuzz/seeds/*.gif tests/fuzz/seeds/*.tif tests/fuzz/seeds/*.bmp"
  [json_lines]="tests/fuzz/seeds/*.jsonl"
  [pickle]="tests/fixtures/*.pt tests/fuzz/seeds/*.pickle"
  [template]="tests/fuzz/seeds/*.jinja"
  [tokenizer]="tests/fuzz/seeds/*.tokenizer"
)
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=("${!seeds[@]}")

install_dependencies doctest-dev clang libclang-rt-dev libomp-dev
cmake --preset fuzz --log-level=WARNING
cmake --build --preset fuzz
cmake -E chdir build-fuzz cmake -E tar xf ../tests/fixtures/exported.pt2
cmake -E chdir build-fuzz cmake -E tar xf ../tests/fuzz/seeds/graphs.tar.xz

for name in "${targets[@]}"; do
  [[ -v seeds[$name] ]] || fail "there is no target $name; choose from ${!seeds[*]}"
  mkdir -p "build-fuzz/corpus/$name"
  # shellcheck disable=SC2086 # The patterns are to be expanded.
  cp ${seeds[$name]} "build-fuzz/corpus/$name"
done

fuzz() {
  local log=build-fuzz/$1.log
  "build-fuzz/tests/fuzz/fuzz_$1" "build-fuzz/corpus/$1" "-max_total_time=$2" -timeout=10 -print_final_stats=1 \
    "-artifact_prefix=build-fuzz/$1-" 2>"$log" || {
    tail -n 60 "$log"
    return 1
  }
  echo "$1: $(grep '^Done' "$log"), and no finding"
}
export -f fuzz
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -I NAME bash -c "fuzz NAME $seconds"
