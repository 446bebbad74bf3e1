#!/usr/bin/env bash
# Checks build/trainer against its peers and its manual. Arguments go to pytest: -m slow picks the
# long training runs. PYTHON names an interpreter that has the packages; otherwise they are installed in build/.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"
cd "$root"

install_dependencies "${test_packages[@]}" fortunes python3-venv
build trainer
build tokenizer_probe -DBUILD_TESTING=ON
if [[ -z ${PYTHON:-} ]]; then
  install_python_tools
  PYTHON=build/python-tools/bin/python
fi
"$PYTHON" -m pytest "$@"
