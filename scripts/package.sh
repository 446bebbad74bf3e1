#!/usr/bin/env bash
# Builds the .deb packages and the tarball, in build/packages/.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"

install_packages "${build_packages[@]}" dpkg-dev file
build trainer
cpack --config "$root/build/CPackConfig.cmake" -B "$root/build/packages"
