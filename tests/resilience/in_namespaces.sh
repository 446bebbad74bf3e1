#!/usr/bin/env bash
# Runs a test as root of new user, mount and network namespaces. Where those are forbidden, CTest skips it.
PATH=$PATH:/usr/sbin:/sbin
namespaces=(unshare --map-root-user --mount --net)
"${namespaces[@]}" sh -c 'mount -t tmpfs tmpfs /run && ip link add name probe type veth' || exit 77
exec "${namespaces[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
