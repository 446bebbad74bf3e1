#!/usr/bin/env bash
# Usage: sweep-loop.sh CONFIG RATE... A sweep as a plain loop, to copy and change. It prints each rate's best score, and
# goes on where it stopped when it is run again. It needs jq. TRAINER names an executable that is not on PATH.
set -euo pipefail
: "${2:?usage: sweep-loop.sh CONFIG RATE...}"

for lr in "${@:2}"; do
  status=0
  summary=$("${TRAINER:-trainer}" --config "$1" "optimizer.lr=$lr" "output_dir=runs/lr-$lr" --resume auto --quiet) ||
    status=$?
  case $status in
    0) echo "$lr $(jq .best.value <<<"$summary")" ;;
    3) echo "$lr diverged" ;;
    *) exit "$status" ;;
  esac
done
