#!/usr/bin/env bash
# Checks the CUDA backend on a real GPU, unattended and in under nine minutes, and prints a table last.
#   gpu-check.sh [LOGS]          in a tree that scripts/test.sh has built, or in the unpacked bundle
#   gpu-check.sh --pack [FILE]   makes that bundle, for a host with no network or packages
set -uo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
[[ ${1:-} != --pack ]] || exec "$root/scripts/gpu-pack.sh" "${@:2}"

logs=$(realpath -m "${1:-$root/build/gpu-check}")
mkdir -p "$logs" || exit
build=$root/build
stages=()

# shellcheck source=/dev/null
[[ ! -f $root/bundle.env ]] || source "$root/bundle.env"
export TRAINER_TEST_BINARY=$build/trainer TRAINER_TEST_MODULE=$build/libtrainer_cuda.so TRAINER_TEST_SOURCE=$root
export PYTHONUNBUFFERED=1

# stage NAME SECONDS COMMAND...: starts the command in the background.
stage() {
  local name=$1 limit=$2
  shift 2
  stages+=("$name")
  (
    start=$SECONDS
    timeout --kill-after=2 "$limit" "$@" </dev/null >"$logs/$name.log" 2>&1
    case $? in
      0) result=passed ;;
      124 | 137) result="out of time" ;;
      *) result=FAILED ;;
    esac
    # doctest passes when its filter matches no case.
    if grep -qE 'assertions: +0 ' "$logs/$name.log"; then result=FAILED; fi
    echo "$result|$((SECONDS - start))" >"$logs/$name.result"
  ) &
}

skip() {
  stages+=("$1")
  echo "$2" >"$logs/$1.log"
  echo "skipped|0" >"$logs/$1.result"
}

# The line of a stage's log that says most.
gist() {
  grep -E -m 1 '^ *[0-9.]+x: |^device: auto|^\[doctest\] test cases' "$logs/$1.log" || tail -n 1 "$logs/$1.log"
}

stage versions 15 "$build/trainer" doctor
stage device-json 15 "$build/tests/cuda/device_json"
stage nvidia-smi 15 nvidia-smi
wait

on_gpu=(env TRAINER_TEST_OVERRIDES=device=cuda "$build/tests/e2e_tests")
stage op-table 240 "$build/tests/ops_tests" '--source-file=*backend_test*'
stage fixtures 240 "${on_gpu[@]}" '--source-file=*pytorch_test*'
stage fixtures-in-graphs 240 env "TRAINER_TEST_OVERRIDES=device=cuda train.cuda_graph=true" \
  "$build/tests/e2e_tests" '--source-file=*pytorch_test*'
stage updates 240 "${on_gpu[@]}" '--source-file=*updates_test*'
stage precision 240 "${on_gpu[@]}" '--source-file=*precision_test*'
stage long-runs 240 "${on_gpu[@]}" '--source-file=*long_runs_test*'
stage own-files 240 "${on_gpu[@]}" '--test-case=segmentation*,*mix*,predict*'
for precision in fp32 bf16 fp16; do
  stage "1-2-4-ranks-$precision" 240 "$build/tests/cuda/cuda_tests" "--test-case=training and resuming in $precision"
done
stage nccl-and-cpu-resume 240 "$build/tests/cuda/cuda_tests" '--source-file=*training_test*' \
  '--test-case-exclude=training and resuming*'
# This fills PyTorch's cache of compiled code, which leaves the benchmark's time for timing.
for workload in resnet18-gpu resnet50-gpu; do
  stage "compile-$workload" 240 python3 "$root/scripts/benchmark_pytorch.py" "$workload" compile
done
wait

sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer)
sanitize() {
  local name=$1 cases=$2
  shift 2
  if [[ -z $sanitizer ]]; then
    skip "$name" "compute-sanitizer is not installed"
    return
  fi
  stage "$name" 100 "$sanitizer" --error-exitcode 1 "$@" "$build/tests/ops_tests" "--test-case=$cases"
}
# The libraries provoke API errors on purpose, and their kernels would take most of racecheck's time.
sanitize memcheck-fp32 '*leaves its inputs alone' --tool memcheck --report-api-errors no
sanitize memcheck-half '*in reduced precision' --tool memcheck --report-api-errors no
sanitize racecheck '*in reduced precision' --tool racecheck --kernel-name kernel_substring=trainer
wait

for workload in resnet18-gpu resnet50-gpu; do
  stage "$workload" 80 python3 "$root/scripts/benchmark.py" --workloads "$workload" --rounds 1
  wait
done

cat "$logs"/{versions,device-json,resnet18-gpu,resnet50-gpu}.log
printf '\nThe logs are in %s. The targets are 1.3x for ResNet-18 and 1.05x for ResNet-50.\n\n' "$logs"
status=0
for name in "${stages[@]}"; do
  IFS='|' read -r result seconds <"$logs/$name.result"
  [[ $result == passed || $result == skipped ]] || status=1
  printf '%-22s%-13s%4d s  %.100s\n' "$name" "$result" "$seconds" "$(gist "$name")"
done
exit "$status"
