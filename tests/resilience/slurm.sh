#!/usr/bin/env bash
# scripts/slurm.sbatch, with stand-ins for srun and scontrol.
script=$(realpath "$(dirname "$0")/../../scripts/slurm.sbatch")
# shellcheck source=tests/resilience/common.sh
source "$(dirname "$0")/common.sh"

mkdir bin
printf '#!/bin/sh\nshift\nexec mpirun --oversubscribe -np 2 "$@"\n' >bin/srun
printf '#!/bin/sh\necho "$@" >>requests\n' >bin/scontrol
chmod +x bin/*
job=(env "PATH=$work/bin:$PATH" SLURM_JOB_ID=7 "TRAINER=$trainer" bash "$script" --config config.yaml output_dir=run)

expect 0 "${job[@]}" train.max_time=1e-6
expect 0 "${job[@]}"
expect 2 "${job[@]}" optimizer.lr=1
[[ $(cat requests) == "requeue 7" ]] || fail "scontrol got: $(cat requests)"
expect 0 "$trainer" --config config.yaml output_dir=unbroken
expect_same_runs unbroken run
