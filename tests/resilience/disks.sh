#!/usr/bin/env bash
# A full disk, a read-only directory and a data file that goes. It needs a mount namespace of its own.
# shellcheck source=tests/resilience/common.sh
source "$(dirname "$0")/common.sh"

command=("$trainer" --config config.yaml train.steps=12 eval.every_epochs=0 schedule.type=constant)
expect 0 "${command[@]}" output_dir=unbroken

mkdir disk
mount -t tmpfs -o size=$(($(stat -c %s unbroken/checkpoints/last.safetensors) * 3 / 2 + 16384)) tmpfs disk
trap 'umount --lazy disk; rm -rf "$work"' EXIT
# A sharded run streams its checkpoints, and a plain one writes them in the background.
for shard in parameters none; do
  rm -rf disk/run
  expect 1 "${command[@]}" output_dir=disk/run "distributed.shard=$shard" --ranks 2
  logged '^error: cannot write disk/run/checkpoints/step-00000006.*No space left on device'
  [[ $(echo disk/run/checkpoints/*) == 'disk/run/checkpoints/last.safetensors disk/run/checkpoints/step-00000003.safetensors' ]] ||
    fail "unexpected files: $(ls disk/run/checkpoints)"
done

mount --options-mode ignore -o remount,size=10m,ro disk
expect 2 "$trainer" --resume disk/run
logged '^error: output_dir: cannot write in .*Read-only file system'
expect 0 "$trainer" --resume disk/run output_dir=fork
expect_same_runs unbroken fork

mount --options-mode ignore -o remount,rw disk
expect 0 "$trainer" --resume disk/run
expect_same_runs unbroken disk/run

# zeros SHAPE BYTES: an npy file.
zeros() {
  printf '\223NUMPY\1\0\166\0%-117s\n' "{'descr': '|u1', 'fortran_order': False, 'shape': ($1)}"
  head -c "$2" /dev/zero
}
zeros '10000, 1, 8, 8' 640000 >images
zeros 10000, 10000 >labels
cp images spare
"$trainer" --config config.yaml output_dir=run train.steps=1e6 data.test=null data.train=null \
  'data.train={type: npy, inputs: images, targets: labels}' </dev/null >log 2>&1 &
job=$!
wait_until test -e run/checkpoints/last.safetensors
: >images
status=0
wait "$job" || status=$?
((status == 1)) || fail "status $status after the data was cut short"
logged '^error: cannot read .*/images any more'
rm images
expect 2 "$trainer" --resume run
logged 'cannot read .*/images: No such file'
mv spare images
expect 75 "$trainer" --resume run train.max_time=0.1s
