#!/usr/bin/env bash
# soak.sh TRAINER [KILLS [SEED]]: kills a run with SIGKILL at seeded moments, and resumes it on 1 to 4 ranks,
# with any setting for sharding and recomputation.
# shellcheck source=tests/resilience/common.sh
source "$(dirname "$0")/common.sh"
kills=${2:-200}
RANDOM=${3:-1}
# Killed ranks leave their shared memory behind.
export OMPI_MCA_btl_vader_backing_directory=$work

# Long enough that no kill finds it finished.
command=("$trainer" --config config.yaml "train.steps=$((kills * 150))")
expect 0 "${command[@]}" output_dir=unbroken
command+=(output_dir=soaked --resume auto)

shards=(none optimizer parameters)
flags=(false true)
for ((round = 1; round <= kills; round++)); do
  : >log
  ranks=$((RANDOM % 4 + 1))
  savings=("distributed.shard=${shards[RANDOM % 3]}" "train.gradient_checkpointing=${flags[RANDOM % 2]}")
  setsid mpirun --oversubscribe -np "$ranks" "${command[@]}" "${savings[@]}" </dev/null >log 2>&1 &
  job=$!
  # A quarter of the kills come while it starts up and tidies the directory.
  if ((RANDOM % 4 == 0)); then wait_until grep -qE '^(device|error): ' log; else wait_until grep -qE '^(epoch|error:) ' log; fi
  printf -v pause 0.%03d $((RANDOM % 60))
  sleep "$pause"
  status=0
  { pkill -KILL --session "$job" && wait "$job" || status=$?; } 2>/dev/null
  ((status == 137)) || fail "launch $round ended by itself"
  wait_until bash -c '[[ ! -e soaked/.lock ]] || flock --nonblock soaked/.lock true'
  ! grep -qE '^error: |damaged|cut short|has finished|^finished' log || fail "launch $round went wrong"
done

echo "after $kills kills the run is at $(tail -n 1 soaked/metrics.jsonl | grep -o '"step":[0-9]*')"
expect 0 "${command[@]}"
logged 'resuming from'
expect_same_runs unbroken soaked
echo "the metrics and tensors are identical to the unbroken run's"
