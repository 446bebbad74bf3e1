#!/usr/bin/env bash
# Three hosts as network namespaces on a bridge, talking TCP. It needs network and mount namespaces of its own.
# shellcheck source=tests/resilience/common.sh
source "$(dirname "$0")/common.sh"

expect 0 "$trainer" --config config.yaml output_dir=unbroken

ip link add name hub type bridge
ip address add 10.9.0.1/24 dev hub
ip link set hub up
mount -t tmpfs tmpfs /run
for host in 2 3; do
  ip netns add "10.9.0.$host"
  ip link add "to$host" type veth peer name cable netns "10.9.0.$host"
  ip link set "to$host" master hub up
  ip -n "10.9.0.$host" address add "10.9.0.$host/24" dev cable
  ip -n "10.9.0.$host" link set cable up
  ip -n "10.9.0.$host" link set lo up
done
trap 'for host in 2 3; do ip netns pids "10.9.0.$host" | xargs -r kill -KILL; done; rm -rf "$work"' EXIT

# Stands in for ssh. The other hosts have names of their own, and see the working folder empty.
cat >/run/remote <<'END'
#!/bin/sh
host=$1
shift
exec nsenter --net="/run/netns/$host" unshare --uts --mount \
  sh -c "hostname host${host##*.} && mount -t tmpfs tmpfs '$TMPDIR' && cd '$TMPDIR' && $*"
END
chmod +x /run/remote
on_hosts() {
  mpirun --host "$1" --bind-to none --mca plm_rsh_agent /run/remote --mca plm_rsh_no_tree_spawn 1 --mca routed direct \
    --mca btl self,tcp --mca btl_tcp_if_include 10.9.0.0/24 --mca oob_tcp_if_include 10.9.0.0/24 --mca mpi_yield_when_idle 1 \
    "$trainer" --config config.yaml distributed.timeout=5s --resume auto "${@:2}"
}

expect 0 on_hosts 10.9.0.1,10.9.0.2,10.9.0.3 output_dir=spread
expect_same_runs unbroken spread

: >log
on_hosts 10.9.0.1,10.9.0.2,10.9.0.3 output_dir=cut train.steps=1e6 </dev/null >log 2>&1 &
job=$!
wait_until grep -q ' step 20/' log
ip link set to3 down
cut_at=$SECONDS
if wait "$job"; then fail "the job did not notice"; fi
echo "the job ended $((SECONDS - cut_at)) s after the cut"
logged '^error: rank 0: rank 2 on host3 did not answer'

steps=train.steps=$(($(grep -c '"train"' cut/metrics.jsonl) + 30))
expect 0 on_hosts 10.9.0.1,10.9.0.2 output_dir=cut "$steps"
expect 0 "$trainer" --config config.yaml output_dir=unbroken --overwrite "$steps"
expect_same_runs unbroken cut
