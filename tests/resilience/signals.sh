#!/usr/bin/env bash
# Signals, and ranks that stall or die.
# shellcheck source=tests/resilience/common.sh
source "$(dirname "$0")/common.sh"

# start LAUNCHER...: an endless run in ./run, under way.
start() {
  rm -rf run
  : >log
  "$@" --config config.yaml output_dir=run train.steps=1e6 "distributed.timeout=${patience:-4s}" checkpoint.every_steps=0 \
    checkpoint.every_epochs=0 </dev/null >log 2>&1 &
  job=$!
  wait_until grep -q ' step 5/' log
}

# The process of a rank of the job.
rank() {
  local candidate
  for candidate in $(pgrep --parent "$job,$(pgrep --parent "$job" --delimiter ,)"); do
    if grep -qzx "OMPI_COMM_WORLD_RANK=$1" "/proc/$candidate/environ"; then echo "$candidate"; fi
  done
}

# All ranks stopped at one step, with one checkpoint, and the run goes on as if they had not.
has_stopped() {
  ends_with 75
  local step
  step=$(sed -n 's/^{"status":"stopped","step":\([0-9]*\).*/\1/p' run/summary.json)
  [[ $(echo run/checkpoints/step-*) == $(printf 'run/checkpoints/step-%08d.safetensors' "$step") ]] || fail "not one checkpoint"
  expect 0 "$trainer" --resume run "train.steps=$((step + 15))"
  expect 0 "$trainer" --config config.yaml output_dir=unbroken --overwrite "train.steps=$((step + 15))"
  expect_same_runs unbroken run
}

for signal in USR1 TERM INT HUP; do
  for ranks in 1 2; do
    start env --default-signal=HUP "$trainer" --ranks "$ranks"
    kill "-$signal" "$job"
    has_stopped
  done
done

start "$trainer" --ranks 2
signal_every_process TERM
has_stopped

# Under nohup a hangup changes nothing.
has_passed() { (($(grep -c ' step ' log) > $1)); }
for ranks in 1 2; do
  start nohup "$trainer" --ranks "$ranks"
  signal_every_process HUP
  wait_until has_passed $(($(grep -c ' step ' log) + 50))
  kill -TERM "$job"
  ends_with 75
done

# A terminal closes. Its shell passes the hangup on, and whatever is then printed fails.
cat >shell <<'END'
trap 'kill -HUP $!' HUP
"$@" &
wait $!
wait $!
echo $? >status
END
for ranks in 1 2; do
  rm -rf run status
  env --default-signal=HUP script -qc "exec sh shell '$trainer' --config config.yaml output_dir=run train.steps=1e6 --ranks $ranks" \
    /dev/null </dev/null >log 2>&1 &
  job=$!
  wait_until grep -q ' step 5/' run/train.log
  kill -KILL "$job"
  ends_with 137
  wait_until test -s status
  [[ $(cat status) == 75 ]] || fail "status $(cat status) after the terminal closed"
  grep -q '"stopped"' run/summary.json || fail "the run did not save when the terminal closed"
done

# The reader of the log leaves early.
rm -r run
"$trainer" --config config.yaml output_dir=run train.steps=100 --ranks 2 </dev/null 2>&1 | head -n 2 >log ||
  fail "the run did not outlive its reader"
grep -q '"finished"' run/summary.json || fail "the run did not finish without its reader"

# The ranks do not outlive a supervisor that is killed.
start "$trainer" --ranks 2
kill -KILL "$job"
ends_with 137
wait_until flock --nonblock run/.lock true

on_three=(mpirun --oversubscribe -np 3 "$trainer")
start "${on_three[@]}"
kill -USR1 "$job"
has_stopped

start "${on_three[@]}"
last=$(rank 2)
kill -USR1 "$last"
kill -TERM "$last"
has_stopped

# Ctrl-C ends the reader of the log too.
mkfifo pipe
cat pipe >>log &
reader=$!
start bash -c 'exec "$@" >pipe 2>&1' bash "$trainer"
kill "$reader"
kill -INT "$job"
has_stopped

# A rank that comes back during the roll call, and a whole job that was suspended, go on.
patience=8s start "${on_three[@]}"
processes=("$(rank 0)" "$(rank 1)" "$(rank 2)")
kill -STOP "${processes[1]}"
sleep 6.1
kill -CONT "${processes[1]}"
sleep 0.5
kill -STOP "${processes[1]}"
sleep 0.2
kill -STOP "${processes[@]}"
sleep 8
kill -CONT "${processes[@]}"
kill -USR1 "$job"
has_stopped

# With a rank frozen, the first Ctrl-C cannot be served.
start "$trainer" --ranks 2
kill -STOP "$(rank 1)"
kill -INT "$job"
sleep 0.5
kill -INT "$job"
ends_with 130

start "${on_three[@]}"
kill -STOP "$(rank 1)"
ends_with 1
logged '^error: rank 0: rank 1 on [^,]* did not answer within distributed.timeout'
[[ $(grep -c '^error: ' log) == 1 ]] || fail "more than one error"

# A rank dies while its shards are being saved. The model is large, so that the save takes long enough.
big=(--config config.yaml output_dir=big --resume auto distributed.shard=parameters train.steps=6 checkpoint.every_steps=2
  'model.layers.4={type: linear, out_features: 8000}' data.val=null data.test=null checkpoint.monitor=null schedule=null)
is_saving_again() { compgen -G 'big/checkpoints/step-00000004*.partial' >/dev/null; }
"$trainer" "${big[@]}" --ranks 2 </dev/null >log 2>&1 &
job=$!
wait_until grep -q 'saved ' log
last=$(rank 1)
until is_saving_again; do kill -0 "$job" || fail "the second save was missed"; done
kill -KILL "$last"
ends_with 137
wait_until flock --nonblock big/.lock true
expect 0 "$trainer" "${big[@]}"
logged 'resuming from .* at step 2$'
expect 0 "$trainer" "${big[@]}" output_dir=big-unbroken
cmp <(tensors big/checkpoints/last.safetensors) <(tensors big-unbroken/checkpoints/last.safetensors) || fail "the save did harm"

start "$trainer" --ranks 3
kill -KILL "$(rank 2)"
ends_with 137
logged 'rank 2 with PID'
logged 'signal 9'
