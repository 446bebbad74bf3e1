#!/usr/bin/env bash
# Checks formatting, lints and types. It needs a configured build/, such as scripts/test.sh leaves.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$0")/setup.sh"
cd "$root"

install_packages git clang-format clang-tidy libomp-dev shellcheck python3-venv
tools=build/lint-tools
[[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check --requirement scripts/lint-requirements.txt

files() { git ls-files -z --cached --others --exclude-standard "$@"; }

files '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
files '*.sh' '*.bash' '*.sbatch' .ci/run | xargs -0 shellcheck
"$tools/bin/ruff" check
"$tools/bin/ruff" format --check
files '*.py' ':!tests/' | xargs -0 "$tools/bin/mypy"
# Kernels are read as the tests' emulation compiles them. Without CUDA the build has neither.
built=('*.cpp' '*.cu')
[[ -f build/libtrainer_cuda.so ]] || built+=(':!lib/cuda' ':!tests/cuda')
files "${built[@]}" | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet 2> >(grep -v ' generated\.$' >&2)
echo "lint: clean"
